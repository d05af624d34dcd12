/* The built-in grids, and the order of a mesh's vertices and cells. */
#ifndef SB_FAMILIES_FEM_MESH_H
#define SB_FAMILIES_FEM_MESH_H

#include "formats/gmsh.h"

typedef enum sb_ordering { SB_ORDERING_BANDED, SB_ORDERING_GIVEN, SB_ORDERING_RANDOM } sb_ordering;

/* A zeroed array, or NULL with a message. It takes 1 more item than `count`, so never 0. */
void *sb_fem_alloc(size_t count, size_t item_bytes, sb_error *err);
void sb_fem_sort(int32_t *values, size_t count);

/* The cells at each node: those of node v are items[starts[v]] up to items[starts[v + 1]]. */
typedef struct sb_incidence {
    int32_t *starts, *items;
} sb_incidence;

void sb_incidence_clear(sb_incidence *incidence);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(sb_incidence, sb_incidence_clear)

/* `cells` has `width` nodes for each cell. */
sb_status sb_incidence_build(const int32_t *cells, int32_t cell_count, int width,
                             int32_t node_count, sb_incidence *incidence, sb_error *err);

/* With zeroed points and corners; or NULL, with a message. */
sb_mesh *sb_mesh_new(int dimension, int32_t vertices, int32_t cells, sb_error *err);

/* The mean of a cell's corners, with weights that sum to `total`. A coordinate that the weighted
 * corners share comes out exactly, as on a straight boundary. */
void sb_mesh_blend(const sb_mesh *mesh, const int32_t *corners, const int *weights, int total,
                   double *point);

/* The jittered unit square or cube whose cell count is nearest to `size`. */
sb_status sb_mesh_grid(int dimension, bool unstructured, uint64_t size, uint64_t seed,
                       sb_mesh **mesh, sb_error *err);

/* A copy with its vertices renumbered, each cell's corners ascending, and its cells sorted by their
 * first corner. Vertex v of the copy is (*origins)[v] of the mesh; free that with g_free. */
sb_status sb_mesh_order(const sb_mesh *mesh, sb_ordering ordering, uint64_t seed, sb_mesh **copy,
                        int32_t **origins, sb_error *err);

#endif
