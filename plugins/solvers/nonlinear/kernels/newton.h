/* Newton's method, with and without a line search. Pivoting costs each lane a search and blends at
 * every column, so the pivots are fixed from the Jacobian's structure wherever they prove sound.
 *
 * If the driver has defined ELIMINATED as 1, it has written `eliminate`, which gives f, the
 * correction J^-1 f by those pivots, and a measure of their growth. */
#include "jacobian.h"

enum { CORRECTION = N, GROWTH = 2 * N, ELIMINATION_OUTPUTS };

#define GREATEST_GROWTH BY_PRECISION(REAL(1e8), REAL(1e4))

/* Scales each equation by its terms, so that its units do not choose the pivots. */
FUNCTION void balance_rows(const real *x, real *f_and_j)
{
    EACH_LINE (i) {
        real *row = f_and_j + N + i * STRIDE, terms = r_abs(f_and_j[i]);
        EACH_IN_ROW (k, i)
            terms += r_abs(row[k] * x[k]);
        const real weight = where(ge(terms, splat(SMALLEST_NORMAL)), LIT(1) / terms, REAL(1));
        f_and_j[i] *= weight;
        EACH_IN_ROW (k, i)
            row[k] *= weight;
    }
}

/* Gives f and the correction, at the user's x. */
OUTLINED void eliminate_with_pivoting(TAPE tape, const real *x, real *out)
{
    real f_and_j[F_AND_J];
    integer pivots[N];
    linearise_unscaled(tape, x, f_and_j);
    EACH_UNKNOWN (k)
        out[k] = f_and_j[k];
    if (SCALED)
        balance_rows(x, f_and_j);
    lu_factor(f_and_j + N, pivots, LOWER, UPPER);
    lu_solve(f_and_j + N, pivots, LOWER, UPPER, f_and_j);
    EACH_UNKNOWN (k)
        out[CORRECTION + k] = f_and_j[k];
    out[GROWTH] = REAL(0);
}

#if !ELIMINATED
#define eliminate eliminate_with_pivoting
#endif

/* Redoes the correction with partial pivoting in the lanes where the fixed pivots were poor.
 * The call gets copies, so that the originals can stay in registers. */
FUNCTION void secure_correction(TAPE tape, search *s, real *out)
{
    const mask sound = le(out[GROWTH], GREATEST_GROWTH) & all_finite(out + CORRECTION);
    const mask poor = s->busy & mask_not(sound);
    if (!any_lane(poor))
        return;
    if (ELIMINATED) {
        real x[INPUTS], pivoted[ELIMINATION_OUTPUTS];
        UNROLL for (int k = 0; k < INPUTS; k++) x[k] = s->x[k];
        eliminate_with_pivoting(tape, x, pivoted);
        copy_where(poor, out + CORRECTION, pivoted + CORRECTION);
    }
    stop(s, poor & mask_not(all_finite(out + CORRECTION)), SINGULAR);
}

FUNCTION void newton(TAPE tape, search *s)
{
    real out[ELIMINATION_OUTPUTS];
    for (i32 done = 0;; done++) {
        eliminate(tape, s->x, out);
        if (!goes_on(tape, s, out, done))
            break;
        secure_correction(tape, s, out);
        EACH_UNKNOWN (k)
            s->x[k] = where(s->busy, s->x[k] - out[CORRECTION + k], s->x[k]);
    }
}

/* For a later stage, whose items the fixed pivots have already failed. */
FUNCTION void pivoted_newton(TAPE tape, search *s)
{
    real f_and_j[F_AND_J];
    integer pivots[N];
    for (i32 done = 0;; done++) {
        linearise(tape, s->x, f_and_j);
        if (!goes_on(tape, s, f_and_j, done))
            break;
        lu_factor(f_and_j + N, pivots, LOWER, UPPER);
        lu_solve(f_and_j + N, pivots, LOWER, UPPER, f_and_j);
        stop(s, mask_not(all_finite(f_and_j)), SINGULAR);
        EACH_LATE (k)
            s->x[k] = where(s->busy, s->x[k] - f_and_j[k], s->x[k]);
    }
}

/* |f|^2 after scaling f, so that it does not overflow. */
FUNCTION real scaled_square(const real *f, real per_unit)
{
    real scaled[N];
    EACH_UNKNOWN (k)
        scaled[k] = f[k] * per_unit;
    return inner(scaled, scaled);
}

/* With p(a) = |f(x - a d)|^2 / |f(x)|^2, which has p(0) = 1 and p'(0) = -2, a trial's excess is
 * (p(a) - 1 + 2 a) / a^2. It is constant on a parabola, and linear in a on a cubic (Dennis and
 * Schnabel, 1983, section 6.3). Gives the minimum of the cubic, or with no earlier trial that of
 * the parabola. */
FUNCTION real interpolated_minimum(real a, real excess, real earlier_a, real earlier_excess)
{
    const real cubic =
        where(is_finite(earlier_excess), (excess - earlier_excess) / (a - earlier_a), REAL(0));
    const real quadratic = excess - cubic * a;
    const real root = r_sqrt(r_max(quadratic * quadratic + LIT(6) * cubic, REAL(0)));
    return bounded(LIT(2) / (quadratic + root), LIT(0.1) * a, LIT(0.5) * a);
}

FUNCTION void backtrack(TAPE tape, search *s, const real *f, const real *correction)
{
    const real per_unit = LIT(1) / largest(f), per_start = LIT(1) / scaled_square(f, per_unit);
    real a = REAL(1), earlier_a = REAL(1), earlier_excess = splat(NAN);
    for (mask seeking = s->busy; any_lane(seeking); seeking = seeking & s->busy) {
        real trial[POINT], trial_f[N];
        probe(tape, s, -a, correction, trial, trial_f);
        const real p = scaled_square(trial_f, per_unit) * per_start;
        const mask accepted = seeking & le(p, LIT(1) - LIT(2e-4) * a) & lt(p, REAL(1));
        copy_where(accepted, s->x, trial);
        seeking = seeking & mask_not(accepted);
        if (!any_lane(seeking))
            break;

        const real excess = (p - LIT(1) + LIT(2) * a) / (a * a);
        const real next = interpolated_minimum(a, excess, earlier_a, earlier_excess);
        earlier_a = a;
        earlier_excess = excess;
        a = where(is_finite(p), next, LIT(0.5) * a);
        stop(s, seeking & lt(a, splat(EPSILON)), STALLED);
    }
}

FUNCTION void newton_backtracking(TAPE tape, search *s)
{
    real out[ELIMINATION_OUTPUTS];
    for (i32 done = 0;; done++) {
        eliminate(tape, s->x, out);
        if (!goes_on(tape, s, out, done))
            break;
        secure_correction(tape, s, out);
        backtrack(tape, s, out, out + CORRECTION);
    }
}
