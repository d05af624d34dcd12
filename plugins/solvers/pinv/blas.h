/* A backend's library of dense products. Each backend links one definition of sb_this_blas. */
#ifndef SB_SOLVERS_PINV_BLAS_H
#define SB_SOLVERS_PINV_BLAS_H

#include "solvers/pinv/dense.h"

/* In every call c is not transposed, and no side is 0. */
typedef struct sb_blas {
    /* On a GPU, a product with a side below this is faster in the tiled kernel. */
    size_t least_side;
    /* If not 0, the library copies its operands, so the largest products are cut this many times
     * each way. */
    size_t cuts;
    void (*open)(sb_dense *dense);
    void (*close)(sb_dense *dense);
    /* Ignores shapes. NULL if the backend has no library. */
    void (*gemm)(sb_dense *dense, double alpha, sb_view a, sb_view b, double beta, sb_view c);
} sb_blas;

extern const sb_blas sb_this_blas;

/* Appends our own kernels to the program. */
void sb_product_source(sb_dense *dense);
void sb_product_prepare(sb_dense *dense);

#endif
