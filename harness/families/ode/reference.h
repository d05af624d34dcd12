/* The verifier's own integrator. It shares no formula with the backends' methods. */
#ifndef SB_FAMILIES_ODE_REFERENCE_H
#define SB_FAMILIES_ODE_REFERENCE_H

#include "families/ode/ode.h"

typedef struct sb_ode_reference sb_ode_reference;

/* It borrows the batch. */
sb_ode_reference *sb_ode_reference_new(const sb_ode_batch *batch);
void sb_ode_reference_free(sb_ode_reference *reference);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sb_ode_reference, sb_ode_reference_free)

/* Stores a task's first `rows` observations, and returns how many of them it reached. The batch's
 * tolerances are multiplied by `tightening`, as far as double precision allows. Adds the cost, in
 * operations, to `work`. */
size_t sb_ode_reference_solve(sb_ode_reference *reference, size_t task, size_t rows,
                              double tightening, double *states, double *work);

#endif
