/* The host's part of algebraic multigrid: from one level's matrix to the next, by smoothed
 * aggregation (Vanek, Mandel and Brezina, 1996).
 *
 * Every level is a network: its rows sum to 0. Nodes that are held at a value stay in it as
 * columns, and on coarse levels they are all node 0, the ground. */
#ifndef SB_SOLVERS_FEM_COARSEN_H
#define SB_SOLVERS_FEM_COARSEN_H

#include "solvers/fem/assembly.h"

enum {
    SB_GROUND = 0,
    /* The weights of an interpolation are multiples of one over this. So 16 bits hold them, and
     * each row still sums to exactly 1, which a good conductor needs. */
    SB_WHOLE_WEIGHT = 1 << 15
};

/* Each is its size in bytes. */
typedef enum sb_values { SB_WEIGHTS = 2, SB_FLOATS = 4, SB_DOUBLES = 8 } sb_values;

/* Compressed rows. In a network a held node's row is empty, and the diagonal is never used: the
 * other entries imply it. */
typedef struct sb_sparse {
    int32_t row_count, column_count;
    int32_t *starts, *columns;
    sb_values kind;
    void *values;
    double scale;         /* What a network's values are to be multiplied by. */
    const int32_t *fixed; /* Only for K, which is read where it lies: the rows to take as empty. */
    size_t room;          /* Entries. */
} sb_sparse;

static inline int32_t sb_sparse_end(const sb_sparse *matrix, int64_t row)
{
    return matrix->starts[matrix->fixed && matrix->fixed[row] ? row : row + 1];
}

/* Of an interpolation or its transpose, in units of 1 / SB_WHOLE_WEIGHT. */
static inline uint16_t sb_sparse_weight(const sb_sparse *matrix, int32_t at)
{
    return ((const uint16_t *)matrix->values)[at];
}

/* Of a network. */
static inline double sb_sparse_value(const sb_sparse *matrix, int32_t at)
{
    return matrix->kind == SB_DOUBLES ? ((const double *)matrix->values)[at]
                                      : (double)((const float *)matrix->values)[at];
}

#define SB_FOR_ENTRIES(at, matrix, row)                                                            \
    for (int32_t at = (matrix)->starts[row], at##_end = sb_sparse_end(matrix, row); at < at##_end; \
         at++)

void sb_sparse_clear(sb_sparse *matrix);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(sb_sparse, sb_sparse_clear)

/* The host's K as a network. Its scale is the power of 2 that brings its largest entry near 1. */
sb_sparse sb_network_of_case(const sb_job *job);

/* These return false once the job has failed. */

/* How a level's nodes take their values from the next: from the vertices of their cells, or from
 * aggregates of themselves. Each row sums to 1. With one column, there is no next level. */
bool sb_interpolate_vertices(sb_job *job, const sb_sparse *network, sb_sparse *up);
bool sb_interpolate_aggregates(sb_job *job, const sb_sparse *network, sb_sparse *up);
/* down = up', but for the ground's row, and coarse = down network up. */
bool sb_coarsen(sb_job *job, const sb_sparse *network, const sb_sparse *up, sb_sparse *down,
                sb_sparse *coarse);

#endif
