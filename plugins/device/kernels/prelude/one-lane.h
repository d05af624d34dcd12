/* Lane style with one lane: every GPU, and the CPU under -P lanes=1. */
#if LANES == 1

typedef scalar real;
typedef int mask;
typedef int integer;
typedef scalar_bits bits;

typedef union {
    scalar value;
    bits pattern;
} sb_pun;

#define LANE(v, lane) (v)
#define splat(x) ((scalar)(x))
#define i_splat(x) ((integer)(x))
#define splat_bits(n) ((bits)(n))
#define lane_ids() 0
#define to_real(n) ((scalar)(n))
#define to_integer(x) ((integer)(x))

#define lt(a, b) ((a) < (b))
#define le(a, b) ((a) <= (b))
#define eq(a, b) ((a) == (b))
#define i_lt lt
#define i_eq eq

#define mask_if(condition) ((condition) != 0)
#define mask_not(m) (!(m))
#define lane_bits(m) ((u32)(m))
#define any_lane(m) (m)
#define all_lanes(m) (m)
#define count_lanes(m) (m)
#define lane_on(m, lane) (m)
#define only_lane(lane) 1
#define first_lanes(count) ((count) > 0)

/* clang-format off */
FUNCTION real where(mask m, real a, real b) { return m ? a : b; }
FUNCTION integer i_where(mask m, integer a, integer b) { return m ? a : b; }
FUNCTION bits to_bits(real x) { sb_pun pun; pun.value = x; return pun.pattern; }
FUNCTION real from_bits(bits n) { sb_pun pun; pun.pattern = n; return pun.value; }

FUNCTION real load_all(GLOBAL const scalar *p) { return *p; }
FUNCTION void store_all(GLOBAL scalar *p, real x) { *p = x; }
FUNCTION real load(GLOBAL const scalar *p, mask m) { return m ? *p : 0; }
FUNCTION void store(GLOBAL scalar *p, real x, mask m) { if (m) *p = x; }
FUNCTION integer i_load(GLOBAL const i32 *p, mask m) { return m ? *p : 0; }
FUNCTION void i_store(GLOBAL i32 *p, integer n, mask m) { if (m) *p = n; }
FUNCTION real gather(GLOBAL const scalar *p, integer at, mask m) { return m ? p[at] : 0; }
FUNCTION void scatter(GLOBAL scalar *p, integer at, real x, mask m) { if (m) p[at] = x; }
FUNCTION integer i_gather(GLOBAL const i32 *p, integer at, mask m) { return m ? p[at] : 0; }
FUNCTION void i_scatter(GLOBAL i32 *p, integer at, integer n, mask m) { if (m) p[at] = n; }

FUNCTION real r_min(real a, real b) { return a < b ? a : b; }
FUNCTION real r_max(real a, real b) { return a > b ? a : b; }
/* clang-format on */

#define SB_UNARY(name)                                                                             \
    FUNCTION real r_##name(real x)                                                                 \
    {                                                                                              \
        return LIBM(name)(x);                                                                      \
    }
#define SB_BINARY(name)                                                                            \
    FUNCTION real r_##name(real x, real y)                                                         \
    {                                                                                              \
        return LIBM(name)(x, y);                                                                   \
    }

#define r_abs(x) LIBM(fabs)(splat(x))
#ifndef r_sqrt
#define r_sqrt(x) LIBM(sqrt)(splat(x))
#endif
#define r_floor(x) LIBM(floor)(splat(x))
#define r_fma(a, b, c) LIBM(fma)(splat(a), splat(b), splat(c))

#endif
