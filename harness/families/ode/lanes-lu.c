#include "families/ode/lanes-lu.h"

#include "model/eval.h"

#include <math.h>

/* Rows change places only for a pivot this many times larger, since that is done lane by lane. */
static const double PIVOT_THRESHOLD = 4;

/* x[row] -= A(row, column) x[column], or on the diagonal x[row] *= A(row, row). */
typedef struct operation {
    uint32_t row, column;
} operation;

typedef struct exchange {
    uint32_t row, other, lane;
} exchange;

struct sb_lanes_lu {
    size_t n, stride, lanes;
    const uint32_t *pattern;
    double *entries; /* The diagonal holds the reciprocals of the pivots. */
    bool *filled;
    operation *operations; /* Of a solve, in order. */
    size_t operation_count;
    exchange *exchanges;
    size_t exchange_count;
};

sb_lanes_lu *sb_lanes_lu_new(size_t n, size_t stride, const uint32_t *pattern)
{
    const sb_lanes_lu lu = {
        .n = n,
        .stride = stride,
        .pattern = pattern,
        .entries = g_aligned_alloc(n * n * stride, sizeof(double), 64),
        .filled = g_new(bool, (n * n)),
        .operations = g_new(operation, (n * n)),
        .exchanges = g_new(exchange, (n * stride)),
    };
    return g_memdup2(&lu, sizeof lu);
}

void sb_lanes_lu_free(sb_lanes_lu *lu)
{
    if (lu == NULL)
        return;
    g_aligned_free(lu->entries);
    g_free(lu->filled);
    g_free(lu->operations);
    g_free(lu->exchanges);
    g_free(lu);
}

static inline double *entry(const sb_lanes_lu *lu, size_t row, size_t column)
{
    return lu->entries + (row * lu->n + column) * lu->stride;
}

static inline void fill(const sb_lanes_lu *lu, size_t row, size_t column)
{
    if (!lu->filled[row * lu->n + column])
        memset(entry(lu, row, column), 0, lu->lanes * sizeof(double));
    lu->filled[row * lu->n + column] = true;
}

static inline void swap(double *a, double *b)
{
    const double old = *a;
    *a = *b;
    *b = old;
}

static inline void subtract_product(size_t lanes, double *restrict from, const double *a,
                                    const double *b)
{
    for (size_t l = 0; l < lanes; l++)
        from[l] -= a[l] * b[l];
}

static inline void multiply(size_t lanes, double *restrict x, const double *by)
{
    for (size_t l = 0; l < lanes; l++)
        x[l] *= by[l];
}

static void exchange_rows(sb_lanes_lu *lu, size_t row, size_t other, size_t lane)
{
    for (size_t j = 0; j < lu->n; j++) {
        if (!lu->filled[row * lu->n + j] && !lu->filled[other * lu->n + j])
            continue;
        fill(lu, row, j);
        fill(lu, other, j);
        swap(entry(lu, row, j) + lane, entry(lu, other, j) + lane);
    }
    lu->exchanges[lu->exchange_count++] =
        (exchange){(uint32_t)row, (uint32_t)other, (uint32_t)lane};
}

static void choose_pivots(sb_lanes_lu *lu, size_t k)
{
    for (size_t lane = 0; lane < lu->lanes; lane++) {
        double largest = PIVOT_THRESHOLD * fabs(entry(lu, k, k)[lane]);
        size_t pivot = k;
        for (size_t i = k + 1; i < lu->n; i++) {
            if (lu->filled[i * lu->n + k] && fabs(entry(lu, i, k)[lane]) > largest) {
                largest = fabs(entry(lu, i, k)[lane]);
                pivot = i;
            }
        }
        if (pivot != k)
            exchange_rows(lu, k, pivot, lane);
    }
}

static inline bool has_small_pivot(const sb_lanes_lu *lu, size_t k)
{
    const double *pivots = entry(lu, k, k);
    int64_t small = 0;
    for (size_t i = k + 1; i < lu->n; i++) {
        const double *below = entry(lu, i, k);
        const size_t lanes = lu->filled[i * lu->n + k] ? lu->lanes : 0;
        for (size_t l = 0; l < lanes; l++)
            small += fabs(below[l]) > PIVOT_THRESHOLD * fabs(pivots[l]);
    }
    return small > 0;
}

static void list_operations(sb_lanes_lu *lu)
{
    const uint32_t n = (uint32_t)lu->n;
    lu->operation_count = 0;
    for (uint32_t i = 0; i < n; i++)
        for (uint32_t j = 0; j < i; j++)
            if (lu->filled[i * n + j])
                lu->operations[lu->operation_count++] = (operation){i, j};
    for (uint32_t i = n; i-- > 0;)
        for (uint32_t j = n; j-- > i;)
            if (lu->filled[i * n + j])
                lu->operations[lu->operation_count++] = (operation){i, j};
}

SB_WIDE_VECTORS static void factorise(sb_lanes_lu *lu, const double *h, const double *jacobian)
{
    const size_t n = lu->n, lanes = lu->lanes;
    for (size_t at = 0; at < n * n; at++) {
        const double identity = at % (n + 1) == 0, *from = jacobian + at * lu->stride;
        double *restrict to = lu->entries + at * lu->stride;
        lu->filled[at] = identity != 0 || lu->pattern[at] != SB_ZERO_NODE;
        if (lu->filled[at])
            for (size_t l = 0; l < lanes; l++)
                to[l] = identity - h[l] * from[l];
    }
    for (size_t k = 0; k < n; k++) {
        if (has_small_pivot(lu, k))
            choose_pivots(lu, k);
        double *pivots = entry(lu, k, k);
        for (size_t l = 0; l < lanes; l++)
            pivots[l] = 1 / pivots[l];
        for (size_t i = k + 1; i < n; i++) {
            if (!lu->filled[i * n + k])
                continue;
            multiply(lanes, entry(lu, i, k), pivots);
            for (size_t j = k + 1; j < n; j++) {
                if (!lu->filled[k * n + j])
                    continue;
                fill(lu, i, j);
                subtract_product(lanes, entry(lu, i, j), entry(lu, i, k), entry(lu, k, j));
            }
        }
    }
}

void sb_lanes_lu_factorise(sb_lanes_lu *lu, size_t lanes, const double *h, const double *jacobian)
{
    lu->lanes = lanes;
    lu->exchange_count = 0;
    factorise(lu, h, jacobian);
    list_operations(lu);
}

SB_WIDE_VECTORS static void substitute(const sb_lanes_lu *lu, double *x)
{
    for (const operation *op = lu->operations; op < lu->operations + lu->operation_count; op++) {
        double *row = x + op->row * lu->stride;
        if (op->row == op->column)
            multiply(lu->lanes, row, entry(lu, op->row, op->row));
        else
            subtract_product(lu->lanes, row, entry(lu, op->row, op->column),
                             x + op->column * lu->stride);
    }
}

void sb_lanes_lu_solve(const sb_lanes_lu *lu, double *x)
{
    for (const exchange *e = lu->exchanges; e < lu->exchanges + lu->exchange_count; e++)
        swap(&x[e->row * lu->stride + e->lane], &x[e->other * lu->stride + e->lane]);
    substitute(lu, x);
}
