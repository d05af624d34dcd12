/* A round of Cholesky with diagonal pivoting, which only chooses the pivots and swaps nothing.
 *
 * Seeking each pivot among all the columns would need the whole device to meet at every one. So a
 * round has STEP *seats*, each held by the best of every STEP-th column, and takes pivots among the
 * seated for as long as they are nearly as good as any other column was at its start. That chain
 * needs only one tile of the matrix. Every team repeats it for itself, and then finds the new rows
 * of the factor in its own columns. The driver defines STEP. */
#include "team.h"

#define EACH_SEAT(c) OWN_COLUMNS(c, STEP)

/* A pivot is at least this share of the largest that could have been taken. */
#define GOOD_ENOUGH LIT(0.5)
/* Members share the search for a seat in this many parts. */
#define SEARCHES (ON_GPU ? TEAM / STEP : 1)

typedef struct {
    scalar best, second;
    int column; /* Of the best, or -1. */
} contest;

FUNCTION contest enter(contest c, scalar value, int column)
{
    const contest won = {value, c.best, column};
    c.second = value > c.second ? value : c.second;
    return value > c.best ? won : c;
}

/* What a round has found. */
typedef struct {
    scalar rows[STEP][STEP];  /* Of the factor, in the seated columns. */
    scalar diagonal[2][STEP]; /* What remains of it before even links, and before odd ones. */
    scalar scale[STEP];       /* One over each pivot's root, */
    int seat[STEP];           /* and its seat, or -1. */
} chain;

/* For the members that hold a seat. `square` is the matrix in the seated rows and columns. */
FUNCTION void take_pivot(IN_SHARED chain *found, IN_SHARED const scalar *square, int k,
                         scalar least)
{
    IN_SHARED const scalar *diagonal = found->diagonal[k % 2];
    scalar pivot = least;
    int p = -1;
    for (int c = 0; c < STEP; c++)
        if (diagonal[c] > pivot)
            pivot = diagonal[c], p = c;
    const scalar scale = p < 0 ? 0 : 1 / LIBM(sqrt)(pivot);
    scalar row[ON_GPU ? 1 : STEP];
    EACH_SEAT(c) row[ON_GPU ? 0 : c] = p < 0 ? 0 : square[p * STEP + c];
    for (int i = 0; p >= 0 && i < k; i++)
        EACH_SEAT(c) row[ON_GPU ? 0 : c] -= found->rows[i][p] * found->rows[i][c];
    EACH_SEAT(c)
    {
        const scalar entry = row[ON_GPU ? 0 : c] * scale;
        found->rows[k][c] = entry;
        found->diagonal[(k + 1) % 2][c] = c == p ? -1 : diagonal[c] - entry * entry;
    }
    if (member() == 0)
        found->seat[k] = p, found->scale[k] = scale;
}

/* A GPU keeps both triangles of h, so that neighbours read neighbouring entries. */
FUNCTION scalar entry_of(GLOBAL const scalar *h, i64 n, i64 i, i64 j)
{
    return ON_GPU || i < j ? h[i * n + j] : h[j * n + i];
}

/* Reads what remains of h's diagonal from half `turn` of `remains`, and writes it to the other; it
 * is negative in a column that has been taken. For each pivot above `least`, it writes a row of the
 * factor to `panel` and the column to `chosen`, whose other entries become -1. */
TEAM_KERNEL(pivot_round, (i32 n, i32 turn, GLOBAL const scalar *RESTRICT h, GLOBAL scalar *remains,
                          scalar least, GLOBAL scalar *panel, GLOBAL i32 *chosen))
{
    SHARED contest seats[SEARCHES][STEP];
    SHARED scalar square[STEP * STEP];
    SHARED chain found;
    GLOBAL const scalar *before = remains + turn * n;
    OWN_ROWS(part, 0, SEARCHES, STEP)
    EACH_SEAT(c)
    {
        contest seat = {least, least, -1};
        for (int j = part * STEP + c; j < n; j += SEARCHES * STEP)
            seat = enter(seat, before[j], j);
        seats[part][c] = seat;
    }
    group_barrier();
    for (int c = member(); c < STEP; c += TEAM) {
        contest seat = seats[0][c];
        NO_UNROLL for (int part = 1; part < SEARCHES; part++)
        {
            const contest other = seats[part][c];
            seat = enter(enter(seat, other.best, other.column), other.second, -1);
        }
        seats[0][c] = seat;
        found.diagonal[0][c] = seat.best;
    }
    group_barrier();
    OWN_ROWS(row, 0, STEP, STEP)
    EACH_SEAT(c)
    {
        const int i = seats[0][row].column, j = seats[0][c].column;
        square[row * STEP + c] = i < 0 || j < 0 ? 0 : entry_of(h, n, i, j);
    }
    scalar good = least;
    for (int c = 0; c < STEP; c++)
        good = LIBM(fmax)(good, GOOD_ENOUGH * seats[0][c].second);
    group_barrier();

    NO_UNROLL for (int k = 0; k < STEP; k++)
    {
        if (member() < STEP)
            take_pivot(&found, square, k, good);
        group_barrier();
    }

    for (int k = member(); team_id() == 0 && k < STEP; k += TEAM)
        chosen[k] = found.seat[k] < 0 ? -1 : seats[0][found.seat[k]].column;
    for (i64 j = first_item(); j < n; j += work_items() * LANES) {
        const mask valid = first_lanes(n - j);
        real diagonal = load(before + j, valid);
        for (int k = 0; k < STEP && found.seat[k] >= 0; k++) {
            const int p = found.seat[k], column = seats[0][p].column;
            real x = REAL(0);
            for (int lane = 0; lane < LANES && j + lane < n; lane++)
                LANE(x, lane) = entry_of(h, n, column, j + lane);
            for (int i = 0; i < k; i++)
                x -= found.rows[i][p] * load(panel + i * (i64)n + j, valid);
            x *= found.scale[k];
            store(panel + k * (i64)n + j, x, valid);
            diagonal =
                where(i_eq(lane_ids(), i_splat(column - (i32)j)), REAL(-1), diagonal - x * x);
        }
        store(remains + (1 - turn) * n + j, diagonal, valid);
    }
}
