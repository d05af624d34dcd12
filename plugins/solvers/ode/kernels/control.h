/* One attempt: its length, whether it is accepted, and the step to propose next. Every lane makes
 * one in each pass, and a lane that rejects it simply keeps what it had.
 *
 * The driver defines FIXED_STEP, ERROR_ORDER (q), LOG_SAFETY, and LARGEST_ERROR and
 * SMALLEST_ERROR, the squared errors at which the step's factor reaches its limits. */
#include "explicit.h"
#include "rosenbrock.h"

#define FRACTION_BITS BY_PRECISION(52, 23)
#define TWO_TO_FRACTION_BITS BY_PRECISION(0x1p52, 0x1p23f)
#define EXPONENT_BIAS BY_PRECISION(1023, 127)

#define SCALED(x) LIT((x) * -0.125 / ERROR_ORDER)

/* The factor of the step is min(5, max(1/5, safety r^(-1/q))), and 1/5 for NaN. These give it from
 * r^2, to four digits: a call to pow would cost as much as the six stages of a small model.
 *
 * First a quarter of its logarithm, by the minimax quartic for log m on [1, 2]. */
FUNCTION real quarter_log_factor(real error)
{
    const bits x = to_bits(r_max(r_min(error, splat(LARGEST_ERROR)), splat(SMALLEST_ERROR)));
    const bits one = to_bits(REAL(1)), whole = to_bits(splat(TWO_TO_FRACTION_BITS));
    const real exponent =
        from_bits((x >> FRACTION_BITS) | whole) - (TWO_TO_FRACTION_BITS + EXPONENT_BIAS);
    const real m = from_bits((x & (((scalar_bits)1 << FRACTION_BITS) - 1)) | one), mm = m * m;
    const real low = (SCALED(-1.7417939) + LOG_SAFETY / 4) + SCALED(2.8212026) * m;
    const real high = SCALED(-1.4699568) + SCALED(0.44717955) * m + SCALED(-0.056570851) * mm;
    return low + SCALED(0.69314718) * exponent + high * mm;
}

FUNCTION real exp_of_four_times(real w)
{
    const real ww = w * w;
    const real tail = LIT(0.5) + LIT(1.0 / 6) * w + (LIT(1.0 / 24) + LIT(1.0 / 120) * w) * ww;
    const real root = LIT(1) + w + tail * ww, square = root * root;
    return square * square;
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
        const real ratio = a->e[j] / (limits.atol + limits.rtol * size);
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

FUNCTION void control_steps(tasks *s, const attempt *a, tolerances limits)
{
    real error[VECTORS], factor[VECTORS];
    EACH_VECTOR error[v] = squared_error(&s[v], &a[v], limits);
    EACH_VECTOR factor[v] = quarter_log_factor(error[v]);
    EACH_VECTOR
    {
        factor[v] = exp_of_four_times(factor[v]);
        accept_step(&s[v], &a[v], RUNNING(s[v]) & le(error[v], REAL(1)));
    }
    EACH_VECTOR
    {
        const mask landed = a[v].landing & le(error[v], REAL(1));
        const real proposed = r_max(where(landed, s[v].h, REAL(0)), a[v].d * factor[v]);
        s[v].h = where(RUNNING(s[v]), proposed, s[v].h);
        s[v].error = where(RUNNING(s[v]), error[v], s[v].error);
    }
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
        control_steps(s, a, limits);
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
