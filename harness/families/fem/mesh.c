#include "families/fem/mesh.h"

#include "base/random.h"

enum { SHUFFLE_STREAM = 2, SHORT_LIST = 96 };

void *sb_fem_alloc(size_t count, size_t item_bytes, sb_error *err)
{
    /* Asking the system is slow beside the work on a small mesh. */
    const double bytes = (double)count * (double)item_bytes;
    if (bytes > 0x1p24 && sb_memory_check(bytes, "the mesh", err) != SB_OK)
        return NULL;
    void *memory = g_try_malloc0_n(count + 1, item_bytes);
    if (!memory)
        sb_error_set(err, "no memory for %.3g bytes of the mesh: use a smaller one", bytes);
    return memory;
}

static int compare_indices(const void *a, const void *b)
{
    const int32_t x = *(const int32_t *)a, y = *(const int32_t *)b;
    return (x > y) - (x < y);
}

void sb_fem_sort(int32_t *values, size_t count)
{
    if (count > SHORT_LIST) {
        qsort(values, count, sizeof *values, compare_indices);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        const int32_t value = values[i];
        size_t at = i;
        for (; at > 0 && values[at - 1] > value; at--)
            values[at] = values[at - 1];
        values[at] = value;
    }
}

void sb_incidence_clear(sb_incidence *incidence)
{
    g_clear_pointer(&incidence->starts, g_free);
    g_clear_pointer(&incidence->items, g_free);
}

sb_status sb_incidence_build(const int32_t *cells, int32_t cell_count, int width,
                             int32_t node_count, sb_incidence *incidence, sb_error *err)
{
    const size_t total = (size_t)cell_count * (size_t)width;
    if (total > INT32_MAX)
        return sb_fail(err, SB_ERR_INPUT, "%d cells of %d nodes are too many for 32-bit indices",
                       cell_count, width);
    int32_t *starts = incidence->starts = sb_fem_alloc((size_t)node_count + 1, sizeof *starts, err);
    int32_t *items = incidence->items = sb_fem_alloc(total, sizeof *items, err);
    if (!starts || !items)
        return SB_ERR_MEMORY;
    /* Counted two places up and filled one place up, the starts end where they belong. */
    for (size_t i = 0; i < total; i++)
        starts[cells[i] + 2]++;
    for (int32_t node = 0; node < node_count; node++)
        starts[node + 2] += starts[node + 1];
    for (int32_t cell = 0; cell < cell_count; cell++)
        for (int k = 0; k < width; k++)
            items[starts[*cells++ + 1]++] = cell;
    return SB_OK;
}

sb_mesh *sb_mesh_new(int dimension, int32_t vertices, int32_t cells, sb_error *err)
{
    g_autoptr(sb_mesh) mesh = g_new(sb_mesh, 1);
    *mesh = (sb_mesh){
        .dimension = dimension,
        .vertex_count = vertices,
        .cell_count = cells,
        .points = sb_fem_alloc((size_t)vertices, 3 * sizeof(double), err),
        .corners = sb_fem_alloc((size_t)cells, (size_t)(dimension + 1) * sizeof(int32_t), err),
    };
    return mesh->points && mesh->corners ? g_steal_pointer(&mesh) : NULL;
}

void sb_mesh_blend(const sb_mesh *mesh, const int32_t *corners, const int *weights, int total,
                   double *point)
{
    int first = 0;
    while (weights[first] == 0)
        first++;
    const double *origin = mesh->points + 3 * (size_t)corners[first];
    for (size_t k = 0; k < 3; k++) {
        double offset = 0;
        for (int c = first + 1; c <= mesh->dimension; c++)
            offset += weights[c] * (mesh->points[3 * (size_t)corners[c] + k] - origin[k]);
        point[k] = origin[k] + offset / total;
    }
}

/* ---- Orderings ---- */

/* Queues the component of `start` level by level, and returns its size. */
static int32_t visit(const sb_mesh *mesh, const sb_incidence *around, int32_t start, uint8_t mark,
                     uint8_t *marks, int32_t *queue)
{
    const int width = mesh->dimension + 1;
    int32_t count = 1;
    queue[0] = start;
    marks[start] = mark;
    for (int32_t head = 0; head < count; head++) {
        for (int32_t k = around->starts[queue[head]]; k < around->starts[queue[head] + 1]; k++) {
            const int32_t *corners = mesh->corners + (ptrdiff_t)around->items[k] * width;
            for (int c = 0; c < width; c++) {
                if (marks[corners[c]] != mark)
                    queue[count++] = corners[c];
                marks[corners[c]] = mark;
            }
        }
    }
    return count;
}

/* Breadth first, as Cuthill and McKee do, from the far end of a first search. */
static sb_status order_by_levels(const sb_mesh *mesh, int32_t *origins, sb_error *err)
{
    g_auto(sb_incidence) around = {0};
    SB_TRY(sb_incidence_build(mesh->corners, mesh->cell_count, mesh->dimension + 1,
                              mesh->vertex_count, &around, err));
    g_autofree uint8_t *marks = sb_fem_alloc((size_t)mesh->vertex_count, 1, err);
    if (!marks)
        return SB_ERR_MEMORY;
    for (int32_t vertex = 0; vertex < mesh->vertex_count; vertex++) {
        if (marks[vertex])
            continue;
        const int32_t count = visit(mesh, &around, vertex, 1, marks, origins);
        origins += visit(mesh, &around, origins[count - 1], 2, marks, origins);
    }
    return SB_OK;
}

static sb_status order_vertices(const sb_mesh *mesh, sb_ordering ordering, uint64_t seed,
                                int32_t *origins, sb_error *err)
{
    if (ordering == SB_ORDERING_BANDED)
        return order_by_levels(mesh, origins, err);
    for (uint32_t v = 0; v < (uint32_t)mesh->vertex_count; v++) {
        const uint64_t place =
            ordering == SB_ORDERING_RANDOM ? sb_random_bits(seed, SHUFFLE_STREAM, v) % (v + 1) : v;
        origins[v] = origins[place];
        origins[place] = (int32_t)v;
    }
    return SB_OK;
}

static void renumber(const sb_mesh *mesh, int32_t cell, const int32_t *numbers, int32_t *corners)
{
    const size_t width = (size_t)mesh->dimension + 1;
    for (size_t c = 0; c < width; c++)
        corners[c] = numbers[mesh->corners[(size_t)cell * width + c]];
    sb_fem_sort(corners, width);
}

sb_status sb_mesh_order(const sb_mesh *mesh, sb_ordering ordering, uint64_t seed, sb_mesh **copy,
                        int32_t **origins, sb_error *err)
{
    const size_t vertices = (size_t)mesh->vertex_count, width = (size_t)mesh->dimension + 1;
    *copy = sb_mesh_new(mesh->dimension, mesh->vertex_count, mesh->cell_count, err);
    *origins = sb_fem_alloc(vertices, sizeof(int32_t), err);
    g_autofree int32_t *numbers = sb_fem_alloc(vertices, sizeof(int32_t), err);
    g_autofree int32_t *next = sb_fem_alloc(vertices, sizeof(int32_t), err);
    if (!*copy || !*origins || !numbers || !next)
        return SB_ERR_MEMORY;
    SB_TRY(order_vertices(mesh, ordering, seed, *origins, err));
    for (size_t v = 0; v < vertices; v++) {
        numbers[(*origins)[v]] = (int32_t)v;
        memcpy((*copy)->points + 3 * v, mesh->points + 3 * (size_t)(*origins)[v],
               3 * sizeof(double));
    }

    int32_t corners[4] = {0};
    for (int32_t cell = 0; cell < mesh->cell_count; cell++) {
        renumber(mesh, cell, numbers, corners);
        next[corners[0] + 1]++;
    }
    for (size_t v = 0; v < vertices; v++)
        next[v + 1] += next[v];
    for (int32_t cell = 0; cell < mesh->cell_count; cell++) {
        renumber(mesh, cell, numbers, corners);
        memcpy((*copy)->corners + (size_t)next[corners[0]]++ * width, corners,
               width * sizeof *corners);
    }
    return SB_OK;
}
