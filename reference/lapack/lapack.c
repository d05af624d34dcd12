/* The pseudoinverse by LAPACK's gesdd and one GEMM. */
#include "kit/peer.h"
#include "solvers/pinv/screen.h"
#include "solvers/pinv/svd.h"

#include <cblas.h>

typedef struct job {
    const sb_host *host;
    const sb_case *spec;
    unsigned threads;
    sb_svd *svd;
} job;

static sb_status open_backend(const sb_host *host, const char *selector, void **device,
                              sb_error *err)
{
    return sb_peer_open(host, selector, openblas_get_config(), device, err);
}

static sb_status create(void *device, const sb_case *spec, void **created, sb_error *err)
{
    unsigned threads = 0;
    const sb_status status = sb_peer_threads(spec, &threads, err);
    if (status == SB_OK)
        *created = g_memdup2(&(job){device, spec, threads, NULL}, sizeof(job));
    return status;
}

static sb_status prepare(void *handle, sb_error *err)
{
    job *j = handle;
    const sb_array *a = sb_case_input(j->spec, "a");
    j->host->metric(j->host, "threads", j->threads);
    if (a->rows * a->cols == 0)
        return SB_OK;
    const sb_status status = sb_svd_new(a->type, a->rows, a->cols, &j->svd, err);
    if (status == SB_OK)
        j->host->metric(j->host, "peak_bytes",
                        (double)(sb_svd_bytes(j->svd) + 2 * sb_array_bytes(a)));
    return status;
}

static sb_status settle(void *handle, G_GNUC_UNUSED sb_error *err)
{
    sb_peer_settle(((const job *)handle)->threads);
    return SB_OK;
}

static sb_status run(void *handle, G_GNUC_UNUSED double *device_time_s, sb_error *err)
{
    const job *j = handle;
    const sb_array *x = sb_case_output(j->spec, "x");
    int exponent = 0;
    if (!sb_pinv_screen(j->spec, &exponent))
        return SB_OK;
    sb_pinv_rescale(sb_case_input(j->spec, "a"), -exponent, sb_svd_matrix(j->svd));
    size_t rank = 0;
    const int usual_threads = sb_blas_use_threads((int)j->threads);
    const sb_status status =
        sb_svd_invert(j->svd, sb_case_setting(j->spec, "cutoff", 0), x->data, &rank, err);
    sb_blas_use_threads(usual_threads);
    sb_pinv_conclude(j->spec, exponent, SB_PINV_SOLVED);
    return status;
}

static void release(void *handle)
{
    sb_svd_free(((job *)handle)->svd);
    g_free(handle);
}

const sb_backend *solvebench_backend(void)
{
    static const sb_method methods[] = {{"pinv", "gesdd", SB_F64 | SB_F32, SB_METHOD_DEFAULT,
                                         "threads", "the SVD by divide and conquer, then a GEMM"}};
    static const sb_backend backend = {
        .struct_size = sizeof backend,
        .abi_major = SB_ABI_MAJOR,
        .name = "lapack",
        .summary = "LAPACK's SVD, from OpenBLAS",
        .flags = SB_BACKEND_PEER,
        .method_count = SB_COUNT(methods),
        .methods = methods,
        .open = open_backend,
        .close = sb_peer_close,
        .create = create,
        .prepare = prepare,
        .flush_cache = settle,
        .run = run,
        .release = release,
    };
    return &backend;
}
