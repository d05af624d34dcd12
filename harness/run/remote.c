#include "run/remote.h"

#include "run/wire.h"

#include <math.h>

/* A backend that measures energy repeats its run as the job is released, for a second or so. */
static const double ENERGY_LIMIT_S = 30;
enum { ENERGY_RUNS = 10 };

static const char *stage_name(sb_call call)
{
    switch (call) {
    case SB_CALL_CREATE:
        return "compiling";
    case SB_CALL_PREPARE:
        return "set-up";
    case SB_CALL_FOLLOW_UP:
        return "the second stage";
    case SB_CALL_RELEASE:
        return "releasing the job";
    default:
        return "the run";
    }
}

static bool has_job(const sb_entry *entry)
{
    return entry->job.number != 0 && entry->job.generation == entry->planned->plugin->generation;
}

static void post(const sb_entry *entry, sb_call call, GVariant *argument)
{
    sb_worker_post(entry->planned->plugin->worker, call, entry->job.number, argument, NULL);
}

static void post_create(sb_entry *entry, const sb_policy *policy)
{
    static uint32_t jobs;
    sb_plugin *plugin = entry->planned->plugin;
    sb_error err;
    if (sb_plugin_open(plugin, &err) != SB_OK) {
        sb_entry_refuse(entry, SB_ERR_UNAVAILABLE, &err);
        return;
    }
    entry->job.number = ++jobs;
    entry->job.warm = false;
    entry->job.generation = plugin->generation;

    g_autoptr(GArray) settings = g_array_copy(entry->workload->settings);
    if (!policy->untimed && policy->pairs == 0)
        sb_metrics_set(settings, SB_SETTING_MEASURE_ENERGY, 1);
    sb_case spec = entry->spec;
    spec.settings = (const void *)settings->data;
    spec.setting_count = settings->len;
    sb_fds fds;
    GVariant *packed = sb_wire_pack(&spec, &fds);
    sb_worker_post(plugin->worker, SB_CALL_CREATE, entry->job.number, packed, &fds);
}

/* The call's result, or NULL if the job is lost. Releasing a job cannot report a fault that it
 * leaves in the device, so one that cannot be made in a used worker gets a try in a new one. */
static GVariant *await(sb_entry *entry, sb_call call, double limit_s)
{
    sb_plugin *plugin = entry->planned->plugin;
    if (!has_job(entry))
        return NULL;
    const bool second_try = plugin->used && (call == SB_CALL_CREATE || call == SB_CALL_PREPARE);
    g_auto(sb_reply) reply = {0};
    if (sb_plugin_await(plugin, limit_s, entry->verdict.metrics, &reply))
        return g_steal_pointer(&reply.result);
    if (reply.outcome == SB_CRASH || reply.outcome == SB_TIMEOUT)
        sb_entry_fail(entry, reply.outcome, "in %s: %s", stage_name(call), reply.err.message);
    else if (!second_try || has_job(entry))
        sb_entry_refuse(entry, reply.status, &reply.err);
    return NULL;
}

static bool await_sample(sb_entry *entry, const sb_policy *policy, sb_sample *sample)
{
    /* Some drivers finish compiling at the first launch, and take several times as long. */
    const double compiling_s =
        entry->job.warm ? 0 : fmin(policy->compile_timeout_s, 50 * entry->compile_s);
    g_autoptr(GVariant) result = await(entry, SB_CALL_SAMPLE, policy->timeout_s + compiling_s);
    if (result == NULL)
        return false;
    g_assert(g_variant_get_size(result) == sizeof *sample);
    memcpy(sample, g_variant_get_data(result), sizeof *sample);
    entry->job.warm = true;
    return true;
}

/* The stages before sampling are SB_CALL_CREATE, SB_CALL_PREPARE, and SB_CALL_SAMPLE to warm up.
 * False if this one is not due. */
static bool begin_stage(sb_entry *entry, sb_call call, const sb_policy *policy)
{
    if (!sb_entry_alive(entry) || has_job(entry) == (call == SB_CALL_CREATE))
        return false;
    if (call == SB_CALL_CREATE)
        post_create(entry, policy);
    else
        post(entry, call, g_variant_new_uint32(sb_policy_steps(policy)));
    return true;
}

static void finish_stage(sb_entry *entry, sb_call call, const sb_policy *policy)
{
    sb_metrics *metrics = entry->verdict.metrics;
    if (call == SB_CALL_SAMPLE) {
        sb_sample first;
        if (await_sample(entry, policy, &first) && isnan(sb_metrics_get(metrics, "first_run_s")))
            sb_metrics_set(metrics, "first_run_s", first.step_s[SB_STEP_RUN]);
        return;
    }
    g_autoptr(GVariant) result = await(entry, call, policy->compile_timeout_s);
    if (result != NULL && call == SB_CALL_CREATE)
        entry->compile_s = fmax(entry->compile_s, g_variant_get_double(result));
    else if (result != NULL)
        entry->setup_s = g_variant_get_double(result);
}

static void run_stage(sb_entry *entry, sb_call call, const sb_policy *policy)
{
    if (begin_stage(entry, call, policy))
        finish_stage(entry, call, policy);
}

static void run_stage_together(const GPtrArray *entries, sb_call call, const sb_policy *policy)
{
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    g_ptr_array_extend(waiting, (GPtrArray *)entries, NULL, NULL);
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
            if (begin_stage(entry, call, policy))
                g_ptr_array_add(posted, entry);
        }
        for (guint i = 0; i < posted->len; i++)
            finish_stage(posted->pdata[i], call, policy);
    }
}

void sb_remote_start(const GPtrArray *entries, const sb_policy *policy)
{
    run_stage_together(entries, SB_CALL_CREATE, policy);
    for (guint i = 0; i < entries->len; i++)
        run_stage(entries->pdata[i], SB_CALL_PREPARE, policy);
    if (!policy->cold)
        run_stage_together(entries, SB_CALL_SAMPLE, policy);
}

bool sb_remote_make(sb_entry *entry, const sb_policy *policy)
{
    while (sb_entry_alive(entry) && !has_job(entry)) {
        run_stage(entry, SB_CALL_CREATE, policy);
        run_stage(entry, SB_CALL_PREPARE, policy);
    }
    return sb_entry_alive(entry);
}

bool sb_remote_ready(sb_entry *entry, const sb_policy *policy)
{
    if (sb_remote_make(entry, policy) && !entry->job.warm && !policy->cold)
        run_stage(entry, SB_CALL_SAMPLE, policy);
    return sb_entry_alive(entry);
}

bool sb_remote_sample(sb_entry *entry, unsigned steps, const sb_policy *policy, sb_sample *sample)
{
    post(entry, SB_CALL_SAMPLE, g_variant_new_uint32(steps));
    return await_sample(entry, policy, sample);
}

bool sb_remote_follow_up(sb_entry *entry, const sb_policy *policy)
{
    post(entry, SB_CALL_FOLLOW_UP, NULL);
    g_autoptr(GVariant) result = await(entry, SB_CALL_FOLLOW_UP, policy->timeout_s);
    if (result != NULL)
        sb_metrics_set(entry->verdict.metrics, entry->workload->follow_up,
                       g_variant_get_double(result));
    return result != NULL;
}

void sb_remote_release(sb_entry *entry, const sb_policy *policy)
{
    if (!has_job(entry))
        return;
    entry->planned->plugin->used = true;
    post(entry, SB_CALL_RELEASE, NULL);
    const double run_s = fmax(0, sb_entry_summary(entry, entry->totals_s).median);
    const double energy_s = policy->untimed ? 0 : ENERGY_LIMIT_S + ENERGY_RUNS * run_s;
    g_autoptr(GVariant) unused = await(entry, SB_CALL_RELEASE, policy->timeout_s + energy_s);
    (void)unused;
    entry->job.number = 0;
}
