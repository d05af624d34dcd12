/* KINSOL, with a fresh Jacobian at every step: for small systems that is quicker than its default
 * of one in ten. Its test of the residual, with no scaling, is the family's. */
#include "sundials.h"

#include <float.h>
#include <kinsol/kinsol.h>
#include <math.h>

enum { RESIDUAL, JACOBIAN, FUNCTIONS };

typedef struct solver {
    algebra algebra;
    void *kinsol;
    N_Vector ones;
    sb_kit_function *functions[FUNCTIONS];
    size_t n, inputs;
    double reals[]; /* The inputs of the graphs: a point, and the system's parameters. */
} solver;

static const double *inputs_at(solver *s, N_Vector x)
{
    for (size_t i = 0; i < s->n; i++)
        s->reals[i] = NV_Ith_S(x, i);
    return s->reals;
}

/* A positive result makes KINSOL try a shorter step. */
static int residual(N_Vector x, N_Vector f, void *context)
{
    solver *s = context;
    s->functions[RESIDUAL](inputs_at(s, x), NV_DATA_S(f));
    double sum = 0;
    for (size_t i = 0; i < s->n; i++)
        sum += NV_Ith_S(f, i) * NV_Ith_S(f, i) + NV_Ith_S(x, i);
    return !isfinite(sum);
}

static int jacobian(N_Vector x, SB_UNUSED N_Vector f, SUNMatrix matrix, void *context,
                    SB_UNUSED N_Vector one, SB_UNUSED N_Vector two)
{
    solver *s = context;
    s->functions[JACOBIAN](inputs_at(s, x), SM_DATA_D(matrix));
    return 0;
}

static sb_nonlinear_status search(sb_kit_system *system)
{
    solver *s = system->work;
    memcpy(s->reals, system->x, s->inputs * sizeof(double));
    const int result = KINSol(s->kinsol, s->algebra.vector, KIN_LINESEARCH, s->ones, s->ones);
    long iterations = 0;
    KINGetNumNonlinSolvIters(s->kinsol, &iterations);
    system->iterations = (int32_t)iterations;
    switch (result) {
    case KIN_SUCCESS:
    case KIN_INITIAL_GUESS_OK:
        return SB_NONLINEAR_SOLVED;
    case KIN_MAXITER_REACHED:
        return SB_NONLINEAR_MAX_ITERATIONS;
    case KIN_LSETUP_FAIL:
        return SB_NONLINEAR_SINGULAR;
    case KIN_FIRST_SYSFUNC_ERR:
    case KIN_REPTD_SYSFUNC_ERR:
    case KIN_SYSFUNC_FAIL:
        return SB_NONLINEAR_NOT_FINITE;
    default:
        return SB_NONLINEAR_STALLED;
    }
}

static void solver_clear(void *memory)
{
    solver *s = memory;
    KINFree(&s->kinsol);
    N_VDestroy(s->ones);
}

static bool solver_init(sb_kit_nonlinear *batch, sb_kit_system *system)
{
    solver *s = system->work;
    s->n = batch->n;
    if (!algebra_init(&s->algebra, &batch->job, batch->n, system->x))
        return false;
    sb_kit_defer(&batch->job, solver_clear, s);
    s->kinsol = KINCreate(s->algebra.context);
    s->ones = N_VClone(s->algebra.vector);
    if (s->kinsol == NULL || s->ones == NULL)
        return false;
    N_VConst(1, s->ones);
    return KINSetErrFile(s->kinsol, NULL) == 0 &&
           KINInit(s->kinsol, residual, s->algebra.vector) == 0 &&
           KINSetUserData(s->kinsol, s) == 0 &&
           KINSetLinearSolver(s->kinsol, s->algebra.linear, s->algebra.matrix) == 0 &&
           KINSetJacFn(s->kinsol, jacobian) == 0 && KINSetMaxSetupCalls(s->kinsol, 1) == 0 &&
           KINSetFuncNormTol(s->kinsol, fmax(batch->tolerance, DBL_MIN)) == 0 &&
           KINSetScaledStepTol(s->kinsol, DBL_EPSILON) == 0 &&
           KINSetNumMaxIters(s->kinsol, batch->max_iterations) == 0;
}

static sb_status set_up(void *job, unsigned thread, sb_error *err)
{
    sb_kit_nonlinear *batch = job;
    if (!solver_init(batch, batch->systems[thread]))
        return sb_fail(err, SB_ERR_FAILED, "KINSOL could not be set up");
    return SB_OK;
}

sb_status kinsol_create(const sb_host *host, const sb_case *spec, void **job, sb_error *err)
{
    const sb_graph *f = sb_case_graph(spec, "residual");
    const uint32_t n = f->output_count;
    sb_status status = sb_kit_nonlinear_new(
        host, spec, sizeof(solver) + f->input_count * sizeof(double), job, err);
    if (status != SB_OK)
        return status;
    const sb_graph *const graphs[FUNCTIONS] = {
        f, sb_kit_block(*job, sb_case_graph(spec, "jacobian"), n, n, 1, n, n)};
    solver first = {.inputs = f->input_count};
    status = sb_kit_compile(*job, graphs, FUNCTIONS, first.functions, err);
    sb_kit_nonlinear *batch = *job;
    batch->search = search;
    for (unsigned thread = 0; thread < batch->job.threads; thread++)
        *(solver *)batch->systems[thread]->work = first;
    return status == SB_OK ? sb_kit_each_thread(*job, set_up, err) : status;
}
