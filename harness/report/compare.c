/* The statistics of a comparison. docs/ci.md gives the rule and its measured error rates. */
#include "report/compare.h"

#include "base/statistics.h"
#include "report/series.h"

#include <math.h>
#include <stdlib.h>

/* The chance of a false alarm in a whole comparison, and of one case being within the threshold. */
static const double FALSE_ALARMS = 0.01;
static const double BEYOND_DOUBT = 0.05;
/* Noise between processes, as a standard deviation of the log of a ratio: the least believed,
 * and what is assumed when there are too few cases to estimate it. */
static const double LEAST_NOISE = 0.02;
static const double ASSUMED_NOISE = 0.04;
static const double LONE_SAMPLE_NOISE = 0.25;
enum { CASES_FOR_AN_ESTIMATE = 10, QUIET_SAMPLES = 3 };
/* Of all pairs of an old and a new run, the share in which the new one must be too slow. */
static const double RUNS_THAT_AGREE = 0.75;
/* Backends round differently, and so do not solve exactly the same items. */
static const double SOLVED_SLACK_ACROSS = 0.01;

const char *sb_change_name(sb_change change)
{
    static const char *const names[SB_CHANGE_COUNT] = {
        "stopped passing", "missing", "solved fewer", "slower", "too noisy to tell",
        "still failing",   "new",     "fixed",        "faster", "same"};
    return names[change];
}

/* The z that a standard normal exceeds with this probability. */
static double normal_quantile(double tail)
{
    double lo = 0;
    double hi = 10;
    for (int i = 0; i < 40; i++) {
        double middle = (lo + hi) / 2;
        if (erfc(middle / G_SQRT2) / 2 > tail)
            lo = middle;
        else
            hi = middle;
    }
    return lo;
}

/* The same for Student's t, by Fisher's expansion. */
static double student_quantile(double tail, double freedom)
{
    const double z = normal_quantile(tail), zz = z * z;
    return z *
           (1 + (zz + 1) / (4 * freedom) + (5 * zz * zz + 16 * zz + 3) / (96 * freedom * freedom));
}

typedef struct estimate {
    double log_time, noise;
} estimate;

/* The samples that no other work on the host lengthened. */
static size_t quiet_samples(const sb_result *result)
{
    double disturbed = fmax(0, sb_metrics_get(result->metrics, "disturbed_samples"));
    return (size_t)fmax(0, result->samples->len - disturbed);
}

static double runs_of(const sb_result *result)
{
    return result->timings->len;
}

/* The share of the noise between processes that is left in a pair. What interference adds to the
 * quickest of n runs falls as 1 / n. */
static double noise_left(const sb_pair *pair)
{
    return hypot(1 / runs_of(pair->before), 1 / runs_of(pair->after)) / G_SQRT2;
}

/* Its time is then only an upper bound. */
static bool is_disturbed(const sb_result *result)
{
    return quiet_samples(result) < MIN(QUIET_SAMPLES, result->samples->len);
}

/* Interference only ever adds time, so the quick end of the samples is what repeats from run to
 * run. The gap from the quickest to the lower quartile shows how well that end is known, and in
 * several runs the gap to the sample of that rank in one. */
static estimate estimate_time(const sb_result *result)
{
    size_t count = result->samples->len;
    if (count == 0) {
        double width = log(result->time_hi_s / result->time_lo_s);
        return (estimate){log(result->time_s), isnan(width) ? LONE_SAMPLE_NOISE : width / 4};
    }
    g_autofree double *sorted = g_memdup2(result->samples->data, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, sb_compare_reals);
    if (count < SB_INTERVAL_SAMPLES)
        return (estimate){log(sorted[0]), LONE_SAMPLE_NOISE / (double)count};
    size_t quartile = MAX(1, (quiet_samples(result) / (size_t)runs_of(result) + 2) / 4);
    return (estimate){log(sorted[0]), log(sorted[quartile] / sorted[0]) / 2};
}

/* The log of how much more slowly the host itself ran during the second case, if it did. */
static double host_slow_down(const sb_result *before, const sb_result *after)
{
    return fmax(0, log(sb_metrics_get(after->metrics, "host_pace_s") /
                       sb_metrics_get(before->metrics, "host_pace_s")));
}

static double mean_pace(const GArray *timings)
{
    double sum = 0;
    for (guint i = 0; i < timings->len; i++)
        sum += g_array_index(timings, sb_timing, i).pace_s;
    return sum / timings->len;
}

/* A baseline may owe its quickest sample to a lull that no later run got. That is no excuse if the
 * later runs had the quieter host, or if most pairs of runs show the slow-down too. */
static bool may_be_a_lull(const sb_pair *pair, double threshold)
{
    const GArray *before = pair->before->timings, *after = pair->after->timings;
    if (mean_pace(after) < mean_pace(before))
        return false;
    double slower = 0;
    for (guint i = 0; i < before->len; i++)
        for (guint j = 0; j < after->len; j++)
            slower += g_array_index(after, sb_timing, j).quickest_s >
                      g_array_index(before, sb_timing, i).quickest_s * (1 + threshold);
    return slower < RUNS_THAT_AGREE * before->len * after->len;
}

static sb_change change_of_status(const sb_result *before, const sb_result *after)
{
    if (after == NULL)
        return before->outcome == SB_UNSUPPORTED ? SB_CHANGE_SAME : SB_CHANGE_MISSING;
    if (before == NULL || before->outcome == SB_UNSUPPORTED) {
        if (sb_outcome_fails(after->outcome))
            return SB_CHANGE_BROKEN;
        return after->outcome == SB_UNSUPPORTED ? SB_CHANGE_SAME : SB_CHANGE_NEW;
    }
    if (sb_outcome_fails(before->outcome))
        return sb_outcome_timed(after->outcome) ? SB_CHANGE_FIXED : SB_CHANGE_STILL_FAILING;
    if (!sb_outcome_timed(after->outcome))
        return SB_CHANGE_BROKEN;
    double slack = strcmp(before->backend, after->backend) != 0 ? SOLVED_SLACK_ACROSS : 1e-9;
    if (after->solved < before->solved - slack)
        return SB_CHANGE_SOLVED_FEWER;
    bool within_slack = after->outcome == SB_UNSOLVED && after->solved < before->solved;
    if (before->outcome == SB_PASS && after->outcome != SB_PASS && !within_slack)
        return SB_CHANGE_BROKEN;
    /* Solving more is worth more time. */
    return after->solved > before->solved + SOLVED_SLACK_ACROSS ? SB_CHANGE_FIXED : SB_CHANGE_SAME;
}

/* How much one backend's cases scatter about their common change: most of them have not changed,
 * so this is the noise between two processes, which no single run's samples can show. */
static double noise_between_runs(const GArray *pairs, const char *backend)
{
    g_autoptr(GArray) ratios = g_array_new(FALSE, FALSE, sizeof(double));
    g_autoptr(GArray) shares = g_array_new(FALSE, FALSE, sizeof(double));
    for (guint i = 0; i < pairs->len; i++) {
        const sb_pair *pair = &g_array_index(pairs, sb_pair, i);
        if (!isfinite(pair->log_ratio) || strcmp(pair->after->backend, backend) != 0)
            continue;
        /* Between two backends the scatter is real, not noise. */
        if (strcmp(pair->before->backend, backend) != 0 || is_disturbed(pair->before) ||
            is_disturbed(pair->after))
            continue;
        double share = noise_left(pair);
        g_array_append_val(ratios, pair->log_ratio);
        g_array_append_val(shares, share);
    }
    if (ratios->len < CASES_FOR_AN_ESTIMATE)
        return ASSUMED_NOISE;
    double *values = (void *)ratios->data;
    double centre = sb_summarise(values, ratios->len).median;
    for (guint i = 0; i < ratios->len; i++)
        values[i] = fabs(values[i] - centre) / g_array_index(shares, double, i);
    return 1.4826 * sb_summarise(values, ratios->len).median;
}

/* Revises the verdict of the quickest samples, which luck decides on a host that is seldom quiet.
 * `chance` is that of a false alarm on this one case. */
static void judge_series(sb_pair *pair, double threshold, double chance)
{
    const sb_contrast contrast = sb_series_contrast(pair->before->timings, pair->after->timings);
    pair->before_s = contrast.before_s;
    pair->after_s = contrast.after_s;
    pair->log_ratio = log(contrast.after_s / contrast.before_s);
    pair->host = contrast.host;
    pair->noise = fmax(LEAST_NOISE, hypot(contrast.noise, contrast.drift));

    const double allowed = log1p(threshold), own = pair->log_ratio - pair->host;
    const double doubt = student_quantile(BEYOND_DOUBT, contrast.freedom) * pair->noise;
    const double by_chance = fmax(normal_quantile(chance) * LEAST_NOISE,
                                  student_quantile(chance, contrast.freedom) * contrast.noise);
    const double least = own - fmax(0, contrast.further), most = own - fmin(0, contrast.further);
    const bool ruled_out = own <= allowed && !is_disturbed(pair->before) &&
                           (most + doubt <= allowed || pair->change >= SB_CHANGE_FASTER);
    /* A case may not feel a quicker host at all, so it must also have taken longer as measured. */
    if (least > allowed + doubt && pair->log_ratio > doubt && own > by_chance &&
        !is_disturbed(pair->after))
        pair->change = SB_CHANGE_SLOWER;
    else if (!ruled_out)
        pair->change = SB_CHANGE_NOISY;
    else if (fmax(most, pair->log_ratio) < -fmax(allowed + doubt, by_chance))
        pair->change = SB_CHANGE_FASTER;
    else
        pair->change = SB_CHANGE_SAME;
}

static int worst_first(const void *a, const void *b)
{
    const sb_pair *first = a;
    const sb_pair *second = b;
    if (first->change != second->change)
        return (int)first->change - (int)second->change;
    return sb_compare_reals(&second->log_ratio, &first->log_ratio);
}

void sb_pairs_judge(GArray *pairs, double threshold)
{
    size_t timed = 0;
    for (guint i = 0; i < pairs->len; i++) {
        sb_pair *pair = &g_array_index(pairs, sb_pair, i);
        pair->change = change_of_status(pair->before, pair->after);
        if (pair->change != SB_CHANGE_SAME || pair->before == NULL || pair->after == NULL ||
            !sb_outcome_timed(pair->after->outcome))
            continue;
        estimate before = estimate_time(pair->before);
        estimate after = estimate_time(pair->after);
        pair->before_s = exp(before.log_time);
        pair->after_s = exp(after.log_time);
        pair->log_ratio = after.log_time - before.log_time;
        pair->noise = hypot(before.noise, after.noise);
        timed++;
    }

    double sure = normal_quantile(BEYOND_DOUBT);
    double chance = FALSE_ALARMS / (double)MAX(timed, 1);
    double sure_among_all = normal_quantile(chance);
    g_autoptr(GArray) between = sb_metrics_new();
    for (guint i = 0; i < pairs->len; i++) {
        sb_pair *pair = &g_array_index(pairs, sb_pair, i);
        if (pair->before == NULL || pair->after == NULL || !isfinite(pair->log_ratio))
            continue;
        const char *backend = pair->after->backend;
        if (isnan(sb_metrics_get(between, backend)))
            sb_metrics_set(between, backend, noise_between_runs(pairs, backend));
        double scatter = sb_metrics_get(between, backend);
        pair->noise = hypot(pair->noise, fmax(LEAST_NOISE, scatter * noise_left(pair)));
        /* Only interference with the old run can hide a slow-down. */
        double hidden = hypot(estimate_time(pair->before).noise,
                              fmax(LEAST_NOISE, scatter / runs_of(pair->before)));
        double needed = fmax(log1p(threshold) + sure * pair->noise, sure_among_all * pair->noise);
        if (pair->log_ratio > needed + host_slow_down(pair->before, pair->after) &&
            !is_disturbed(pair->after) && !may_be_a_lull(pair, threshold))
            pair->change = SB_CHANGE_SLOWER;
        else if (pair->log_ratio + sure * hidden > log1p(threshold) || is_disturbed(pair->before))
            pair->change = SB_CHANGE_NOISY;
        else if (pair->log_ratio < -needed)
            pair->change = SB_CHANGE_FASTER;
    }
    for (guint i = 0; i < pairs->len; i++) {
        sb_pair *pair = &g_array_index(pairs, sb_pair, i);
        if (pair->before != NULL && pair->after != NULL && isfinite(pair->log_ratio) &&
            runs_of(pair->before) >= SB_SERIES_RUNS)
            judge_series(pair, threshold, chance);
    }
    g_array_sort(pairs, worst_first);
}
