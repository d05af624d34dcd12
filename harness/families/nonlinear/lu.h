/* The verifier's Gaussian elimination, for square matrices that may be singular and in any units.
 */
#ifndef SB_FAMILIES_NONLINEAR_LU_H
#define SB_FAMILIES_NONLINEAR_LU_H

#include "base/base.h"

typedef struct sb_lu {
    size_t n, rank;
    /* In the order of the pivots. Those from `rank` on are the equations that were left over, and
     * the unknowns that are free. */
    size_t *rows, *columns;
    double *row_scales, *column_scales; /* The caller's. The product with both is factored. */
    double *factors, *work;
} sb_lu;

sb_lu *sb_lu_new(size_t n);
void sb_lu_free(sb_lu *lu);

/* Factors a finite matrix, stored by rows, as far as a scaled pivot exceeds `least`. Partial
 * pivoting is quick on a sparse matrix, but only complete pivoting finds the rank. */
void sb_lu_factor(sb_lu *lu, const double *matrix, double least, bool complete);

/* Solves the equations that have pivots, with the free unknowns at 0. Unless it is NULL, `left`
 * gets what remains of b in each equation that was left over, and 0 in the others. */
void sb_lu_solve(sb_lu *lu, const double *b, double *x, double *left);
/* Bounds on both, for every right-hand side of at most b in size. They can be far too large. */
void sb_lu_bound(sb_lu *lu, const double *b, double *x, double *left);

#endif
