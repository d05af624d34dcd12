#include "base/text.h"
#include "cli/command.h"
#include "report/history.h"
#include "report/summary.h"

/* Runs of one case that make a history, when they are named one by one. */
enum { LISTED_HISTORY = 3 };

static bool is_run(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, "results.csv", NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

/* Adds the runs that a folder holds, or else the folder itself. Returns whether it held any. */
static bool add_runs(const char *folder, GPtrArray *runs)
{
    const guint before = runs->len;
    g_autoptr(GPtrArray) inside = sb_folder_list(folder, "");
    for (guint i = 0; !is_run(folder) && i < inside->len; i++)
        if (is_run(inside->pdata[i]))
            g_ptr_array_add(runs, g_strdup(inside->pdata[i]));
    if (runs->len > before)
        return true;
    g_ptr_array_add(runs, g_strdup(folder));
    return false;
}

/* The folders with a run none of whose cases its machine ran again later. */
static GPtrArray *latest_of(const sb_results *history)
{
    GPtrArray *folders = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    g_autoptr(GHashTable) later = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = history->runs->len; i-- > 0;) {
        const sb_run *run = history->runs->pdata[i];
        bool fresh = true;
        for (guint j = 0; j < run->cases->len; j++) {
            const sb_result *result = run->cases->pdata[j];
            fresh &= g_hash_table_add(later, g_strjoin("\n", run->machine, result->name, NULL));
        }
        if (fresh)
            g_ptr_array_insert(folders, 0, (char *)run->folder);
    }
    return folders;
}

static sb_status write_report(char *const *folders, const char *out, sb_error *err)
{
    g_autoptr(GPtrArray) runs = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    bool dated = false;
    for (size_t i = 0; folders[i] != NULL; i++)
        dated |= add_runs(folders[i], runs);
    g_autoptr(sb_results) history = NULL;
    SB_TRY(sb_results_read((const char *const *)runs->pdata, &history, err));
    if (sb_history_length(history) < (dated ? 2 : LISTED_HISTORY))
        return sb_summary_write(history, NULL, out, err);

    sb_history_sort(history);
    g_autoptr(GPtrArray) shown = dated ? latest_of(history) : g_ptr_array_ref(runs);
    g_autoptr(sb_results) results = NULL;
    SB_TRY(sb_results_read((const char *const *)shown->pdata, &results, err));
    return sb_summary_write(results, history, out, err);
}

static sb_status report(const sb_command *command, char **argv, sb_error *err)
{
    g_autofree char *out = NULL;
    g_auto(GStrv) folders = NULL;
    const GOptionEntry entries[] = {{"out", 0, 0, G_OPTION_ARG_FILENAME, &out,
                                     "Where to write (report/ in the first folder)", "DIR"},
                                    G_OPTION_ENTRY_NULL};
    SB_TRY(sb_command_parse(command, entries, argv, &folders, err));
    if (folders[0] == NULL)
        return sb_fail(err, SB_ERR_INPUT, "name the folder of at least one run");
    if (out == NULL)
        out = g_build_filename(folders[0], "report", NULL);
    SB_TRY(write_report(folders, out, err));
    sb_page_announce(out);
    return SB_OK;
}

static int report_main(const sb_command *command, char **argv)
{
    sb_error err;
    return sb_command_exit(report(command, argv, &err), &err);
}

const sb_command sb_report_command = {
    "report", "DIR...", "Make an HTML page, pictures and a Markdown summary from runs",
    report_main};
