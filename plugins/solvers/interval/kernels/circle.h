/* The sine and cosine of an angle together, and where on the circle it lies. A derivative nearly
 * always needs both, and an interval needs the position to find its extremes, so one reduction of
 * the angle serves for all three where a library would take one for each. The errors follow from
 * IEEE arithmetic alone. Below, u is half of EPSILON. */

/* Up to this angle, three numbers hold enough of pi/2. */
#define LARGEST_ANGLE BY_PRECISION(0x1p36, 0x1p14f)

/* In EPSILONs of the result. The reduction gives 2 u, and the polynomials 2.5 u at most. A tangent
 * is their quotient: 8 u, and up to 5 u for the division. Widening adds 2 to either figure. */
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

/* (sin r / r - 1) / z and (cos r - 1) / z, with z = r^2, interpolated at Chebyshev's points for r
 * up to 1.002 pi/4. They put the sine and the cosine off by u/5 at most. Terms go in pairs, which
 * halves the chain of operations that wait for each other. */
#define TWO_TERMS(first, second) r_fma(z, REAL(second), REAL(first))

FUNCTION real sine_tail(real z)
{
#if F64
    const real last = r_fma(z * z, TWO_TERMS(-0x1.ae60023696a43p-26, 0x1.5e07f04f301b6p-33),
                            TWO_TERMS(-0x1.a01a019e7d21ap-13, 0x1.71de378e148cap-19));
    return r_fma(z * z, last, TWO_TERMS(-0x1.5555555555555p-3, 0x1.1111111110b97p-7));
#else
    return r_fma(z * z, TWO_TERMS(-0x1.a0139ap-13, 0x1.6db9d4p-19),
                 TWO_TERMS(-0x1.555556p-3, 0x1.11110ep-7));
#endif
}

FUNCTION real cosine_tail(real z)
{
#if F64
    const real last = r_fma(z * z, TWO_TERMS(0x1.1eea78e00e337p-29, -0x1.8ff623ade3851p-37),
                            TWO_TERMS(0x1.a01a019dd80bbp-16, -0x1.27e4f8dcb4f26p-22));
    const real rest = r_fma(z * z, last, TWO_TERMS(0x1.5555555555551p-5, -0x1.6c16c16c15d2ep-10));
#else
    const real rest = r_fma(z, TWO_TERMS(-0x1.6c0df6p-10, 0x1.9a6966p-16), REAL(0x1.55554cp-5));
#endif
    return r_fma(z, rest, REAL(-0.5));
}

FUNCTION mask has_bit(real x, int bit)
{
    return i_ne(to_bits(x) & bit, splat_bits(0));
}

FUNCTION circle_point on_circle(real angle)
{
    /* A sum of this size is rounded to a whole number, which its last bits then hold. */
    const real shift = REAL(BY_PRECISION(0x1.8p52, 0x1.8p23));
    const real shifted = r_fma(angle, REAL(0.63661977236758134308), shift);
    const real right_angles = shifted - shift;
    const real rest = less_right_angles(angle, right_angles);
    const real square = rest * rest;
    const real sin_rest = r_fma(rest * square, sine_tail(square), rest);
    const real cos_rest = r_fma(square, cosine_tail(square), REAL(1));

    /* Each right angle turns the sine into the cosine, and the cosine into minus the sine. */
    const mask odd = has_bit(shifted, 1), opposite = has_bit(shifted, 2);
    const real sine = where(odd, cos_rest, sin_rest), cosine = where(odd, sin_rest, cos_rest);
    circle_point point;
    point.sin = where(opposite, -sine, sine);
    point.cos = where(opposite ^ odd, -cosine, cosine);
    point.turns = r_fma(right_angles, REAL(0.25), r_copysign(REAL(0.125), rest));
    return point;
}
