/* The solutions that answers are judged by. Beside a tighter tolerance and bounds across each step,
 * they get a test of whether atol hides something: a state far below it has no correct digit, which
 * matters if it grows again, as a seed or a nearly extinct population does. */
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
    int64_t attempts;
    double peak; /* The largest size that any state had. */
    /* Where the narrowest thing lay that would have mattered and that only the bounds saw, and
     * where the steps were shortest after far longer ones. NaN if there was no such place. */
    double hidden_time, narrow_time;
    double regrowth; /* The time that its states spent growing while they were submerged. */
    bool submerged;  /* Some state was too small for the tolerances to keep its digits. */
    bool deep;       /* That mattered, so it was solved with no absolute tolerance to speak of. */
    double states[]; /* The model's own, by observation. */
} sb_ode_solution;

/* For a task's first `rows` observations. NULL when memory runs out. Free it with g_free. */
sb_ode_solution *sb_ode_solution_new(const sb_ode_batch *batch, size_t task, size_t rows);

/* Fills the solutions, on all the host's processors. The batch's tolerances are multiplied by
 * `tightening`, as far as double precision allows. */
void sb_ode_reference_solve(const sb_ode_batch *batch, sb_ode_solution *const *solutions,
                            size_t count, double tightening);

#endif
