/* Generalized Cholesky of a small matrix G, with the inverse Y of its factor U. It is elimination
 * on [G | I], which ends as [U | Y^T]. Both halves fit in G's square: G on and above the diagonal,
 * and I below it. The square is cut into tiles of side STEP, which the driver defines.
 *
 * The pivots are a chain, so a GPU can gain only by keeping all other work out of it. A launch
 * takes the pivots of one tile, and its teams share the tiles that these change. Every team repeats
 * the chain for itself, which takes no longer than waiting for another team would, and needs no
 * further launch. On the CPU the matrix is a single tile. */
#include "team.h"

#define EACH_COLUMN(j) OWN_COLUMNS(j, STEP)
#define EACH_ROW(i, from, to) OWN_ROWS(i, from, to, STEP)

/* The odd length spreads a column over the banks. */
typedef scalar tile_row[STEP + ON_GPU];

FUNCTION int within_tile(int length)
{
    return length < STEP ? length : STEP;
}

/* The chain. Rows are divided by their pivots' roots only afterwards, so a link never writes the
 * row that it reads, and needs one barrier. */
FUNCTION void eliminate(IN_SHARED tile_row *s, IN_SHARED const scalar *least, int pivots)
{
    for (int k = 0; k < pivots; k++) {
        const scalar reciprocal = s[k][k] > least[k] ? 1 / s[k][k] : 0;
        scalar row[ON_GPU ? 1 : STEP];
        EACH_COLUMN(j)
        row[ON_GPU ? 0 : j] = (j == k ? 1 : s[k][j]) * reciprocal;
        EACH_ROW(i, k + 1, pivots)
        {
            const scalar multiplier = s[k][i];
            EACH_COLUMN(j)
            s[i][j] = (j == k ? 0 : s[i][j]) - multiplier * row[ON_GPU ? 0 : j];
        }
        group_barrier();
    }
}

#if ON_GPU
/* A member has these entries of a tile, in one column. */
#define OWN_ENTRIES (STEP * STEP / TEAM)
#define EACH_ENTRY(e) UNROLL for (int e = 0; e < OWN_ENTRIES; e++)
#define ROW_OF(e) (member() / STEP + (e) * (TEAM / STEP))
#define OWN_COLUMN (member() % STEP)

FUNCTION void read_tile(IN_SHARED tile_row *to, GLOBAL const scalar *from, i64 ld, int rows,
                        int cols)
{
    EACH_ENTRY(e)
    {
        const int i = ROW_OF(e), j = OWN_COLUMN;
        to[i][j] = i < rows && j < cols ? from[i * ld + j] : 0;
    }
}

FUNCTION void replace_tile(IN_SHARED tile_row *tile, const scalar *own)
{
    group_barrier();
    EACH_ENTRY(e) tile[ROW_OF(e)][OWN_COLUMN] = own[e];
    group_barrier();
}

/* The member's entries of a^T b. */
FUNCTION void multiply_tiles(IN_SHARED tile_row *a, IN_SHARED tile_row *b, int depth, scalar *sums)
{
    EACH_ENTRY(e) sums[e] = 0;
    for (int k = 0; k < depth; k++)
        EACH_ENTRY(e) sums[e] += a[k][ROW_OF(e)] * b[k][OWN_COLUMN];
}
#endif

/* Takes the pivots from `first` on, accepting those above absolute + relative * diagonal[k]. Their
 * rows of G are only read: they arrive as columns of y and, with `keep_factor`, as rows of u. */
TEAM_KERNEL(cholesky_step,
            (i32 n, i32 first, GLOBAL scalar *g, i64 g_at, i64 g_ld, GLOBAL scalar *y, i64 y_at,
             i64 y_ld, i32 keep_factor, GLOBAL scalar *u, i64 u_at, i64 u_ld,
             GLOBAL const scalar *diagonal, i64 diagonal_at, scalar relative, scalar absolute))
{
    SHARED tile_row s[STEP];
    SHARED scalar least[STEP], scale[STEP];
    const int pivots = within_tile(n - first);
    GLOBAL const scalar *pivot_rows = g + g_at + first * g_ld;

    EACH_ROW(i, 0, pivots)
    EACH_COLUMN(j)
    s[i][j] = i <= j && j < pivots ? pivot_rows[i * g_ld + first + j] : 0;
    for (int k = member(); k < pivots; k += TEAM)
        least[k] = absolute + relative * diagonal[diagonal_at + first + k];
    group_barrier();
    eliminate(s, least, pivots);
    for (int k = member(); k < pivots; k += TEAM)
        scale[k] = s[k][k] > least[k] ? 1 / LIBM(sqrt)(s[k][k]) : 0;
    group_barrier();

#define Y_OF_PIVOTS(i, j) ((i) <= (j) ? ((i) == (j) ? 1 : s[j][i]) * scale[j] : 0)
    EACH_ROW(i, 0, team_id() == 0 ? pivots : 0)
    EACH_COLUMN(j)
    if (j < pivots) {
        y[y_at + (first + i) * y_ld + first + j] = Y_OF_PIVOTS(i, j);
        if (keep_factor)
            u[u_at + (first + i) * u_ld + first + j] = i <= j ? s[i][j] * scale[i] : 0;
    }

#if ON_GPU
    scalar own[OWN_ENTRIES];
    const int j = OWN_COLUMN;
    EACH_ENTRY(e) own[e] = j < pivots ? Y_OF_PIVOTS(ROW_OF(e), j) : 0;
    replace_tile(s, own);

    /* A tile below the pivots' rows loses P^T Q, where P and Q are the tiles of those rows that
     * meet it, once Y^T has multiplied them. */
    SHARED tile_row p[STEP], q[STEP];
    const int across = (n + STEP - 1) / STEP, tiles = (across - first / STEP) * across;
    for (int tile = (int)team_id(); tile < tiles; tile += (int)group_count()) {
        const int top = first + tile / across * STEP, left = tile % across * STEP;
        const int height = within_tile(n - top), width = within_tile(n - left);
        /* Some tiles of I are still 0, and stay so. */
        const int depth = first < left && left < top ? 0 : pivots, below = top > first ? depth : 0;
        read_tile(p, pivot_rows + top, g_ld, below, height);
        read_tile(q, pivot_rows + left, g_ld, left == first ? 0 : depth, width);
        group_barrier();
        multiply_tiles(s, p, below, own);
        replace_tile(p, own);
        multiply_tiles(s, q, left == first ? 0 : depth, own);
        EACH_ENTRY(e) own[e] = left == first ? s[j][ROW_OF(e)] : own[e];
        replace_tile(q, own);
        multiply_tiles(p, q, below, own);
        EACH_ENTRY(e)
        {
            const int i = ROW_OF(e);
            GLOBAL scalar *entry = g + g_at + (top + i) * g_ld + left + j;
            if (below > 0 && i < height && j < width)
                *entry = (left == first ? 0 : *entry) - own[e];
            if (top == first && left < first && j < pivots)
                y[y_at + (left + i) * y_ld + first + j] = q[j][i];
            if (top == first && left > first && keep_factor && j < width)
                u[u_at + (first + i) * u_ld + left + j] = q[i][j];
        }
        group_barrier();
    }
#endif
}
