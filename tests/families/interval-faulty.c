/* The mpfi peer, spoilt in the way that INTERVAL_FAULT names. */
#include "model/eval.h"

#include <math.h>

const sb_backend *sound_backend(void);

static const sb_case *served;

static sb_status create(void *device, const sb_case *spec, void **job, sb_error *err)
{
    served = spec;
    return sound_backend()->create(device, spec, job, err);
}

static sb_status run(void *job, double *device_time_s, sb_error *err)
{
    SB_TRY(sound_backend()->run(job, device_time_s, err));
    const char *fault = g_getenv("INTERVAL_FAULT");
    const sb_array *rows = sb_case_output(served, "lo");
    double *lo = rows->data, *hi = sb_case_output(served, "hi")->data;
    const size_t size = served->size, count = rows->rows * size;
    if (strcmp(fault, "nearest") == 0) { /* On point boxes, this is all that rounding off leaves. */
        g_autoptr(sb_evaluator) evaluator = sb_evaluator_new(sb_case_graph(served, "objective"));
        sb_evaluate_batch(evaluator, size, size, sb_case_input(served, "box_lo")->data, lo);
        memcpy(hi, lo, count * sizeof *hi);
    }
    for (size_t at = 0; strcmp(fault, "whole") == 0 && at < count; at++) {
        lo[at] = -INFINITY;
        hi[at] = INFINITY;
    }
    for (size_t at = 0; strcmp(fault, "loose") == 0 && at < count; at++)
        hi[at] += 1e-9 * fabs(hi[at]);
    if (strcmp(fault, "one-miss") == 0)
        lo[count - 5] = hi[count - 5] += 1e-9 * fabs(hi[count - 5]);
    if (strcmp(fault, "one-whole") == 0)
        hi[count - 5] = INFINITY;
    if (strcmp(fault, "one-empty") == 0)
        lo[count - 5] = hi[count - 5] = NAN;
    if (strcmp(fault, "one-rough") == 0)
        ((int32_t *)sb_case_output(served, "smooth")->data)[size - 5] = 0;
    return SB_OK;
}

const sb_backend *solvebench_backend(void)
{
    static sb_backend backend;
    backend = *sound_backend();
    backend.name = "faulty";
    backend.create = create;
    backend.run = run;
    return &backend;
}
