/* The pseudoinverse by cv::invert with DECOMP_SVD: the baseline of Stanojević et al. */
#include "shim.h"

#include <solvebench/kit.h>

#include <cblas.h>

typedef struct job {
    sb_kit_job kit;
    bool needed;
    int exponent;
    void *scaled; /* Only at an extreme scale, where OpenCV's own Jacobi SVD overflows. */
} job;

static sb_status open_backend(const sb_host *host, const char *selector, void **device,
                              sb_error *err)
{
    host->fact(host, "library", sb_opencv_build());
    return sb_kit_open(host, selector, device, err);
}

static sb_status create(void *device, const sb_case *spec, void **created, sb_error *err)
{
    return sb_kit_job_new(device, spec, sizeof(job), created, err);
}

/* Screening is ours and not OpenCV's, so it stays out of time_s. */
static sb_status upload(void *handle, sb_error *err)
{
    job *j = handle;
    const sb_array *a = sb_case_input(j->kit.spec, "a");
    j->needed = sb_kit_pinv_screen(j->kit.spec, &j->exponent);
    if (!j->needed || j->exponent == 0)
        return SB_OK;
    if (j->scaled == NULL)
        j->scaled = sb_kit_alloc(&j->kit, 1, sb_array_bytes(a));
    if (j->scaled == NULL)
        return sb_fail(err, SB_ERR_MEMORY, "no memory for a copy of the matrix");
    sb_kit_rescale(a, -j->exponent, j->scaled);
    return SB_OK;
}

static sb_status run(void *handle, SB_UNUSED double *device_time_s, sb_error *err)
{
    const job *j = handle;
    if (!j->needed)
        return SB_OK;
    const sb_array *a = sb_case_input(j->kit.spec, "a"), *x = sb_case_output(j->kit.spec, "x");
    openblas_set_num_threads((int)j->kit.threads);
    const sb_status status =
        sb_opencv_invert(a, j->exponent != 0 ? j->scaled : a->data, x, (int)j->kit.threads, err);
    /* OpenCV has a cut of its own, 2^-51 times the sum of the singular values in either precision,
     * and does not say what rank that gave. */
    sb_kit_pinv_conclude(j->kit.spec, j->exponent, SB_PINV_UNCLAIMED);
    return status;
}

const sb_backend *solvebench_backend(void)
{
    static const sb_method methods[] = {{"pinv", "invert", SB_F64 | SB_F32, SB_METHOD_DEFAULT,
                                         "threads", "cv::invert with DECOMP_SVD"}};
    static const sb_backend backend = {
        SB_KIT_SLOTS,
        .name = "opencv",
        .summary = "OpenCV's pseudoinverse",
        .flags = SB_BACKEND_PEER,
        .method_count = SB_COUNT(methods),
        .methods = methods,
        .open = open_backend,
        .create = create,
        .upload = upload,
        .run = run,
    };
    return &backend;
}
