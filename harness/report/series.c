/* Yuen's comparison of trimmed means, with a pooled variance, on the logs of the runs' times. */
#include "report/series.h"

#include "base/statistics.h"

#include <math.h>
#include <stdlib.h>

/* How much of a change in the host's pace a case feels, in logs. On a shared host the backends
 * feel from a half to all of it. */
static const double PACE_FELT = 0.75;
/* One run in this many is left out at each end. */
enum { TRIMMED = 10 };

sb_timing sb_series_timing(const sb_result *result)
{
    sb_timing timing = {result->time_s, result->time_s,
                        sb_metrics_get(result->metrics, "host_pace_s")};
    const size_t count = result->samples->len, quarter = (count + 3) / 4;
    if (count == 0)
        return timing;
    g_autofree double *sorted = g_memdup2(result->samples->data, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, sb_compare_reals);
    double sum = 0;
    for (size_t i = 0; i < quarter; i++)
        sum += log(sorted[i]);
    timing.quickest_s = sorted[0];
    timing.typical_s = exp(sum / (double)quarter);
    return timing;
}

typedef struct level {
    double mean;
    double squares; /* About their own mean, with the trimmed values moved to the nearest kept. */
    double kept;
} level;

static level level_of(const GArray *timings, bool paced)
{
    const size_t count = timings->len, cut = count / TRIMMED;
    g_autofree double *logs = g_new(double, count);
    for (size_t i = 0; i < count; i++) {
        const sb_timing *run = &g_array_index(timings, sb_timing, i);
        logs[i] = log(run->typical_s) - (paced ? PACE_FELT * log(run->pace_s) : 0);
    }
    qsort(logs, count, sizeof *logs, sb_compare_reals);
    level found = {.kept = (double)(count - 2 * cut)};
    double centre = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t nearest = CLAMP(i, cut, count - 1 - cut);
        found.mean += nearest == i ? logs[i] / found.kept : 0;
        centre += logs[nearest] / (double)count;
    }
    for (size_t i = 0; i < count; i++)
        found.squares += pow(logs[CLAMP(i, cut, count - 1 - cut)] - centre, 2);
    return found;
}

static bool has_paces(const GArray *timings)
{
    for (guint i = 0; i < timings->len; i++)
        if (!(g_array_index(timings, sb_timing, i).pace_s > 0))
            return false;
    return true;
}

sb_contrast sb_series_contrast(const GArray *before, const GArray *after)
{
    const bool paced = has_paces(before) && has_paces(after);
    const level first = level_of(before, paced), second = level_of(after, paced);
    sb_contrast contrast = {.before_s = exp(level_of(before, false).mean),
                            .after_s = exp(level_of(after, false).mean),
                            .freedom = first.kept + second.kept - 2};
    contrast.host = log(contrast.after_s / contrast.before_s) - (second.mean - first.mean);
    contrast.further = contrast.host * (1 / PACE_FELT - 1);
    contrast.noise = sqrt((first.squares + second.squares) / contrast.freedom *
                          (1 / first.kept + 1 / second.kept));
    return contrast;
}
