#include "families/nonlinear/lu.h"

#include <math.h>

sb_lu *sb_lu_new(size_t n)
{
    sb_lu *lu = g_new(sb_lu, 1);
    *lu = (sb_lu){.n = n,
                  .rows = g_new(size_t, n),
                  .columns = g_new(size_t, n),
                  .row_scales = g_new(double, n),
                  .column_scales = g_new(double, n),
                  .factors = g_new(double, (n * n)),
                  .work = g_new(double, n)};
    return lu;
}

void sb_lu_free(sb_lu *lu)
{
    if (!lu)
        return;
    g_free(lu->rows);
    g_free(lu->columns);
    g_free(lu->row_scales);
    g_free(lu->column_scales);
    g_free(lu->factors);
    g_free(lu->work);
    g_free(lu);
}

/* Swaps two rows or two columns: n entries, `along` apart, in lines that start `across` apart. */
static void swap_lines(sb_lu *lu, size_t *order, size_t a, size_t b, size_t across, size_t along)
{
    if (a == b)
        return;
    const size_t name = order[a];
    order[a] = order[b];
    order[b] = name;
    for (size_t k = 0; k < lu->n; k++) {
        const double kept = lu->factors[a * across + k * along];
        lu->factors[a * across + k * along] = lu->factors[b * across + k * along];
        lu->factors[b * across + k * along] = kept;
    }
}

static bool take_pivot(sb_lu *lu, size_t k, double least, bool complete)
{
    const size_t n = lu->n, end = complete ? n : k + 1;
    size_t row = n, column = n;
    for (size_t i = k; i < n; i++)
        for (size_t j = k; j < end; j++)
            if (fabs(lu->factors[i * n + j]) > least) {
                least = fabs(lu->factors[i * n + j]);
                row = i;
                column = j;
            }
    if (row == n)
        return false;
    swap_lines(lu, lu->rows, k, row, n, 1);
    swap_lines(lu, lu->columns, k, column, 1, n);
    return true;
}

void sb_lu_factor(sb_lu *lu, const double *matrix, double least, bool complete)
{
    const size_t n = lu->n;
    for (size_t i = 0; i < n; i++) {
        lu->rows[i] = lu->columns[i] = i;
        for (size_t j = 0; j < n; j++)
            lu->factors[i * n + j] = matrix[i * n + j] * lu->column_scales[j] * lu->row_scales[i];
    }
    for (lu->rank = 0; lu->rank < n && take_pivot(lu, lu->rank, least, complete); lu->rank++) {
        const size_t k = lu->rank;
        const double *top = lu->factors + k * n;
        for (double *row = lu->factors + (k + 1) * n; row < lu->factors + n * n; row += n) {
            if (row[k] == 0)
                continue;
            const double multiplier = row[k] /= top[k];
            for (size_t j = k + 1; j < n; j++)
                row[j] -= multiplier * top[j];
        }
    }
}

/* from - row . v, or a bound on its size. */
static double reduce(double from, const double *row, const double *v, size_t count, bool bound)
{
    for (size_t k = 0; k < count; k++)
        from += (bound ? fabs(row[k]) : -row[k]) * v[k];
    return from;
}

static inline void substitute(sb_lu *lu, const double *b, double *x, double *left, bool bound)
{
    const size_t n = lu->n, rank = lu->rank;
    double *v = lu->work;
    for (size_t i = 0; i < n; i++) {
        const size_t row = lu->rows[i];
        v[i] = reduce(b[row] * lu->row_scales[row], lu->factors + i * n, v, MIN(i, rank), bound);
        if (left)
            left[row] = i < rank ? 0 : v[i] / lu->row_scales[row];
    }
    for (size_t i = n; i-- > 0;) {
        const double *pivot = lu->factors + i * n + i;
        v[i] = i < rank ? reduce(v[i], pivot + 1, v + i + 1, rank - i - 1, bound) /
                              (bound ? fabs(*pivot) : *pivot)
                        : 0;
        x[lu->columns[i]] = v[i] * lu->column_scales[lu->columns[i]];
    }
}

void sb_lu_solve(sb_lu *lu, const double *b, double *x, double *left)
{
    substitute(lu, b, x, left, false);
}

void sb_lu_bound(sb_lu *lu, const double *b, double *x, double *left)
{
    substitute(lu, b, x, left, true);
}
