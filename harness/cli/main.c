#include "base/text.h"
#include "cli/command.h"
#include "config.h"

#include <locale.h>
#include <signal.h>

extern const sb_command sb_list_command;
extern const sb_command sb_run_command;
extern const sb_command sb_solve_command;
extern const sb_command sb_emit_command;
extern const sb_command sb_check_command;
extern const sb_command sb_compare_command;
extern const sb_command sb_merge_command;
extern const sb_command sb_report_command;
extern const sb_command sb_reproduce_command;
extern const sb_command sb_headline_command;
extern const sb_command sb_worker_command;

static const sb_command *const commands[] = {
    &sb_list_command,
    &sb_run_command,
    &sb_solve_command,
    &sb_emit_command,
    &sb_check_command,
    &sb_compare_command,
    &sb_merge_command,
    &sb_report_command,
    &sb_reproduce_command,
    &sb_headline_command,
    &sb_worker_command,
    /* The end. */
    NULL,
};

static void print_usage(FILE *out)
{
    fputs("Usage: solvebench COMMAND [ARGUMENTS]\n\n"
          "Time numerical kernels on GPUs and CPUs, and verify every timed answer.\n\n"
          "Commands:\n",
          out);
    for (size_t i = 0; commands[i] != NULL; i++)
        if (commands[i]->summary != NULL)
            fprintf(out, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\n'solvebench COMMAND --help' lists a command's flags.\n", out);
}

static int dispatch(char **argv)
{
    const char *name = argv[0];
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        print_usage(stdout);
        return SB_EXIT_OK;
    }
    if (strcmp(name, "--version") == 0) {
        puts("solvebench " SB_VERSION);
        return SB_EXIT_OK;
    }
    const char *names[SB_COUNT(commands)] = {NULL};
    for (size_t i = 0, listed = 0; commands[i] != NULL; i++) {
        if (strcmp(commands[i]->name, name) == 0)
            return commands[i]->main(commands[i], argv);
        if (commands[i]->summary != NULL)
            names[listed++] = commands[i]->name;
    }
    sb_error err;
    return sb_command_exit(sb_fail_unknown(&err, "command", name, names), &err);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_usage(stderr);
        return SB_EXIT_USAGE;
    }
    /* Only the character set: numbers are read and written the same way everywhere. */
    setlocale(LC_CTYPE, "");
    /* A file-size limit is then reported like a full disk. */
    signal(SIGXFSZ, SIG_IGN);
    int status = dispatch(argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        sb_notice("cannot write to standard output");
        return SB_EXIT_FAILED;
    }
    return status;
}
