#include "run/measure.h"

#include "run/audit.h"
#include "run/clocks.h"
#include "run/remote.h"

#include <math.h>

enum {
    TIGHT_AFTER = 10, /* Samples before an interval is believed to be tight. */
    MOST_SAMPLES = 200,
    /* A busy host can stretch a few calls, so a suspect device time gets this many chances. */
    SUSPECT_SAMPLES = 25
};
static const double TIGHT_WIDTH = 0.03;
/* A case whose median is disturbed may spend this many budgets on waiting for a quiet spell. */
static const double BUDGETS_IF_DISTURBED = 4;

static void take_sample(sb_entry *entry, const sb_policy *policy)
{
    if (!sb_remote_ready(entry, policy))
        return;
    const double start_s = sb_clock_s();
    sb_sample sample;
    if (!sb_remote_sample(entry, sb_policy_steps(policy), policy, &sample))
        return;
    entry->spent_s += sb_clock_s() - start_s;
    sb_clocks_record(entry, &sample);
    if (sb_entry_alive(entry))
        sb_entry_verify(entry);
}

static bool wants_sample(const sb_entry *entry, const sb_policy *policy)
{
    guint taken = entry->times_s->len;
    if (!sb_entry_alive(entry))
        return false;
    if (taken < (policy->samples > 0 ? policy->samples : SB_INTERVAL_SAMPLES))
        return true;
    if (!policy->cold && sb_clocks_disagree(entry))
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

static void add_metrics(sb_entry *entry)
{
    sb_metrics *metrics = entry->verdict.metrics;
    sb_metrics_set(metrics, "distinct_answers", entry->answers);
    sb_metrics_set(metrics, "disturbed_samples", entry->disturbed);
    if (entry->paces_s->len > 0)
        sb_metrics_set(metrics, "host_pace_s", sb_entry_summary(entry, entry->paces_s).median);
    if (entry->planned->claim->flags & SB_METHOD_BOUND)
        sb_metrics_set(metrics, "bound", 1);
    if (entry->planned->claim->flags & SB_METHOD_LOOSE)
        sb_metrics_set(metrics, "loose", 1);
    sb_clocks_add_shares(entry);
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
    if (!policy->cold)
        sb_audit(entries, policy);
    for (guint i = 0; i < entries->len; i++) {
        sb_entry *entry = entries->pdata[i];
        sb_remote_release(entry, policy);
        if (!policy->cold && sb_entry_alive(entry))
            sb_clocks_judge(entry, !policy->untimed);
        if (sb_entry_alive(entry))
            add_metrics(entry);
    }
}

void sb_measure(sb_contest *contest, const sb_policy *policy)
{
    g_autoptr(GPtrArray) turns = sb_contest_turns(contest->entries);
    for (guint i = 0; i < turns->len; i++)
        measure_together(turns->pdata[i], policy);
    relate(contest);
}
