#include "families/nonlinear/columns.h"

#include <math.h>

/* What must be left of a column of length 1, once the earlier ones are taken out of it. */
#define LEAST_REMAINDER 1e-12

sb_columns sb_columns_new(size_t m, size_t n)
{
    double *memory = g_new0(double, (n * (1 + n + m)));
    return (sb_columns){m, n, memory, memory + n, memory + n + n * n};
}

void sb_columns_clear(sb_columns *columns)
{
    g_clear_pointer(&columns->lengths, g_free);
}

double sb_inner(const double *a, const double *b, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

double sb_length(const double *v, size_t count)
{
    const double squares = sb_inner(v, v, count);
    if (isnormal(squares))
        return sqrt(squares);
    double length = 0;
    for (size_t i = 0; i < count; i++)
        length = hypot(length, v[i]);
    return length;
}

static void scale_column(const sb_columns *c, size_t k, double factor)
{
    for (size_t i = 0; i < c->m; i++)
        c->images[k * c->m + i] *= factor;
    for (size_t j = 0; j < c->n; j++)
        c->directions[k * c->n + j] *= factor;
}

bool sb_columns_normalise(sb_columns *c, const double *jacobian)
{
    bool all = true;
    for (size_t k = 0; k < c->n; k++) {
        for (size_t i = 0; i < c->m; i++)
            c->images[k * c->m + i] = jacobian[i * c->n + k];
        for (size_t j = 0; j < c->n; j++)
            c->directions[k * c->n + j] = j == k;
        c->lengths[k] = sb_length(c->images + k * c->m, c->m);
        if (isnormal(c->lengths[k]))
            scale_column(c, k, 1 / c->lengths[k]);
        else
            all = false;
    }
    return all;
}

/* Returns the length of what is left. */
static double remove_earlier(const sb_columns *c, size_t k)
{
    double *image = c->images + k * c->m, *direction = c->directions + k * c->n;
    for (size_t earlier = 0; earlier < k; earlier++) {
        const double along = sb_inner(image, c->images + earlier * c->m, c->m);
        for (size_t i = 0; i < c->m; i++)
            image[i] -= along * c->images[earlier * c->m + i];
        for (size_t j = 0; j <= earlier; j++)
            direction[j] -= along * c->directions[earlier * c->n + j];
    }
    return sb_length(image, c->m);
}

/* Gram and Schmidt's method, with a second pass where the first cancelled most of a column. */
bool sb_columns_orthogonalise(sb_columns *c)
{
    for (size_t k = 0; k < c->n; k++) {
        double remainder = remove_earlier(c, k);
        if (remainder < 1e-2)
            remainder = remove_earlier(c, k);
        if (!(remainder > LEAST_REMAINDER))
            return false;
        scale_column(c, k, 1 / remainder);
    }
    return true;
}

double sb_columns_reach(const sb_columns *c, size_t k)
{
    double squares = 0;
    for (size_t j = 0; j < c->n; j++) {
        const double scaled = c->directions[j * c->n + k] * c->lengths[k];
        squares += scaled * scaled;
    }
    return sqrt(squares) / c->lengths[k];
}
