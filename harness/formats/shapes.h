/* The shapes of a mesh's elements, with their corners in Gmsh's order, and how they are split into
 * simplices. */
#ifndef SB_FORMATS_SHAPES_H
#define SB_FORMATS_SHAPES_H

#include <stdint.h>

typedef enum sb_shape {
    SB_POINT,
    SB_LINE,
    SB_TRIANGLE,
    SB_QUADRANGLE,
    SB_TETRAHEDRON,
    SB_HEXAHEDRON,
    SB_PRISM,
    SB_PYRAMID,
    SB_SHAPE_COUNT
} sb_shape;

enum { SB_MOST_CORNERS = 8, SB_MOST_SIMPLICES = 6 };

typedef struct sb_shape_facts {
    const char *name, *plural;
    int dimension, corners;
    /* The corners round each face of a solid that is no simplex, as digits. All turn one way. */
    const char *faces[7];
} sb_shape_facts;

extern const sb_shape_facts sb_shapes[SB_SHAPE_COUNT];

/* Writes the simplices as numbers of corners, all oriented alike, and returns their count. A
 * quadrangle is cut through its corner of the lowest rank, and a solid is a cone from its own over
 * the faces away from it. So elements that rank their shared corners alike fit together. */
int sb_shape_split(sb_shape shape, const uint64_t *ranks, int simplices[SB_MOST_SIMPLICES][4]);

#endif
