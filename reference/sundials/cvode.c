/* CVODE steps past an observation and interpolates, as its manual advises, and restarts at a dose.
 */
#include "sundials.h"

#include <cvode/cvode.h>
#include <float.h>
#include <math.h>
#include <sunnonlinsol/sunnonlinsol_fixedpoint.h>

/* A multistep method advances with the very solution whose error it estimates. At the tolerances of
 * a Runge-Kutta pair its errors are tens of times larger, and fail the check. */
static const double BDF_TIGHTENING = 0.05, ADAMS_TIGHTENING = 0.02;

typedef struct solver {
    algebra algebra;
    void *cvode;
    SUNNonlinearSolver fixed_point;
    sb_kit_function *jacobian;
    long counted; /* The attempts since the last restart that the task has been charged. */
} solver;

/* A positive result makes CVODE try a shorter step. */
static int slope(double t, N_Vector y, N_Vector dydt, void *context)
{
    sb_kit_task *task = context;
    sb_kit_slope(task, t, NV_DATA_S(y), NV_DATA_S(dydt));
    double sum = 0;
    for (size_t i = 0; i < task->ode->n; i++)
        sum += NV_Ith_S(dydt, i);
    return !isfinite(sum);
}

static int jacobian(double t, N_Vector y, SB_UNUSED N_Vector dydt, SUNMatrix matrix, void *context,
                    SB_UNUSED N_Vector one, SB_UNUSED N_Vector two, SB_UNUSED N_Vector three)
{
    sb_kit_task *task = context;
    ((const solver *)task->work)
        ->jacobian(sb_kit_arguments(task, t, NV_DATA_S(y)), SM_DATA_D(matrix));
    return 0;
}

static long attempts_of(void *cvode)
{
    long steps = 0, rejected = 0, diverged = 0;
    CVodeGetNumSteps(cvode, &steps);
    CVodeGetNumErrTestFails(cvode, &rejected);
    CVodeGetNumStepSolveFails(cvode, &diverged);
    return steps + rejected + diverged;
}

/* With a first step of 0, CVODE estimates one. */
static void restart(sb_kit_task *task, double first_step)
{
    solver *s = task->work;
    CVodeReInit(s->cvode, task->t, s->algebra.vector);
    CVodeSetInitStep(s->cvode, first_step);
    s->counted = 0;
}

static sb_ode_status integrate(sb_kit_task *task, double stop)
{
    solver *s = task->work;
    if (task->attempts >= task->ode->max_steps)
        return SB_ODE_MAX_STEPS;
    CVodeSetMaxNumSteps(s->cvode, (long)(task->ode->max_steps - task->attempts));
    const int result = CVode(s->cvode, stop, s->algebra.vector, &task->t, CV_NORMAL);
    task->attempts -= s->counted;
    s->counted = attempts_of(s->cvode);
    task->attempts += s->counted;
    if (result >= 0 || result == CV_TOO_MUCH_WORK)
        return result >= 0 ? SB_ODE_OK : SB_ODE_MAX_STEPS;
    const bool in_model = result == CV_FIRST_RHSFUNC_ERR || result == CV_REPTD_RHSFUNC_ERR ||
                          result == CV_UNREC_RHSFUNC_ERR;
    return in_model ? SB_ODE_NOT_FINITE : SB_ODE_STEP_UNDERFLOW;
}

/* CVODE's estimate is never below the rounding error of the stop. So it has none for a stop that
 * near, and too long a one for a start that steep. Those get the harness's first step. */
static sb_ode_status advance(sb_kit_task *task, double stop)
{
    if (!task->restart)
        return integrate(task, stop);
    const double start = task->t;
    if (stop - start >= 100 * DBL_EPSILON * fabs(stop)) {
        restart(task, 0);
        const sb_ode_status status = integrate(task, stop);
        if (status == SB_ODE_OK || task->t != start)
            return status;
    }
    restart(task, task->h);
    return integrate(task, stop);
}

static void solver_clear(void *memory)
{
    solver *s = memory;
    CVodeFree(&s->cvode);
    SUNNonlinSolFree(s->fixed_point);
}

static bool solver_init(sb_kit_ode *ode, sb_kit_task *task)
{
    solver *s = task->work;
    if (!algebra_init(&s->algebra, &ode->job, ode->n, task->y))
        return false;
    sb_kit_defer(&ode->job, solver_clear, s);
    s->cvode = CVodeCreate(ode->stiff ? CV_BDF : CV_ADAMS, s->algebra.context);
    const double tightening = ode->stiff ? BDF_TIGHTENING : ADAMS_TIGHTENING;
    if (s->cvode == NULL || CVodeSetErrFile(s->cvode, NULL) != 0 ||
        CVodeInit(s->cvode, slope, 0, s->algebra.vector) != 0 ||
        CVodeSetUserData(s->cvode, task) != 0 ||
        CVodeSStolerances(s->cvode, fmax(tightening * ode->rtol, 8 * DBL_EPSILON),
                          fmax(tightening * ode->atol, DBL_MIN)) != 0)
        return false;
    if (ode->stiff)
        return CVodeSetLinearSolver(s->cvode, s->algebra.linear, s->algebra.matrix) == 0 &&
               CVodeSetJacFn(s->cvode, jacobian) == 0;
    s->fixed_point = SUNNonlinSol_FixedPoint(s->algebra.vector, 0, s->algebra.context);
    return CVodeSetNonlinearSolver(s->cvode, s->fixed_point) == 0;
}

static sb_status set_up(void *job, unsigned thread, sb_error *err)
{
    sb_kit_ode *ode = job;
    if (!solver_init(ode, ode->tasks[thread]))
        return sb_fail(err, SB_ERR_FAILED, "CVODE could not be set up");
    return SB_OK;
}

sb_status cvode_create(const sb_host *host, const sb_case *spec, void **job, sb_error *err)
{
    if (sb_case_setting(spec, "fixed_step", 0) > 0)
        return sb_fail(err, SB_ERR_UNSUPPORTED, "CVODE takes no fixed step");
    sb_status status = sb_kit_ode_new(host, spec, sizeof(solver), job, err);
    sb_kit_ode *ode = *job;
    sb_kit_function *compiled = NULL;
    if (status == SB_OK && ode->stiff) {
        const uint32_t n = (uint32_t)ode->n;
        const sb_graph *by_columns = sb_kit_block(*job, ode->jacobian, 1, n, 1, n, n + 1);
        status = sb_kit_compile(*job, &by_columns, 1, &compiled, err);
    }
    ode->advance = advance;
    for (unsigned thread = 0; status == SB_OK && thread < ode->job.threads; thread++)
        ((solver *)ode->tasks[thread]->work)->jacobian = compiled;
    return status == SB_OK ? sb_kit_each_thread(*job, set_up, err) : status;
}
