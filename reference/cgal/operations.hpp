/* A graph's operations on CGAL's Interval_nt<false>, which leaves the rounding mode to its caller.
 * They hold for bounded operands inside the domain, and clear `sound` for any others. */
#include "program.h"

#include <CGAL/Interval_nt.h>

using Interval = CGAL::Interval_nt<false>;
using Pack = Interval[PACK];
using Flag = int64_t; /* As wide as a bound, for the sake of vectors. */
static_assert(sizeof(Interval) == INTERVAL_BYTES);

static bool bounded(const Interval &x)
{
    return x.sup() - x.inf() < HUGE_VAL;
}

static bool avoids_zero(const Interval &x)
{
    return bounded(x) & ((x.inf() > 0) | (x.sup() < 0));
}

static Interval power_by_squaring(const Interval &x, unsigned n)
{
    Interval power = x;
    for (int bit = 30 - __builtin_clz(n); bit >= 0; bit--) {
        power = CGAL::square(power);
        if (n >> bit & 1)
            power *= x;
    }
    return power;
}

/* Products would overestimate a power across 0, but each end's own power does not. */
static Interval whole_power(const Interval &x, int n, Flag &sound)
{
    if (n == 0)
        return Interval(1.0);
    const unsigned size = std::abs(n);
    const Interval power = size % 2 == 0
                               ? power_by_squaring(CGAL::square(x), size / 2)
                               : Interval(power_by_squaring(Interval(x.inf()), size).inf(),
                                          power_by_squaring(Interval(x.sup()), size).sup());
    if (n > 0)
        return power;
    sound &= avoids_zero(power);
    return 1.0 / power;
}

/* A comparison is the point 0 or 1. */
template <int OP>
static Interval operate(const Interval &a, const Interval &b, const Interval &c, double lo,
                        double hi, Flag &sound)
{
    if constexpr (OP == DIV)
        sound &= avoids_zero(b) & bounded(a);
    if constexpr (OP == SQRT)
        sound &= bounded(a) & (a.inf() > 0);
    if constexpr (OP == ABS)
        sound &= avoids_zero(a);
    if constexpr (OP >= MIN && OP <= EQ)
        sound &= bounded(a) & bounded(b) & !a.do_overlap(b);
    /* clang-format off */
    if constexpr (OP == CONST) return Interval(lo, hi);
    else if constexpr (OP == ADD) return a + b;
    else if constexpr (OP == SUB) return a - b;
    else if constexpr (OP == MUL || OP == GATE) return a * b;
    else if constexpr (OP == SCALE) return lo * a;
    else if constexpr (OP == DIV) return a / b;
    else if constexpr (OP == NEG) return -a;
    else if constexpr (OP == SQR) return CGAL::square(a);
    else if constexpr (OP == POWN) return whole_power(a, static_cast<int>(lo), sound);
    else if constexpr (OP == SQRT) return CGAL::sqrt(a);
    else if constexpr (OP == ABS) return CGAL::abs(a);
    else if constexpr (OP == MIN) return CGAL::min(a, b);
    else if constexpr (OP == MAX) return CGAL::max(a, b);
    else if constexpr (OP == LT || OP == LE) return Interval(a.sup() < b.inf() ? 1.0 : 0.0);
    else if constexpr (OP == EQ || OP == KINK) return Interval(0.0);
    else return a.sup() > 0 ? b : c;
    /* clang-format on */
}

/* A pack's bounds as plain numbers, which the compiler can take by vectors. An Interval_nt holds
 * the negative of its lower bound, and then its upper one. */
using Number = double __attribute__((may_alias));
using Bounds = Number[2];

static Bounds *bounds_of(Pack &pack)
{
    return reinterpret_cast<Bounds *>(pack);
}

/* Rows lie far apart, and there are more of them than the processor follows by itself. */
static void prefetch_next(const double *row)
{
    for (int k = PACK; k < 2 * PACK; k += 8)
        __builtin_prefetch(row + k);
}

/* The boxes past `count` keep whatever they held, and are never stored. */
static void load(const program &code, uint32_t row, uint64_t first, int count, Pack &to,
                 Flag *sound)
{
    const double *lo = code.box_lo + row * code.size + first;
    const double *hi = code.box_hi + row * code.size + first;
    Bounds *bounds = bounds_of(to);
#pragma omp simd
    for (int k = 0; k < count; k++) {
        bounds[k][0] = -lo[k];
        bounds[k][1] = hi[k];
        sound[k] &= hi[k] - lo[k] < HUGE_VAL;
    }
    prefetch_next(lo);
    prefetch_next(hi);
}

static void store(const program &code, uint32_t row, uint64_t first, int count, Pack &from,
                  Flag *sound)
{
    double *lo = code.lo + row * code.size + first, *hi = code.hi + row * code.size + first;
    const Bounds *bounds = bounds_of(from);
#pragma omp simd
    for (int k = 0; k < count; k++) {
        lo[k] = -bounds[k][0];
        hi[k] = bounds[k][1];
        sound[k] &= bounds[k][0] + bounds[k][1] < HUGE_VAL;
    }
    prefetch_next(lo);
    prefetch_next(hi);
}
