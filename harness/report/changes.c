#include "report/changes.h"

#include "base/base.h"
#include "base/statistics.h"

#include <math.h>

/* Of a normal distribution, in standard deviations. */
static const double MEDIAN_DEVIATION = 0.6745;
/* A cut must stand out so far that noise makes one in only about one series of this many. A folder
 * holds hundreds of series, and its reader should see next to no false mark. */
static const double SERIES_PER_FALSE_CUT = 1e4;

double sb_changes_noise(const double *values, size_t count)
{
    if (count < 3)
        return (double)NAN;
    g_autofree double *steps = g_new(double, count - 1);
    for (size_t i = 1; i < count; i++)
        steps[i - 1] = fabs(values[i] - values[i - 1]);
    /* The lower of two middle steps, so that one change among three values is not noise. */
    qsort(steps, count - 1, sizeof *steps, sb_compare_reals);
    return steps[(count - 2) / 2] / (MEDIAN_DEVIATION * sqrt(2));
}

static double *without_spikes(const double *values, size_t count)
{
    double *smooth = g_memdup2(values, count * sizeof *values);
    for (size_t i = 1; i + 1 < count; i++)
        smooth[i] = sb_summarise(values + i - 1, 3).median;
    return smooth;
}

/* starts[end] is where the last stretch begins in the cheapest cutting of the first `end` values.
 */
static size_t *cheapest_cuts(const double *values, size_t count, double price)
{
    size_t *starts = g_new0(size_t, count + 1);
    g_autofree double *costs = g_new0(double, count + 1);
    for (size_t end = 1; end <= count; end++) {
        double sum = 0, squares = 0;
        costs[end] = (double)INFINITY;
        for (size_t start = end; start-- > 0;) {
            const double value = values[start] - values[end - 1];
            sum += value;
            squares += value * value;
            const double cost = costs[start] + price + squares - sum * sum / (double)(end - start);
            if (cost <= costs[end]) {
                costs[end] = cost;
                starts[end] = start;
            }
        }
    }
    return starts;
}

static void level_off(const double *values, size_t start, size_t end, double *levels)
{
    const double level = sb_summarise(values + start, end - start).median;
    for (size_t i = start; i < end; i++)
        levels[i] = level;
}

/* Joins the two stretches with the least step between them. False if no step is too small. */
static bool join_nearest(const double *values, size_t count, double least_step, double *levels)
{
    size_t cut = 0;
    for (size_t i = 1; i < count; i++) {
        const double step = fabs(levels[i] - levels[i - 1]);
        if (step > 0 && step < least_step) {
            least_step = step;
            cut = i;
        }
    }
    if (cut == 0)
        return false;
    size_t start = cut - 1, end = cut + 1;
    while (start > 0 && levels[start - 1] == levels[cut - 1])
        start--;
    while (end < count && levels[end] == levels[cut])
        end++;
    level_off(values, start, end, levels);
    return true;
}

void sb_changes_levels(const double *values, size_t count, double noise, double least_step,
                       double *levels)
{
    g_autofree double *smooth = without_spikes(values, count);
    const double price = 2 * noise * noise * log((double)count * SERIES_PER_FALSE_CUT);
    g_autofree size_t *starts = cheapest_cuts(smooth, count, price);
    for (size_t end = count; end > 0; end = starts[end])
        level_off(smooth, starts[end], end, levels);
    while (join_nearest(smooth, count, least_step, levels))
        continue;
}
