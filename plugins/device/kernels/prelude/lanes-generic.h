/* Any other vectors. A mask is a vector of 0 and -1. */
#if LANES > 1 && !SB_AVX512

typedef integer mask;

#if SB_BYTES == 32 && defined(__AVX__)
#define SB_X86(op) BY_PRECISION(__builtin_ia32_##op##pd256, __builtin_ia32_##op##ps256)
#elif SB_BYTES == 16 && defined(__SSE4_1__)
#define SB_X86(op) BY_PRECISION(__builtin_ia32_##op##pd, __builtin_ia32_##op##ps)
#endif

/* clang-format off */
FUNCTION mask lt(real a, real b) { return (mask)(a < b); }
FUNCTION mask le(real a, real b) { return (mask)(a <= b); }
FUNCTION mask eq(real a, real b) { return (mask)(a == b); }
FUNCTION mask i_lt(integer a, integer b) { return (mask)(a < b); }
FUNCTION mask i_eq(integer a, integer b) { return (mask)(a == b); }

#ifdef SB_X86
FUNCTION u32 lane_bits(mask m) { return SB_X86(movmsk)((real)m); }
FUNCTION real where(mask m, real a, real b) { return SB_X86(blendv)(b, a, (real)m); }
FUNCTION real r_min(real a, real b) { return SB_X86(min)(a, b); }
FUNCTION real r_max(real a, real b) { return SB_X86(max)(a, b); }
FUNCTION real r_floor(real x) { return SB_X86(round)(x, 9); }
FUNCTION int any_lane(mask m) { return lane_bits(m) != 0; }
#else
FUNCTION u32 lane_bits(mask m) { u32 n = 0; SB_EACH_LANE n |= m[lane] & 1u << lane; return n; }
FUNCTION real where(mask m, real a, real b) { return (real)((m & (mask)a) | (~m & (mask)b)); }
FUNCTION real r_min(real a, real b) { return where(lt(a, b), a, b); }
FUNCTION real r_max(real a, real b) { return where(lt(b, a), a, b); }
FUNCTION real r_floor(real x) { SB_EACH_LANE x[lane] = LIBM(floor)(x[lane]); return x; }
FUNCTION int any_lane(mask m) { scalar_bits n = 0; SB_EACH_LANE n |= m[lane]; return n != 0; }
#endif

#if defined(SB_X86) && !defined(__clang__)
FUNCTION real r_sqrt(real x) { return SB_X86(sqrt)(x); }
#else
FUNCTION real r_sqrt(real x) { SB_EACH_LANE x[lane] = LIBM(sqrt)(x[lane]); return x; }
#endif

#if defined(SB_X86) && !defined(__clang__) && defined(__FMA__)
FUNCTION real r_fma(real a, real b, real c) { return SB_X86(vfmadd)(a, b, c); }
#else
FUNCTION real r_fma(real a, real b, real c)
{
    SB_EACH_LANE a[lane] = LIBM(fma)(a[lane], b[lane], c[lane]);
    return a;
}
#endif

FUNCTION mask mask_if(int condition) { return i_splat(condition ? -1 : 0); }
FUNCTION mask mask_not(mask m) { return ~m; }
FUNCTION int all_lanes(mask m) { return !any_lane(~m); }
FUNCTION int count_lanes(mask m) { return __builtin_popcount(lane_bits(m)); }
FUNCTION int lane_on(mask m, int lane) { return m[lane] != 0; }
FUNCTION mask only_lane(int lane) { return i_eq(lane_ids(), i_splat(lane)); }
FUNCTION mask first_lanes(i64 n) { return i_lt(lane_ids(), i_splat(n > LANES ? LANES : n < 0 ? 0 : n)); }
FUNCTION integer i_where(mask m, integer a, integer b) { return (integer)where(m, (real)a, (real)b); }

#define SB_EACH_ON for (int lane = 0; lane < LANES; lane++) if (m[lane])

OUTLINED real gather(const scalar *p, integer at, mask m)
{
    real x = {0};
    SB_EACH_ON x[lane] = p[at[lane]];
    return x;
}
OUTLINED integer i_gather(const i32 *p, integer at, mask m)
{
    integer n = {0};
    SB_EACH_ON n[lane] = p[at[lane]];
    return n;
}
OUTLINED void scatter(scalar *p, integer at, real x, mask m) { SB_EACH_ON p[at[lane]] = x[lane]; }
OUTLINED void i_scatter(i32 *p, integer at, integer n, mask m) { SB_EACH_ON p[at[lane]] = n[lane]; }

FUNCTION real load(const scalar *p, mask m)
{
    return all_lanes(m) ? load_all(p) : gather(p, lane_ids(), m);
}
FUNCTION void store(scalar *p, real x, mask m)
{
    if (all_lanes(m))
        store_all(p, x);
    else
        scatter(p, lane_ids(), x, m);
}
FUNCTION integer i_load(const i32 *p, mask m)
{
    return all_lanes(m) ? __builtin_convertvector(*(const sb_narrow *)p, integer)
                        : i_gather(p, lane_ids(), m);
}
FUNCTION void i_store(i32 *p, integer n, mask m)
{
    if (all_lanes(m))
        *(sb_narrow *)p = __builtin_convertvector(n, sb_narrow);
    else
        i_scatter(p, lane_ids(), n, m);
}
/* clang-format on */

#endif
