/* The solve: conjugate gradients with a multigrid cycle, by the steps of kernels/solve.h. All that
 * depends on K's values, the whole hierarchy included, is built here and so counts in solve_s. */
#include "solvers/fem/multigrid.h"

#include <math.h>

enum { SUM_COUNT = 3 };

/* The residual r is the first level's b, and its correction z is that level's x. The product q
 * is not needed during a cycle, so it is that level's spare vector. */
typedef struct solver {
    sb_job *job;
    sb_multigrid multigrid;
    sb_level *top;
    int64_t rows, unknowns;
    sb_buffer *fixed, *starts, *columns, *k, *f, *u, *p, *shares;
    double scale; /* Of r. */
    double sums[SUM_COUNT];
    int32_t iterations;
} solver;

/* The arguments that the kernels call SYSTEM, but for the rows. */
#define SYSTEM(s)                                                                                  \
    sb_arg_i64((s)->unknowns), sb_arg_buffer((s)->fixed), sb_arg_buffer((s)->starts),              \
        sb_arg_buffer((s)->columns), sb_arg_buffer((s)->k),                                        \
        sb_arg_scalar((s)->job, (s)->multigrid.scale)

static bool solving(const sb_job *job)
{
    return sb_case_output(job->spec, "solution") != NULL;
}

void sb_solver_source(sb_job *job)
{
    if (!solving(job))
        return;
    sb_multigrid_source(job);
    sb_job_include(job, "fem/solve.h");
}

void sb_solver_prepare(sb_job *job)
{
    static const char *const outputs[] = {"solution", "status", "iterations"};
    for (size_t i = 0; solving(job) && i < SB_COUNT(outputs); i++)
        (void)sb_job_output(job, outputs[i]);
}

/* Adds up the shares that the last kernel left. */
static void read_sums(solver *s, int count)
{
    const int64_t parts = sb_solve_parts(s->job, s->rows);
    union {
        double f64[SUM_COUNT * SB_MOST_PARTS];
        float f32[SUM_COUNT * SB_MOST_PARTS];
    } shares;
    const sb_array array = {.type = s->job->spec->precision, .data = &shares};
    sb_job_read(s->job, s->shares, 0, (size_t)(count * parts) * sb_type_bytes(array.type), &shares);
    for (int which = 0; which < count; which++) {
        s->sums[which] = sb_job_ok(s->job) ? 0 : (double)NAN;
        for (int64_t part = 0; part < parts && sb_job_ok(s->job); part++)
            s->sums[which] += sb_real_at(&array, which * parts + part);
    }
}

static void restart(solver *s)
{
    SB_OVER_ROWS(s->job, "restart", s->rows, SYSTEM(s), sb_arg_buffer(s->f), sb_arg_buffer(s->u),
                 sb_arg_scalar(s->job, s->scale), sb_arg_buffer(s->top->b),
                 sb_arg_buffer(s->shares));
    read_sums(s, 3);
}

static void precondition(solver *s)
{
    sb_multigrid_cycle(s->job, &s->multigrid);
    SB_OVER_ROWS(s->job, "weigh", s->rows, sb_arg_buffer(s->top->b), sb_arg_buffer(s->top->x),
                 sb_arg_buffer(s->shares));
    read_sums(s, 2);
}

static void turn(solver *s, double beta)
{
    SB_OVER_ROWS(s->job, "turn", s->rows, sb_arg_buffer(s->top->x), sb_arg_scalar(s->job, beta),
                 sb_arg_buffer(s->p));
    SB_OVER_ROWS(s->job, "multiply", s->rows, SYSTEM(s), sb_arg_buffer(s->p),
                 sb_arg_buffer(s->top->spare), sb_arg_buffer(s->shares));
    read_sums(s, 1);
}

static void advance(solver *s, double alpha)
{
    SB_OVER_ROWS(s->job, "advance", s->rows, sb_arg_i64(s->unknowns), sb_arg_buffer(s->p),
                 sb_arg_buffer(s->top->spare), sb_arg_scalar(s->job, alpha),
                 sb_arg_scalar(s->job, 1 / s->scale), sb_arg_buffer(s->u), sb_arg_buffer(s->top->b),
                 sb_arg_buffer(s->shares));
    read_sums(s, 2);
}

/* Some OpenCL drivers compile a kernel at its first launch, and the solve is timed only once. So
 * every kernel is launched here, on no rows. */
void sb_solver_create(sb_job *job)
{
    if (!solving(job) || job->traits->kind == SB_KIND_CPU)
        return;
    solver s = {.job = job, .multigrid.count = 2, .scale = 1};
    s.top = s.multigrid.levels;
    s.shares = sb_job_scratch(job, SUM_COUNT * sizeof(double));
    restart(&s);
    precondition(&s);
    turn(&s, 0);
    advance(&s, 0);
    sb_job_discard(job, s.shares);
}

/* Goes on until the residual is within `goal`. Beside a good conductor that says little of the rest
 * of the mesh, so the correction, which estimates the error, must also be this share of u. */
static void iterate(solver *s, int32_t cap, double goal, double share)
{
    for (double last = 0; s->iterations < cap;) {
        precondition(s);
        const double product = s->sums[0], correction = s->sums[1] / s->scale;
        turn(s, last > 0 ? product / last : 0);
        if (!(product > 0 && s->sums[0] > 0))
            return;
        advance(s, product / s->sums[0]);
        s->iterations++;
        last = product;
        if (!(sqrt(s->sums[0]) > goal || correction > share * s->sums[1]))
            return;
    }
}

/* The recurrence drifts from the true residual, so it restarts until that is within the tolerance,
 * or is no more than the rounding of its own terms. */
static sb_fem_status converge(solver *s)
{
    const sb_case *spec = s->job->spec;
    const double roundoff = spec->precision == SB_F64 ? 0x1p-53 : 0x1p-24;
    const double tolerance = fmax(sb_case_setting(spec, "tolerance", 0), roundoff);
    const int32_t cap = (int32_t)sb_case_setting(spec, "max_iterations", 0);
    restart(s);
    if (s->sums[1] == 0)
        return SB_FEM_SOLVED;
    s->scale = fmin((double)s->rows / s->sums[1], spec->precision == SB_F64 ? 1e300 : 1e36);
    restart(s);
    const double goal = tolerance * sqrt(s->sums[0]);
    for (double previous = sqrt(s->sums[0]);;) {
        iterate(s, cap, goal, pow(tolerance, 0.75));
        restart(s);
        const double norm = sqrt(s->sums[0]), noise = roundoff * sqrt(s->sums[2]);
        if (norm <= goal + 8 * noise)
            return SB_FEM_SOLVED;
        if (s->iterations >= cap)
            return SB_FEM_MAX_ITERATIONS;
        if (!(norm < 0.9 * previous))
            return SB_FEM_STALLED;
        previous = norm;
    }
}

/* The first guess is the boundary. */
static void take_buffers(solver *s)
{
    sb_job *job = s->job;
    const sb_array *boundary = sb_case_input(job->spec, "boundary");
    s->top = s->multigrid.levels;
    s->rows = s->top->network.rows;
    s->unknowns = ((const sb_assembly *)job->state)->fem.node_count;
    s->fixed = sb_job_view(job, sb_case_input(job->spec, "fixed"));
    s->starts = sb_job_view(job, sb_case_input(job->spec, "row_starts"));
    s->columns = sb_job_view(job, sb_case_input(job->spec, "columns"));
    s->k = sb_job_output(job, "stiffness");
    s->f = sb_job_output(job, "load");
    s->u = sb_job_output(job, "solution");
    sb_job_write(job, s->u, 0, sb_array_bytes(boundary), boundary->data);
    s->p = sb_job_packed_scratch(job, (size_t)s->rows * sb_type_bytes(boundary->type));
    s->shares = sb_job_scratch(job, SUM_COUNT * SB_MOST_PARTS * sizeof(double));
}

void sb_solver_run(sb_job *job)
{
    solver s = {.job = job, .scale = 1};
    const sb_array *stiffness = sb_case_output(job->spec, "stiffness");
    sb_job_read(job, sb_job_output(job, "stiffness"), 0, sb_array_bytes(stiffness),
                stiffness->data);
    const int64_t started = g_get_monotonic_time();
    sb_multigrid_build(job, &s.multigrid);
    sb_job_metric(job, "hierarchy_s", 1e-6 * (double)(g_get_monotonic_time() - started));
    sb_job_metric(job, "levels", s.multigrid.count);
    take_buffers(&s);

    const int32_t status = converge(&s);
    sb_job_write(job, sb_job_output(job, "status"), 0, sizeof status, &status);
    sb_job_write(job, sb_job_output(job, "iterations"), 0, sizeof s.iterations, &s.iterations);
    sb_buffer *const vectors[] = {s.fixed, s.starts, s.columns, s.p, s.shares};
    for (size_t k = 0; k < SB_COUNT(vectors); k++)
        sb_job_discard(job, vectors[k]);
    sb_multigrid_discard(job, &s.multigrid);
}
