/* The chain rule multiplies in the order of the function's operations. So it scatters constant
 * factors, and each entry of a Hessian forms again products that the entries could share. */
#ifndef SB_FAMILIES_INTERVAL_PRODUCTS_H
#define SB_FAMILIES_INTERVAL_PRODUCTS_H

#include "model/graph.h"

/* A graph for the same functions, in which all but output 0 have their products regrouped. Rounding
 * and overflow apart, that widens nothing: products of intervals are associative, and x (y + z)
 * lies within x y + x z. NULL if the graph is too large.
 *
 * With `gather_constants`, a common constant leaves a sum too, and the constants of a product
 * become one. That suits k_i k_j (f + g). Without, each may join another factor, as in (k_i s_i)
 * (k_j s_j).
 */
sb_graph *sb_regroup_products(const sb_graph *graph, bool gather_constants);

#endif
