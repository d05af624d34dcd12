#include "families/fem/space.h"

typedef struct topology {
    const sb_mesh *mesh;
    sb_incidence around;
    /* Edge e joins vertex v to a higher one, edges.items[e], for e from edges.starts[v] on. */
    sb_incidence edges;
    uint8_t *exposed;
    int64_t facet_count;
} topology;

/* A facet, seen from its lowest vertex. */
typedef struct facet {
    int32_t second, third;
    int32_t cell, opposite;
} facet;

static void topology_clear(topology *t)
{
    sb_incidence_clear(&t->around);
    sb_incidence_clear(&t->edges);
    g_free(t->exposed);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(topology, topology_clear)

static const int32_t *corners_of(const sb_mesh *mesh, int32_t cell)
{
    return mesh->corners + (ptrdiff_t)cell * (mesh->dimension + 1);
}

static sb_status fail_at(const sb_mesh *mesh, int32_t vertex, const char *what, sb_error *err)
{
    const double *x = mesh->points + 3 * (size_t)vertex;
    return sb_fail(err, SB_ERR_INPUT, "at (%g, %g, %g), %s", x[0], x[1], x[2], what);
}

/* Writes, in order, the nodes from `least` on that share a cell with `node`, and returns their
 * count. `seen` starts zeroed, and serves one call for each node. */
static int32_t neighbours(const int32_t *cells, int width, const sb_incidence *around, int32_t node,
                          int32_t least, int32_t *seen, int32_t *found)
{
    int32_t count = 0;
    for (int32_t k = around->starts[node]; k < around->starts[node + 1]; k++) {
        const int32_t *nodes = cells + (ptrdiff_t)around->items[k] * width;
        for (int j = 0; j < width; j++) {
            if (nodes[j] >= least && seen[nodes[j]] != node + 1)
                found[count++] = nodes[j];
            seen[nodes[j]] = node + 1;
        }
    }
    sb_fem_sort(found, (size_t)count);
    return count;
}

static sb_status find_edges(topology *t, sb_error *err)
{
    const sb_mesh *mesh = t->mesh;
    const int d = mesh->dimension;
    const size_t vertices = (size_t)mesh->vertex_count;
    const size_t most = (size_t)mesh->cell_count * (size_t)(d * (d + 1) / 2);
    if (most > INT32_MAX)
        return sb_fail(err, SB_ERR_INPUT, "%d cells are too many for 32-bit indices",
                       mesh->cell_count);
    g_autofree int32_t *seen = sb_fem_alloc(vertices, sizeof *seen, err);
    int32_t *starts = t->edges.starts = sb_fem_alloc(vertices, sizeof *starts, err);
    t->edges.items = sb_fem_alloc(most, sizeof(int32_t), err);
    if (!seen || !starts || !t->edges.items)
        return SB_ERR_MEMORY;
    G_STATIC_ASSERT(SB_FEM_MOST_VALENCE == 2048);
    for (int32_t v = 0; v < mesh->vertex_count; v++) {
        if (t->around.starts[v + 1] - t->around.starts[v] > SB_FEM_MOST_VALENCE)
            return fail_at(mesh, v, "more than 2048 cells meet: mesh that place again", err);
        starts[v + 1] = starts[v] + neighbours(mesh->corners, d + 1, &t->around, v, v + 1, seen,
                                               t->edges.items + starts[v]);
    }
    return SB_OK;
}

static int compare_facets(const void *a, const void *b)
{
    const facet *x = a, *y = b;
    return x->second != y->second ? x->second - y->second : x->third - y->third;
}

static size_t facets_from(const topology *t, int32_t vertex, facet *facets)
{
    const int d = t->mesh->dimension;
    size_t count = 0;
    for (int32_t k = t->around.starts[vertex]; k < t->around.starts[vertex + 1]; k++) {
        const int32_t cell = t->around.items[k], *corners = corners_of(t->mesh, cell);
        for (int opposite = 0; opposite <= d; opposite++)
            if (corners[opposite == 0] == vertex)
                facets[count++] =
                    (facet){corners[1 + (opposite <= 1)], d == 3 ? corners[2 + (opposite <= 2)] : 0,
                            cell, opposite};
    }
    qsort(facets, count, sizeof *facets, compare_facets);
    return count;
}

static sb_status find_facets(topology *t, sb_error *err)
{
    g_autofree facet *facets = g_new(facet, 3 * SB_FEM_MOST_VALENCE);
    t->exposed = sb_fem_alloc((size_t)t->mesh->cell_count, 1, err);
    if (!t->exposed)
        return SB_ERR_MEMORY;
    for (int32_t vertex = 0; vertex < t->mesh->vertex_count; vertex++) {
        const size_t count = facets_from(t, vertex, facets);
        for (size_t first = 0, end = 0; first < count; first = end, t->facet_count++) {
            while (end < count && compare_facets(facets + first, facets + end) == 0)
                end++;
            if (end == first + 1)
                t->exposed[facets[first].cell] |= (uint8_t)(1 << facets[first].opposite);
        }
    }
    return SB_OK;
}

/* From the counts of vertices, edges, triangles and tetrahedra alone. */
static sb_status count_unknowns(const topology *t, int p, sb_fem *fem, sb_error *err)
{
    const sb_mesh *mesh = t->mesh;
    const int64_t vertices = mesh->vertex_count, edges = t->edges.starts[vertices];
    const int64_t triangles = mesh->dimension == 2 ? mesh->cell_count : t->facet_count;
    const int64_t tetrahedra = mesh->dimension == 2 ? 0 : mesh->cell_count;
    const int64_t in_triangle = (p + 1) * (p + 2) / 2, per_edge = (p + 1) * (p + 1) - 2;
    const int64_t nonzeros = vertices + per_edge * edges +
                             (in_triangle * in_triangle - 3 * per_edge - 3) * triangles +
                             (p == 2 ? 6 : 0) * tetrahedra;
    const int64_t nodes = vertices + (p - 1) * edges + (p - 1) * (p - 2) / 2 * triangles;
    if (nonzeros + nodes >= INT32_MAX)
        return sb_fail(err, SB_ERR_INPUT,
                       "at order %d the matrix has %" PRId64 " entries, too many for 32-bit "
                       "indices: use a lower order or fewer cells",
                       p, nonzeros);
    fem->node_count = (int32_t)nodes;
    fem->nonzero_count = (int32_t)nonzeros;
    return SB_OK;
}

/* Corners ascend, so every cell numbers an edge's nodes from the same end. */
static void number_nodes(const topology *t, const sb_element *element, int32_t *nodes)
{
    const sb_mesh *mesh = t->mesh;
    const int32_t *starts = t->edges.starts;
    const int d = mesh->dimension, per_edge = element->order - 1;
    int32_t inner = mesh->vertex_count + per_edge * starts[mesh->vertex_count];
    for (int32_t cell = 0; cell < mesh->cell_count; cell++) {
        const int32_t *corners = corners_of(mesh, cell), *end = nodes + element->nodes;
        for (int c = 0; c <= d; c++)
            *nodes++ = corners[c];
        for (int a = 0; a < d && per_edge > 0; a++) {
            for (int b = a + 1; b <= d; b++) {
                const int32_t edge = sb_fem_find(t->edges.items, starts[corners[a]],
                                                 starts[corners[a] + 1], corners[b]);
                for (int k = 0; k < per_edge; k++)
                    *nodes++ = mesh->vertex_count + per_edge * edge + k;
            }
        }
        while (nodes < end)
            *nodes++ = inner++;
    }
}

static sb_status find_pattern(const sb_fem *fem, int32_t *row_starts, int32_t *columns,
                              sb_error *err)
{
    g_auto(sb_incidence) around = {0};
    SB_TRY(sb_incidence_build(fem->cells, fem->cell_count, fem->cell_nodes, fem->node_count,
                              &around, err));
    g_autofree int32_t *seen = sb_fem_alloc((size_t)fem->node_count, sizeof *seen, err);
    g_autofree int32_t *row = g_new(int32_t, SB_FEM_MOST_VALENCE * SB_FEM_MOST_NODES);
    if (!seen)
        return SB_ERR_MEMORY;
    for (int32_t node = 0; node < fem->node_count; node++) {
        const int32_t count = neighbours(fem->cells, fem->cell_nodes, &around, node, 0, seen, row);
        if (count > fem->nonzero_count - row_starts[node])
            break;
        memcpy(columns + row_starts[node], row, (size_t)count * sizeof *row);
        row_starts[node + 1] = row_starts[node] + count;
    }
    if (row_starts[fem->node_count] != fem->nonzero_count)
        return sb_fail(err, SB_ERR_FAILED, "the pattern lacks the %d entries that the mesh implies",
                       fem->nonzero_count);
    return SB_OK;
}

static int32_t *add_indices(sb_workload *workload, const char *name, int32_t rows, int32_t cols,
                            sb_error *err)
{
    const sb_array *array =
        sb_workload_input(workload, name, SB_I32, (uint64_t)rows, (uint64_t)cols, err);
    return array ? array->data : NULL;
}

sb_status sb_space_build(const sb_mesh *mesh, const sb_element *element, sb_workload *workload,
                         sb_fem *fem, uint8_t **exposed, sb_error *err)
{
    const int width = mesh->dimension + 1, n = element->nodes;
    g_auto(topology) t = {.mesh = mesh};
    SB_TRY(sb_incidence_build(mesh->corners, mesh->cell_count, width, mesh->vertex_count, &t.around,
                              err));
    SB_TRY(find_edges(&t, err));
    if (exposed || (mesh->dimension == 3 && element->order > 1))
        SB_TRY(find_facets(&t, err));
    *fem = (sb_fem){.dimension = mesh->dimension,
                    .cell_nodes = n,
                    .vertex_count = mesh->vertex_count,
                    .cell_count = mesh->cell_count};
    SB_TRY(count_unknowns(&t, element->order, fem, err));

    int32_t *lattice = add_indices(workload, "lattice", n, width, err);
    int32_t *cells = add_indices(workload, "cells", mesh->cell_count, n, err);
    int32_t *row_starts = add_indices(workload, "row_starts", 1, fem->node_count + 1, err);
    int32_t *columns = add_indices(workload, "columns", 1, fem->nonzero_count, err);
    if (!lattice || !cells || !row_starts || !columns)
        return SB_ERR_MEMORY;
    fem->lattice = lattice;
    fem->cells = cells;
    fem->row_starts = row_starts;
    fem->columns = columns;
    for (int i = 0; i < n * width; i++)
        lattice[i] = element->lattice[i / width][i % width];
    number_nodes(&t, element, cells);
    if (exposed)
        *exposed = g_steal_pointer(&t.exposed);
    return find_pattern(fem, row_starts, columns, err);
}
