/* From the user's right-hand side to the graphs that plugins and the verifier get. */
#ifndef SB_FAMILIES_ODE_GRAPHS_H
#define SB_FAMILIES_ODE_GRAPHS_H

#include "families/ode/ode.h"

/* What holds of a node, or of any node that it depends on. */
enum {
    SB_ODE_READS_TIME = 1,
    SB_ODE_READS_STATE = 2,
    SB_ODE_MOVES = SB_ODE_READS_TIME | SB_ODE_READS_STATE,
    SB_ODE_SHARP = 4,   /* It is no polynomial of low degree in the time and the states. */
    SB_ODE_BRANCHES = 8 /* It has a corner or a jump in them. */
};

/* Those flags for each node of a graph whose inputs start with t and the states. Free with g_free.
 */
uint8_t *sb_ode_traits(const sb_graph *graph, uint32_t states);
/* All the flags that some node has. */
unsigned sb_ode_graph_traits(const sb_graph *graph, uint32_t states);

/* Fills model->floorless and model->jacobian from model->rhs. */
sb_status sb_ode_differentiate(sb_ode_model *model, sb_error *err);
/* Fills the batch's three graphs, once its layout is known. */
sb_status sb_ode_make_graphs(sb_ode_batch *batch, sb_error *err);

#endif
