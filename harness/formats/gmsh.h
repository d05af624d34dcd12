/* Gmsh meshes: versions 2.2 and 4.1, text and binary. */
#ifndef SB_FORMATS_GMSH_H
#define SB_FORMATS_GMSH_H

#include "base/base.h"

/* A simplex of any dimension that is in a physical group, or may be. */
typedef struct sb_piece {
    int32_t dimension, label;
    int32_t corners[4]; /* Vertices; or -1 for a node that is at no cell's corner. */
} sb_piece;

typedef struct sb_piece_range {
    size_t first, end;
} sb_piece_range;

/* A physical group. Tags, and names too, may repeat in other dimensions. */
typedef struct sb_mesh_group {
    int dimension;
    int32_t tag;
    char *name;     /* Or NULL. */
    GArray *ranges; /* Of sb_piece_range. */
} sb_mesh_group;

/* Distinct triangles or tetrahedra, none of them flat, and the vertices that they use. */
typedef struct sb_mesh {
    int dimension;
    int32_t vertex_count, cell_count;
    double *points;   /* x, y and z of each vertex, in the order of the file's tags. */
    int32_t *corners; /* dimension + 1 for each cell. */
    sb_piece *pieces;
    sb_mesh_group *groups; /* By dimension and tag. */
    size_t piece_count, group_count;
    size_t unmerged; /* The nodes that `merge` would remove. */
    char *notes;     /* A list of what reading changed or ignored, or "". */
} sb_mesh;

/* A point's position along a line on which few of a mesh's points fall together, to sort them by.
 * It changes by no more than the coordinate that changes most. */
static inline double sb_mesh_slant(const double *x)
{
    return 0.4142135623730951 * x[0] + 0.3183098861837907 * x[1] + 0.2674765514431142 * x[2];
}

void sb_mesh_free(sb_mesh *mesh);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sb_mesh, sb_mesh_free)

/* Other shapes are split into simplices, and with `merge` coincident nodes become one. A file that
 * cannot be used is SB_ERR_INPUT, with the line or byte. Time and memory follow its length,
 * whatever it declares. */
sb_status sb_gmsh_read(const char *path, bool merge, sb_mesh **mesh, sb_error *err);
/* The same for a file's contents. `name` is for messages. */
sb_status sb_gmsh_parse(const char *name, const char *data, size_t length, bool merge,
                        sb_mesh **mesh, sb_error *err);

#endif
