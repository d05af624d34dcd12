/* The interval family on the built-in backends. The harness has differentiated the graph, so the
 * four methods differ only in the graph that they bring. */
#include "device/driver.h"
#include "solvers/interval/plan.h"

#include <float.h>
#include <math.h>

/* The largest graphs, by sb_graph_weight, that compile in a few seconds. OpenCL compilers for CPUs
 * are the slowest. */
enum { LARGEST_COMPILED = 1200, LARGEST_ON_OPENCL_CPU = 60, POINT_FACTOR = 5 };
enum { PROBES = 256, CAREFUL_FIELDS = 3 };
/* A GPU's interpreter gives each work item this much shared memory, in groups of this size. That
 * leaves room for about a quarter of the work items that could be resident. */
enum { NEAR_BYTES = 384, TAPE_GROUP = 64, OCCUPANCY_DIVISOR = 4 };
#define LARGEST_WORKSPACE_BYTES ((size_t)2 << 30)

typedef struct pass {
    sb_plan plan;
    sb_buffer *tape, *constants;
    uint64_t workers; /* 0 for straight-line code. */
} pass;

typedef struct state {
    bool point, compiled;
    pass fast, careful; /* Plain floating point has no careful pass. */
    uint32_t near_slots;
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

static void write_step(sb_job *job, const sb_plan_step *step, uint32_t index)
{
    GString *out = job->source;
    const uint32_t *operands = step->operands;
    const unsigned arity = sb_plan_arity(step->kind);
    if (step->kind == SB_PLAN_OUTPUT) {
        g_string_append_printf(out, "    OUTPUT(%d, v%u);\n", step->number, operands[0]);
    } else if (step->kind == SB_PLAN_GUARD) {
        g_string_append_printf(out, "    fast_guard(v%u, &ok);\n", operands[0]);
    } else if (step->kind == SB_OP_INPUT) {
        g_string_append_printf(out, "    const value v%u = INPUT(%d);\n", index, step->number);
    } else if (step->kind == SB_OP_CONST) {
        g_string_append_printf(out, "    const value v%u = fast_of(splat(", index);
        sb_codegen_literal(out, step->lo, job->spec->precision);
        g_string_append(out, "), splat(");
        sb_codegen_literal(out, step->hi, job->spec->precision);
        g_string_append(out, "));\n");
    } else if (sb_plan_has_factor(step->kind)) {
        g_string_append_printf(out, "    const value v%u = fast_%s(v%u, splat(", index,
                               sb_plan_name(step->kind), operands[0]);
        sb_codegen_literal(out, step->lo, job->spec->precision);
        g_string_append(out, "));\n");
    } else {
        g_string_append_printf(out, "    const value v%u = fast_%s(v%u, v%u, v%u, %d, &ok);\n",
                               index, sb_plan_name(step->kind), operands[0],
                               operands[arity > 1 ? 1 : 0], operands[arity - 1], step->number);
    }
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

static void make_plans(state *s, const sb_graph *graph, sb_type precision)
{
    sb_plan_make(&s->fast.plan, graph, precision, s->point);
    if (!s->point) {
        sb_plan_specialise(&s->fast.plan, precision, !s->compiled);
        sb_plan_make(&s->careful.plan, graph, precision, false);
        sb_plan_shorten_lives(&s->careful.plan);
    }
    if (!s->point && !s->compiled)
        sb_plan_fuse(&s->fast.plan);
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
    make_plans(s, graph, job->spec->precision);

    sb_job_define(job, "POINT", s->point);
    sb_job_define(job, "COMPILED", s->compiled);
    sb_job_define(job, "ON_HOST", job->traits->host_processor);
    if (!s->compiled && !job->traits->host_processor)
        s->near_slots = (uint32_t)(NEAR_BYTES / value_bytes(job));
    sb_job_define(job, "NEAR_SLOTS", s->near_slots);
    sb_job_define(job, "TAPE_GROUP", TAPE_GROUP);
    define_steps(job);
    if (!s->point)
        define_rounding(job);
    sb_job_include(job, "interval/batch.h");
    if (s->compiled) {
        g_string_append(job->source, "BEGIN_COMPILED\n");
        for (uint32_t i = 0; i < s->fast.plan.count; i++)
            write_step(job, &s->fast.plan.steps[i], i);
        g_string_append(job->source, "END_COMPILED\n");
    }
}

static sb_buffer *upload_scalars(sb_job *job, const double *values, size_t count)
{
    if (job->spec->precision == SB_F64)
        return sb_job_constant(job, values, count * sizeof *values);
    g_autofree float *narrow = g_new(float, count + 1);
    for (size_t i = 0; i < count; i++)
        narrow[i] = (float)values[i];
    return sb_job_constant(job, narrow, count * sizeof *narrow);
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
        upload_scalars(job, job->spec->precision == SB_F64 ? f64 : f32, SB_COUNT(f64));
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

/* In the layout that batch.h describes. */
static void upload_tape(sb_job *job, pass *p, uint32_t near_slots)
{
    if (job->traits->host_processor)
        sb_plan_gather_runs(&p->plan);
    const double near_share = sb_plan_assign_slots(&p->plan, near_slots);
    if (near_slots > 0)
        sb_job_metric(job, "on_chip_share", near_share);
    const sb_plan_step *steps = p->plan.steps;
    const size_t count = p->plan.count;
    g_autofree uint32_t *words = g_new0(uint32_t, 4 * count + 1);
    g_autofree double *constants = g_new0(double, 2 * count + 1);
    uint32_t constant_count = 0;
    for (size_t i = 0; i < count; i++) {
        const sb_plan_step *step = &steps[i];
        uint32_t *word = words + 4 * i;
        const uint32_t to = step->kind == SB_PLAN_OUTPUT ? (uint32_t)step->number : step->slot;
        word[0] = step->kind | to << 8;
        word[3] = (uint32_t)step->number;
        for (unsigned k = 0; k < sb_plan_arity(step->kind); k++)
            word[1 + k] = steps[step->operands[k]].slot;
        if (step->kind == SB_OP_CONST || sb_plan_has_factor(step->kind)) {
            word[3] = constant_count;
            constants[constant_count++] = step->lo;
        }
        if (step->kind == SB_OP_CONST)
            constants[constant_count++] = step->hi;
    }
    words[4 * count] = SB_PLAN_KINDS;
    p->tape = sb_job_constant(job, words, (4 * count + 1) * sizeof *words);
    p->constants = upload_scalars(job, constants, MAX(constant_count, 1));
}

static uint64_t count_workers(const sb_job *job, size_t worker_bytes, size_t room)
{
    const sb_traits *traits = job->traits;
    const uint64_t resident = opencl_on_cpu(job)       ? traits->units
                              : traits->host_processor ? sb_job_resident(job)
                                                       : sb_job_resident(job) / OCCUPANCY_DIVISOR;
    uint64_t workers = MIN(resident, sb_job_work_items(job, job->spec->size));
    workers = MAX(MIN(workers, room / MAX(worker_bytes, 1)), 1);
    if (traits->warp > 1 && workers > traits->warp)
        workers -= workers % traits->warp;
    return workers;
}

static void prepare(sb_job *job)
{
    state *s = job->state;
    s->box_lo = sb_job_input(job, s->point ? "point" : "box_lo");
    s->lo = sb_job_output(job, s->point ? "value" : "lo");
    if (!s->point) {
        s->box_hi = sb_job_input(job, "box_hi");
        s->hi = sb_job_output(job, "hi");
        s->smooth = sb_job_output(job, "smooth");
        upload_tape(job, &s->careful, 0);
    }
    if (!s->compiled)
        upload_tape(job, &s->fast, s->near_slots);
    else
        sb_plan_assign_slots(&s->fast.plan, 0);
    sb_job_metric(job, "slots", s->fast.plan.slot_count);

    /* The two passes share a workspace, and on a GPU the second makes do with that of the first. */
    const size_t field = sb_type_bytes(job->spec->precision);
    const size_t fast = (s->fast.plan.slot_count - s->near_slots) * value_bytes(job) * job->lanes;
    const size_t careful = (size_t)s->careful.plan.slot_count * CAREFUL_FIELDS * field * job->lanes;
    const size_t room = MIN(LARGEST_WORKSPACE_BYTES, job->traits->largest_buffer_bytes / 2);
    s->fast.workers = s->compiled ? 0 : count_workers(job, fast, room);
    const size_t taken = s->fast.workers * fast;
    s->careful.workers =
        count_workers(job, careful, MIN(room, MAX(taken, LARGEST_WORKSPACE_BYTES / 8)));
    s->workspace = sb_job_scratch(job, MAX(MAX(taken, s->careful.workers * careful), field));
}

static void launch_pass(sb_job *job, const char *kernel, const pass *p, unsigned group)
{
    enum { BATCH_ARGS = 6 }; /* Straight-line code takes no tape. */
    const state *s = job->state;
    const sb_arg args[] = {sb_arg_i64((int64_t)job->spec->size),
                           sb_arg_buffer(s->box_lo),
                           sb_arg_buffer(s->box_hi),
                           sb_arg_buffer(s->lo),
                           sb_arg_buffer(s->hi),
                           sb_arg_buffer(s->smooth),
                           sb_arg_buffer(p->tape),
                           sb_arg_i32((int32_t)p->plan.count),
                           sb_arg_buffer(p->constants),
                           sb_arg_buffer(s->workspace),
                           sb_arg_i32((int32_t)p->plan.slot_count),
                           sb_arg_i32((int32_t)p->workers)};
    if (p->workers == 0)
        sb_job_launch(job, kernel, sb_job_work_items(job, job->spec->size), 0, args, BATCH_ARGS);
    else /* On the host's processor a worker is a thread, and so a group of its own. */
        sb_job_launch(job, kernel, p->workers, opencl_on_cpu(job) ? 1 : group, args,
                      SB_COUNT(args));
}

static void run(sb_job *job)
{
    const state *s = job->state;
    launch_pass(job, "fast", &s->fast, s->near_slots > 0 ? TAPE_GROUP : 0);
    if (!s->point)
        launch_pass(job, "careful", &s->careful, 0);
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
