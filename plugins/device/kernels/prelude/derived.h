/* The end of the prelude: what is written once, in terms of the rest. */

#ifndef DIRECTED_ROUNDING
#define DIRECTED_ROUNDING 0
#endif

#ifndef any_in_warp
#define any_in_warp(x) (x)
#endif

#define gt(a, b) lt(b, a)
#define ge(a, b) le(b, a)
#define ne(a, b) mask_not(eq(a, b))
#define i_gt(a, b) i_lt(b, a)
#define i_le(a, b) mask_not(i_lt(b, a))
#define i_ge(a, b) mask_not(i_lt(a, b))
#define i_ne(a, b) mask_not(i_eq(a, b))

/* clang-format off */
#ifndef SB_OWN_EXP
SB_UNARY(exp)
#endif
SB_UNARY(expm1) SB_UNARY(log) SB_UNARY(sin) SB_UNARY(cos) SB_UNARY(tan)
SB_UNARY(atan) SB_UNARY(tanh) SB_BINARY(pow) SB_BINARY(atan2)

FUNCTION mask is_finite(real x) { return le(r_abs(x), splat(LARGEST)); }
FUNCTION mask is_nan(real x) { return ne(x, x); }
FUNCTION mask mask_where(mask m, mask a, mask b) { return (m & a) | (mask_not(m) & b); }
FUNCTION integer i_count(integer n, mask m) { return i_where(m, n + 1, n); }
FUNCTION real r_fmin(real a, real b) { return where(eq(b, b), r_min(a, b), a); }
FUNCTION real r_fmax(real a, real b) { return where(eq(b, b), r_max(a, b), a); }
FUNCTION real r_gate(real a, real b) { return where(eq(a, REAL(0)), REAL(0), a * b); }
/* clang-format on */

FUNCTION real r_copysign(real magnitude, real sign)
{
    return from_bits(to_bits(r_abs(magnitude)) | (to_bits(sign) ^ to_bits(r_abs(sign))));
}

FUNCTION scalar sum_lanes(real x)
{
    scalar sum = LANE(x, 0);
    for (int lane = 1; lane < LANES; lane++)
        sum += LANE(x, lane);
    return sum;
}

/* Gives each lane of m the next number from a shared counter. The other lanes get 0. */
FUNCTION integer take_tickets(GLOBAL u32 *counter, mask m)
{
    integer tickets = i_splat(0);
    if (!any_lane(m))
        return tickets;
    u32 next = atomic_add_u32(counter, count_lanes(m));
    for (int lane = 0; lane < LANES; lane++)
        if (lane_on(m, lane))
            tickets = i_where(only_lane(lane), i_splat(next++), tickets);
    return tickets;
}
