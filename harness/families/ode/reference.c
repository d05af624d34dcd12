#include "families/ode/reference.h"

#include "families/ode/integrator.h"

#include <math.h>

enum {
    SPARE_ATTEMPTS = 100000,
    PROBES = 16,
    /* A state that is only rounding error has no digits to follow, so a probe may give up. */
    PROBE_ATTEMPTS_FOR_EACH = 4,
    SPARE_PROBE_ATTEMPTS = 2000
};

/* A probe matters if it moves an observation by this share of error_limit. */
static const double NOTABLE_SHARE = 0.01;

sb_ode_solution *sb_ode_solution_new(const sb_ode_batch *batch, size_t task, size_t rows)
{
    sb_ode_solution *solution =
        g_try_malloc(sizeof *solution + rows * batch->model->states * sizeof(double));
    if (solution != NULL)
        *solution = (sb_ode_solution){.task = task, .wanted = rows};
    return solution;
}

static bool changes_it(const sb_ode_batch *batch, const sb_ode_solution *probe,
                       const sb_ode_solution *first)
{
    for (size_t i = 0; i < MIN(probe->reached, first->reached) * batch->model->states; i++) {
        const double tolerance = batch->atol + batch->rtol * fabs(probe->states[i]);
        if (fabs(probe->states[i] - first->states[i]) >
            MAX(1, NOTABLE_SHARE * batch->model->error_limit) * tolerance)
            return true;
    }
    return probe->reached > first->reached;
}

static int most_regrown_first(const void *a, const void *b)
{
    const double x = (*(sb_ode_solution *const *)a)->regrowth,
                 y = (*(sb_ode_solution *const *)b)->regrowth;
    return (x < y) - (x > y);
}

/* Following every decay to its end would cost several times as much, so a few tasks try it: the
 * likeliest to need it, and others down to the least likely. */
static bool depth_matters(const sb_ode_batch *batch, GPtrArray *submerged, sb_ode_effort effort)
{
    g_ptr_array_sort(submerged, most_regrown_first);
    const size_t count = MIN(PROBES, submerged->len);
    const sb_ode_solution *firsts[PROBES];
    g_autoptr(GPtrArray) probes = g_ptr_array_new_with_free_func(g_free);
    int64_t attempts = 0;
    for (size_t i = 0; i < count; i++) {
        firsts[i] = submerged->pdata[i * (submerged->len - 1) / MAX(count - 1, 1)];
        sb_ode_solution *probe = sb_ode_solution_new(batch, firsts[i]->task, firsts[i]->wanted);
        if (probe == NULL)
            return true;
        g_ptr_array_add(probes, probe);
        attempts = MAX(attempts, firsts[i]->attempts);
    }
    effort.most_attempts = (double)(PROBE_ATTEMPTS_FOR_EACH * attempts + SPARE_PROBE_ATTEMPTS);
    effort.persists = true;
    sb_ode_integrate(batch, (void *)probes->pdata, count, effort);
    for (size_t i = 0; i < count; i++)
        if (changes_it(batch, probes->pdata[i], firsts[i]))
            return true;
    return false;
}

void sb_ode_reference_solve(const sb_ode_batch *batch, sb_ode_solution *const *solutions,
                            size_t count, double tightening)
{
    const double rtol = MAX(tightening * batch->rtol, 1e-14);
    sb_ode_effort effort = {.rtol = rtol,
                            .atol = batch->atol * MIN(1, rtol / batch->rtol),
                            .most_attempts = 2 * batch->model->max_steps + SPARE_ATTEMPTS};
    sb_ode_integrate(batch, solutions, count, effort);

    g_autoptr(GPtrArray) submerged = g_ptr_array_new();
    for (size_t i = 0; i < count; i++)
        if (solutions[i]->submerged && solutions[i]->halt <= SB_ODE_SINGULAR)
            g_ptr_array_add(submerged, solutions[i]);
    effort.deep = true;
    if (submerged->len > 0 && depth_matters(batch, submerged, effort))
        sb_ode_integrate(batch, (void *)submerged->pdata, submerged->len, effort);
}
