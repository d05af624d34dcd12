/* One-sided Jacobi rotations. Their V is orthogonal, so the lengths of W's columns end as the
 * singular values, and those below the cut are dropped. */
#include "columns.h"

enum { MOST_SWEEPS = 40 };

/* Makes two neighbours orthogonal and swaps them. Returns the lanes in which they were not. */
FUNCTION mask rotate_pair(columns *c, int j, real negligible)
{
    const int k = j + 1;
    const real first = inner(c, j, j, 0, ROWS), second = inner(c, k, k, 0, ROWS);
    const real both = inner(c, j, k, 0, ROWS);
    const scalar tolerance = EPSILON * LIBM(sqrt)(LIT(ROWS));
    const mask askew =
        gt(r_abs(both), tolerance * r_sqrt(first * second)) & gt(r_min(first, second), negligible);
    const real cotangent = (second - first) / (both + both); /* Of twice the angle. */
    const real size = LIT(1) / (r_abs(cotangent) + r_sqrt(cotangent * cotangent + LIT(1)));
    const real tangent = where(askew, r_copysign(size, cotangent), REAL(0));
    const real cosine = LIT(1) / r_sqrt(tangent * tangent + LIT(1)), sine = cosine * tangent;
    FOR(i, 0, WEIGHT)
    {
        const real x = GET(j, i), y = GET(k, i);
        PUT(k, i, cosine * x - sine * y);
        PUT(j, i, sine * x + cosine * y);
    }
    return askew;
}

/* Returns the lanes that did not converge. */
FUNCTION mask jacobi(columns *c, real squares, scalar cutoff)
{
    /* A column this short is both rounding and below the cut, and would only shrink for ever. */
    const scalar below_cut = cutoff / (2 * COLUMNS),
                 tiny = below_cut < EPSILON ? below_cut : EPSILON;
    const real negligible = tiny * tiny * squares;
    mask askew = mask_if(1);
    NO_UNROLL for (int sweep = 0; sweep < MOST_SWEEPS && any_lane(askew); sweep++)
    {
        askew = mask_if(0);
        /* With the swaps, every two columns meet as neighbours in COLUMNS rounds, even pairs and
         * odd ones by turns. So the loop's body is short, and its pairs are independent. */
        NO_UNROLL for (int round = 0; round < COLUMNS; round += 2)
        {
            FOR(pair, 0, COLUMNS / 2) askew |= rotate_pair(c, 2 * pair, negligible);
            FOR(pair, 0, (COLUMNS - 1) / 2) askew |= rotate_pair(c, 2 * pair + 1, negligible);
        }
    }
    real largest = REAL(0);
    FOR(j, 0, COLUMNS) largest = r_max(inner(c, j, j, 0, ROWS), largest);
    FOR(j, 0, COLUMNS)
    {
        const real square = inner(c, j, j, 0, ROWS);
        PUT(j, WEIGHT, where(gt(square, cutoff * cutoff * largest), LIT(1) / square, REAL(0)));
    }
    return askew;
}
