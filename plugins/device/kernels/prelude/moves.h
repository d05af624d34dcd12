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

/* Vectors are joined from halves and quarters, whatever the type of their lanes. */
typedef double sb_whole __attribute__((vector_size(64)));
typedef double sb_half __attribute__((vector_size(32), aligned(4), may_alias));
typedef double sb_quarter __attribute__((vector_size(16), aligned(4), may_alias));

#define SB_JOIN_HALVES(low, high)                                                                  \
    (real) __builtin_ia32_insertf64x4_mask(__builtin_ia32_pd512_256pd(low), high, 1,               \
                                           (sb_whole){0}, 0xff)
#define SB_JOIN_TWO(quarter, k)                                                                    \
    __builtin_ia32_vinsertf128_pd256(__builtin_ia32_pd256_pd(quarter(k)), quarter(k + 1), 1)
#define SB_JOIN_QUARTERS(quarter) SB_JOIN_HALVES(SB_JOIN_TWO(quarter, 0), SB_JOIN_TWO(quarter, 2))
#endif

FUNCTION i64 table_index(GLOBAL const void *table, int format, i64 at)
{
    return format == INDEX_U8    ? ((GLOBAL const u8 *)table)[at]
           : format == INDEX_U16 ? ((GLOBAL const u16 *)table)[at]
           : format == INDEX_I16 ? ((GLOBAL const short *)table)[at]
                                 : ((GLOBAL const i32 *)table)[at];
}

/* The same, for a caller that reads the index of every lane. The number of loads limits a gather,
 * so neighbours share one. */
FUNCTION i64 lane_index(GLOBAL const void *table, int format, int lane)
{
#if LANES > 1 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    typedef u32 sb_two_indices __attribute__((aligned(2)));
    if (format == INDEX_U16)
        return (u16)(((const sb_two_indices *)table)[lane / 2] >> lane % 2 * 16);
#endif
    return table_index(table, format, lane);
}

#define SB_PICKED(lane) values[lane_index(table, format, lane) * stride]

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
#elif SHUFFLES
    /* Given every lane at once, gcc finds all their addresses first, and runs out of registers. */
    typedef scalar lanes __attribute__((vector_size(16)));
#define SB_GATHERED(k)                                                                             \
    (sb_quarter)(lanes)                                                                            \
    {                                                                                              \
        BY_PRECISION(SB_LANES_2, SB_LANES_4)(SB_PICKED, (k)*LANES / 4)                             \
    }
    return SB_JOIN_QUARTERS(SB_GATHERED);
#else
    const real x = {SB_LANE_LIST(LANES, SB_PICKED)};
    return x;
#endif
}

#if SHUFFLES && !SB_FAST_GATHER
/* The first two values of the tuples of half the lanes, interleaved. */
FUNCTION real sb_gather_pairs(const scalar *values, const void *table, int format, int width,
                              int first)
{
#define SB_PAIR(lane) (*(const sb_pair *)(values + lane_index(table, format, first + lane) * width))
#if F64
    typedef sb_quarter sb_pair;
    return SB_JOIN_QUARTERS(SB_PAIR);
#else
    typedef double sb_pair __attribute__((aligned(4), may_alias));
    return (real)(sb_whole){SB_LANES_8(SB_PAIR, 0)};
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

/* Lane k is lane at[k] of a and b joined. It is quick on any processor, if `at` is a constant. */
FUNCTION real fixed_shuffle(real a, real b, integer at)
{
#if LANES > 1 && !defined(__clang__)
    return __builtin_shuffle(a, b, at);
#else
#define SB_CHOSEN(k) (LANE(at, k) < LANES ? LANE(a, LANE(at, k)) : LANE(b, LANE(at, k) - LANES))
    const real x = {SB_LANE_LIST(LANES, SB_CHOSEN)};
    return x;
#endif
}

#if SHUFFLES || LANES == 4
/* The quads of lanes `first`, `first` + 4 and so on, end to end. */
FUNCTION real sb_join_quads(const scalar *values, const void *table, int format, int first)
{
#define SB_QUAD(k) (*(const sb_quad *)(values + table_index(table, format, first + 4 * (k))))
#if LANES == 4
    typedef sb_unaligned sb_quad;
    return SB_QUAD(0);
#elif F64
    typedef sb_half sb_quad;
    return SB_JOIN_HALVES(SB_QUAD(0), SB_QUAD(1));
#else
    typedef sb_quarter sb_quad;
    return SB_JOIN_QUARTERS(SB_QUAD);
#endif
}

/* Runs of `run` lanes from a and b in turn: their even runs, or their odd ones. */
FUNCTION real sb_alternate(real a, real b, int run, int odd)
{
    const integer from_b = lane_ids() & run;
    return fixed_shuffle(a, b, lane_ids() - from_b + from_b * (LANES / run) + odd * run);
}
#endif

/* x[k] is values[table[lane] + k], for k below 4. Such a quad takes one load. */
FUNCTION void gather_quads(const scalar *values, const void *table, int format, real *x)
{
#if SHUFFLES || LANES == 4
    real rows[4];
    UNROLL for (int k = 0; k < 4; k++) rows[k] = sb_join_quads(values, table, format, k);
    UNROLL for (int k = 0; k < 4; k++) x[k] =
        sb_alternate(sb_alternate(rows[0], rows[1], 1, k % 2),
                     sb_alternate(rows[2], rows[3], 1, k % 2), 2, k / 2);
#else
    UNROLL for (int k = 0; k < 4; k++) x[k] = gather_by(values + k, table, format, 1);
#endif
}

/* Fills two vectors with a pair for each lane. */
FUNCTION void interleave(real a, real b, real *to)
{
    UNROLL for (int half = 0; half < 2; half++)
    {
        const integer k = lane_ids() + half * LANES;
        to[half] = fixed_shuffle(a, b, (k >> 1) + (k & 1) * LANES);
    }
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
