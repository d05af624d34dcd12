/* Gaussian elimination with partial pivoting on an N by N matrix, of which only `lower` diagonals
 * below the main one and `upper` above it are not zero. Each lane has its own pivots. A singular
 * system is solved if it is consistent, as 0 / 0 counts as 0.
 *
 * Entry (i, j) is at i * stride + j. With a narrow band the stride is short, so rows overlap only
 * in entries that are never used. Pivoting fills `lower` more diagonals, which must start as 0. */
#include "search.h"

#define BAND_STRIDE(lower, upper) AT_MOST(N, 2 * (lower) + (upper))
#define BAND_ENTRIES(lower, upper) ((N - 1) * BAND_STRIDE(lower, upper) + N)

FUNCTION void exchange(mask m, real *a, real *b)
{
    const real kept = *a;
    *a = where(m, *b, kept);
    *b = where(m, kept, *b);
}

/* Leaves the multipliers below the diagonal, and the pivots' reciprocals on it. */
OUTLINED void lu_factor(real *a, integer *pivots, int lower, int upper)
{
    const int stride = BAND_STRIDE(lower, upper);
    EACH_LINE (k) {
        const int rows = AT_MOST(N, k + lower + 1), columns = AT_MOST(N, k + lower + upper + 1);
        real *top = a + k * stride;
        real best = r_abs(top[k]);
        integer pivot = i_splat(k);
        for (int i = k + 1; i < rows; i++) {
            const real size = r_abs(a[i * stride + k]);
            pivot = i_where(gt(size, best), i_splat(i), pivot);
            best = r_max(size, best);
        }
        pivots[k] = pivot;
        for (int i = k + 1; i < rows; i++) {
            const mask chosen = i_eq(pivot, i_splat(i));
            if (any_lane(chosen))
                for (int j = k; j < columns; j++)
                    exchange(chosen, &top[j], &a[i * stride + j]);
        }
        top[k] = LIT(1) / top[k];
        for (int i = k + 1; i < rows; i++) {
            real *row = a + i * stride;
            const real multiplier = row[k] = r_gate(row[k], top[k]);
            for (int j = k + 1; j < columns; j++)
                row[j] -= multiplier * top[j];
        }
    }
}

/* Replaces b by the solution. */
OUTLINED void lu_solve(const real *a, const integer *pivots, int lower, int upper, real *b)
{
    const int stride = BAND_STRIDE(lower, upper);
    EACH_LINE (k) {
        const int rows = AT_MOST(N, k + lower + 1);
        real top = b[k];
        for (int i = k + 1; i < rows; i++)
            exchange(i_eq(pivots[k], i_splat(i)), &top, &b[i]);
        b[k] = top;
        for (int i = k + 1; i < rows; i++)
            b[i] -= a[i * stride + k] * top;
    }
    ROLLED for (int k = N - 1; k >= 0; k--)
    {
        real sum = b[k];
        for (int j = AT_MOST(N - 1, k + lower + upper); j > k; j--)
            sum -= a[k * stride + j] * b[j];
        b[k] = r_gate(sum, a[k * stride + k]);
    }
}
