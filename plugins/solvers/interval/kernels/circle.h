/* The sine and cosine of an angle together, and where on the circle it lies. A derivative nearly
 * always needs both, and an interval needs the position to find its extremes, so one reduction of
 * the angle serves for all three where a library would take one for each. The errors follow from
 * IEEE arithmetic alone. Below, u is half of EPSILON. */

/* Up to this angle, three numbers hold enough of pi/2. */
#define LARGEST_ANGLE BY_PRECISION(0x1p36, 0x1p14f)

/* In EPSILONs of the result. The reduction gives 2 u, and the series 2.2 u at most. A tangent is
 * their quotient: 7 u, and up to 5 u for the division. Widening adds 2 to either figure. */
#define ULPS_OWN_SIN 2
#define ULPS_OWN_TAN 5

typedef struct {
    real sin, cos;
    real turns; /* The middle of the quadrant that holds the angle, in whole turns from 0. */
} circle_point;

/* x - n pi/2. The first step is exact. No double lies within 2^-61 of a multiple of pi/2, nor a
 * float within 2^-30, so the other two each round by about u of the result. */
FUNCTION real less_right_angles(real x, real n)
{
    x = r_fma(n, REAL(BY_PRECISION(-0x1.921fb54442d18p+0, -0x1.921fb6p+0)), x);
    x = r_fma(n, REAL(BY_PRECISION(-0x1.1a62633145c07p-54, 0x1.777a5cp-25)), x);
    return r_fma(n, REAL(BY_PRECISION(0x1.f1976b7ed8fbcp-110, 0x1.ee59dap-50)), x);
}

/* The terms of Taylor's series after the first, divided by the square of the angle. `first` is 2
 * for the cosine and 3 for the sine. Up to pi/4, those that it leaves out are below u/30. */
FUNCTION real series_tail(real square, int first)
{
    const scalar by_factorial[] = {LIT(1),
                                   LIT(1),
                                   LIT(1 / 2.0),
                                   LIT(1 / 6.0),
                                   LIT(1 / 24.0),
                                   LIT(1 / 120.0),
                                   LIT(1 / 720.0),
                                   LIT(1 / 5040.0),
                                   LIT(1 / 40320.0),
                                   LIT(1 / 362880.0),
                                   LIT(1 / 3628800.0),
                                   LIT(1 / 39916800.0),
                                   LIT(1 / 479001600.0),
                                   LIT(1 / 6227020800.0),
                                   LIT(1 / 87178291200.0),
                                   LIT(1 / 1307674368000.0),
                                   LIT(1 / 20922789888000.0),
                                   LIT(1 / 355687428096000.0)};
    const int last = first + BY_PRECISION(14, 8);
    real sum = splat(by_factorial[last]);
    UNROLL
    for (int power = last - 2; power >= first; power -= 2)
        sum = r_fma(-square, sum, splat(by_factorial[power]));
    return -sum;
}

FUNCTION real nearest_whole(real x, scalar factor)
{
    return r_floor(r_fma(x, splat(factor), REAL(0.5)));
}

FUNCTION circle_point on_circle(real angle)
{
    const real right_angles = nearest_whole(angle, LIT(0.63661977236758134308));
    const real rest = less_right_angles(angle, right_angles);
    const real square = rest * rest;
    const real sin_rest = r_fma(rest * square, series_tail(square, 3), rest);
    const real cos_rest = r_fma(square, series_tail(square, 2), REAL(1));

    /* The right angles, brought between -2 and 1. Their own sine and cosine are 0, 1 or -1, so the
     * rotation by them is exact. */
    const real few = r_fma(nearest_whole(right_angles, LIT(0.25)), REAL(-4), right_angles);
    const real cos_few = LIT(1) - r_abs(few);
    const real sin_few = r_fma(few, cos_few, few);

    circle_point point;
    point.sin = r_fma(sin_few, cos_rest, cos_few * sin_rest);
    point.cos = r_fma(-sin_few, sin_rest, cos_few * cos_rest);
    point.turns = r_fma(right_angles, REAL(0.25), r_copysign(REAL(0.125), rest));
    return point;
}
