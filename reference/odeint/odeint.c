/* Boost.odeint as a peer. Its steppers are templates, so each case compiles one with the model
 * inlined and the number of states a constant, as a user's own program would. */
#include "../band.h"
#include "stretch.h"

#include <boost/version.hpp>

enum { MOST_STATES = 64 };

static const char explicit_source[] = {
#include "explicit.inc"
};
static const char rosenbrock_source[] = {
#include "rosenbrock.inc"
};

/* Vectors cost more in stalls than they save, at these sizes. */
static const char flags[] = "-O3 -DNDEBUG -fno-signed-zeros -fno-tree-vectorize";

static sb_ode_status advance(sb_kit_task *task, double stop)
{
    const sb_kit_ode *ode = task->ode;
    stretch way = {
        .t = task->t,
        .h = task->h,
        .stop = stop,
        .y = task->y,
        .slope = task->work,
        .constants = task->in + 1 + ode->n,
        .rtol = ode->rtol,
        .atol = ode->atol,
        .attempts = task->attempts,
        .max_steps = ode->max_steps,
        .restart = task->restart,
    };
    const int status = (*(integrator **)ode->own)(&way);
    task->h = way.h;
    task->attempts = way.attempts;
    task->evaluations += way.evaluations;
    return (sb_ode_status)status;
}

static const char *derivatives(sb_kit_ode *ode)
{
    sb_kit_job *job = &ode->job;
    const uint32_t n = (uint32_t)ode->n;
    const sb_graph *by_time = sb_kit_block(job, ode->jacobian, 0, n, n + 1, 1, 1);
    const sb_graph *by_states = sb_kit_block(job, ode->jacobian, 1, n, n + 1, n, 1);
    bool depends_on_time = false;
    for (uint32_t i = 0; i < n; i++)
        depends_on_time |= by_time->outputs[i] != SB_ZERO_NODE;
    return sb_kit_format(job, "%s#define DEPENDS_ON_TIME %d\n%s%s",
                         band_definitions(job, by_states, (int)n), depends_on_time,
                         sb_kit_source(job, by_states, "by_states", SB_KIT_CXX),
                         sb_kit_source(job, by_time, "by_time", SB_KIT_CXX));
}

static sb_status compile(sb_kit_ode *ode, const char *method, bool implicit, sb_error *err)
{
    sb_kit_job *job = &ode->job;
    const char *source = sb_kit_format(
        job,
        "/* Boost " BOOST_LIB_VERSION " */\n"
        "#define RK78 %d\n#define RODAS4 %d\n#define FIXED_STEP %d\n#define SIZE %zu\n"
        "enum { CONSTANTS = %zu, OK = %d, MAX_STEPS = %d, STEP_UNDERFLOW = %d };\n%s%s%s",
        strcmp(method, "rk78") == 0, strcmp(method, "rodas4") == 0, ode->fixed_step > 0, ode->n,
        ode->rhs->input_count - 1 - ode->n, SB_ODE_OK, SB_ODE_MAX_STEPS, SB_ODE_STEP_UNDERFLOW,
        sb_kit_source(job, ode->rhs, "rhs", SB_KIT_CXX), implicit ? derivatives(ode) : "",
        implicit ? rosenbrock_source : explicit_source);
    ode->own = sb_kit_alloc(job, 1, sizeof(integrator *));
    return sb_kit_build(job, SB_KIT_CXX, source, flags, "integrate", ode->own, err);
}

static sb_status create(void *device, const sb_case *spec, void **job, sb_error *err)
{
    const size_t n = sb_case_input(spec, "start")->rows;
    if (n > MOST_STATES)
        return sb_fail(err, SB_ERR_UNSUPPORTED, "it inlines at most %d states", MOST_STATES);
    const sb_status status = sb_kit_ode_new(device, spec, n * sizeof(double), job, err);
    if (status != SB_OK)
        return status;
    sb_kit_ode *ode = *job;
    const char *method = spec->method;
    if (strcmp(method, "auto") == 0)
        method = ode->stiff                                 ? "rodas4"
                 : ode->rtol < 1e-7 && ode->fixed_step == 0 ? "rk78"
                                                            : "dopri5";
    const bool implicit = strcmp(method, "rodas4") == 0 || strcmp(method, "rosenbrock4") == 0;
    if (ode->stiff && !implicit)
        return sb_fail(err, SB_ERR_UNSUPPORTED, "%s is explicit, and the model is stiff", method);
    if (implicit && (!ode->stiff || ode->fixed_step > 0))
        return sb_fail(err, SB_ERR_UNSUPPORTED, "%s is for stiff models, with adaptive steps",
                       method);
    ode->advance = advance;
    return compile(ode, method, implicit, err);
}

static sb_status open_odeint(const sb_host *host, const char *selector, void **device,
                             sb_error *err)
{
    host->fact(host, "library", "Boost " BOOST_LIB_VERSION);
    return sb_kit_open(host, selector, device, err);
}

const sb_backend *solvebench_backend(void)
{
    static const sb_method methods[] = {
        {"ode", "auto", SB_F64, SB_METHOD_DEFAULT, "threads",
         "rodas4 for a stiff model, rk78 if rtol is below 1e-7, and otherwise dopri5"},
        {"ode", "dopri5", SB_F64, 0, "threads", "Dormand and Prince's 5(4) pair"},
        {"ode", "rk78", SB_F64, 0, "threads", "Fehlberg's 8(7) pair"},
        {"ode", "rosenbrock4", SB_F64, 0, "threads", "a Rosenbrock method of order 4, on uBLAS"},
        {"ode", "rodas4", SB_F64, 0, "threads", "rosenbrock4 on arrays of a fixed size"},
    };
    static const sb_backend backend = {
        SB_KIT_SLOTS,
        .name = "odeint",
        .summary = "Boost's integrators, with the model inlined",
        .flags = SB_BACKEND_PEER,
        .method_count = SB_COUNT(methods),
        .methods = methods,
        .open = open_odeint,
        .create = create,
        .run = sb_kit_ode_run,
    };
    return &backend;
}
