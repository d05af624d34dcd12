/* The pseudoinverse by cv::invert with DECOMP_SVD: the baseline of Stanojević et al. */
#include "shim.h"

#include "kit/peer.h"
#include "solvers/pinv/screen.h"
#include "solvers/pinv/svd.h"

typedef struct job {
    const sb_case *spec;
    unsigned threads;
    bool needed;
    int exponent;
    void *scaled; /* Only at an extreme scale, where OpenCV's own Jacobi SVD overflows. */
} job;

static sb_status open_backend(const sb_host *host, const char *selector, void **device,
                              sb_error *err)
{
    return sb_peer_open(host, selector, sb_opencv_build(), device, err);
}

static sb_status create(void *device, const sb_case *spec, void **created, sb_error *err)
{
    const sb_host *host = device;
    unsigned threads = 0;
    const sb_status status = sb_peer_threads(spec, &threads, err);
    if (status != SB_OK)
        return status;
    host->metric(host, "threads", threads);
    *created = g_memdup2(&(job){.spec = spec, .threads = threads}, sizeof(job));
    return SB_OK;
}

/* Screening is ours and not OpenCV's, so it stays out of time_s. */
static sb_status upload(void *handle, sb_error *err)
{
    job *j = handle;
    const sb_array *a = sb_case_input(j->spec, "a");
    j->needed = sb_pinv_screen(j->spec, &j->exponent);
    if (!j->needed || j->exponent == 0 || j->scaled != NULL)
        return SB_OK;
    j->scaled = g_try_malloc(sb_array_bytes(a));
    if (j->scaled == NULL)
        return sb_fail(err, SB_ERR_MEMORY, "no memory for a copy of the matrix");
    sb_pinv_rescale(a, -j->exponent, j->scaled);
    return SB_OK;
}

static sb_status settle(void *handle, G_GNUC_UNUSED sb_error *err)
{
    sb_peer_settle(((const job *)handle)->threads);
    return SB_OK;
}

static sb_status run(void *handle, G_GNUC_UNUSED double *device_time_s, sb_error *err)
{
    const job *j = handle;
    if (!j->needed)
        return SB_OK;
    const sb_array *a = sb_case_input(j->spec, "a");
    const int usual_threads = sb_blas_use_threads((int)j->threads);
    const sb_status status = sb_opencv_invert(a, j->scaled ? j->scaled : a->data,
                                              sb_case_output(j->spec, "x"), (int)j->threads, err);
    sb_blas_use_threads(usual_threads);
    /* OpenCV has a cut of its own, 2^-51 times the sum of the singular values in either precision,
     * and does not say what rank that gave. */
    sb_pinv_conclude(j->spec, j->exponent, SB_PINV_UNCLAIMED);
    return status;
}

static void release(void *handle)
{
    g_free(((job *)handle)->scaled);
    g_free(handle);
}

const sb_backend *solvebench_backend(void)
{
    static const sb_method methods[] = {{"pinv", "invert", SB_F64 | SB_F32, SB_METHOD_DEFAULT,
                                         "threads", "cv::invert with DECOMP_SVD"}};
    static const sb_backend backend = {
        .struct_size = sizeof backend,
        .abi_major = SB_ABI_MAJOR,
        .name = "opencv",
        .summary = "OpenCV's pseudoinverse",
        .flags = SB_BACKEND_PEER,
        .method_count = SB_COUNT(methods),
        .methods = methods,
        .open = open_backend,
        .close = sb_peer_close,
        .create = create,
        .upload = upload,
        .flush_cache = settle,
        .run = run,
        .release = release,
    };
    return &backend;
}
