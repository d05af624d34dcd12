/* For hip, and a build that lacks its backend's library: the tiled kernel does every product. */
#include "solvers/pinv/blas.h"

const sb_blas sb_this_blas = {.gemm = NULL};
