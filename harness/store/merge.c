#include "store/merge.h"

#include "store/store.h"

enum { MOST_SHARDS = 100000, SHARDS_NAMED = 30 };

static bool same_machine(const sb_run *a, const sb_run *b)
{
    return strcmp(a->machine, b->machine) == 0;
}

static bool same_plan(const sb_run *a, const sb_run *b)
{
    return sb_run_fact(a, "shard") != NULL && sb_run_fact(b, "shard") != NULL &&
           g_strcmp0(sb_run_fact(a, "plan"), sb_run_fact(b, "plan")) == 0;
}

/* Facts that must agree: what was run, and for one machine also what it ran on. */
static bool must_agree(const char *key, bool one_machine)
{
    return strcmp(key, "seed") == 0 || strcmp(key, "commit") == 0 ||
           g_pattern_match_simple("problem.*.sha256", key) ||
           g_pattern_match_simple("data.*.sha256", key) ||
           g_pattern_match_simple("inputs.*.sha256", key) ||
           (one_machine && (strcmp(key, "cpu") == 0 || g_str_has_suffix(key, ".sha256") ||
                            g_str_has_suffix(key, ".device")));
}

static sb_status check_pair(const sb_run *a, const sb_run *b, sb_error *err)
{
    if (!same_machine(a, b) && !same_plan(a, b))
        return SB_OK;
    for (guint i = 0; i < a->keys->len; i++) {
        const char *key = a->keys->pdata[i];
        const char *other = sb_run_fact(b, key);
        if (other != NULL && must_agree(key, same_machine(a, b)) &&
            strcmp(other, sb_run_fact(a, key)) != 0)
            return sb_fail(err, SB_ERR_INPUT, "%s and %s conflict: %s is '%s' and '%s'", a->folder,
                           b->folder, key, sb_run_fact(a, key), other);
    }
    for (guint i = 0; same_machine(a, b) && i < a->cases->len; i++) {
        const char *name = ((const sb_result *)a->cases->pdata[i])->name;
        if (sb_run_case(b, name) != NULL)
            return sb_fail(err, SB_ERR_INPUT, "%s and %s conflict: both have %s from %s", a->folder,
                           b->folder, name, a->machine);
    }
    return SB_OK;
}

/* A merged folder holds the shards of one machine as shard, shard.2, and so on. */
static void add_shards(const sb_run *run, GHashTable *shards)
{
    for (guint i = 0; i < run->keys->len; i++)
        if (g_str_has_prefix(run->keys->pdata[i], "shard"))
            g_hash_table_add(shards, (char *)sb_run_fact(run, run->keys->pdata[i]));
}

static sb_status check_whole(const sb_results *results, const sb_run *run, sb_error *err)
{
    if (run->keys->len > 0 && sb_run_fact(run, "complete") == NULL)
        return sb_fail(err, SB_ERR_INPUT, "%s did not finish; use 'solvebench run --resume' on it",
                       run->folder);
    const char *own = sb_run_fact(run, "shard");
    const char *slash = own != NULL ? strchr(own, '/') : NULL;
    if (slash == NULL)
        return SB_OK;
    g_autoptr(GHashTable) present = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < results->runs->len; i++)
        if (same_plan(run, results->runs->pdata[i]))
            add_shards(results->runs->pdata[i], present);
    g_autoptr(GString) names = g_string_new("");
    guint64 count = MIN(g_ascii_strtoull(slash + 1, NULL, 10), MOST_SHARDS);
    unsigned missing = 0;
    for (unsigned i = 1; i <= count; i++) {
        g_autofree char *shard = g_strdup_printf("%u%s", i, slash);
        if (!g_hash_table_contains(present, shard) && missing++ < SHARDS_NAMED)
            g_string_append_printf(names, " %s", shard);
    }
    if (missing > 0)
        return sb_fail(err, SB_ERR_INPUT, "the plan of %s lacks %u of its shards:%s%s", run->folder,
                       missing, names->str, missing > SHARDS_NAMED ? " ..." : "");
    return SB_OK;
}

/* A key whose value differs between a machine's runs is kept as key, key.2, and so on. */
static void keep_fact(sb_store *store, const char *key, const char *value)
{
    g_autofree char *name = g_strdup(key);
    for (unsigned n = 2; sb_store_get(store, name) != NULL; n++) {
        if (strcmp(sb_store_get(store, name), value) == 0)
            return;
        g_free(name);
        name = g_strdup_printf("%s.%u", key, n);
    }
    sb_store_fact(store, name, "%s", value);
}

static void write_machine(sb_store *store, const sb_results *results, guint first)
{
    const sb_run *lead = results->runs->pdata[first];
    bool complete = true;
    sb_store_machine(store, lead->machine);
    sb_store_fact(store, "merged", "1");
    for (guint i = first; i < results->runs->len; i++) {
        const sb_run *run = results->runs->pdata[i];
        if (!same_machine(lead, run))
            continue;
        complete = complete && sb_run_fact(run, "complete") != NULL;
        for (guint k = 0; k < run->keys->len; k++)
            if (strcmp(run->keys->pdata[k], "complete") != 0)
                keep_fact(store, run->keys->pdata[k], sb_run_fact(run, run->keys->pdata[k]));
        sb_store_results(store, run);
    }
    if (complete)
        sb_store_fact(store, "complete", "1");
}

sb_status sb_merge(const sb_results *results, const char *folder, bool partial, sb_error *err)
{
    const GPtrArray *runs = results->runs;
    for (guint i = 0; i < runs->len; i++)
        for (guint j = 0; j < i; j++)
            SB_TRY(check_pair(runs->pdata[j], runs->pdata[i], err));
    for (guint i = 0; i < runs->len; i++) {
        sb_error gap;
        if (check_whole(results, runs->pdata[i], &gap) == SB_OK)
            continue;
        if (!partial)
            return sb_fail(err, SB_ERR_INPUT, "%s; --partial merges what there is", gap.message);
        sb_notice("%s", gap.message);
    }
    g_autoptr(sb_store) store = NULL;
    SB_TRY(sb_store_create(folder, &store, err));
    g_autoptr(GHashTable) written = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < runs->len; i++)
        if (g_hash_table_add(written, (char *)((const sb_run *)runs->pdata[i])->machine))
            write_machine(store, results, i);
    return sb_store_commit(store, err);
}
