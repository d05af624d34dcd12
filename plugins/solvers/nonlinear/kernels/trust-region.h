/* Powell's dogleg, with the radius rule of NLsolve.jl. The step is kept as a mixture of two
 * vectors, so that every lane runs the same code whichever leg of the path it is on. */
#include "jacobian.h"

enum { MOST_SHRINKS = 32 };

/* The step is -(newton * J^-1 f + descent * g), where g = J' f. */
typedef struct {
    real newton, descent;
} dogleg;

/* `cauchy` is |g|^2 / |J g|^2. With no finite correction, the path ends at the Cauchy point. */
FUNCTION dogleg choose_dogleg(const real *correction, mask regular, const real *g, real cauchy,
                              real radius)
{
    const real gg = inner(g, g), nn = inner(correction, correction);
    const real cc = cauchy * cauchy * gg, cn = cauchy * inner(g, correction);
    const real room = radius * radius - cc, along = cn - cc;
    /* The positive root t of |C + t (N - C)| = radius, in the form that does not cancel. */
    const real t = room / (along + r_sqrt(along * along + (nn - LIT(2) * cn + cc) * room));
    const mask whole = regular & le(nn, radius * radius), inside = gt(room, REAL(0));
    dogleg leg;
    leg.newton = where(whole, REAL(1), where(regular & inside & is_finite(t), t, REAL(0)));
    leg.descent =
        where(whole, REAL(0), where(inside, (LIT(1) - leg.newton) * cauchy, radius / r_sqrt(gg)));
    return leg;
}

FUNCTION real next_radius(real radius, real gain, real distance)
{
    const real grown = where(gt(gain, REAL(0.9)), LIT(2) * distance,
                             where(gt(gain, REAL(0.5)), r_max(LIT(2) * distance, radius), radius));
    return where(ge(gain, REAL(0.05)), grown, LIT(0.5) * radius);
}

FUNCTION void trust_region(TAPE tape, search *s)
{
    real f[F_AND_J], correction[N], g[N], jg[N], move[N], model[N], trial[POINT], trial_f[N];
    real *j = f + N;
    integer pivots[N], shrinks = i_splat(0);
    real radius = r_sqrt(inner(s->x, s->x));
    radius = where(gt(radius, REAL(0)), radius, REAL(1));
    for (i32 done = 0;; done++) {
        linearise(tape, s->x, f);
        if (!goes_on(tape, s, f, done))
            break;
        multiply_transposed(j, f, g);
        multiply(j, g, jg);
        EACH_UNKNOWN (k)
            correction[k] = f[k];
        lu_factor(j, pivots, LOWER, UPPER);
        lu_solve(j, pivots, LOWER, UPPER, correction);
        const mask regular = all_finite(correction);
        EACH_UNKNOWN (k)
            correction[k] = where(regular, correction[k], REAL(0));

        const dogleg leg =
            choose_dogleg(correction, regular, g, inner(g, g) / inner(jg, jg), radius);
        EACH_UNKNOWN (k)
            move[k] = leg.newton * correction[k] + leg.descent * g[k];
        EACH_UNKNOWN (k)
            model[k] = leg.newton * f[k] + leg.descent * jg[k];
        stop(s, mask_not(all_finite(move)), SINGULAR);
        probe(tape, s, REAL(-1), move, trial, trial_f);
        const real predicted = LIT(2) * inner(f, model) - inner(model, model);
        const real gain = (inner(f, f) - inner(trial_f, trial_f)) / r_abs(predicted);
        copy_where(s->busy & ge(gain, REAL(1e-4)), s->x, trial);

        radius = next_radius(radius, gain, r_sqrt(inner(move, move)));
        shrinks = i_where(ge(gain, REAL(0.05)), i_splat(0), shrinks + 1);
        stop(s, i_gt(shrinks, i_splat(MOST_SHRINKS)), STALLED);
    }
}
