/* cuBLAS over OpenBLAS. `size` is the bytes of an entry, and scalars are on the host. */
#include "matrix.h"

#include <cblas.h>
#include <cublas_v2.h>

#define INVALID CUBLAS_STATUS_INVALID_VALUE

static cublasStatus_t begin(cublasHandle_t handle)
{
    if (!handle)
        return CUBLAS_STATUS_NOT_INITIALIZED;
    return sim_wait() == SIM_OK ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}

/* A matrix that is rows x columns once `op` is applied. */
static void *operand(cublasOperation_t op, const void *a, int rows, int columns, int leading,
                     size_t size)
{
    return op == CUBLAS_OP_N ? sim_matrix(a, rows, columns, leading, size)
                             : sim_matrix(a, columns, rows, leading, size);
}

static double entry(cublasOperation_t op, const void *a, int64_t i, int64_t j, int leading,
                    size_t size)
{
    return sim_entry(a, op == CUBLAS_OP_N ? i + j * leading : j + i * leading, size);
}

static CBLAS_TRANSPOSE transposition(cublasOperation_t op)
{
    return op == CUBLAS_OP_N ? CblasNoTrans : CblasTrans;
}

static cublasStatus_t gemm(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b,
                           int m, int n, int k, double alpha, const void *a, int lda, const void *b,
                           int ldb, double beta, void *c, int ldc, size_t size)
{
    SIM_TRY(begin(handle));
    a = operand(op_a, a, m, k, lda, size);
    b = operand(op_b, b, k, n, ldb, size);
    c = sim_matrix(c, m, n, ldc, size);
    if (!a || !b || !c)
        return INVALID;
    if (size == 8)
        cblas_dgemm(CblasColMajor, transposition(op_a), transposition(op_b), m, n, k, alpha, a, lda,
                    b, ldb, beta, c, ldc);
    else
        cblas_sgemm(CblasColMajor, transposition(op_a), transposition(op_b), m, n, k, (float)alpha,
                    a, lda, b, ldb, (float)beta, c, ldc);
    return CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t geam(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b,
                           int m, int n, double alpha, const void *a, int lda, double beta,
                           const void *b, int ldb, void *c, int ldc, size_t size)
{
    SIM_TRY(begin(handle));
    if ((a == c && (op_a != CUBLAS_OP_N || lda != ldc)) ||
        (b == c && (op_b != CUBLAS_OP_N || ldb != ldc)))
        return INVALID;
    a = operand(op_a, a, m, n, lda, size);
    b = operand(op_b, b, m, n, ldb, size);
    c = sim_matrix(c, m, n, ldc, size);
    if (!a || !b || !c)
        return INVALID;
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = 0; i < m; i++)
            sim_set_entry(c, i + j * ldc, size,
                          (alpha == 0 ? 0 : alpha * entry(op_a, a, i, j, lda, size)) +
                              (beta == 0 ? 0 : beta * entry(op_b, b, i, j, ldb, size)));
    return CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t dgmm(cublasHandle_t handle, cublasSideMode_t side, int m, int n,
                           const void *a, int lda, const void *x, int step, void *c, int ldc,
                           size_t size)
{
    SIM_TRY(begin(handle));
    a = sim_matrix(a, m, n, lda, size);
    x = sim_matrix(x, 1, side == CUBLAS_SIDE_LEFT ? m : n, step, size);
    c = sim_matrix(c, m, n, ldc, size);
    if (!a || !x || !c)
        return INVALID;
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = 0; i < m; i++)
            sim_set_entry(c, i + j * ldc, size,
                          sim_entry(a, i + j * lda, size) *
                              sim_entry(x, (side == CUBLAS_SIDE_LEFT ? i : j) * step, size));
    return CUBLAS_STATUS_SUCCESS;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

cublasStatus_t cublasCreate(cublasHandle_t *handle)
{
    return sim_handle_new(handle) == SIM_OK ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_INITIALIZED;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle)
{
    return sim_handle_free(handle) == SIM_OK ? CUBLAS_STATUS_SUCCESS
                                             : CUBLAS_STATUS_NOT_INITIALIZED;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, G_GNUC_UNUSED cudaStream_t stream)
{
    return begin(handle);
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode)
{
    return mode == CUBLAS_DEFAULT_MATH ? begin(handle) : CUBLAS_STATUS_NOT_SUPPORTED;
}

const char *cublasGetStatusString(cublasStatus_t status)
{
    return sim_status_text(status == INVALID && !sim.fault ? SIM_INVALID_VALUE : sim.fault);
}

#define IN_PRECISION(T, GEMM, BATCHED, GEAM, DGMM, ASUM, host_asum)                                \
    cublasStatus_t GEMM(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b,     \
                        int m, int n, int k, const T *alpha, const T *a, int lda, const T *b,      \
                        int ldb, const T *beta, T *c, int ldc)                                     \
    {                                                                                              \
        return gemm(handle, op_a, op_b, m, n, k, *alpha, a, lda, b, ldb, *beta, c, ldc,            \
                    sizeof(T));                                                                    \
    }                                                                                              \
    cublasStatus_t BATCHED(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b,  \
                           int m, int n, int k, const T *alpha, const T *a, int lda,               \
                           long long a_step, const T *b, int ldb, long long b_step, const T *beta, \
                           T *c, int ldc, long long c_step, int count)                             \
    {                                                                                              \
        for (int i = 0; i < count; i++)                                                            \
            SIM_TRY(GEMM(handle, op_a, op_b, m, n, k, alpha, a + i * a_step, lda, b + i * b_step,  \
                         ldb, beta, c + i * c_step, ldc));                                         \
        return CUBLAS_STATUS_SUCCESS;                                                              \
    }                                                                                              \
    cublasStatus_t GEAM(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b,     \
                        int m, int n, const T *alpha, const T *a, int lda, const T *beta,          \
                        const T *b, int ldb, T *c, int ldc)                                        \
    {                                                                                              \
        return geam(handle, op_a, op_b, m, n, *alpha, a, lda, *beta, b, ldb, c, ldc, sizeof(T));   \
    }                                                                                              \
    cublasStatus_t DGMM(cublasHandle_t handle, cublasSideMode_t side, int m, int n, const T *a,    \
                        int lda, const T *x, int step, T *c, int ldc)                              \
    {                                                                                              \
        return dgmm(handle, side, m, n, a, lda, x, step, c, ldc, sizeof(T));                       \
    }                                                                                              \
    cublasStatus_t ASUM(cublasHandle_t handle, int n, const T *x, int step, T *sum)                \
    {                                                                                              \
        SIM_TRY(begin(handle));                                                                    \
        x = sim_matrix(x, 1, n, step, sizeof(T));                                                  \
        *sum = x ? host_asum(n, x, step) : 0;                                                      \
        return x ? CUBLAS_STATUS_SUCCESS : INVALID;                                                \
    }

IN_PRECISION(double, cublasDgemm, cublasDgemmStridedBatched, cublasDgeam, cublasDdgmm, cublasDasum,
             cblas_dasum)
IN_PRECISION(float, cublasSgemm, cublasSgemmStridedBatched, cublasSgeam, cublasSdgmm, cublasSasum,
             cblas_sasum)

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
