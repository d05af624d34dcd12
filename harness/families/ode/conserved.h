/* Sums of the states that a model keeps constant, such as the total of a population. */
#ifndef SB_FAMILIES_ODE_CONSERVED_H
#define SB_FAMILIES_ODE_CONSERVED_H

#include "families/ode/ode.h"

/* Looks at the right-hand side at random points for weights w with w . f = 0, and combines all that
 * it finds into one. A branch that it never took may break the law, so a task that drifts is only
 * a suspect. False if there is none. */
bool sb_ode_find_conserved(const sb_ode_batch *batch, double *weights);

/* The largest change of the sum, beyond its doses, over a task's first `rows` observations, in
 * units of the tolerance. */
double sb_ode_drift(const sb_ode_batch *batch, const double *weights, const sb_array *states,
                    size_t task, size_t rows);

#endif
