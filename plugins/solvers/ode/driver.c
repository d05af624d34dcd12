/* Ensembles of initial value problems on the built-in backends. */
#include "solvers/ode/driver.h"

#define BOTH (SB_F64 | SB_F32)

static const sb_driver_method methods[] = {
    [SB_ODE_NESTED] = {SB_KIND_ANY,
                       0,
                       {NULL, "nested", BOTH, 0, "stepper,vectors",
                        "a loop of attempts inside a loop of stops: the naive baseline"}},
    [SB_ODE_FLAT] = {SB_KIND_ANY,
                     0,
                     {NULL, "flat", BOTH, 0, "stepper,vectors",
                      "one loop, in which lanes may be at different stops"}},
    [SB_ODE_SORTED] = {SB_KIND_ANY,
                       0,
                       {NULL, "sorted", BOTH, 0, "stepper,vectors,fit",
                        "flat, in the order of the cost that a regression on a pilot predicts"}},
    [SB_ODE_ORACLE] = {SB_KIND_ANY,
                       0,
                       {NULL, "oracle", BOTH, SB_METHOD_BOUND, "stepper,vectors",
                        "flat, in the order of the true cost: a bound on any fixed order"}},
    [SB_ODE_QUEUE] = {SB_KIND_ANY,
                      SB_KIND_ANY,
                      {NULL, "queue", BOTH, 0, "stepper,vectors",
                       "flat, and a lane that finishes takes the next task"}},
};

/* In the order of the kernel's parameters. */
static const char *const input_names[SB_ODE_INPUTS] = {
    "start",         "parameters",    "first_step",  "event_times",
    "event_amounts", "event_actions", "first_event", "first_row",
};

void *sb_ode_allocate(sb_job *job, size_t count, size_t bytes)
{
    void *memory = sb_job_ok(job) ? g_try_malloc0_n(MAX(count, 1), bytes) : NULL;
    if (!memory)
        sb_job_fail(job, SB_ERR_MEMORY, "no memory for %zu counts", count);
    return memory;
}

static void write_source(sb_job *job)
{
    sb_ode_job *s = job->state;
    const char *fit = sb_case_option(job->spec, "fit");
    if (fit && strcmp(fit, "linear") != 0 && strcmp(fit, "quadratic") != 0)
        sb_job_fail(job, SB_ERR_INPUT, "-P fit=%s: expected linear or quadratic", fit);
    sb_ode_fit_init(&s->fit, job->spec, g_strcmp0(fit, "quadratic") == 0);
    sb_ode_write_program(job);
}

static void prepare(sb_job *job)
{
    sb_ode_job *s = job->state;
    for (size_t i = 0; i < SB_ODE_INPUTS; i++)
        s->inputs[i] = sb_job_input(job, input_names[i]);
    s->states = sb_job_output(job, "states");
    s->status = sb_job_output(job, "status");
    s->attempts = sb_job_output(job, "attempts");
    s->counter = sb_job_scratch(job, sizeof(uint32_t));
    if (job->method == SB_ODE_ORACLE)
        sb_ode_order_by_oracle(job);
    if (job->method == SB_ODE_SORTED)
        sb_ode_prepare_pilot(job);
    sb_ode_prepare_metrics(job);
}

uint64_t sb_ode_work_items(const sb_job *job, uint64_t count, bool queue)
{
    const sb_ode_job *s = job->state;
    const uint64_t covering = (count + s->width - 1) / s->width;
    return queue ? MIN(covering, sb_job_resident(job)) : covering;
}

void sb_ode_launch(sb_job *job, const sb_buffer *order, uint64_t count, bool queue)
{
    const sb_ode_job *s = job->state;
    const sb_case *spec = job->spec;
    sb_buffer *const *in = s->inputs;
    if (queue)
        sb_job_fill(job, s->counter, 0, sizeof(uint32_t), 0);
    SB_LAUNCH(job, "integrate", sb_ode_work_items(job, count, queue), s->group,
              sb_arg_buffer(job->tape), sb_arg_i32((int32_t)spec->size), sb_arg_i32((int32_t)count),
              sb_arg_i32(job->method == SB_ODE_NESTED),
              sb_arg_scalar(job, sb_case_setting(spec, "rtol", 0)),
              sb_arg_scalar(job, sb_case_setting(spec, "atol", 0)),
              sb_arg_i32((int32_t)sb_case_setting(spec, "max_steps", 0)), sb_arg_buffer(order),
              sb_arg_buffer(queue ? s->counter : NULL), sb_arg_buffer(in[0]), sb_arg_buffer(in[1]),
              sb_arg_buffer(in[2]), sb_arg_buffer(in[3]), sb_arg_buffer(in[4]),
              sb_arg_buffer(in[5]), sb_arg_buffer(in[6]), sb_arg_buffer(in[7]),
              sb_arg_buffer(s->states), sb_arg_buffer(s->status), sb_arg_buffer(s->attempts),
              sb_arg_buffer(s->tally), sb_arg_buffer(s->passes));
}

static void run(sb_job *job)
{
    const sb_ode_job *s = job->state;
    if (s->tally)
        sb_job_write(job, s->tally, 0, job->spec->size * sizeof(int32_t), s->first_tally);
    if (job->method == SB_ODE_SORTED)
        sb_ode_order_by_pilot(job);
    sb_ode_launch(job, s->ordered ? s->order : NULL, job->spec->size, job->method == SB_ODE_QUEUE);
}

static void release(sb_job *job)
{
    const sb_ode_job *s = job->state;
    g_free(s->first_tally);
}

const sb_driver sb_ode_driver = {
    .family = "ode",
    .methods = methods,
    .method_count = SB_COUNT(methods),
    .state_bytes = sizeof(sb_ode_job),
    .source = write_source,
    .prepare = prepare,
    .download = sb_ode_report_metrics,
    .run = run,
    .release = release,
};
