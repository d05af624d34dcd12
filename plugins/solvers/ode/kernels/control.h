/* One attempt at a step: its length, whether it is accepted, and the step to propose next. Every
 * lane makes one in each pass, and a lane that rejects it simply keeps what it had.
 *
 * For a small model, exact quotients and a power would cost as much as the stages, and the next
 * pass waits for them. A controller needs only two digits, so it works on the bits of its numbers:
 * read as an integer, those of x are a multiple of log2 x plus a constant, to within 0.09.
 *
 * The driver defines FIXED_STEP, ERROR_ORDER (q), LOG2_SAFETY, TREND, ROUGH_NORM, and LARGEST_ERROR
 * and SMALLEST_ERROR, the squared errors at which the step's factor reaches its limits. */
#include "explicit.h"
#include "rosenbrock.h"

#define EXPONENT_BITS BY_PRECISION(11, 8)
#define EXPONENT_BIAS BY_PRECISION(1023.0, 127.0f)
#define EXPONENTS (1 << EXPONENT_BITS)
#define FRACTION_MASK (((scalar_bits)1 << BY_PRECISION(52, 23)) - 1)
/* How far the bits fall short of log2 x on average, and the curvature that mends the way back. */
#define MEAN_SHORTFALL LIT(0.057)
#define CHORD_SAG LIT(0.235)

/* 1 / x within 6%, by negating that logarithm. With 1 for the constant it would never be too small,
 * and this one makes it right on average. */
FUNCTION real rough_reciprocal(real x)
{
    return from_bits(to_bits(REAL(0.9427)) + (to_bits(REAL(1)) - to_bits(x)));
}

/* safety r^(-1/q) within 1%, from r^2, and between its limits. NaN gives the lower one.
 *
 * Not every device multiplies wide integers, so the bits move into the fraction of a real, which is
 * then 1 + (log2 r^2 + EXPONENT_BIAS) / EXPONENTS. One product and sum take the root. */
FUNCTION real step_factor(real error)
{
    const scalar power = LIT(-0.5 / ERROR_ORDER);
    const scalar offset = LIT(1 + EXPONENT_BIAS / EXPONENTS) * (1 - power) +
                          (LOG2_SAFETY + power * MEAN_SHORTFALL) / EXPONENTS;
    const real limited = r_max(r_min(error, splat(LARGEST_ERROR)), splat(SMALLEST_ERROR));
    const real logarithm = from_bits(to_bits(limited) >> EXPONENT_BITS | to_bits(REAL(1)));
    const bits root = (to_bits(power * logarithm + offset) & FRACTION_MASK) << EXPONENT_BITS;
    /* Those bits join the powers of 2 by chords. A parabola in the significand bends them back. */
    const real m = from_bits((root & FRACTION_MASK) | to_bits(REAL(1)));
    return from_bits(root) * ((CHORD_SAG * m - 3 * CHORD_SAG) * m + (1 + 2 * CHORD_SAG));
}

/* An ideal step that has shrunk since the last one will likely go on shrinking, as on the way to a
 * close encounter. Following a share of that trend spares most rejections, as in Hairer and Wanner,
 * Solving Ordinary Differential Equations II, IV.8. */
FUNCTION real follow_trend(real ideal, real last_ideal)
{
    if (TREND == 0)
        return ideal;
    const real factor = (1 - TREND) + ideal * (TREND * rough_reciprocal(last_ideal));
    return ideal * r_min(factor, REAL(1));
}

FUNCTION void plan_step(const tasks *s, attempt *a)
{
    const real left = s->stop - s->t;
    const real ahead = FIXED_STEP ? s->origin + (s->taken + LIT(1)) * s->h : s->t + s->h;
    a->landing = ge(LIT(1.01) * s->h, left);
    a->d = where(a->landing, left, s->h);
    a->end = where(a->landing, s->stop, ahead);
}

FUNCTION real squared_error(const tasks *s, const attempt *a, tolerances limits)
{
    real sum = REAL(0);
    EACH_STATE
    {
        const real size = r_max(r_abs(s->y[j]), r_abs(a->u[j]));
        const real tolerance = limits.atol + limits.rtol * size;
        const real ratio = ROUGH_NORM ? a->e[j] * rough_reciprocal(tolerance) : a->e[j] / tolerance;
        sum = j == 0 ? ratio * ratio : sum + ratio * ratio;
    }
    return sum * (ERROR_SCALE(a) * ERROR_SCALE(a) * LIT(1.0 / STATES));
}

FUNCTION mask step_is_usable(real h, real t)
{
    return gt(h, 16 * EPSILON * t);
}

FUNCTION void accept_step(tasks *s, const attempt *a, mask accepted)
{
    s->t = where(accepted, a->end, s->t);
    EACH_STATE s->y[j] = where(accepted, a->u[j], s->y[j]);
    if (!IMPLICIT)
        EACH_STATE s->slope[j] = where(accepted, a->slope[j], s->slope[j]);
}

/* Lanes that are not running keep all that they have. A single lane always is running here. */
#define RUNNING(s) (WIDTH == 1 ? mask_if(1) : (s).running)

FUNCTION void control_step(tasks *s, const attempt *a, tolerances limits)
{
    const real error = squared_error(s, a, limits), ideal = a->d * step_factor(error);
    const mask accepted = RUNNING(*s) & le(error, REAL(1));
    const real proposed = where(accepted, follow_trend(ideal, s->ideal), ideal);
    /* A step that was cut short to land says little about the next. */
    const real least = where(accepted & a->landing, s->h, REAL(0));
    accept_step(s, a, accepted);
    s->ideal = where(accepted, ideal, s->ideal);
    s->h = where(RUNNING(*s), r_max(least, proposed), s->h);
    s->error = where(RUNNING(*s), error, s->error);
}

/* Inlined on a CPU, it would have the tasks copied to spill slots and back around every stop. */
#if WIDTH > 1
#define ATTEMPT_FUNCTION OUTLINED
#else
#define ATTEMPT_FUNCTION FUNCTION
#endif

ATTEMPT_FUNCTION void attempt_steps(TAPE tape, tasks *RESTRICT s, tolerances limits)
{
    attempt a[VECTORS];
    EACH_VECTOR plan_step(&s[v], &a[v]);
    take_steps(tape, s, a);
    if (!FIXED_STEP)
        EACH_VECTOR control_step(&s[v], &a[v], limits);
    EACH_VECTOR
    {
        const mask running = RUNNING(s[v]);
        if (FIXED_STEP) {
            accept_step(&s[v], &a[v], running);
            s[v].taken = s[v].taken + LIT(1);
        }
        s[v].attempts = i_count(s[v].attempts, running);
        s[v].running = running & lt(s[v].t, s[v].stop) & step_is_usable(s[v].h, s[v].t) &
                       i_lt(s[v].attempts, i_splat(limits.max_steps));
    }
}
