/* Lagrange elements on triangles and tetrahedra, with equally spaced nodes. */
#ifndef SB_FAMILIES_FEM_ELEMENT_H
#define SB_FAMILIES_FEM_ELEMENT_H

#include "base/base.h"

#include <solvebench/fem.h>

enum { SB_MOST_EDGES = 6, SB_MOST_ENTRIES = SB_FEM_MOST_NODES * SB_FEM_MOST_NODES };

/* Tables are means over the cell, rounded from exact fractions. Entry (i, j) is at i * nodes + j.
 */
typedef struct sb_element {
    int dimension, order, nodes, edges;
    /* Barycentric coordinates times the order: the corners, then the nodes of the edges 01, 02, ...
     * from the lower corner on, then the rest. */
    int lattice[SB_FEM_MOST_NODES][4];
    /* Products of derivatives: by the reference coordinates a and b, and both along one edge. */
    double stiffness[3][3][SB_MOST_ENTRIES];
    double along_edge[SB_MOST_EDGES][SB_MOST_ENTRIES];
    double mass[SB_MOST_ENTRIES];
    double facet_mass[4][SB_MOST_ENTRIES]; /* Means over the facet opposite each corner. */
    double mean[SB_FEM_MOST_NODES];
} sb_element;

static inline int sb_element_highest_order(int dimension)
{
    return dimension == 2 ? 5 : 2;
}

/* Free it with g_free. */
sb_element *sb_element_new(int dimension, int order);
/* Basis function `node` at a point given by its barycentric coordinates. */
double sb_element_basis(const sb_element *element, int node, const double *barycentric);
/* Its derivative by one of those. */
double sb_element_slope(const sb_element *element, int node, const double *barycentric, int by);

typedef struct sb_geometry {
    double measure;
    double sides[3][3];  /* From the first corner to the others: the columns of J. */
    double metric[3][3]; /* The inverse of J'J. */
    double condition;    /* Of J, in the Frobenius norm and scaled to be 1 at best. */
    double extent;       /* The Frobenius norm of J. */
    bool mirrored;       /* A negative volume, or clockwise when seen from above. */
} sb_geometry;

/* `corners` indexes the rows of `coordinates`, which has two or three columns. */
sb_geometry sb_geometry_of(const sb_array *coordinates, const int32_t *corners, int dimension);

#endif
