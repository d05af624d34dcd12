/* The products of the cuda backend. cuBLAS is loaded only when a case needs it: it is large, and a
 * node that runs the other families need not have it. */
#include "solvers/pinv/blas.h"

#include <cublas_v2.h>
#include <solvebench/kit.h>

#define SLOT_FOR(name) __typeof__(name) *name;
#define NAME_OF(name) G_STRINGIFY(name),

#define FUNCTIONS(X)                                                                               \
    X(cublasCreate)                                                                                \
    X(cublasDestroy)                                                                               \
    X(cublasSetStream) X(cublasSetMathMode) X(cublasDgemm) X(cublasSgemm) X(cublasGetStatusString)

static struct {
    FUNCTIONS(SLOT_FOR)
} api;

static void check(sb_dense *dense, cublasStatus_t code)
{
    if (code != CUBLAS_STATUS_SUCCESS)
        sb_job_fail(dense->job, code == CUBLAS_STATUS_ALLOC_FAILED ? SB_ERR_MEMORY : SB_ERR_FAILED,
                    "cuBLAS: %s", api.cublasGetStatusString(code));
}

static void open_library(sb_dense *dense)
{
    static const char *const names[] = {FUNCTIONS(NAME_OF)};
    sb_error why;
    if (sb_kit_load("libcublas.so." G_STRINGIFY(CUBLAS_VER_MAJOR), names, SB_COUNT(names), &api,
                    &why) != SB_OK) {
        sb_job_fail(dense->job, SB_ERR_UNSUPPORTED, "%s; -P gemm=tiled needs no cuBLAS",
                    why.message);
        return;
    }
    cublasHandle_t handle = NULL;
    check(dense, api.cublasCreate(&handle));
    if (!sb_job_ok(dense->job))
        return;
    dense->library = handle;
    check(dense, api.cublasSetStream(handle, sb_device_native(dense->job->device).queue));
    /* This mode never multiplies in less than the working precision, as TF32 would. */
    check(dense, api.cublasSetMathMode(handle, CUBLAS_DEFAULT_MATH));
}

static void close_library(sb_dense *dense)
{
    if (dense->library)
        (void)api.cublasDestroy(dense->library);
}

static void *start_of(const sb_dense *dense, sb_view a)
{
    return (char *)a.buffer->native + a.at * dense->entry_bytes;
}

static cublasOperation_t operation(sb_view a)
{
    return a.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

/* cuBLAS is column-major, so it sees every matrix transposed, and forms c^T = b^T a^T. */
static void gemm(sb_dense *dense, double alpha, sb_view a, sb_view b, double beta, sb_view c)
{
    const float alpha32 = (float)alpha, beta32 = (float)beta;
    if (dense->entry_bytes == 8)
        check(dense,
              api.cublasDgemm(dense->library, operation(b), operation(a), (int)c.cols, (int)c.rows,
                              (int)a.cols, &alpha, start_of(dense, b), (int)b.ld,
                              start_of(dense, a), (int)a.ld, &beta, start_of(dense, c), (int)c.ld));
    else
        check(dense, api.cublasSgemm(dense->library, operation(b), operation(a), (int)c.cols,
                                     (int)c.rows, (int)a.cols, &alpha32, start_of(dense, b),
                                     (int)b.ld, start_of(dense, a), (int)a.ld, &beta32,
                                     start_of(dense, c), (int)c.ld));
}

const sb_blas sb_this_blas = {.open = open_library, .close = close_library, .gemm = gemm};
