/* Outward rounding, and the library's functions on intervals that need no special case. Both passes
 * stand on this file, so it alone knows whether a device rounds or steps. A `range` is an interval.
 *
 * The driver defines POINT and, unless that is set, STEPPED, EXACT_DIVISION, HOST_LIBM and the
 * ULPS_ of each function. */
#if !POINT

typedef struct {
    real lo, hi;
} range;

#define ZERO REAL(0)
#define ONE REAL(1)
#define PI_UP splat(BY_PRECISION(0x1.921fb54442d19p+1, 0x1.921fb6p+1f))

FUNCTION range between(real lo, real hi)
{
    range x;
    x.lo = lo;
    x.hi = hi;
    return x;
}

FUNCTION range pick(mask m, range a, range b)
{
    return between(where(m, a.lo, b.lo), where(m, a.hi, b.hi));
}

FUNCTION range cut(range x, real least, real most)
{
    return between(r_max(x.lo, least), r_min(x.hi, most));
}

FUNCTION mask holds_zero(range x)
{
    return le(x.lo, ZERO) & ge(x.hi, ZERO);
}

/* The point of x that is nearest to 0, and the magnitude of the farthest. */
FUNCTION range extremes(range x)
{
    return between(r_min(r_max(x.lo, ZERO), x.hi), r_max(-x.lo, x.hi));
}

/* The least and the greatest magnitude. */
FUNCTION range magnitudes(range x)
{
    return between(r_abs(extremes(x).lo), extremes(x).hi);
}

/* The step past a result that may be `ulps` off. The 2 covers the step's own rounding. */
FUNCTION real margin(real y, real ulps)
{
    return r_fma((ulps + LIT(2)) * EPSILON, r_abs(y), splat(2 * SMALLEST_NORMAL));
}

/* Some libraries overflow early, so an infinity promises only half the largest number. */
FUNCTION real widen_down(real y, real ulps)
{
    y = r_min(splat(LARGEST / 2), y);
    return y - margin(y, ulps);
}

FUNCTION real widen_up(real y, real ulps)
{
    y = r_max(splat(-LARGEST / 2), y);
    return y + margin(y, ulps);
}

/* A lower bound is below(sum_lo(a, b)), and so on. Where the hardware rounds, `below` does nothing.
 * Elsewhere it steps past a result that was rounded to nearest, by the predecessor formula of Rump,
 * Zimmermann, Boldo and Melquiond (BIT 49, 2009). It must not be given +infinity. */
#if DIRECTED_ROUNDING && !STEPPED
#define DIRECTED 1
#define below(r) (r)
#define above(r) (r)
#define sum_lo add_down
#define sum_hi add_up
#define difference_lo sub_down
#define difference_hi sub_up
#define plus_product_lo fma_down
#define plus_product_hi fma_up
#define minus_product_lo fnma_down
#define minus_product_hi fnma_up
#define product_lo mul_down
#define product_hi mul_up
#define quotient_lo div_down
#define quotient_hi div_up
#define root_lo sqrt_down
#define root_hi sqrt_up
#else
#define DIRECTED 0
#define PHI BY_PRECISION(0x1.0000000000001p-53, 0x1.000002p-24f)
FUNCTION real below(real r)
{
    return r - r_fma(splat(PHI), r_abs(r), splat(SMALLEST_NORMAL));
}

FUNCTION real above(real r)
{
    return r + r_fma(splat(PHI), r_abs(r), splat(SMALLEST_NORMAL));
}
#define sum_lo(a, b) ((a) + (b))
#define sum_hi sum_lo
#define difference_lo(a, b) ((a) - (b))
#define difference_hi difference_lo
#define plus_product_lo r_fma
#define plus_product_hi r_fma
#define minus_product_lo(a, b, c) r_fma(-(a), b, c)
#define minus_product_hi minus_product_lo
#define product_lo(a, b) ((a) * (b))
#define product_hi product_lo
#if EXACT_DIVISION
#define quotient_lo(a, b) ((a) / (b))
#define quotient_hi quotient_lo
#define root_lo r_sqrt
#define root_hi r_sqrt
#else
#define quotient_lo(a, b) widen_down((a) / (b), REAL(3))
#define quotient_hi(a, b) widen_up((a) / (b), REAL(3))
#define root_lo(a) widen_down(r_sqrt(a), REAL(3))
#define root_hi(a) widen_up(r_sqrt(a), REAL(3))
#endif
#endif

/* The same for any result, and for one that is known to be exact where it is 0. */
FUNCTION real round_down(real r, mask zero)
{
    return where(zero, ZERO, DIRECTED ? r : below(r_min(splat(LARGEST), r)));
}

FUNCTION real round_up(real r, mask zero)
{
    return where(zero, ZERO, DIRECTED ? r : above(r_max(splat(-LARGEST), r)));
}

/* Bounds on x^n, for x >= 0 and n > 0. */
FUNCTION range power_of_magnitudes(range x, u32 n)
{
    const mask never = mask_if(0);
    range power = x;
    u32 bit = 1;
    while (bit <= n / 2)
        bit *= 2;
    for (bit /= 2; bit > 0; bit /= 2) {
        power.lo = r_max(round_down(product_lo(power.lo, power.lo), never), ZERO);
        power.hi = above(product_hi(power.hi, power.hi));
        if (n & bit) {
            power.lo = r_max(round_down(product_lo(power.lo, x.lo), never), ZERO);
            power.hi = above(product_hi(power.hi, x.hi));
        }
    }
    if (!DIRECTED)
        power.hi = where(eq(x.hi, ZERO), ZERO, power.hi);
    return power;
}

FUNCTION range range_pown(range x, u32 n)
{
    if (n % 2 == 0)
        return power_of_magnitudes(magnitudes(x), n);
    const range lo = power_of_magnitudes(between(r_abs(x.lo), r_abs(x.lo)), n);
    const range hi = power_of_magnitudes(between(r_abs(x.hi), r_abs(x.hi)), n);
    return between(where(lt(x.lo, ZERO), -lo.hi, lo.lo), where(lt(x.hi, ZERO), -hi.lo, hi.hi));
}

/* An increasing function, which is exactly y0 at x0. */
#define INCREASING(name, ulps, x0, y0, least, most)                                                \
    FUNCTION range range_##name(range x)                                                           \
    {                                                                                              \
        const real lo = widen_down(r_##name(x.lo), REAL(ulps));                                    \
        const real hi = widen_up(r_##name(x.hi), REAL(ulps));                                      \
        return cut(between(where(eq(x.lo, x0), y0, lo), where(eq(x.hi, x0), y0, hi)), least,       \
                   most);                                                                          \
    }

INCREASING(exp, ULPS_EXP, ZERO, ONE, ZERO, REAL(INFINITY))
INCREASING(expm1, ULPS_EXPM1, ZERO, ZERO, -ONE, REAL(INFINITY))
INCREASING(log, ULPS_LOG, ONE, ZERO, REAL(-INFINITY), REAL(INFINITY))
INCREASING(atan, ULPS_ATAN, ZERO, ZERO, -PI_UP *LIT(0.5), PI_UP *LIT(0.5))
INCREASING(tanh, ULPS_TANH, ZERO, ZERO, -ONE, ONE)

/* Around y, the library's sine, cosine or tangent of x, which is exact at 0. Next to a large
 * multiple of pi/2, glibc's are 10^5 ulps off. */
FUNCTION range around_trig(real x, real y, real ulps)
{
    if (HOST_LIBM && F64)
        ulps = where(gt(r_abs(x), REAL(0x1p26)), REAL(0x1p20), ulps);
    return pick(eq(x, ZERO), between(y, y), between(widen_down(y, ulps), widen_up(y, ulps)));
}

FUNCTION range hull(range a, range b)
{
    return between(r_min(a.lo, b.lo), r_max(a.hi, b.hi));
}

FUNCTION range nothing(void)
{
    return between(REAL(INFINITY), REAL(-INFINITY));
}

/* The bound of b that makes x * b least, and the one that makes it greatest. */
FUNCTION range factors(real x, range b)
{
    const mask negative = lt(x, ZERO);
    return between(where(negative, b.hi, b.lo), where(negative, b.lo, b.hi));
}

/* For x >= 0. The extremes are at corners, where C's pow gives the limits. As for the product
 * y log x, signs tell which two corners they are, unless both factors may change sign. */
FUNCTION range range_pow(range x, range y)
{
    const range bases = factors(y.lo, x); /* Of the least and the greatest power. */
    const range exponents =
        between(where(gt(bases.lo, ONE), y.lo, y.hi), where(gt(bases.hi, ONE), y.hi, y.lo));
    const int corners = any_lane(holds_zero(y) & le(x.lo, ONE) & ge(x.hi, ONE)) ? 4 : 2;
    range all = nothing();
    NO_UNROLL
    for (int corner = 0; corner < corners; corner++) {
        const real likely = corner & 1 ? exponents.hi : exponents.lo;
        const real exponent = corner & 2 ? where(eq(likely, y.lo), y.hi, y.lo) : likely;
        const real base = r_abs(corner & 1 ? factors(exponent, x).hi : factors(exponent, x).lo);
        const real z = r_pow(base, exponent);
        const range near = between(widen_down(z, REAL(ULPS_POW)), widen_up(z, REAL(ULPS_POW)));
        const mask exact = eq(exponent, ZERO) | eq(base, ONE);
        all = hull(all, pick(exact, between(ONE, ONE), near));
    }
    return cut(all, ZERO, REAL(INFINITY));
}

/* For a box that does not straddle the negative axis. The origin is left out. */
FUNCTION range range_atan2(range y, range x)
{
    range all = nothing();
    NO_UNROLL
    for (int corner = 0; corner < 4; corner++) {
        const real ordinate = (corner & 1 ? y.hi : y.lo) + ZERO; /* -0 becomes +0. */
        const real abscissa = (corner & 2 ? x.hi : x.lo) + ZERO;
        const real z = r_atan2(ordinate, abscissa);
        range near = between(widen_down(z, REAL(ULPS_ATAN2)), widen_up(z, REAL(ULPS_ATAN2)));
        near = pick(eq(ordinate, ZERO) & gt(abscissa, ZERO), between(ZERO, ZERO), near);
        all = hull(all, pick(eq(ordinate, ZERO) & eq(abscissa, ZERO), nothing(), near));
    }
    return cut(all, -PI_UP, PI_UP);
}

/* Run on numbers that the compiler cannot see, this sets a bit for each way in which the device or
 * a compiler flag breaks soundness. The driver has the numbers and the messages. */
KERNEL(probe, (GLOBAL const scalar *given, i32 count, GLOBAL i32 *faults))
{
    const real one = splat(given[0]), three = splat(given[1]), tiny = splat(given[2]);
    const real third_lo = splat(given[3]), third_hi = splat(given[4]), least = splat(given[5]);
    const real near_one = splat(given[6]), rounded_square = splat(given[7]);
    const real infinity = splat(given[8]), other_infinity = splat(given[9]);
    const mask passed[] = {
        le(below(quotient_lo(one, three)), third_lo) & ge(above(quotient_hi(one, three)), third_hi),
        gt(above(sum_hi(one, tiny)), one) & lt(below(sum_lo(one, -tiny)), one),
        eq(one + tiny, one) & eq(one - tiny, one) & eq((one + tiny) - one, ZERO),
        eq(least * LIT(0.5) + least, least * LIT(1.5)) & gt(least / three, ZERO),
        eq(near_one * near_one - rounded_square, ZERO),
        is_nan(infinity - other_infinity) & mask_not(is_finite(infinity)),
    };
    i32 failed = 0;
    for (int test = 0; test < 6; test++)
        failed |= all_lanes(passed[test]) ? 0 : 1 << test;
    if (work_item() < count)
        faults[work_item()] = failed;
}
#endif
