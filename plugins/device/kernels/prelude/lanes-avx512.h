/* gcc on AVX-512. These are the builtins behind immintrin.h, which takes longer to parse than most
 * kernels take to compile. */
#if LANES > 1 && SB_AVX512

typedef BY_PRECISION(u8, u16) mask;
typedef BY_PRECISION(long long, int) sb_signed __attribute__((vector_size(64)));
typedef int sb_ints __attribute__((vector_size(LANES * 4)));

#define SB_ALL ((mask)-1)
#define SB_CURRENT 4 /* The rounding mode in force. */
#define SB_X86(before, after)                                                                      \
    BY_PRECISION(__builtin_ia32_##before##pd##after, __builtin_ia32_##before##ps##after)
#define SB_PICK(f64, f32) BY_PRECISION(__builtin_ia32_##f64, __builtin_ia32_##f32)
#define SB_NARROW(n) __builtin_convertvector((n), sb_ints)
#define SB_WIDEN(n) __builtin_convertvector((n), integer)

/* clang-format off */
FUNCTION mask lt(real a, real b) { return SB_X86(cmp, 512_mask)(a, b, 17, SB_ALL, SB_CURRENT); }
FUNCTION mask le(real a, real b) { return SB_X86(cmp, 512_mask)(a, b, 18, SB_ALL, SB_CURRENT); }
FUNCTION mask eq(real a, real b) { return SB_X86(cmp, 512_mask)(a, b, 0, SB_ALL, SB_CURRENT); }
#define SB_COMPARE(a, b, how) SB_PICK(cmpq512_mask, cmpd512_mask)((sb_signed)a, (sb_signed)b, how, SB_ALL)
FUNCTION mask i_lt(integer a, integer b) { return SB_COMPARE(a, b, 1); }
FUNCTION mask i_eq(integer a, integer b) { return SB_COMPARE(a, b, 0); }

FUNCTION mask mask_if(int condition) { return condition ? SB_ALL : 0; }
FUNCTION mask mask_not(mask m) { return ~m; }
FUNCTION u32 lane_bits(mask m) { return m; }
FUNCTION int any_lane(mask m) { return m != 0; }
FUNCTION int all_lanes(mask m) { return m == SB_ALL; }
FUNCTION int count_lanes(mask m) { return __builtin_popcount(m); }
FUNCTION int lane_on(mask m, int lane) { return m >> lane & 1; }
FUNCTION mask only_lane(int lane) { return 1 << lane; }
FUNCTION mask first_lanes(i64 n) { return n >= LANES ? SB_ALL : n > 0 ? (1 << n) - 1 : 0; }

FUNCTION real where(mask m, real a, real b) { return SB_X86(blendm, _512_mask)(b, a, m); }
FUNCTION integer i_where(mask m, integer a, integer b)
{
    return (integer)SB_PICK(blendmq_512_mask, blendmd_512_mask)((sb_signed)b, (sb_signed)a, m);
}

FUNCTION real load(const scalar *p, mask m) { return SB_X86(loadu, 512_mask)(p, REAL(0), m); }
FUNCTION void store(scalar *p, real x, mask m) { SB_X86(storeu, 512_mask)(p, x, m); }
FUNCTION integer i_load(const i32 *p, mask m)
{
    return SB_WIDEN(SB_PICK(loaddqusi256_mask, loaddqusi512_mask)(p, (sb_ints){0}, m));
}
FUNCTION void i_store(i32 *p, integer n, mask m)
{
    SB_PICK(storedqusi256_mask, storedqusi512_mask)(p, SB_NARROW(n), m);
}
FUNCTION real gather(const scalar *p, integer at, mask m)
{
    return SB_PICK(gatherdiv8df, gathersiv16sf)(REAL(0), p, (sb_signed)at, m, sizeof *p);
}
FUNCTION void scatter(scalar *p, integer at, real x, mask m)
{
    SB_PICK(scatterdiv8df, scattersiv16sf)(p, m, (sb_signed)at, x, sizeof *p);
}
FUNCTION integer i_gather(const i32 *p, integer at, mask m)
{
    return SB_WIDEN(SB_PICK(gatherdiv16si, gathersiv16si)((sb_ints){0}, p, (sb_signed)at, m, 4));
}
FUNCTION void i_scatter(i32 *p, integer at, integer n, mask m)
{
    SB_PICK(scatterdiv16si, scattersiv16si)(p, m, (sb_signed)at, SB_NARROW(n), 4);
}

FUNCTION real r_min(real a, real b) { return SB_X86(min, 512_mask)(a, b, a, SB_ALL, SB_CURRENT); }
FUNCTION real r_max(real a, real b) { return SB_X86(max, 512_mask)(a, b, a, SB_ALL, SB_CURRENT); }
FUNCTION real r_sqrt(real x) { return SB_X86(sqrt, 512_mask)(x, x, SB_ALL, SB_CURRENT); }
FUNCTION real r_floor(real x) { return SB_X86(rndscale, _mask)(x, 9, x, SB_ALL, SB_CURRENT); }
FUNCTION real r_fma(real a, real b, real c)
{
    return SB_X86(vfmadd, 512_mask)(a, b, c, SB_ALL, SB_CURRENT);
}

/* The instructions carry their own rounding. In assembly, the compiler cannot fold them as if they
 * rounded to nearest. */
#define DIRECTED_ROUNDING 1
#define SB_ROUNDED(op, mode) "v" #op BY_PRECISION("pd", "ps") " %{" #mode "-sae%}, "
#define SB_DIRECTED(op, way, mode)                                                                 \
    FUNCTION real op##_##way(real a, real b)                                                       \
    {                                                                                              \
        real r;                                                                                    \
        __asm__(SB_ROUNDED(op, mode) "%2, %1, %0" : "=v"(r) : "v"(a), "v"(b));                     \
        return r;                                                                                  \
    }
#define SB_FUSED(name, op, mode)                                                                   \
    FUNCTION real name(real a, real b, real c)                                                     \
    {                                                                                              \
        __asm__(SB_ROUNDED(op, mode) "%2, %1, %0" : "+v"(c) : "v"(a), "v"(b));                     \
        return c;                                                                                  \
    }
SB_DIRECTED(add, down, rd) SB_DIRECTED(add, up, ru) SB_DIRECTED(sub, down, rd) SB_DIRECTED(sub, up, ru)
SB_DIRECTED(mul, down, rd) SB_DIRECTED(mul, up, ru) SB_DIRECTED(div, down, rd) SB_DIRECTED(div, up, ru)
SB_FUSED(fma_down, fmadd231, rd) SB_FUSED(fnma_down, fnmadd231, rd)
SB_FUSED(fma_up, fmadd231, ru) SB_FUSED(fnma_up, fnmadd231, ru)
FUNCTION real sqrt_down(real x) { __asm__(SB_ROUNDED(sqrt, rd) "%0, %0" : "+v"(x)); return x; }
FUNCTION real sqrt_up(real x) { __asm__(SB_ROUNDED(sqrt, ru) "%0, %0" : "+v"(x)); return x; }
/* clang-format on */

#endif
