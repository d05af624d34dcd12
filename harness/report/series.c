/* Yuen's comparison of trimmed means, with a pooled variance, on the logs of the runs' times. */
#include "report/series.h"

#include "base/statistics.h"

#include <math.h>
#include <stdlib.h>

/* These three come from runs of the quick suite on a shared host. How much of a change in load a
 * case feels: from a half to all of it, by backend. */
static const double LOAD_FELT = 0.75;
/* What is added to the load of a run whose samples are all disturbed. */
static const double DISTURBANCE = 0.5;
/* Runs close in time share the host's state, so this much of their scatter does not average out. */
static const double DRIFT = 1.0 / 3;
/* One run in this many is left out at each end. */
enum { TRIMMED = 10 };

sb_timing sb_series_timing(const sb_result *result)
{
    const double pace_s = sb_metrics_get(result->metrics, "host_pace_s");
    sb_timing timing = {result->time_s, result->time_s, pace_s, log(pace_s)};
    const size_t count = result->samples->len, quarter = (count + 3) / 4;
    if (count == 0)
        return timing;
    g_autofree double *sorted = g_memdup2(result->samples->data, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, sb_compare_reals);
    double sum = 0;
    for (size_t i = 0; i < quarter; i++)
        sum += log(sorted[i]);
    timing.load +=
        DISTURBANCE * fmax(0, sb_metrics_get(result->metrics, "disturbed_samples")) / (double)count;
    timing.quickest_s = sorted[0];
    timing.typical_s = exp(sum / (double)quarter);
    return timing;
}

typedef struct level {
    double mean;
    double squares; /* About their own mean, with the trimmed values moved to the nearest kept. */
    double kept;
} level;

static level level_of(const GArray *timings, bool at_like_load)
{
    const size_t count = timings->len, cut = count / TRIMMED;
    g_autofree double *logs = g_new(double, count);
    for (size_t i = 0; i < count; i++) {
        const sb_timing *run = &g_array_index(timings, sb_timing, i);
        logs[i] = log(run->typical_s) - (at_like_load ? LOAD_FELT * run->load : 0);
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

static bool has_loads(const GArray *timings)
{
    for (guint i = 0; i < timings->len; i++)
        if (!isfinite(g_array_index(timings, sb_timing, i).load))
            return false;
    return true;
}

sb_contrast sb_series_contrast(const GArray *before, const GArray *after)
{
    const bool loaded = has_loads(before) && has_loads(after);
    const level first = level_of(before, loaded), second = level_of(after, loaded);
    sb_contrast contrast = {.before_s = exp(level_of(before, false).mean),
                            .after_s = exp(level_of(after, false).mean),
                            .freedom = first.kept + second.kept - 2};
    contrast.host = log(contrast.after_s / contrast.before_s) - (second.mean - first.mean);
    contrast.further = contrast.host * (1 / LOAD_FELT - 1);
    const double scatter = sqrt((first.squares + second.squares) / contrast.freedom);
    contrast.noise = scatter * sqrt(1 / first.kept + 1 / second.kept);
    contrast.drift = DRIFT * scatter;
    return contrast;
}
