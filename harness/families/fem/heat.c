/* A source that jumps between materials, and a flux through the boundary, as the input `source`.
 *
 * A backend forms the load as M f, from a value of f at each node and the mass matrix M. Neither of
 * these is such an f. But M is invertible, so there is an f whose load is exactly theirs, and every
 * backend can take the problem as it takes any other. M is well conditioned once it is scaled by
 * its diagonal, so conjugate gradients find that f to rounding in a few dozen steps. */
#include "families/fem/fem.h"

#include <math.h>

enum { MOST_STEPS = 2000, VECTORS = 4 };

static double side_measure(const sb_fem_system *system, sb_fem_side side)
{
    const int32_t *nodes = sb_fem_cell(&system->fem, side.cell);
    int32_t corners[4] = {0};
    int count = 0;
    for (int c = 0; c <= system->fem.dimension; c++)
        if (side.corners >> c & 1)
            corners[count++] = nodes[c];
    if (count > 2)
        return sb_geometry_of(system->coordinates, corners, count - 1).measure;
    const size_t space = system->coordinates->cols;
    double length = 0;
    for (size_t k = 0; k < space; k++)
        length =
            hypot(length, sb_array_get(system->coordinates, (size_t)corners[1] * space + k) -
                              sb_array_get(system->coordinates, (size_t)corners[0] * space + k));
    return length;
}

void sb_fem_add_heat(const sb_fem_system *system, sb_fem_side side, const double *density,
                     double *heat)
{
    const sb_element *element = system->problem->element;
    const int32_t *nodes = sb_fem_cell(&system->fem, side.cell);
    const int n = element->nodes, missing = __builtin_ctz(~side.corners);
    const double *mass =
        missing > element->dimension ? element->mass : element->facet_mass[missing];
    const double measure = side_measure(system, side);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            heat[nodes[i]] += measure * mass[i * n + j] * density[j];
}

static void apply_mass(const sb_fem_system *system, const double *measures, const double *x,
                       double *y)
{
    const int n = system->fem.cell_nodes;
    const double *mass = system->problem->element->mass;
    memset(y, 0, (size_t)system->fem.node_count * sizeof *y);
    for (int32_t cell = 0; cell < system->fem.cell_count; cell++) {
        const int32_t *nodes = sb_fem_cell(&system->fem, cell);
        for (int i = 0; i < n; i++) {
            double sum = 0;
            for (int j = 0; j < n; j++)
                sum += mass[i * n + j] * x[nodes[j]];
            y[nodes[i]] += measures[cell] * sum;
        }
    }
}

static void find_diagonal(const sb_fem_system *system, double *measures, double *diagonal)
{
    const int n = system->fem.cell_nodes;
    for (int32_t cell = 0; cell < system->fem.cell_count; cell++) {
        const int32_t *nodes = sb_fem_cell(&system->fem, cell);
        measures[cell] = sb_geometry_of(system->coordinates, nodes, system->fem.dimension).measure;
        for (int i = 0; i < n; i++)
            diagonal[nodes[i]] += measures[cell] * system->problem->element->mass[i * n + i];
    }
}

sb_status sb_fem_spread_heat(const sb_fem_system *system, double *heat, sb_error *err)
{
    const size_t count = (size_t)system->fem.node_count;
    g_autofree double *measures = sb_fem_alloc((size_t)system->fem.cell_count, sizeof(double), err);
    g_autofree double *diagonal = sb_fem_alloc(count, VECTORS * sizeof(double), err);
    if (!measures || !diagonal)
        return SB_ERR_MEMORY;
    double *r = diagonal + count, *p = r + count, *q = p + count, size = 0;
    find_diagonal(system, measures, diagonal);
    for (size_t i = 0; i < count; i++)
        size = fmax(size, fabs(heat[i]));
    for (size_t i = 0; size > 0 && i < count; i++) {
        r[i] = heat[i] / size;
        heat[i] = 0;
    }
    double first = 0, last = 0;
    for (int step = 0; step < MOST_STEPS; step++) {
        double left = 0, energy = 0;
        for (size_t i = 0; i < count; i++)
            left += r[i] * r[i] / diagonal[i];
        first = step == 0 ? left : first;
        if (left <= 1e-36 * first)
            return SB_OK;
        for (size_t i = 0; i < count; i++)
            p[i] = r[i] / diagonal[i] + (step == 0 ? 0 : left / last) * p[i];
        apply_mass(system, measures, p, q);
        for (size_t i = 0; i < count; i++)
            energy += p[i] * q[i];
        for (size_t i = 0; i < count; i++) {
            heat[i] += size * (left / energy) * p[i];
            r[i] -= left / energy * q[i];
        }
        last = left;
    }
    return sb_fail(err, SB_ERR_FAILED, "the source and flux could not be put on the nodes");
}
