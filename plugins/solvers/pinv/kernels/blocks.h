/* The steps of a factorization that are no matrix product. Each is a chain of pivots with little
 * work between them, so a block small enough for shared memory goes to one team, for which a link
 * of the chain costs a barrier and not a launch. The driver defines LEAF, the order of such a
 * block, and PANEL. */
#include "team.h"

#define EACH_COLUMN(j) OWN_COLUMNS(j, LEAF)
#define EACH_ROW(i, from, to) OWN_ROWS(i, from, to, LEAF)

/* Generalized Cholesky of a block of order n <= LEAF, of which the upper triangle is read. G
 * becomes U, and y its inverse. A pivot is accepted above absolute + relative * diagonal[k].
 *
 * This is elimination on [G | I], which ends as [U | Y^T]. Both fit in one square: U on and above
 * the diagonal, and Y^T below it. Rows are divided by their pivots' roots only at the end, so a
 * step never writes the row that it reads, and needs one barrier. */
TEAM_KERNEL(cholesky_leaf,
            (i32 n, GLOBAL scalar *g, i64 g_at, i64 g_ld, GLOBAL scalar *y, i64 y_at, i64 y_ld,
             GLOBAL const scalar *diagonal, i64 diagonal_at, scalar relative, scalar absolute))
{
    SHARED scalar s[LEAF][LEAF + ON_GPU], least[LEAF];
    EACH_ROW(i, 0, n)
    EACH_COLUMN(j)
    s[i][j] = j >= i && j < n ? g[g_at + i * g_ld + j] : 0;
    for (int k = member(); k < n; k += TEAM)
        least[k] = absolute + relative * diagonal[diagonal_at + k];
    group_barrier();

    for (int k = 0; k < n; k++) {
        const scalar reciprocal = s[k][k] > least[k] ? 1 / s[k][k] : 0;
        scalar row[ON_GPU ? 1 : LEAF];
        EACH_COLUMN(j)
        row[ON_GPU ? 0 : j] = (j == k ? 1 : s[k][j]) * reciprocal;
        EACH_ROW(i, k + 1, n)
        {
            const scalar multiplier = s[k][i];
            EACH_COLUMN(j)
            s[i][j] = (j == k ? 0 : s[i][j]) - multiplier * row[ON_GPU ? 0 : j];
        }
        group_barrier();
    }

    /* From here on, `least` holds each row's factor. */
    for (int k = member(); k < n; k += TEAM)
        least[k] = s[k][k] > least[k] ? 1 / LIBM(sqrt)(s[k][k]) : 0;
    group_barrier();
    EACH_ROW(i, 0, n)
    EACH_COLUMN(j)
    if (j < n) {
        g[g_at + i * g_ld + j] = j >= i ? s[i][j] * least[i] : 0;
        y[y_at + i * y_ld + j] = j >= i ? (j == i ? 1 : s[j][i]) * least[j] : 0;
    }
}

/* Inverts a positive definite block of order n <= LEAF in place, by Gauss and Jordan. */
TEAM_KERNEL(inverse_leaf, (i32 n, GLOBAL scalar *t, i64 at, i64 ld))
{
    SHARED scalar s[LEAF][LEAF], row[LEAF], column[LEAF];
    EACH_ROW(i, 0, n)
    EACH_COLUMN(j)
    s[i][j] = j >= n ? 0 : t[at + (i < j ? i * ld + j : j * ld + i)];
    group_barrier();

    for (int k = 0; k < n; k++) {
        for (int j = member(); j < LEAF; j += TEAM) {
            row[j] = (j == k ? 1 : s[k][j]) / s[k][k];
            column[j] = j == k ? -1 : j < n ? s[j][k] : 0;
        }
        group_barrier();
        EACH_ROW(i, 0, n)
        {
            const scalar multiplier = column[i];
            EACH_COLUMN(j)
            s[i][j] = (i == k || j == k ? 0 : s[i][j]) - multiplier * row[j];
        }
        group_barrier();
    }
    EACH_ROW(i, 0, n)
    EACH_COLUMN(j)
    if (j < n)
        t[at + i * ld + j] = s[i][j];
}

/* The team finds its best entry in two rounds of FAN. */
#define FAN (TEAM < 16 ? TEAM : 16)

/* Steps of Cholesky with diagonal pivoting, on the upper triangle of h, with no swaps. Step k reads
 * what remains of the diagonal from half k % 2 of `remains`, and writes it to the other; it is -1
 * in a column that has been taken. It writes a row of the factor to `panel` and its column to
 * `chosen`: zeros and -1 once no pivot is above `least`.
 *
 * Several teams may share the columns, each finding the same pivot. A launch is then one step. */
TEAM_KERNEL(pivot_panel,
            (i32 n, i32 first_step, i32 steps, GLOBAL const scalar *RESTRICT h,
             GLOBAL scalar *remains, scalar least, GLOBAL scalar *panel, GLOBAL i32 *chosen))
{
    SHARED scalar values[TEAM + FAN], above[PANEL];
    SHARED int places[TEAM + FAN];
    for (int k = first_step; k < first_step + steps; k++) {
        GLOBAL const scalar *left = remains + k % 2 * n;
        GLOBAL scalar *next = remains + (k + 1) % 2 * n;
        scalar pivot = least;
        int p = -1;
        for (int j = member(); j < n; j += TEAM)
            if (left[j] > pivot)
                pivot = left[j], p = j;
        values[member()] = pivot, places[member()] = p;
        group_barrier();
        if (member() < FAN) {
            NO_UNROLL for (int i = member(); i < TEAM; i += FAN)
            {
                if (values[i] > pivot)
                    pivot = values[i], p = places[i];
            }
            values[TEAM + member()] = pivot, places[TEAM + member()] = p;
        }
        group_barrier();
        pivot = least, p = -1;
        for (int i = TEAM; i < TEAM + FAN; i++)
            if (values[i] > pivot)
                pivot = values[i], p = places[i];
        NO_UNROLL for (int i = member(); i < k; i += TEAM)
        {
            above[i] = p < 0 ? 0 : panel[i * (i64)n + p];
        }
        if (work_item() == 0)
            chosen[k] = p;
        group_barrier();

        const scalar factor = p < 0 ? 0 : 1 / LIBM(sqrt)(pivot);
        const i64 q = p < 0 ? 0 : p;
        for (i64 j = first_item(); j < n; j += work_items() * LANES) {
            const mask valid = first_lanes(n - j);
            real x = REAL(0);
            for (i64 lane = 0, c = j; lane < LANES && c < n; lane++, c++)
                LANE(x, lane) = h[q < c ? q * n + c : c * n + q];
            for (int i = 0; i < k; i++)
                x -= above[i] * load(panel + i * (i64)n + j, valid);
            const real before = load(left + j, valid);
            x = where(lt(before, REAL(0)), REAL(0), x * factor);
            store(panel + k * (i64)n + j, x, valid);
            store(next + j, where(i_eq(lane_ids(), i_splat(p - (i32)j)), REAL(-1), before - x * x),
                  valid);
        }
        group_barrier();
    }
}
