/* Gathers, as separate loads. On most processors those beat the gather instruction, and a
 * vertex's coordinates can share one. The indices are in a private array. */

/* clang-format off */
#define LANES_1(f, at) f(at)
#define LANES_2(f, at) f(at), f(at + 1)
#define LANES_4(f, at) LANES_2(f, at), LANES_2(f, at + 2)
#define LANES_8(f, at) LANES_4(f, at), LANES_4(f, at + 4)
#define LANES_16(f, at) LANES_8(f, at), LANES_8(f, at + 8)
#define LANES_OF(count, f) LANES_##count(f, 0)
#define EACH_LANE(count, f) LANES_OF(count, f)
/* clang-format on */

FUNCTION real pick_strided(GLOBAL const scalar *values, const i64 *at, int stride)
{
#define VALUE(lane) values[at[lane] * stride]
    const real x = {EACH_LANE(LANES, VALUE)};
    return x;
}

FUNCTION real pick(GLOBAL const scalar *values, const i64 *at)
{
    return pick_strided(values, at, 1);
}

#if LANES > 1 && SB_AVX512
/* The x and y of half the lanes, interleaved. */
FUNCTION real pick_pairs(const scalar *coordinates, const i64 *at)
{
#if F64
    typedef double pair __attribute__((vector_size(16), aligned(8), may_alias));
#define PAIR(lane) (*(const pair *)(coordinates + at[lane] * SPACE))
#define TWO_PAIRS(lane)                                                                            \
    __builtin_ia32_vinsertf128_pd256(__builtin_ia32_pd256_pd(PAIR(lane)), PAIR(lane + 1), 1)
    return __builtin_ia32_insertf64x4_mask(__builtin_ia32_pd512_256pd(TWO_PAIRS(0)), TWO_PAIRS(2),
                                           1, REAL(0), SB_ALL);
#else
    typedef double pair __attribute__((aligned(4), may_alias));
    typedef double pairs __attribute__((vector_size(64)));
#define PAIR(lane) (*(const pair *)(coordinates + at[lane] * SPACE))
    return (real)(pairs){LANES_8(PAIR, 0)};
#endif
}
#endif

FUNCTION void pick_points(GLOBAL const scalar *coordinates, const i64 *at, real *x)
{
#if LANES > 1 && SB_AVX512
    const real low = pick_pairs(coordinates, at), high = pick_pairs(coordinates, at + LANES / 2);
    x[0] = __builtin_shuffle(low, high, 2 * lane_ids());
    x[1] = __builtin_shuffle(low, high, 2 * lane_ids() + 1);
    const int picked = 2;
#else
    const int picked = 0;
#endif
    UNROLL for (int k = picked; k < SPACE; k++) x[k] = pick_strided(coordinates + k, at, SPACE);
}
