/* Factorizations of symmetric matrices. Each reads the upper triangle of a view that is not
 * transposed, and overwrites it. */
#ifndef SB_SOLVERS_PINV_FACTOR_H
#define SB_SOLVERS_PINV_FACTOR_H

#include "solvers/pinv/dense.h"

typedef struct sb_pivoting {
    sb_buffer *panel, *remains, *chosen;
} sb_pivoting;

void sb_factor_source(sb_dense *dense);

/* Generalized Cholesky of a positive semidefinite g: fills y, a whole buffer, with the inverse of
 * the upper triangular U for which U^T U = g. A pivot is accepted if it exceeds `absolute` plus
 * `relative` times its own entry of g. Any other leaves a zero row in U, and a zero row and column
 * in y. Unless `u` is NULL it gets U, and must hold zeros below its diagonal. Returns the accepted
 * pivots, and leaves the diagonal of y in dense->vector. */
size_t sb_cholesky(sb_dense *dense, sb_view g, double relative, double absolute, const sb_view *u,
                   sb_view y);

/* Strassen's block inversion of a positive definite matrix. It fills both triangles. `spare` has
 * room for the matrix. */
void sb_block_inverse(sb_dense *dense, sb_view whole, sb_buffer *spare);

sb_pivoting sb_pivoting_new(sb_dense *dense, size_t order);
/* Cholesky with diagonal pivoting on a whole buffer, for as long as a pivot exceeds `least`.
 * Each is at least half the largest. Returns the number of pivots. `order` gets their columns in
 * turn, and then the other columns. */
size_t sb_choose_pivots(sb_dense *dense, const sb_pivoting *pivoting, sb_view h, double least,
                        int32_t *order);

#endif
