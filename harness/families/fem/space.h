/* The unknowns of a mesh: their numbers, the matrix's pattern, and which lie on the boundary. */
#ifndef SB_FAMILIES_FEM_SPACE_H
#define SB_FAMILIES_FEM_SPACE_H

#include "families/fem/element.h"
#include "families/fem/mesh.h"
#include "families/workload.h"

/* Adds the inputs lattice, cells, row_starts and columns for a mesh from sb_mesh_order, and
 * describes them in `fem`. Unless `exposed` is NULL, it gets a byte for each cell, whose bit c says
 * that no other cell has the facet opposite corner c. Free that with g_free. */
sb_status sb_space_build(const sb_mesh *mesh, const sb_element *element, sb_workload *workload,
                         sb_fem *fem, uint8_t **exposed, sb_error *err);

/* The position of `value` among ascending values that hold it. */
static inline int32_t sb_fem_find(const int32_t *values, int32_t begin, int32_t end, int32_t value)
{
    for (int32_t count = end - begin; count > 1; count -= count / 2)
        begin += values[begin + count / 2] <= value ? count / 2 : 0;
    return begin;
}

#endif
