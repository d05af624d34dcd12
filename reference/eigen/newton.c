#include "../band.h"
#include "eigen.h"

enum { MOST_UNKNOWNS = 64 };

static const char newton_source[] = {
#include "newton.inc"
};

/* At these sizes vectors cost more in stalls than they save. */
static const char flags[] =
    EIGEN_FLAGS " -O3 -fno-signed-zeros -fno-tree-vectorize -DEIGEN_DONT_VECTORIZE";

typedef int compiled_search(double *in, double tolerance, int limit, int plain, int *iterations);

typedef struct method {
    sb_kit_entry *search;
    bool plain;
} method;

static sb_nonlinear_status search(sb_kit_system *system)
{
    const sb_kit_nonlinear *batch = system->batch;
    const method *own = batch->own;
    const int status = ((compiled_search *)own->search)(
        system->x, batch->tolerance, batch->max_iterations, own->plain, &system->iterations);
    return (sb_nonlinear_status)status;
}

sb_status newton_create(const sb_host *host, const sb_case *spec, void **job, sb_error *err)
{
    const uint32_t n = (uint32_t)sb_case_input(spec, "start")->rows;
    if (n > MOST_UNKNOWNS)
        return sb_fail(err, SB_ERR_UNSUPPORTED, "it inlines at most %d unknowns", MOST_UNKNOWNS);
    const sb_status status = sb_kit_nonlinear_new(host, spec, 0, job, err);
    if (status != SB_OK)
        return status;
    sb_kit_nonlinear *batch = *job;
    method *own = batch->own = sb_kit_alloc(*job, 1, sizeof *own);
    own->plain = strcmp(spec->method, "newton") == 0;
    batch->search = search;

    const sb_graph *jacobian = sb_case_graph(spec, "jacobian");
    const char *source = sb_kit_format(
        *job,
        "enum { INPUTS = %u, SOLVED = %d, MAX_ITERATIONS = %d, NOT_FINITE = %d, STALLED = %d };\n"
        "%s%s%s%s",
        jacobian->input_count, SB_NONLINEAR_SOLVED, SB_NONLINEAR_MAX_ITERATIONS,
        SB_NONLINEAR_NOT_FINITE, SB_NONLINEAR_STALLED,
        band_definitions(*job, sb_kit_block(*job, jacobian, n, n, n, n, 1), (int)n),
        sb_kit_source(*job, sb_case_graph(spec, "residual"), "residual", SB_KIT_CXX),
        sb_kit_source(*job, jacobian, "jacobian", SB_KIT_CXX), newton_source);
    return sb_kit_build(*job, SB_KIT_CXX, source, flags, "search", &own->search, err);
}
