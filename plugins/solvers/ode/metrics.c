/* Lane utilisation, and the quality of the regression. */
#include "solvers/ode/driver.h"
#include "solvers/ode/passes.h"

#include <solvebench/ode.h>

#include <math.h>

/* Where nothing runs in lock step, utilisation describes the workload on groups this wide. */
enum { NOMINAL_WIDTH = 32 };

static unsigned lock_step_width(const sb_job *job)
{
    const sb_ode_job *s = job->state;
    return s->width * job->traits->warp;
}

/* Makes room for a count at each event, which is at least one at each stop. */
static void prepare_tally(sb_job *job)
{
    sb_ode_job *s = job->state;
    const size_t size = job->spec->size;
    const int32_t *first_event = sb_case_input(job->spec, "first_event")->data;
    const int32_t *actions = sb_case_input(job->spec, "event_actions")->data;
    s->first_tally = sb_ode_allocate(job, size, sizeof *s->first_tally);
    if (!sb_job_ok(job))
        return;
    size_t total = size;
    for (size_t i = 0; i < size; i++) {
        s->first_tally[i] = (int32_t)total;
        for (const int32_t *action = actions + first_event[i]; *action != SB_ODE_END; action++)
            total++;
        if (total > INT32_MAX)
            return;
    }
    s->tally = sb_job_scratch(job, total * sizeof(int32_t));
}

/* A GPU's last group may take tasks from the queue in all its work items. */
static size_t queue_work_items(const sb_job *job)
{
    const sb_ode_job *s = job->state;
    const size_t group = s->group > 0 ? s->group : job->traits->group;
    return (sb_ode_work_items(job, job->spec->size, true) + group - 1) / group * group;
}

void sb_ode_prepare_metrics(sb_job *job)
{
    sb_ode_job *s = job->state;
    if (job->method == SB_ODE_NESTED)
        prepare_tally(job);
    if (job->method == SB_ODE_QUEUE && lock_step_width(job) > 1)
        s->passes = sb_job_scratch(job, queue_work_items(job) * sizeof(int64_t));
}

static void *read_all(sb_job *job, const sb_buffer *buffer)
{
    void *copy = sb_ode_allocate(job, buffer->bytes, 1);
    sb_job_read(job, buffer, 0, buffer->bytes, copy);
    if (!sb_job_ok(job))
        g_clear_pointer(&copy, g_free);
    return copy;
}

static double counted_passes(sb_job *job)
{
    const sb_ode_job *s = job->state;
    g_autofree int64_t *passes = read_all(job, s->passes);
    const size_t count = queue_work_items(job), warp = job->traits->warp;
    double total = 0;
    for (size_t first = 0; passes && first < count; first += warp) {
        int64_t most = 0;
        for (size_t i = first; i < MIN(count, first + warp); i++)
            most = MAX(most, passes[i]);
        total += (double)most;
    }
    return total;
}

static double total_passes(sb_job *job, const int32_t *attempts, unsigned width)
{
    const sb_ode_job *s = job->state;
    const size_t size = job->spec->size;
    if (job->method == SB_ODE_QUEUE)
        return s->passes ? counted_passes(job) : sb_ode_queue_passes(attempts, size, width);
    if (job->method == SB_ODE_NESTED) {
        g_autofree int32_t *tally = s->tally ? read_all(job, s->tally) : NULL;
        return tally ? sb_ode_nested_passes(tally, s->first_tally, size, width) : 0;
    }
    g_autofree int32_t *order = s->ordered ? read_all(job, s->order) : NULL;
    return sb_ode_flat_passes(attempts, order, size, width);
}

/* Of the logarithms, over the solved tasks outside the pilot. */
static double r_squared(const sb_job *job, const int32_t *attempts)
{
    const sb_ode_job *s = job->state;
    const int32_t *status = sb_case_output(job->spec, "status")->data;
    const size_t size = job->spec->size, stride = size / SB_ODE_PILOT;
    double count = 0, mean = 0, spread = 0, residual = 0;
    for (size_t i = 0; i < size; i++) {
        const bool in_pilot = i % stride == 0 && i / stride < SB_ODE_PILOT;
        if (in_pilot || status[i] != SB_ODE_OK || attempts[i] < 1)
            continue;
        const double actual = log(attempts[i]), before = actual - mean;
        const double miss = actual - sb_ode_fit_predict(&s->fit, i);
        mean += before / ++count;
        spread += before * (actual - mean);
        residual += miss * miss;
    }
    return 1 - residual / spread;
}

/* An explicit stepper finds the slope anew at a task's start, and at each later time of a dose. */
static double fresh_slopes(const sb_job *job)
{
    const sb_ode_job *s = job->state;
    const sb_array *times = sb_case_input(job->spec, "event_times");
    const int32_t *first_event = sb_case_input(job->spec, "first_event")->data;
    const int32_t *actions = sb_case_input(job->spec, "event_actions")->data;
    const int32_t *status = sb_case_output(job->spec, "status")->data;
    double count = 0;
    for (size_t i = 0; s->stepper->gamma == 0 && i < job->spec->size; i++) {
        double last = 0;
        count++;
        for (int32_t e = first_event[i]; status[i] == SB_ODE_OK && actions[e] != SB_ODE_END; e++) {
            const double time = times->type == SB_F64 ? ((const double *)times->data)[e]
                                                      : (double)((const float *)times->data)[e];
            count += actions[e] >= 0 && time > last;
            last = actions[e] >= 0 ? time : last;
        }
    }
    return count;
}

void sb_ode_report_metrics(sb_job *job)
{
    sb_ode_job *s = job->state;
    if (s->pilot)
        sb_job_metric(job, "pilot_s", s->pilot_s);
    if (s->reported)
        return;
    s->reported = true;

    const int32_t *attempts = sb_case_output(job->spec, "attempts")->data;
    const bool lock_step = lock_step_width(job) > 1;
    const unsigned width = lock_step ? lock_step_width(job) : NOMINAL_WIDTH;
    double total = 0;
    for (size_t i = 0; i < job->spec->size; i++)
        total += attempts[i];
    const double passes = total > 0 ? total_passes(job, attempts, width) : 0;
    sb_job_metric(job, "order", s->stepper->order);
    sb_job_metric(job, "evaluations", total * sb_ode_evaluations(s->stepper) + fresh_slopes(job));
    sb_job_metric(job, "flops", total * s->attempt_flops);
    sb_job_metric(job, "group_width", width);
    sb_job_metric(job, "lock_step", lock_step);
    if (passes > 0)
        sb_job_metric(job, "lane_utilisation", total / (width * passes));
    const double explained = s->pilot && s->ordered ? r_squared(job, attempts) : (double)NAN;
    if (isfinite(explained))
        sb_job_metric(job, "r_squared", explained);

    sb_job_discard(job, g_steal_pointer(&s->tally));
    sb_job_discard(job, g_steal_pointer(&s->passes));
}
