/* The kit's loop over the tasks of an ensemble, and over each task's events. */
#include "kit/split.h"

#include <math.h>

/* The public part of each comes first, and may grow. */
typedef struct ensemble {
    sb_kit_ode ode;
    sb_kit_function *constants;
    size_t parameter_count;
    const double *start, *parameters, *first_step, *times, *amounts;
    const int32_t *actions, *first_event, *first_row;
    double *states;
    int32_t *status, *attempts;
} ensemble;

typedef struct member {
    sb_kit_task task;
    double *parameters;
    double reals[];
} member;

static void free_split(void *split)
{
    sb_ode_split_free(split);
}

static sb_status compile(ensemble *e, sb_error *err)
{
    sb_kit_job *job = &e->ode.job;
    sb_ode_split *split =
        sb_ode_split_new(sb_case_graph(job->spec, "rhs"), sb_case_graph(job->spec, "jacobian"));
    sb_kit_defer(job, free_split, split);
    e->ode.rhs = &split->rhs;
    e->ode.jacobian = &split->jacobian;
    e->ode.n = split->rhs.output_count;
    e->parameter_count = split->constants.input_count;

    const sb_graph *const graphs[] = {&split->constants, &split->rhs};
    sb_kit_function *functions[SB_COUNT(graphs)] = {NULL};
    const sb_status status = sb_kit_compile(job, graphs, SB_COUNT(graphs), functions, err);
    e->constants = functions[0];
    e->ode.compiled_rhs = functions[1];
    return status;
}

static sb_status allocate(ensemble *e, size_t work_bytes, sb_error *err)
{
    sb_kit_job *job = &e->ode.job;
    const size_t reals = e->ode.n + e->parameter_count + e->ode.rhs->input_count;
    e->ode.tasks = sb_kit_alloc(job, job->threads, sizeof(sb_kit_task *));
    for (unsigned thread = 0; thread < job->threads; thread++) {
        member *m = sb_kit_alloc(job, 1, sizeof *m + reals * sizeof(double));
        void *work = sb_kit_alloc(job, 1, work_bytes);
        if (e->ode.tasks == NULL || m == NULL || work == NULL)
            return sb_fail(err, SB_ERR_MEMORY, "no memory for the workspaces of %u threads",
                           job->threads);
        m->parameters = m->reals + e->ode.n;
        m->task = (sb_kit_task){
            .ode = &e->ode, .y = m->reals, .in = m->parameters + e->parameter_count, .work = work};
        e->ode.tasks[thread] = &m->task;
    }
    return SB_OK;
}

static void read_case(ensemble *e, const sb_case *spec)
{
    e->ode.rtol = sb_case_setting(spec, "rtol", 0);
    e->ode.atol = sb_case_setting(spec, "atol", 0);
    e->ode.fixed_step = sb_case_setting(spec, "fixed_step", 0);
    e->ode.max_steps = (int64_t)sb_case_setting(spec, "max_steps", 0);
    e->ode.stiff = sb_case_setting(spec, "stiff", 0) != 0;
    e->start = sb_case_input(spec, "start")->data;
    e->parameters = sb_case_input(spec, "parameters")->data;
    e->first_step = sb_case_input(spec, "first_step")->data;
    e->times = sb_case_input(spec, "event_times")->data;
    e->amounts = sb_case_input(spec, "event_amounts")->data;
    e->actions = sb_case_input(spec, "event_actions")->data;
    e->first_event = sb_case_input(spec, "first_event")->data;
    e->first_row = sb_case_input(spec, "first_row")->data;
    e->states = sb_case_output(spec, "states")->data;
    e->status = sb_case_output(spec, "status")->data;
    e->attempts = sb_case_output(spec, "attempts")->data;
}

sb_status sb_kit_ode_new(const sb_host *host, const sb_case *spec, size_t work_bytes, void **job,
                         sb_error *err)
{
    sb_status status = sb_kit_job_new(host, spec, sizeof(ensemble), job, err);
    if (status != SB_OK)
        return status;
    if (spec->precision != SB_F64)
        return sb_fail(err, SB_ERR_UNSUPPORTED, "the kit's loop over tasks is in f64");
    read_case(*job, spec);
    status = compile(*job, err);
    return status == SB_OK ? allocate(*job, work_bytes, err) : status;
}

static void begin_task(const ensemble *e, member *m, size_t item)
{
    const size_t size = e->ode.job.spec->size;
    for (size_t i = 0; i < e->parameter_count; i++)
        m->parameters[i] = e->parameters[i * size + item];
    e->constants(m->parameters, m->task.in + 1 + e->ode.n);
    for (size_t i = 0; i < e->ode.n; i++)
        m->task.y[i] = e->start[i * size + item];
    m->task.t = 0;
    m->task.h = e->first_step[item];
    m->task.attempts = 0;
    m->task.restart = true;
}

static sb_ode_status reach(sb_kit_task *task, double stop)
{
    const sb_kit_ode *ode = task->ode;
    sb_ode_status status = SB_ODE_OK;
    if (task->t < stop) {
        status = ode->advance(task, stop);
        task->t = stop;
        task->restart = false;
    }
    for (size_t i = 0; i < ode->n; i++)
        if (!isfinite(task->y[i]))
            return SB_ODE_NOT_FINITE;
    return status == SB_ODE_OK && task->attempts > ode->max_steps ? SB_ODE_MAX_STEPS : status;
}

static sb_ode_status serve_events(const ensemble *e, sb_kit_task *task, size_t item)
{
    double *row = e->states + (size_t)e->first_row[item] * e->ode.n;
    for (int32_t event = e->first_event[item]; e->actions[event] != SB_ODE_END; event++) {
        const sb_ode_status status = reach(task, e->times[event]);
        if (status != SB_ODE_OK)
            return status;
        if (e->actions[event] == SB_ODE_OBSERVE) {
            for (size_t i = 0; i < e->ode.n; i++)
                *row++ = task->y[i];
        } else {
            task->y[e->actions[event]] += e->amounts[event];
            task->restart = true;
        }
    }
    return SB_ODE_OK;
}

static void solve_range(void *job, unsigned thread, uint64_t begin, uint64_t end)
{
    const ensemble *e = job;
    sb_kit_task *task = e->ode.tasks[thread];
    for (uint64_t item = begin; item < end; item++) {
        begin_task(e, (member *)task, item);
        e->status[item] = (int32_t)serve_events(e, task, item);
        e->attempts[item] = (int32_t)MIN(task->attempts, e->ode.max_steps);
    }
}

sb_status sb_kit_ode_run(void *job, SB_UNUSED double *device_time_s, SB_UNUSED sb_error *err)
{
    sb_kit_ode *ode = job;
    sb_kit_parallel(job, ode->job.spec->size, solve_range);
    int64_t evaluations = 0;
    for (unsigned thread = 0; thread < ode->job.threads; thread++) {
        evaluations += ode->tasks[thread]->evaluations;
        ode->tasks[thread]->evaluations = 0;
    }
    if (evaluations > 0 && ode->job.host != NULL)
        ode->job.host->metric(ode->job.host, "evaluations", (double)evaluations);
    return SB_OK;
}
