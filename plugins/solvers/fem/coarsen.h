/* The host's part of algebraic multigrid: from one level's matrix to the next, by smoothed
 * aggregation (Vanek, Mandel and Brezina, 1996).
 *
 * Every level is a network: its rows sum to 0. Nodes that are held at a value stay in it as
 * columns, and on coarse levels they are all node 0, the ground. */
#ifndef SB_SOLVERS_FEM_COARSEN_H
#define SB_SOLVERS_FEM_COARSEN_H

#include "solvers/fem/assembly.h"

typedef struct sb_entry {
    int32_t column;
    double value;
} __attribute__((packed)) sb_entry;

/* Rows are appended in order. A network has no diagonal, and a held node's row is empty. */
typedef struct sb_sparse {
    int32_t rows, columns;
    int32_t *starts;
    sb_entry *entries;
    size_t room;
} sb_sparse;

void sb_sparse_clear(sb_sparse *matrix);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(sb_sparse, sb_sparse_clear)

/* These return false once the job has failed. */

/* K as a network, times *scale: the power of 2 that brings its largest entry near 1. */
bool sb_network_of_case(sb_job *job, sb_sparse *network, double *scale);
/* How a level's nodes take their values from the next: from the vertices of their cells, or from
 * aggregates of themselves. Each row sums to 1. With one column, there is no next level. */
bool sb_interpolate_vertices(sb_job *job, const sb_sparse *network, sb_sparse *up);
bool sb_interpolate_aggregates(sb_job *job, const sb_sparse *network, sb_sparse *up);
/* down = up', but for the ground's row, and coarse = down network up. */
bool sb_coarsen(sb_job *job, const sb_sparse *network, const sb_sparse *up, sb_sparse *down,
                sb_sparse *coarse);

#endif
