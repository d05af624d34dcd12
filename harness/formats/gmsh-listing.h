/* Between the two halves of the Gmsh reader: a file's nodes and elements, as it lists them. */
#ifndef SB_FORMATS_GMSH_LISTING_H
#define SB_FORMATS_GMSH_LISTING_H

#include "formats/gmsh.h"

typedef struct sb_gmsh_type {
    uint16_t number, dimension, nodes;
    const char *shape; /* NULL for a simplex. */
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
} sb_gmsh_element;

typedef struct sb_gmsh_listing {
    const char *name, *data;
    size_t length;
    bool binary, periodic;
    sb_gmsh_node *nodes;
    sb_gmsh_element *elements;
    int64_t *references; /* The tags of each element's nodes in turn. */
    size_t node_count, element_count, reference_count;
} sb_gmsh_listing;

/* Yields SB_ERR_INPUT, with the line of the offset or, in a binary file, the byte. */
SB_PRINTF(4, 5)
void sb_gmsh_error(const sb_gmsh_listing *listing, size_t offset, sb_error *err, const char *format,
                   ...);
#define sb_gmsh_fail(...) (sb_gmsh_error(__VA_ARGS__), SB_ERR_INPUT)

/* Sorts the listing's nodes as it goes. */
sb_status sb_gmsh_make_mesh(sb_gmsh_listing *listing, sb_mesh **mesh, GString *notes,
                            sb_error *err);

#endif
