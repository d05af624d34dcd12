/* From two rows to a verdict. base/judge.h rules on their times. */
#include "report/compare.h"

#include "base/statistics.h"

#include <math.h>

/* With this share of its samples disturbed, a run's median is no longer that of a quiet host. */
static const double BUSY_SHARE = 1.0 / 3;
enum { CASES_FOR_A_SCATTER = 10 };
/* Backends round differently, and so do not solve exactly the same items. */
static const double SOLVED_SLACK_ACROSS = 0.01;

const char *sb_change_name(sb_change change)
{
    static const char *const names[SB_CHANGE_COUNT] = {
        "stopped passing", "missing", "solved fewer", "slower", "too noisy to tell",
        "still failing",   "new",     "fixed",        "faster", "same"};
    return names[change];
}

static bool same_backend(const sb_result *before, const sb_result *after)
{
    return strcmp(before->backend, after->backend) == 0 ||
           g_str_has_prefix(before->name, SB_OLD_CASE);
}

static bool became_loose(const sb_result *before, const sb_result *after)
{
    return same_backend(before, after) && sb_result_loose(after) && !sb_result_loose(before);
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
    if (!sb_outcome_timed(after->outcome) || became_loose(before, after))
        return SB_CHANGE_BROKEN;
    double slack = same_backend(before, after) ? 1e-9 : SOLVED_SLACK_ACROSS;
    if (after->solved < before->solved - slack)
        return SB_CHANGE_SOLVED_FEWER;
    bool within_slack = after->outcome == SB_UNSOLVED && after->solved < before->solved;
    if (before->outcome == SB_PASS && after->outcome != SB_PASS && !within_slack)
        return SB_CHANGE_BROKEN;
    /* Solving more is worth more time, up to twice as much. */
    return after->solved > before->solved + SOLVED_SLACK_ACROSS ? SB_CHANGE_FIXED : SB_CHANGE_SAME;
}

static bool was_busy(const sb_result *result)
{
    const double disturbed = sb_metrics_get(result->metrics, "disturbed_samples");
    return disturbed > 0 && disturbed >= BUSY_SHARE * result->samples->len;
}

static sb_contrast contrast_of(const sb_pair *pair)
{
    const sb_result *before = pair->before;
    const sb_result *after = pair->after;
    if (pair->paired)
        return sb_contrast_paired((const void *)before->samples->data,
                                  (const void *)after->samples->data, after->samples->len,
                                  (size_t)sb_metrics_get(after->metrics, SB_METRIC_VISIT_ROUNDS));
    sb_contrast times =
        sb_contrast_apart((const void *)before->readings->data, before->readings->len,
                          (const void *)after->readings->data, after->readings->len);
    const double host = log(sb_metrics_get(after->metrics, "host_pace_s") /
                            sb_metrics_get(before->metrics, "host_pace_s"));
    times.of_medians = log(after->time_s / before->time_s);
    times.host = isfinite(host) ? host : 0;
    times.busy_before = was_busy(before);
    times.busy_after = was_busy(after);
    return times;
}

/* Most of a backend's cases have not changed. So where they scatter about their common change by
 * more than their errors explain, two moments differ by more than was assumed. Between two
 * backends the scatter is real. */
static void widen_to_scatter(GPtrArray *of_backend)
{
    const guint count = of_backend->len;
    if (count < CASES_FOR_A_SCATTER)
        return;
    g_autofree double *values = g_new(double, count);
    for (guint i = 0; i < count; i++)
        values[i] = ((const sb_contrast *)of_backend->pdata[i])->change;
    const double common = sb_summarise(values, count).median;
    for (guint i = 0; i < count; i++)
        values[i] = (values[i] - common) / ((const sb_contrast *)of_backend->pdata[i])->error;
    const double excess = fmax(1, sb_summarise(values, count).quartile_range / SB_NORMAL_QUARTILES);
    for (guint i = 0; i < count; i++) {
        sb_contrast *times = of_backend->pdata[i];
        times->error *= excess;
        /* Quartiles learn as much of a spread as a third as many values would. */
        times->freedom += count / 3.0;
    }
}

static bool is_simulated(const sb_pair *pair)
{
    return sb_result_simulated(pair->before) || sb_result_simulated(pair->after);
}

/* Returns how many of them have times to judge. */
static size_t contrast_all(GArray *pairs)
{
    size_t timed = 0;
    g_autoptr(GHashTable) backends =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < pairs->len; i++) {
        sb_pair *pair = &g_array_index(pairs, sb_pair, i);
        pair->change = change_of_status(pair->before, pair->after);
        if ((pair->change != SB_CHANGE_SAME && pair->change != SB_CHANGE_FIXED) ||
            pair->before == NULL || pair->after == NULL ||
            !sb_outcome_timed(pair->before->outcome) || !sb_outcome_timed(pair->after->outcome) ||
            !(pair->before->time_s > 0 && pair->after->time_s > 0) || is_simulated(pair))
            continue;
        pair->times = contrast_of(pair);
        pair->timed = true;
        timed++;
        if (pair->paired || !same_backend(pair->before, pair->after))
            continue;
        if (!g_hash_table_contains(backends, pair->after->backend))
            g_hash_table_insert(backends, (char *)pair->after->backend, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(backends, pair->after->backend), &pair->times);
    }
    g_autoptr(GList) groups = g_hash_table_get_values(backends);
    for (const GList *group = groups; group != NULL; group = group->next)
        widen_to_scatter(group->data);
    return timed;
}

static int worst_first(const void *a, const void *b)
{
    const sb_pair *first = a;
    const sb_pair *second = b;
    if (first->change != second->change)
        return (int)first->change - (int)second->change;
    return sb_compare_reals(&second->times.change, &first->times.change);
}

void sb_pairs_judge(GArray *pairs, double threshold)
{
    static const sb_change changes[] = {[SB_SLOWER] = SB_CHANGE_SLOWER,
                                        [SB_UNDECIDED] = SB_CHANGE_NOISY,
                                        [SB_SAME] = SB_CHANGE_SAME,
                                        [SB_FASTER] = SB_CHANGE_FASTER};
    const size_t timed = contrast_all(pairs);
    for (guint i = 0; i < pairs->len; i++) {
        sb_pair *pair = &g_array_index(pairs, sb_pair, i);
        if (pair->timed &&
            (pair->change == SB_CHANGE_SAME || sb_contrast_doubled(&pair->times, threshold)))
            pair->change = changes[sb_contrast_ruling(&pair->times, threshold, timed)];
    }
    g_array_sort(pairs, worst_first);
}

static char *why_undecided(const sb_pair *pair, double threshold)
{
    const sb_contrast *times = &pair->times;
    const double doubt = sb_contrast_doubt(times);
    const guint samples = MIN(pair->before->samples->len, pair->after->samples->len);
    if (times->busy_before || times->busy_after)
        return g_strdup_printf("the host was busy during the %s run",
                               times->busy_before ? "old" : "new");
    if (fabs(times->host) > doubt)
        return g_strdup_printf("the host's own pace changed by %+.0f%%", 100 * expm1(times->host));
    if (samples > 0 && samples < SB_INTERVAL_SAMPLES)
        return g_strdup_printf("too few samples: %u", samples);
    const double spread = doubt + fabs(times->host);
    if (times->change - spread > log1p(threshold))
        return g_strdup("noise: chance could give this to one of so many cases");
    const bool busy = was_busy(pair->before) || was_busy(pair->after);
    return g_strdup_printf("%s: it may be from %+.0f%% to %+.0f%%", busy ? "a busy host" : "noise",
                           100 * expm1(times->change - spread),
                           100 * expm1(times->change + spread));
}

char *sb_pair_reason(const sb_pair *pair, double threshold)
{
    if (pair->before == NULL || pair->after == NULL)
        return g_strdup("");
    if (pair->change == SB_CHANGE_NOISY)
        return why_undecided(pair, threshold);
    if (pair->change == SB_CHANGE_SLOWER && sb_contrast_doubled(&pair->times, threshold))
        return g_strdup("over twice the old time");
    if (became_loose(pair->before, pair->after))
        return g_strdup("now held to a looser accuracy");
    if (strcmp(pair->before->method, pair->after->method) != 0)
        return g_strdup_printf("the old default was %s", pair->before->method);
    if (pair->change == SB_CHANGE_SAME && pair->timed && pair->times.change < -log1p(threshold))
        return g_strdup("not slower, but too noisy to call faster");
    return g_strdup(is_simulated(pair) ? "simulated, so its time is not judged" : "");
}
