/* Derivatives, from graph to graph. Work follows the non-zeros, and a derivative that
 * is zero by structure is SB_ZERO_NODE. Derive first and call sb_graph_fold last. */
#ifndef SB_MODEL_DERIVE_H
#define SB_MODEL_DERIVE_H

#include "model/graph.h"

typedef struct sb_range {
    uint32_t first, count;
} sb_range;

/* The derivatives of the outputs `of` by the inputs `by`, row by row: of.count * by.count outputs.
 * With `with_values`, all of the graph's own outputs come first. The inputs stay the same. */
sb_status sb_graph_jacobian(const sb_graph *graph, sb_range of, sb_range by, bool with_values,
                            sb_graph **jacobian, sb_error *err);

/* The derivative of every output along a direction in the inputs `by`. The direction is the inputs
 * from `direction` on, which are added if the graph lacks them. Applied twice with the same
 * arguments, it gives the second derivative along that direction. */
sb_status sb_graph_directional(const sb_graph *graph, sb_range by, uint32_t direction,
                               sb_graph **derivative, sb_error *err);

/* The same inside a builder: jacobian[r * by.count + c] for r below count. */
void sb_derive_forward(sb_builder *builder, const uint32_t *outputs, uint32_t count, sb_range by,
                       uint32_t *jacobian);

/* The gradient of one node by reverse mode, whose cost does not grow with by.count. */
void sb_derive_reverse(sb_builder *builder, uint32_t output, sb_range by, uint32_t *gradient);

#endif
