/* From a problem to the arrays that every backend receives. */
#include "families/fem/fem.h"

#include "base/random.h"

enum { CONTRAST_STREAM = 3 };

/* Kernels form the fourth power of a length, times a coefficient. This keeps that in range. */
static double largest_length(sb_type precision)
{
    return precision == SB_F64 ? 1e40 : 1e6;
}

static void free_system(void *state)
{
    sb_fem_system *system = state;
    sb_fem_reference_clear(&system->reference);
    g_free(system->originals);
    g_free(system->origins);
    g_free(system->points);
    g_free(system->cell_tags);
    g_free(system);
}

static sb_status ordered_mesh(const sb_fem_problem *problem, const sb_request *request,
                              sb_mesh **mesh, int32_t **origins, sb_error *err)
{
    if (problem->mesh)
        return sb_mesh_order(problem->mesh, problem->ordering, request->seed, mesh, origins, err);
    g_autoptr(sb_mesh) grid = NULL;
    SB_TRY(sb_mesh_grid(problem->element->dimension, problem->unstructured, request->size,
                        request->seed, &grid, err));
    return sb_mesh_order(grid, problem->ordering, request->seed, mesh, origins, err);
}

static sb_status check_cells(const sb_fem_system *system, const sb_mesh *mesh, sb_error *err)
{
    const sb_type precision = system->coordinates->type;
    const double longest = largest_length(precision);
    for (int32_t cell = 0; cell < mesh->cell_count; cell++) {
        const int32_t *corners = sb_fem_cell(&system->fem, cell);
        const sb_geometry g = sb_geometry_of(system->coordinates, corners, mesh->dimension);
        const double *x = mesh->points + 3 * (size_t)corners[0];
        if (g.extent > longest || (g.extent > 0 && g.extent < 0.01 / longest))
            return sb_fail(err, SB_ERR_INPUT,
                           "at (%g, %g, %g), a cell of size %g is out of range in %s: %s", x[0],
                           x[1], x[2], g.extent, sb_type_name(precision), sb_fem_remedy(precision));
        if (!(g.condition * sb_fem_roundoff(precision) < 0.25))
            return sb_fail(err, SB_ERR_INPUT, "at (%g, %g, %g), a cell is flat in %s: %s", x[0],
                           x[1], x[2], sb_type_name(precision),
                           precision == SB_F64 ? "mesh that place again" : "use --precision f64");
    }
    return SB_OK;
}

static sb_status add_coordinates(sb_fem_system *system, const sb_mesh *mesh, sb_workload *workload,
                                 sb_error *err)
{
    const size_t vertices = (size_t)mesh->vertex_count;
    size_t space = (size_t)mesh->dimension;
    for (size_t v = 0; v < vertices; v++)
        if (mesh->points[3 * v + 2] != mesh->points[2])
            space = 3;
    system->fem.space = (int32_t)space;
    system->coordinates =
        sb_workload_input(workload, "coordinates", workload->precision, vertices, space, err);
    if (!system->coordinates)
        return SB_ERR_MEMORY;
    for (size_t v = 0; v < vertices; v++)
        for (size_t k = 0; k < space; k++)
            sb_array_set(system->coordinates, v * space + k, mesh->points[3 * v + k]);
    return check_cells(system, mesh, err);
}

static sb_status add_tables(const sb_element *element, sb_workload *workload, sb_error *err)
{
    const size_t entries = (size_t)element->nodes * (size_t)element->nodes;
    const size_t edges = (size_t)element->edges;
    const sb_array *tables =
        sb_workload_input(workload, "tables", workload->precision, edges + 1, entries, err);
    if (!tables)
        return SB_ERR_MEMORY;
    for (size_t at = 0; at < entries; at++) {
        for (size_t edge = 0; edge < edges; edge++)
            sb_array_set(tables, edge * entries + at, element->along_edge[edge][at]);
        sb_array_set(tables, edges * entries + at, element->mass[at]);
    }
    return SB_OK;
}

static sb_status place_nodes(sb_fem_system *system, const sb_mesh *mesh, sb_error *err)
{
    const sb_element *element = system->problem->element;
    system->points = sb_fem_alloc((size_t)system->fem.node_count, 3 * sizeof(double), err);
    if (!system->points)
        return SB_ERR_MEMORY;
    memcpy(system->points, mesh->points, (size_t)mesh->vertex_count * 3 * sizeof(double));
    for (int32_t cell = 0; cell < mesh->cell_count; cell++) {
        const int32_t *nodes = sb_fem_cell(&system->fem, cell);
        for (int i = mesh->dimension + 1; i < element->nodes; i++)
            sb_mesh_blend(mesh, nodes, element->lattice[i], element->order,
                          system->points + 3 * (size_t)nodes[i]);
    }
    return SB_OK;
}

static sb_status add_fields(sb_fem_system *system, const sb_mesh *mesh, const uint8_t *exposed,
                            bool solving, sb_workload *workload, sb_error *err)
{
    const size_t cells = (size_t)mesh->cell_count, nodes = (size_t)system->fem.node_count;
    system->conductivity =
        sb_workload_input(workload, "conductivity", workload->precision, 1, cells, err);
    system->source = sb_workload_input(workload, "source", workload->precision, 1, nodes, err);
    system->cell_tags = sb_fem_alloc(cells, sizeof(int32_t), err);
    if (!system->conductivity || !system->source || !system->cell_tags)
        return SB_ERR_MEMORY;
    if (solving) {
        const sb_array *fixed = sb_workload_input(workload, "fixed", SB_I32, 1, nodes, err);
        system->boundary =
            sb_workload_input(workload, "boundary", workload->precision, 1, nodes, err);
        if (!fixed || !system->boundary)
            return SB_ERR_MEMORY;
        system->fixed = fixed->data;
    }
    g_auto(sb_fem_locator) locator = {0};
    SB_TRY(sb_fem_locator_build(system, mesh, &locator, err));
    sb_fem_label_cells(&locator, system->cell_tags);
    return sb_fem_fill_fields(system, &locator, exposed, err);
}

/* The conformance trials: "contrast" gives each cell its own conductivity, from 0.1 to 10, and
 * "nan" then spoils one. */
static void twist(const sb_array *conductivity, const sb_request *request)
{
    for (size_t cell = 0; cell < conductivity->cols; cell++)
        sb_array_set(conductivity, cell,
                     pow(10, 2 * sb_random_unit(request->seed, CONTRAST_STREAM, cell) - 1));
    if (strcmp(request->twist, "nan") == 0)
        sb_array_set(conductivity, conductivity->cols / 2, (double)NAN);
}

static void add_solve(sb_fem_system *system, sb_workload *workload)
{
    const sb_fem_problem *problem = system->problem;
    const double usual = workload->precision == SB_F64 ? 1e-10 : 1e-5;
    system->tolerance = problem->tolerance > 0 ? problem->tolerance : usual;
    sb_workload_setting(workload, "tolerance", system->tolerance);
    /* A grid takes some 3 sqrt(N) iterations, and a strip up to N. */
    sb_workload_setting(workload, "max_iterations",
                        problem->max_iterations > 0
                            ? (double)problem->max_iterations
                            : floor(10000 + 100 * sqrt(system->fem.node_count)));
    sb_workload_output(workload, "solution", workload->precision, 1,
                       (uint64_t)system->fem.node_count);
    sb_workload_output(workload, "status", SB_I32, 1, 1);
    sb_workload_output(workload, "iterations", SB_I32, 1, 1);
    workload->follow_up = "solve_s";
}

static sb_status add_geometry(sb_fem_system *system, const sb_request *request,
                              sb_workload *workload, sb_mesh **mesh, uint8_t **exposed,
                              sb_error *err)
{
    const sb_element *element = system->problem->element;
    SB_TRY(ordered_mesh(system->problem, request, mesh, &system->origins, err));
    SB_TRY(sb_space_build(*mesh, element, workload, &system->fem, exposed, err));
    SB_TRY(add_coordinates(system, *mesh, workload, err));
    SB_TRY(add_tables(element, workload, err));
    return place_nodes(system, *mesh, err);
}

static void tell_of_mesh(const sb_fem_problem *problem)
{
    if (problem->mesh && problem->mesh->notes[0] != '\0')
        sb_fem_notice("%s: %s", problem->name, problem->mesh->notes);
    if (problem->mesh && problem->mesh->unmerged > 0)
        sb_fem_notice("%s: warning: parts touch without sharing nodes (%zu lie on others), so they "
                      "are solved apart: -P merge=1 joins them",
                      problem->name, problem->mesh->unmerged);
}

sb_status sb_fem_build(const sb_problem *problem, const sb_request *request, sb_workload *workload,
                       sb_error *err)
{
    sb_fem_system *system = workload->state = g_new0(sb_fem_system, 1);
    workload->free_state = free_system;
    system->problem = problem->state;
    const bool solving = request->solving || system->problem->solve;
    tell_of_mesh(system->problem);

    g_autoptr(sb_mesh) mesh = NULL;
    g_autofree uint8_t *exposed = NULL;
    const bool bounded = solving || sb_fem_has_flux(system->problem);
    const sb_status status =
        add_geometry(system, request, workload, &mesh, bounded ? &exposed : NULL, err);
    if (status != SB_OK) {
        sb_error_prefix(err, "%s: ", system->problem->name);
        return status;
    }
    SB_TRY(add_fields(system, mesh, exposed, solving, workload, err));
    if (request->twist)
        twist(system->conductivity, request);

    workload->size = (uint64_t)mesh->cell_count;
    sb_workload_setting(workload, "order", system->problem->element->order);
    sb_workload_output(workload, "stiffness", workload->precision, 1,
                       (uint64_t)system->fem.nonzero_count);
    sb_workload_output(workload, "load", workload->precision, 1, (uint64_t)system->fem.node_count);
    if (!solving) {
        g_clear_pointer(&system->points, g_free);
        g_clear_pointer(&system->cell_tags, g_free);
        return SB_OK;
    }
    add_solve(system, workload);
    if (system->problem->mesh && system->problem->mesh->unmerged == 0)
        SB_TRY(sb_fem_warn_of_contact(system->problem->name, mesh, exposed, err));
    return sb_fem_check_anchored(system, err);
}
