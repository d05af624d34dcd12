/* The peer minpack: cminpack's hybrj and lmder, one system at a time on each thread.
 *
 * MINPACK's own tests look at the step, and mislead in both directions. So they are set to 0, and
 * the callback ends the search at the first point that passes the family's test. */
#include "kit/peer.h"

#include <cminpack.h>
#include <math.h>
#include <solvebench/nonlinear.h>

/* The first radius, as a multiple of the start's norm: what MINPACK's authors recommend. */
#define STEP_BOUND 100.0

enum { CACHE_LINE = 128, SCALE_AUTOMATICALLY = 1 };

typedef struct job {
    const sb_case *spec;
    bool least_squares;
    int n, most_evaluations;
    double tolerance;
    unsigned threads;
    sb_peer_code *code;
    sb_peer_function *residual, *jacobian;
    const sb_array *start, *parameters, *x, *status, *iterations;
    char *workspaces;
    size_t workspace_bytes;
} job;

/* One thread's view of its workspace. */
typedef struct solver {
    const job *job;
    double *inputs; /* The latest point, and then the parameters. */
    double *x, *f, *scales, *qtf, *work[4], *jacobian, *triangle;
    int *pivots;
    int evaluations;
    int status; /* Once the callback has ended the search; until then -1. */
} solver;

static size_t workspace_bytes(size_t n, size_t parameters)
{
    const size_t bytes = (parameters + 10 * n + n * n + n * (n + 1) / 2) * sizeof(double);
    return (bytes / CACHE_LINE + 2) * CACHE_LINE;
}

static solver solver_of(const job *j, unsigned thread)
{
    const size_t n = (size_t)j->n;
    solver s = {.job = j, .inputs = (void *)(j->workspaces + thread * j->workspace_bytes)};
    double *next = s.inputs + n + j->parameters->rows;
    double **vectors[] = {&s.x,       &s.f,       &s.scales,  &s.qtf,
                          &s.work[0], &s.work[1], &s.work[2], &s.work[3]};
    for (size_t i = 0; i < SB_COUNT(vectors); i++, next += n)
        *vectors[i] = next;
    s.pivots = (void *)next;
    s.jacobian = next + n;
    s.triangle = s.jacobian + n * n;
    return s;
}

static int evaluate(void *context, int n, const double *x, double *f, double *jacobian,
                    G_GNUC_UNUSED int leading, int wanted)
{
    solver *s = context;
    for (int k = 0; k < n; k++)
        s->inputs[k] = x[k];
    if (wanted == 2) {
        s->job->jacobian(s->inputs, jacobian);
        return 0;
    }
    s->job->residual(s->inputs, f);
    bool solved = true, finite = true;
    for (int k = 0; k < n; k++) {
        solved &= fabs(f[k]) <= s->job->tolerance && isfinite(x[k]);
        finite &= isfinite(f[k]) != 0;
    }
    /* MINPACK can retreat from a trial point that overflows, but not from a start. */
    const bool hopeless = s->evaluations++ == 0 && !finite;
    if (!solved && !hopeless)
        return s->evaluations < s->job->most_evaluations ? 0 : -1;
    s->status = solved ? SB_NONLINEAR_SOLVED : SB_NONLINEAR_NOT_FINITE;
    return -1;
}

static int evaluate_squares(void *context, G_GNUC_UNUSED int m, int n, const double *x, double *f,
                            double *jacobian, int leading, int wanted)
{
    return evaluate(context, n, x, f, jacobian, leading, wanted);
}

static void search(solver *s)
{
    const int n = s->job->n;
    int residuals = 0, jacobians = 0;
    if (s->job->least_squares)
        (void)lmder(evaluate_squares, s, n, n, s->x, s->f, s->jacobian, n, 0, 0, 0, INT_MAX,
                    s->scales, SCALE_AUTOMATICALLY, STEP_BOUND, 0, &residuals, &jacobians,
                    s->pivots, s->qtf, s->work[0], s->work[1], s->work[2], s->work[3]);
    else
        (void)hybrj(evaluate, s, n, s->x, s->f, s->jacobian, n, 0, INT_MAX, s->scales,
                    SCALE_AUTOMATICALLY, STEP_BOUND, 0, &residuals, &jacobians, s->triangle,
                    n * (n + 1) / 2, s->qtf, s->work[0], s->work[1], s->work[2], s->work[3]);
    if (s->status < 0)
        s->status = s->evaluations < s->job->most_evaluations ? SB_NONLINEAR_STALLED
                                                              : SB_NONLINEAR_MAX_ITERATIONS;
}

static void solve_range(void *context, unsigned thread, uint64_t begin, uint64_t end)
{
    const job *j = context;
    const uint64_t size = j->spec->size, n = (uint64_t)j->n;
    const double *start = j->start->data, *parameters = j->parameters->data;
    solver s = solver_of(j, thread);
    for (uint64_t item = begin; item < end; item++) {
        for (uint64_t k = 0; k < n; k++)
            s.x[k] = start[k * size + item];
        for (uint64_t k = 0; k < j->parameters->rows; k++)
            s.inputs[n + k] = parameters[k * size + item];
        s.evaluations = 0;
        s.status = -1;
        search(&s);
        const double *found = s.status == SB_NONLINEAR_SOLVED ? s.inputs : s.x;
        for (uint64_t k = 0; k < n; k++)
            ((double *)j->x->data)[k * size + item] = found[k];
        ((int32_t *)j->status->data)[item] = s.status;
        ((int32_t *)j->iterations->data)[item] = s.evaluations - 1;
    }
}

/* The compiled Jacobian writes MINPACK's column-major matrix itself, and leaves out f. */
static sb_status compile(job *j, sb_error *err)
{
    const uint32_t n = (uint32_t)j->n;
    sb_graph by_columns = *sb_case_graph(j->spec, "jacobian");
    g_autofree uint32_t *outputs = g_new(uint32_t, (size_t)n * n);
    for (uint32_t row = 0; row < n; row++)
        for (uint32_t column = 0; column < n; column++)
            outputs[column * n + row] = by_columns.outputs[n + row * n + column];
    by_columns.outputs = outputs;
    by_columns.output_count = n * n;

    const sb_graph *graphs[] = {sb_case_graph(j->spec, "residual"), &by_columns};
    sb_peer_function *functions[SB_COUNT(graphs)] = {NULL};
    const sb_status status =
        sb_peer_compile(graphs, SB_COUNT(graphs), SB_F64, functions, &j->code, err);
    j->residual = functions[0];
    j->jacobian = functions[1];
    return status;
}

static void release(void *state)
{
    job *j = state;
    if (!j)
        return;
    sb_peer_code_free(j->code);
    g_free(j->workspaces);
    g_free(j);
}

static sb_status create(void *device, const sb_case *spec, void **state, sb_error *err)
{
    job *j = g_new(job, 1);
    *j = (job){
        .spec = spec,
        .least_squares = strcmp(spec->method, "lmder") == 0,
        .n = (int)sb_case_graph(spec, "residual")->output_count,
        .most_evaluations = (int)sb_case_setting(spec, "max_iterations", 0) + 1,
        .tolerance = sb_case_setting(spec, "tolerance", 0),
        .start = sb_case_input(spec, "start"),
        .parameters = sb_case_input(spec, "parameters"),
        .x = sb_case_output(spec, "x"),
        .status = sb_case_output(spec, "status"),
        .iterations = sb_case_output(spec, "iterations"),
    };
    sb_status status = sb_peer_threads(spec, &j->threads, err);
    if (status == SB_OK)
        status = compile(j, err);
    if (status != SB_OK) {
        release(j);
        return status;
    }
    const sb_host *host = device;
    host->metric(host, "threads", j->threads);
    *state = j;
    return SB_OK;
}

static sb_status prepare(void *state, sb_error *err)
{
    job *j = state;
    j->workspace_bytes = workspace_bytes((size_t)j->n, j->parameters->rows);
    j->workspaces = g_try_malloc_n(j->threads, j->workspace_bytes);
    if (!j->workspaces)
        return sb_fail(err, SB_ERR_MEMORY, "no memory for the workspaces of %u threads",
                       j->threads);
    return SB_OK;
}

static sb_status flush_cache(void *state, G_GNUC_UNUSED sb_error *err)
{
    sb_peer_settle(((const job *)state)->threads);
    return SB_OK;
}

static sb_status run(void *state, G_GNUC_UNUSED double *device_time_s, G_GNUC_UNUSED sb_error *err)
{
    job *j = state;
    sb_peer_batch(j->threads, j->spec->size, solve_range, j);
    return SB_OK;
}

static sb_status open_host(const sb_host *host, const char *selector, void **device, sb_error *err)
{
    return sb_peer_open(host, selector, "cminpack " CMINPACK_RELEASE, device, err);
}

static const sb_method methods[] = {
    {"nonlinear", "hybrj", SB_F64, SB_METHOD_DEFAULT, "threads", "Powell's hybrid method"},
    {"nonlinear", "lmder", SB_F64, 0, "threads", "More's Levenberg-Marquardt"},
};

const sb_backend *solvebench_backend(void)
{
    static const sb_backend backend = {
        .struct_size = sizeof backend,
        .abi_major = SB_ABI_MAJOR,
        .name = "minpack",
        .summary = "cminpack with exact Jacobians",
        .flags = SB_BACKEND_PEER,
        .method_count = SB_COUNT(methods),
        .methods = methods,
        .open = open_host,
        .close = sb_peer_close,
        .create = create,
        .run = run,
        .flush_cache = flush_cache,
        .release = release,
        .prepare = prepare,
    };
    return &backend;
}
