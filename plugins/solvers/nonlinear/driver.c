/* The nonlinear family on the built-in backends. */
#include "device/driver.h"

#include "kit/codegen.h"
#include "solvers/nonlinear/eliminate.h"
#include "solvers/nonlinear/fit.h"

#include <solvebench/nonlinear.h>

enum { MOST_STAGES = 3, LARGEST_ELIMINATION = 2500, MOST_COMPILED_OUTPUTS = 33 * 32 };

/* Up to this many unknowns, a whole matrix fits a GPU's registers with room to spare. */
enum { SHORT_LOOP = 4 };

/* Lanes idle at the end of a span, and threads at the end of their last one. */
enum { LONGEST_SPAN = 128, SPANS_A_THREAD = 4 };

/* A work item's arrays are private, and on the host's processor a whole vector or work-group shares
 * one thread's stack. */
#define HOST_STACK_BYTES ((size_t)1 << 20)

/* What a stage needs besides the residual. The last two are matrices of its own. */
enum { JACOBIAN = 1, ELIMINATION = 2, CURVATURE = 4, NORMAL_MATRIX = 8, DENSE_MATRIX = 16 };

typedef struct stage {
    const char *function, *file;
    const char *wrapper; /* The macro that makes a stage of the function. NULL if the file has the
                          * kernel itself, which then refills its lanes. */
    unsigned needs;
    unsigned vectors; /* About how many it holds. */
    int32_t patience; /* If not 0, a limit on iterations below the case's. */
} stage;

#define PLAIN "PLAIN_METHOD"
#define SCALED "SCALED_METHOD"
#define NEWTON(function) function, "newton", PLAIN, JACOBIAN | ELIMINATION, 8
#define LEVENBERG_MARQUARDT(wrapper)                                                               \
    "levenberg_marquardt", "levenberg-marquardt", wrapper, JACOBIAN | NORMAL_MATRIX, 10

/* A row for each of `methods`. */
static const stage plans[][MOST_STAGES] = {
    {{"restarted_newton", "restarted-newton", NULL, JACOBIAN | ELIMINATION, 8, 0},
     {LEVENBERG_MARQUARDT(SCALED), 250},
     {"pivoted_newton", "newton", SCALED, JACOBIAN, 8, 250}},
    {{NEWTON("newton"), 0}},
    {{NEWTON("newton_backtracking"), 0}},
    {{"trust_region", "trust-region", PLAIN, JACOBIAN, 10, 0}},
    {{LEVENBERG_MARQUARDT(PLAIN), 0}},
    {{"broyden", "secant", PLAIN, DENSE_MATRIX, 6, 0}},
    {{"limited_broyden", "secant", PLAIN, 0, 60, 0}},
    {{"klement", "secant", PLAIN, 0, 4, 0}},
    {{"dfsane", "secant", PLAIN, 0, 6, 0}},
    {{"halley", "halley", PLAIN, JACOBIAN | CURVATURE, 6, 0}},
};

/* A fit takes these, whatever its method. Only `auto` tries again from other points. */
static const stage fit_plan[] = {{.function = "fit"}, {.function = "careful_fit"}};
enum { AUTO = 0, FIT_TRIES = 6 };
#define FITS "+" SB_NONLINEAR_LEAST_SQUARES

#define METHOD(default_on, title, features, text)                                                  \
    {                                                                                              \
        SB_KIND_ANY, default_on,                                                                   \
        {                                                                                          \
            .name = title, .precisions = SB_F64 | SB_F32, .options = features, .summary = text     \
        }                                                                                          \
    }

static const sb_driver_method methods[] = {
    METHOD(SB_KIND_ANY, "auto", FITS, "Newton, then sturdier methods on the systems left unsolved"),
    METHOD(0, "newton", NULL, "Newton's method with whole steps"),
    METHOD(0, "newton-backtracking", NULL, "Newton's method with a line search"),
    METHOD(0, "trust-region", NULL, "Powell's dogleg"),
    METHOD(0, "levenberg-marquardt", FITS, "damped least squares with geodesic acceleration"),
    METHOD(0, "broyden", NULL, "rank-one updates of the inverse Jacobian"),
    METHOD(0, "limited-broyden", NULL, "Broyden's method with its last 27 updates"),
    METHOD(0, "klement", NULL, "secant updates of a diagonal Jacobian"),
    METHOD(0, "dfsane", NULL, "spectral steps along the residual, with no derivatives"),
    METHOD(0, "halley", NULL, "third order, with second derivatives along the step"),
};
G_STATIC_ASSERT(SB_COUNT(methods) == SB_COUNT(plans));

typedef struct state {
    const stage *stages;
    int32_t stage_count;
    uint32_t unknowns;
    size_t lower, upper; /* The Jacobian's band. */
    unsigned group;      /* 0 leaves it to the device. */
    int32_t span;        /* The vectors that a work item of the first stage takes. */
    size_t slots;        /* The most that an interpreted graph needs. */
    sb_buffer *start, *parameters, *x, *status, *iterations, *queues, *queued;
    bool fits;
    sb_fit_tables tables;
    sb_buffer *constants, *places;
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

/* The storage of kernels/lu.h. */
static size_t band_stride(size_t n, size_t lower, size_t upper)
{
    return MIN(n, 2 * lower + upper);
}

static size_t band_entries(size_t n, size_t lower, size_t upper)
{
    return (n - 1) * band_stride(n, lower, upper) + n;
}

static void write_jacobian(sb_job *job, const sb_graph *jacobian)
{
    state *s = job->state;
    const size_t n = s->unknowns;
    const uint32_t *entries = jacobian->outputs + n;
    for (size_t row = 0; row < n; row++)
        for (size_t column = 0; column < n; column++)
            if (entries[row * n + column] != SB_ZERO_NODE) {
                s->lower = MAX(s->lower, row - MIN(row, column));
                s->upper = MAX(s->upper, column - MIN(row, column));
            }

    sb_graph banded = *jacobian;
    banded.output_count = (uint32_t)(n + band_entries(n, s->lower, s->upper));
    g_autofree uint32_t *outputs = g_new(uint32_t, banded.output_count);
    for (size_t at = 0; at < banded.output_count; at++)
        outputs[at] = at < n ? jacobian->outputs[at] : SB_ZERO_NODE;
    for (size_t at = 0; at < n * n; at++)
        if (entries[at] != SB_ZERO_NODE)
            outputs[n + at / n * band_stride(n, s->lower, s->upper) + at % n] = entries[at];
    banded.outputs = outputs;
    sb_job_define(job, "LOWER", (int64_t)s->lower);
    sb_job_define(job, "UPPER", (int64_t)s->upper);
    write_graph(job, "jacobian", &banded);
}

static void write_elimination(sb_job *job, const sb_graph *jacobian, uint32_t n)
{
    g_autoptr(sb_elimination) elimination = sb_elimination_new(jacobian, n, job->method == AUTO);
    sb_job_define(job, "ELIMINATED", elimination != NULL);
    sb_job_define(job, "TRIANGULAR", elimination && elimination->triangular);
    sb_job_metric(job, "eliminated", elimination != NULL);
    if (!elimination)
        return;
    if (sb_graph_weight(&elimination->graph) > LARGEST_ELIMINATION) {
        write_graph(job, "eliminate", &elimination->graph);
        return;
    }
    /* A GPU is short of registers, and a CPU of independent work. */
    const sb_graph *graph =
        job->traits->host_processor ? &elimination->graph : &elimination->by_rows;
    /* The leading outputs go to the first, which is then overwritten. */
    sb_spelling spelling = sb_lane_spelling;
    spelling.lean = !job->traits->host_processor;
    spelling.output = "out[$n < LEADING ? 0 : $n - LEADING] = $a";
    sb_job_define(job, "LEADING", graph->output_count - elimination->graph.output_count);
    /* It has one caller. Inlined there, it needs no memory, and the solve waits until the residual
     * has failed its test. */
    g_string_append(job->source,
                    "FUNCTION void eliminate(TAPE tape, const real *in, real *out)\n{\n");
    sb_codegen_body(job->source, graph, &spelling, job->spec->precision);
    g_string_append(job->source, "}\n");
}

static void write_stages(sb_job *job)
{
    const state *s = job->state;
    sb_job_include(job, "nonlinear/batch.h");
    for (const stage *now = s->stages; now < s->stages + s->stage_count; now++) {
        g_autofree char *file = g_strdup_printf("nonlinear/%s.h", now->file);
        sb_job_include(job, file);
        if (g_strcmp0(now->wrapper, SCALED) == 0)
            sb_job_include(job, "nonlinear/units.h");
        if (now->wrapper)
            g_string_append_printf(job->source, "%s(%s)\n%s_STAGE(%s)\n", now->wrapper,
                                   now->function, now == s->stages ? "FIRST" : "LATER",
                                   now->function);
    }
}

/* The search, the copies of it that the test of a root takes, and room for spills. */
enum { SHARED_VECTORS = 14, SHARED_POINTS = 6 };

static size_t stage_reals(const state *s, const stage *now)
{
    const size_t n = s->unknowns, normal_band = MIN(n - 1, s->lower + s->upper);
    const size_t jacobian = now->needs & JACOBIAN ? band_entries(n, s->lower, s->upper) : 0;
    /* choose_units has a Jacobian of its own. */
    size_t reals = (now->vectors + SHARED_VECTORS) * n + (s->stage_count > 1 ? 2 : 1) * jacobian;
    if (now->needs & NORMAL_MATRIX)
        reals += band_entries(n, normal_band, normal_band);
    return now->needs & DENSE_MATRIX ? reals + n * n : reals;
}

/* Narrows the vectors or the work-groups until their private arrays fit. */
static void make_room(sb_job *job, size_t reals)
{
    state *s = job->state;
    const size_t bytes = reals * sb_type_bytes(job->spec->precision);

    if (job->traits->kind == SB_KIND_CPU) {
        while (job->lanes > 1 && job->lanes * bytes > HOST_STACK_BYTES)
            job->lanes /= 2;
    } else if (job->traits->host_processor) {
        s->group = job->traits->group;
        while (s->group > 1 && s->group * bytes > HOST_STACK_BYTES)
            s->group /= 2;
    }
    const size_t most =
        job->traits->host_processor ? 4 * HOST_STACK_BYTES : job->traits->private_bytes;
    if (bytes > most)
        sb_job_fail(job, SB_ERR_UNSUPPORTED,
                    "%s needs %zu KiB of private memory for each system of %u unknowns, and a "
                    "thread of this device has %zu",
                    job->spec->method, bytes >> 10, s->unknowns, most >> 10);
}

static void write_stopping_rule(sb_job *job)
{
    const state *s = job->state;
    const double relative_tolerance = sb_case_setting(job->spec, "relative_tolerance", 0);
    sb_job_define(job, "RELATIVE", relative_tolerance > 0);
    sb_job_define(job, "SCALED", relative_tolerance > 0 && s->stage_count > 1);
    if (relative_tolerance > 0) {
        sb_job_define_scalar(job, "RELATIVE_TOLERANCE", relative_tolerance);
        write_graph(job, "magnitude", sb_case_graph(job->spec, "magnitude"));
    }
}

/* A method that eliminates in straight-line code, or has no matrix, works in registers. */
static bool works_in_memory(const stage *now)
{
    return (now->needs & (JACOBIAN | DENSE_MATRIX)) && !(now->needs & ELIMINATION);
}

static void write_root_search(sb_job *job)
{
    state *s = job->state;
    const sb_graph *residual = sb_case_graph(job->spec, "residual");
    const sb_graph *jacobian = sb_case_graph(job->spec, "jacobian");
    unsigned needs = 0;
    s->stages = plans[job->method];
    while (s->stage_count < MOST_STAGES && s->stages[s->stage_count].function)
        needs |= s->stages[s->stage_count++].needs;
    sb_job_define(job, "STAGES", s->stage_count);
    sb_job_define(job, "FIRST_IN_MEMORY", works_in_memory(s->stages));
    sb_job_define(job, "LAST_IN_MEMORY", works_in_memory(&s->stages[s->stage_count - 1]));
    write_graph(job, "residual_graph", residual);
    if (needs & JACOBIAN)
        write_jacobian(job, jacobian);
    if (needs & ELIMINATION)
        write_elimination(job, jacobian, s->unknowns);
    if (needs & CURVATURE)
        write_graph(job, "curvature", sb_case_graph(job->spec, "curvature"));
    write_stopping_rule(job);
    write_stages(job);

    size_t reals = 0;
    for (int32_t i = 0; i < s->stage_count; i++)
        reals = MAX(reals, stage_reals(s, &s->stages[i]));
    make_room(job, reals + s->slots + SHARED_POINTS * (size_t)residual->input_count);
}

/* The arrays of kernels/descent.h and kernels/sums.h. */
enum { FIT_TRIANGLES = 6, FIT_VECTORS = 8, FIT_BLOCK = 32 };

static void write_fit(sb_job *job)
{
    state *s = job->state;
    s->stages = fit_plan;
    s->stage_count = SB_COUNT(fit_plan);
    sb_job_define(job, "STAGES", s->stage_count);
    sb_job_define(job, "TRIES", job->method == AUTO ? FIT_TRIES : 1);
    sb_job_define(job, "SCALED", 0);
    sb_job_define(job, "FIRST_IN_MEMORY", 0);
    sb_job_define(job, "LAST_IN_MEMORY", 0);
    const size_t values = sb_fit_write(job, s->unknowns, &s->tables), width = s->unknowns + 1;
    sb_job_include(job, "nonlinear/fit.h");
    const size_t vectors = FIT_VECTORS + (job->traits->kind == SB_KIND_CPU ? FIT_BLOCK : 1);
    make_room(job, values + FIT_TRIANGLES * width * (width + 1) / 2 + vectors * width);
}

static void write_source(sb_job *job)
{
    state *s = job->state;
    s->unknowns = (uint32_t)sb_case_input(job->spec, "start")->rows;
    s->fits = sb_case_setting(job->spec, "least_squares", 0) != 0;
    if (job->spec->size > INT32_MAX)
        sb_job_fail(job, SB_ERR_UNSUPPORTED, "a batch has at most %d systems", INT32_MAX);

    sb_job_define(job, "N", s->unknowns);
    sb_job_define(job, "INPUTS", sb_case_graph(job->spec, "residual")->input_count);
    sb_job_define(job, "FIT", s->fits);
    sb_job_define(job, "KEEP_LOOPS", !job->traits->host_processor && s->unknowns > SHORT_LOOP);
    sb_job_define(job, "SOLVED", SB_NONLINEAR_SOLVED);
    sb_job_define(job, "MAX_ITERATIONS", SB_NONLINEAR_MAX_ITERATIONS);
    sb_job_define(job, "SINGULAR", SB_NONLINEAR_SINGULAR);
    sb_job_define(job, "NOT_FINITE", SB_NONLINEAR_NOT_FINITE);
    sb_job_define(job, "STALLED", SB_NONLINEAR_STALLED);
    if (s->fits)
        write_fit(job);
    else
        write_root_search(job);
}

/* ---- Running ---- */

static sb_buffer *upload_table(sb_job *job, GArray *table)
{
    return sb_job_constant(job, table->data, (size_t)table->len * g_array_get_element_size(table));
}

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
    if (s->fits) {
        s->constants = upload_table(job, s->tables.constants);
        s->places = upload_table(job, s->tables.places);
    }
    s->span = 1;
    if (!s->stages[0].wrapper && job->lanes > 1) {
        const uint64_t vectors = sb_job_work_items(job, job->spec->size);
        s->span = (int32_t)CLAMP(vectors / (SPANS_A_THREAD * job->threads), 1, LONGEST_SPAN);
    }
    if (s->span == 1)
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
    if (index == 0)
        return (all + (uint64_t)s->span - 1) / (uint64_t)s->span;
    return job->traits->kind == SB_KIND_CPU ? all : MIN(all, sb_job_resident(job));
}

/* The last of a kernel's arguments, which only a fit has. */
enum { TABLE_ARGUMENTS = 2 };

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
        const sb_arg args[] = {sb_arg_buffer(job->tape),
                               sb_arg_i64((int64_t)job->spec->size),
                               sb_arg_scalar(job, tolerance),
                               sb_arg_i32(now->patience ? MIN(now->patience, limit) : limit),
                               sb_arg_buffer(s->start),
                               sb_arg_buffer(s->parameters),
                               sb_arg_buffer(s->x),
                               sb_arg_buffer(s->status),
                               sb_arg_buffer(s->iterations),
                               sb_arg_buffer(s->queues),
                               sb_arg_buffer(s->queued),
                               sb_arg_i32(i),
                               sb_arg_i32(s->span),
                               sb_arg_buffer(s->constants),
                               sb_arg_buffer(s->places)};
        sb_job_launch(job, kernel, work_items, s->group, args,
                      SB_COUNT(args) - (s->fits ? 0 : TABLE_ARGUMENTS));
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

static void release(sb_job *job)
{
    sb_fit_tables_clear(&((state *)job->state)->tables);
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
    .release = release,
};
