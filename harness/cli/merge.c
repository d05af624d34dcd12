#include "store/merge.h"
#include "cli/command.h"

static sb_status merge(const sb_command *command, char **argv, sb_error *err)
{
    g_autofree char *out = NULL;
    gboolean partial = FALSE;
    const GOptionEntry entries[] = {
        {"out", 0, 0, G_OPTION_ARG_FILENAME, &out, "A new or empty folder", "DIR"},
        {"partial", 0, 0, G_OPTION_ARG_NONE, &partial, "Allow missing or unfinished shards", NULL},
        G_OPTION_ENTRY_NULL};
    g_auto(GStrv) folders = NULL;
    SB_TRY(sb_command_parse(command, entries, argv, &folders, err));
    if (folders[0] == NULL || out == NULL)
        return sb_fail(err, SB_ERR_INPUT, "merge needs folders to join, and --out");
    g_autoptr(sb_results) results = NULL;
    SB_TRY(sb_results_read((const char *const *)folders, &results, err));
    SB_TRY(sb_merge(results, out, partial, err));
    sb_notice("%u cases are in %s", results->cases->len, out);
    return SB_OK;
}

static int merge_main(const sb_command *command, char **argv)
{
    sb_error err;
    return sb_command_exit(merge(command, argv, &err), &err);
}

const sb_command sb_merge_command = {"merge", "DIR...", "Join shards, or several machines' runs",
                                     merge_main};
