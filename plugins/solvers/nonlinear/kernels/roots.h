/* The test of a root that units do not affect: each residual must be a tiny fraction of the size of
 * its equation's terms. At a root of 0 the terms can vanish as fast as the residual does, so an
 * unknown that is heading for 0 is tried at exactly 0.
 *
 * The driver defines RELATIVE_TOLERANCE, and `magnitude`, which gives f and then those sizes. */
#include "search.h"

#if RELATIVE

FUNCTION mask is_balanced(TAPE tape, const real *x, real fraction)
{
    real f_and_m[2 * N];
    mask balanced = mask_if(1);
    magnitude(tape, x, f_and_m);
    EACH_UNKNOWN (i) {
        const real terms = f_and_m[N + i];
        balanced =
            balanced & le(r_abs(f_and_m[i]), where(is_finite(terms), fraction * terms, REAL(0)));
    }
    return balanced;
}

/* Gives those of the lanes that are at a root. `rounded` is x with some unknowns at 0, and room for
 * the parameters. It is tried first, and replaces x where it passes. */
FUNCTION mask accept_root(TAPE tape, real *x, real *rounded, mask lanes, real fraction)
{
    mask found = mask_if(0);
    copy_constants(rounded, x, INPUTS);
    NO_UNROLL while (any_lane(lanes))
    {
        const mask passed = lanes & is_balanced(tape, rounded, fraction);
        found = found | passed;
        copy_where(passed, x, rounded);
        lanes = lanes & mask_not(passed);
        if (!any_lane(lanes))
            break;
        mask differs = mask_if(0);
        EACH_UNKNOWN (k) {
            differs = differs | gt(r_abs(x[k]), r_abs(rounded[k]));
            rounded[k] = x[k];
        }
        lanes = lanes & differs;
    }
    return found;
}

#endif
