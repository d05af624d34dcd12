/* VTK's XML format for unstructured grids, which ParaView opens. */
#ifndef SB_FORMATS_VTU_H
#define SB_FORMATS_VTU_H

#include "base/base.h"

/* Lagrange triangles of any order, or tetrahedra of order 1 or 2. A field is a named array with a
 * row for each point or cell, and one column or three. ParaView shows the first of each kind. */
typedef struct sb_vtu {
    int dimension, order, cell_points;
    size_t point_count, cell_count;
    const double *points; /* x, y and z of each. */
    const int32_t *cells; /* The points of each cell, in the order of sb_vtu_lattice. */
    const sb_array *point_fields, *cell_fields; /* Ended by one with no name. */
} sb_vtu;

/* The points of a cell in VTK's order, as barycentric coordinates times the order. */
void sb_vtu_lattice(int dimension, int order, int (*lattice)[4]);
void sb_vtu_write(const sb_vtu *grid, FILE *out);

#endif
