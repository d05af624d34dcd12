/* One attempt: its length, whether it is accepted, and the step to propose next. */

#define FRACTION_BITS BY_PRECISION(52, 23)
#define TWO_TO_FRACTION_BITS BY_PRECISION(0x1p52, 0x1p23f)
#define EXPONENT_BIAS BY_PRECISION(1023, 127)

/* The squared errors at which the factor reaches 1/5 and 5: 4.5 and 0.18 to the power 2q. */
#define LARGEST_ERROR (ERROR_ORDER == 5 ? 3405062.8916 : 8303.765625)
#define SMALLEST_ERROR (ERROR_ORDER == 5 ? 3.5704672266e-8 : 3.4012224e-5)
#define SCALED(x) LIT((x) * -0.125 / ERROR_ORDER)

/* min(5, max(1/5, 0.9 r^(-1/q))) from r^2, to four digits, and 1/5 for NaN. A call to pow would
 * cost as much as the six stages of a small model. */
FUNCTION real step_factor(real error)
{
    const bits x = to_bits(r_max(r_min(error, REAL(LARGEST_ERROR)), REAL(SMALLEST_ERROR)));
    const bits one = to_bits(REAL(1)), whole = to_bits(splat(TWO_TO_FRACTION_BITS));
    const real exponent =
        from_bits((x >> FRACTION_BITS) | whole) - (TWO_TO_FRACTION_BITS + EXPONENT_BIAS);
    const real m = from_bits((x & (((scalar_bits)1 << FRACTION_BITS) - 1)) | one), mm = m * m;

    /* w is a quarter of the factor's logarithm, by the minimax quartic for log m on [1, 2]. */
    const real low = SCALED(-1.7417939 + 0.21072103 * ERROR_ORDER) + SCALED(2.8212026) * m;
    const real high = SCALED(-1.4699568) + SCALED(0.44717955) * m + SCALED(-0.056570851) * mm;
    const real w = low + SCALED(0.69314718) * exponent + high * mm, ww = w * w;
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
    return sum * LIT(1.0 / STATES);
}

FUNCTION mask step_is_usable(real h, real t)
{
    return gt(h, 16 * EPSILON * t);
}

/* Lanes that are not running keep all that they have. */
FUNCTION void judge_step(tasks *s, const attempt *a, tolerances limits)
{
    /* A single lane is running whenever it gets here. */
    const mask running = WIDTH == 1 ? mask_if(1) : s->running;
#if FIXED_STEP
    const mask accepted = running;
    s->taken = s->taken + LIT(1);
#else
    const real error = squared_error(s, a, limits);
    const mask accepted = running & le(error, REAL(1));
    const real proposed = a->d * step_factor(error);
    s->h = where(running, where(accepted & a->landing, r_max(s->h, proposed), proposed), s->h);
    s->error = where(running, error, s->error);
#endif
    s->t = where(accepted, a->end, s->t);
    EACH_STATE s->y[j] = where(accepted, a->u[j], s->y[j]);
    if (!STIFF)
        EACH_STATE s->slope[j] = where(accepted, a->slope[j], s->slope[j]);
    s->attempts = i_count(s->attempts, running);
    s->running = running & lt(s->t, s->stop) & step_is_usable(s->h, s->t) &
                 i_lt(s->attempts, i_splat(limits.max_steps));
}

FUNCTION void attempt_steps(TAPE tape, tasks *s, tolerances limits)
{
    attempt a[VECTORS];
    EACH_VECTOR plan_step(&s[v], &a[v]);
    take_steps(tape, s, a);
    EACH_VECTOR judge_step(&s[v], &a[v], limits);
}
