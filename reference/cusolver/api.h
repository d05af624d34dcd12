/* The functions of cuBLAS and cuSOLVER that the peer loads once it has found a GPU. */
#ifndef SB_REFERENCE_CUSOLVER_API_H
#define SB_REFERENCE_CUSOLVER_API_H

#include <solvebench/kit.h>

#include <cublas_v2.h>
#include <cusolverDn.h>
#include <glib.h>

#define SLOT_FOR(name) __typeof__(name) *name;
#define NAME_OF(name) G_STRINGIFY(name),

/* clang-format off */
#define BLAS_FUNCTIONS(X) \
    X(cublasCreate) X(cublasDestroy) X(cublasDgeam) X(cublasSgeam) X(cublasDdgmm) X(cublasSdgmm) \
    X(cublasDgemm) X(cublasSgemm) X(cublasDgemmStridedBatched) X(cublasSgemmStridedBatched) \
    X(cublasSasum)

#define SOLVER_FUNCTIONS(X) \
    X(cusolverDnCreate) X(cusolverDnDestroy) X(cusolverDnCreateParams) X(cusolverDnDestroyParams) \
    X(cusolverDnCreateGesvdjInfo) X(cusolverDnDestroyGesvdjInfo) X(cusolverGetProperty) \
    X(cusolverDnXgesvd_bufferSize) X(cusolverDnXgesvd) \
    X(cusolverDnXgesvdp_bufferSize) X(cusolverDnXgesvdp) \
    X(cusolverDnDgesvdj_bufferSize) X(cusolverDnDgesvdj) \
    X(cusolverDnSgesvdj_bufferSize) X(cusolverDnSgesvdj) \
    X(cusolverDnDgesvdjBatched_bufferSize) X(cusolverDnDgesvdjBatched) \
    X(cusolverDnSgesvdjBatched_bufferSize) X(cusolverDnSgesvdjBatched)
/* clang-format on */

typedef struct sb_cusolver {
    const sb_host *host;
    struct {
        BLAS_FUNCTIONS(SLOT_FOR)
    } blas;
    struct {
        SOLVER_FUNCTIONS(SLOT_FOR)
    } solver;
    /* Both work on the default stream, and multiply in the full working precision. */
    cublasHandle_t blas_handle;
    cusolverDnHandle_t handle;
    cusolverDnParams_t params;
    gesvdjInfo_t jacobi;
    cudaEvent_t started, stopped;
    void *eviction; /* Zeros, twice the size of the L2 cache. */
    size_t eviction_bytes;
} sb_cusolver;

sb_status sb_cusolver_open(const sb_host *host, const char *selector, void **device, sb_error *err);
void sb_cusolver_close(void *device);

#endif
