/* How large the terms of each equation are. A residual means nothing in the user's units, but its
 * ratio to this does: rounding leaves about 1e-16 of it in f64, whatever the units are. */
#ifndef SB_FAMILIES_NONLINEAR_MAGNITUDE_H
#define SB_FAMILIES_NONLINEAR_MAGNITUDE_H

#include "model/graph.h"

/* A graph with the same inputs, whose outputs are f and then M. To first order, each f moves by at
 * most e M when its inputs, its constants and its functions' results all move by a fraction e. */
sb_status sb_graph_magnitude(const sb_graph *residual, sb_graph **magnitude, sb_error *err);

#endif
