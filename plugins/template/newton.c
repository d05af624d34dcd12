/* A backend to copy: Newton's method, on a compiled Jacobian and every core.
 *     cc -O2 -shared -fPIC newton.c $(pkg-config --cflags --libs solvebench-kit) -o newton.so */
#include <math.h>
#include <solvebench/kit.h>

/* Subtracts from x the solution of a d = f, by Gauss-Jordan elimination. Each row pivots on its
 * largest entry, which leaves 0 in that column of every other row. */
static void take_step(size_t n, double a[n][n], double f[n], double x[n])
{
    size_t pivots[n];
    for (size_t k = 0; k < n; k++) {
        size_t p = 0;
        for (size_t j = 1; j < n; j++)
            p = fabs(a[k][j]) > fabs(a[k][p]) ? j : p;
        for (size_t i = 0; i < n; i++) {
            if (i == k || a[i][p] == 0)
                continue;
            const double factor = a[i][p] / a[k][p];
            for (size_t j = 0; j < n; j++)
                a[i][j] = j == p ? 0 : a[i][j] - factor * a[k][j];
            f[i] -= factor * f[k];
        }
        pivots[k] = p;
    }
    for (size_t k = 0; k < n; k++)
        x[pivots[k]] -= f[k] / a[k][pivots[k]];
}

static sb_nonlinear_status newton(sb_kit_system *system)
{
    const sb_kit_nonlinear *batch = system->batch;
    double *f = system->work; /* The Jacobian follows it, by rows. */
    for (;; system->iterations++) {
        ((sb_kit_function *)batch->own)(system->x, f);
        bool solved = true;
        for (size_t i = 0; i < batch->n; i++) {
            if (!isfinite(f[i]) || !isfinite(system->x[i]))
                return SB_NONLINEAR_NOT_FINITE;
            solved &= fabs(f[i]) <= batch->tolerance;
        }
        if (solved || system->iterations >= batch->max_iterations)
            return solved ? SB_NONLINEAR_SOLVED : SB_NONLINEAR_MAX_ITERATIONS;
        take_step(batch->n, (void *)(f + batch->n), f, system->x);
    }
}

static sb_status create(void *host, const sb_case *spec, void **job, sb_error *err)
{
    const sb_graph *graph = sb_case_graph(spec, "jacobian");
    sb_status status =
        sb_kit_nonlinear_new(host, spec, graph->output_count * sizeof(double), job, err);
    sb_kit_function *jacobian = NULL;
    if (status == SB_OK)
        status = sb_kit_compile(*job, &graph, 1, &jacobian, err);
    sb_kit_nonlinear *batch = *job;
    batch->own = (void *)jacobian;
    batch->search = newton;
    return status;
}

const sb_backend *solvebench_backend(void)
{
    static const sb_method method = {"nonlinear", "newton", SB_F64, 0, "threads", "whole steps"};
    static const sb_backend backend = {
        SB_KIT_SLOTS,        .name = "newton", .method_count = 1,          .methods = &method,
        .open = sb_kit_open, .create = create, .run = sb_kit_nonlinear_run};
    return &backend;
}
