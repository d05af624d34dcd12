/* On intervals every operation costs time and a rounding, and no compiler may merge or move one. So
 * the harness simplifies a derivative's graph, for every backend alike. */
#ifndef SB_FAMILIES_INTERVAL_SIMPLIFY_H
#define SB_FAMILIES_INTERVAL_SIMPLIFY_H

#include "model/graph.h"

/* Replaces the graph with one for the same functions, in which constant subgraphs are enclosed once
 * and, if that saves operations, products are regrouped. Output 0 keeps its other operations and
 * their order. Rounding and overflow apart, no output gets wider. */
void sb_simplify(sb_graph **graph);

#endif
