/* The verifier's own integrator. It shares no formula with the backends' methods, and not their
 * blind spot: an error estimate knows only the points that it sampled, so a step is also refused if
 * interval arithmetic finds that the right-hand side could do something unseen between them. */
#ifndef SB_FAMILIES_ODE_REFERENCE_H
#define SB_FAMILIES_ODE_REFERENCE_H

#include "families/ode/ode.h"

typedef enum sb_ode_halt {
    SB_ODE_FINISHED,
    SB_ODE_SINGULAR,     /* Even the shortest step fails. */
    SB_ODE_OUT_OF_STEPS, /* Its error estimate kept the steps short. */
    SB_ODE_UNBOUNDED,    /* The interval bounds did. */
    SB_ODE_ABANDONED     /* Another task ran out of steps, so the answer cannot pass anyway. */
} sb_ode_halt;

typedef struct sb_ode_solution {
    size_t task;
    size_t wanted, reached; /* Observations. */
    sb_ode_halt halt;
    double time; /* Elapsed when it halted. */
    /* Where the narrowest thing lay that would have mattered and that only the bounds saw; or NaN.
     */
    double hidden_time;
    double states[]; /* The model's own, by observation. */
} sb_ode_solution;

/* For a task's first `rows` observations. NULL when memory runs out. Free it with g_free. */
sb_ode_solution *sb_ode_solution_new(const sb_ode_batch *batch, size_t task, size_t rows);

/* Fills the solutions, on all the host's processors. The batch's tolerances are multiplied by
 * `tightening`, as far as double precision allows. */
void sb_ode_reference_solve(const sb_ode_batch *batch, sb_ode_solution *const *solutions,
                            size_t count, double tightening);

#endif
