/* Judging a solution: its residual against the reference, and its distance from an exact one. */
#include "families/fem/fem.h"

#include "model/eval.h"

#include <math.h>

enum { MOST_NODES = 7, MOST_POINTS = 125 };

/* Gauss-Legendre on [0, 1], by Newton's method on the recurrence. */
static void gauss(int count, double *nodes, double *weights)
{
    for (int i = 0; i < count; i++) {
        double x = cos(G_PI * (i + 0.75) / (count + 0.5)), slope = 1;
        for (int step = 0; step < 8; step++) {
            double value = 1, before = 0;
            for (int k = 1; k <= count; k++) {
                const double next = ((2 * k - 1) * x * value - (k - 1) * before) / k;
                before = value;
                value = next;
            }
            slope = count * (x * value - before) / (x * x - 1);
            x -= value / slope;
        }
        nodes[i] = (1 + x) / 2;
        weights[i] = 1 / ((1 - x * x) * slope * slope);
    }
}

typedef struct rule {
    int count;
    double weights[MOST_POINTS]; /* They sum to 1. */
    double barycentric[MOST_POINTS][4], basis[MOST_POINTS][SB_FEM_MOST_NODES];
} rule;

/* A product rule on the square or cube, collapsed onto the cell. It is exact to degree 2 p + 2. */
static rule *new_rule(const sb_element *element)
{
    const int d = element->dimension, m = element->order + d;
    double nodes[MOST_NODES], weights[MOST_NODES];
    gauss(m, nodes, weights);
    rule *r = g_new0(rule, 1);
    r->count = d == 2 ? m * m : m * m * m;
    for (int q = 0; q < r->count; q++) {
        double left = 1, weight = 1;
        for (int axis = 0, digits = q; axis < d; axis++, digits /= m) {
            r->barycentric[q][axis] = left * nodes[digits % m];
            weight *= (axis + 1) * left * weights[digits % m];
            left -= r->barycentric[q][axis];
        }
        r->barycentric[q][d] = left;
        r->weights[q] = weight;
        for (int i = 0; i < element->nodes; i++)
            r->basis[q][i] = sb_element_basis(element, i, r->barycentric[q]);
    }
    return r;
}

static double l2_error(const sb_fem_system *system, const sb_array *solution)
{
    const sb_fem *fem = &system->fem;
    g_autofree rule *r = new_rule(system->problem->element);
    g_autoptr(sb_evaluator) evaluator = sb_evaluator_new(system->problem->fields[SB_FEM_EXACT]);
    double sum = 0;
    for (int32_t cell = 0; cell < fem->cell_count; cell++) {
        const int32_t *nodes = sb_fem_cell(fem, cell);
        double x[3 * MOST_POINTS] = {0}, exact[MOST_POINTS], mean = 0;
        for (int c = 0; c <= fem->dimension; c++)
            for (int k = 0; k < 3; k++)
                for (int q = 0; q < r->count; q++)
                    x[k * MOST_POINTS + q] +=
                        r->barycentric[q][c] * system->points[3 * (ptrdiff_t)nodes[c] + k];
        sb_evaluate_batch(evaluator, (size_t)r->count, MOST_POINTS, x, exact);
        for (int q = 0; q < r->count; q++) {
            double error = -exact[q];
            for (int i = 0; i < fem->cell_nodes; i++)
                error += r->basis[q][i] * sb_array_get(solution, (size_t)nodes[i]);
            mean += r->weights[q] * error * error;
        }
        sum += mean * sb_geometry_of(system->coordinates, nodes, fem->dimension).measure;
    }
    return sqrt(sum);
}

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

void sb_fem_verify_solution(const sb_fem_system *system, const sb_case *spec, sb_verdict *verdict)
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
    else if (system->problem->fields[SB_FEM_EXACT])
        sb_metrics_set(verdict->metrics, "l2_error", l2_error(system, solution));
}
