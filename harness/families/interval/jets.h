/* A function's first and second derivatives at a point, at 256 bits. The rules here are written
 * apart from those that transform graphs, so that a wrong rule cannot confirm itself. */
#ifndef SB_FAMILIES_INTERVAL_JETS_H
#define SB_FAMILIES_INTERVAL_JETS_H

#include "families/interval/sets.h"
#include "model/graph.h"

typedef struct sb_jets sb_jets;

/* It borrows the graph, which has one output. */
sb_jets *sb_jets_new(const sb_graph *graph);
void sb_jets_free(sb_jets *jets);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sb_jets, sb_jets_free)

/* Moves to a point, and returns the value there. The derivatives exist if it is smooth. */
const sb_set *sb_jets_move(sb_jets *jets, const double *point);
/* The derivative by input i, by input j, and by both: valid until the next call. */
void sb_jets_derive(sb_jets *jets, uint32_t i, uint32_t j, const sb_set *results[3]);

#endif
