/* C = alpha A B + beta C on a GPU, for backends and shapes that no library serves. Arithmetic is
 * far cheaper than memory there, so each entry that is loaded is used many times: a work-group
 * takes a tile of TILE_M x TILE_N, and a work item sums ITEM_M x ITEM_N of it in registers. While
 * it multiplies one slice of depth TILE_K from shared memory, its part of the next is on its way
 * from global memory.
 *
 * Where the tiles are too few to fill the device, a group takes only a `span` of the inner
 * dimension, and each span has a result of its own, m rows below the one before.
 *
 * The driver defines TEAM and UNROLL_DEPTH, and includes this once for each shape of tile, with the
 * kernel's name in PRODUCT. */
#include "depths.h"

#ifndef ACROSS
#define ACROSS (TILE_N / ITEM_N)
#define DOWN (TILE_M / ITEM_M)
#define FETCHES(side) (((side)*TILE_K + TEAM - 1) / TEAM)

/* Entry e of a slice is at (SIDE_OF, DEPTH_OF), in the order in which memory holds them. */
#define SIDE_OF(e, side, by_depth) ((by_depth) ? (e) / TILE_K : (e) % (side))
#define DEPTH_OF(e, side, by_depth) ((by_depth) ? (e) % TILE_K : (e) / (side))

#define FETCH(to, from, side, sides_left, depths_left, ld, by_depth)                               \
    UNROLL for (int f = 0; f < FETCHES(side); f++)                                                 \
    {                                                                                              \
        const int e = local_id() + f * TEAM;                                                       \
        const int i = SIDE_OF(e, side, by_depth), d = DEPTH_OF(e, side, by_depth);                 \
        const bool inside = e < (side)*TILE_K && i < (sides_left) && d < (depths_left);            \
        to[f] = inside ? (from)[(i64)((by_depth) ? i : d) * (ld) + ((by_depth) ? d : i)] : 0;      \
    }

#define STAGE(to, from, side, by_depth)                                                            \
    UNROLL for (int f = 0; f < FETCHES(side); f++)                                                 \
    {                                                                                              \
        const int e = local_id() + f * TEAM;                                                       \
        if (e < (side)*TILE_K)                                                                     \
            to[DEPTH_OF(e, side, by_depth)][SIDE_OF(e, side, by_depth)] = from[f];                 \
    }
#endif

GROUP_KERNEL(PRODUCT, TEAM,
             (i32 m, i32 n, i32 k, i32 span, i32 form, scalar alpha, GLOBAL const scalar *a,
              i64 a_at, i32 a_ld, GLOBAL const scalar *b, i64 b_at, i32 b_ld, scalar beta,
              GLOBAL scalar *c, i64 c_at, i32 c_ld))
{
    /* The odd length spreads a column over the banks. */
    SHARED scalar a_slice[TILE_K][TILE_M + 1], b_slice[TILE_K][TILE_N + 1];
    const int tiles_across = (n + TILE_N - 1) / TILE_N;
    const int tiles = tiles_across * ((m + TILE_M - 1) / TILE_M);
    const int part = (int)group_id() / tiles, tile = (int)group_id() % tiles;
    const int top = tile / tiles_across * TILE_M, side = tile % tiles_across * TILE_N;
    const int x = local_id() % ACROSS, y = local_id() / ACROSS;
    const bool a_by_depth = form & A_BY_DEPTH, b_by_depth = form & B_BY_DEPTH;
    const bool wanted = is_wanted(form, top, side, TILE_N);

    const int front = part * span;
    const depths of_part = {front, !wanted ? 0 : k - front < span ? k : front + span};
    const depths range = depths_of(of_part, form, top, TILE_M, side, TILE_N);
    const int begin = range.begin, end = range.end;
    a += a_at + (a_by_depth ? (i64)top * a_ld + begin : (i64)begin * a_ld + top);
    b += b_at + (b_by_depth ? (i64)side * b_ld + begin : (i64)begin * b_ld + side);

    scalar sum[ITEM_M * ITEM_N], a_next[FETCHES(TILE_M)], b_next[FETCHES(TILE_N)];
    UNROLL for (int e = 0; e < ITEM_M * ITEM_N; e++) sum[e] = 0;
    FETCH(a_next, a, TILE_M, m - top, end - begin, a_ld, a_by_depth)
    FETCH(b_next, b, TILE_N, n - side, end - begin, b_ld, b_by_depth)

    for (int depth = begin; depth < end; depth += TILE_K) {
        STAGE(a_slice, a_next, TILE_M, a_by_depth)
        STAGE(b_slice, b_next, TILE_N, b_by_depth)
        group_barrier();
        a += a_by_depth ? TILE_K : (i64)TILE_K * a_ld;
        b += b_by_depth ? TILE_K : (i64)TILE_K * b_ld;
        FETCH(a_next, a, TILE_M, m - top, end - depth - TILE_K, a_ld, a_by_depth)
        FETCH(b_next, b, TILE_N, n - side, end - depth - TILE_K, b_ld, b_by_depth)
        UNROLL_DEPTH for (int d = 0; d < TILE_K; d++)
        {
            UNROLL for (int e = 0; e < ITEM_M * ITEM_N; e++) sum[e] +=
                a_slice[d][y + e / ITEM_N * DOWN] * b_slice[d][x + e % ITEM_N * ACROSS];
        }
        group_barrier();
    }

    UNROLL for (int e = 0; e < ITEM_M * ITEM_N; e++)
    {
        const int i = top + y + e / ITEM_N * DOWN, j = side + x + e % ITEM_N * ACROSS;
        GLOBAL scalar *to = c + c_at + (i64)(part * m + i) * c_ld + j;
        if (wanted && i < m && j < n)
            *to = alpha * sum[e] + (beta == 0 ? 0 : beta * *to);
    }
}

#undef PRODUCT
#undef TILE_M
#undef TILE_N
#undef TILE_K
#undef ITEM_M
#undef ITEM_N
