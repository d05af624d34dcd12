/* The host's part of kernels/fem/solve.h. */
#include "solvers/fem/assembly.h"

#include <math.h>

enum { ROW_STARTS, COLUMNS, MATRIX, RIGHT, SOLUTION, INVERSE, RESIDUAL, DIRECTION, PRODUCT, SUMS };
enum { SUM_RR = 2, SUM_TERMS = 5, SUM_ABS = 6, SUM_COUNT = 7 };
enum { GPU_GROUP = 256, MOST_PARTS = 1024, ROWS_PER_THREAD = 4096, GPU_BATCH = 32 };

static bool solving(const sb_job *job)
{
    return sb_case_output(job->spec, "solution") != NULL;
}

static void launch(sb_job *job, const sb_solver *s, const char *kernel, const sb_arg *extra,
                   size_t extra_count)
{
    sb_arg args[SB_MAX_ARGS] = {sb_arg_i64(s->rows)};
    for (size_t i = 1; i < SB_SYSTEM_ARGS + extra_count; i++)
        args[i] = i < SB_SYSTEM_ARGS ? sb_arg_buffer(s->system[i - 1]) : extra[i - SB_SYSTEM_ARGS];
    sb_job_launch(job, kernel, (uint64_t)s->parts * s->group, s->group, args,
                  SB_SYSTEM_ARGS + extra_count);
}

static void launch_dirichlet(sb_job *job, const sb_solver *s)
{
    const sb_assembly *a = job->state;
    const sb_arg args[] = {sb_arg_buffer(a->stiffness), sb_arg_buffer(a->load),
                           sb_arg_buffer(s->fixed), sb_arg_buffer(s->boundary)};
    launch(job, s, "dirichlet", args, SB_COUNT(args));
    sb_job_fill(job, s->iterations, 0, sizeof(int32_t), 0);
}

static void launch_restart(sb_job *job, const sb_solver *s, double scale)
{
    launch(job, s, "restart", (sb_arg[]){sb_arg_buffer(s->fixed), sb_arg_scalar(job, scale)}, 2);
}

static void launch_iteration(sb_job *job, const sb_solver *s, int32_t now, double goal,
                             double scale)
{
    const sb_arg args[] = {sb_arg_i32(now), sb_arg_scalar(job, goal * goal),
                           sb_arg_scalar(job, 1 / scale), sb_arg_buffer(s->iterations)};
    launch(job, s, "multiply", NULL, 0);
    launch(job, s, "advance", args, SB_COUNT(args));
    launch(job, s, "turn", args, 1);
}

void sb_solver_source(sb_job *job)
{
    sb_assembly *a = job->state;
    sb_solver *s = &a->solver;
    const sb_traits *traits = job->traits;
    if (!solving(job))
        return;
    s->rows = a->fem.node_count;
    s->group = traits->kind == SB_KIND_CPU ? 1 : MIN(GPU_GROUP, traits->largest_group);
    /* On the CPU the parts ignore the threads, so that the answer does too. */
    s->parts = s->rows / (traits->host_processor ? ROWS_PER_THREAD : s->group);
    s->parts = CLAMP(s->parts, 1, traits->host_processor ? MOST_PARTS / 4 : MOST_PARTS);
    sb_job_define(job, "SOLVE_GROUP", s->group);
    sb_job_include(job, "fem/solve.h");
}

/* Some OpenCL drivers compile a kernel at its first launch, and the solve is timed only once. */
void sb_solver_create(sb_job *job)
{
    const sb_assembly *a = job->state;
    if (!solving(job) || job->traits->kind == SB_KIND_CPU)
        return;
    sb_solver empty = {.parts = a->solver.parts, .group = a->solver.group};
    empty.system[SUMS] = sb_job_scratch(job, SUM_COUNT * (size_t)empty.parts * a->real_bytes);
    empty.iterations = sb_job_scratch(job, sizeof(int32_t));
    launch_dirichlet(job, &empty);
    launch_restart(job, &empty, 1);
    launch_iteration(job, &empty, 0, 1, 1);
}

void sb_solver_prepare(sb_job *job)
{
    sb_assembly *a = job->state;
    sb_solver *s = &a->solver;
    if (!solving(job))
        return;
    s->system[ROW_STARTS] = sb_job_input(job, "row_starts");
    s->system[COLUMNS] = sb_job_input(job, "columns");
    s->system[MATRIX] = sb_job_scratch(job, (size_t)a->fem.nonzero_count * a->real_bytes);
    s->system[SOLUTION] = sb_job_output(job, "solution");
    s->system[SUMS] = sb_job_scratch(job, SUM_COUNT * (size_t)s->parts * a->real_bytes);
    for (int i = RIGHT; i <= PRODUCT; i++)
        if (i != SOLUTION)
            s->system[i] = sb_job_scratch(job, (size_t)s->rows * a->real_bytes);
    s->fixed = sb_job_input(job, "fixed");
    s->boundary = sb_job_input(job, "boundary");
    s->status = sb_job_output(job, "status");
    s->iterations = sb_job_output(job, "iterations");
}

static double read_total(sb_job *job, int which)
{
    const sb_assembly *a = job->state;
    const size_t parts = (size_t)a->solver.parts, bytes = parts * a->real_bytes;
    union {
        double f64[MOST_PARTS];
        float f32[MOST_PARTS];
    } shares;
    sb_job_read(job, a->solver.system[SUMS], (size_t)which * bytes, bytes, &shares);
    double total = 0;
    for (size_t i = 0; i < parts && sb_job_ok(job); i++)
        total += job->spec->precision == SB_F64 ? shares.f64[i] : (double)shares.f32[i];
    return total;
}

/* Iterates until the kernels stop counting, or up to the cap. Returns their count. */
static int32_t iterate(sb_job *job, int32_t done, int32_t cap, double goal, double scale)
{
    const sb_solver *s = &((const sb_assembly *)job->state)->solver;
    const int32_t batch = job->traits->kind == SB_KIND_CPU ? 1 : GPU_BATCH;
    for (int32_t launched = done, now = 0; launched == done && done < cap && sb_job_ok(job);) {
        for (; launched < MIN(done + batch, cap); launched++, now = 2 - now)
            launch_iteration(job, s, now, goal, scale);
        sb_job_read(job, s->iterations, 0, sizeof done, &done);
    }
    return done;
}

/* The recurrence drifts from the true residual, so it restarts until that is within the tolerance,
 * or is no more than the rounding of its own terms. */
static sb_fem_status converge(sb_job *job)
{
    const sb_solver *s = &((const sb_assembly *)job->state)->solver;
    const double roundoff = job->spec->precision == SB_F64 ? 0x1p-53 : 0x1p-24;
    const int32_t cap = (int32_t)sb_case_setting(job->spec, "max_iterations", 0);
    launch_restart(job, s, 1);
    const double scale = fmin((double)s->rows / read_total(job, SUM_ABS),
                              job->spec->precision == SB_F64 ? 1e300 : 1e36);
    double goal = 0, previous = (double)INFINITY;
    for (int32_t done = 0;;) {
        launch_restart(job, s, scale);
        const double norm = sqrt(read_total(job, SUM_RR));
        const double noise = roundoff * sqrt(read_total(job, SUM_TERMS));
        if (isinf(previous))
            goal = sb_case_setting(job->spec, "tolerance", 0) * norm;
        if (norm <= goal + 8 * noise)
            return SB_FEM_SOLVED;
        if (done >= cap)
            return SB_FEM_MAX_ITERATIONS;
        if (!(norm < 0.9 * previous))
            return SB_FEM_STALLED;
        previous = norm;
        done = iterate(job, done, cap, fmax(goal, 2 * noise), scale);
    }
}

void sb_solver_run(sb_job *job)
{
    const sb_solver *s = &((const sb_assembly *)job->state)->solver;
    launch_dirichlet(job, s);
    const int32_t status = converge(job);
    sb_job_write(job, s->status, 0, sizeof status, &status);
}
