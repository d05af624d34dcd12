/* For openmp, hip, and a build that lacks its backend's library: our kernels do every product. */
#include "solvers/pinv/blas.h"

const sb_blas sb_this_blas = {.gemm = NULL};
