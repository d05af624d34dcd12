/* Eigen as a peer: Newton's method at a fixed size, and small pseudoinverses. */
#include "eigen.h"

static sb_status open_eigen(const sb_host *host, const char *selector, void **device, sb_error *err)
{
    host->fact(host, "library", "Eigen " EIGEN_RELEASE);
    return sb_kit_open(host, selector, device, err);
}

static bool is_pinv(const sb_case *spec)
{
    return strcmp(spec->family, "pinv") == 0;
}

static sb_status create(void *device, const sb_case *spec, void **job, sb_error *err)
{
    return (is_pinv(spec) ? pinv_create : newton_create)(device, spec, job, err);
}

static sb_status run(void *job, double *device_time_s, sb_error *err)
{
    if (!is_pinv(((const sb_kit_job *)job)->spec))
        return sb_kit_nonlinear_run(job, device_time_s, err);
    pinv_run(job);
    return SB_OK;
}

const sb_backend *solvebench_backend(void)
{
    static const sb_method methods[] = {
        {"nonlinear", "auto", SB_F64, SB_METHOD_DEFAULT, "threads",
         "Newton's method, and for what it leaves DF-SANE and a dogleg"},
        {"nonlinear", "newton", SB_F64, 0, "threads", "whole steps, with no safeguard"},
        {"pinv", "cod", SB_F64, SB_METHOD_DEFAULT, "threads,+batch",
         "a complete orthogonal decomposition"},
    };
    static const sb_backend backend = {
        SB_KIT_SLOTS,
        .name = "eigen",
        .summary = "Eigen at fixed sizes, with the model inlined",
        .flags = SB_BACKEND_PEER,
        .method_count = SB_COUNT(methods),
        .methods = methods,
        .open = open_eigen,
        .create = create,
        .run = run,
    };
    return &backend;
}
