/* The copies, scalings and sums between products, which visit each entry of a matrix once. Memory
 * is all that they cost, so neighbouring lanes always take neighbouring entries.
 *
 * Matrices are row-major, and arrive as a buffer, the offset of the first entry and the distance
 * between rows. The driver defines RUN and TILE. */
#include "team.h"

/* The host gives the CPU a work item for each run of RUN entries of a row, and a GPU one for each
 * entry. */
#define RUNS(cols) (((cols) + RUN - 1) / RUN)
#define RUN_ROW(cols) (work_item() / RUNS(cols))
#define RUN_START(cols) (work_item() % RUNS(cols) * RUN)

/* Two factors, since their product, a power of two, may not be representable. */
KERNEL(scale,
       (i64 count, GLOBAL const scalar *from, scalar first, scalar second, GLOBAL scalar *to))
{
    const i64 start = work_item() * RUN;
    for (i64 at = start; at < start + RUN; at += LANES) {
        const mask valid = first_lanes(count - at);
        store(to + at, load(from + at, valid) * first * second, valid);
    }
}

/* A copy, in which row or column k may come from order[k]. With `upper_only`, entries below the
 * diagonal become 0 and are not read. */
KERNEL(gather_entries, (i64 rows, i64 cols, GLOBAL const scalar *from, i64 from_at, i64 row_step,
                        i64 col_step, GLOBAL const i32 *order, i32 orders_rows, i32 orders_columns,
                        i32 upper_only, GLOBAL scalar *to, i64 to_at, i64 to_ld))
{
    const i64 i = RUN_ROW(cols), start = RUN_START(cols);
    if (i >= rows)
        return;
    from += from_at + (orders_rows ? order[i] : i) * row_step;
    to += to_at + i * to_ld;
    if (LANES > 1 && !orders_columns && !upper_only && col_step == 1) {
        for (i64 j = start; j < start + RUN && j < cols; j += LANES) {
            const mask valid = first_lanes(cols - j);
            store(to + j, load(from + j, valid), valid);
        }
        return;
    }
    for (i64 j = start; j < start + RUN && j < cols; j++)
        to[j] = upper_only && j < i ? 0 : from[(orders_columns ? order[j] : j) * col_step];
}

/* The same, by columns, from a transposed matrix. A team turns a tile over in shared memory, so
 * that it reads and writes along rows. With `mirroring` it writes only the lower triangle, and
 * `for_zero` in place of a zero on the diagonal. */
TEAM_KERNEL(gather_transposed,
            (i64 rows, i64 cols, GLOBAL const scalar *from, i64 from_at, i64 from_ld,
             GLOBAL const i32 *order, i32 ordered, i32 upper_only, i32 mirroring, scalar for_zero,
             GLOBAL scalar *to, i64 to_at, i64 to_ld))
{
    SHARED scalar tile[TILE][TILE + 1];
    const i64 across = (cols + TILE - 1) / TILE;
    const i64 top = team_id() / across * TILE, left = team_id() % across * TILE;
    const int height = mirroring && left > top ? 0 : rows - top < TILE ? rows - top : TILE;
    const int width = cols - left < TILE ? cols - left : TILE;
    OWN_ROWS(j, 0, width, TILE)
    {
        const i64 start = from_at + (ordered ? order[left + j] : left + j) * from_ld + top;
        OWN_COLUMNS(i, TILE)
        if (i < height)
            tile[i][j] = upper_only && left + j < top + i ? 0 : from[start + i];
    }
    group_barrier();
    OWN_ROWS(i, 0, height, TILE)
    OWN_COLUMNS(j, TILE)
    if (j < width && !(mirroring && left + j > top + i)) {
        const int replaced = mirroring && left + j == top + i && tile[i][j] == 0;
        to[to_at + (top + i) * to_ld + left + j] = replaced ? for_zero : tile[i][j];
    }
}

/* Column j is column order[j] of the identity, or column j if there is no order. */
KERNEL(unit_columns, (i64 rows, i64 cols, GLOBAL const i32 *order, i32 ordered, GLOBAL scalar *to,
                      i64 at, i64 ld))
{
    const i64 i = RUN_ROW(cols), start = RUN_START(cols);
    if (i >= rows)
        return;
    for (i64 j = start; j < start + RUN && j < cols; j++)
        to[at + i * ld + j] = (ordered ? order[j] : j) == i;
}

KERNEL(scale_diagonal, (i64 n, GLOBAL scalar *a, i64 at, i64 ld, scalar factor))
{
    if (work_item() < n)
        a[at + work_item() * (ld + 1)] *= factor;
}

/* c = beta c + the sum of `parts` packed matrices, such as the shares of a product. */
KERNEL(add_parts, (i64 rows, i64 cols, i64 parts, GLOBAL const scalar *from, i32 upper_only,
                   scalar beta, GLOBAL scalar *c, i64 at, i64 ld))
{
    const i64 i = RUN_ROW(cols), start = RUN_START(cols);
    if (i >= rows)
        return;
    for (i64 j = upper_only && start < i ? i : start; j < start + RUN && j < cols; j++) {
        scalar sum = beta == 0 ? 0 : beta * c[at + i * ld + j];
        for (i64 part = 0; part < parts; part++)
            sum += from[(part * rows + i) * cols + j];
        c[at + i * ld + j] = sum;
    }
}

/* Each work item leaves the largest magnitude of its share, or infinity if that holds a NaN. */
KERNEL(largest, (i64 count, GLOBAL const scalar *from, i64 parts, GLOBAL scalar *to))
{
    if (work_item() >= parts)
        return;
    real most = REAL(0), poison = REAL(0);
    for (i64 start = work_item() * RUN; start < count; start += parts * RUN) {
        for (i64 at = start; at < start + RUN; at += LANES) {
            const real x = load(from + at, first_lanes(count - at));
            most = r_max(r_abs(x), most);
            poison += x * LIT(0);
        }
    }
    scalar all = sum_lanes(poison) == 0 ? 0 : INFINITY;
    for (int lane = 0; lane < LANES; lane++)
        all = LANE(most, lane) > all ? LANE(most, lane) : all;
    to[work_item()] = all;
}

/* For each row of u and v, `parts` shares of the sums of (u - v)^2 and of v^2, in pairs. */
KERNEL(squares, (i64 rows, i64 cols, GLOBAL const scalar *u, GLOBAL const scalar *v, i64 parts,
                 GLOBAL scalar *to))
{
    const i64 i = work_item() / parts;
    if (i >= rows)
        return;
    real apart = REAL(0), own = REAL(0);
    for (i64 j = work_item() % parts * LANES; j < cols; j += parts * LANES) {
        const mask valid = first_lanes(cols - j);
        const real y = load(v + i * cols + j, valid), x = load(u + i * cols + j, valid) - y;
        apart += x * x;
        own += y * y;
    }
    to[2 * work_item()] = sum_lanes(apart);
    to[2 * work_item() + 1] = sum_lanes(own);
}
