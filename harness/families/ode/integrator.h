/* The verifier's own integrator. It shares no formula with the backends' methods, and not their
 * blind spot: an error estimate knows only the points that it sampled, so a step is also refused if
 * interval arithmetic finds that the right-hand side could do something unseen between them. */
#ifndef SB_FAMILIES_ODE_INTEGRATOR_H
#define SB_FAMILIES_ODE_INTEGRATOR_H

#include "families/ode/reference.h"

typedef struct sb_ode_effort {
    double rtol, atol;
    /* Follow each state's own digits however far below atol it lies, from a tiny first step. */
    bool deep;
    double most_attempts; /* Of a task. */
    bool persists;        /* With the other tasks, after one has run out of those. */
} sb_ode_effort;

/* Fills the solutions afresh, on all the host's processors. */
void sb_ode_integrate(const sb_ode_batch *batch, sb_ode_solution *const *solutions, size_t count,
                      sb_ode_effort effort);

#endif
