#include "run/measure.h"

#include "run/remote.h"

#include <math.h>

enum {
    TIGHT_AFTER = 10, /* Samples before an interval is believed to be tight. */
    MOST_SAMPLES = 200,
    /* A busy host can stretch a few calls, so a suspect device time gets this many chances. */
    SUSPECT_SAMPLES = 25
};
static const double TIGHT_WIDTH = 0.03;
/* A sample is disturbed if a thread waited for a processor during this much of it. A case whose
 * median is disturbed may spend this many budgets on waiting for a quiet spell. */
static const double DISTURBING_SHARE = 0.05;
static const double BUDGETS_IF_DISTURBED = 4;
/* What launching and waiting may add to a call, beyond the device's own time. */
static const double CALL_OVERHEAD_S = 200e-6;

static void take_sample(sb_entry *entry, const sb_policy *policy)
{
    if (!sb_remote_ready(entry, policy))
        return;
    double start_s = sb_clock_s();
    sb_sample sample;
    if (!sb_remote_sample(entry, sb_policy_steps(policy), policy, &sample))
        return;
    double call_s = sample.step_s[SB_STEP_RUN];
    /* A GPU's own timer does not wait for the host. */
    if (isnan(sample.device_s) || strcmp(sb_plugin_fact(entry->planned->plugin, "gpu"), "1") != 0) {
        entry->disturbed += sample.waiting_s > DISTURBING_SHARE * call_s + CALL_OVERHEAD_S;
        g_array_append_val(entry->paces_s, sample.pace_s);
    }
    double time_s = isnan(sample.device_s) ? call_s : sample.device_s;
    double total_s = sample.step_s[SB_STEP_UPLOAD] + call_s + sample.step_s[SB_STEP_DOWNLOAD];
    g_array_append_val(entry->times_s, time_s);
    g_array_append_val(entry->calls_s, call_s);
    g_array_append_val(entry->totals_s, total_s);
    entry->spent_s += sb_clock_s() - start_s;
    if (time_s < 0 || time_s > 1.1 * call_s + CALL_OVERHEAD_S)
        sb_entry_fail(entry, SB_ERROR, "it reports %.3g s for a call that took %.3g s", time_s,
                      call_s);
    else
        sb_entry_verify(entry);
}

/* Whether the device's times lie far below even the quickest call. */
static bool time_is_suspect(const sb_entry *entry, const sb_policy *policy)
{
    double device_s = sb_entry_summary(entry, entry->times_s).median;
    double call_s = sb_entry_summary(entry, entry->calls_s).least;
    return !policy->cold && (device_s < 0.5 * (call_s - CALL_OVERHEAD_S) ||
                             (entry->spec.size > 0 && device_s < 1e-3 * call_s));
}

static bool wants_sample(const sb_entry *entry, const sb_policy *policy)
{
    guint taken = entry->times_s->len;
    if (!sb_entry_alive(entry))
        return false;
    if (taken < (policy->samples > 0 ? policy->samples : SB_INTERVAL_SAMPLES))
        return true;
    if (time_is_suspect(entry, policy))
        return taken < SUSPECT_SAMPLES && entry->spent_s < policy->timeout_s;
    if (policy->samples > 0 || taken >= MOST_SAMPLES)
        return false;
    if (sb_entry_disturbed(entry))
        return entry->spent_s < BUDGETS_IF_DISTURBED * policy->budget_s;
    if (entry->spent_s >= policy->budget_s)
        return false;
    sb_summary summary = sb_entry_summary(entry, entry->times_s);
    return taken < TIGHT_AFTER || summary.hi - summary.lo > TIGHT_WIDTH * summary.median;
}

static void sample_in_rounds(const GPtrArray *entries, const sb_policy *policy)
{
    for (bool sampled = true; sampled;) {
        sampled = false;
        for (guint i = 0; i < entries->len; i++) {
            if (wants_sample(entries->pdata[i], policy)) {
                take_sample(entries->pdata[i], policy);
                sampled = true;
            }
        }
    }
}

/* A rival may have written to the outputs since, or taken the job down with its worker. */
static void follow_up(sb_entry *entry, bool has_rivals, const sb_policy *policy)
{
    sb_sample untimed;
    if (has_rivals && sb_remote_make(entry, policy))
        sb_remote_sample(entry, SB_ALL_STEPS & ~(1U << SB_STEP_FLUSH), policy, &untimed);
    if (!sb_entry_alive(entry) || !sb_remote_follow_up(entry, policy))
        return;
    entry->followed_up = true;
    sb_entry_verify(entry);
}

static void add_share(sb_metrics *metrics, const char *name, const char *amount, double capacity)
{
    double share = sb_metrics_get(metrics, amount) / capacity;
    if (!isfinite(share))
        return;
    sb_metrics_set(metrics, name, share);
    sb_metrics_set(metrics, "roofline_share",
                   fmax(share, sb_metrics_get(metrics, "roofline_share")));
}

static void conclude(sb_entry *entry, const sb_policy *policy)
{
    double time_s = sb_entry_summary(entry, entry->times_s).median;
    if (time_is_suspect(entry, policy))
        sb_entry_fail(entry, SB_ERROR, "it reports %.3g s for calls that took at least %.3g s",
                      time_s, sb_entry_summary(entry, entry->calls_s).least);
    if (!sb_entry_alive(entry))
        return;
    sb_metrics *metrics = entry->verdict.metrics;
    const sb_peaks *peaks = &entry->planned->plugin->peaks;
    sb_metrics_set(metrics, "distinct_answers", entry->answers);
    sb_metrics_set(metrics, "disturbed_samples", entry->disturbed);
    if (entry->paces_s->len > 0)
        sb_metrics_set(metrics, "host_pace_s", sb_entry_summary(entry, entry->paces_s).median);
    if (entry->planned->claim->flags & SB_METHOD_BOUND)
        sb_metrics_set(metrics, "bound", 1);
    if (entry->planned->claim->flags & SB_METHOD_LOOSE)
        sb_metrics_set(metrics, "loose", 1);
    add_share(metrics, "bandwidth_share", "bytes", time_s * peaks->copy_bytes_per_s);
    add_share(metrics, "flop_share", "flops",
              time_s * (entry->spec.precision == SB_F64 ? peaks->f64_flops : peaks->f32_flops));
}

static void relate(const sb_contest *contest)
{
    const sb_entry *first = contest->entries->pdata[0];
    if (first->group->problem->family->relate == NULL)
        return;
    g_autofree sb_rival *rivals = g_new(sb_rival, contest->entries->len);
    for (guint i = 0; i < contest->entries->len; i++) {
        const sb_entry *entry = contest->entries->pdata[i];
        const sb_planned *planned = entry->planned;
        rivals[i] = (sb_rival){planned->plugin->name,
                               planned->method,
                               planned->options,
                               entry->verdict.outcome,
                               sb_entry_summary(entry, entry->times_s).median,
                               entry->verdict.metrics};
    }
    first->group->problem->family->relate(rivals, contest->entries->len);
}

static void measure_together(const GPtrArray *entries, const sb_policy *policy)
{
    for (guint i = 0; policy->roofline && i < entries->len; i++)
        sb_plugin_measure_peaks(((sb_entry *)entries->pdata[i])->planned->plugin);
    sb_remote_start(entries, policy);
    sample_in_rounds(entries, policy);
    for (guint i = 0; i < entries->len; i++) {
        sb_entry *entry = entries->pdata[i];
        if (sb_entry_alive(entry) && entry->workload->follow_up != NULL)
            follow_up(entry, entries->len > 1, policy);
    }
    for (guint i = 0; i < entries->len; i++) {
        sb_remote_release(entries->pdata[i], policy);
        conclude(entries->pdata[i], policy);
    }
}

void sb_measure(sb_contest *contest, const sb_policy *policy)
{
    g_autoptr(GPtrArray) turns = sb_contest_turns(contest->entries);
    for (guint i = 0; i < turns->len; i++)
        measure_together(turns->pdata[i], policy);
    relate(contest);
}
