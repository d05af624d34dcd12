/* Judging a solution. Its residual shows whether the solver met its tolerance. That is not enough:
 * on a fine mesh, or beside a better conductor, a large error leaves a residual that rounding
 * hides. So the verifier also solves for the error itself. */
#include "families/fem/fem.h"

#include "families/fem/network.h"

#include <math.h>

/* A solution that is off by this share has no digit right. */
#define GROSS_ERROR 0.1

/* Norms over the free rows: of the residual, of the first guess's, and of the terms in them. */
typedef struct residuals {
    double last, first, terms;
} residuals;

static residuals measure_residuals(const sb_fem_system *system, const sb_array *solution)
{
    const sb_fem *fem = &system->fem;
    const sb_fem_reference *r = &system->reference;
    long double lasts = 0, firsts = 0, all_terms = 0;
    for (int32_t row = 0; row < fem->node_count; row++) {
        if (system->fixed[row])
            continue;
        double last = r->load[row], first = last, terms = 0, diagonal = 1;
        for (int32_t at = fem->row_starts[row]; at < fem->row_starts[row + 1]; at++) {
            const size_t column = (size_t)fem->columns[at];
            const double term = r->stiffness[at] * sb_array_get(solution, column);
            last -= term;
            first -= r->stiffness[at] * sb_array_get(system->boundary, column);
            terms += fabs(term);
            diagonal = fem->columns[at] == row ? r->stiffness[at] : diagonal;
        }
        terms = terms * (r->row_scale[row] * r->row_scale[row] / diagonal) + r->load_scale[row];
        lasts += (long double)last * last;
        firsts += (long double)first * first;
        all_terms += (long double)terms * terms;
    }
    return (residuals){(double)sqrtl(lasts), (double)sqrtl(firsts), (double)sqrtl(all_terms)};
}

SB_PRINTF(3, 4)
static void conclude(sb_verdict *verdict, sb_outcome outcome, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(verdict->message, sizeof verdict->message, format, arguments);
    va_end(arguments);
    verdict->outcome = outcome;
}

/* The first node that is not finite, or is fixed and lacks its value; or -1. */
static int32_t find_bad_node(const sb_fem_system *system, const sb_array *solution)
{
    for (int32_t node = 0; node < system->fem.node_count; node++) {
        const double value = sb_array_get(solution, (size_t)node);
        if (!isfinite(value) ||
            (system->fixed[node] && value != sb_array_get(system->boundary, (size_t)node)))
            return node;
    }
    return -1;
}

/* The largest distance from the solution of K u = F, over that solution's largest value. NaN if it
 * cannot be found. */
static double estimate_error(const sb_fem_system *system, sb_network *network,
                             const sb_array *stiffness, const sb_array *load,
                             const sb_array *solution, bool use_diagonal, double *residual)
{
    const sb_fem *fem = &system->fem;
    for (int32_t row = 0; row < fem->node_count; row++) {
        const double level = use_diagonal ? 0 : sb_array_get(solution, (size_t)row);
        long double sum = sb_array_get(load, (size_t)row);
        for (int32_t at = fem->row_starts[row]; at < fem->row_starts[row + 1]; at++)
            sum -= (long double)sb_array_get(stiffness, (size_t)at) *
                   (sb_array_get(solution, (size_t)fem->columns[at]) - level);
        residual[row] = system->fixed[row] ? 0 : (double)sum;
    }
    const double *error = sb_network_solve(network, residual);
    if (!error)
        return (double)NAN;
    double worst = 0, size = 0;
    for (int32_t node = 0; node < fem->node_count; node++) {
        worst = fmax(worst, fabs(error[node]));
        size = fmax(size, fabs(sb_array_get(solution, (size_t)node) + error[node]));
    }
    return worst == 0 ? 0 : worst / size;
}

/* For a solution whose residual is acceptable. One that is inaccurate all the same is wrong only if
 * nothing excuses it: neither the tolerance that it was given, nor the rounding of its own K. */
static sb_status judge_error(const sb_fem_system *system, const sb_case *spec, bool met_tolerance,
                             sb_verdict *verdict, sb_error *err)
{
    const sb_fem_reference *r = &system->reference;
    g_autoptr(sb_network) network = sb_network_new(&system->fem, r->stiffness, system->fixed, err);
    g_autofree double *work = sb_fem_alloc((size_t)system->fem.node_count, sizeof *work, err);
    if (!network || !work)
        return SB_ERR_MEMORY;
    const sb_array *solution = sb_case_output(spec, "solution");
    const sb_array stiffness = {.type = SB_F64, .data = r->stiffness};
    const sb_array load = {.type = SB_F64, .data = r->load};
    const double error = estimate_error(system, network, &stiffness, &load, solution, false, work);
    const double limit = sqrt(MAX(system->tolerance, verdict->limit));
    sb_metrics_set(verdict->metrics, "solution_error", error);
    sb_metrics_set(verdict->metrics, "solution_error_limit", limit);
    if (error <= limit)
        return SB_OK;

    const char *cure = solution->type == SB_F32 ? "lower -P tolerance, or use --precision f64"
                                                : "lower -P tolerance";
    if (isnan(error))
        conclude(verdict, SB_INCONCLUSIVE,
                 "the system is too ill-conditioned to estimate the solution's error");
    else if (met_tolerance || error < GROSS_ERROR ||
             !(estimate_error(system, network, sb_case_output(spec, "stiffness"),
                              sb_case_output(spec, "load"), solution, true, work) >= GROSS_ERROR))
        conclude(verdict, SB_INCONCLUSIVE,
                 "the residual is small, yet the solution is off by %.2g of its size, and %.2g is "
                 "allowed: %s",
                 error, limit, cure);
    else
        conclude(verdict, SB_WRONG, "the solution is off by %.2g of its size, and %.2g is allowed",
                 error, limit);
    return SB_OK;
}

sb_status sb_fem_verify_solution(const sb_fem_system *system, const sb_case *spec,
                                 sb_verdict *verdict, sb_error *err)
{
    const sb_array *solution = sb_case_output(spec, "solution");
    const int status = (int)sb_array_get(sb_case_output(spec, "status"), 0);
    const int iterations = (int)sb_array_get(sb_case_output(spec, "iterations"), 0);
    const residuals norms = measure_residuals(system, solution);
    const double first = norms.first > 0 ? norms.first : 1, residual = norms.last / first;
    const double limit = (system->tolerance * norms.first + verdict->limit * norms.terms) / first;
    sb_metrics_set(verdict->metrics, "iterations", iterations);
    sb_metrics_set(verdict->metrics, "residual", residual);
    sb_metrics_set(verdict->metrics, "residual_limit", limit);

    const int32_t bad = find_bad_node(system, solution);
    if (status == SB_FEM_MAX_ITERATIONS)
        conclude(verdict, SB_UNSOLVED,
                 "the residual is %.3g after %d iterations: raise -P max_iterations", residual,
                 iterations);
    else if (status == SB_FEM_STALLED)
        conclude(verdict, SB_UNSOLVED, "the residual stalled at %.3g after %d iterations", residual,
                 iterations);
    else if (status != SB_FEM_SOLVED || iterations < 0)
        conclude(verdict, SB_WRONG, "the solve has status %d and %d iterations", status,
                 iterations);
    else if (bad >= 0)
        conclude(verdict, SB_WRONG, "u(%d) is %.17g, which is not %s", bad + 1,
                 sb_array_get(solution, (size_t)bad),
                 system->fixed[bad] ? "its boundary value" : "finite");
    else if (!(residual <= limit))
        conclude(verdict, SB_WRONG, "the solution leaves a residual of %.3g, and %.3g is allowed",
                 residual, limit);
    if (verdict->outcome != SB_PASS)
        return SB_OK;
    if (system->problem->fields[SB_FEM_EXACT] && !system->originals)
        sb_metrics_set(verdict->metrics, "l2_error", sb_fem_l2_error(system, solution));
    return judge_error(system, spec, residual <= system->tolerance, verdict, err);
}
