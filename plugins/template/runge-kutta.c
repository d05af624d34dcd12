/* A backend to copy: Cash and Karp's 5(4) pair, on a compiled right-hand side and every core.
 *     cc -O2 -shared -fPIC runge-kutta.c $(pkg-config --cflags --libs solvebench-kit) -o rk.so */
#include <math.h>
#include <solvebench/kit.h>

enum { STAGES = 6 };
static const double C[STAGES] = {0, 1. / 5, 3. / 10, 3. / 5, 1, 7. / 8};
/* Each row gives the next stage. The last gives the solution, and LOWER the one of order 4. */
static const double A[STAGES][STAGES] = {
    {1. / 5},
    {3. / 40, 9. / 40},
    {3. / 10, -9. / 10, 6. / 5},
    {-11. / 54, 5. / 2, -70. / 27, 35. / 27},
    {1631. / 55296, 175. / 512, 575. / 13824, 44275. / 110592, 253. / 4096},
    {37. / 378, 0, 250. / 621, 125. / 594, 0, 512. / 1771}};
static const double LOWER[STAGES] = {2825. / 27648, 0,     18575. / 48384, 13525. / 55296,
                                     277. / 14336,  1. / 4};

/* Leaves the candidate in u, and returns its squared error in units of the tolerance. */
static double attempt(sb_kit_task *task, double h, size_t n, double u[n])
{
    double k[STAGES][n], error = 0;
#pragma GCC unroll 6
    for (int s = 0; s < STAGES; s++) {
        sb_kit_slope(task, task->t + C[s] * h, s == 0 ? task->y : u, k[s]);
        for (size_t i = 0; i < n; i++) {
            u[i] = task->y[i];
            for (int j = 0; j <= s; j++)
                u[i] += h * A[s][j] * k[j][i];
        }
    }
    for (size_t i = 0; i < n; i++) {
        double gap = 0;
        for (int j = 0; j < STAGES; j++)
            gap += h * (A[STAGES - 1][j] - LOWER[j]) * k[j][i];
        error += pow(gap / (task->ode->atol + task->ode->rtol * fabs(u[i])), 2);
    }
    return error;
}

static sb_ode_status advance(sb_kit_task *task, double stop)
{
    while (task->t < stop) {
        if (task->attempts++ >= task->ode->max_steps)
            return SB_ODE_MAX_STEPS;
        if (!(task->t + task->h > task->t))
            return SB_ODE_STEP_UNDERFLOW;
        const bool landing = 1.01 * task->h >= stop - task->t;
        const double h = landing ? stop - task->t : task->h;
        const double error = attempt(task, h, task->ode->n, task->work);
        if (error <= 1) {
            memcpy(task->y, task->work, task->ode->n * sizeof(double));
            task->t = landing ? stop : task->t + h;
        }
        if (!(landing && error <= 1)) /* fmax turns NaN into the smallest factor. */
            task->h = h * fmin(5, fmax(0.2, 0.9 * pow(error, -0.1)));
    }
    return SB_ODE_OK;
}

static sb_status create(void *host, const sb_case *spec, void **job, sb_error *err)
{
    if (sb_case_setting(spec, "stiff", 0) != 0 || sb_case_setting(spec, "fixed_step", 0) > 0)
        return sb_fail(err, SB_ERR_UNSUPPORTED, "it takes only explicit, adaptive steps");
    const size_t n = sb_case_input(spec, "start")->rows;
    const sb_status status = sb_kit_ode_new(host, spec, n * sizeof(double), job, err);
    ((sb_kit_ode *)*job)->advance = advance;
    return status;
}

const sb_backend *solvebench_backend(void)
{
    static const sb_method method = {"ode", "cash-karp", SB_F64, 0, "threads", "a 5(4) pair"};
    static const sb_backend backend = {
        SB_KIT_SLOTS,        .name = "runge-kutta", .method_count = 1,    .methods = &method,
        .open = sb_kit_open, .create = create,      .run = sb_kit_ode_run};
    return &backend;
}
