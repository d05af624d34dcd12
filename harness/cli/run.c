#include "base/text.h"
#include "cli/flags.h"
#include "cli/repeat.h"
#include "report/compare.h"

enum { MOST_SAMPLES = 100000, MOST_SHARDS = 100000, MOST_REPEATS = 1000 };

static sb_status read_shard(const char *text, sb_session *session, sb_error *err)
{
    if (text == NULL)
        return SB_OK;
    g_auto(GStrv) parts = g_strsplit(text, "/", 2);
    uint64_t index = 0;
    uint64_t count = 0;
    if (g_strv_length(parts) != 2 || !sb_parse_count(parts[0], &index) ||
        !sb_parse_count(parts[1], &count) || index < 1 || index > count || count > MOST_SHARDS)
        return sb_fail(err, SB_ERR_INPUT, "--shard %s: give I/N, with I from 1 to N", text);
    session->shard = (unsigned)index;
    session->shard_count = (unsigned)count;
    return SB_OK;
}

static sb_status read_count(const char *flag, const char *text, unsigned most, unsigned *value,
                            sb_error *err)
{
    uint64_t count = *value;
    if (text != NULL && !(sb_parse_count(text, &count) && count >= 1 && count <= most))
        return sb_fail(err, SB_ERR_INPUT, "--%s %s: give a count from 1 to %u", flag, text, most);
    *value = (unsigned)count;
    return SB_OK;
}

/* Runs the command line, into `resumed` if that is set. For --resume it only sets *resume. */
static sb_status run(const sb_command *command, char **argv, sb_store *resumed, char **resume,
                     sb_error *err)
{
    g_autofree char *suite = NULL;
    g_autofree char *out = NULL;
    g_autofree char *machine = NULL;
    g_autofree char *shard = NULL;
    g_autofree char *samples = NULL;
    g_autofree char *budget = NULL;
    g_autofree char *repeat = NULL;
    g_autofree char *baseline = NULL;
    g_autofree char *against = NULL;
    gboolean no_roofline = FALSE;
    const GOptionArg one = G_OPTION_ARG_FILENAME;
    const GOptionEntry own[] = {
        {"suite", 0, 0, one, &suite, "quick (the default), full, or a CSV file", "SUITE"},
        {"out", 0, 0, one, &out, "A new or empty folder (results/TIMESTAMP)", "DIR"},
        {"resume", 0, 0, one, resume, "Finish an interrupted run; takes no other flag", "DIR"},
        {"shard", 0, 0, one, &shard, "Run part I of N of the plan", "I/N"},
        {"machine", 0, 0, one, &machine, "The name to record (the host's)", "NAME"},
        {"budget", 0, 0, one, &budget, "Sampling time for each case (0.2)", "SECONDS"},
        {"samples", 0, 0, one, &samples, "Take exactly this many samples instead", "N"},
        {"against", 0, 0, one, &against, "Pair with a plugin, prefix or build, for compare", "OLD"},
        {"repeat", 0, 0, one, &repeat, "Measure the plan this many times, for compare", "N"},
        {"baseline", 0, 0, one, &baseline, "Measure again what looks slower than there", "DIR"},
        {"no-roofline", 0, 0, G_OPTION_ARG_NONE, &no_roofline,
         "Do not measure bandwidth and arithmetic rates", NULL},
        G_OPTION_ENTRY_NULL};
    g_auto(sb_flags) flags = {0};
    SB_TRY(sb_flags_parse(command, SB_FLAGS_CASE | SB_FLAGS_INPUT | SB_FLAGS_LIMITS, own, argv,
                          &flags, err));
    if (*resume != NULL) {
        if (g_strv_length(argv) > (strcmp(argv[1], "--resume") == 0 ? 3 : 2))
            return sb_fail(err, SB_ERR_INPUT,
                           "--resume repeats the run's own command, and takes "
                           "no other argument");
        return SB_OK;
    }
    if (machine != NULL && (*g_strstrip(machine) == '\0' || !g_utf8_validate(machine, -1, NULL)))
        return sb_fail(err, SB_ERR_INPUT, "--machine needs a name");

    if (against != NULL && (repeat != NULL || baseline != NULL || flags.plan.in_process))
        return sb_fail(err, SB_ERR_INPUT,
                       "--against measures again in new workers by itself, so it does not go with "
                       "--repeat, --baseline or --in-process");

    unsigned times = 1;
    sb_session session = {flags.plan, flags.policy, out, machine, argv, .resumed = resumed};
    session.plan.against = against;
    session.policy.roofline = !no_roofline;
    SB_TRY(read_shard(shard, &session, err));
    SB_TRY(read_count("samples", samples, MOST_SAMPLES, &session.policy.samples, err));
    SB_TRY(read_count("repeat", repeat, MOST_REPEATS, &times, err));
    SB_TRY(sb_flag_seconds("budget", budget, &session.policy.budget_s, err));
    g_autoptr(GPtrArray) rows = NULL;
    SB_TRY(sb_suite_read(suite != NULL ? suite : "quick", &rows, err));
    session.plan.rows = rows;
    return sb_session_repeat(&session, times, baseline, err);
}

/* A later pass of --repeat is finished through its run, which alone knows how many are due. */
static char *run_of(const char *folder)
{
    g_autofree char *whole = g_canonicalize_filename(folder, NULL);
    g_autofree char *parent = g_path_get_dirname(whole);
    g_autofree char *run = g_path_get_dirname(parent);
    const bool is_pass = g_str_has_suffix(parent, "/" SB_AGAIN_FOLDER) && sb_store_begun(run);
    return g_strdup(is_pass ? run : folder);
}

static sb_status resume_run(const sb_command *command, const char *folder, sb_error *err)
{
    g_autoptr(sb_store) store = NULL;
    g_auto(GStrv) argv = NULL;
    g_autofree char *whole_run = run_of(folder);
    SB_TRY(sb_store_resume(whole_run, &store, err));
    g_autofree char *line = sb_session_command(store);
    if (line == NULL || sb_store_get(store, "merged") != NULL ||
        !g_str_has_prefix(line, "solvebench run") || !g_shell_parse_argv(line, NULL, &argv, NULL))
        return sb_fail(err, SB_ERR_INPUT, "%s was not made by 'solvebench run'", folder);
    sb_notice("resuming: %s", line);
    g_autofree char *again = NULL;
    return run(command, argv + 1, store, &again, err);
}

static int run_main(const sb_command *command, char **argv)
{
    sb_error err;
    g_autofree char *folder = NULL;
    sb_status status = run(command, argv, NULL, &folder, &err);
    if (status == SB_OK && folder != NULL)
        status = resume_run(command, folder, &err);
    return sb_command_exit(status, &err);
}

const sb_command sb_run_command = {"run", "[WHAT...]",
                                   "Time and verify cases, and record them as CSV", run_main};
