/* The route for a matrix with many rows and a few columns, of any rank. */
#ifndef SB_SOLVERS_PINV_SKINNY_H
#define SB_SOLVERS_PINV_SKINNY_H

#include "solvers/pinv/dense.h"
#include "solvers/pinv/svd.h"

typedef struct sb_skinny {
    sb_dense *dense; /* NULL unless the route suits the job. */
    size_t m, n, parts, shares;
    double cutoff;
    sb_buffer *factors, *sums, *totals;
    sb_svd *svd;

    /* What the last run found. */
    size_t rank;
    unsigned passes;
    double condition;
} sb_skinny;

/* The matrix is m x n, or its transpose if `wide`. */
void sb_skinny_source(sb_skinny *k, sb_dense *dense, size_t m, size_t n, bool wide, double cutoff);
void sb_skinny_prepare(sb_skinny *k);
void sb_skinny_release(sb_skinny *k);

/* False if it gives up. The matrix is finite, not zero and of a moderate scale. */
bool sb_skinny_invert(sb_skinny *k, const sb_buffer *a, sb_buffer *x);

#endif
