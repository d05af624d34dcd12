#include "solvers/interval/rounding.h"

#include "solvers/interval/tape.h"

#include <float.h>
#include <math.h>

enum { PROBES = 256 };

/* The error of each library function in ulps, in f64 and in f32, as its maker documents it. */
static const struct {
    const char *name;
    int host, opencl, cuda_f64, cuda_f32;
} library_errors[] = {
    {"ULPS_EXP", 4, 3, 1, 2},   {"ULPS_EXPM1", 4, 3, 1, 1}, {"ULPS_LOG", 4, 3, 1, 1},
    {"ULPS_SIN", 4, 4, 2, 2},   {"ULPS_TAN", 4, 5, 2, 4},   {"ULPS_ATAN", 4, 5, 2, 2},
    {"ULPS_ATAN2", 4, 6, 2, 3}, {"ULPS_TANH", 4, 5, 1, 2},  {"ULPS_POW", 4, 16, 2, 4},
};

void sb_define_rounding(sb_job *job, sb_rounding rounding)
{
    const sb_traits *traits = job->traits;
    const bool f64 = job->spec->precision == SB_F64;
    const bool host = traits->kind == SB_KIND_CPU;
    const bool cuda = sb_on_cuda();
    if (rounding == SB_ROUNDING_DIRECTED &&
        !(traits->directed_rounding && job->lanes == (f64 ? traits->lanes_f64 : traits->lanes_f32)))
        sb_job_fail(job, SB_ERR_UNSUPPORTED, "this device has no directed rounding");
    sb_job_define(job, "STEPPED", rounding == SB_ROUNDING_STEPPED);
    sb_job_define(job, "EXACT_DIVISION", f64 || traits->exact_f32_division);
    sb_job_define(job, "HOST_LIBM", host);
    sb_job_define_scalar(job, "GUARD", sb_plan_guard(job->spec->precision));
    int largest = 0;
    for (size_t i = 0; i < SB_COUNT(library_errors); i++) {
        const int ulps = host    ? library_errors[i].host
                         : !cuda ? library_errors[i].opencl
                         : f64   ? library_errors[i].cuda_f64
                                 : library_errors[i].cuda_f32;
        sb_job_define(job, library_errors[i].name, ulps);
        largest = MAX(largest, ulps);
    }
    sb_job_metric(job, "assumed_ulps", largest);
}

/* Many work items run it, because each thread of a CPU has its own floating-point mode. */
void sb_probe_rounding(sb_job *job)
{
    static const char *const causes[] = {"its bounds on 1/3 miss it",
                                         "its bounds on 1 + 2^-60 miss it",
                                         "sums are reordered or not rounded to nearest",
                                         "it flushes subnormal numbers to zero",
                                         "it fuses a product with a sum",
                                         "it assumes that no number is infinite or NaN"};
    static const double f64[] = {1,
                                 3,
                                 0x1p-60,
                                 0x1.5555555555555p-2,
                                 0x1.5555555555556p-2,
                                 DBL_MIN,
                                 1 + 0x1p-30,
                                 1 + 0x1p-29,
                                 HUGE_VAL,
                                 HUGE_VAL};
    static const double f32[] = {1,        3,           0x1p-60,     0x1.555554p-2, 0x1.555556p-2,
                                 0x1p-126, 1 + 0x1p-14, 1 + 0x1p-13, HUGE_VAL,      HUGE_VAL};
    sb_buffer *given =
        sb_upload_scalars(job, job->spec->precision == SB_F64 ? f64 : f32, SB_COUNT(f64));
    int32_t faults[PROBES] = {0};
    sb_buffer *found = sb_job_scratch(job, sizeof faults);
    SB_LAUNCH(job, "probe", PROBES, 0, sb_arg_buffer(given), sb_arg_i32(PROBES),
              sb_arg_buffer(found));
    sb_job_read(job, found, 0, sizeof faults, faults);
    for (size_t i = 0; i < PROBES; i++)
        for (size_t test = 0; test < SB_COUNT(causes); test++)
            if (faults[i] >> test & 1)
                sb_job_fail(job, SB_ERR_UNSUPPORTED,
                            "interval arithmetic is not sound with this device and compiler: %s",
                            causes[test]);
}
