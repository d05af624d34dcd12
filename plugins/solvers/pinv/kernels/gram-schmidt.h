/* Modified Gram-Schmidt on [W; V], at a tenth of the cost of Jacobi's rotations.
 *
 * With pivoting it also finds a rank that a wide gap marks. It stops when what remains of W is
 * rounding; the columns of V beside that then span the null space, and are projected out of the
 * others. In registers a swap costs as much as the rest of a step, so there is no pivoting, and the
 * rank is taken to be full. */
#include "columns.h"

#define PIVOTING (!IN_REGISTERS)

/* A column whose square has shrunk by more than this has lost digits, and is projected again. */
enum { HARMLESS_SHRINKING = 8 };
/* The most that may be dropped as rounding, in units of epsilon ||A||_F. */
enum { ROUNDING = 8 };

FUNCTION void subtract(columns *c, int j, real share, int k, int from, int to)
{
    FOR_BELOW(i, to - from, WEIGHT) PUT(j, from + i, GET(j, from + i) - share * GET(k, from + i));
}

#if PIVOTING
FUNCTION void swap_entries(columns *c, mask lanes, int j, int i, int other_j, int other_i)
{
    const real one = GET(j, i), other = GET(other_j, other_i);
    PUT(j, i, where(lanes, other, one));
    PUT(other_j, other_i, where(lanes, one, other));
}

/* Brings the longest of the remaining columns to place k, and returns the sum of their squares,
 * which their weights hold for now. V stays a triangle, as if A's columns had been swapped too. */
FUNCTION real choose_pivot(columns *c, int k)
{
    real longest = GET(k, WEIGHT), sum = longest, origin = splat((scalar)k);
    FOR(j, k + 1, COLUMNS)
    {
        const real square = GET(j, WEIGHT);
        origin = where(gt(square, longest), splat((scalar)j), origin);
        longest = r_max(square, longest);
        sum += square;
    }
    PUT(k, ORIGIN, origin);
    FOR(j, k + 1, COLUMNS)
    {
        const mask lanes = eq(origin, splat((scalar)j));
        FOR(i, 0, any_lane(lanes) ? ROWS + k : 0) swap_entries(c, lanes, k, i, j, i);
    }
    PUT(k, WEIGHT, longest);
    return sum;
}

/* Returns V's rows to the order of A's columns. The step that stopped has swapped too. */
FUNCTION void undo_pivoting(columns *c, int steps)
{
    for (int k = steps < COLUMNS ? steps : COLUMNS - 1; k >= 0; k--)
        FOR(i, k + 1, COLUMNS)
        {
            const mask lanes = eq(GET(k, ORIGIN), splat((scalar)i));
            FOR(j, 0, any_lane(lanes) ? steps : 0) swap_entries(c, lanes, j, ROWS + k, j, ROWS + i);
        }
}

FUNCTION void project_off_null_space(columns *c, mask valid)
{
    for (int k = COLUMNS - 1; k > 0; k--) {
        const mask dropped = valid & eq(GET(k, WEIGHT), REAL(0));
        if (!any_lane(dropped))
            break;
        const real weight = where(dropped, LIT(1) / inner(c, k, k, ROWS, WEIGHT), REAL(0));
        FOR(j, 0, k) subtract(c, j, inner(c, j, k, ROWS, WEIGHT) * weight, k, ROWS, WEIGHT);
    }
}
#endif

/* It removes only rounding, so V need not follow. */
FUNCTION void project_again(columns *c, int k)
{
    FOR_BELOW(j, k, COLUMNS) subtract(c, k, inner(c, k, j, 0, ROWS) * GET(j, WEIGHT), j, 0, ROWS);
}

/* Projects column k out of the later ones. Returns the square of that row of R. */
FUNCTION real project_out(columns *c, int k, real square)
{
    const real weight = GET(k, WEIGHT);
    real row = square;
    FOR_BELOW(later, COLUMNS - 1 - k, COLUMNS)
    {
        const int j = k + 1 + later;
        const real overlap = inner(c, j, k, 0, ROWS), share = overlap * weight;
        subtract(c, j, share, k, 0, ROWS + k + 1);
        row += overlap * share;
        if (PIVOTING)
            PUT(j, WEIGHT, inner(c, j, j, 0, ROWS));
    }
    return row;
}

/* `squares` is ||A||_F^2. Returns the number of leading columns that hold every weight. */
FUNCTION int gram_schmidt(columns *c, real squares, scalar cutoff, mask valid)
{
#if PIVOTING
    const real rounding = ROUNDING * EPSILON * (ROUNDING * EPSILON) * squares;
    real longest = REAL(0), norm = REAL(0); /* Squares of A's longest column, and of R's row. */
    mask going = valid;
    int k = 0;
    FOR(j, 0, COLUMNS) PUT(j, WEIGHT, inner(c, j, j, 0, ROWS));
    for (; k < COLUMNS; k++) {
        /* No row of R is longer than the largest singular value, so this is below the cut. */
        going &= gt(choose_pivot(c, k), r_min(rounding, cutoff * cutoff * norm));
        if (!any_lane(going))
            break;
        longest = r_max(GET(k, WEIGHT), longest);
        if (any_lane(going & lt(HARMLESS_SHRINKING * GET(k, WEIGHT), longest)))
            project_again(c, k);
        const real square = inner(c, k, k, 0, ROWS);
        PUT(k, WEIGHT, where(going, LIT(1) / square, REAL(0)));
        norm = r_max(project_out(c, k, square), norm);
    }
    FOR(j, k, COLUMNS) PUT(j, WEIGHT, REAL(0));
    project_off_null_space(c, valid & gt(squares, REAL(0)));
    undo_pivoting(c, k);
    return k;
#else
    FOR(k, 0, COLUMNS)
    {
        project_again(c, k);
        const real square = inner(c, k, k, 0, ROWS);
        PUT(k, WEIGHT, LIT(1) / square);
        project_out(c, k, square);
    }
    return COLUMNS;
#endif
}
