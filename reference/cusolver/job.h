/* A job of the cusolver peer, and the checked calls that its single and batched forms share. */
#ifndef SB_REFERENCE_CUSOLVER_JOB_H
#define SB_REFERENCE_CUSOLVER_JOB_H

#include "api.h"

typedef enum route { GESVDP, GESVD, GESVDJ, BEST } route;

typedef struct job {
    const sb_cusolver *api;
    const sb_case *spec;
    route route;
    bool f64, wide, needed, converged;
    int m, n, exponent;
    double perturbation; /* What gesvdp may add to the singular values of a singular matrix. */
    void *a, *x, *t, *u, *v, *s, *info, *work; /* On the device. */
    size_t work_bytes, host_work_bytes, peak_bytes;
    void *host_work, *host_s, *pinned[2];
    int count; /* The matrices of a batch, or 0. */
    struct batch_item *items;
    void *staging;    /* A batch on the host, one matrix after another. */
    sb_status status; /* The first failure. */
    sb_error error;
} job;

/* cudaSuccess and the two libraries' successes are all 0. */
static inline void check(job *j, const char *what, int code)
{
    if (code != 0 && j->status == SB_OK)
        j->status = sb_fail(&j->error, SB_ERR_FAILED, "%s failed with status %d", what, code);
}

static inline sb_status result(const job *j, sb_error *err)
{
    if (j->status != SB_OK)
        *err = j->error;
    return j->status;
}

static inline void *allocate(job *j, size_t bytes)
{
    void *memory = NULL;
    if (j->status == SB_OK && cudaMalloc(&memory, MAX(bytes, 1)) != cudaSuccess)
        j->status = sb_fail(&j->error, SB_ERR_MEMORY, "no room on the GPU for %zu bytes", bytes);
    j->peak_bytes += bytes;
    return memory;
}

static inline void copy(job *j, void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind)
{
    if (j->status == SB_OK)
        check(j, "cudaMemcpy", (int)cudaMemcpy(to, from, bytes, kind));
}

/* The arguments of a cuBLAS function in either precision. */
#define BLAS(j, name, ...)                                                                         \
    check((j), "cuBLAS's " #name,                                                                  \
          (int)((j)->f64 ? (j)->api->blas.cublasD##name((j)->api->blas_handle, __VA_ARGS__)        \
                         : (j)->api->blas.cublasS##name((j)->api->blas_handle, __VA_ARGS__)))

static inline const void *number(const job *j, int zero_or_one)
{
    static const double f64[] = {0, 1};
    static const float f32[] = {0, 1};
    return j->f64 ? (const void *)&f64[zero_or_one] : &f32[zero_or_one];
}

/* Each singular value's reciprocal, or below the cut 0. Returns the rank. */
static inline int reciprocals(const job *j, const void *values, int count, double cutoff, void *to)
{
    const double *f64 = values;
    const float *f32 = values;
    const double cut = cutoff * (j->f64 ? f64[0] : (double)f32[0]);
    int rank = 0;
    for (int i = 0; i < count; i++) {
        const bool kept = (j->f64 ? f64[i] : (double)f32[i]) > cut;
        rank += kept;
        if (j->f64)
            ((double *)to)[i] = kept ? 1 / f64[i] : 0;
        else
            ((float *)to)[i] = kept ? 1 / f32[i] : 0;
    }
    return rank;
}

/* A batch's part of each stage. */
void sb_cusolver_prepare_batch(job *j);
void sb_cusolver_upload_batch(job *j);
void sb_cusolver_invert_batch(job *j);
void sb_cusolver_download_batch(job *j);

#endif
