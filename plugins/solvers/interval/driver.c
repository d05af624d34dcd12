/* The interval family on the built-in backends. The harness has differentiated the graph, so the
 * four methods differ only in the graph that they bring. */
#include "device/driver.h"
#include "solvers/interval/rounding.h"
#include "solvers/interval/tape.h"

/* The largest graphs, by sb_graph_weight, that compile in a few seconds. OpenCL compilers for CPUs
 * are the slowest. */
enum { LARGEST_COMPILED = 1000, LARGEST_ON_OPENCL_CPU = 60, POINT_FACTOR = 4 };
enum { CAREFUL_FIELDS = 3 };
/* This much for each group leaves room for about a quarter of a GPU's work items. */
enum { MOST_SHARED_BYTES = 48 << 10, OCCUPANCY_DIVISOR = 4 };
/* What a GPU's straight-line code keeps in registers between steps, and the size of its groups if
 * it parks the rest. */
enum { HELD_BYTES = 224, CODE_GROUP = 64 };
#define LARGEST_WORKSPACE_BYTES ((size_t)2 << 30)

typedef struct pass {
    sb_plan plan;
    sb_plan_tape tape;
    uint64_t workers; /* Threads of a CPU, or groups of a GPU. 0 for straight-line code. */
} pass;

typedef struct state {
    bool point, compiled;
    pass fast, careful; /* Plain floating point has no careful pass. */
    uint32_t places;    /* In shared memory, for each work item of straight-line code. */
    uint32_t team;      /* The work items that share a box. */
    sb_buffer *box_lo, *box_hi, *lo, *hi, *smooth, *workspace;
} state;

/* 0 if the option is absent, and otherwise 1 or 2. */
static int choose(sb_job *job, const char *key, const char *first, const char *second)
{
    const char *given = sb_case_option(job->spec, key);
    if (given && strcmp(given, first) != 0 && strcmp(given, second) != 0)
        sb_job_fail(job, SB_ERR_INPUT, "-P %s=%s: choose %s or %s", key, given, first, second);
    return !given ? 0 : strcmp(given, first) == 0 ? 1 : 2;
}

/* Beside straight-line code the interpreter has only what the graph uses. Otherwise it has all, so
 * that every problem shares one program. */
static void define_steps(sb_job *job)
{
    const state *s = job->state;
    bool used[SB_PLAN_KINDS] = {false};
    for (uint32_t i = 0; i < s->careful.plan.count; i++)
        used[s->careful.plan.steps[i].kind] = true;
    for (uint32_t kind = 0; kind < SB_PLAN_KINDS; kind++)
        g_string_append_printf(job->source, "#define STEP_%s %u\n", sb_plan_name(kind), kind);
    g_string_append(job->source, "#define OPERATIONS(X)");
    for (uint32_t kind = SB_OP_ADD; kind < SB_OP_COUNT; kind++)
        if (used[kind] || !s->compiled)
            g_string_append_printf(job->source, " X(%s, %u)", sb_plan_name(kind),
                                   sb_plan_arity(kind));
    g_string_append_c(job->source, '\n');
}

static bool opencl_on_cpu(const sb_job *job)
{
    return job->traits->host_processor && job->traits->kind == SB_KIND_GPU;
}

/* Of a slot in the fast pass, for one box. */
static size_t value_bytes(const sb_job *job)
{
    return sb_type_bytes(job->spec->precision) * (((const state *)job->state)->point ? 1 : 2);
}

/* How many of those a GPU's group keeps in shared memory, beside a flag for each work item. */
static uint32_t near_values(const sb_job *job)
{
    const size_t bytes = MIN(job->traits->shared_bytes, MOST_SHARED_BYTES);
    return (uint32_t)((bytes - 2 * sizeof(int32_t) * SB_TAPE_GROUP) / value_bytes(job));
}

static void make_plans(sb_job *job, const sb_graph *graph)
{
    state *s = job->state;
    const sb_type precision = job->spec->precision;
    sb_plan_make(&s->fast.plan, graph, precision, s->point);
    if (!s->point) {
        sb_plan_specialise(&s->fast.plan, precision, !s->compiled);
        sb_plan_make(&s->careful.plan, graph, precision, false);
        sb_plan_shorten_lives(&s->careful.plan);
    }
    if (!s->point && s->compiled)
        sb_plan_share_waves(&s->fast.plan, job->traits->kind == SB_KIND_CPU);
    if (!s->point && !s->compiled && !job->traits->host_processor)
        sb_plan_make_sums_products(&s->fast.plan);
    sb_plan_shorten_lives(&s->fast.plan);
}

static void write_straight_kernel(sb_job *job, uint32_t rows)
{
    state *s = job->state;
    if (job->traits->kind == SB_KIND_CPU) {
        sb_job_define(job, "ROWS", rows);
        sb_job_define(job, "ALIGNED", job->spec->size > 0 && job->spec->size % job->lanes == 0);
        sb_job_include(job, "interval/strips.h");
    } else {
        /* AMD's cards have more registers than shared memory. */
        if (sb_on_cuda())
            s->places = sb_plan_park(&s->fast.plan, (uint32_t)(HELD_BYTES / value_bytes(job)),
                                     near_values(job) / CODE_GROUP);
        sb_job_define(job, "CODE_GROUP", CODE_GROUP);
        sb_job_define(job, "PLACES", s->places);
        sb_job_include(job, "interval/threads.h");
    }
    sb_plan_write_code(&s->fast.plan, job->spec->precision, job->source);
}

static void write_source(sb_job *job)
{
    state *s = job->state;
    const sb_graph *graph = sb_case_graph(job->spec, "objective");
    if (!graph) {
        sb_job_fail(job, SB_ERR_FAILED, "the case has no graph named objective");
        return;
    }
    s->point = sb_case_input(job->spec, "point") != NULL;
    job->strict = !s->point;
    const size_t largest = (size_t)(opencl_on_cpu(job) ? LARGEST_ON_OPENCL_CPU : LARGEST_COMPILED) *
                           (s->point ? POINT_FACTOR : 1);
    const int form = choose(job, "form", "code", "tape");
    s->compiled = form == 0 ? sb_graph_weight(graph) <= largest : form == 1;
    sb_job_metric(job, "tape", !s->compiled);
    make_plans(job, graph);

    sb_job_define(job, "POINT", s->point);
    sb_job_define(job, "COMPILED", s->compiled);
    if (!job->traits->host_processor) {
        sb_job_define(job, "TAPE_GROUP", SB_TAPE_GROUP);
        sb_job_define(job, "NEAR_VALUES", near_values(job));
    }
    define_steps(job);
    if (!s->point)
        sb_define_rounding(job, (sb_rounding)choose(job, "rounding", "directed", "stepped"));
    sb_job_include(job, job->traits->host_processor ? "interval/runs.h" : "interval/teams.h");
    if (s->compiled)
        write_straight_kernel(job, graph->output_count);
}

static void probe(sb_job *job)
{
    if (!((const state *)job->state)->point)
        sb_probe_rounding(job);
}

/* Orders the steps for the device's interpreter, and gives them slots. Returns how many of the fast
 * pass's slots lie in shared memory. */
static uint32_t arrange(sb_job *job)
{
    state *s = job->state;
    s->team = 1;
    if (job->traits->host_processor) {
        if (!s->compiled)
            sb_plan_gather_runs(&s->fast.plan);
        sb_plan_gather_runs(&s->careful.plan);
    } else if (!s->compiled) {
        double near_share = 0;
        s->team = sb_plan_form_team(&s->fast.plan, near_values(job), &near_share);
        sb_job_metric(job, "team", s->team);
        sb_job_metric(job, "on_chip_share", near_share);
        sb_plan_replace(&s->careful.plan, sb_plan_in_rounds(&s->careful.plan, s->team));
    }
    sb_plan_assign_slots(&s->careful.plan, s->team, 0);
    if (job->traits->host_processor || s->compiled) {
        sb_plan_assign_slots(&s->fast.plan, 1, 0);
        return 0;
    }
    return near_values(job) / (SB_TAPE_GROUP / s->team);
}

/* The boxes that a worker has in hand at once. */
static size_t worker_boxes(const sb_job *job)
{
    const state *s = job->state;
    return job->traits->host_processor ? job->lanes : SB_TAPE_GROUP / s->team;
}

/* Sets a pass's workers, and returns the bytes of workspace that they need. */
static size_t hire(const sb_job *job, pass *p, size_t box_bytes)
{
    const sb_traits *traits = job->traits;
    const size_t boxes = worker_boxes(job), worker_bytes = boxes * box_bytes;
    const size_t room = MIN(LARGEST_WORKSPACE_BYTES, traits->largest_buffer_bytes / 2);
    uint64_t resident = opencl_on_cpu(job) ? traits->units : sb_job_resident(job);
    if (!traits->host_processor)
        resident /= (uint64_t)OCCUPANCY_DIVISOR * SB_TAPE_GROUP;
    p->workers = MIN(resident, (job->spec->size + boxes - 1) / boxes);
    p->workers = MAX(MIN(p->workers, room / MAX(worker_bytes, 1)), 1);
    return p->workers * worker_bytes;
}

static void prepare(sb_job *job)
{
    state *s = job->state;
    const size_t field = sb_type_bytes(job->spec->precision);
    const uint32_t near_slots = arrange(job);
    size_t bytes = field; /* Of the workspace, which the two passes share. */
    s->box_lo = sb_job_input(job, s->point ? "point" : "box_lo");
    s->lo = sb_job_output(job, s->point ? "value" : "lo");
    if (!s->point) {
        s->box_hi = sb_job_input(job, "box_hi");
        s->hi = sb_job_output(job, "hi");
        s->smooth = sb_job_output(job, "smooth");
        s->careful.tape = sb_plan_upload(job, &s->careful.plan);
        bytes = hire(job, &s->careful, s->careful.plan.slot_count * field * CAREFUL_FIELDS);
    }
    if (!s->compiled) {
        s->fast.tape = sb_plan_upload(job, &s->fast.plan);
        const size_t far_slots = s->fast.plan.slot_count - near_slots;
        const size_t fast_bytes = hire(job, &s->fast, far_slots * value_bytes(job));
        bytes = MAX(bytes, fast_bytes);
    }
    s->workspace = sb_job_scratch(job, bytes);
    sb_job_metric(job, "slots", s->fast.plan.slot_count);
    sb_job_metric(job, "workspace_bytes", (double)bytes);
}

/* A CPU's threads take strips as they fall idle, and a GPU's take a box each. */
static uint64_t straight_work_items(const sb_job *job)
{
    enum { STRIP_VECTORS = 1024 };
    const uint64_t vectors = sb_job_work_items(job, job->spec->size);
    if (job->traits->kind != SB_KIND_CPU)
        return vectors;
    return MIN(vectors, job->threads * (1 + vectors / job->threads / STRIP_VECTORS));
}

static void launch_pass(sb_job *job, const char *kernel, const pass *p)
{
    enum { BATCH_ARGS = 6 }; /* Straight-line code takes no tape. */
    const state *s = job->state;
    const sb_arg args[] = {sb_arg_i64((int64_t)job->spec->size),
                           sb_arg_buffer(s->box_lo),
                           sb_arg_buffer(s->box_hi),
                           sb_arg_buffer(s->lo),
                           sb_arg_buffer(s->hi),
                           sb_arg_buffer(s->smooth),
                           sb_arg_buffer(p->tape.words),
                           sb_arg_i32((int32_t)p->plan.count),
                           sb_arg_buffer(p->tape.constants),
                           sb_arg_buffer(s->workspace),
                           sb_arg_i32((int32_t)p->plan.slot_count),
                           sb_arg_i32((int32_t)s->team)};
    const unsigned group = job->traits->host_processor ? 1 : SB_TAPE_GROUP;
    if (p->workers == 0)
        sb_job_launch(job, kernel, straight_work_items(job), s->places > 0 ? CODE_GROUP : 0, args,
                      BATCH_ARGS);
    else
        sb_job_launch(job, kernel, p->workers * group, group, args, SB_COUNT(args));
}

static void run(sb_job *job)
{
    const state *s = job->state;
    launch_pass(job, "fast", &s->fast);
    if (!s->point)
        launch_pass(job, "careful", &s->careful);
}

static void release(sb_job *job)
{
    const state *s = job->state;
    g_free(s->fast.plan.steps);
    g_free(s->careful.plan.steps);
}

#define METHOD(name, default_on, summary)                                                          \
    {                                                                                              \
        SB_KIND_ANY, default_on,                                                                   \
        {                                                                                          \
            NULL, name, SB_F64 | SB_F32, 0, "form,rounding", summary                               \
        }                                                                                          \
    }

static const sb_driver_method methods[] = {
    METHOD("forward-gradient", 0, "value and gradient, in forward mode"),
    METHOD("reverse-gradient", 0, "value and gradient, in reverse mode"),
    METHOD("forward-hessian", 0, "value, gradient and Hessian, in forward mode"),
    METHOD("reverse-hessian", SB_KIND_ANY, "value, gradient and Hessian, forward over reverse"),
};

const sb_driver sb_interval_driver = {
    .family = "interval",
    .methods = methods,
    .method_count = SB_COUNT(methods),
    .state_bytes = sizeof(state),
    .source = write_source,
    .create = probe,
    .prepare = prepare,
    .run = run,
    .release = release,
};
