/* The two sweeps over a matrix A with a few columns: the Gram matrix of Q = A inv(R), and
 * X = T Q^T. Memory is what they cost, so Q is never stored: a lane takes a row of A, and finds its
 * row of Q by substitution, which is backward stable and comes out the same in both sweeps.
 *
 * `factors` holds R, with reciprocals on its diagonal, and then T, each COLUMNS x COLUMNS by rows.
 * Unless `divide` is set, R is the identity. The driver defines COLUMNS, RUN (the rows that a work
 * item takes at a time), UNROLLED, and WIDE if memory holds the transposes of A and X. */

#if UNROLLED
#define FOR_COLUMNS(j, from) UNROLL for (int j = (from); j < COLUMNS; j++)
#else
#define FOR_COLUMNS(j, from) for (int j = (from); j < COLUMNS; j++)
#endif

/* Rows in flight at once. On a CPU they share each load of a factor or a sum. */
#define IN_FLIGHT (ON_CPU && COLUMNS > 4 ? 4 : 1)
#define FOR_ROWS(d) UNROLL for (int d = 0; d < IN_FLIGHT; d++)
#define PAIRS (COLUMNS * (COLUMNS + 1) / 2)

FUNCTION void find_rows_of_q(i64 m, i64 first, GLOBAL const scalar *a, GLOBAL const scalar *r,
                             i32 divide, real q[COLUMNS][IN_FLIGHT])
{
    FOR_ROWS(d)
    {
        const i64 row = first + d * LANES;
        const mask valid = first_lanes(m - row);
        FOR_COLUMNS(j, 0)
        q[j][d] = WIDE || COLUMNS == 1 ? load(a + j * m + row, valid)
                                       : gather(a + row * COLUMNS + j, lane_ids() * COLUMNS, valid);
    }
    if (!divide)
        return;
    FOR_COLUMNS(i, 0)
    {
        real solved[IN_FLIGHT];
        FOR_ROWS(d) solved[d] = q[i][d] *= r[i * COLUMNS + i];
        FOR_COLUMNS(j, i + 1) FOR_ROWS(d) q[j][d] -= r[i * COLUMNS + j] * solved[d];
    }
}

/* Each of `parts` work items leaves its share of each entry of the upper triangle. */
KERNEL(skinny_gram, (i64 m, GLOBAL const scalar *RESTRICT a, GLOBAL const scalar *RESTRICT factors,
                     i32 divide, i64 parts, GLOBAL scalar *RESTRICT to))
{
    if (work_item() >= parts)
        return;
    real sums[COLUMNS][COLUMNS], q[COLUMNS][IN_FLIGHT];
    FOR_COLUMNS(i, 0) FOR_COLUMNS(j, i) sums[i][j] = REAL(0);
    for (i64 start = work_item() * RUN; start < m; start += parts * RUN)
        for (i64 row = start; row < start + RUN && row < m; row += IN_FLIGHT * LANES) {
            find_rows_of_q(m, row, a, factors, divide, q);
            FOR_COLUMNS(i, 0) FOR_COLUMNS(j, i) FOR_ROWS(d) sums[i][j] += q[i][d] * q[j][d];
        }
    i64 at = work_item();
    FOR_COLUMNS(i, 0) FOR_COLUMNS(j, i)
    {
        to[at] = sum_lanes(sums[i][j]);
        at += parts;
    }
}

/* Adds each entry's parts into a few shares, for the host to finish. */
KERNEL(skinny_totals, (i64 parts, GLOBAL const scalar *from, i64 shares, GLOBAL scalar *to))
{
    if (work_item() >= PAIRS * shares)
        return;
    scalar sum = 0;
    for (i64 part = work_item() % shares; part < parts; part += shares)
        sum += from[work_item() / shares * parts + part];
    to[work_item()] = sum;
}

KERNEL(skinny_invert,
       (i64 m, GLOBAL const scalar *RESTRICT a, GLOBAL const scalar *RESTRICT factors, i32 divide,
        GLOBAL scalar *RESTRICT x))
{
    GLOBAL const scalar *t = factors + COLUMNS * COLUMNS;
    const i64 start = work_item() * RUN;
    for (i64 first = start; first < start + RUN && first < m; first += IN_FLIGHT * LANES) {
        real q[COLUMNS][IN_FLIGHT];
        find_rows_of_q(m, first, a, factors, divide, q);
        FOR_COLUMNS(i, 0)
        {
            real sum[IN_FLIGHT];
            FOR_ROWS(d) sum[d] = REAL(0);
            FOR_COLUMNS(j, 0) FOR_ROWS(d) sum[d] += t[i * COLUMNS + j] * q[j][d];
            FOR_ROWS(d)
            {
                const i64 row = first + d * LANES;
                if (WIDE && COLUMNS > 1)
                    scatter(x + row * COLUMNS + i, lane_ids() * COLUMNS, sum[d],
                            first_lanes(m - row));
                else
                    store(x + i * m + row, sum[d], first_lanes(m - row));
            }
        }
    }
}
