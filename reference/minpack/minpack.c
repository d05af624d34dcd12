/* The peer minpack: cminpack's hybrj and lmder, one system at a time on each thread.
 *
 * MINPACK's own tests look at the step, and mislead in both directions. So they are set to 0, and
 * the callback ends the search at the first point that passes the family's test. For a fit, that
 * test reads the Q' f that lmder has computed anyway. */
#include <solvebench/kit.h>

#include <cminpack.h>
#include <float.h>
#include <limits.h>
#include <math.h>

/* The first radius, as a multiple of the start's norm: what MINPACK's authors recommend. */
#define STEP_BOUND 100.0

/* How the unknowns are scaled. -P diag=ones gives scales of 1, as the simple driver hybrj1 does. */
enum { SCALE_AUTOMATICALLY = 1, SCALE_AS_GIVEN = 2 };
enum { STALLED_TOLERANCES = 30 };
enum { RESIDUAL, JACOBIAN, FUNCTIONS };

/* One thread's workspace. The system's own x holds the latest point. */
typedef struct solver {
    sb_kit_system *system;
    sb_kit_function *functions[FUNCTIONS];
    bool marquardt, fits;
    int scaling;
    int m; /* Residuals. */
    double *x, *f, *scales, *qtf, *work[4], *jacobian, *triangle;
    int *pivots;
    int evaluations;
    bool factored; /* The Jacobian is new since the last residual. */
    int status;    /* Once the callback has ended the search; until then -1. */
    double reals[];
} solver;

static size_t solver_bytes(size_t m, size_t n)
{
    return sizeof(solver) + (9 * m + m * n + n * (n + 1) / 2) * sizeof(double);
}

static void lay_out(solver *s, size_t n)
{
    const size_t m = (size_t)s->m;
    double *next = s->reals;
    double **vectors[] = {&s->x,       &s->f,       &s->scales,  &s->qtf,
                          &s->work[0], &s->work[1], &s->work[2], &s->work[3]};
    for (size_t i = 0; i < SB_COUNT(vectors); i++, next += m)
        *vectors[i] = next;
    for (size_t k = 0; k < n; k++)
        s->scales[k] = 1;
    s->pivots = (void *)next;
    s->jacobian = next + m;
    s->triangle = s->jacobian + m * n;
}

static int evaluate(void *context, int n, const double *x, double *f, double *jacobian,
                    SB_UNUSED int leading, int wanted)
{
    solver *s = context;
    const sb_kit_nonlinear *batch = s->system->batch;
    double *in = s->system->x;
    for (int k = 0; k < n; k++)
        in[k] = x[k];
    if (wanted == 2) {
        s->functions[JACOBIAN](in, jacobian);
        return 0;
    }
    s->functions[RESIDUAL](in, f);
    bool solved = true, finite = true;
    for (int k = 0; k < n; k++) {
        solved &= fabs(f[k]) <= batch->tolerance && isfinite(x[k]);
        finite &= isfinite(f[k]) != 0;
    }
    /* MINPACK can retreat from a trial point that overflows, but not from a start. */
    const bool hopeless = s->evaluations++ == 0 && !finite;
    if (!solved && !hopeless)
        return s->evaluations <= batch->max_iterations ? 0 : -1;
    s->status = solved ? SB_NONLINEAR_SOLVED : SB_NONLINEAR_NOT_FINITE;
    return -1;
}

static int evaluate_squares(void *context, SB_UNUSED int m, int n, const double *x, double *f,
                            double *jacobian, int leading, int wanted)
{
    return evaluate(context, n, x, f, jacobian, leading, wanted);
}

/* lmder keeps R in the top of the Jacobian, whose columns are as long as J's. */
static bool is_at_minimum(const solver *s, int n, double tolerances)
{
    double explained = 0, squares = 0, terms = 0;
    for (int i = 0; i < s->m; i++)
        squares += s->f[i] * s->f[i];
    /* Squares that have underflowed prove nothing. */
    for (int i = 0; squares < DBL_MIN / DBL_EPSILON / DBL_EPSILON && i < s->m; i++)
        if (s->f[i] != 0)
            return false;
    for (int k = 0; k < n; k++) {
        explained += s->qtf[k] * s->qtf[k];
        for (int i = 0; i <= k; i++) {
            const double term = s->jacobian[k * s->m + i] * s->x[s->pivots[k] - 1];
            terms += term * term;
        }
    }
    const double tolerance = tolerances * s->system->batch->tolerance;
    return explained <= tolerance * tolerance * squares + 4 * DBL_EPSILON * DBL_EPSILON * terms;
}

static int evaluate_fit(void *context, int m, int n, const double *x, double *f, double *jacobian,
                        SB_UNUSED int leading, int wanted)
{
    solver *s = context;
    double *in = s->system->x;
    for (int k = 0; k < n; k++)
        in[k] = x[k];
    const bool solved = wanted == 1 && s->factored && is_at_minimum(s, n, 1);
    s->factored = wanted == 2;
    if (solved) {
        s->status = SB_NONLINEAR_SOLVED;
        return -1;
    }
    if (wanted == 2) {
        s->functions[JACOBIAN](in, jacobian);
        return 0;
    }
    s->functions[RESIDUAL](in, f);
    for (int i = 0; s->evaluations == 0 && i < m; i++)
        if (!isfinite(f[i]))
            s->status = SB_NONLINEAR_NOT_FINITE;
    return ++s->evaluations <= s->system->batch->max_iterations && s->status < 0 ? 0 : -1;
}

static sb_nonlinear_status search(sb_kit_system *system)
{
    solver *s = system->work;
    const int n = (int)system->batch->n;
    int residuals = 0, jacobians = 0;
    memcpy(s->x, system->x, (size_t)n * sizeof *s->x);
    s->evaluations = 0;
    s->status = -1;
    s->factored = false;
    if (s->marquardt)
        (void)lmder(s->fits ? evaluate_fit : evaluate_squares, s, s->m, n, s->x, s->f, s->jacobian,
                    s->m, 0, 0, 0, INT_MAX, s->scales, SCALE_AUTOMATICALLY, STEP_BOUND, 0,
                    &residuals, &jacobians, s->pivots, s->qtf, s->work[0], s->work[1], s->work[2],
                    s->work[3]);
    else
        (void)hybrj(evaluate, s, n, s->x, s->f, s->jacobian, n, 0, INT_MAX, s->scales, s->scaling,
                    STEP_BOUND, 0, &residuals, &jacobians, s->triangle, n * (n + 1) / 2, s->qtf,
                    s->work[0], s->work[1], s->work[2], s->work[3]);
    system->iterations = s->evaluations - 1;
    /* lmder may itself stop where rounding hides the fall in the sum of squares. */
    if (s->fits && s->status < 0 && s->evaluations <= system->batch->max_iterations &&
        is_at_minimum(s, n, s->factored ? 1 : STALLED_TOLERANCES))
        s->status = SB_NONLINEAR_SOLVED;
    if (s->status != SB_NONLINEAR_SOLVED || (s->fits && s->factored))
        memcpy(system->x, s->x, (size_t)n * sizeof *s->x);
    if (s->status >= 0)
        return (sb_nonlinear_status)s->status;
    return s->evaluations <= system->batch->max_iterations ? SB_NONLINEAR_STALLED
                                                           : SB_NONLINEAR_MAX_ITERATIONS;
}

static sb_status create(void *device, const sb_case *spec, void **job, sb_error *err)
{
    const uint32_t n = (uint32_t)sb_case_input(spec, "start")->rows;
    const uint32_t m = sb_case_graph(spec, "residual")->output_count;
    const char *diag = sb_case_option(spec, "diag");
    const bool unscaled = diag != NULL && strcmp(diag, "ones") == 0;
    if (diag != NULL && !unscaled && strcmp(diag, "auto") != 0)
        return sb_fail(err, SB_ERR_INPUT, "-P diag=%s: expected auto or ones", diag);
    sb_status status = sb_kit_nonlinear_new(device, spec, solver_bytes(m, n), job, err);
    if (status != SB_OK)
        return status;
    /* The compiled Jacobian writes MINPACK's column-major matrix itself, and leaves out f. */
    const sb_graph *const graphs[FUNCTIONS] = {
        sb_case_graph(spec, "residual"),
        sb_kit_block(*job, sb_case_graph(spec, "jacobian"), m, n, 1, m, n)};
    solver first = {.marquardt = strcmp(spec->method, "lmder") == 0,
                    .fits = sb_case_setting(spec, "least_squares", 0) != 0,
                    .scaling = unscaled ? SCALE_AS_GIVEN : SCALE_AUTOMATICALLY,
                    .m = (int)m};
    status = sb_kit_compile(*job, graphs, FUNCTIONS, first.functions, err);

    sb_kit_nonlinear *batch = *job;
    batch->search = search;
    for (unsigned thread = 0; thread < batch->job.threads; thread++) {
        solver *s = batch->systems[thread]->work;
        *s = first;
        s->system = batch->systems[thread];
        lay_out(s, n);
    }
    return status;
}

static sb_status open_host(const sb_host *host, const char *selector, void **device, sb_error *err)
{
    host->fact(host, "library", "cminpack " CMINPACK_RELEASE);
    return sb_kit_open(host, selector, device, err);
}

static const sb_method methods[] = {
    {"nonlinear", "hybrj", SB_F64, SB_METHOD_DEFAULT, "threads,diag", "Powell's hybrid method"},
    {"nonlinear", "lmder", SB_F64, 0, "threads,+" SB_NONLINEAR_LEAST_SQUARES,
     "More's Levenberg-Marquardt"},
};

const sb_backend *solvebench_backend(void)
{
    static const sb_backend backend = {
        SB_KIT_SLOTS,
        .name = "minpack",
        .summary = "cminpack with exact Jacobians",
        .flags = SB_BACKEND_PEER,
        .method_count = SB_COUNT(methods),
        .methods = methods,
        .open = open_host,
        .create = create,
        .run = sb_kit_nonlinear_run,
    };
    return &backend;
}
