/* The chain rule multiplies in the order of the function's operations. So it scatters constant
 * factors, and each entry of a Hessian forms again products that the entries could share. */
#ifndef SB_FAMILIES_INTERVAL_PRODUCTS_H
#define SB_FAMILIES_INTERVAL_PRODUCTS_H

#include "model/graph.h"

/* A graph for the same functions, in which all but output 0 have their products regrouped. Rounding
 * and overflow apart, that widens nothing: products of intervals are associative, and x (y + z)
 * lies within x y + x z. NULL if the graph is too large. */
sb_graph *sb_regroup_products(const sb_graph *graph);

#endif
