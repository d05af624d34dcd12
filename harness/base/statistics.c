#include "base/statistics.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>

int sb_compare_reals(const void *a, const void *b)
{
    double first = *(const double *)a;
    double second = *(const double *)b;
    return (first > second) - (first < second);
}

/* The largest k for which fewer than k of n values lie below the median with probability at most
 * 2.5%. That count is binomial, whatever the values' distribution is. */
static size_t tail_rank(size_t n)
{
    double log_term = -(double)n * G_LN2;
    double tail = exp(log_term);
    size_t k = 0;
    while (tail <= 0.025) {
        log_term += log((double)(n - k) / (double)(k + 1));
        tail += exp(log_term);
        k++;
    }
    return k;
}

sb_summary sb_summarise(const double *values, size_t count)
{
    sb_summary summary = {NAN, NAN, NAN, NAN, NAN};
    if (count == 0)
        return summary;
    g_autofree double *sorted = g_memdup2(values, count * sizeof *values);
    qsort(sorted, count, sizeof *sorted, sb_compare_reals);
    summary.least = sorted[0];
    summary.median = (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
    summary.quartile_range = sorted[count - 1 - count / 4] - sorted[count / 4];
    size_t rank = tail_rank(count);
    if (rank > 0) {
        summary.lo = sorted[rank - 1];
        summary.hi = sorted[count - rank];
    }
    return summary;
}

static double normal_quantile(double tail)
{
    double lo = 0;
    double hi = 10;
    for (int i = 0; i < 24; i++) {
        double middle = (lo + hi) / 2;
        if (erfc(middle / G_SQRT2) / 2 > tail)
            lo = middle;
        else
            hi = middle;
    }
    return lo;
}

/* The normal quantile z is close to sqrt(f log(1 + t^2 / f)) (8 f + 1) / (8 f + 3), by Wallace
 * (Annals of Mathematical Statistics 30, 1959). */
double sb_student_quantile(double tail, double freedom)
{
    const double z = normal_quantile(tail) * (8 * freedom + 3) / (8 * freedom + 1);
    return sqrt(freedom * expm1(z * z / freedom));
}
