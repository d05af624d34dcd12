#include "run/measure.h"

#include "run/audit.h"
#include "run/clocks.h"
#include "run/remote.h"
#include "run/waiting.h"

#include <math.h>
#include <unistd.h>

enum {
    TIGHT_AFTER = 10, /* Samples before an interval is believed to be tight. */
    MOST_SAMPLES = 200,
    /* A busy host can stretch a few calls, so a suspect device time gets this many chances. */
    SUSPECT_SAMPLES = 25
};
static const double TIGHT_WIDTH = 0.03;
/* A case whose median is disturbed may spend this many budgets on waiting for a quiet spell. */
static const double BUDGETS_IF_DISTURBED = 4;

/* The threads of the other workers, and those of the verifier, must be off the processors. */
static void clear_the_host(const sb_plugin *own)
{
    static unsigned sleepless;
    for (guint i = 0; own->company != NULL && i < own->company->len; i++) {
        const sb_plugin *other = own->company->pdata[i];
        if (other != own)
            sb_worker_let_sleep(other->worker);
    }
    sb_waiting_for_sleep(getpid(), &sleepless);
}

static void take_sample(sb_entry *entry, const sb_policy *policy)
{
    if (!sb_remote_ready(entry, policy))
        return;
    const double start_s = sb_clock_s();
    if (!policy->untimed)
        clear_the_host(entry->planned->plugin);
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

/* The first visit lasts for the pair's budget, in an even number of rounds, and sets the length of
 * the others. Whichever side reaches that point first decides for both. */
static bool wants_paired_sample(sb_entry *entry, unsigned visit, const sb_policy *policy)
{
    sb_entry *partner = entry->partner;
    const guint taken = entry->times_s->len;
    const bool spent = entry->spent_s + partner->spent_s >= policy->budget_s;
    const bool enough = policy->samples > 0 ? taken >= policy->samples
                                            : taken >= SB_INTERVAL_SAMPLES && taken % 2 == 0 &&
                                                  (spent || taken >= MOST_SAMPLES);
    if (entry->visit_rounds == 0 && enough && partner->times_s->len <= taken)
        entry->visit_rounds = partner->visit_rounds = taken;
    return entry->visit_rounds == 0 || taken < (visit + 1) * entry->visit_rounds;
}

/* Partners swap places in every other round, so that neither always follows the other. */
static void sample_in_rounds(GPtrArray *entries, unsigned visit, const sb_policy *policy)
{
    bool sampled = true;
    for (unsigned round = visit; sampled; round++) {
        sampled = false;
        for (guint i = 0; i < entries->len; i++) {
            sb_entry *entry = entries->pdata[i];
            if (round % 2 == 1 && entry->partner != NULL &&
                g_ptr_array_find(entries, entry->partner, NULL))
                entry = entry->partner;
            if (sb_entry_paired(entry) ? wants_paired_sample(entry, visit, policy)
                                       : wants_sample(entry, policy)) {
                take_sample(entry, policy);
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
    if (sb_entry_paired(entry))
        sb_metrics_set(metrics, SB_METRIC_VISIT_ROUNDS, entry->visit_rounds);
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
        rivals[i] = (sb_rival){sb_plugin_label(planned->plugin),
                               planned->method,
                               planned->options,
                               entry->verdict.outcome,
                               sb_entry_summary(entry, entry->times_s).median,
                               entry->verdict.metrics};
    }
    first->group->problem->family->relate(rivals, contest->entries->len);
}

static void first_visit(GPtrArray *entries, const sb_policy *policy)
{
    for (guint i = 0; policy->roofline && i < entries->len; i++)
        sb_plugin_measure_peaks(((sb_entry *)entries->pdata[i])->planned->plugin);
    sb_remote_start(entries, policy);
    sample_in_rounds(entries, 0, policy);
    for (guint i = 0; i < entries->len; i++) {
        sb_entry *entry = entries->pdata[i];
        if (sb_entry_alive(entry) && entry->workload->follow_up != NULL)
            follow_up(entry, entries->len > 1, policy);
    }
    if (!policy->cold)
        sb_audit(entries, policy);
}

static void later_visit(GPtrArray *entries, unsigned visit, const sb_policy *policy)
{
    for (guint i = 0; i < entries->len; i++)
        ((sb_entry *)entries->pdata[i])->followed_up = false;
    sb_remote_start(entries, policy);
    sample_in_rounds(entries, visit, policy);
}

static void pay_visit(const GPtrArray *entries, unsigned visit, const sb_policy *policy)
{
    g_autoptr(GPtrArray) turns = sb_contest_turns(entries);
    for (guint i = 0; i < turns->len; i++) {
        GPtrArray *turn = turns->pdata[visit % 2 == 0 ? i : turns->len - 1 - i];
        if (visit == 0)
            first_visit(turn, policy);
        else
            later_visit(turn, visit, policy);
        for (guint j = 0; j < turn->len; j++)
            sb_remote_release(turn->pdata[j], policy);
    }
}

static bool wants_visit(const sb_entry *entry, unsigned visits, const sb_policy *policy)
{
    if (!sb_entry_paired(entry) || entry->planned->plugin->successor != NULL ||
        entry->times_s->len != visits * entry->visit_rounds)
        return false;
    if (sb_clocks_disagree(entry) || sb_clocks_disagree(entry->partner))
        return entry->times_s->len < SUSPECT_SAMPLES;
    const sb_result result = sb_entry_result(entry);
    const sb_contrast contrast = sb_entry_contrast(entry);
    return !sb_result_simulated(&result) && !sb_contrast_settled(&contrast, visits, policy->pairs);
}

/* The pairs that the judge wants to see again, with their workers stopped. */
static GPtrArray *open_pairs(const sb_contest *contest, unsigned visits, const sb_policy *policy)
{
    GPtrArray *entries = g_ptr_array_new();
    for (guint i = 0; i < contest->entries->len; i++) {
        sb_entry *entry = contest->entries->pdata[i];
        if (!wants_visit(entry, visits, policy))
            continue;
        sb_entry *const sides[] = {entry->partner, entry};
        for (size_t side = 0; side < SB_COUNT(sides); side++) {
            g_ptr_array_add(entries, sides[side]);
            sb_plugin_rest(sides[side]->planned->plugin);
        }
    }
    return entries;
}

void sb_measure(sb_contest *contest, const sb_policy *policy)
{
    pay_visit(contest->entries, 0, policy);
    for (unsigned visit = 1;; visit++) {
        g_autoptr(GPtrArray) entries = open_pairs(contest, visit, policy);
        if (entries->len == 0)
            break;
        pay_visit(entries, visit, policy);
    }
    for (guint i = 0; i < contest->entries->len; i++)
        if (!policy->cold && sb_entry_alive(contest->entries->pdata[i]))
            sb_clocks_judge(contest->entries->pdata[i], !policy->untimed);
    for (guint i = 0; i < contest->entries->len; i++)
        if (sb_entry_alive(contest->entries->pdata[i]))
            add_metrics(contest->entries->pdata[i]);
    relate(contest);
}
