/* Takes out of a model whatever depends on its parameters alone, so that a task computes it once.
 * A division by such a value becomes a product with its reciprocal. */
#ifndef SB_KIT_SPLIT_H
#define SB_KIT_SPLIT_H

#include "kit/codegen.h"

typedef struct sb_ode_split {
    sb_graph constants;     /* From the parameters. */
    sb_graph rhs, jacobian; /* From t, the states and the constants. */
    GArray *early, *late;   /* The nodes of the first graph, and of the other two. */
    GArray *kept;           /* The outputs of the first. */
    uint32_t *outputs;
} sb_ode_split;

/* The jacobian may be NULL, and then has no outputs. */
sb_ode_split *sb_ode_split_new(const sb_graph *rhs, const sb_graph *jacobian);
void sb_ode_split_free(sb_ode_split *split);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sb_ode_split, sb_ode_split_free)

#endif
