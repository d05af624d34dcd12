/* Orthonormal bases by CholeskyQR, in nothing but matrix products and small factorizations. */
#ifndef SB_SOLVERS_PINV_ORTHOGONAL_H
#define SB_SOLVERS_PINV_ORTHOGONAL_H

#include "solvers/pinv/probe.h"

typedef struct sb_orthogonaliser {
    sb_dense *dense;
    sb_probes *probes;
    sb_buffer *rough; /* Borrowed, with room for any matrix that it is given. */
    sb_buffer *overlaps, *factor;
    size_t width; /* Of a block of columns. */
} sb_orthogonaliser;

/* For matrices of at most dense->order columns. */
sb_orthogonaliser sb_orthogonaliser_new(sb_dense *dense, sb_probes *probes, sb_buffer *rough);

/* Finds an upper triangular y for which q = a y has orthonormal columns, so that the pseudoinverse
 * of `a` is y q^T. Each block of columns takes at least `least_passes`. Returns the most passes
 * that a block took, or 0 as soon as `a` shows a singular value below `cut`. */
unsigned sb_orthogonalise(const sb_orthogonaliser *o, sb_view a, double cut, unsigned least_passes,
                          sb_view q, sb_view y);

#endif
