/* The orders in which `oracle` and `sorted` launch their tasks. */
#include "device/session.h"
#include "solvers/ode/driver.h"

#include <math.h>

static int costliest_first(const void *a, const void *b, void *attempts)
{
    const int32_t *of = attempts, x = of[*(const int32_t *)a], y = of[*(const int32_t *)b];
    return (x < y) - (x > y);
}

void sb_ode_order_by_oracle(sb_job *job)
{
    sb_ode_job *s = job->state;
    const size_t size = job->spec->size, bytes = size * sizeof(int32_t);
    g_autofree int32_t *attempts = sb_ode_allocate(job, size, sizeof *attempts);
    g_autofree int32_t *order = sb_ode_allocate(job, size, sizeof *order);
    sb_job_upload_mirrors(job);
    sb_ode_launch(job, NULL, size, true);
    sb_job_read(job, s->attempts, 0, bytes, attempts);
    if (!sb_job_ok(job))
        return;
    for (size_t i = 0; i < size; i++)
        order[i] = (int32_t)i;
    g_qsort_with_data(order, (int)size, sizeof *order, costliest_first, attempts);
    s->order = sb_job_constant(job, order, bytes);
    s->ordered = true;
}

void sb_ode_prepare_pilot(sb_job *job)
{
    sb_ode_job *s = job->state;
    const size_t size = job->spec->size, bytes = size * sizeof(int32_t);
    if (size <= SB_ODE_PILOT || s->fit.features == 0)
        return;
    for (size_t i = 0; i < SB_ODE_PILOT; i++)
        s->pilot_tasks[i] = (int32_t)(i * (size / SB_ODE_PILOT));
    s->pilot = sb_job_constant(job, s->pilot_tasks, sizeof s->pilot_tasks);
    s->pilot_attempts = sb_job_scratch(job, sizeof s->pilot_tasks);
    s->columns = sb_job_constant(job, s->fit.columns, sizeof s->fit.columns);
    s->model = sb_job_scratch(job, sizeof(double[3 * SB_ODE_MOST_TERMS]));
    s->counts = sb_job_scratch(job, sizeof(uint32_t[SB_ODE_BUCKETS]));
    s->starts = sb_job_scratch(job, sizeof(uint32_t[SB_ODE_BUCKETS]));
    s->buckets = sb_job_scratch(job, bytes);
    s->ranks = sb_job_scratch(job, bytes);
    s->order = sb_job_scratch(job, bytes);
    s->pilot_s = HUGE_VAL;
}

static bool fit_pilot(sb_job *job)
{
    sb_ode_job *s = job->state;
    int32_t tasks[SB_ODE_PILOT], attempts[SB_ODE_PILOT] = {0};
    sb_ode_launch(job, s->pilot, SB_ODE_PILOT, true);
    SB_LAUNCH(job, "collect", SB_ODE_PILOT, 0, sb_arg_i32(SB_ODE_PILOT), sb_arg_buffer(s->pilot),
              sb_arg_buffer(s->status), sb_arg_buffer(s->attempts),
              sb_arg_buffer(s->pilot_attempts));
    sb_job_read(job, s->pilot_attempts, 0, sizeof attempts, attempts);
    size_t count = 0;
    for (size_t i = 0; i < SB_ODE_PILOT; i++) {
        if (attempts[i] > 0) {
            tasks[count] = s->pilot_tasks[i];
            attempts[count++] = attempts[i];
        }
    }
    return sb_ode_fit_train(&s->fit, tasks, attempts, count);
}

/* The buckets span the pilot's predictions, and a quarter as much again on either side. */
static void upload_model(sb_job *job)
{
    const sb_ode_job *s = job->state;
    const sb_ode_fit *fit = &s->fit;
    const double range = fit->most - fit->least, per_unit = SB_ODE_BUCKETS / (1.5 * range);
    double model[3 * SB_ODE_MOST_TERMS] = {0}, *weights = model + 2 * (size_t)fit->features;
    memcpy(model, fit->mean, fit->features * sizeof *model);
    memcpy(model + fit->features, fit->inverse_spread, fit->features * sizeof *model);
    for (unsigned k = 0; k < fit->terms; k++)
        weights[k] = -per_unit * fit->weights[k];
    weights[0] += per_unit * (fit->most + range / 4);

    float narrow[SB_COUNT(model)];
    for (size_t i = 0; i < SB_COUNT(model); i++)
        narrow[i] = (float)model[i];
    if (job->spec->precision == SB_F64)
        sb_job_write(job, s->model, 0, sizeof model, model);
    else
        sb_job_write(job, s->model, 0, sizeof narrow, narrow);
}

void sb_ode_order_by_pilot(sb_job *job)
{
    sb_ode_job *s = job->state;
    if (!s->pilot)
        return;
    const int64_t begin_us = g_get_monotonic_time();
    s->ordered = fit_pilot(job);
    s->pilot_s = MIN(s->pilot_s, (double)(g_get_monotonic_time() - begin_us) * 1e-6);
    if (!s->ordered)
        return;

    const sb_arg size = sb_arg_i32((int32_t)job->spec->size);
    const uint64_t work_items = sb_job_work_items(job, job->spec->size);
    upload_model(job);
    sb_job_fill(job, s->counts, 0, sizeof(uint32_t[SB_ODE_BUCKETS]), 0);
    SB_LAUNCH(job, "predict", work_items, 0, size, sb_arg_i32((int32_t)s->fit.features),
              sb_arg_i32(s->fit.quadratic), sb_arg_buffer(sb_job_input(job, "parameters")),
              sb_arg_buffer(s->columns), sb_arg_buffer(s->model), sb_arg_buffer(s->buckets),
              sb_arg_buffer(s->ranks), sb_arg_buffer(s->counts));
    SB_LAUNCH(job, "find_starts", SB_ODE_BUCKETS, 0, sb_arg_buffer(s->counts),
              sb_arg_buffer(s->starts));
    SB_LAUNCH(job, "place", work_items, 0, size, sb_arg_buffer(s->buckets), sb_arg_buffer(s->ranks),
              sb_arg_buffer(s->starts), sb_arg_buffer(s->order));
}
