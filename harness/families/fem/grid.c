/* The built-in meshes: boxes with jittered corners, split into simplices. */
#include "families/fem/mesh.h"

#include "base/random.h"
#include "formats/shapes.h"

enum { JITTER_STREAM = 1, RANK_STREAM = 4 };

/* Kuhn's cells of a box: each walks from its lowest corner to its highest, an axis at a time. */
static int32_t *split_box(int dimension, int32_t lowest, const int32_t *strides, int32_t *corners)
{
    static const int walks[6][3] = {{0, 1, 2}, {1, 0, 2}, {0, 2, 1},
                                    {2, 0, 1}, {1, 2, 0}, {2, 1, 0}};
    for (int walk = 0; walk < (dimension == 2 ? 2 : 6); walk++) {
        int32_t vertex = *corners++ = lowest;
        for (int step = 0; step < (dimension == 2 ? 2 : 3); step++)
            *corners++ = vertex += strides[walks[walk][step]];
    }
    return corners;
}

/* Diagonals go to the corner of the lowest random rank, so a vertex has from 4 to 8 neighbours in
 * the plane and from 6 to 26 in space, and no two parts of the mesh are connected alike. */
static int32_t *split_box_at_random(int dimension, int32_t lowest, const int32_t *strides,
                                    uint64_t seed, int32_t *corners)
{
    int32_t vertices[SB_MOST_CORNERS];
    uint64_t ranks[SB_MOST_CORNERS];
    for (int c = 0; c < (dimension == 2 ? 4 : 8); c++) {
        const int y = c / 2 % 2, x = c % 2 != y, z = c / 4;
        vertices[c] = lowest + x * strides[0] + y * strides[1] + z * strides[2];
        ranks[c] = sb_random_bits(seed, RANK_STREAM, (uint64_t)vertices[c]);
    }
    int simplices[SB_MOST_SIMPLICES][4];
    const int count =
        sb_shape_split(dimension == 2 ? SB_QUADRANGLE : SB_HEXAHEDRON, ranks, simplices);
    for (int s = 0; s < count; s++)
        for (int c = 0; c <= dimension; c++)
            *corners++ = vertices[simplices[s][c]];
    return corners;
}

sb_status sb_mesh_grid(int dimension, bool unstructured, uint64_t size, uint64_t seed,
                       sb_mesh **mesh, sb_error *err)
{
    const int d = dimension == 2 ? 2 : 3, per_box = d == 2 ? 2 : 6;
    if (size == 0 || size > INT32_MAX / 4)
        return sb_fail(err, SB_ERR_INPUT, "a grid has from 1 to %d cells, not %" PRIu64,
                       INT32_MAX / 4, size);
    int32_t divisions[3] = {0}, strides[4] = {1}, cells = per_box;
    for (int axis = 0; axis < d; axis++) {
        divisions[axis] = (int32_t)fmax(1, round(pow((double)size / cells, 1.0 / (d - axis))));
        strides[axis + 1] = strides[axis] * (divisions[axis] + 1);
        cells *= divisions[axis];
    }
    sb_mesh *grid = *mesh = sb_mesh_new(d, strides[d], cells, err);
    if (!grid)
        return SB_ERR_MEMORY;

    /* No cell can turn over while a vertex moves by less than 1 / (2 d) of a division, or by less
     * than 1 / 8 if it is one of the flatter tetrahedra that a random split has. */
    const double jitter = unstructured && d == 3 ? 0.1 : 0.4 / d;
    int32_t *corners = grid->corners;
    for (int32_t vertex = 0; vertex < grid->vertex_count; vertex++) {
        bool starts_box = true;
        for (int axis = 0; axis < d; axis++) {
            const size_t at = 3 * (size_t)vertex + (size_t)axis;
            const int32_t step = vertex / strides[axis] % (divisions[axis] + 1);
            const double shift = jitter * (2 * sb_random_unit(seed, JITTER_STREAM, at) - 1);
            const bool inside = step > 0 && step < divisions[axis];
            grid->points[at] = (step + (inside ? shift : 0)) / divisions[axis];
            starts_box = starts_box && step < divisions[axis];
        }
        if (starts_box && unstructured)
            corners = split_box_at_random(d, vertex, strides, seed, corners);
        else if (starts_box)
            corners = split_box(d, vertex, strides, corners);
    }
    return SB_OK;
}
