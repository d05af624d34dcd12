/* The fem family's part of the plugin ABI. docs/families/fem.md describes the arrays. */
#ifndef SOLVEBENCH_FEM_H
#define SOLVEBENCH_FEM_H

#include <solvebench/plugin.h>

enum {
    SB_FEM_MOST_NODES = 21,    /* Of a cell. */
    SB_FEM_MOST_VALENCE = 2048 /* Cells at a vertex. So a row has fewer than 65536 entries. */
};

/* What the output "status" holds after the solve. Any other value makes the answer wrong. */
typedef enum sb_fem_status {
    SB_FEM_SOLVED = 0,
    SB_FEM_MAX_ITERATIONS = 1, /* The setting "max_iterations" ran out. */
    SB_FEM_STALLED = 2         /* The residual stopped falling, or is not finite. */
} sb_fem_status;

/* The structure of a case. Vertices are the first nodes, then come the nodes inside edges and then
 * those inside cells. A cell's nodes ascend, and cells are sorted by their first node. */
typedef struct sb_fem {
    int32_t dimension;  /* 2 for triangles and 3 for tetrahedra. */
    int32_t space;      /* Coordinates of a vertex. */
    int32_t cell_nodes; /* n */
    int32_t vertex_count, cell_count, node_count, nonzero_count;
    const int32_t *cells, *lattice, *row_starts, *columns;
} sb_fem;

static inline sb_fem sb_fem_of(const sb_case *spec)
{
    const sb_array *coordinates = sb_case_input(spec, "coordinates");
    const sb_array *cells = sb_case_input(spec, "cells");
    const sb_array *lattice = sb_case_input(spec, "lattice");
    const sb_array *row_starts = sb_case_input(spec, "row_starts");
    const sb_array *columns = sb_case_input(spec, "columns");
    sb_fem fem;
    fem.dimension = (int32_t)lattice->cols - 1;
    fem.space = (int32_t)coordinates->cols;
    fem.cell_nodes = (int32_t)cells->cols;
    fem.vertex_count = (int32_t)coordinates->rows;
    fem.cell_count = (int32_t)cells->rows;
    fem.node_count = (int32_t)row_starts->cols - 1;
    fem.nonzero_count = (int32_t)columns->cols;
    fem.cells = (const int32_t *)cells->data;
    fem.lattice = (const int32_t *)lattice->data;
    fem.row_starts = (const int32_t *)row_starts->data;
    fem.columns = (const int32_t *)columns->data;
    return fem;
}

static inline const int32_t *sb_fem_cell(const sb_fem *fem, int64_t cell)
{
    return fem->cells + cell * fem->cell_nodes;
}

/* slots[j] is where entry (i, j) of the cell's matrix belongs in the output "stiffness". */
static inline void sb_fem_slots(const sb_fem *fem, int64_t cell, int32_t i, int32_t *slots)
{
    const int32_t *nodes = sb_fem_cell(fem, cell);
    int32_t slot = fem->row_starts[nodes[i]];
    for (int32_t j = 0; j < fem->cell_nodes; j++) {
        while (fem->columns[slot] != nodes[j])
            slot++;
        slots[j] = slot;
    }
}

#endif
