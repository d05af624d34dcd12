/* The nonlinear family on the built-in backends. */
#include "device/driver.h"

#include "kit/codegen.h"
#include "solvers/nonlinear/eliminate.h"

#include <solvebench/nonlinear.h>

enum { MOST_STAGES = 5, LARGEST_ELIMINATION = 2500, MOST_COMPILED_OUTPUTS = 33 * 32 };

/* A work item's arrays are private. A GPU allows a thread 512 KiB of those, and on the host's
 * processor a whole vector or work-group shares one thread's stack. */
#define GPU_PRIVATE_BYTES ((size_t)500 << 10)
#define HOST_STACK_BYTES ((size_t)1 << 20)

/* What a stage needs besides the residual. */
enum { JACOBIAN = 1, ELIMINATION = 2, CURVATURE = 4 };

typedef struct stage {
    const char *function, *file;
    unsigned needs;
    unsigned matrices, vectors; /* About how many of each it holds. */
    int32_t patience;           /* If not 0, a limit on iterations below the case's. */
} stage;

#define NEWTON(function) function, "newton", JACOBIAN | ELIMINATION, 1, 8
#define TRUST_REGION "trust_region", "trust-region", JACOBIAN, 1, 12
#define DFSANE "dfsane", "secant", 0, 0, 8
#define LEVENBERG_MARQUARDT "levenberg_marquardt", "levenberg-marquardt", JACOBIAN, 2, 12

/* A row for each of `methods`. */
static const stage plans[][MOST_STAGES] = {
    {{NEWTON("bounded_newton"), 100},
     {LEVENBERG_MARQUARDT, 0},
     {DFSANE, 200},
     {NEWTON("pivoted_newton"), 0},
     {TRUST_REGION, 0}},
    {{NEWTON("newton"), 0}},
    {{NEWTON("newton_backtracking"), 0}},
    {{TRUST_REGION, 0}},
    {{LEVENBERG_MARQUARDT, 0}},
    {{"broyden", "secant", 0, 1, 8, 0}},
    {{"limited_broyden", "secant", 0, 0, 60, 0}},
    {{"klement", "secant", 0, 0, 5, 0}},
    {{DFSANE, 0}},
    {{"halley", "halley", JACOBIAN | CURVATURE, 1, 8, 0}},
};

#define METHOD(default_on, title, text)                                                            \
    {                                                                                              \
        SB_KIND_ANY, default_on,                                                                   \
        {                                                                                          \
            .name = title, .precisions = SB_F64 | SB_F32, .summary = text                          \
        }                                                                                          \
    }

static const sb_driver_method methods[] = {
    METHOD(SB_KIND_ANY, "auto", "Newton, then sturdier methods on the systems left unsolved"),
    METHOD(0, "newton", "Newton's method with whole steps"),
    METHOD(0, "newton-backtracking", "Newton's method with a line search"),
    METHOD(0, "trust-region", "Powell's dogleg"),
    METHOD(0, "levenberg-marquardt", "damped least squares with geodesic acceleration"),
    METHOD(0, "broyden", "rank-one updates of the inverse Jacobian"),
    METHOD(0, "limited-broyden", "Broyden's method with its last 27 updates"),
    METHOD(0, "klement", "secant updates of a diagonal Jacobian"),
    METHOD(0, "dfsane", "spectral steps along the residual, with no derivatives"),
    METHOD(0, "halley", "third order, with second derivatives along the step"),
};
G_STATIC_ASSERT(SB_COUNT(methods) == SB_COUNT(plans));

typedef struct state {
    const stage *stages;
    int32_t stage_count;
    uint32_t unknowns;
    unsigned group;
    size_t slots; /* The most that an interpreted graph needs. */
    sb_buffer *start, *parameters, *x, *status, *iterations, *queues, *queued;
} state;

/* ---- The program ---- */

static void write_graph(sb_job *job, const char *name, const sb_graph *graph)
{
    state *s = job->state;
    /* Thousands of stores compile slowly, and the factorisation that follows hides the tape. */
    if (graph->output_count > MOST_COMPILED_OUTPUTS)
        sb_job_graph_as(job, name, graph, true);
    else if (!sb_job_graph(job, name, graph))
        return;
    g_autoptr(sb_tape) tape = sb_tape_new(graph);
    s->slots = MAX(s->slots, tape->slot_count);
}

static void write_jacobian(sb_job *job, const sb_graph *jacobian, uint32_t n)
{
    int64_t lower = 0, upper = 0;
    for (int64_t row = 0; row < n; row++)
        for (int64_t column = 0; column < n; column++)
            if (jacobian->outputs[n + row * n + column] != SB_ZERO_NODE) {
                lower = MAX(lower, row - column);
                upper = MAX(upper, column - row);
            }
    sb_job_define(job, "LOWER", lower);
    sb_job_define(job, "UPPER", upper);
    write_graph(job, "jacobian", jacobian);
    sb_job_include(job, "nonlinear/lu.h");
}

static void write_elimination(sb_job *job, const sb_graph *jacobian, uint32_t n)
{
    g_autoptr(sb_elimination) elimination = sb_elimination_new(jacobian, n);
    sb_job_define(job, "ELIMINATED", elimination != NULL);
    sb_job_define(job, "TRIANGULAR", elimination && elimination->triangular);
    sb_job_metric(job, "eliminated", elimination != NULL);
    if (!elimination)
        return;
    if (sb_graph_weight(&elimination->graph) > LARGEST_ELIMINATION) {
        write_graph(job, "eliminate", &elimination->graph);
        return;
    }
    /* It has one caller. Inlined there, it needs no memory, and the solve waits until the residual
     * has failed its test. */
    g_string_append(job->source,
                    "FUNCTION void eliminate(TAPE tape, const real *in, real *out)\n{\n");
    sb_codegen_body(job->source, &elimination->graph, &sb_lane_spelling, job->spec->precision);
    g_string_append(job->source, "}\n");
}

static void write_stages(sb_job *job)
{
    const state *s = job->state;
    sb_job_define(job, "STAGES", s->stage_count);
    sb_job_include(job, "nonlinear/batch.h");
    for (int32_t i = 0; i < s->stage_count; i++) {
        bool included = false;
        for (int32_t before = 0; before < i; before++)
            included = included || strcmp(s->stages[before].file, s->stages[i].file) == 0;
        g_autofree char *file = g_strdup_printf("nonlinear/%s.h", s->stages[i].file);
        if (!included)
            sb_job_include(job, file);
        g_string_append_printf(job->source, "%s_STAGE(%s)\n", i == 0 ? "FIRST" : "LATER",
                               s->stages[i].function);
    }
}

/* Narrows the vectors or the work-groups until their private arrays fit. */
static void fit_private_memory(sb_job *job, uint32_t inputs)
{
    state *s = job->state;
    const size_t n = s->unknowns;
    size_t reals = 0;
    for (int32_t i = 0; i < s->stage_count; i++)
        reals = MAX(reals, (s->stages[i].matrices * n + s->stages[i].vectors) * n);
    const size_t bytes =
        (reals + s->slots + 3 * (size_t)inputs) * sb_type_bytes(job->spec->precision);

    s->group = job->traits->group;
    if (job->traits->kind == SB_KIND_CPU) {
        while (job->lanes > 1 && job->lanes * bytes > HOST_STACK_BYTES)
            job->lanes /= 2;
    } else if (job->traits->host_processor) {
        while (s->group > 1 && s->group * bytes > HOST_STACK_BYTES)
            s->group /= 2;
    }
    const size_t most = job->traits->host_processor ? 4 * HOST_STACK_BYTES : GPU_PRIVATE_BYTES;
    if (bytes > most)
        sb_job_fail(job, SB_ERR_UNSUPPORTED,
                    "%s needs %zu KiB for each system of %zu unknowns, and this device has %zu",
                    job->spec->method, bytes >> 10, n, most >> 10);
}

static void write_source(sb_job *job)
{
    state *s = job->state;
    const sb_graph *residual = sb_case_graph(job->spec, "residual");
    const sb_graph *jacobian = sb_case_graph(job->spec, "jacobian");
    unsigned needs = 0;
    s->stages = plans[job->method];
    while (s->stage_count < MOST_STAGES && s->stages[s->stage_count].function)
        needs |= s->stages[s->stage_count++].needs;
    s->unknowns = residual->output_count;
    if (job->spec->size > INT32_MAX)
        sb_job_fail(job, SB_ERR_UNSUPPORTED, "a batch has at most %d systems", INT32_MAX);

    sb_job_define(job, "N", s->unknowns);
    sb_job_define(job, "INPUTS", residual->input_count);
    sb_job_define(job, "SOLVED", SB_NONLINEAR_SOLVED);
    sb_job_define(job, "MAX_ITERATIONS", SB_NONLINEAR_MAX_ITERATIONS);
    sb_job_define(job, "SINGULAR", SB_NONLINEAR_SINGULAR);
    sb_job_define(job, "NOT_FINITE", SB_NONLINEAR_NOT_FINITE);
    sb_job_define(job, "STALLED", SB_NONLINEAR_STALLED);
    write_graph(job, "residual_graph", residual);
    sb_job_include(job, "nonlinear/search.h");
    if (needs & JACOBIAN)
        write_jacobian(job, jacobian, s->unknowns);
    if (needs & ELIMINATION)
        write_elimination(job, jacobian, s->unknowns);
    if (needs & CURVATURE)
        write_graph(job, "curvature", sb_case_graph(job->spec, "curvature"));
    write_stages(job);
    fit_private_memory(job, residual->input_count);
}

/* ---- Running ---- */

static void prepare(sb_job *job)
{
    state *s = job->state;
    s->start = sb_job_input(job, "start");
    s->parameters = sb_job_input(job, "parameters");
    s->x = sb_job_output(job, "x");
    s->status = sb_job_output(job, "status");
    s->iterations = sb_job_output(job, "iterations");
    if (s->stage_count > 1) {
        s->queues = sb_job_scratch(job, 2 * job->spec->size * sizeof(int32_t));
        s->queued = sb_job_scratch(job, MOST_STAGES * sizeof(uint32_t));
    }
    sb_job_metric(job, "lock_step_items", job->lanes * job->traits->warp);
}

/* A GPU gets every stage at once, and each finds the length of its queue there. On the host's
 * processor it costs less to look than to launch. */
static uint64_t stage_work_items(sb_job *job, int32_t index)
{
    const state *s = job->state;
    uint32_t items = (uint32_t)job->spec->size;
    if (index > 0 && job->traits->host_processor)
        sb_job_read(job, s->queued, (size_t)(index - 1) * sizeof items, sizeof items, &items);
    const uint64_t all = sb_job_work_items(job, items);
    return index == 0 || job->traits->kind == SB_KIND_CPU ? all : MIN(all, sb_job_resident(job));
}

static void run(sb_job *job)
{
    const state *s = job->state;
    const double tolerance = sb_case_setting(job->spec, "tolerance", 0);
    const int32_t limit = (int32_t)sb_case_setting(job->spec, "max_iterations", 0);
    if (s->queued)
        sb_job_fill(job, s->queued, 0, MOST_STAGES * sizeof(uint32_t), 0);
    for (int32_t i = 0; i < s->stage_count; i++) {
        const stage *now = &s->stages[i];
        const uint64_t work_items = stage_work_items(job, i);
        if (work_items == 0)
            break;
        char kernel[64];
        g_stpcpy(g_stpcpy(kernel, "solve_by_"), now->function);
        SB_LAUNCH(job, kernel, work_items, s->group, sb_arg_buffer(job->tape),
                  sb_arg_i64((int64_t)job->spec->size), sb_arg_scalar(job, tolerance),
                  sb_arg_i32(now->patience ? MIN(now->patience, limit) : limit),
                  sb_arg_buffer(s->start), sb_arg_buffer(s->parameters), sb_arg_buffer(s->x),
                  sb_arg_buffer(s->status), sb_arg_buffer(s->iterations), sb_arg_buffer(s->queues),
                  sb_arg_buffer(s->queued), sb_arg_i32(i));
    }
}

static void report_stages(sb_job *job)
{
    const state *s = job->state;
    uint32_t queued[MOST_STAGES] = {0};
    if (!s->queued)
        return;
    sb_job_read(job, s->queued, 0, sizeof queued, queued);
    for (int32_t i = 1; i < s->stage_count; i++) {
        char name[32];
        g_snprintf(name, sizeof name, "stage_%d_items", i + 1);
        sb_job_metric(job, name, queued[i - 1]);
    }
}

const sb_driver sb_nonlinear_driver = {
    .family = "nonlinear",
    .methods = methods,
    .method_count = SB_COUNT(methods),
    .state_bytes = sizeof(state),
    .source = write_source,
    .prepare = prepare,
    .download = report_stages,
    .run = run,
};
