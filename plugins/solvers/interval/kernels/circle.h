/* The sine and cosine of an angle together. A derivative nearly always needs both, and an interval
 * needs the one to find the other's extremes, so one reduction of the angle serves where a library
 * would take several. The errors follow from IEEE arithmetic alone, and both signs are always
 * right. Below, u is half of EPSILON. */

/* Up to this angle, three numbers hold enough of pi/2. */
#define LARGEST_ANGLE BY_PRECISION(0x1p36, 0x1p14f)

/* In EPSILONs of the result. The reduction gives 2 u, and the polynomials 2.5 u at most. A tangent
 * is their quotient: 8 u, and up to 5 u for the division. Widening adds 2 to either figure. */
#define ULPS_OWN_SIN 2
#define ULPS_OWN_TAN 5

typedef struct {
    real sin, cos;
} circle_point;

/* Each stage runs over this many angles, so that their chains of operations overlap. */
#define ANGLES 4
#define EACH_ANGLE UNROLL for (int k = 0; k < ANGLES; k++)

/* x - n pi/2, in three steps. The first is exact. No double lies within 2^-61 of a multiple of
 * pi/2, nor a float within 2^-30, so the other two each round by about u of the result. */
FUNCTION void less_right_angles(real *x, const real *n)
{
    const scalar parts[] = {BY_PRECISION(-0x1.921fb54442d18p+0, -0x1.921fb6p+0f),
                            BY_PRECISION(-0x1.1a62633145c07p-54, 0x1.777a5cp-25f),
                            BY_PRECISION(0x1.f1976b7ed8fbcp-110, 0x1.ee59dap-50f)};
    UNROLL for (int part = 0; part < 3; part++)
    {
        EACH_ANGLE x[k] = r_fma(n[k], splat(parts[part]), x[k]);
    }
}

/* (sin r / r - 1) / z and ((cos r - 1) / z + 1/2) / z, with z = r^2, interpolated at Chebyshev's
 * points for r up to 1.002 pi/4. They put the sine and the cosine off by u/5 at most. */
FUNCTION void tails(const real *z, real *of_sin, real *of_cos)
{
    /* The two coefficients of each power of z, from the highest. */
#if F64
    const scalar table[][2] = {{0x1.5e07f04f301b6p-33, -0x1.8ff623ade3851p-37},
                               {-0x1.ae60023696a43p-26, 0x1.1eea78e00e337p-29},
                               {0x1.71de378e148cap-19, -0x1.27e4f8dcb4f26p-22},
                               {-0x1.a01a019e7d21ap-13, 0x1.a01a019dd80bbp-16},
                               {0x1.1111111110b97p-7, -0x1.6c16c16c15d2ep-10},
                               {-0x1.5555555555555p-3, 0x1.5555555555551p-5}};
#else
    const scalar table[][2] = {{0x1.6db9d4p-19f, 0},
                               {-0x1.a0139ap-13f, 0x1.9a6966p-16f},
                               {0x1.11110ep-7f, -0x1.6c0df6p-10f},
                               {-0x1.555556p-3f, 0x1.55554cp-5f}};
#endif
    EACH_ANGLE of_sin[k] = splat(table[0][0]);
    EACH_ANGLE of_cos[k] = splat(table[0][1]);
    UNROLL for (u32 row = 1; row < sizeof table / sizeof table[0]; row++)
    {
        EACH_ANGLE of_cos[k] = r_fma(of_cos[k], z[k], splat(table[row][1]));
        EACH_ANGLE of_sin[k] = r_fma(of_sin[k], z[k], splat(table[row][0]));
    }
}

/* Each right angle turns the sine into the cosine, and the cosine into minus the sine. */
FUNCTION circle_point turned(real sine, real cosine, bits right_angles)
{
    const int sign_place = BY_PRECISION(63, 31);
    const bits odd = right_angles << sign_place;
    const bits opposite = right_angles << (sign_place - 1) & to_bits(REAL(-0.0));
    const mask swap = i_lt(odd, splat_bits(0));
    circle_point point;
    point.sin = from_bits(to_bits(where(swap, cosine, sine)) ^ opposite);
    point.cos = from_bits(to_bits(where(swap, sine, cosine)) ^ opposite ^ odd);
    return point;
}

FUNCTION void on_circle(const real *angles, circle_point *points)
{
    /* A sum of this size is rounded to a whole number, which its last bits then hold. */
    const real shift = REAL(BY_PRECISION(0x1.8p52, 0x1.8p23));
    real shifted[ANGLES], right_angles[ANGLES], rest[ANGLES], square[ANGLES];
    real sine[ANGLES], cosine[ANGLES];
    EACH_ANGLE rest[k] = angles[k];
    EACH_ANGLE shifted[k] = r_fma(rest[k], REAL(0.63661977236758134308), shift);
    EACH_ANGLE right_angles[k] = shifted[k] - shift;
    less_right_angles(rest, right_angles);
    EACH_ANGLE square[k] = rest[k] * rest[k];
    tails(square, sine, cosine);
    EACH_ANGLE cosine[k] = r_fma(cosine[k], square[k], REAL(-0.5));
    EACH_ANGLE sine[k] = r_fma(sine[k], rest[k] * square[k], rest[k]);
    EACH_ANGLE cosine[k] = r_fma(cosine[k], square[k], REAL(1));
    EACH_ANGLE points[k] = turned(sine[k], cosine[k], to_bits(shifted[k]));
}
