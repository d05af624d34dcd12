#include "report/headline.h"
#include "cli/command.h"
#include "report/page.h"
#include "run/suite.h"

extern const sb_command sb_run_command;

typedef struct request {
    char *out, *from, *suite, *machine;
} request;

static void request_clear(request *asked)
{
    g_free(asked->out);
    g_free(asked->from);
    g_free(asked->suite);
    g_free(asked->machine);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(request, request_clear)

static sb_status parse(const sb_command *command, char **argv, request *asked, sb_error *err)
{
    const GOptionArg one = G_OPTION_ARG_FILENAME;
    const GOptionEntry entries[] = {
        {"out", 0, 0, one, &asked->out, "Where to write (results/headline-TIMESTAMP)", "DIR"},
        {"from", 0, 0, one, &asked->from, "Run nothing: print the tables of this run", "DIR"},
        {"suite", 0, 0, one, &asked->suite, "Other cases than those of headline", "SUITE"},
        {"machine", 0, 0, one, &asked->machine, "The name to record (the host's)", "NAME"},
        G_OPTION_ENTRY_NULL};
    g_auto(GStrv) operands = NULL;
    SB_TRY(sb_command_parse(command, entries, argv, &operands, err));
    if (operands[0] != NULL)
        return sb_fail(err, SB_ERR_INPUT, "headline takes only flags; for a stored run, --from %s",
                       operands[0]);
    if (asked->from != NULL && (asked->out != NULL || asked->machine != NULL))
        return sb_fail(err, SB_ERR_INPUT, "--from runs nothing, so it takes no --out or --machine");
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    if (asked->out == NULL && asked->from == NULL)
        asked->out = g_date_time_format(now, "results/headline-%Y-%m-%d-%H%M%S");
    if (asked->suite == NULL)
        asked->suite = g_strdup("headline");
    return SB_OK;
}

/* Begins the run, or finishes the one that the folder has. Returns the exit status of `run`. */
static int measure(const request *asked)
{
    g_autofree char *facts = g_build_filename(asked->out, "machine.csv", NULL);
    const char *again[] = {"run", "--resume", asked->out, NULL};
    const char *afresh[] = {"run",          "--suite",  asked->suite,
                            "--out",        asked->out, asked->machine != NULL ? "--machine" : NULL,
                            asked->machine, NULL};
    g_auto(GStrv) argv =
        g_strdupv((char **)(g_file_test(facts, G_FILE_TEST_EXISTS) ? again : afresh));
    return sb_run_command.main(&sb_run_command, argv);
}

static sb_status backends_of(const char *suite, GStrv *names, sb_error *err)
{
    g_autoptr(GPtrArray) rows = NULL;
    SB_TRY(sb_suite_read(suite, &rows, err));
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (guint i = 0; i < rows->len; i++) {
        GStrv backends = ((const sb_selection *)rows->pdata[i])->backends;
        if (backends != NULL)
            g_strv_builder_addv(builder, (const char **)backends);
    }
    *names = g_strv_builder_end(builder);
    return SB_OK;
}

static sb_status tabulate(const request *asked, sb_error *err)
{
    g_auto(GStrv) expected = NULL;
    g_autoptr(sb_results) results = NULL;
    g_autoptr(GString) markdown = g_string_new("");
    SB_TRY(backends_of(asked->suite, &expected, err));
    SB_TRY(sb_results_read((const char *[]){asked->from != NULL ? asked->from : asked->out, NULL},
                           &results, err));
    SB_TRY(sb_headline_write(results, (const char *const *)expected, markdown, err));
    printf("%s%s", asked->from != NULL ? "" : "\n", markdown->str);
    if (asked->from != NULL)
        return SB_OK;
    SB_TRY(sb_page_file(asked->out, "headline", ".md", markdown->str, err));
    sb_notice("the tables are in %s/headline.md", asked->out);
    return SB_OK;
}

static int headline_main(const sb_command *command, char **argv)
{
    sb_error err;
    g_auto(request) asked = {0};
    sb_status status = parse(command, argv, &asked, &err);
    if (status != SB_OK)
        return sb_command_exit(status, &err);
    const int ran = asked.from == NULL ? measure(&asked) : SB_EXIT_OK;
    if (ran == SB_EXIT_USAGE)
        return ran;
    status = tabulate(&asked, &err);
    return status != SB_OK ? sb_command_exit(status, &err) : ran;
}

const sb_command sb_headline_command = {
    "headline", "", "Race the fastest peers, and write the table of speed-ups", headline_main};
