/* The GNU Scientific Library's odeiv2 as a peer: one task at a time on each thread, with the
 * built-in backends' right-hand side, first step and tolerances. */
#include <solvebench/kit.h>

#include <float.h>
#include <gsl/gsl_errno.h>
#include <gsl/gsl_odeiv2.h>
#include <gsl/gsl_version.h>
#include <math.h>

/* The Runge-Kutta pairs advance with a better solution than the one whose error they estimate, and
 * msbdf does not. At the same tolerances its answers fail the check, and by more on a model
 * that does not damp old errors. */
static const double STIFF_TIGHTENING = 0.05, NON_STIFF_TIGHTENING = 0.002;

enum { BY_STATES, BY_TIME, DERIVATIVES };

/* What the threads share. */
typedef struct scheme {
    const gsl_odeiv2_step_type *stepper;
    sb_kit_function *derivatives[DERIVATIVES];
} scheme;

/* One thread's integrator. */
typedef struct solver {
    gsl_odeiv2_system system;
    gsl_odeiv2_driver *driver;
    double reals[]; /* The states at the last stop, and then a fixed step's error. */
} solver;

static bool all_finite(const double *x, size_t n)
{
    for (size_t j = 0; j < n; j++)
        if (!isfinite(x[j]))
            return false;
    return true;
}

static int slope(double t, const double *y, double *dydt, void *task)
{
    sb_kit_slope(task, t, y, dydt);
    return GSL_SUCCESS;
}

/* GSL accepts a step that ends in NaN, and shortens one whose function fails. */
static int guarded_slope(double t, const double *y, double *dydt, void *task)
{
    sb_kit_slope(task, t, y, dydt);
    return all_finite(dydt, ((const sb_kit_task *)task)->ode->n) ? GSL_SUCCESS : GSL_EDOM;
}

static int jacobian(double t, const double *y, double *dfdy, double *dfdt, void *task)
{
    const scheme *chosen = ((const sb_kit_task *)task)->ode->own;
    const double *in = sb_kit_arguments(task, t, y);
    chosen->derivatives[BY_STATES](in, dfdy);
    chosen->derivatives[BY_TIME](in, dfdt);
    return GSL_SUCCESS;
}

static sb_ode_status advance_fixed(sb_kit_task *task, double stop)
{
    solver *s = task->work;
    const double origin = task->t, h = task->ode->fixed_step;
    for (int64_t taken = 1; task->t < stop; taken++) {
        if (task->attempts++ >= task->ode->max_steps)
            return SB_ODE_MAX_STEPS;
        const bool landing = 1.01 * h >= stop - task->t;
        if (gsl_odeiv2_step_apply(s->driver->s, task->t, landing ? stop - task->t : h, task->y,
                                  s->reals + task->ode->n, NULL, NULL, &s->system) != GSL_SUCCESS)
            return SB_ODE_NOT_FINITE;
        task->t = landing ? stop : origin + (double)taken * h;
    }
    return SB_ODE_OK;
}

static sb_ode_status evolve(sb_kit_task *task, double stop)
{
    const solver *s = task->work;
    gsl_odeiv2_driver *d = s->driver;
    if (task->restart)
        (void)gsl_odeiv2_driver_reset(d);
    while (task->t < stop) {
        if (task->attempts >= task->ode->max_steps)
            return SB_ODE_MAX_STEPS;
        if (!(task->h > 16 * DBL_EPSILON * fabs(task->t)))
            return SB_ODE_STEP_UNDERFLOW;
        const unsigned long rejected = d->e->failed_steps;
        const int result = gsl_odeiv2_evolve_apply(d->e, d->c, d->s, &s->system, &task->t, stop,
                                                   &task->h, task->y);
        task->attempts += 1 + (int64_t)(d->e->failed_steps - rejected);
        if (result != GSL_SUCCESS)
            return result == GSL_EDOM ? SB_ODE_NOT_FINITE : SB_ODE_STEP_UNDERFLOW;
    }
    return SB_ODE_OK;
}

/* Only a stretch that needs the guard pays for it, by being done again. */
static sb_ode_status advance(sb_kit_task *task, double stop)
{
    solver *s = task->work;
    const size_t n = task->ode->n;
    const sb_kit_task before = *task;
    for (size_t j = 0; j < n; j++)
        s->reals[j] = task->y[j];
    sb_ode_status status = evolve(task, stop);
    if (all_finite(task->y, n))
        return status;
    *task = before;
    task->restart = true;
    memcpy(task->y, s->reals, n * sizeof *task->y);
    s->system.function = guarded_slope;
    status = evolve(task, stop);
    s->system.function = slope;
    return status;
}

static sb_status choose_stepper(sb_kit_ode *ode, const gsl_odeiv2_step_type **stepper,
                                sb_error *err)
{
    const char *method = ode->job.spec->method;
    if (strcmp(method, "auto") == 0)
        method = ode->stiff ? "msbdf" : ode->rtol < 1e-7 && ode->fixed_step == 0 ? "rk8pd" : "rkck";
    const bool implicit = strcmp(method, "msbdf") == 0;
    if (ode->stiff && !implicit)
        return sb_fail(err, SB_ERR_UNSUPPORTED, "%s is explicit, and the model is stiff", method);
    if (implicit && ode->fixed_step > 0)
        return sb_fail(err, SB_ERR_UNSUPPORTED, "msbdf takes no fixed step");
    if (implicit) {
        ode->rtol *= ode->stiff ? STIFF_TIGHTENING : NON_STIFF_TIGHTENING;
        ode->atol *= ode->stiff ? STIFF_TIGHTENING : NON_STIFF_TIGHTENING;
    }
    *stepper = implicit                      ? gsl_odeiv2_step_msbdf
               : strcmp(method, "rkck") == 0 ? gsl_odeiv2_step_rkck
                                             : gsl_odeiv2_step_rk8pd;
    return SB_OK;
}

static void free_driver(void *driver)
{
    gsl_odeiv2_driver_free(driver);
}

static sb_status set_up(void *job, unsigned thread, sb_error *err)
{
    sb_kit_ode *ode = job;
    const scheme *chosen = ode->own;
    solver *s = ode->tasks[thread]->work;
    s->system = (gsl_odeiv2_system){slope, jacobian, ode->n, ode->tasks[thread]};
    s->driver = gsl_odeiv2_driver_alloc_y_new(&s->system, chosen->stepper, 1, ode->atol, ode->rtol);
    if (s->driver == NULL)
        return sb_fail(err, SB_ERR_FAILED, "GSL makes no driver with these tolerances");
    sb_kit_defer(job, free_driver, s->driver);
    return SB_OK;
}

static sb_status create(void *device, const sb_case *spec, void **job, sb_error *err)
{
    const uint32_t n = sb_case_graph(spec, "rhs")->output_count;
    sb_status status =
        sb_kit_ode_new(device, spec, sizeof(solver) + 2 * sizeof(double) * n, job, err);
    if (status != SB_OK)
        return status;
    sb_kit_ode *ode = *job;
    scheme *chosen = ode->own = sb_kit_alloc(*job, 1, sizeof(scheme));
    if (chosen == NULL)
        return sb_fail(err, SB_ERR_MEMORY, "no memory for GSL's stepper");
    status = choose_stepper(ode, &chosen->stepper, err);
    if (chosen->stepper == gsl_odeiv2_step_msbdf) {
        const sb_graph *const graphs[DERIVATIVES] = {
            [BY_STATES] = sb_kit_block(*job, ode->jacobian, 1, n, n + 1, n, 1),
            [BY_TIME] = sb_kit_block(*job, ode->jacobian, 0, n, n + 1, 1, 1)};
        status = sb_kit_compile(*job, graphs, DERIVATIVES, chosen->derivatives, err);
    }
    ode->advance = ode->fixed_step > 0 ? advance_fixed : advance;
    return status == SB_OK ? sb_kit_each_thread(*job, set_up, err) : status;
}

static sb_status open_gsl(const sb_host *host, const char *selector, void **device, sb_error *err)
{
    (void)gsl_set_error_handler_off();
    char library[64];
    (void)snprintf(library, sizeof library, "GSL %s", gsl_version);
    host->fact(host, "library", library);
    return sb_kit_open(host, selector, device, err);
}

const sb_backend *solvebench_backend(void)
{
    static const sb_method methods[] = {
        {"ode", "auto", SB_F64, SB_METHOD_DEFAULT, "threads",
         "msbdf for a stiff model, rk8pd if rtol is below 1e-7, and otherwise rkck"},
        {"ode", "rkck", SB_F64, 0, "threads", "Cash and Karp's 5(4) pair"},
        {"ode", "rk8pd", SB_F64, 0, "threads", "Prince and Dormand's 8(7) pair"},
        {"ode", "msbdf", SB_F64, 0, "threads", "backward differences of orders 1 to 5"},
    };
    static const sb_backend backend = {
        SB_KIT_SLOTS,
        .name = "gsl",
        .summary = "the GNU Scientific Library's integrators",
        .flags = SB_BACKEND_PEER,
        .method_count = SB_COUNT(methods),
        .methods = methods,
        .open = open_gsl,
        .create = create,
        .run = sb_kit_ode_run,
    };
    return &backend;
}
