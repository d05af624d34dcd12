/* The distance of a solution from the problem's exact one, by quadrature. */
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

double sb_fem_l2_error(const sb_fem_system *system, const sb_array *solution)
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
