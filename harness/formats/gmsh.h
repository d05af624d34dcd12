/* Gmsh meshes: versions 2.2 and 4.1, text and binary. */
#ifndef SB_FORMATS_GMSH_H
#define SB_FORMATS_GMSH_H

#include "base/base.h"

/* Distinct triangles or tetrahedra, none of them flat, and the vertices that they use. */
typedef struct sb_mesh {
    int dimension;
    int32_t vertex_count, cell_count;
    double *points;   /* x, y and z of each vertex, in the order of the file's tags. */
    int32_t *corners; /* dimension + 1 for each cell. */
} sb_mesh;

void sb_mesh_free(sb_mesh *mesh);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sb_mesh, sb_mesh_free)

/* Appends a list of what was dropped or ignored to `notes`. A file that cannot be used is
 * SB_ERR_INPUT, with the line or byte. Time and memory follow its length, whatever it declares. */
sb_status sb_gmsh_read(const char *path, sb_mesh **mesh, GString *notes, sb_error *err);
/* The same for a file's contents. `name` is for messages. */
sb_status sb_gmsh_parse(const char *name, const char *data, size_t length, sb_mesh **mesh,
                        GString *notes, sb_error *err);

#endif
