/* What `solve` writes. Vertices get their order in the mesh back, and the other nodes follow. */
#include "families/fem/fem.h"

#include "formats/vtu.h"

#include <errno.h>

static int32_t shown_number(const sb_fem_system *system, int32_t node)
{
    return node < system->fem.vertex_count ? system->origins[node] : node;
}

/* The node that is shown with each number. */
static int32_t *shown_nodes(const sb_fem_system *system, sb_error *err)
{
    int32_t *nodes = sb_fem_alloc((size_t)system->fem.node_count, sizeof *nodes, err);
    for (int32_t node = 0; nodes && node < system->fem.node_count; node++)
        nodes[shown_number(system, node)] = node;
    return nodes;
}

sb_status sb_fem_print(sb_workload *workload, const sb_answer *answer, FILE *out, sb_error *err)
{
    const sb_fem_system *system = workload->state;
    const sb_array *solution = sb_case_output(answer->spec, "solution");
    g_autofree int32_t *nodes = shown_nodes(system, err);
    if (!nodes)
        return SB_ERR_MEMORY;
    fputs("node,x,y,z,u\n", out);
    for (int32_t i = 0; i < system->fem.node_count; i++) {
        const double *x = system->points + 3 * (size_t)nodes[i];
        fprintf(out, "%d,%.17g,%.17g,%.17g,%.17g\n", i + 1, x[0], x[1], x[2],
                sb_array_get(solution, (size_t)nodes[i]));
    }
    return SB_OK;
}

static sb_status fail_to_write(const char *path, sb_error *err)
{
    return sb_fail(err, SB_ERR_INPUT, "cannot write %s: %s", path, g_strerror(errno));
}

static sb_status close_file(FILE *out, const char *path, sb_error *err)
{
    const bool failed = ferror(out);
    return fclose(out) != 0 || failed ? fail_to_write(path, err) : SB_OK;
}

static sb_status write_matrix(const sb_workload *workload, const sb_answer *answer,
                              const char *path, sb_error *err)
{
    const sb_fem_system *system = workload->state;
    const sb_fem *fem = &system->fem;
    const sb_array *stiffness = sb_case_output(answer->spec, "stiffness");
    g_autofree int32_t *nodes = shown_nodes(system, err);
    if (!nodes)
        return SB_ERR_MEMORY;
    FILE *out = fopen(path, "w");
    if (!out)
        return fail_to_write(path, err);
    fprintf(out, "%%%%MatrixMarket matrix coordinate real general\n%d %d %d\n", fem->node_count,
            fem->node_count, fem->nonzero_count);
    for (int32_t i = 0; i < fem->node_count; i++)
        for (int32_t at = fem->row_starts[nodes[i]]; at < fem->row_starts[nodes[i] + 1]; at++)
            fprintf(out, "%d %d %.17g\n", i + 1, shown_number(system, fem->columns[at]) + 1,
                    sb_array_get(stiffness, (size_t)at));
    return close_file(out, path, err);
}

static int find_in_lattice(const sb_element *element, const int *place)
{
    int i = 0;
    while (memcmp(element->lattice[i], place, sizeof element->lattice[i]) != 0)
        i++;
    return i;
}

/* Two corners of a mirrored cell change places, so that every volume is positive. */
static void fill_vtu_cells(const sb_fem_system *system, int32_t *cells)
{
    const sb_element *element = system->problem->element;
    int lattice[SB_FEM_MOST_NODES][4], local[2][SB_FEM_MOST_NODES];
    sb_vtu_lattice(element->dimension, element->order, lattice);
    for (int i = 0; i < element->nodes; i++) {
        const int *place = lattice[i];
        local[0][i] = find_in_lattice(element, place);
        local[1][i] = find_in_lattice(element, (int[]){place[1], place[0], place[2], place[3]});
    }
    for (int32_t cell = 0; cell < system->fem.cell_count; cell++) {
        const int32_t *nodes = sb_fem_cell(&system->fem, cell);
        const sb_geometry g = sb_geometry_of(system->coordinates, nodes, element->dimension);
        for (int i = 0; i < element->nodes; i++)
            *cells++ = shown_number(system, nodes[local[g.mirrored][i]]);
    }
}

/* -conductivity grad u, at each cell's centre. */
static void fill_fluxes(const sb_fem_system *system, const sb_array *solution, double *fluxes)
{
    const sb_element *element = system->problem->element;
    const int d = element->dimension;
    const double share = 1.0 / (d + 1), centre[4] = {share, share, share, share};
    double slopes[3][SB_FEM_MOST_NODES];
    for (int a = 0; a < d; a++)
        for (int i = 0; i < element->nodes; i++)
            slopes[a][i] = sb_element_slope(element, i, centre, a + 1) -
                           sb_element_slope(element, i, centre, 0);
    for (int32_t cell = 0; cell < system->fem.cell_count; cell++, fluxes += 3) {
        const int32_t *nodes = sb_fem_cell(&system->fem, cell);
        const sb_geometry g = sb_geometry_of(system->coordinates, nodes, d);
        for (int a = 0; a < d; a++) {
            double fall = 0; /* Along side a, times the conductivity. */
            for (int i = 0; i < element->nodes; i++)
                fall -= slopes[a][i] * sb_array_get(solution, (size_t)nodes[i]);
            fall *= sb_array_get(system->conductivity, (size_t)cell);
            for (int b = 0; b < d; b++)
                for (int k = 0; k < 3; k++)
                    fluxes[k] += fall * g.metric[a][b] * g.sides[b][k];
        }
    }
}

static sb_array field(const char *name, sb_type type, size_t rows, size_t cols, void *data)
{
    return (sb_array){.type = type, .name = name, .rows = rows, .cols = cols, .data = data};
}

static sb_status write_vtu(const sb_workload *workload, const sb_answer *answer, const char *path,
                           sb_error *err)
{
    const sb_fem_system *system = workload->state;
    const sb_fem *fem = &system->fem;
    const sb_array *solution = sb_case_output(answer->spec, "solution");
    const size_t count = (size_t)fem->node_count;
    g_autofree double *points = sb_fem_alloc(count, 3 * sizeof *points, err);
    g_autofree double *values = sb_fem_alloc(count, sizeof *values, err);
    g_autofree int32_t *cells =
        sb_fem_alloc((size_t)fem->cell_count, (size_t)fem->cell_nodes * sizeof *cells, err);
    g_autofree double *fluxes = sb_fem_alloc((size_t)fem->cell_count, 3 * sizeof *fluxes, err);
    if (!points || !values || !cells || !fluxes)
        return SB_ERR_MEMORY;
    for (size_t node = 0; node < count; node++) {
        const size_t shown = (size_t)shown_number(system, (int32_t)node);
        memcpy(points + 3 * shown, system->points + 3 * node, 3 * sizeof *points);
        values[shown] = sb_array_get(solution, node);
    }
    fill_vtu_cells(system, cells);
    fill_fluxes(system, solution, fluxes);

    FILE *out = fopen(path, "w");
    if (!out)
        return fail_to_write(path, err);
    const size_t cell_count = (size_t)fem->cell_count;
    const sb_array at_points[] = {field("u", SB_F64, count, 1, values), {0}};
    const sb_array in_cells[] = {
        field("conductivity", workload->precision, cell_count, 1, system->conductivity->data),
        field("group", SB_I32, cell_count, 1, system->cell_tags),
        field("flux", SB_F64, cell_count, 3, fluxes),
        {0}};
    const sb_vtu grid = {.dimension = fem->dimension,
                         .order = system->problem->element->order,
                         .cell_points = fem->cell_nodes,
                         .point_count = count,
                         .cell_count = cell_count,
                         .points = points,
                         .cells = cells,
                         .point_fields = at_points,
                         .cell_fields = in_cells};
    sb_vtu_write(&grid, out);
    return close_file(out, path, err);
}

const sb_export sb_fem_exports[] = {
    {"matrix", "Write K, before the Dirichlet step, as Matrix Market", write_matrix},
    {"vtu", "Write the mesh and the solution for ParaView", write_vtu},
    {0},
};
