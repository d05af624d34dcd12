#include "cli/command.h"

sb_status sb_command_parse(const sb_command *command, const GOptionEntry *entries, char **argv,
                           GStrv *operands, sb_error *err)
{
    g_autofree char *name = g_strconcat("solvebench ", command->name, NULL);
    g_set_prgname(name);
    const GOptionEntry rest[] = {
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, operands, NULL, command->operands},
        G_OPTION_ENTRY_NULL};
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(context, command->summary);
    if (entries != NULL)
        g_option_context_add_main_entries(context, entries, NULL);
    g_option_context_add_main_entries(context, rest, NULL);

    g_auto(GStrv) arguments = g_strdupv(argv);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse_strv(context, &arguments, &error))
        return sb_fail(err, SB_ERR_INPUT, "%s; see '%s --help'", error->message, name);
    if (*operands == NULL)
        *operands = g_new0(char *, 1);
    return SB_OK;
}

int sb_command_exit(sb_status status, const sb_error *err)
{
    if (status == SB_OK)
        return SB_EXIT_OK;
    sb_notice("%s", err->message);
    return status == SB_ERR_FAILED ? SB_EXIT_FAILED : SB_EXIT_USAGE;
}
