/* The library functions, which CGAL lacks, on a pack of intervals: libmvec's values at the ends,
 * widened by the rule that the family's page gives for a library within 4 ulps. */
#include "operations.hpp"

#include <cfloat>

/* Under other names, so that they can be declared to have vector forms without -ffast-math. */
#if defined(__x86_64__) && __GLIBC_PREREQ(2, 35)
#define VECTOR __attribute__((const, nothrow, simd("notinbranch")))
#else
#define VECTOR
#endif
#define UNARY(name) extern "C" double vector_##name(double) __asm__(#name) VECTOR;
#define BINARY(name) extern "C" double vector_##name(double, double) __asm__(#name) VECTOR;
/* clang-format off */
UNARY(exp) UNARY(expm1) UNARY(log) UNARY(sin) UNARY(cos) UNARY(tan) UNARY(atan) UNARY(tanh)
BINARY(pow) BINARY(atan2)

#define EACH_BOX(k) _Pragma("omp simd") for (int k = 0; k < PACK; k++)
    /* clang-format on */

    static double least(double a, double b)
{
    return a < b ? a : b;
}

static double most(double a, double b)
{
    return a > b ? a : b;
}

/* A pack's bounds as arrays, on which the compiler uses vectors. NaN marks a box as unsound. */
struct Ends {
    double lo[PACK], hi[PACK];

    explicit Ends(Pack &pack)
    {
        EACH_BOX(k)
        {
            lo[k] = -bounds_of(pack)[k][0];
            hi[k] = bounds_of(pack)[k][1];
        }
    }

    void widen_into(Pack &pack, Flag *sound) const
    {
        EACH_BOX(k)
        {
            const double below = 6 * DBL_EPSILON * std::fabs(lo[k]) + 2 * DBL_MIN - lo[k];
            const double above = 6 * DBL_EPSILON * std::fabs(hi[k]) + 2 * DBL_MIN + hi[k];
            bounds_of(pack)[k][0] = below;
            bounds_of(pack)[k][1] = above;
            sound[k] &= below + above < HUGE_VAL;
        }
    }
};

/* The logarithm is not finite at 0 and below, so it needs no test of its own. */
template <double (*F)(double)> static void increasing(Ends &x)
{
    EACH_BOX(k)
    {
        const double nan_if_unbounded = 0 * (x.hi[k] - x.lo[k]);
        x.lo[k] = F(x.lo[k]);
        x.hi[k] = F(x.hi[k]) + nan_if_unbounded;
    }
}

/* sin, cos and tan turn, or have poles, at (j + shift) pi. Below 2^16 the margin covers the
 * rounding of j, and a turn that is only within the margin changes no bound by as much as an ulp.
 */
template <double (*F)(double), bool POLES> static void periodic(Ends &x, double shift)
{
    EACH_BOX(k)
    {
        const double first = std::ceil(x.lo[k] * M_1_PI - shift - 0x1p-32);
        const double last = std::floor(x.hi[k] * M_1_PI - shift + 0x1p-32);
        const bool odd = first != 2 * std::floor(first / 2);
        const bool peak = (last > first) | ((last == first) & !odd);
        const bool trough = (last > first) | ((last == first) & odd);
        const bool known = (x.lo[k] > -0x1p16) & (x.hi[k] < 0x1p16) & !(POLES & (last >= first));
        const double left = F(x.lo[k]), right = F(x.hi[k]);
        const double lo = least(left, right), hi = most(left, right);
        x.lo[k] = trough ? -1 : lo;
        x.hi[k] = known ? (peak ? 1 : hi) : NAN;
    }
}

/* Inside their domains, pow and atan2 have their extremes at corners. */
template <double (*F)(double, double), bool ANGLE> static void corners(Ends &x, const Ends &y)
{
    EACH_BOX(k)
    {
        const bool finite = (x.hi[k] - x.lo[k]) + (y.hi[k] - y.lo[k]) < HUGE_VAL;
        const bool inside = (x.lo[k] > 0) | (ANGLE & ((x.hi[k] < 0) | (y.lo[k] > 0)));
        const double a = F(x.lo[k], y.lo[k]), b = F(x.lo[k], y.hi[k]);
        const double c = F(x.hi[k], y.lo[k]), d = F(x.hi[k], y.hi[k]);
        const double hi = most(most(a, b), most(c, d));
        x.lo[k] = least(least(a, b), least(c, d));
        x.hi[k] = finite & inside ? hi : NAN;
    }
}

/* The library is accurate only while rounding is to nearest. Nothing here may move out of that. */
__attribute__((noipa)) static void apply_function(uint32_t op, Pack &z, Pack &a, Pack &b,
                                                  Flag *sound)
{
    Ends x(a);
    /* clang-format off */
    switch (op) {
    case EXP:   increasing<vector_exp>(x); break;
    case EXPM1: increasing<vector_expm1>(x); break;
    case LOG:   increasing<vector_log>(x); break;
    case ATAN:  increasing<vector_atan>(x); break;
    case TANH:  increasing<vector_tanh>(x); break;
    case SIN:   periodic<vector_sin, false>(x, 0.5); break;
    case COS:   periodic<vector_cos, false>(x, 0); break;
    case TAN:   periodic<vector_tan, true>(x, 0.5); break;
    case POW:   corners<vector_pow, false>(x, Ends(b)); break;
    default:    corners<vector_atan2, true>(x, Ends(b));
    }
    /* clang-format on */
    x.widen_into(z, sound);
}
