/* Between the parts of the Gmsh reader: a file's nodes and elements, as it lists them. */
#ifndef SB_FORMATS_GMSH_LISTING_H
#define SB_FORMATS_GMSH_LISTING_H

#include "formats/gmsh.h"
#include "formats/shapes.h"

typedef struct sb_gmsh_type {
    uint16_t number, nodes;
    sb_shape shape;
} sb_gmsh_type;

/* An offset is where the file has the item. */
typedef struct sb_gmsh_node {
    int64_t tag;
    size_t offset;
    double x[3];
} sb_gmsh_node;

typedef struct sb_gmsh_element {
    int64_t tag;
    size_t offset;
    const sb_gmsh_type *type;
    int32_t label; /* Its entity, or in version 2.2 its physical group. */
} sb_gmsh_element;

/* Either that the group with this dimension and tag has a name, or that it holds a label. */
typedef struct sb_gmsh_membership {
    int dimension;
    int32_t tag, label;
    const char *name; /* Within the file; or NULL. */
    size_t name_length;
} sb_gmsh_membership;

typedef struct sb_gmsh_listing {
    const char *name, *data;
    size_t length;
    int version; /* 2 or 4; 0 before $MeshFormat. */
    bool binary, periodic;
    sb_gmsh_node *nodes;
    sb_gmsh_element *elements;
    int64_t *references; /* The tags of each element's nodes in turn. */
    sb_gmsh_membership *memberships;
    size_t node_count, element_count, reference_count, membership_count;
    char *damage; /* Why the groups cannot be read; or NULL. */
} sb_gmsh_listing;

/* Yields SB_ERR_INPUT, with the line of the offset or, in a binary file, the byte. */
SB_PRINTF(4, 5)
void sb_gmsh_error(const sb_gmsh_listing *listing, size_t offset, sb_error *err, const char *format,
                   ...);
#define sb_gmsh_fail(...) (sb_gmsh_error(__VA_ARGS__), SB_ERR_INPUT)

/* Sorts the listing's nodes, and turns its references into places among them. */
sb_status sb_gmsh_make_mesh(sb_gmsh_listing *listing, bool merge, sb_mesh **mesh, sb_error *err);
/* Sorts the mesh's pieces, and lists the groups that have any. */
void sb_gmsh_make_groups(const sb_gmsh_listing *listing, sb_mesh *mesh);
/* For each node, one of the cells' corners at its place, and the same for all that are there. The
 * references are places by now. False if memory runs out. */
bool sb_gmsh_find_twins(const sb_gmsh_listing *listing, int dimension, int32_t *firsts);

#endif
