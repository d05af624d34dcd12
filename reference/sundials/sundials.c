/* SUNDIALS as a peer: CVODE and KINSOL, with exact dense Jacobians, an item at a time on each
 * thread. */
#include "sundials.h"

static void algebra_clear(void *memory)
{
    algebra *own = memory;
    SUNLinSolFree(own->linear);
    SUNMatDestroy(own->matrix);
    N_VDestroy(own->vector);
    SUNContext_Free(&own->context);
}

bool algebra_init(algebra *own, sb_kit_job *job, size_t n, double *values)
{
    if (SUNContext_Create(NULL, &own->context) != 0)
        return false;
    sb_kit_defer(job, algebra_clear, own);
    own->vector = N_VMake_Serial((sunindextype)n, values, own->context);
    own->matrix = SUNDenseMatrix((sunindextype)n, (sunindextype)n, own->context);
    if (own->vector == NULL || own->matrix == NULL)
        return false;
    N_VEnableFusedOps_Serial(own->vector, SUNTRUE);
    own->linear = SUNLinSol_Dense(own->vector, own->matrix, own->context);
    return own->linear != NULL;
}

static bool is_ode(const sb_case *spec)
{
    return strcmp(spec->family, "ode") == 0;
}

static sb_status create(void *device, const sb_case *spec, void **job, sb_error *err)
{
    return (is_ode(spec) ? cvode_create : kinsol_create)(device, spec, job, err);
}

static sb_status run(void *job, double *device_time_s, sb_error *err)
{
    const sb_case *spec = ((const sb_kit_job *)job)->spec;
    return (is_ode(spec) ? sb_kit_ode_run : sb_kit_nonlinear_run)(job, device_time_s, err);
}

static sb_status open_sundials(const sb_host *host, const char *selector, void **device,
                               sb_error *err)
{
    host->fact(host, "library", "SUNDIALS " SUNDIALS_VERSION);
    return sb_kit_open(host, selector, device, err);
}

const sb_backend *solvebench_backend(void)
{
    static const sb_method methods[] = {
        {"ode", "cvode", SB_F64, SB_METHOD_DEFAULT, "threads",
         "BDF with Newton's method for a stiff model, and otherwise Adams with fixed points"},
        {"nonlinear", "kinsol", SB_F64, SB_METHOD_DEFAULT, "threads",
         "Newton's method with a line search"},
    };
    static const sb_backend backend = {
        SB_KIT_SLOTS,
        .name = "sundials",
        .summary = "CVODE and KINSOL",
        .flags = SB_BACKEND_PEER,
        .method_count = SB_COUNT(methods),
        .methods = methods,
        .open = open_sundials,
        .create = create,
        .run = run,
    };
    return &backend;
}
