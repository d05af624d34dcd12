#include "run/measure.h"

#include "run/wire.h"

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

static const char *stage_name(sb_call call)
{
    switch (call) {
    case SB_CALL_CREATE:
        return "compiling";
    case SB_CALL_PREPARE:
        return "set-up";
    case SB_CALL_FOLLOW_UP:
        return "the second stage";
    default:
        return "the run";
    }
}

static bool has_live_job(const sb_entry *entry)
{
    return entry->has_job && entry->generation == entry->planned->plugin->generation;
}

/* False if the entry has failed instead. */
static bool post(sb_entry *entry, sb_call call, const sb_policy *policy)
{
    static uint32_t jobs;
    sb_plugin *plugin = entry->planned->plugin;
    if (call != SB_CALL_CREATE) {
        sb_worker_post(plugin->worker, call, entry->job, g_variant_new_boolean(!policy->untimed),
                       NULL);
        return true;
    }
    sb_error err;
    if (sb_plugin_open(plugin, &err) != SB_OK) {
        sb_entry_refuse(entry, SB_ERR_UNAVAILABLE, &err);
        return false;
    }
    entry->job = ++jobs;
    entry->has_job = true;
    entry->generation = plugin->generation;
    sb_fds fds;
    GVariant *packed = sb_wire_pack(&entry->spec, &fds);
    sb_worker_post(plugin->worker, call, entry->job, packed, &fds);
    return true;
}

/* The call's result, or NULL if the entry has failed. */
static GVariant *await(sb_entry *entry, sb_call call, double limit_s)
{
    g_auto(sb_reply) reply = {0};
    if (sb_plugin_await(entry->planned->plugin, limit_s, entry->verdict.metrics, &reply))
        return g_steal_pointer(&reply.result);
    if (reply.outcome == SB_CRASH || reply.outcome == SB_TIMEOUT)
        sb_entry_fail(entry, reply.outcome, "in %s: %s", stage_name(call), reply.err.message);
    else
        sb_entry_refuse(entry, reply.status, &reply.err);
    return NULL;
}

/* The stages before sampling: SB_CALL_CREATE, SB_CALL_PREPARE, and SB_CALL_SAMPLE to warm up. */
static void finish_stage(sb_entry *entry, sb_call call, const sb_policy *policy)
{
    /* Some drivers finish compiling at the first launch, and take several times as long. */
    double limit_s = call != SB_CALL_SAMPLE ? policy->compile_timeout_s
                                            : policy->timeout_s + fmin(policy->compile_timeout_s,
                                                                       50 * entry->compile_s);
    g_autoptr(GVariant) result = await(entry, call, limit_s);
    if (result == NULL)
        return;
    if (call == SB_CALL_CREATE) {
        entry->compile_s = fmax(entry->compile_s, g_variant_get_double(result));
    } else if (call == SB_CALL_PREPARE) {
        entry->setup_s = g_variant_get_double(result);
    } else {
        double first_s = 0;
        g_variant_get_child(result, 0, "d", &first_s);
        sb_metrics_set(entry->verdict.metrics, "first_run_s", first_s);
    }
}

static bool stage_due(const sb_entry *entry, sb_call call)
{
    return sb_entry_alive(entry) && (call == SB_CALL_CREATE || has_live_job(entry));
}

static void run_stage(sb_entry *entry, sb_call call, const sb_policy *policy)
{
    if (stage_due(entry, call) && post(entry, call, policy))
        finish_stage(entry, call, policy);
}

/* Keeps every worker busy with a stage whose duration ranks nobody. */
static void run_stage_together(const sb_contest *contest, sb_call call, const sb_policy *policy)
{
    g_autoptr(GPtrArray) waiting = g_ptr_array_copy(contest->entries, NULL, NULL);
    g_ptr_array_set_free_func(waiting, NULL);
    while (waiting->len > 0) {
        g_autoptr(GPtrArray) posted = g_ptr_array_new();
        g_autoptr(GHashTable) busy = g_hash_table_new(NULL, NULL);
        for (guint i = 0; i < waiting->len;) {
            sb_entry *entry = waiting->pdata[i];
            if (!g_hash_table_add(busy, entry->planned->plugin)) {
                i++;
                continue;
            }
            g_ptr_array_remove_index(waiting, i);
            if (stage_due(entry, call) && post(entry, call, policy))
                g_ptr_array_add(posted, entry);
        }
        for (guint i = 0; i < posted->len; i++)
            finish_stage(posted->pdata[i], call, policy);
    }
}

/* Makes the job again if a rival took the worker down with it. False if the entry has failed. */
static bool ready(sb_entry *entry, const sb_policy *policy)
{
    if (!has_live_job(entry)) {
        run_stage(entry, SB_CALL_CREATE, policy);
        run_stage(entry, SB_CALL_PREPARE, policy);
        run_stage(entry, SB_CALL_SAMPLE, policy);
    }
    return sb_entry_alive(entry);
}

static void take_sample(sb_entry *entry, const sb_policy *policy)
{
    if (!ready(entry, policy))
        return;
    double start_s = sb_clock_s();
    post(entry, SB_CALL_SAMPLE, policy);
    g_autoptr(GVariant) result = await(
        entry, SB_CALL_SAMPLE, policy->timeout_s + (policy->cold ? 50 * entry->compile_s : 0));
    if (result == NULL)
        return;
    double call_s = 0;
    double transfer_s = 0;
    double device_s = 0;
    double waiting_s = 0;
    double pace_s = 0;
    g_variant_get(result, "(ddddd)", &call_s, &transfer_s, &device_s, &waiting_s, &pace_s);
    /* A GPU's own timer does not wait for the host. */
    if (isnan(device_s) || strcmp(sb_plugin_fact(entry->planned->plugin, "gpu"), "1") != 0) {
        entry->disturbed += waiting_s > DISTURBING_SHARE * call_s + CALL_OVERHEAD_S;
        g_array_append_val(entry->paces_s, pace_s);
    }
    double time_s = isnan(device_s) ? call_s : device_s;
    double total_s = call_s + transfer_s;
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

static void sample_in_rounds(const sb_contest *contest, const sb_policy *policy)
{
    for (bool sampled = true; sampled;) {
        sampled = false;
        for (guint i = 0; i < contest->entries->len; i++) {
            if (wants_sample(contest->entries->pdata[i], policy)) {
                take_sample(contest->entries->pdata[i], policy);
                sampled = true;
            }
        }
    }
}

static void follow_up(sb_entry *entry, bool outputs_shared, const sb_policy *policy)
{
    if (outputs_shared)
        take_sample(entry, policy);
    if (!sb_entry_alive(entry))
        return;
    post(entry, SB_CALL_FOLLOW_UP, policy);
    g_autoptr(GVariant) result = await(entry, SB_CALL_FOLLOW_UP, policy->timeout_s);
    if (result == NULL)
        return;
    sb_metrics_set(entry->verdict.metrics, entry->workload->follow_up,
                   g_variant_get_double(result));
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

void sb_measure(sb_contest *contest, const sb_policy *policy)
{
    const GPtrArray *entries = contest->entries;
    for (guint i = 0; policy->roofline && i < entries->len; i++)
        sb_plugin_measure_peaks(((sb_entry *)entries->pdata[i])->planned->plugin);
    run_stage_together(contest, SB_CALL_CREATE, policy);
    for (guint i = 0; i < entries->len; i++)
        run_stage(entries->pdata[i], SB_CALL_PREPARE, policy);
    if (!policy->cold)
        run_stage_together(contest, SB_CALL_SAMPLE, policy);
    sample_in_rounds(contest, policy);

    for (guint i = 0; i < entries->len; i++) {
        sb_entry *entry = entries->pdata[i];
        if (sb_entry_alive(entry) && entry->workload->follow_up != NULL)
            follow_up(entry, entries->len > 1, policy);
        if (has_live_job(entry) && post(entry, SB_CALL_RELEASE, policy)) {
            g_autoptr(GVariant) unused = await(entry, SB_CALL_RELEASE, policy->timeout_s);
            (void)unused;
        }
        conclude(entry, policy);
    }
    relate(contest);
}
