/* The Newton correction as a graph: Gaussian elimination, done once on the Jacobian's structure.
 * Zeros cost nothing, constant entries are factored here, and equal entries share their work. */
#ifndef SB_SOLVERS_NONLINEAR_ELIMINATE_H
#define SB_SOLVERS_NONLINEAR_ELIMINATE_H

#include <solvebench/plugin.h>

#include <glib.h>
#include <stdbool.h>

typedef struct sb_elimination {
    /* From the Jacobian's inputs to f, J^-1 f, and the growth: a sum of the squared ratios of
     * entries to their pivots, which is large or NaN where the pivots were poor. */
    sb_graph graph;
    /* The same, after further outputs that only set the order of the work: each row is finished
     * before the next is begun, so no multiplier outlives its row. That halves the live values. */
    sb_graph by_rows;
    bool triangular; /* In some order of the equations and unknowns. */
} sb_elimination;

/* For the graph "jacobian" of n unknowns. NULL if the matrix is singular by its structure, or so
 * large and dense that loops serve better. With `may_sweep`, a triangular system gets a better
 * correction than Newton's, in which each equation sees the new values of the earlier unknowns. */
sb_elimination *sb_elimination_new(const sb_graph *jacobian, uint32_t n, bool may_sweep);
void sb_elimination_free(sb_elimination *elimination);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sb_elimination, sb_elimination_free)

#endif
