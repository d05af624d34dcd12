/* The first pass: operations on intervals that are bounded, not empty and inside the domain. A lane
 * that breaks those assumptions leaves *ok, and careful.h does its box again. The driver bounds
 * every result in advance, and follows one that might overflow with a guard. It defines GUARD
 * and COMPILED. */
#include "circle.h"
#include "rounding.h"

#if !POINT
typedef range value;

#define FAST(name) FUNCTION value fast_##name(value a, value b, value c, i32 n, mask *ok)

FUNCTION value fast_of(real lo, real hi)
{
    return between(lo, hi);
}

FUNCTION void fast_guard(value a, mask *ok)
{
    *ok &= ge(a.lo, splat(-GUARD)) & le(a.hi, splat(GUARD));
}

/* The bound of b that makes x * b least, and the one that makes it greatest. */
FUNCTION range factors(real x, range b)
{
    const mask negative = lt(x, ZERO);
    return between(where(negative, b.hi, b.lo), where(negative, b.lo, b.hi));
}

/* On a tape a guard would be a step of its own, so there each sum has one, which spares most. */
FAST(add)
{
    const range sum = between(below(sum_lo(a.lo, b.lo)), above(sum_hi(a.hi, b.hi)));
    if (!COMPILED)
        fast_guard(sum, ok);
    return sum;
}

/* clang-format off */
FAST(neg) { return between(-a.hi, -a.lo); }
FAST(sub) { return fast_add(a, fast_neg(b, b, b, n, ok), c, n, ok); }

/* Products with one positive number, one negative number, and an interval that is not negative. */
#define SCALED(name) FUNCTION value fast_##name(value a, real k)
SCALED(scale) { return between(below(product_lo(a.lo, k)), above(product_hi(a.hi, k))); }
SCALED(flip) { return between(below(product_lo(a.hi, k)), above(product_hi(a.lo, k))); }
FAST(stretch)
{
    return between(below(product_lo(a.lo, factors(a.lo, b).lo)),
                   above(product_hi(a.hi, factors(a.hi, b).hi)));
}
/* clang-format on */

FAST(mul)
{
    const range lo = factors(a.lo, b);
    const range hi = factors(a.hi, b);
    return between(below(r_min(product_lo(a.lo, lo.lo), product_lo(a.hi, hi.lo))),
                   above(r_max(product_hi(a.lo, lo.hi), product_hi(a.hi, hi.hi))));
}

#define fast_gate fast_mul

#define ACCUMULATING(sum, product)                                                                 \
    FAST(sum##_##product)                                                                          \
    {                                                                                              \
        return fast_##sum(c, fast_##product(a, b, b, n, ok), c, n, ok);                            \
    }

ACCUMULATING(add, stretch)
ACCUMULATING(sub, stretch)
ACCUMULATING(add, mul)
ACCUMULATING(sub, mul)

FAST(div)
{
    const mask positive = ge(b.lo, splat(1 / GUARD));
    *ok &= positive | le(b.hi, splat(-1 / GUARD));
    const range top = pick(positive, a, between(a.hi, a.lo));
    return between(below(quotient_lo(top.lo, factors(top.lo, b).hi)),
                   above(quotient_hi(top.hi, factors(top.hi, b).lo)));
}

FAST(sqr)
{
    const range m = magnitudes(a);
    const real lo = below(product_lo(m.lo, m.lo));
    return between(DIRECTED ? lo : r_max(ZERO, lo), above(product_hi(m.hi, m.hi)));
}

FAST(pown)
{
    const range one = between(ONE, ONE);
    if (n == 0)
        return one;
    const range power = range_pown(a, n < 0 ? -n : n);
    if (n > 0)
        return power;
    fast_guard(power, ok);
    return fast_div(one, power, c, n, ok);
}

FAST(sqrt)
{
    *ok &= gt(a.lo, ZERO);
    return between(below(root_lo(a.lo)), above(root_hi(a.hi)));
}

/* clang-format off */
FAST(exp) { return range_exp(a); }
FAST(expm1) { return range_expm1(a); }
FAST(atan) { return range_atan(a); }
FAST(tanh) { return range_tanh(a); }
FAST(log) { *ok &= gt(a.lo, ZERO); return range_log(a); }
FAST(pow) { *ok &= gt(a.lo, ZERO); return range_pow(a, b); }
FAST(atan2) { *ok &= mask_not(holds_zero(a) & le(b.lo, ZERO)); return range_atan2(a, b); }
FAST(abs) { *ok &= mask_not(holds_zero(a)); return magnitudes(a); }
/* clang-format on */

/* The two ends of an interval of angles. Where a sine and a cosine share them, so does the code. */
typedef struct {
    circle_point lo, hi;
} arc;

FUNCTION arc arc_of(range x, mask *ok)
{
    *ok &= le(r_max(-x.lo, x.hi), splat(LARGEST_ANGLE));
    arc ends;
    ends.lo = on_circle(x.lo);
    ends.hi = on_circle(x.hi);
    return ends;
}

/* `phase` is a border between quadrants, in turns. */
FUNCTION mask passes(arc path, scalar phase)
{
    return ge(r_floor(path.hi.turns - phase), path.lo.turns - phase);
}

FUNCTION range ends_of_trig(range x, real at_lo, real at_hi, real ulps)
{
    const range y = between(r_min(at_lo, at_hi), r_max(at_lo, at_hi));
    const mask exact = eq(r_max(-x.lo, x.hi), ZERO);
    return pick(exact, y, between(y.lo - margin(y.lo, ulps), y.hi + margin(y.hi, ulps)));
}

/* `peak` is where the wave is 1, in turns. */
FUNCTION range wave(range x, arc path, real at_lo, real at_hi, scalar peak)
{
    const range y = cut(ends_of_trig(x, at_lo, at_hi, REAL(ULPS_OWN_SIN)), -ONE, ONE);
    return between(where(passes(path, peak - LIT(0.5)), -ONE, y.lo),
                   where(passes(path, peak), ONE, y.hi));
}

FAST(sin)
{
    const arc path = arc_of(a, ok);
    return wave(a, path, path.lo.sin, path.hi.sin, LIT(0.25));
}

FAST(cos)
{
    const arc path = arc_of(a, ok);
    return wave(a, path, path.lo.cos, path.hi.cos, LIT(0));
}

FAST(tan)
{
    const arc path = arc_of(a, ok);
    *ok &= mask_not(passes(path, LIT(0.25)) | passes(path, LIT(-0.25)));
    return ends_of_trig(a, path.lo.sin / path.lo.cos, path.hi.sin / path.hi.cos,
                        REAL(ULPS_OWN_TAN));
}

/* A comparison is [1, 1] or [0, 0]. */
FAST(lt)
{
    const mask less = lt(a.hi, b.lo);
    *ok &= less | gt(a.lo, b.hi);
    return between(where(less, ONE, ZERO), where(less, ONE, ZERO));
}

#define fast_le fast_lt

/* clang-format off */
FAST(eq) { fast_lt(a, b, c, n, ok); return between(ZERO, ZERO); }
FAST(kink) { return between(ZERO, ZERO); }
FAST(where) { return pick(gt(a.lo, ZERO), b, c); }
FAST(min) { return fast_where(fast_lt(a, b, c, n, ok), a, b, n, ok); }
FAST(max) { return fast_where(fast_lt(a, b, c, n, ok), b, a, n, ok); }
/* clang-format on */
#endif
