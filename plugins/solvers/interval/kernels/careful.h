/* The second pass: the set-based operations of IEEE 1788, on any intervals. The empty set is NaN,
 * and a comparison is [1, 1], [0, 0] or, if undecided, [0, 1]. */
#include "fast.h"
#include "rounding.h"

#if !POINT
/* `smooth` says that this value is twice continuously differentiable on the whole box. */
typedef struct {
    range x;
    mask smooth;
} set;

#define CAREFUL(name) FUNCTION set careful_##name(set a, set b, set c, i32 n)
#define WHOLE between(REAL(-INFINITY), REAL(INFINITY))
#define ALWAYS mask_if(1)
#define NEVER mask_if(0)

FUNCTION mask is_empty(set a)
{
    return is_nan(a.x.lo);
}

FUNCTION set set_of(range x, mask empty, mask smooth)
{
    set result;
    result.x = pick(empty, between(REAL(NAN), REAL(NAN)), x);
    result.smooth = smooth & mask_not(empty);
    return result;
}

FUNCTION set result_of(set a, set b, range x, mask empty, mask smooth)
{
    return set_of(x, empty | is_empty(a) | is_empty(b), smooth & a.smooth & b.smooth);
}

FUNCTION mask is_zero(range x)
{
    return eq(x.lo, ZERO) & eq(x.hi, ZERO);
}

FUNCTION mask apart(range a, range b)
{
    return lt(a.hi, b.lo) | gt(a.lo, b.hi);
}

CAREFUL(add)
{
    const range x = between(round_down(sum_lo(a.x.lo, b.x.lo), eq(a.x.lo, -b.x.lo)),
                            round_up(sum_hi(a.x.hi, b.x.hi), eq(a.x.hi, -b.x.hi)));
    return result_of(a, b, x, NEVER, ALWAYS);
}

/* clang-format off */
CAREFUL(neg) { return result_of(a, a, between(-a.x.hi, -a.x.lo), NEVER, ALWAYS); }
CAREFUL(sub) { return careful_add(a, careful_neg(b, b, b, n), c, n); }
/* clang-format on */

/* 0 times infinity is 0. */
FUNCTION range times(real x, range b)
{
    const range by = factors(x, b);
    return between(round_down(product_lo(x, by.lo), eq(x, ZERO) | eq(by.lo, ZERO)),
                   round_up(product_hi(x, by.hi), eq(x, ZERO) | eq(by.hi, ZERO)));
}

CAREFUL(mul)
{
    return result_of(a, b, hull(times(a.x.lo, b.x), times(a.x.hi, b.x)), NEVER, ALWAYS);
}

CAREFUL(gate)
{
    const set product = careful_mul(a, b, c, n);
    const mask shut = is_zero(a.x) | (holds_zero(a.x) & is_empty(b));
    set result;
    result.x = pick(shut, between(ZERO, ZERO), product.x);
    result.smooth = mask_where(is_zero(a.x), a.smooth, product.smooth);
    return result;
}

/* A divisor's zero bound takes the sign of its other bound, so that it gives the right infinity. */
FUNCTION range divide(range a, range b)
{
    const mask positive = gt(b.hi, ZERO);
    const range by = pick(positive, between(r_abs(b.lo), b.hi), between(b.lo, -r_abs(b.hi)));
    const range top = pick(positive, a, between(a.hi, a.lo));
    const range x =
        between(round_down(quotient_lo(top.lo, factors(top.lo, by).hi), eq(top.lo, ZERO)),
                round_up(quotient_hi(top.hi, factors(top.hi, by).lo), eq(top.hi, ZERO)));
    return pick(positive & lt(b.lo, ZERO) & mask_not(is_zero(a)), WHOLE, x);
}

CAREFUL(div)
{
    return result_of(a, b, divide(a.x, b.x), is_zero(b.x), mask_not(holds_zero(b.x)));
}

CAREFUL(sqr)
{
    return result_of(a, a, power_of_magnitudes(magnitudes(a.x), 2), NEVER, ALWAYS);
}

CAREFUL(pown)
{
    const range one = between(ONE, ONE);
    if (n >= 0)
        return result_of(a, a, n == 0 ? one : range_pown(a.x, n), NEVER, ALWAYS);
    /* Inverting last is tighter, unless the power overflows or underflows. Both are valid. */
    const range base = n % 2 == 0 ? magnitudes(a.x) : a.x;
    const range first = range_pown(divide(one, base), -n);
    const range x = cut(divide(one, range_pown(base, -n)), first.lo, first.hi);
    return result_of(a, a, x, is_zero(a.x), mask_not(holds_zero(a.x)));
}

CAREFUL(sqrt)
{
    const range x = between(r_max(below(root_lo(r_max(a.x.lo, ZERO))), ZERO),
                            round_up(root_hi(a.x.hi), eq(a.x.hi, ZERO)));
    return result_of(a, a, x, lt(a.x.hi, ZERO), gt(a.x.lo, ZERO));
}

CAREFUL(log)
{
    const range x = range_log(between(r_max(a.x.lo, ZERO), a.x.hi));
    return result_of(a, a, x, le(a.x.hi, ZERO), gt(a.x.lo, ZERO));
}

CAREFUL(pow)
{
    const mask only_zero = eq(a.x.hi, ZERO);
    const range x = range_pow(between(r_max(a.x.lo, ZERO), a.x.hi), b.x);
    return result_of(a, b, pick(only_zero, between(ZERO, ZERO), x),
                     lt(a.x.hi, ZERO) | (only_zero & le(b.x.hi, ZERO)), gt(a.x.lo, ZERO));
}

CAREFUL(atan2)
{
    const mask straddles = lt(a.x.lo, ZERO) & ge(a.x.hi, ZERO) & lt(b.x.lo, ZERO);
    return result_of(a, b, pick(straddles, between(-PI_UP, PI_UP), range_atan2(a.x, b.x)),
                     is_zero(a.x) & is_zero(b.x), mask_not(holds_zero(a.x) & le(b.x.lo, ZERO)));
}

/* clang-format off */
CAREFUL(exp) { return result_of(a, a, range_exp(a.x), NEVER, ALWAYS); }
CAREFUL(expm1) { return result_of(a, a, range_expm1(a.x), NEVER, ALWAYS); }
CAREFUL(atan) { return result_of(a, a, range_atan(a.x), NEVER, ALWAYS); }
CAREFUL(tanh) { return result_of(a, a, range_tanh(a.x), NEVER, ALWAYS); }
CAREFUL(abs) { return result_of(a, a, magnitudes(a.x), NEVER, mask_not(holds_zero(a.x))); }
/* clang-format on */

/* floor(x / (pi/2)) mod 4, from signs: no approximate pi is exact enough for a large x. */
FUNCTION real quadrant(real x)
{
    const mask lower = lt(where(lt(r_abs(x), ONE), x, r_sin(x)), ZERO);
    const mask left = lt(r_cos(x), ZERO);
    return where(lower, where(left, REAL(2), REAL(3)), where(left, ONE, ZERO));
}

FUNCTION real modulo_four(real difference)
{
    return where(lt(difference, ZERO), difference + LIT(4), difference);
}

/* The quadrant in which x starts, and how many quadrants it enters: 4 for a whole period. The test
 * of the width has pi/2 to spare. */
FUNCTION range quadrants(range x)
{
    const real first = quadrant(x.lo);
    const real entered = modulo_four(quadrant(x.hi) - first);
    const mask within = le(x.hi - x.lo, (entered + LIT(2)) * LIT(1.5707963267948966));
    return between(first, where(within, entered, REAL(4)));
}

FUNCTION mask enters(range path, scalar target)
{
    return lt(modulo_four(target - LIT(1) - path.lo), path.hi);
}

FUNCTION set careful_wave(set a, real at_lo, real at_hi, scalar peak, scalar trough)
{
    const range path = quadrants(a.x);
    const range y = cut(hull(around_trig(a.x.lo, at_lo, REAL(ULPS_SIN)),
                             around_trig(a.x.hi, at_hi, REAL(ULPS_SIN))),
                        -ONE, ONE);
    const range x =
        between(where(enters(path, trough), -ONE, y.lo), where(enters(path, peak), ONE, y.hi));
    return result_of(a, a, x, NEVER, ALWAYS);
}

/* clang-format off */
CAREFUL(sin) { return careful_wave(a, r_sin(a.x.lo), r_sin(a.x.hi), 1, 3); }
CAREFUL(cos) { return careful_wave(a, r_cos(a.x.lo), r_cos(a.x.hi), 4, 2); }
/* clang-format on */

CAREFUL(tan)
{
    const range path = quadrants(a.x);
    const mask pole = enters(path, 1) | enters(path, 3);
    const range x = between(around_trig(a.x.lo, r_tan(a.x.lo), REAL(ULPS_TAN)).lo,
                            around_trig(a.x.hi, r_tan(a.x.hi), REAL(ULPS_TAN)).hi);
    return result_of(a, a, pick(pole, WHOLE, x), NEVER, mask_not(pole));
}

CAREFUL(min)
{
    const range x = between(r_min(a.x.lo, b.x.lo), r_min(a.x.hi, b.x.hi));
    return result_of(a, b, x, NEVER, apart(a.x, b.x));
}

CAREFUL(max)
{
    const range x = between(r_max(a.x.lo, b.x.lo), r_max(a.x.hi, b.x.hi));
    return result_of(a, b, x, NEVER, apart(a.x, b.x));
}

CAREFUL(lt)
{
    const range x =
        between(where(lt(a.x.hi, b.x.lo), ONE, ZERO), where(gt(a.x.lo, b.x.hi), ZERO, ONE));
    return result_of(a, b, x, NEVER, apart(a.x, b.x));
}

#define careful_le careful_lt

CAREFUL(eq)
{
    const mask decided = apart(a.x, b.x);
    return result_of(a, b, between(ZERO, where(decided, ZERO, ONE)), NEVER, decided);
}

CAREFUL(kink)
{
    return result_of(a, a, pick(lt(a.x.lo, a.x.hi), WHOLE, between(ZERO, ZERO)), NEVER, ALWAYS);
}

/* What happens in a branch that is not taken does not matter. */
CAREFUL(where)
{
    const mask holds = gt(a.x.lo, ZERO);
    const range both = between(r_fmin(b.x.lo, c.x.lo), r_fmax(b.x.hi, c.x.hi));
    const range x = pick(holds, b.x, pick(gt(a.x.hi, ZERO), both, c.x));
    return set_of(x, is_empty(a), a.smooth & mask_where(holds, b.smooth, c.smooth));
}
#endif
