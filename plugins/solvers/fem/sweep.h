/* Between the two halves of the CPU's sweep: sweep.c shares out the mesh, and sweep-plan.c writes
 * one thread's tables. kernels/sweep.h describes them. */
#ifndef SB_SOLVERS_FEM_SWEEP_H
#define SB_SOLVERS_FEM_SWEEP_H

#include "solvers/fem/assembly.h"

/* Nodes are numbered by class: the vertices, those on edges, and those inside cells. */
enum { SB_NODE_CLASSES = 3 };

/* What the threads' plans share. Each appends to the lists. */
typedef struct sb_sweep_plan {
    sb_job *job;
    const sb_fem *fem;
    int32_t lanes, block_cells, classes;
    int32_t class_of[SB_FEM_MOST_NODES]; /* Of each node of a cell. */
    int32_t *last_cells;                 /* Of each node. */
    /* Where in the workspace each output is so far: the entries of K, and then those of F. */
    int32_t *places;
    sb_list steps, near, far;
} sb_sweep_plan;

/* One thread's blocks of cells, and the rows of each class that it owns. */
typedef struct sb_sweep_share {
    int32_t first_block, end_block;
    int32_t begins[SB_NODE_CLASSES], ends[SB_NODE_CLASSES];
} sb_sweep_share;

/* Returns the number of values in the thread's workspace. */
int64_t sb_sweep_plan_share(sb_sweep_plan *plan, const sb_sweep_share *share);

#endif
