/* The chain rule scatters constant factors through a derivative: 2 pi, then 10, then 2 pi again.
 * On intervals each is a product that costs time and a rounding, and no compiler may merge them. */
#ifndef SB_FAMILIES_INTERVAL_FACTORS_H
#define SB_FAMILIES_INTERVAL_FACTORS_H

#include "model/graph.h"

/* Replaces the graph with one for the same functions, in which constant subgraphs are enclosed
 * once and constant factors are gathered. Output 0 keeps its operations and their order. Rounding
 * apart, no output gets wider. */
void sb_gather_factors(sb_graph **graph);

#endif
