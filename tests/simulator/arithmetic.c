/* The operations that each lane does alone, after NVIDIA's "Parallel Thread Execution ISA" and
 * AMD's "CDNA2 Instruction Set Architecture". Those that hardware approximates are exact here.
 * An operation computes idle lanes too, so that it can use the host's vectors. They get zeros,
 * since what they hold may be subnormal, and slow. */
#include "machine.h"
#include "values.h"

#include <tgmath.h>

typedef __int128 s128;
typedef unsigned __int128 u128;

#define BITS(T) (8 * (u32)sizeof(T))
#define IS_SIGNED(T) ((T)-1 < (T)1)

static u64 ones(u32 count)
{
    return count >= 64 ? UINT64_MAX : (1ULL << count) - 1;
}

static u64 extract_field(u64 a, u32 at, u32 length, u32 bits, bool is_signed)
{
    const u32 kept = at >= bits ? 0 : MIN(length, bits - at);
    const bool negative = is_signed && length > 0 && a >> MIN(at + length - 1, bits - 1) & 1;
    return (kept ? a >> at & ones(kept) : 0) | (negative ? ~ones(kept) : 0);
}

static u64 insert_field(u64 field, u64 into, u32 at, u32 length)
{
    return at >= 64 ? into : into ^ ((into ^ field << at) & ones(length) << at);
}

static u32 leading_zeros(u64 a, u32 bits)
{
    return a ? (u32)__builtin_clzll(a) - (64 - bits) : bits;
}

static u64 reverse_bits(u64 a, u32 bits)
{
    u64 reversed = 0;
    for (u32 i = 0; i < bits; i++)
        reversed = reversed << 1 | (a >> i & 1);
    return reversed;
}

static u32 permute_bytes(u64 bytes, u32 selectors)
{
    u32 result = 0;
    for (u32 i = 0; i < 4; i++, selectors >>= 4) {
        const u32 byte = bytes >> 8 * (selectors & 7) & 0xff;
        result |= (selectors & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
    }
    return result;
}

static u32 look_up_logic(u32 a, u32 b, u32 c, u32 table)
{
    u32 result = 0;
    for (u32 row = 0; row < 8; row++)
        if (table >> row & 1)
            result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    return result;
}

/* The lane that a shuffle reads, or -1 if that is past the bound of this lane's segment. */
static s32 shuffle_source(s32 lane, s32 source, s32 control, bool downwards)
{
    const s32 segment = control >> 8 & 31;
    const s32 bound = (lane & segment) | (control & 31 & ~segment);
    return (downwards ? source >= bound : source <= bound) ? source : -1;
}

static u64 to_integer(f64 x, u32 bits, bool is_signed, bool wide)
{
    const f64 limit = (f64)(1ULL << (bits - 1)) * (is_signed ? 1 : 2);
    if (isnan(x))
        return wide ? 1ULL << (bits - 1) : 0;
    if (x >= limit)
        return ones(bits - is_signed);
    return is_signed ? (u64)(s64)MAX(x, -limit) : (u64)MAX(x, 0);
}

/* PTX's f64 approximations see and give only the upper half of a number. */
static f64 coarse(f64 x)
{
    return fabs(x) < DBL_MIN ? copysign(0.0, x) : get_f64(put_f64(x) & ~ones(32));
}

/* The bit of AMD's class mask: NaN, and then from minus infinity up to infinity. */
static u32 class_of(int kind, bool negative)
{
    const u32 size = kind == FP_INFINITE ? 3 : kind == FP_NORMAL ? 2 : kind == FP_SUBNORMAL;
    return kind == FP_NAN ? 1 : negative ? 5 - size : 6 + size;
}

static s32 exponent_of(f64 x)
{
    return isfinite(x) && x != 0 ? ilogb(x) + 1 : 0;
}

/* A segment of 53 bits of 2/pi, chosen and scaled for the range reduction of x. */
static f64 two_over_pi(f64 x, u32 segment)
{
    static const u64 words[] = {
        0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
        0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484,
        0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f,
        0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d, 0x7527bac7ebe5f17b,
        0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
    };
    const u32 exponent = put_f64(x) >> 52 & 0x7ff;
    const u32 first = 53 * (segment & 31) + (exponent > 1077 ? exponent - 1077 : 0);
    u64 digits = 0;
    for (u32 i = first; i < first + 53; i++)
        digits = digits << 1 | (i < 1201 ? words[i / 64] >> (63 - i % 64) & 1 : 0);
    return ldexp((f64)digits, (exponent >= 1968 ? 128 : 0) - 53 - (int)first);
}

/* X(name, type of the result, type of the arguments a, b and c, value). The second, third and
 * fourth arguments are also there as the u32 numbers nb, nc and nd. */
/* clang-format off */
#define COMPARISONS(X, T) \
    X(setp_eq, pred, T, a == b) X(setp_ne, pred, T, (a < b) | (a > b)) \
    X(setp_lt, pred, T, a < b) X(setp_le, pred, T, a <= b) \
    X(setp_gt, pred, T, a > b) X(setp_ge, pred, T, a >= b)

#define INTEGER(X, T, Wide) \
    COMPARISONS(X, T) \
    X(add, T, T, (u64)a + (u64)b) X(sub, T, T, (u64)a - (u64)b) X(neg, T, T, -(u64)a) \
    X(mul_lo, T, T, (u64)a * (u64)b) X(mad_lo, T, T, (u64)a * (u64)b + (u64)c) \
    X(mul_hi, T, T, (Wide)a * b >> BITS(T)) X(mul_wide, u64, T, (u64)a * (u64)b) \
    X(div, T, T, b == 0 ? UINT64_MAX : IS_SIGNED(T) && b == (T)-1 ? -(u64)a : (u64)(a / b)) \
    X(rem, T, T, b == 0 ? a : IS_SIGNED(T) && b == (T)-1 ? 0 : a % b) \
    X(min, T, T, MIN(a, b)) X(max, T, T, MAX(a, b)) \
    X(bfe, T, T, extract_field(a, nb & 0xff, nc & 0xff, BITS(T), IS_SIGNED(T)))

#define SIGNED(X, T, Wide) \
    INTEGER(X, T, Wide) \
    X(abs, T, T, a < 0 ? -(u64)a : (u64)a) X(shr, T, T, a >> MIN(nb, BITS(T) - 1)) \
    X(bfind, u32, T, 63 - leading_zeros(a < 0 ? ~a : a, 64))

#define UNSIGNED(X, T, Wide) \
    INTEGER(X, T, Wide) \
    X(and, T, T, a & b) X(or, T, T, a | b) X(xor, T, T, a ^ b) X(not, T, T, ~a) X(cnot, T, T, !a) \
    X(shl, T, T, nb < BITS(T) ? a << nb : 0) X(shr, T, T, nb < BITS(T) ? a >> nb : 0) \
    X(popc, u32, T, __builtin_popcountll(a)) X(clz, u32, T, leading_zeros(a, BITS(T))) \
    X(bfind, u32, T, 63 - leading_zeros(a, 64)) X(brev, T, T, reverse_bits(a, BITS(T))) \
    X(bfind_shiftamt, u32, T, a ? leading_zeros(a, BITS(T)) : UINT32_MAX) \
    X(bfi, T, T, insert_field(a, b, nc & 0xff, nd & 0xff)) \
    X(addc, T, T, a + b + c) X(addc_carry, T, T, ((Wide)a + b + c) >> BITS(T)) \
    X(subc, T, T, a - b - c) X(subc_carry, T, T, a < (Wide)b + c)

#define TO_INTEGER(X, T, R) \
    X(cvt_##R, R, T, to_integer(a, BITS(R), IS_SIGNED(R), sizeof(T) == 8 || sizeof(R) == 8))

#define REAL(X, T) \
    COMPARISONS(X, T) \
    X(setp_equ, pred, T, !((a < b) | (a > b))) X(setp_neu, pred, T, a != b) \
    X(setp_ltu, pred, T, !(a >= b)) X(setp_leu, pred, T, !(a > b)) \
    X(setp_gtu, pred, T, !(a <= b)) X(setp_geu, pred, T, !(a < b)) \
    X(setp_num, pred, T, !isunordered(a, b)) X(setp_nan, pred, T, isunordered(a, b)) \
    X(class, pred, T, nb >> class_of(fpclassify(a), signbit(a)) & 1) \
    X(add, T, T, a + b) X(sub, T, T, a - b) X(mul, T, T, a * b) X(div, T, T, a / b) \
    X(fma, T, T, fma(a, b, c)) X(mad, T, T, fma(a, b, c)) X(neg, T, T, -a) X(abs, T, T, fabs(a)) \
    X(rcp, T, T, 1 / a) X(sqrt, T, T, sqrt(a)) X(rsqrt, T, T, 1 / sqrt((f64)a)) \
    X(min, T, T, isnan(b) | (a < b) ? a : a == b ? get_##T(put_##T(a) | put_##T(b)) : b) \
    X(max, T, T, isnan(b) | (a > b) ? a : a == b ? get_##T(put_##T(a) & put_##T(b)) : b) \
    X(copysign, T, T, copysign(b, a)) X(sat, T, T, a > 1 ? 1 : a > 0 ? a : 0) \
    X(rni, T, T, rint(a)) X(rzi, T, T, trunc(a)) X(rmi, T, T, floor(a)) X(rpi, T, T, ceil(a)) \
    X(cvt_##T, T, s64, a) X(cvt_##T, T, u64, a) \
    TO_INTEGER(X, T, s16) TO_INTEGER(X, T, s32) TO_INTEGER(X, T, s64) \
    TO_INTEGER(X, T, u16) TO_INTEGER(X, T, u32) TO_INTEGER(X, T, u64) \
    X(ldexp, T, T, ldexp(a, (s32)nb)) X(frexp_exp, s32, T, exponent_of(a)) \
    X(frexp_mant, T, T, ldexp(a, -exponent_of(a))) \
    X(fract, T, T, a - floor(a) >= 1 ? nextafter((T)1, (T)0) : a - floor(a))

#define PAIR ((u64)b << 32 | a)

#define OPERATIONS(X) \
    SIGNED(X, s16, s64) SIGNED(X, s32, s64) SIGNED(X, s64, s128) \
    UNSIGNED(X, u16, u64) UNSIGNED(X, u32, u64) UNSIGNED(X, u64, u128) \
    REAL(X, f32) REAL(X, f64) \
    X(mov, u8, u8, a) X(mov, u16, u16, a) X(mov, u32, u32, a) X(mov, u64, u64, a) \
    X(mov, s8, s8, a) X(mov, s16, s16, a) X(mov, s32, s32, a) X(mov, s64, s64, a) \
    X(selp, u64, u64, c & 1 ? a : b) X(append, u64, u64, (a & ~(UINT64_MAX << (c & 63))) | b << (c & 63)) \
    X(and, pred, pred, a & b) X(or, pred, pred, a | b) X(xor, pred, pred, a ^ b) X(not, pred, pred, !a) \
    X(shf_l_wrap, u32, u32, PAIR << (c & 31) >> 32) X(shf_l_clamp, u32, u32, PAIR << MIN(c, 32) >> 32) \
    X(shf_r_wrap, u32, u32, PAIR >> (c & 31)) X(shf_r_clamp, u32, u32, PAIR >> MIN(c, 32)) \
    X(prmt, u32, u32, permute_bytes(PAIR, c)) X(lop3, u32, u32, look_up_logic(a, b, c, nd)) \
    X(mul24_lo, u32, u32, (a & 0xffffff) * (b & 0xffffff)) \
    X(mul24_lo, u32, s32, (u64)((s32)((u32)a << 8) >> 8) * (u64)((s32)(nb << 8) >> 8)) \
    X(source_up, s32, s32, shuffle_source(a & 31, (a & 31) - (b & 31), c, true)) \
    X(source_down, s32, s32, shuffle_source(a & 31, (a & 31) + (b & 31), c, false)) \
    X(source_bfly, s32, s32, shuffle_source(a & 31, (a ^ b) & 31, c, false)) \
    X(source_idx, s32, s32, shuffle_source(a & 31, ((a & c >> 8) | (b & ~(c >> 8))) & 31, c, false)) \
    X(cvt_f32, f32, f64, a) X(cvt_f64, f64, f32, a) X(ftz, f32, f32, flush(a)) \
    X(ex2, f32, f32, exp2(a)) X(lg2, f32, f32, log2(a)) X(tanh, f32, f32, tanh(a)) \
    X(sin, f32, f32, sin(a)) X(cos, f32, f32, cos(a)) \
    X(rcp_coarse, f64, f64, coarse(1 / coarse(a))) \
    X(rsqrt_coarse, f64, f64, coarse(1 / sqrt(coarse(a)))) \
    X(trig_preop, f64, f64, two_over_pi(a, nb))

#define DEFINE(name, Result, T, value) \
    static void name##_##T(sim_warp *warp, const sim_instruction *in) \
    { \
        u64 *result = sim_slot(warp, in->operands[0]); \
        const u64 *first = sim_slot(warp, in->operands[1]), *second = sim_slot(warp, in->operands[2]); \
        const u64 *third = sim_slot(warp, in->operands[3]), *fourth = sim_slot(warp, in->operands[4]); \
        for (size_t chunk = warp->from, end = warp->to; chunk < end; chunk += SIM_CHUNK) { \
            _Pragma("omp simd") for (size_t k = 0; k < SIM_CHUNK; k++) { \
                const size_t lane = chunk + k; \
                const u64 on = warp->on[lane]; \
                G_GNUC_UNUSED const T a = get_##T(first[lane] & on), b = get_##T(second[lane] & on), \
                                      c = get_##T(third[lane] & on); \
                G_GNUC_UNUSED const u32 nb = (u32)second[lane], nc = (u32)third[lane], \
                                        nd = (u32)fourth[lane]; \
                result[lane] ^= (result[lane] ^ put_##Result((Result)(value))) & on; \
            } \
        } \
    }
OPERATIONS(DEFINE)

#define ROW(op, Result, T, value) {.name = #op "_" #T, .run = op##_##T},
const sim_operation sim_arithmetic[] = {OPERATIONS(ROW) {0}};
/* clang-format on */
