#include "run/session.h"

#include "run/disk.h"
#include "run/display.h"
#include "run/facts.h"

static char *fresh_folder(void)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *stamp = g_date_time_format(now, "results/%Y-%m-%d-%H%M%S");
    char *folder = g_strdup(stamp);
    for (unsigned n = 2; g_file_test(folder, G_FILE_TEST_EXISTS); n++) {
        g_free(folder);
        folder = g_strdup_printf("%s-%u", stamp, n);
    }
    return folder;
}

static char *command_line(char *const *argv)
{
    GString *line = g_string_new("solvebench");
    for (size_t i = 0; argv[i] != NULL; i++) {
        bool plain = g_regex_match_simple("^[-\\w.,:=/^]+$", argv[i],
                                          G_REGEX_DOLLAR_ENDONLY | G_REGEX_RAW, 0);
        g_autofree char *word = plain ? g_strdup(argv[i]) : g_shell_quote(argv[i]);
        g_string_append_printf(line, " %s", word);
    }
    return g_string_free(line, FALSE);
}

static sb_status begin(const sb_session *session, sb_store **store, sb_error *err)
{
    g_autofree char *folder = session->folder != NULL ? g_strdup(session->folder) : fresh_folder();
    SB_TRY(sb_store_create(folder, store, err));
    sb_store_machine(*store, session->machine != NULL ? session->machine : g_get_host_name());
    g_autofree char *command = command_line(session->argv);
    sb_store_fact(*store, "command", "%s", command);
    /* machine.csv holds lines of UTF-8, and a file's name may be neither. */
    g_autofree char *escaped = g_uri_escape_string(command, " /", FALSE);
    if (!g_utf8_validate(command, -1, NULL) || strpbrk(command, "\r\n") != NULL)
        sb_store_fact(*store, "command_escaped", "%s", escaped);
    sb_store_fact(*store, "seed", "%" PRIu64, session->plan.seed);
    if (session->shard_count > 0)
        sb_store_fact(*store, "shard", "%u/%u", session->shard, session->shard_count);
    return SB_OK;
}

char *sb_session_command(const sb_store *store)
{
    const char *escaped = sb_store_get(store, "command_escaped");
    return escaped != NULL ? g_uri_unescape_string(escaped, NULL)
                           : g_strdup(sb_store_get(store, "command"));
}

/* A shard takes whole groups, so that rivals still meet on one machine. */
static bool in_shard(const sb_session *session, guint group)
{
    return session->shard_count == 0 || group % session->shard_count == session->shard - 1;
}

/* A case that is measured again meets the same rivals, so that its conditions are alike. */
static bool is_wanted(const sb_session *session, const sb_group *group)
{
    bool wanted = session->only == NULL;
    for (guint i = 0; !wanted && i < group->cases->len; i++)
        wanted = g_hash_table_contains(session->only, ((sb_planned *)group->cases->pdata[i])->name);
    return wanted;
}

/* The group with only its cases that have no row yet. The caller frees that list. */
static sb_group remainder_of(const sb_group *group, const sb_store *store)
{
    sb_group rest = *group;
    rest.cases = g_ptr_array_new();
    sb_outcome unused = SB_PASS;
    for (guint i = 0; i < group->cases->len; i++)
        if (!sb_store_outcome(store, ((sb_planned *)group->cases->pdata[i])->name, &unused))
            g_ptr_array_add(rest.cases, group->cases->pdata[i]);
    return rest;
}

static void clear_remainder(void *group)
{
    g_ptr_array_unref(((sb_group *)group)->cases);
}

/* The first of each kind of trouble that does not stop a run. */
typedef struct troubles {
    char *refusal;   /* A complaint about the user's input that only showed when a case ran. */
    char *full_disk; /* Why some cases were left without a row. */
} troubles;

static void troubles_clear(troubles *self)
{
    g_free(self->refusal);
    g_free(self->full_disk);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(troubles, troubles_clear)

/* Why a failure in the contest may be a full disk's doing, or NULL. */
static char *blame_disk(const sb_contest *contest)
{
    bool failed = false;
    for (guint i = 0; i < contest->entries->len; i++) {
        const sb_entry *entry = contest->entries->pdata[i];
        if (entry->verdict.outcome != SB_ERROR && entry->verdict.outcome != SB_CRASH)
            continue;
        if (sb_disk_named_in(entry->verdict.message))
            return g_strdup(entry->verdict.message);
        failed = true;
    }
    const char *folder = failed ? sb_disk_full_folder() : NULL;
    return folder != NULL ? g_strdup_printf("%s has no room", folder) : NULL;
}

static void store_contest(sb_store *store, const sb_contest *contest, troubles *seen)
{
    g_autofree char *full_disk = blame_disk(contest);
    for (guint i = 0; full_disk == NULL && i < contest->entries->len; i++) {
        const sb_entry *entry = contest->entries->pdata[i];
        sb_result result = sb_entry_result(entry);
        sb_store_result(store, &result);
        if (entry->failure == SB_ERR_INPUT && entry->planned->plugin->successor == NULL &&
            seen->refusal == NULL)
            seen->refusal = g_strdup(entry->verdict.message);
    }
    if (seen->full_disk == NULL)
        seen->full_disk = g_steal_pointer(&full_disk);
}

static sb_status run_groups(const sb_session *session, const sb_plan *plan, sb_store *store,
                            troubles *seen, sb_error *err)
{
    g_autoptr(GArray) groups = g_array_new(FALSE, FALSE, sizeof(sb_group));
    g_array_set_clear_func(groups, clear_remainder);
    for (guint i = 0; i < plan->groups->len; i++) {
        sb_group rest = remainder_of(plan->groups->pdata[i], store);
        if (in_shard(session, i) && is_wanted(session, &rest) && rest.cases->len > 0)
            g_array_append_val(groups, rest);
        else
            clear_remainder(&rest);
    }
    sb_policy policy = session->policy;
    policy.pairs = plan->pairs;
    sb_display display = sb_display_start(plan, groups->len);
    for (guint i = 0; i < groups->len; i++) {
        const sb_group *group = &g_array_index(groups, sb_group, i);
        sb_display_progress(&display, group->problem->name);
        g_autoptr(sb_contest) contest = sb_contest_new(group);
        sb_measure(contest, &policy);
        sb_display_rows(&display, contest);
        store_contest(store, contest, seen);
        sb_facts_of_backends(store, plan);
        SB_TRY(sb_store_commit(store, err));
    }
    fflush(stdout);
    return SB_OK;
}

/* Counts the stored statuses of one backend's cases, or with NULL of all on the new side. Returns
 * their sum. */
static size_t tally(const sb_plan *plan, const sb_store *store, const sb_plugin *plugin,
                    size_t counts[SB_OUTCOME_COUNT])
{
    size_t total = 0;
    for (guint i = 0; i < plan->groups->len; i++) {
        const sb_group *group = plan->groups->pdata[i];
        for (guint j = 0; j < group->cases->len; j++) {
            const sb_planned *planned = group->cases->pdata[j];
            sb_outcome outcome = SB_PASS;
            if ((plugin != NULL ? planned->plugin == plugin : planned->plugin->successor == NULL) &&
                sb_store_outcome(store, planned->name, &outcome)) {
                counts[outcome]++;
                total++;
            }
        }
    }
    return total;
}

static sb_status sum_up(const sb_session *session, const sb_plan *plan, const sb_store *store,
                        sb_error *err)
{
    size_t counts[SB_OUTCOME_COUNT] = {0};
    size_t total = tally(plan, store, NULL, counts);
    size_t failed = 0;
    g_autoptr(GString) text = g_string_new("");
    for (sb_outcome outcome = 0; outcome < SB_OUTCOME_COUNT; outcome++) {
        if (counts[outcome] > 0)
            g_string_append_printf(text, ", %zu %s", counts[outcome], sb_outcome_name(outcome));
        failed += sb_outcome_fails(outcome) ? counts[outcome] : 0;
    }
    sb_notice("%zu cases%s; results are in %s", total, text->str, sb_store_folder(store));
    if (plan->pairs > 0)
        sb_notice("'solvebench compare %s' judges them against the old side",
                  sb_store_folder(store));
    if (failed > 0)
        return sb_fail(err, SB_ERR_FAILED, "%zu of %zu cases failed", failed, total);
    const bool whole = session->shard_count == 0 && session->only == NULL;
    for (guint i = 0; whole && i < plan->plugins->len; i++) {
        const sb_plugin *plugin = plan->plugins->pdata[i];
        size_t own[SB_OUTCOME_COUNT] = {0};
        size_t planned = tally(plan, store, plugin, own);
        if (plugin->named && planned == own[SB_UNSUPPORTED])
            return sb_fail(err, SB_ERR_INPUT, "the backend %s ran no case: all are unsupported",
                           plugin->name);
    }
    return SB_OK;
}

static sb_status name_skipped_backends(const sb_plan *plan, sb_error *err)
{
    for (guint i = 0; i < plan->plugins->len; i++) {
        const sb_plugin *plugin = plan->plugins->pdata[i];
        if (plugin->unusable != NULL && sb_disk_named_in(plugin->unusable))
            return sb_fail(err, SB_ERR_FAILED, "%s: %s; make room, and repeat the command",
                           plugin->name, plugin->unusable);
        if (plugin->unusable != NULL &&
            (plugin->successor == NULL || plugin->successor->unusable == NULL))
            sb_notice("skipping %s: %s", sb_plugin_label(plugin), plugin->unusable);
    }
    return SB_OK;
}

sb_status sb_session_run(const sb_session *session, sb_error *err)
{
    g_autoptr(sb_plan) plan = NULL;
    g_autoptr(sb_store) begun = NULL;
    SB_TRY(sb_plan_make(&session->plan, &plan, err));
    SB_TRY(name_skipped_backends(plan, err));
    if (session->resumed == NULL)
        SB_TRY(begin(session, &begun, err));
    sb_store *store = begun != NULL ? begun : session->resumed;
    SB_TRY(sb_facts_of_machine(store, session->machine, err));
    SB_TRY(sb_facts_of_plan(store, plan, session->plan.inputs, err));
    sb_facts_of_backends(store, plan);
    SB_TRY(sb_store_commit(store, err));

    g_auto(troubles) seen = {0};
    SB_TRY(run_groups(session, plan, store, &seen, err));
    if (seen.full_disk != NULL)
        return sb_fail(err, SB_ERR_FAILED,
                       "a disk is full, so the cases that failed and their rivals have no rows; "
                       "make room, and 'solvebench run --resume %s' measures them: %s",
                       sb_store_folder(store), seen.full_disk);
    sb_store_fact(store, "complete", "1");
    SB_TRY(sb_store_commit(store, err));
    if (session->finished_in != NULL)
        *session->finished_in = g_strdup(sb_store_folder(store));
    sb_status status = sum_up(session, plan, store, err);
    if (seen.refusal != NULL)
        return sb_fail(err, SB_ERR_INPUT, "%s", seen.refusal);
    return status;
}
