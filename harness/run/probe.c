#include "run/probe.h"

sb_probe sb_probe_begin(sb_entry *entry, const sb_policy *policy, GHashTable *rounds)
{
    sb_probe probe = {entry, *entry, *policy, rounds};
    probe.copy.verdict.metrics = g_array_copy(entry->verdict.metrics);
    probe.copy.followed_up = false;
    return probe;
}

static sb_status show(const sb_probe *probe, unsigned round, sb_error *err)
{
    sb_workload *workload = probe->entry->workload;
    const sb_family *family = probe->entry->group->problem->family;
    if (family->vary == NULL ||
        GPOINTER_TO_UINT(g_hash_table_lookup(probe->rounds, workload)) == round)
        return SB_OK;
    g_hash_table_insert(probe->rounds, workload, GUINT_TO_POINTER(round));
    return family->vary(workload, round, err);
}

void sb_probe_end(sb_probe *probe)
{
    sb_error err;
    const sb_status status = show(probe, 0, &err);
    if (status != SB_OK)
        sb_entry_refuse(probe->entry, status, &err);
    probe->entry->job = probe->copy.job;
    g_array_unref(probe->copy.verdict.metrics);
}

void sb_probe_show(sb_probe *probe, unsigned round)
{
    sb_error err;
    const sb_status status = show(probe, round, &err);
    if (status != SB_OK)
        sb_entry_refuse(&probe->copy, status, &err);
}

void sb_probe_restart(sb_probe *probe, unsigned round)
{
    sb_plugin_rest(probe->entry->planned->plugin);
    sb_probe_show(probe, round);
    probe->copy.compile_s = 0;
    sb_remote_make(&probe->copy, &probe->policy);
}

sb_sample sb_probe_call(sb_probe *probe, unsigned steps, unsigned round)
{
    sb_sample sample = {0};
    steps &= sb_policy_steps(&probe->policy);
    if (steps == 0 || !sb_remote_make(&probe->copy, &probe->policy))
        return sample;
    sb_probe_show(probe, round);
    if (sb_probe_ok(probe))
        sb_remote_sample(&probe->copy, steps, &probe->policy, &sample);
    return sample;
}

uint64_t sb_probe_answer(sb_probe *probe, unsigned steps, unsigned round)
{
    sb_probe_call(probe, steps, round);
    return sb_entry_hash(probe->entry);
}

bool sb_probe_rejected(sb_probe *probe, unsigned round, sb_error *reason)
{
    sb_probe_show(probe, round);
    if (!sb_probe_ok(probe))
        return false;
    sb_verdict verdict;
    const sb_status status = sb_entry_judge(&probe->copy, &verdict, reason);
    sb_error_set(reason, "%s", verdict.message);
    return status == SB_OK && verdict.outcome == SB_WRONG;
}
