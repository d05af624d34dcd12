/* VTK's XML format for unstructured grids, which ParaView opens. */
#ifndef SB_FORMATS_VTU_H
#define SB_FORMATS_VTU_H

#include "base/base.h"

/* Lagrange triangles of any order, or tetrahedra of order 1 or 2, with a value at each point and
 * in each cell. */
typedef struct sb_vtu {
    int dimension, order, cell_points;
    size_t point_count, cell_count;
    const double *points; /* x, y and z of each. */
    const int32_t *cells; /* The points of each cell, in the order of sb_vtu_lattice. */
    const char *point_name, *cell_name;
    const sb_array *point_values, *cell_values;
} sb_vtu;

/* The points of a cell in VTK's order, as barycentric coordinates times the order. */
void sb_vtu_lattice(int dimension, int order, int (*lattice)[4]);
void sb_vtu_write(const sb_vtu *grid, FILE *out);

#endif
