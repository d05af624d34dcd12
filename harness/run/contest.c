#include "run/contest.h"

static void free_workload(void *workload)
{
    sb_workload_free(workload);
}

static void free_outputs(void *outputs)
{
    g_ptr_array_unref(outputs);
}

static sb_status workload_for(sb_contest *contest, const sb_entry *entry, sb_workload **workload,
                              sb_error *err)
{
    const sb_opened *problem = entry->group->problem;
    sb_request request = entry->group->request;
    request.method = problem->family->workload_per_method ? entry->planned->method : NULL;
    *workload = g_hash_table_lookup(contest->workloads, request.method);
    if (*workload != NULL)
        return SB_OK;
    g_autoptr(sb_workload) built = sb_workload_new(request.precision, request.size);
    SB_TRY(problem->family->build(&problem->problem, &request, built, err));
    *workload = g_steal_pointer(&built);
    g_hash_table_insert(contest->workloads, (char *)request.method, *workload);
    return SB_OK;
}

/* A worker serves one call at a time, so its jobs can share their outputs. */
static sb_status outputs_for(sb_contest *contest, const sb_workload *workload,
                             const sb_plugin *plugin, GPtrArray **outputs, sb_error *err)
{
    g_autofree char *key = g_strdup_printf("%p %p", (const void *)workload, (const void *)plugin);
    *outputs = g_hash_table_lookup(contest->outputs, key);
    if (*outputs != NULL)
        return SB_OK;
    g_autoptr(GPtrArray) made = g_ptr_array_new_with_free_func(sb_shared_free);
    for (guint i = 0; i < workload->outputs->len; i++) {
        sb_shared_array *output = sb_shared_new(workload->outputs->pdata[i], err);
        if (output == NULL)
            return SB_ERR_MEMORY;
        g_ptr_array_add(made, output);
    }
    *outputs = g_steal_pointer(&made);
    g_hash_table_insert(contest->outputs, g_steal_pointer(&key), *outputs);
    return SB_OK;
}

static sb_status equip(sb_contest *contest, sb_entry *entry, sb_error *err)
{
    const sb_planned *planned = entry->planned;
    sb_type precision = entry->group->request.precision;
    if (planned->claim == NULL)
        return sb_fail(err, SB_ERR_UNSUPPORTED, "%s has no method %s", planned->plugin->name,
                       planned->method);
    if ((planned->claim->precisions & precision) == 0)
        return sb_fail(err, SB_ERR_UNSUPPORTED, "%s has no %s in %s", planned->plugin->name,
                       planned->method, sb_type_name(precision));
    sb_workload *workload = NULL;
    GPtrArray *outputs = NULL;
    SB_TRY(workload_for(contest, entry, &workload, err));
    for (guint i = 0; i < workload->needs->len; i++) {
        const char *feature = workload->needs->pdata[i];
        if (!g_strv_contains(sb_plugin_features(planned->plugin, planned->claim), feature))
            return sb_fail(err, SB_ERR_UNSUPPORTED,
                           "the case needs the feature '%s', which %s does not declare for %s",
                           feature, planned->plugin->name, planned->method);
    }
    SB_TRY(outputs_for(contest, workload, planned->plugin, &outputs, err));
    sb_entry_bind(entry, workload, outputs);
    return SB_OK;
}

sb_contest *sb_contest_new(const sb_group *group)
{
    sb_contest *contest = g_new(sb_contest, 1);
    contest->entries = g_ptr_array_new_with_free_func(sb_entry_free);
    contest->workloads = g_hash_table_new_full(NULL, NULL, NULL, free_workload);
    contest->outputs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_outputs);
    for (guint i = 0; i < group->cases->len; i++) {
        sb_entry *entry = sb_entry_new(group, group->cases->pdata[i]);
        sb_entry *previous = i > 0 ? contest->entries->pdata[i - 1] : NULL;
        if (previous != NULL && previous->planned == entry->planned->partner) {
            previous->partner = entry;
            entry->partner = previous;
        }
        g_ptr_array_add(contest->entries, entry);
        sb_error err;
        sb_status status = equip(contest, entry, &err);
        if (status != SB_OK)
            sb_entry_refuse(entry, status, &err);
    }
    return contest;
}

void sb_contest_free(sb_contest *contest)
{
    if (contest == NULL)
        return;
    g_ptr_array_unref(contest->entries);
    g_hash_table_unref(contest->outputs);
    g_hash_table_unref(contest->workloads);
    g_free(contest);
}

static bool must_take_turns(const GPtrArray *entries)
{
    for (guint i = 0; i < entries->len; i++) {
        sb_entry *entry = entries->pdata[i];
        sb_plugin *plugin = entry->planned->plugin;
        sb_error err;
        if (!plugin->takes_turns && sb_entry_alive(entry) && sb_plugin_open(plugin, &err) != SB_OK)
            sb_entry_refuse(entry, SB_ERR_UNAVAILABLE, &err);
        if (plugin->takes_turns)
            return true;
    }
    return false;
}

GPtrArray *sb_contest_turns(const GPtrArray *entries)
{
    const bool apart = must_take_turns(entries);
    GPtrArray *turns = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_plugin = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < entries->len; i++) {
        sb_plugin *key = apart ? ((sb_entry *)entries->pdata[i])->planned->plugin : NULL;
        GPtrArray *turn = g_hash_table_lookup(by_plugin, key);
        if (turn == NULL) {
            turn = g_ptr_array_new();
            g_ptr_array_add(turns, turn);
            g_hash_table_insert(by_plugin, key, turn);
        }
        g_ptr_array_add(turn, entries->pdata[i]);
    }
    return turns;
}
