/* From a problem's fields, whole or by group, to the inputs conductivity, source, fixed and
 * boundary. */
#include "families/fem/fem.h"

#include "model/eval.h"
#include "model/script.h"

#include <math.h>

enum { BLOCK = 256 };

/* Why a facet of a cell needs nothing more. Each is shifted by the facet's opposite corner. */
enum { FIXED_FACET = 1, HEATED_FACET = 1 << 4 };

typedef struct filler {
    sb_fem_system *system;
    const sb_fem_problem *problem;
    const sb_fem_locator *locator;
    const uint8_t *exposed;
    uint8_t *facets;
    sb_type precision;
    GArray *sides;
    double *heat; /* The load of a source by groups, and of a flux. */
} filler;

/* ---- Values ---- */

static sb_status check_value(const filler *f, sb_fem_field field, double value, const double *x,
                             sb_error *err)
{
    const bool positive = field == SB_FEM_CONDUCTIVITY;
    /* Kernels form the fourth power of a length, times a coefficient. */
    const double most = f->precision == SB_F64 ? 1e100 : 1e12, least = positive ? 1 / most : -most;
    if (value >= least && value <= most)
        return SB_OK;
    const char *name = sb_fem_field_names[field];
    if (!isfinite(value) || (positive && value <= 0))
        return sb_script_fail(f->problem->script, name, err,
                              "%s is %g at (%g, %g, %g): it must be %s", name, value, x[0], x[1],
                              x[2], positive ? "positive and finite" : "finite");
    return sb_script_fail(f->problem->script, name, err,
                          "%s is %g at (%g, %g, %g), and %s takes %g to %g: %s", name, value, x[0],
                          x[1], x[2], sb_type_name(f->precision), least, most,
                          sb_fem_remedy(f->precision));
}

/* At up to BLOCK points, each with its x, y and z together. */
static sb_status evaluate(const filler *f, sb_fem_field field, sb_evaluator *evaluator,
                          const double *points, size_t count, double *values, sb_error *err)
{
    double x[3 * BLOCK];
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < 3; k++)
            x[k * BLOCK + i] = points[3 * i + k];
    sb_evaluate_batch(evaluator, count, BLOCK, x, values);
    for (size_t i = 0; i < count; i++)
        SB_TRY(check_value(f, field, values[i], points + 3 * i, err));
    return SB_OK;
}

static bool is_on_side(const sb_element *element, int node, sb_fem_side side)
{
    for (int c = 0; c <= element->dimension; c++)
        if (element->lattice[node][c] != 0 && !(side.corners >> c & 1))
            return false;
    return true;
}

/* A value for each node of the side's cell, and 0 for those that are not on the side. */
static sb_status evaluate_on_side(const filler *f, sb_fem_field field, sb_evaluator *evaluator,
                                  sb_fem_side side, double *values, sb_error *err)
{
    const int32_t *nodes = sb_fem_cell(&f->system->fem, side.cell);
    for (int i = 0; i < f->problem->element->nodes; i++) {
        values[i] = 0;
        if (is_on_side(f->problem->element, i, side))
            SB_TRY(evaluate(f, field, evaluator, f->system->points + 3 * (size_t)nodes[i], 1,
                            values + i, err));
    }
    return SB_OK;
}

static const sb_fem_entry *entry_at(const filler *f, sb_fem_field field, guint number)
{
    return f->problem->tables[field]->pdata[number];
}

static sb_fem_side side_at(const filler *f, guint number)
{
    return g_array_index(f->sides, sb_fem_side, number);
}

/* ---- In the cells ---- */

/* Leaves an entry's cells as the sides, each once. `owners` is 1 past each cell's entry. */
static sb_status claim_cells(const filler *f, sb_fem_field field, guint number, guint *owners,
                             sb_error *err)
{
    SB_TRY(sb_fem_find_sides(f->locator, field, entry_at(f, field, number), f->sides, err));
    guint kept = 0;
    for (guint k = 0; k < f->sides->len; k++) {
        const sb_fem_side side = side_at(f, k);
        const guint owner = owners[side.cell];
        if (owner != 0 && owner != number + 1)
            return sb_script_fail(f->problem->script, sb_fem_field_names[field], err,
                                  "%s: the groups '%s' and '%s' share cells: give only one of them",
                                  sb_fem_field_names[field], entry_at(f, field, owner - 1)->key,
                                  entry_at(f, field, number)->key);
        if (owner == 0)
            g_array_index(f->sides, sb_fem_side, kept++) = side;
        owners[side.cell] = number + 1;
    }
    g_array_set_size(f->sides, kept);
    return SB_OK;
}

/* At the centres of the sides' cells, or of all. */
static sb_status set_conductivity(const filler *f, const sb_graph *graph, bool all, sb_error *err)
{
    const sb_mesh *mesh = f->locator->mesh;
    g_autoptr(sb_evaluator) evaluator = sb_evaluator_new(graph);
    const guint count = all ? (guint)mesh->cell_count : f->sides->len;
    for (guint first = 0; first < count; first += BLOCK) {
        const guint length = MIN(count - first, BLOCK);
        double centres[3 * BLOCK], values[BLOCK];
        int32_t cells[BLOCK];
        for (guint i = 0; i < length; i++) {
            cells[i] = all ? (int32_t)(first + i) : side_at(f, first + i).cell;
            sb_mesh_blend(mesh, sb_fem_cell(&f->system->fem, cells[i]), (const int[]){1, 1, 1, 1},
                          mesh->dimension + 1, centres + 3 * i);
        }
        SB_TRY(evaluate(f, SB_FEM_CONDUCTIVITY, evaluator, centres, length, values, err));
        for (guint i = 0; i < length; i++)
            sb_array_set(f->system->conductivity, (size_t)cells[i], values[i]);
    }
    return SB_OK;
}

static sb_status fill_conductivity(const filler *f, sb_error *err)
{
    const sb_fem_field field = SB_FEM_CONDUCTIVITY;
    if (!f->problem->tables[field])
        return set_conductivity(f, f->problem->fields[field], true, err);
    g_autofree guint *owners = sb_fem_alloc((size_t)f->system->fem.cell_count, sizeof *owners, err);
    if (!owners)
        return SB_ERR_MEMORY;
    for (guint e = 0; e < f->problem->tables[field]->len; e++) {
        SB_TRY(claim_cells(f, field, e, owners, err));
        SB_TRY(set_conductivity(f, entry_at(f, field, e)->graph, false, err));
    }
    for (int32_t cell = 0; cell < f->system->fem.cell_count; cell++) {
        g_autofree char *place = owners[cell] == 0 ? sb_fem_describe_cell(f->system, cell) : NULL;
        if (place)
            return sb_script_fail(f->problem->script, "conductivity", err,
                                  "conductivity has no value %s: every cell needs one", place);
    }
    return SB_OK;
}

static sb_status heat_sides(const filler *f, sb_fem_field field, const sb_graph *graph,
                            sb_error *err)
{
    g_autoptr(sb_evaluator) evaluator = sb_evaluator_new(graph);
    for (guint k = 0; k < f->sides->len; k++) {
        double density[SB_FEM_MOST_NODES];
        SB_TRY(evaluate_on_side(f, field, evaluator, side_at(f, k), density, err));
        sb_fem_add_heat(f->system, side_at(f, k), density, f->heat);
    }
    return SB_OK;
}

static sb_status heat_cells(const filler *f, sb_error *err)
{
    g_autofree guint *owners = sb_fem_alloc((size_t)f->system->fem.cell_count, sizeof *owners, err);
    if (!owners)
        return SB_ERR_MEMORY;
    for (guint e = 0; e < f->problem->tables[SB_FEM_SOURCE]->len; e++) {
        SB_TRY(claim_cells(f, SB_FEM_SOURCE, e, owners, err));
        SB_TRY(heat_sides(f, SB_FEM_SOURCE, entry_at(f, SB_FEM_SOURCE, e)->graph, err));
    }
    return SB_OK;
}

/* The source at the nodes, and what stands for the heat. */
static sb_status fill_source(const filler *f, sb_error *err)
{
    const size_t count = (size_t)f->system->fem.node_count;
    g_autoptr(sb_evaluator) evaluator = sb_evaluator_new(f->problem->fields[SB_FEM_SOURCE]);
    if (f->heat)
        SB_TRY(sb_fem_spread_heat(f->system, f->heat, err));
    double largest = 0;
    for (size_t node = 0; f->heat && node < count; node++)
        largest = fmax(largest, fabs(f->heat[node]));
    for (size_t first = 0; first < count; first += BLOCK) {
        const double *points = f->system->points + 3 * first;
        const size_t length = MIN(count - first, BLOCK);
        double values[BLOCK];
        SB_TRY(evaluate(f, SB_FEM_SOURCE, evaluator, points, length, values, err));
        for (size_t i = 0; f->heat && i < length; i++) {
            /* It dies away from the heat, and its tail would be subnormal numbers, which are slow.
             */
            values[i] += fabs(f->heat[first + i]) > 0x1p-64 * largest ? f->heat[first + i] : 0;
            SB_TRY(check_value(f, SB_FEM_SOURCE, values[i], points + 3 * i, err));
        }
        for (size_t i = 0; i < length; i++)
            sb_array_set(f->system->source, first + i, values[i]);
    }
    return SB_OK;
}

/* ---- On the boundary ---- */

/* The mark's bit for the side, or 0 if it is no facet. */
static unsigned facet_bit(const filler *f, sb_fem_side side, unsigned mark)
{
    const bool facet = __builtin_popcount(side.corners) == f->system->fem.dimension;
    return facet ? mark << __builtin_ctz(~side.corners) : 0;
}

/* Leaves as the sides the facets of the boundary that no table has named. */
static void find_other_facets(const filler *f)
{
    const int corners = f->system->fem.dimension + 1;
    g_array_set_size(f->sides, 0);
    for (int32_t cell = 0; cell < f->system->fem.cell_count; cell++) {
        for (int c = 0; c < corners; c++) {
            const sb_fem_side side = {cell, ((1U << corners) - 1) & ~(1U << c)};
            if ((f->exposed[cell] >> c & 1) &&
                !(f->facets[cell] & facet_bit(f, side, FIXED_FACET | HEATED_FACET)))
                g_array_append_val(f->sides, side);
        }
    }
}

/* With no solve, this only marks the facets. */
static sb_status fix_sides(const filler *f, const sb_graph *graph, sb_error *err)
{
    sb_fem_system *system = f->system;
    g_autoptr(sb_evaluator) evaluator = sb_evaluator_new(graph);
    for (guint k = 0; k < f->sides->len; k++) {
        const sb_fem_side side = side_at(f, k);
        f->facets[side.cell] |= (uint8_t)facet_bit(f, side, FIXED_FACET);
        if (!system->fixed)
            continue;
        double values[SB_FEM_MOST_NODES];
        SB_TRY(evaluate_on_side(f, SB_FEM_BOUNDARY, evaluator, side, values, err));
        for (int i = 0; i < system->fem.cell_nodes; i++) {
            const int32_t node = sb_fem_cell(&system->fem, side.cell)[i];
            if (!is_on_side(f->problem->element, i, side) || system->fixed[node])
                continue;
            system->fixed[node] = 1;
            sb_array_set(system->boundary, (size_t)node, values[i]);
        }
    }
    return SB_OK;
}

static sb_status heat_facets(const filler *f, const sb_fem_entry *entry, sb_error *err)
{
    SB_TRY(sb_fem_find_sides(f->locator, SB_FEM_FLUX, entry, f->sides, err));
    for (guint k = 0; k < f->sides->len; k++) {
        const sb_fem_side side = side_at(f, k);
        if (f->facets[side.cell] & facet_bit(f, side, FIXED_FACET | HEATED_FACET))
            return sb_script_fail(
                f->problem->script, "flux", err,
                "flux: the group '%s' overlaps one that has %s: give it only one condition",
                entry->key,
                f->facets[side.cell] & facet_bit(f, side, FIXED_FACET) ? "a boundary value"
                                                                       : "a flux too");
        f->facets[side.cell] |= (uint8_t)facet_bit(f, side, HEATED_FACET);
    }
    return heat_sides(f, SB_FEM_FLUX, entry->graph, err);
}

/* Tables come first. What they leave gets the flux or the boundary value that is no table. */
static sb_status fill_boundary(const filler *f, sb_error *err)
{
    const GPtrArray *values = f->problem->tables[SB_FEM_BOUNDARY],
                    *fluxes = f->problem->tables[SB_FEM_FLUX];
    for (guint e = 0; values && e < values->len; e++) {
        SB_TRY(sb_fem_find_sides(f->locator, SB_FEM_BOUNDARY, values->pdata[e], f->sides, err));
        SB_TRY(fix_sides(f, entry_at(f, SB_FEM_BOUNDARY, e)->graph, err));
    }
    for (guint e = 0; fluxes && e < fluxes->len; e++)
        SB_TRY(heat_facets(f, fluxes->pdata[e], err));
    find_other_facets(f);
    if (f->problem->fields[SB_FEM_FLUX])
        return heat_sides(f, SB_FEM_FLUX, f->problem->fields[SB_FEM_FLUX], err);
    return values ? SB_OK : fix_sides(f, f->problem->fields[SB_FEM_BOUNDARY], err);
}

sb_status sb_fem_fill_fields(sb_fem_system *system, const sb_fem_locator *locator,
                             const uint8_t *exposed, sb_error *err)
{
    const sb_fem_problem *problem = system->problem;
    const bool heated = problem->tables[SB_FEM_SOURCE] || sb_fem_has_flux(problem);
    g_autoptr(GArray) sides = g_array_new(FALSE, FALSE, sizeof(sb_fem_side));
    g_autofree uint8_t *facets = sb_fem_alloc((size_t)system->fem.cell_count, 1, err);
    g_autofree double *heat =
        heated ? sb_fem_alloc((size_t)system->fem.node_count, sizeof *heat, err) : NULL;
    if (!facets || (heated && !heat))
        return SB_ERR_MEMORY;
    const filler f = {system, problem, locator, exposed, facets, system->source->type, sides, heat};
    SB_TRY(fill_conductivity(&f, err));
    if (exposed)
        SB_TRY(fill_boundary(&f, err));
    if (problem->tables[SB_FEM_SOURCE])
        SB_TRY(heat_cells(&f, err));
    return fill_source(&f, err);
}
