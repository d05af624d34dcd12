/* Between the parts of the CPU's assembly of order 1, which kernels/chains.h describes: chains.c
 * shares out the mesh, chain-cover.c finds a block's chains, and chain-plan.c writes one thread's
 * tables. */
#ifndef SB_SOLVERS_FEM_CHAINS_H
#define SB_SOLVERS_FEM_CHAINS_H

#include "solvers/fem/assembly.h"

enum { SB_LONGEST_CHAIN = 8 };

/* Cell k has the hinge's one or two vertices, rim[k] and rim[k + 1]. */
typedef struct sb_chain {
    int32_t length, hinge[2], rim[SB_LONGEST_CHAIN + 1], cells[SB_LONGEST_CHAIN];
} sb_chain;

/* What the threads' plans share. Each appends to the lists. */
typedef struct sb_chain_plan {
    sb_job *job;
    const sb_fem *fem;
    int32_t lanes, block_rows;
    /* For each row, and one more: the first cell that starts there or later; the first edge that
     * ends there or later; and the end of the vertices that share a cell with an earlier row. */
    int32_t *first_cells, *first_edges, *reach;
    int32_t *edges; /* Of each entry of K off the diagonal. */
    int32_t *homes; /* For triangles: the place of each edge's first term, or 0. */
    sb_uses uses;
    bool *taken; /* For each cell: whether a chain has it. */
    sb_list blocks, table;
    int64_t cell_count, chain_count;
} sb_chain_plan;

/* A thread owns the rows from `begin` to `end`, and needs the blocks from row `start` on. */
typedef struct sb_chain_share {
    int32_t start, begin, end;
    int32_t vertex_ring, edge_room;
} sb_chain_share;

/* The kernel's chain_block has this many words. */
enum { SB_CHAIN_BLOCK_WORDS = 12 };

static inline int32_t sb_round_up(int32_t count, int32_t unit)
{
    return (count + unit - 1) / unit * unit;
}

/* Replaces `chains` with sb_chains that have each cell of a range once, the longest first. */
void sb_chains_cover(sb_chain_plan *plan, int32_t first_cell, int32_t end_cell, sb_list *chains);

/* Also sets the share's room in the workspace. */
void sb_chains_plan_share(sb_chain_plan *plan, sb_chain_share *share);

#endif
