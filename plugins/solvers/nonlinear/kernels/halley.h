/* Halley's method, component by component (Cuyt and Rall, 1985). That form needs only the second
 * derivative along the Newton step, and so two solves with one factorisation.
 *
 * The driver defines `curvature`, which takes x, the parameters and a direction a to f''[a, a]. */
#include "jacobian.h"

FUNCTION void halley(TAPE tape, search *s)
{
    real f_and_j[F_AND_J], along[INPUTS + N], b[N], move[N];
    real *a = along + INPUTS;
    integer pivots[N];
    for (i32 done = 0;; done++) {
        linearise(tape, s->x, f_and_j);
        if (!goes_on(tape, s, f_and_j, done))
            break;
        for (int k = 0; k < INPUTS; k++)
            along[k] = s->x[k];
        EACH_UNKNOWN (k)
            a[k] = f_and_j[k];
        lu_factor(f_and_j + N, pivots, LOWER, UPPER);
        lu_solve(f_and_j + N, pivots, LOWER, UPPER, a);
        curvature(tape, along, b);
        lu_solve(f_and_j + N, pivots, LOWER, UPPER, b);
        EACH_UNKNOWN (k)
            move[k] = r_gate(a[k], a[k] / (LIT(0.5) * b[k] - a[k]));
        stop(s, mask_not(all_finite(move)), SINGULAR);
        EACH_UNKNOWN (k)
            s->x[k] = where(s->busy, s->x[k] + move[k], s->x[k]);
    }
}
