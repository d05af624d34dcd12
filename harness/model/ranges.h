/* What a graph's outputs can be while its inputs move along a short path: interval arithmetic in
 * doubles, quick enough for every step of an integrator. Bounds hold to within rounding, and the
 * part of a range that lies outside a function's domain is left out.
 *
 * It also says how much samples along the path can miss. A polynomial of low degree in smooth
 * values is smooth. Any other operation is *unresolved* if its operand crosses a branch, nears a
 * pole, or moves by many times the scale on which the function bends, as the argument of a narrow
 * Gaussian does. Its whole range is then in doubt, and the doubt flows to the outputs as an error
 * would. */
#ifndef SB_MODEL_RANGES_H
#define SB_MODEL_RANGES_H

#include "model/graph.h"

enum { SB_RANGES_LOW_DEGREE = 12 };

typedef struct sb_span {
    double lo, hi;
    /* At place u of the path, from -1 to 1, the value is within `radius` of centre + slope u. This
     * keeps the difference of two values narrow when they move together. */
    double centre, slope, radius;
    double doubt;
    double degree; /* As a polynomial in the inputs that move, and in other functions of them. */
} sb_span;

/* A value that goes from `from` to `to`, and stays within `detour` of the straight way. */
sb_span sb_span_along(double from, double to, double detour);

/* A node's degree, from those of its operands. */
double sb_ranges_degree(const sb_node *node, double a, double b);

/* It borrows the graph and has a workspace, so each thread needs its own. */
typedef struct sb_ranges sb_ranges;

sb_ranges *sb_ranges_new(const sb_graph *graph);
void sb_ranges_free(sb_ranges *ranges);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sb_ranges, sb_ranges_free)

void sb_ranges_evaluate(sb_ranges *ranges, const sb_span *inputs, sb_span *outputs);

#endif
