#include "cli/command.h"
#include "report/summary.h"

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
    g_autoptr(sb_results) results = NULL;
    SB_TRY(sb_results_read((const char *const *)folders, &results, err));
    if (out == NULL)
        out = g_build_filename(folders[0], "report", NULL);
    return sb_summary_write(results, out, err);
}

static int report_main(const sb_command *command, char **argv)
{
    sb_error err;
    return sb_command_exit(report(command, argv, &err), &err);
}

const sb_command sb_report_command = {
    "report", "DIR...", "Make an HTML page, pictures and a Markdown summary from runs",
    report_main};
