/* The operations of fast.h in plain floating point, to show the price of rigour. They take
 * its place if the driver defines POINT as 1. */
#if POINT

typedef struct {
    real lo;
} value;

FUNCTION value fast_of(real lo, real hi)
{
    value x;
    x.lo = lo;
    return x;
}

FUNCTION real plain_power(real x, i32 n)
{
    real power = REAL(1);
    for (u32 left = n < 0 ? -n : n; left > 0; left /= 2, x *= x)
        if (left & 1)
            power *= x;
    return n < 0 ? LIT(1) / power : power;
}

#define PLAIN(name, expression)                                                                    \
    FUNCTION value fast_##name(value first, value second, value third, i32 n, mask *ok)            \
    {                                                                                              \
        const real a = first.lo, b = second.lo, c = third.lo;                                      \
        return fast_of(expression, a);                                                             \
    }

/* clang-format off */
PLAIN(add, a + b) PLAIN(sub, a - b) PLAIN(neg, -a) PLAIN(mul, a * b) PLAIN(div, a / b)
PLAIN(gate, r_gate(a, b)) PLAIN(sqr, a * a) PLAIN(pown, plain_power(a, n)) PLAIN(sqrt, r_sqrt(a))
PLAIN(exp, r_exp(a)) PLAIN(expm1, r_expm1(a)) PLAIN(log, r_log(a)) PLAIN(pow, r_pow(a, b))
PLAIN(sin, r_sin(a)) PLAIN(cos, r_cos(a)) PLAIN(tan, r_tan(a)) PLAIN(atan, r_atan(a))
PLAIN(atan2, r_atan2(a, b)) PLAIN(tanh, r_tanh(a)) PLAIN(abs, r_abs(a))
PLAIN(min, r_fmin(a, b)) PLAIN(max, r_fmax(a, b)) PLAIN(kink, REAL(0))
PLAIN(lt, where(lt(a, b), REAL(1), REAL(0))) PLAIN(le, where(le(a, b), REAL(1), REAL(0)))
PLAIN(eq, where(eq(a, b), REAL(1), REAL(0))) PLAIN(where, where(gt(a, REAL(0)), b, c))
/* clang-format on */
#endif
