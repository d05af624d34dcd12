/* Lane style on the host's vectors: the types, and what is the same on every instruction set. */
#if LANES > 1

#define SB_BYTES (LANES * BY_PRECISION(8, 4))

typedef scalar real __attribute__((vector_size(SB_BYTES)));
typedef scalar_bits integer __attribute__((vector_size(SB_BYTES)));
typedef integer bits;
typedef scalar sb_unaligned __attribute__((vector_size(SB_BYTES), aligned(4), may_alias));
typedef i32 sb_narrow __attribute__((vector_size(LANES * 4), aligned(4), may_alias));

/* gcc keeps a mask in a mask register only if it is an integer with a bit for each lane. */
#if defined(__AVX512DQ__) && defined(__AVX512VL__) && !defined(__clang__) && SB_BYTES == 64
#define SB_AVX512 1
#else
#define SB_AVX512 0
#endif

#define SB_EACH_LANE _Pragma("GCC unroll 32") for (int lane = 0; lane < LANES; lane++)

#define LANE(v, lane) ((v)[lane])
#define to_real(n) __builtin_convertvector((n), real)
#define to_integer(x) __builtin_convertvector((x), integer)
#define splat_bits i_splat
#define to_bits(x) ((bits)(x))
#define from_bits(n) ((real)(n))

/* clang-format off */
FUNCTION real splat(scalar x) { return x - (real){0}; }
FUNCTION integer i_splat(scalar_bits n) { return n + (integer){0}; }
FUNCTION integer lane_ids(void) { integer n = {0}; SB_EACH_LANE n[lane] = lane; return n; }
FUNCTION real load_all(const scalar *p) { return *(const sb_unaligned *)p; }
FUNCTION void store_all(scalar *p, real x) { *(sb_unaligned *)p = x; }
FUNCTION real r_abs(real x) { return from_bits(to_bits(x) & ~to_bits(REAL(-0.0))); }
/* clang-format on */

/* The vector function ABI names a function by instruction set and lanes: _ZGVeN8v_exp. */
#if VECTOR_LIBM && SB_BYTES == 64 && defined(__AVX512F__)
#define SB_ISA "e"
#elif VECTOR_LIBM && SB_BYTES == 32 && defined(__AVX2__)
#define SB_ISA "d"
#elif VECTOR_LIBM && SB_BYTES == 16 && defined(__SSE2__)
#define SB_ISA "b"
#endif

#ifdef SB_ISA
#define SB_QUOTE(x) #x
#define SB_SYMBOL(lanes, name) "_ZGV" SB_ISA "N" SB_QUOTE(lanes) name BY_PRECISION("", "f")
#define SB_UNARY(name)                                                                             \
    real r_##name(real) __asm__(SB_SYMBOL(LANES, "v_" #name)) __attribute__((const, nothrow));
#define SB_BINARY(name)                                                                            \
    real r_##name(real, real) __asm__(SB_SYMBOL(LANES, "vv_" #name))                               \
        __attribute__((const, nothrow));
#else
#define SB_UNARY(name)                                                                             \
    OUTLINED __attribute__((const)) real r_##name(real x)                                          \
    {                                                                                              \
        for (int lane = 0; lane < LANES; lane++)                                                   \
            x[lane] = LIBM(name)(x[lane]);                                                         \
        return x;                                                                                  \
    }
#define SB_BINARY(name)                                                                            \
    OUTLINED __attribute__((const)) real r_##name(real x, real y)                                  \
    {                                                                                              \
        for (int lane = 0; lane < LANES; lane++)                                                   \
            x[lane] = LIBM(name)(x[lane], y[lane]);                                                \
        return x;                                                                                  \
    }
#endif

#endif
