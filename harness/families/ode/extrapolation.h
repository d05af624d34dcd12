/* One step of order 12 for each of many tasks, by extrapolation of the linearly implicit midpoint
 * rule (Bader and Deuflhard, 1983). For a model that is not stiff it is Gragg's explicit rule.
 *
 * The tasks lie side by side in lanes, so that the interpreter's cost is shared and its loops are
 * vectors: value i of lane l is at i * stride + l. No lane's digits depend on another's. */
#ifndef SB_FAMILIES_ODE_EXTRAPOLATION_H
#define SB_FAMILIES_ODE_EXTRAPOLATION_H

#include "families/ode/ode.h"

enum { SB_ODE_ERROR_ORDER = 11, SB_ODE_MOST_LANES = 64 };

typedef struct sb_ode_extrapolation {
    size_t stride;
    /* For the caller to fill: the right-hand side's arguments at the start, and the step. */
    double *arguments, *length;
    /* For each of the model's own states: its change, which keeps digits that the state would lose,
     * and an estimate of that change's error, which errs on the safe side. */
    double *change, *error;
    /* If the model is not polynomial: how far each state strays from the straight way. */
    double *detour;
    struct sb_ode_workspace *work;
} sb_ode_extrapolation;

sb_ode_extrapolation *sb_ode_extrapolation_new(const sb_ode_batch *batch);
void sb_ode_extrapolation_free(sb_ode_extrapolation *step);

/* Takes a step in each of the first `lanes`. */
void sb_ode_extrapolate(sb_ode_extrapolation *step, size_t lanes);

#endif
