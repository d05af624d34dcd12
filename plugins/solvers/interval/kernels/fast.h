/* The first pass: operations on intervals that are bounded, not empty and inside the domain. A lane
 * that breaks those assumptions leaves *ok, and careful.h does its box again. The driver bounds
 * every result in advance, and follows one that might overflow with a guard. It defines GUARD. */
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

FUNCTION range outward(real lo, real hi)
{
    return between(below(lo), above(hi));
}

/* clang-format off */
FAST(add) { return outward(sum_lo(a.lo, b.lo), sum_hi(a.hi, b.hi)); }
FAST(sub) { return outward(difference_lo(a.lo, b.hi), difference_hi(a.hi, b.lo)); }
FAST(neg) { return between(-a.hi, -a.lo); }
/* clang-format on */

/* A product comes alone, added to c, or taken from c. With c, it is rounded only once. */
enum { ALONE, PLUS, MINUS };

FUNCTION real term_lo(int form, real x, real y, real c)
{
    return form == ALONE  ? product_lo(x, y)
           : form == PLUS ? plus_product_lo(x, y, c)
                          : minus_product_lo(x, y, c);
}

FUNCTION real term_hi(int form, real x, real y, real c)
{
    return form == ALONE  ? product_hi(x, y)
           : form == PLUS ? plus_product_hi(x, y, c)
                          : minus_product_hi(x, y, c);
}

/* For a product that is least at x.lo * y.lo, and greatest at x.hi * y.hi. */
FUNCTION range terms(int form, range x, range y, range c)
{
    if (form == MINUS)
        return between(term_lo(form, x.hi, y.hi, c.lo), term_hi(form, x.lo, y.lo, c.hi));
    return between(term_lo(form, x.lo, y.lo, c.lo), term_hi(form, x.hi, y.hi, c.hi));
}

/* With a number k, whose sign is known. */
FUNCTION range scaled(int form, range a, real k, int negative, range c)
{
    const range y = terms(form, negative ? between(a.hi, a.lo) : a, between(k, k), c);
    return outward(y.lo, y.hi);
}

/* With an interval b that has no negative member. */
FUNCTION range stretched(int form, range a, range b, range c)
{
    const range y = terms(form, a, between(factors(a.lo, b).lo, factors(a.hi, b).hi), c);
    return outward(y.lo, y.hi);
}

FUNCTION range multiplied(int form, range a, range b, range c)
{
    const range y = hull(terms(form, between(a.lo, a.lo), factors(a.lo, b), c),
                         terms(form, between(a.hi, a.hi), factors(a.hi, b), c));
    return outward(y.lo, y.hi);
}

#define SCALING(name) FUNCTION value fast_##name(value a, value c, real k)

/* clang-format off */
SCALING(scale) { return scaled(ALONE, a, k, 0, c); }
SCALING(flip) { return scaled(ALONE, a, k, 1, c); }
SCALING(add_scale) { return scaled(PLUS, a, k, 0, c); }
SCALING(add_flip) { return scaled(PLUS, a, k, 1, c); }
FAST(stretch) { return stretched(ALONE, a, b, c); }
FAST(add_stretch) { return stretched(PLUS, a, b, c); }
FAST(sub_stretch) { return stretched(MINUS, a, b, c); }
FAST(mul) { return multiplied(ALONE, a, b, c); }
FAST(add_mul) { return multiplied(PLUS, a, b, c); }
FAST(sub_mul) { return multiplied(MINUS, a, b, c); }
/* clang-format on */

#define fast_gate fast_mul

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
    const range m = extremes(a);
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

/* An interval of angles, which its sine and cosine share. */
typedef struct {
    circle_point lo, hi;
    real width;
} arc;

typedef struct {
    arc each[2];
} arcs;

/* Two at once, since one has too few independent operations to keep a CPU busy. */
FUNCTION arcs arcs_of(range a, range b, mask *ok)
{
    const real angles[ANGLES] = {a.lo, a.hi, b.lo, b.hi};
    circle_point points[ANGLES];
    on_circle(angles, points);
    arcs both;
    UNROLL for (int k = 0; k < 2; k++)
    {
        const range x = k == 0 ? a : b;
        *ok &= le(extremes(x).hi, splat(LARGEST_ANGLE));
        both.each[k].lo = points[2 * k];
        both.each[k].hi = points[2 * k + 1];
        both.each[k].width = x.hi - x.lo;
    }
    return both;
}

/* Around two of circle.h's results. Where those underflow, they are off by less than any step. */
FUNCTION range around_own(real lo, real hi, scalar ulps)
{
    if (!DIRECTED)
        return between(lo - margin(lo, splat(ulps)), hi + margin(hi, splat(ulps)));
    const real share = splat((ulps + 2) * EPSILON);
    return between(minus_product_lo(r_abs(lo), share, lo), plus_product_hi(r_abs(hi), share, hi));
}

/* An arc holds a crest if it is at least 0 wide where the wave rises at its start and falls at its
 * end, pi wide where both slopes agree, and 2 pi wide otherwise. A trough is the reverse. Rounding
 * can only add one that lies so near an end as to change no bound. */
FUNCTION range wave(real width, real at_lo, real at_hi, real first_slope, real last_slope)
{
    const real right_angle = REAL(BY_PRECISION(0x1.921fb54442d18p+0, 0x1.921fb4p+0)); /* Below. */
    const real turn = r_copysign(right_angle, first_slope) - r_copysign(right_angle, last_slope);
    const mask crest = le(2 * right_angle - width, turn);
    const mask trough = le(turn, width - 2 * right_angle);
    const range y = around_own(r_min(at_lo, at_hi), r_max(at_lo, at_hi), LIT(ULPS_OWN_SIN));
    return between(where(trough, -ONE, r_max(y.lo, -ONE)), where(crest, ONE, r_min(y.hi, ONE)));
}

FUNCTION value sin_of(arc x)
{
    return wave(x.width, x.lo.sin, x.hi.sin, x.lo.cos, x.hi.cos);
}

/* Its slope is minus the sine, and to negate both slopes is to swap them. */
FUNCTION value cos_of(arc x)
{
    return wave(x.width, x.lo.cos, x.hi.cos, x.hi.sin, x.lo.sin);
}

/* clang-format off */
FAST(sin) { return sin_of(arcs_of(a, a, ok).each[0]); }
FAST(cos) { return cos_of(arcs_of(a, a, ok).each[0]); }
/* clang-format on */

/* An arc narrower than pi holds a pole only if the cosine changes its sign. */
FAST(tan)
{
    const arc x = arcs_of(a, a, ok).each[0];
    *ok &= lt(x.width, REAL(3)) & gt(x.lo.cos * x.hi.cos, ZERO);
    return around_own(x.lo.sin / x.lo.cos, x.hi.sin / x.hi.cos, LIT(ULPS_OWN_TAN));
}

/* The sines and cosines of two angles, for straight-line code. */
typedef struct {
    value sin[2], cos[2];
    mask ok;
} waves;

/* A CPU calls it: copies would crowd the rest of the code out of its caches for instructions. */
#if ON_CPU
OUTLINED
#else
FUNCTION
#endif
waves waves_of(real a_lo, real a_hi, real b_lo, real b_hi)
{
    waves w;
    w.ok = mask_if(1);
    const arcs both = arcs_of(between(a_lo, a_hi), between(b_lo, b_hi), &w.ok);
    UNROLL for (int k = 0; k < 2; k++)
    {
        w.sin[k] = sin_of(both.each[k]);
        w.cos[k] = cos_of(both.each[k]);
    }
    return w;
}

FUNCTION waves fast_waves(value a, value b, value c, i32 n, mask *ok)
{
    const waves w = waves_of(a.lo, a.hi, b.lo, b.hi);
    *ok &= w.ok;
    return w;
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
