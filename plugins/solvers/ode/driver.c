/* Ensembles of initial value problems on the built-in backends. */
#include "solvers/ode/driver.h"

#include "kit/host.h"
#include "kit/split.h"

#include <solvebench/ode.h>

enum {
    WIDEST = 64, /* The kernel's set of lanes is one word. */
    /* Beyond these, the loops over the states are kept, and their arrays live in memory. */
    MOST_UNROLLED = 16,
    MOST_UNROLLED_STIFF = 10,
    /* PoCL keeps a whole group's private arrays on one stack. */
    GROUP_PRIVATE_BYTES = 1 << 20
};

#define BOTH (SB_F64 | SB_F32)

static const sb_driver_method methods[] = {
    [SB_ODE_NESTED] = {SB_KIND_ANY,
                       0,
                       {NULL, "nested", BOTH, 0, "vectors",
                        "a loop of attempts inside a loop of stops: the naive baseline"}},
    [SB_ODE_FLAT] = {SB_KIND_ANY,
                     0,
                     {NULL, "flat", BOTH, 0, "vectors",
                      "one loop, in which lanes may be at different stops"}},
    [SB_ODE_SORTED] = {SB_KIND_ANY,
                       0,
                       {NULL, "sorted", BOTH, 0, "vectors,fit",
                        "flat, in the order of the cost that a regression on a pilot predicts"}},
    [SB_ODE_ORACLE] = {SB_KIND_ANY,
                       0,
                       {NULL, "oracle", BOTH, SB_METHOD_BOUND, "vectors",
                        "flat, in the order of the true cost: a bound on any fixed order"}},
    [SB_ODE_QUEUE] = {SB_KIND_ANY,
                      SB_KIND_ANY,
                      {NULL, "queue", BOTH, 0, "vectors",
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

/* Few states give one vector too little to do while it waits for each result. */
static unsigned choose_vectors(sb_job *job, const sb_ode_split *split, bool stiff)
{
    const uint32_t n = split->rhs.output_count;
    const size_t weight = sb_graph_weight(&split->rhs);
    unsigned vectors = n <= 4 && weight <= 100 ? 3 : n <= 8 && weight <= 200 && !stiff ? 2 : 1;
    if (job->lanes_given)
        vectors = 1;
    sb_error err;
    if (sb_host_count_option(job->spec, "vectors", MIN(8, WIDEST / job->lanes), &vectors, &err))
        sb_job_fail(job, SB_ERR_INPUT, "%s", err.message);
    return job->traits->kind == SB_KIND_CPU ? vectors : 1;
}

static unsigned choose_group(const sb_job *job, const sb_ode_split *split)
{
    const size_t reals = 12 * (size_t)split->rhs.input_count + split->jacobian.output_count +
                         split->rhs.node_count / 4;
    unsigned group = job->traits->group;
    while (job->traits->host_processor && group > 1 &&
           group * reals * sizeof(double) > GROUP_PRIVATE_BYTES)
        group /= 2;
    return group;
}

static bool is_autonomous(const sb_graph *jacobian, uint32_t n)
{
    for (uint32_t i = 0; i < jacobian->output_count; i += n + 1)
        if (jacobian->outputs[i] != SB_ZERO_NODE)
            return false;
    return true;
}

/* Where the LU factors may be non-zero under any pivoting (George and Ng, 1985): the rows that
 * could give a pivot each take on the entries of all the others. */
static void define_fill(sb_job *job, const sb_graph *jacobian, size_t n)
{
    g_autofree bool *filled = g_new(bool, n *n);
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < n; j++)
            filled[i * n + j] = i == j || jacobian->outputs[i * (n + 1) + 1 + j] != SB_ZERO_NODE;
    for (size_t k = 0; k < n; k++) {
        for (size_t j = k + 1; j < n; j++) {
            bool any = false;
            for (size_t i = k; i < n; i++)
                any |= filled[i * n + k] && filled[i * n + j];
            for (size_t i = k; i < n; i++)
                filled[i * n + j] |= any && filled[i * n + k];
        }
    }
    g_string_append(job->source, "CONSTANT u8 filled[] = {");
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < n; j++)
            g_string_append_printf(job->source, "%s%d,", j == 0 ? "\n    " : "", filled[i * n + j]);
    g_string_append(job->source, "\n};\n");
}

static void define_codes(sb_job *job)
{
    sb_job_define(job, "STATUS_OK", SB_ODE_OK);
    sb_job_define(job, "STATUS_MAX_STEPS", SB_ODE_MAX_STEPS);
    sb_job_define(job, "STATUS_STEP_UNDERFLOW", SB_ODE_STEP_UNDERFLOW);
    sb_job_define(job, "STATUS_NOT_FINITE", SB_ODE_NOT_FINITE);
    sb_job_define(job, "ACTION_OBSERVE", SB_ODE_OBSERVE);
    sb_job_define(job, "ACTION_END", SB_ODE_END);
    sb_job_define(job, "BUCKETS", SB_ODE_BUCKETS);
}

static void write_source(sb_job *job)
{
    sb_ode_job *s = job->state;
    const sb_case *spec = job->spec;
    const char *fit = sb_case_option(spec, "fit");
    if (fit && strcmp(fit, "linear") != 0 && strcmp(fit, "quadratic") != 0)
        sb_job_fail(job, SB_ERR_INPUT, "-P fit=%s: expected linear or quadratic", fit);
    sb_ode_fit_init(&s->fit, spec, g_strcmp0(fit, "quadratic") == 0);

    const bool stiff = sb_case_setting(spec, "stiff", 0) != 0;
    g_autoptr(sb_ode_split) split = sb_ode_split_new(
        sb_case_graph(spec, "rhs"), stiff ? sb_case_graph(spec, "jacobian") : NULL);
    const uint32_t n = split->rhs.output_count;
    const unsigned vectors = choose_vectors(job, split, stiff);
    /* Left to fuse what it likes, a compiler rounds each copy of Rodas3 in its own way. */
    job->strict = stiff && vectors > 1;
    s->width = vectors * job->lanes;
    s->group = choose_group(job, split);

    define_codes(job);
    sb_job_define(job, "STATES", n);
    sb_job_define(job, "PARAMETERS", split->constants.input_count);
    sb_job_define(job, "CONSTANTS", split->constants.output_count);
    sb_job_define(job, "STIFF", stiff);
    sb_job_define(job, "AUTONOMOUS", is_autonomous(&split->jacobian, n));
    sb_job_define(job, "FIXED_STEP", sb_case_setting(spec, "fixed_step", 0) > 0);
    sb_job_define(job, "UNROLLED", n <= (stiff ? MOST_UNROLLED_STIFF : MOST_UNROLLED));
    sb_job_define(job, "VECTORS", vectors);
    sb_job_graph(job, "constants", &split->constants);
    sb_job_graph(job, "rhs", &split->rhs);
    if (stiff) {
        sb_job_graph(job, "jacobian", &split->jacobian);
        define_fill(job, &split->jacobian, n);
    }
    sb_job_include(job, "ode/tasks.h");
    sb_job_include(job, stiff ? "ode/rodas3.h" : "ode/dopri5.h");
    sb_job_include(job, "ode/control.h");
    sb_job_include(job, "ode/integrate.h");
    sb_job_include(job, "ode/sort.h");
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
