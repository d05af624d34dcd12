/* The interval family on the built-in backends. The harness has differentiated the graph, so the
 * four methods differ only in the graph that they bring. */
#include "device/driver.h"
#include "solvers/interval/tape.h"

#include <float.h>
#include <math.h>

/* The largest graphs, by sb_graph_weight, that compile in a few seconds. OpenCL compilers for CPUs
 * are the slowest. */
enum { LARGEST_COMPILED = 1200, LARGEST_ON_OPENCL_CPU = 60, POINT_FACTOR = 5 };
enum { PROBES = 256, CAREFUL_FIELDS = 3 };
/* This much for each group leaves room for about a quarter of a GPU's work items. */
enum { MOST_SHARED_BYTES = 48 << 10, OCCUPANCY_DIVISOR = 4 };
#define LARGEST_WORKSPACE_BYTES ((size_t)2 << 30)

typedef struct pass {
    sb_plan plan;
    sb_plan_tape tape;
    uint64_t workers; /* Threads of a CPU, or groups of a GPU. 0 for straight-line code. */
} pass;

typedef struct state {
    bool point, compiled;
    pass fast, careful; /* Plain floating point has no careful pass. */
    uint32_t team;      /* The work items that share a box. */
    sb_buffer *box_lo, *box_hi, *lo, *hi, *smooth, *workspace;
} state;

/* The error of each library function in ulps, in f64 and in f32, as its maker documents it. */
static const struct {
    const char *name;
    int host, opencl, cuda_f64, cuda_f32;
} library_errors[] = {
    {"ULPS_EXP", 4, 3, 1, 2},   {"ULPS_EXPM1", 4, 3, 1, 1}, {"ULPS_LOG", 4, 3, 1, 1},
    {"ULPS_SIN", 4, 4, 2, 2},   {"ULPS_TAN", 4, 5, 2, 4},   {"ULPS_ATAN", 4, 5, 2, 2},
    {"ULPS_ATAN2", 4, 6, 2, 3}, {"ULPS_TANH", 4, 5, 1, 2},  {"ULPS_POW", 4, 16, 2, 4},
};

/* 0 if the option is absent, and otherwise 1 or 2. */
static int choose(sb_job *job, const char *key, const char *first, const char *second)
{
    const char *given = sb_case_option(job->spec, key);
    if (given && strcmp(given, first) != 0 && strcmp(given, second) != 0)
        sb_job_fail(job, SB_ERR_INPUT, "-P %s=%s: choose %s or %s", key, given, first, second);
    return !given ? 0 : strcmp(given, first) == 0 ? 1 : 2;
}

static void define_rounding(sb_job *job)
{
    const sb_traits *traits = job->traits;
    const bool f64 = job->spec->precision == SB_F64;
    const bool host = traits->kind == SB_KIND_CPU;
    const bool cuda = strcmp(sb_this_platform.name, "cuda") == 0;
    const int rounding = choose(job, "rounding", "directed", "stepped");
    if (rounding == 1 &&
        !(traits->directed_rounding && job->lanes == (f64 ? traits->lanes_f64 : traits->lanes_f32)))
        sb_job_fail(job, SB_ERR_UNSUPPORTED, "this device has no directed rounding");
    sb_job_define(job, "STEPPED", rounding == 2);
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
        sb_plan_share_arcs(&s->fast.plan, job->traits->kind == SB_KIND_CPU);
    if (!s->point && !s->compiled && !job->traits->host_processor)
        sb_plan_make_sums_products(&s->fast.plan);
    sb_plan_shorten_lives(&s->fast.plan);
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
        define_rounding(job);
    sb_job_include(job, job->traits->host_processor ? "interval/runs.h" : "interval/teams.h");
    if (s->compiled)
        sb_plan_write_code(&s->fast.plan, job->spec->precision, job->source);
}

/* Many work items run it, because each thread of a CPU has its own floating-point mode. */
static void probe(sb_job *job)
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
    const state *s = job->state;
    if (s->point)
        return;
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
        g_autofree sb_plan_step *serial = s->careful.plan.steps;
        s->careful.plan = sb_plan_in_rounds(&s->careful.plan, s->team);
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
        sb_job_launch(job, kernel, sb_job_work_items(job, job->spec->size), 0, args, BATCH_ARGS);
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
