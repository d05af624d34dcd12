/* The GNU Scientific Library's odeiv2 as a peer: one task at a time on each thread, with the
 * built-in backends' right-hand side, first step and tolerances. */
#include "kit/peer.h"
#include "solvers/ode/split.h"

#include <solvebench/ode.h>

#include <float.h>
#include <gsl/gsl_errno.h>
#include <gsl/gsl_odeiv2.h>
#include <gsl/gsl_version.h>
#include <math.h>

enum { CONSTANTS, RHS, JACOBIAN, FUNCTIONS };

/* The Runge-Kutta pairs advance with a better solution than the one whose error they estimate, and
 * msbdf does not. At the same tolerances its answers fail the check, and by more on a model
 * that does not damp old errors. */
static const double STIFF_TIGHTENING = 0.05, NON_STIFF_TIGHTENING = 0.002;

/* Of the Jacobian, whose column 0 is the derivative by t. */
typedef struct entry {
    uint32_t row, column;
} entry;

typedef struct job {
    const sb_case *spec;
    const gsl_odeiv2_step_type *stepper;
    size_t states, parameters, arguments;
    unsigned threads;
    sb_peer_code *code;
    sb_peer_function *functions[FUNCTIONS];
    entry *entries; /* The non-zero ones, which are the outputs of the compiled Jacobian. */
    uint32_t entry_count;
    double rtol, atol, fixed_step;
    int32_t max_steps;
    const double *start, *values, *first_step, *times, *amounts;
    const int32_t *actions, *first_event, *first_row;
    double *recorded;
    int32_t *status, *attempts;
} job;

/* One thread's integrator, and the task that it is on. */
typedef struct solver {
    const job *job;
    sb_peer_function *rhs;
    size_t n;
    gsl_odeiv2_system system;
    gsl_odeiv2_driver *driver;
    double *in, *y, *scratch;
    double t, h;
    int64_t attempts;
} solver;

static bool all_finite(const double *x, size_t n)
{
    for (size_t j = 0; j < n; j++)
        if (!isfinite(x[j]))
            return false;
    return true;
}

/* GSL has just stored y a value at a time. A wider load, such as memcpy makes, would stall. */
static void set_arguments(const solver *s, double t, const volatile double *y)
{
    s->in[0] = t;
    for (size_t j = 0; j < s->n; j++)
        s->in[1 + j] = y[j];
}

static int slope(double t, const double *y, double *dydt, void *context)
{
    const solver *s = context;
    set_arguments(s, t, y);
    s->rhs(s->in, dydt);
    return GSL_SUCCESS;
}

/* GSL accepts a step that ends in NaN, and shortens one whose function fails. */
static int guarded_slope(double t, const double *y, double *dydt, void *context)
{
    const solver *s = context;
    (void)slope(t, y, dydt, context);
    return all_finite(dydt, s->n) ? GSL_SUCCESS : GSL_EDOM;
}

static int jacobian(double t, const double *y, double *dfdy, double *dfdt, void *context)
{
    const solver *s = context;
    set_arguments(s, t, y);
    s->job->functions[JACOBIAN](s->in, s->scratch);
    memset(dfdt, 0, s->n * sizeof *dfdt);
    memset(dfdy, 0, s->n * s->n * sizeof *dfdy);
    for (size_t k = 0; k < s->job->entry_count; k++) {
        const entry at = s->job->entries[k];
        *(at.column == 0 ? &dfdt[at.row] : &dfdy[at.row * s->n + at.column - 1]) = s->scratch[k];
    }
    return GSL_SUCCESS;
}

static sb_ode_status advance_fixed(solver *s, double stop)
{
    const double origin = s->t, h = s->job->fixed_step;
    for (int64_t taken = 1; s->t < stop; taken++) {
        if (s->attempts++ >= s->job->max_steps)
            return SB_ODE_MAX_STEPS;
        const bool landing = 1.01 * h >= stop - s->t;
        if (gsl_odeiv2_step_apply(s->driver->s, s->t, landing ? stop - s->t : h, s->y, s->scratch,
                                  NULL, NULL, &s->system) != GSL_SUCCESS)
            return SB_ODE_NOT_FINITE;
        s->t = landing ? stop : origin + (double)taken * h;
    }
    return SB_ODE_OK;
}

static sb_ode_status advance(solver *s, double stop)
{
    const gsl_odeiv2_driver *d = s->driver;
    while (s->t < stop) {
        if (s->attempts >= s->job->max_steps)
            return SB_ODE_MAX_STEPS;
        if (!(s->h > 16 * DBL_EPSILON * s->t))
            return SB_ODE_STEP_UNDERFLOW;
        const unsigned long rejected = d->e->failed_steps;
        const int result =
            gsl_odeiv2_evolve_apply(d->e, d->c, d->s, &s->system, &s->t, stop, &s->h, s->y);
        s->attempts += 1 + (int64_t)(d->e->failed_steps - rejected);
        if (result != GSL_SUCCESS)
            return result == GSL_EDOM ? SB_ODE_NOT_FINITE : SB_ODE_STEP_UNDERFLOW;
    }
    return s->attempts > s->job->max_steps ? SB_ODE_MAX_STEPS : SB_ODE_OK;
}

static void begin_task(solver *s, size_t task)
{
    const job *j = s->job;
    for (size_t i = 0; i < j->parameters; i++)
        s->scratch[i] = j->values[i * j->spec->size + task];
    j->functions[CONSTANTS](s->scratch, s->in + 1 + s->n);
    for (size_t i = 0; i < s->n; i++)
        s->y[i] = j->start[i * j->spec->size + task];
    s->t = 0;
    s->h = j->first_step[task];
    s->attempts = 0;
    (void)gsl_odeiv2_driver_reset(s->driver);
}

static sb_ode_status solve_task(solver *s, size_t task)
{
    const job *j = s->job;
    double *row = j->recorded + (size_t)j->first_row[task] * s->n;
    begin_task(s, task);
    for (int32_t event = j->first_event[task]; j->actions[event] != SB_ODE_END; event++) {
        const sb_ode_status status =
            j->fixed_step > 0 ? advance_fixed(s, j->times[event]) : advance(s, j->times[event]);
        if (!all_finite(s->y, s->n))
            return SB_ODE_NOT_FINITE;
        if (status != SB_ODE_OK)
            return status;
        if (j->actions[event] == SB_ODE_OBSERVE) {
            memcpy(row, s->y, s->n * sizeof *row);
            row += s->n;
        } else {
            s->y[j->actions[event]] += j->amounts[event];
            (void)gsl_odeiv2_driver_reset(s->driver);
        }
    }
    return SB_ODE_OK;
}

static void solve_range(void *context, G_GNUC_UNUSED unsigned thread, uint64_t begin, uint64_t end)
{
    const job *j = context;
    const size_t n = j->states;
    g_autofree double *memory = g_new(double, j->arguments + n + j->parameters + n * (n + 1));
    solver s = {.job = j, .rhs = j->functions[RHS], .n = n, .in = memory};
    s.y = s.in + j->arguments;
    s.scratch = s.y + n;
    s.system = (gsl_odeiv2_system){slope, jacobian, n, &s};
    s.driver = gsl_odeiv2_driver_alloc_y_new(&s.system, j->stepper, 1, j->atol, j->rtol);
    if (!s.driver)
        return;
    for (uint64_t task = begin; task < end; task++) {
        sb_ode_status status = solve_task(&s, task);
        /* Only a task that needs the guard pays for it. */
        if (status == SB_ODE_NOT_FINITE) {
            s.system.function = guarded_slope;
            status = solve_task(&s, task);
            s.system.function = slope;
        }
        j->status[task] = (int32_t)status;
        j->attempts[task] = (int32_t)MIN(s.attempts, j->max_steps);
    }
    gsl_odeiv2_driver_free(s.driver);
}

static sb_status choose_stepper(job *j, sb_error *err)
{
    const bool stiff = sb_case_setting(j->spec, "stiff", 0) != 0;
    const char *method = j->spec->method;
    if (strcmp(method, "auto") == 0)
        method = stiff ? "msbdf" : j->rtol < 1e-7 && j->fixed_step == 0 ? "rk8pd" : "rkck";
    const bool implicit = strcmp(method, "msbdf") == 0;
    if (stiff && !implicit)
        return sb_fail(err, SB_ERR_UNSUPPORTED, "%s is explicit, and the model is stiff", method);
    if (implicit && j->fixed_step > 0)
        return sb_fail(err, SB_ERR_UNSUPPORTED, "msbdf takes no fixed step");
    if (implicit) {
        j->rtol *= stiff ? STIFF_TIGHTENING : NON_STIFF_TIGHTENING;
        j->atol *= stiff ? STIFF_TIGHTENING : NON_STIFF_TIGHTENING;
    }
    j->stepper = implicit                      ? gsl_odeiv2_step_msbdf
                 : strcmp(method, "rkck") == 0 ? gsl_odeiv2_step_rkck
                                               : gsl_odeiv2_step_rk8pd;
    return SB_OK;
}

static sb_status compile(job *j, sb_error *err)
{
    const bool implicit = j->stepper == gsl_odeiv2_step_msbdf;
    g_autoptr(sb_ode_split) split = sb_ode_split_new(
        sb_case_graph(j->spec, "rhs"), implicit ? sb_case_graph(j->spec, "jacobian") : NULL);
    sb_graph packed = split->jacobian;
    const uint32_t columns = split->rhs.output_count + 1;
    g_autofree uint32_t *outputs = g_new(uint32_t, packed.output_count);
    j->entries = g_new(entry, packed.output_count);
    for (uint32_t i = 0; i < packed.output_count; i++) {
        if (packed.outputs[i] != SB_ZERO_NODE) {
            outputs[j->entry_count] = packed.outputs[i];
            j->entries[j->entry_count++] = (entry){i / columns, i % columns};
        }
    }
    packed.outputs = outputs;
    packed.output_count = j->entry_count;

    const sb_graph *const graphs[FUNCTIONS] = {&split->constants, &split->rhs, &packed};
    j->states = split->rhs.output_count;
    j->parameters = split->constants.input_count;
    j->arguments = split->rhs.input_count;
    return sb_peer_compile(graphs, FUNCTIONS, SB_F64, j->functions, &j->code, err);
}

static sb_status create(void *device, const sb_case *spec, void **created, sb_error *err)
{
    const sb_host *host = device;
    job j = {
        .spec = spec,
        .rtol = sb_case_setting(spec, "rtol", 0),
        .atol = sb_case_setting(spec, "atol", 0),
        .fixed_step = sb_case_setting(spec, "fixed_step", 0),
        .max_steps = (int32_t)sb_case_setting(spec, "max_steps", 0),
        .start = sb_case_input(spec, "start")->data,
        .values = sb_case_input(spec, "parameters")->data,
        .first_step = sb_case_input(spec, "first_step")->data,
        .times = sb_case_input(spec, "event_times")->data,
        .amounts = sb_case_input(spec, "event_amounts")->data,
        .actions = sb_case_input(spec, "event_actions")->data,
        .first_event = sb_case_input(spec, "first_event")->data,
        .first_row = sb_case_input(spec, "first_row")->data,
        .recorded = sb_case_output(spec, "states")->data,
        .status = sb_case_output(spec, "status")->data,
        .attempts = sb_case_output(spec, "attempts")->data,
    };
    sb_status status = sb_peer_threads(spec, &j.threads, err);
    if (status == SB_OK)
        status = choose_stepper(&j, err);
    if (status == SB_OK)
        status = compile(&j, err);
    if (status != SB_OK) {
        g_free(j.entries);
        return status;
    }
    host->metric(host, "threads", j.threads);
    *created = g_memdup2(&j, sizeof j);
    return SB_OK;
}

static sb_status run(void *handle, G_GNUC_UNUSED double *device_time_s, G_GNUC_UNUSED sb_error *err)
{
    job *j = handle;
    sb_peer_batch(j->threads, j->spec->size, solve_range, j);
    return SB_OK;
}

static sb_status flush_cache(void *handle, G_GNUC_UNUSED sb_error *err)
{
    const job *j = handle;
    sb_peer_settle(j->threads);
    return SB_OK;
}

static void release(void *handle)
{
    job *j = handle;
    sb_peer_code_free(j->code);
    g_free(j->entries);
    g_free(j);
}

static sb_status open_gsl(const sb_host *host, const char *selector, void **device, sb_error *err)
{
    (void)gsl_set_error_handler_off();
    g_autofree char *library = g_strconcat("GSL ", gsl_version, NULL);
    return sb_peer_open(host, selector, library, device, err);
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
        .struct_size = sizeof backend,
        .abi_major = SB_ABI_MAJOR,
        .name = "gsl",
        .summary = "the GNU Scientific Library's integrators",
        .flags = SB_BACKEND_PEER,
        .method_count = SB_COUNT(methods),
        .methods = methods,
        .open = open_gsl,
        .close = sb_peer_close,
        .create = create,
        .run = run,
        .release = release,
        .flush_cache = flush_cache,
    };
    return &backend;
}
