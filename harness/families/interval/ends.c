#include "families/interval/ends.h"

#include <math.h>

typedef long double wide;

#define DECLINED ((sb_ends){(wide)NAN, (wide)NAN})

static sb_ends between(wide x, wide y)
{
    return (sb_ends){MIN(x, y), MAX(x, y)};
}

static sb_ends of_corners(wide w, wide x, wide y, wide z)
{
    const sb_ends first = between(w, x), second = between(y, z);
    return (sb_ends){MIN(first.lo, second.lo), MAX(first.hi, second.hi)};
}

static bool holds_zero(sb_ends x)
{
    return x.lo <= 0 && x.hi >= 0;
}

static wide integer_power(wide x, long n)
{
    wide power = 1;
    for (long left = labs(n); left > 0; left /= 2, x *= x)
        if (left & 1)
            power *= x;
    return n < 0 ? 1 / power : power;
}

static sb_ends power_of(sb_ends x, long n)
{
    if (n <= 0 && holds_zero(x))
        return DECLINED;
    const sb_ends y = between(integer_power(x.lo, n), integer_power(x.hi, n));
    return n % 2 == 0 && holds_zero(x) ? (sb_ends){0, y.hi} : y;
}

/* quarters * pi / 2 + rest. The C library's own reduction would take most of the time. */
typedef struct angle {
    long quarters;
    wide rest;
} angle;

/* The first two parts of pi / 2 have 33 bits, so below 2^20 their products are exact. */
static angle reduce(wide x)
{
    const long quarters = lround((double)x / G_PI_2);
    const wide k = (wide)quarters;
    return (angle){quarters,
                   x - k * 0x1.921fb544p+0L - k * 0x1.0b4611a6p-34L - k * 0x1.3198a2e037073p-69L};
}

static wide sine(angle x)
{
    const wide y = x.quarters & 1 ? cosl(x.rest) : sinl(x.rest);
    return x.quarters & 2 ? -y : y;
}

static wide tangent(angle x)
{
    return x.quarters & 1 ? -1 / tanl(x.rest) : tanl(x.rest);
}

/* Whether the way from one angle to the other passes this many quarters, modulo a whole turn. */
static bool passes(angle from, angle to, long quarters)
{
    const long first = from.quarters + (from.rest > 0), last = to.quarters - (to.rest < 0);
    return first + ((quarters - first) & 3) <= last;
}

static sb_ends circular(sb_op op, sb_ends x)
{
    if (x.lo < -0x1p20L || x.hi > 0x1p20L)
        return DECLINED;
    angle from = reduce(x.lo), to = reduce(x.hi);
    from.quarters += op == SB_OP_COS;
    to.quarters += op == SB_OP_COS;
    const bool top = passes(from, to, 1), bottom = passes(from, to, 3);
    if (op == SB_OP_TAN)
        return top || bottom ? DECLINED : (sb_ends){tangent(from), tangent(to)};
    const sb_ends y = between(sine(from), sine(to));
    return (sb_ends){bottom ? -1 : y.lo, top ? 1 : y.hi};
}

static sb_ends at_corners(wide (*f)(wide, wide), sb_ends a, sb_ends b)
{
    return of_corners(f(a.lo, b.lo), f(a.lo, b.hi), f(a.hi, b.lo), f(a.hi, b.hi));
}

sb_ends sb_ends_apply(const sb_node *node, sb_ends a, sb_ends b)
{
    static wide (*const increasing[SB_OP_WHERE + 1])(wide) = {
        [SB_OP_SQRT] = sqrtl, [SB_OP_EXP] = expl,   [SB_OP_EXPM1] = expm1l,
        [SB_OP_LOG] = logl,   [SB_OP_ATAN] = atanl, [SB_OP_TANH] = tanhl};
    const sb_op op = node->op;
    if ((op == SB_OP_SQRT || op == SB_OP_LOG || op == SB_OP_POW) && a.lo <= 0)
        return DECLINED;
    if (increasing[op])
        return (sb_ends){increasing[op](a.lo), increasing[op](a.hi)};
    if (op >= SB_OP_SIN && op <= SB_OP_TAN)
        return circular(op, a);
    if (op == SB_OP_SQR || op == SB_OP_POWN)
        return power_of(a, op == SB_OP_SQR ? 2 : (long)node->value);
    if (op == SB_OP_DIV && !holds_zero(b))
        return of_corners(a.lo / b.lo, a.lo / b.hi, a.hi / b.lo, a.hi / b.hi);
    if (op == SB_OP_ATAN2 && (b.lo > 0 || !holds_zero(a)))
        return at_corners(atan2l, a, b);
    return op == SB_OP_POW ? at_corners(powl, a, b) : DECLINED;
}
