#include "cli/flags.h"

#include "base/text.h"
#include "formats/table.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* As typed. A list flag may be repeated. */
typedef struct typed {
    GStrv backends, methods, precisions, sizes;
    char *seed, *timeout, *compile_timeout;
} typed;

static void typed_clear(typed *self)
{
    g_strfreev(self->backends);
    g_strfreev(self->methods);
    g_strfreev(self->precisions);
    g_strfreev(self->sizes);
    g_free(self->seed);
    g_free(self->timeout);
    g_free(self->compile_timeout);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(typed, typed_clear)

/* Splits only at commas, since a plugin's path may hold spaces. */
static sb_status read_list(const char *flag, GStrv given, GStrv *list, sb_error *err)
{
    if (given == NULL)
        return SB_OK;
    g_autofree char *joined = g_strjoinv(",", given);
    *list = g_strsplit(joined, ",", -1);
    for (size_t i = 0; i == 0 || (*list)[i] != NULL; i++)
        if ((*list)[i] == NULL || *g_strstrip((*list)[i]) == '\0')
            return sb_fail(err, SB_ERR_INPUT, "--%s has an empty value", flag);
    return SB_OK;
}

sb_status sb_flag_seconds(const char *flag, const char *text, double *seconds, sb_error *err)
{
    if (text != NULL && !(sb_parse_real(text, seconds) && *seconds > 0))
        return sb_fail(err, SB_ERR_INPUT, "--%s %s: give a number of seconds above 0", flag, text);
    return SB_OK;
}

/* Stops just past the largest table, which its reader then refuses. Returns errno, or 0. */
static int copy_stream(int from, int to)
{
    char block[1 << 16];
    for (uint64_t total = 0; total <= SB_TABLE_MAX_BYTES;) {
        const ssize_t count = read(from, block, sizeof block);
        if (count == 0)
            break;
        errno = count > 0 ? ENOSPC : errno;
        if (count < 0 || write(to, block, (size_t)count) != count)
            return errno;
        total += (uint64_t)count;
    }
    return 0;
}

/* Each problem reads the inputs, and a run hashes them, but a pipe can be read only once. So its
 * contents take its place as a file in memory, which then is standard input. */
static sb_status keep_piped_inputs(char **path, sb_error *err)
{
    struct stat status;
    const bool standard = strcmp(*path, "-") == 0;
    if (!standard && (stat(*path, &status) != 0 || !S_ISFIFO(status.st_mode)))
        return SB_OK;
    const int from = standard ? dup(STDIN_FILENO) : open(*path, O_RDONLY | O_CLOEXEC);
    const int kept = from >= 0 ? memfd_create("inputs", MFD_CLOEXEC) : -1;
    int problem = kept >= 0 ? copy_stream(from, kept) : errno;
    if (problem == 0 && dup2(kept, STDIN_FILENO) < 0)
        problem = errno;
    if (from >= 0)
        close(from);
    if (kept >= 0)
        close(kept);
    if (problem != 0)
        return sb_fail(err, SB_ERR_INPUT, "--inputs %s: %s", *path, g_strerror(problem));
    g_free(*path);
    *path = g_strdup("/dev/stdin");
    return SB_OK;
}

static void append_entries(GArray *entries, const GOptionEntry *more)
{
    for (; more != NULL && more->long_name != NULL; more++)
        g_array_append_vals(entries, more, 1);
}

sb_status sb_flags_parse(const sb_command *command, unsigned sets, const GOptionEntry *own,
                         char **argv, sb_flags *flags, sb_error *err)
{
    *flags = (sb_flags){.plan.seed = 1, .policy = SB_POLICY_DEFAULT};
    sb_selection *selection = &flags->plan.flags;
    g_auto(typed) text = {0};
    gboolean in_process = FALSE;
    const GOptionArg list = G_OPTION_ARG_FILENAME_ARRAY;
    const GOptionArg one = G_OPTION_ARG_FILENAME;
    const GOptionEntry of_case[] = {
        {"backend", 0, 0, list, &text.backends, "A name, NAME:DEVICE, or a plugin's path", "A,B"},
        {"method", 0, 0, list, &text.methods, "Methods, 'default' or 'all'", "A,B"},
        {"precision", 0, 0, list, &text.precisions, "f64 (the default) or f32", "A,B"},
        G_OPTION_ENTRY_NULL};
    const GOptionEntry of_input[] = {
        {"size", 0, 0, list, &text.sizes, "Items, cells or rows", "1024,2^20"},
        {"option", 'P', 0, list, &selection->options, "Of a problem or a method", "KEY=V1,V2"},
        {"inputs", 0, 0, one, &flags->inputs, "The batch, a row for each item; - for stdin",
         "FILE.csv"},
        {"seed", 0, 0, one, &text.seed, "Of the generated inputs (1)", "N"},
        G_OPTION_ENTRY_NULL};
    const GOptionEntry of_limits[] = {
        {"timeout", 0, 0, one, &text.timeout, "For one run of a case (120)", "SECONDS"},
        {"compile-timeout", 0, 0, one, &text.compile_timeout, "For compiling and set-up (300)",
         "SECONDS"},
        {"in-process", 0, 0, G_OPTION_ARG_NONE, &in_process,
         "Load the one backend here, for a debugger or profiler", NULL},
        G_OPTION_ENTRY_NULL};

    g_autoptr(GArray) entries = g_array_new(TRUE, TRUE, sizeof(GOptionEntry));
    append_entries(entries, sets & SB_FLAGS_CASE ? of_case : NULL);
    append_entries(entries, sets & SB_FLAGS_INPUT ? of_input : NULL);
    append_entries(entries, own);
    append_entries(entries, sets & SB_FLAGS_LIMITS ? of_limits : NULL);
    SB_TRY(sb_command_parse(command, (const void *)entries->data, argv, &selection->what, err));

    if (selection->what[0] == NULL)
        g_clear_pointer(&selection->what, g_strfreev);
    SB_TRY(read_list("backend", text.backends, &selection->backends, err));
    SB_TRY(read_list("method", text.methods, &selection->methods, err));
    SB_TRY(read_list("precision", text.precisions, &selection->precisions, err));
    SB_TRY(read_list("size", text.sizes, &selection->sizes, err));
    SB_TRY(sb_flag_seconds("timeout", text.timeout, &flags->policy.timeout_s, err));
    SB_TRY(sb_flag_seconds("compile-timeout", text.compile_timeout,
                           &flags->policy.compile_timeout_s, err));
    if (text.seed != NULL && !sb_parse_count(text.seed, &flags->plan.seed))
        return sb_fail(err, SB_ERR_INPUT, "--seed %s: give a whole number from 0", text.seed);
    if (flags->inputs != NULL)
        SB_TRY(keep_piped_inputs(&flags->inputs, err));
    flags->plan.inputs = flags->inputs;
    flags->plan.in_process = in_process;
    return SB_OK;
}

void sb_flags_clear(sb_flags *flags)
{
    sb_selection_clear(&flags->plan.flags);
    g_clear_pointer(&flags->inputs, g_free);
}
