/* cuSOLVER's SVDs, all by LAPACK's gesvd. Each keeps its own limits, shapes and form of V. */
#include "matrix.h"

#include <cusolverDn.h>
#include <lapacke.h>

#define INVALID CUSOLVER_STATUS_INVALID_VALUE
#define SUCCESS CUSOLVER_STATUS_SUCCESS

enum { LARGEST_BATCHED = 32, HOST_WORK_BYTES = 64 };

typedef struct svd {
    size_t size; /* Of an entry. */
    bool thin, gives_vt;
    int64_t m, n, lda, ldu, ldv;
    void *a, *s, *u, *v, *work, *info; /* On the device. */
    size_t work_bytes;
} svd;

/* None is used, but a caller must bring what it was told to. */
static int64_t work_entries(int64_t m, int64_t n)
{
    return m * n + 1;
}

static cusolverStatus_t decompose(cusolverDnHandle_t handle, const svd *p)
{
    if (!handle || sim_wait() != SIM_OK)
        return handle ? CUSOLVER_STATUS_EXECUTION_FAILED : CUSOLVER_STATUS_NOT_INITIALIZED;
    const int m = (int)p->m, n = (int)p->n, least = MIN(m, n), vectors = p->thin ? least : n;
    void *a = sim_matrix(p->a, m, n, p->lda, p->size);
    void *s = sim_matrix(p->s, 1, least, 1, p->size);
    void *u = sim_matrix(p->u, m, p->thin ? least : m, p->ldu, p->size);
    void *v = p->gives_vt ? sim_matrix(p->v, vectors, n, p->ldv, p->size)
                          : sim_matrix(p->v, n, vectors, p->ldv, p->size);
    void *work = sim_matrix(p->work, 1, (int64_t)p->work_bytes, 1, 1);
    int *info = sim_matrix(p->info, 1, 1, 1, sizeof *info);
    if (!a || !s || !u || !v || !work || !info ||
        p->work_bytes < (size_t)work_entries(m, n) * p->size)
        return INVALID;

    const char job = p->thin ? 'S' : 'A';
    g_autofree void *vt = g_malloc0_n((size_t)vectors * (size_t)n + 1, p->size);
    g_autofree void *spare = g_malloc_n((size_t)least + 1, p->size);
    const int status = p->size == 8
                           ? LAPACKE_dgesvd(LAPACK_COL_MAJOR, job, job, m, n, a, (int)p->lda, s, u,
                                            (int)p->ldu, vt, vectors, spare)
                           : LAPACKE_sgesvd(LAPACK_COL_MAJOR, job, job, m, n, a, (int)p->lda, s, u,
                                            (int)p->ldu, vt, vectors, spare);
    /* LAPACKE refuses a NaN, on which cuSOLVER would fail to converge. */
    *info = abs(status);
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = 0; i < vectors; i++)
            sim_set_entry(v, p->gives_vt ? i + j * p->ldv : j + i * p->ldv, p->size,
                          sim_entry(vt, i + j * vectors, p->size));
    memset(work, 0xff, p->work_bytes);
    return SUCCESS;
}

static size_t entry_bytes(cudaDataType type)
{
    return type == CUDA_R_64F ? 8 : 4;
}

static cusolverStatus_t ask_work(int64_t m, int64_t n, cudaDataType type, size_t *bytes,
                                 size_t *host_bytes)
{
    *bytes = (size_t)work_entries(m, n) * entry_bytes(type);
    *host_bytes = HOST_WORK_BYTES;
    return SUCCESS;
}

/* The real calls take more than any stand-in could look at. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,misc-unused-parameters) */

#define HANDLE(Type, create, destroy)                                                              \
    cusolverStatus_t create(Type *handle)                                                          \
    {                                                                                              \
        return sim_handle_new(handle) == SIM_OK ? SUCCESS : CUSOLVER_STATUS_NOT_INITIALIZED;       \
    }                                                                                              \
    cusolverStatus_t destroy(Type handle)                                                          \
    {                                                                                              \
        return sim_handle_free(handle) == SIM_OK ? SUCCESS : CUSOLVER_STATUS_NOT_INITIALIZED;      \
    }

HANDLE(cusolverDnHandle_t, cusolverDnCreate, cusolverDnDestroy)
HANDLE(cusolverDnParams_t, cusolverDnCreateParams, cusolverDnDestroyParams)
HANDLE(gesvdjInfo_t, cusolverDnCreateGesvdjInfo, cusolverDnDestroyGesvdjInfo)

cusolverStatus_t cusolverGetProperty(libraryPropertyType type, int *value)
{
    *value = 0;
    return SUCCESS;
}

cusolverStatus_t cusolverDnXgesvd_bufferSize(
    cusolverDnHandle_t handle, cusolverDnParams_t params, signed char job_u, signed char job_vt,
    int64_t m, int64_t n, cudaDataType type, const void *a, int64_t lda, cudaDataType s_type,
    const void *s, cudaDataType u_type, const void *u, int64_t ldu, cudaDataType vt_type,
    const void *vt, int64_t ldvt, cudaDataType compute_type, size_t *bytes, size_t *host_bytes)
{
    return m < n ? INVALID : ask_work(m, n, type, bytes, host_bytes);
}

cusolverStatus_t cusolverDnXgesvd(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                  signed char job_u, signed char job_vt, int64_t m, int64_t n,
                                  cudaDataType type, void *a, int64_t lda, cudaDataType s_type,
                                  void *s, cudaDataType u_type, void *u, int64_t ldu,
                                  cudaDataType vt_type, void *vt, int64_t ldvt,
                                  cudaDataType compute_type, void *work, size_t bytes,
                                  void *host_work, size_t host_bytes, int *info)
{
    if (m < n || job_u != job_vt || (job_u != 'S' && job_u != 'A') || host_bytes < HOST_WORK_BYTES)
        return INVALID;
    memset(host_work, 0xff, host_bytes);
    return decompose(handle, &(svd){entry_bytes(type), job_u == 'S', true, m, n, lda, ldu, ldvt, a,
                                    s, u, vt, work, info, bytes});
}

cusolverStatus_t cusolverDnXgesvdp_bufferSize(
    cusolverDnHandle_t handle, cusolverDnParams_t params, cusolverEigMode_t job, int thin,
    int64_t m, int64_t n, cudaDataType type, const void *a, int64_t lda, cudaDataType s_type,
    const void *s, cudaDataType u_type, const void *u, int64_t ldu, cudaDataType v_type,
    const void *v, int64_t ldv, cudaDataType compute_type, size_t *bytes, size_t *host_bytes)
{
    return ask_work(m, n, type, bytes, host_bytes);
}

cusolverStatus_t
cusolverDnXgesvdp(cusolverDnHandle_t handle, cusolverDnParams_t params, cusolverEigMode_t job,
                  int thin, int64_t m, int64_t n, cudaDataType type, void *a, int64_t lda,
                  cudaDataType s_type, void *s, cudaDataType u_type, void *u, int64_t ldu,
                  cudaDataType v_type, void *v, int64_t ldv, cudaDataType compute_type, void *work,
                  size_t bytes, void *host_work, size_t host_bytes, int *info, double *perturbation)
{
    if (job != CUSOLVER_EIG_MODE_VECTOR || host_bytes < HOST_WORK_BYTES)
        return INVALID;
    memset(host_work, 0xff, host_bytes);
    *perturbation = 0;
    return decompose(handle, &(svd){entry_bytes(type), thin, false, m, n, lda, ldu, ldv, a, s, u, v,
                                    work, info, bytes});
}

#define JACOBI(T, name)                                                                            \
    cusolverStatus_t name##_bufferSize(cusolverDnHandle_t handle, cusolverEigMode_t job, int thin, \
                                       int m, int n, const T *a, int lda, const T *s, const T *u,  \
                                       int ldu, const T *v, int ldv, int *entries,                 \
                                       gesvdjInfo_t params)                                        \
    {                                                                                              \
        *entries = (int)work_entries(m, n);                                                        \
        return SUCCESS;                                                                            \
    }                                                                                              \
    cusolverStatus_t name(cusolverDnHandle_t handle, cusolverEigMode_t job, int thin, int m,       \
                          int n, T *a, int lda, T *s, T *u, int ldu, T *v, int ldv, T *work,       \
                          int entries, int *info, gesvdjInfo_t params)                             \
    {                                                                                              \
        if (job != CUSOLVER_EIG_MODE_VECTOR || !params)                                            \
            return INVALID;                                                                        \
        return decompose(handle, &(svd){sizeof(T), thin, false, m, n, lda, ldu, ldv, a, s, u, v,   \
                                        work, info, entries * sizeof(T)});                         \
    }                                                                                              \
    cusolverStatus_t name##Batched_bufferSize(cusolverDnHandle_t handle, cusolverEigMode_t job,    \
                                              int m, int n, const T *a, int lda, const T *s,       \
                                              const T *u, int ldu, const T *v, int ldv,            \
                                              int *entries, gesvdjInfo_t params, int count)        \
    {                                                                                              \
        *entries = (int)work_entries(m, n);                                                        \
        return MAX(m, n) > LARGEST_BATCHED ? INVALID : SUCCESS;                                    \
    }                                                                                              \
    cusolverStatus_t name##Batched(cusolverDnHandle_t handle, cusolverEigMode_t job, int m, int n, \
                                   T *a, int lda, T *s, T *u, int ldu, T *v, int ldv, T *work,     \
                                   int entries, int *info, gesvdjInfo_t params, int count)         \
    {                                                                                              \
        if (MAX(m, n) > LARGEST_BATCHED)                                                           \
            return INVALID;                                                                        \
        for (int64_t i = 0; i < count; i++)                                                        \
            SIM_TRY(name(handle, job, 0, m, n, a + i * lda * n, lda, s + i * MIN(m, n),            \
                         u + i * ldu * m, ldu, v + i * ldv * n, ldv, work, entries, info + i,      \
                         params));                                                                 \
        return SUCCESS;                                                                            \
    }

JACOBI(double, cusolverDnDgesvdj)
JACOBI(float, cusolverDnSgesvdj)

/* NOLINTEND(readability-inconsistent-declaration-parameter-name,misc-unused-parameters) */
