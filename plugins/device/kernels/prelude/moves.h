/* Moving data that is not laid out in vectors: gathers by tables of indices, shuffles, and control
 * of the cache. Few kernels need these, so they include this file and the rest compile without it.
 * A table holds an index for each lane, in one of these formats. */

enum { INDEX_U8, INDEX_U16, INDEX_I16, INDEX_I32 };

#define INDEX_BYTES(format) ((format) == INDEX_U8 ? 1 : (format) == INDEX_I32 ? 4 : 2)

/* clang-format off */
#define SB_LANES_1(f, at) f(at)
#define SB_LANES_2(f, at) f(at), f(at + 1)
#define SB_LANES_4(f, at) SB_LANES_2(f, at), SB_LANES_2(f, at + 2)
#define SB_LANES_8(f, at) SB_LANES_4(f, at), SB_LANES_4(f, at + 4)
#define SB_LANES_16(f, at) SB_LANES_8(f, at), SB_LANES_8(f, at + 8)
#define SB_LANES_32(f, at) SB_LANES_16(f, at), SB_LANES_16(f, at + 16)
#define SB_LANES_OF(count, f) SB_LANES_##count(f, 0)
#define SB_LANE_LIST(count, f) SB_LANES_OF(count, f)
/* clang-format on */

/* Whether one instruction picks any lanes out of two vectors. */
#if LANES > 1 && SB_AVX512
#define SHUFFLES 1
#else
#define SHUFFLES 0
#endif

/* The gather instruction beats separate loads on Intel's processors since Sapphire Rapids, which
 * alone have this extension. Microcode slows it on earlier ones, and AMD's is slower to start with.
 */
#if SHUFFLES && defined(__AVX512FP16__)
#define SB_FAST_GATHER 1
#else
#define SB_FAST_GATHER 0
#endif

#if SHUFFLES
/* Lane k of the result is lane at[k] of a and b joined, modulo 2 LANES. */
#define shuffle(a, b, at) __builtin_shuffle(a, b, at)

typedef char sb_bytes __attribute__((vector_size(16), aligned(1), may_alias));
typedef short sb_shorts __attribute__((vector_size(2 * LANES), aligned(2), may_alias));

/* INDEX_U8 reads 16 bytes, whatever LANES is. */
FUNCTION integer i_load_table(const void *table, int format)
{
#define SB_EXTEND(f64, f32, type)                                                                  \
    (integer) SB_PICK(f64, f32)(*(const type *)table, (sb_signed){0}, SB_ALL)
    if (format == INDEX_U8)
        return SB_EXTEND(pmovzxbq512_mask, pmovzxbd512_mask, sb_bytes);
    if (format == INDEX_U16)
        return SB_EXTEND(pmovzxwq512_mask, pmovzxwd512_mask, sb_shorts);
    if (format == INDEX_I16)
        return SB_EXTEND(pmovsxwq512_mask, pmovsxwd512_mask, sb_shorts);
#if F64
    return (integer)__builtin_ia32_pmovsxdq512_mask(*(const sb_narrow *)table, (sb_signed){0},
                                                    SB_ALL);
#else
    return i_load(table, SB_ALL);
#endif
}
#endif

FUNCTION i64 table_index(GLOBAL const void *table, int format, i64 at)
{
    return format == INDEX_U8    ? ((GLOBAL const u8 *)table)[at]
           : format == INDEX_U16 ? ((GLOBAL const u16 *)table)[at]
           : format == INDEX_I16 ? ((GLOBAL const short *)table)[at]
                                 : ((GLOBAL const i32 *)table)[at];
}

/* values[table[lane] * stride] */
FUNCTION real gather_by(GLOBAL const scalar *values, GLOBAL const void *table, int format,
                        int stride)
{
#if SB_FAST_GATHER
    const integer at = i_load_table(table, format);
    /* With a mask that it knows to be full, gcc leaves the gather waiting for its register's last
     * value. */
    mask all = SB_ALL;
    __asm__("" : "+k"(all));
    return gather(values, stride == 3 ? at + (at << 1) : at * stride, all);
#else
#define SB_PICKED(lane) values[table_index(table, format, lane) * stride]
    const real x = {SB_LANE_LIST(LANES, SB_PICKED)};
    return x;
#endif
}

#if SHUFFLES && !SB_FAST_GATHER
/* The first two values of the tuples of half the lanes, interleaved. */
FUNCTION real sb_gather_pairs(const scalar *values, const void *table, int format, int width,
                              int first)
{
#define SB_PAIR(lane)                                                                              \
    (*(const sb_pair *)(values + table_index(table, format, first + lane) * width))
#if F64
    typedef double sb_pair __attribute__((vector_size(16), aligned(8), may_alias));
#define SB_TWO_PAIRS(lane)                                                                         \
    __builtin_ia32_vinsertf128_pd256(__builtin_ia32_pd256_pd(SB_PAIR(lane)), SB_PAIR(lane + 1), 1)
    return __builtin_ia32_insertf64x4_mask(__builtin_ia32_pd512_256pd(SB_TWO_PAIRS(0)),
                                           SB_TWO_PAIRS(2), 1, REAL(0), SB_ALL);
#else
    typedef double sb_pair __attribute__((aligned(4), may_alias));
    typedef double sb_pairs __attribute__((vector_size(64)));
    return (real)(sb_pairs){SB_LANES_8(SB_PAIR, 0)};
#endif
}
#endif

/* x[k] is values[table[lane] * width + k], for k below a width of 2 or more. */
FUNCTION void gather_tuples(GLOBAL const scalar *values, GLOBAL const void *table, int format,
                            int width, real *x)
{
    int k = 0;
#if SHUFFLES && !SB_FAST_GATHER
    const real low = sb_gather_pairs(values, table, format, width, 0);
    const real high = sb_gather_pairs(values, table, format, width, LANES / 2);
    x[k++] = shuffle(low, high, 2 * lane_ids());
    x[k++] = shuffle(low, high, 2 * lane_ids() + 1);
#endif
    UNROLL for (; k < width; k++) x[k] = gather_by(values + k, table, format, width);
}

#if ON_CPU
#define prefetch(p) __builtin_prefetch(p)
#define prefetch_far(p) __builtin_prefetch(p, 0, 2) /* No nearer than the second cache. */
#define zero_bytes(p, count) __builtin_memset(p, 0, count)
#define copy_bytes __builtin_memcpy

/* Two neighbours in memory, which one instruction loads or adds. */
typedef scalar scalar_pair
    __attribute__((vector_size(2 * sizeof(scalar)), aligned(sizeof(scalar)), may_alias));

/* Fills two vectors with a pair for each lane. */
FUNCTION void interleave(real a, real b, real *to)
{
#if SHUFFLES
    const integer from = (lane_ids() >> 1) + (lane_ids() & 1) * LANES;
    to[0] = shuffle(a, b, from);
    to[1] = shuffle(a, b, from + LANES / 2);
#else
#define SB_LOW(k) ((k) % 2 ? LANE(b, (k) / 2) : LANE(a, (k) / 2))
#define SB_HIGH(k) SB_LOW(k + LANES)
    const real low = {SB_LANE_LIST(LANES, SB_LOW)}, high = {SB_LANE_LIST(LANES, SB_HIGH)};
    to[0] = low;
    to[1] = high;
#endif
}

/* A store to an aligned address that does not read the line first. Other threads see it only after
 * end_streams. */
FUNCTION void stream(scalar *to, real x)
{
#if LANES > 1 && SB_AVX512
    SB_X86(movnt, 512)(to, x);
#elif LANES > 1 && defined(__clang__)
    __builtin_nontemporal_store(x, (real *)to);
#elif LANES > 1 && defined(SB_X86)
    SB_X86(movnt)(to, x);
#else
    store_all(to, x);
#endif
}

#define end_streams() __atomic_thread_fence(__ATOMIC_SEQ_CST)
#else
#define prefetch(p) ((void)0)
#define prefetch_far(p) ((void)0)
#define stream store_all
#define end_streams() ((void)0)
#endif
