/* The commands of the program, and what they share. */
#ifndef SB_CLI_COMMAND_H
#define SB_CLI_COMMAND_H

#include "base/base.h"

enum { SB_EXIT_OK = 0, SB_EXIT_FAILED = 1, SB_EXIT_USAGE = 2 };

typedef struct sb_command sb_command;
struct sb_command {
    const char *name;
    const char *operands; /* For the usage line. */
    const char *summary;
    /* argv[0] is the command's name. Returns the exit status. */
    int (*main)(const sb_command *command, char **argv);
};

/* Parses the flags, handles --help, and stores the other arguments in *operands (never NULL). */
sb_status sb_command_parse(const sb_command *command, const GOptionEntry *entries, char **argv,
                           GStrv *operands, sb_error *err);

/* Prints the message unless status is SB_OK, and returns the matching exit status. */
int sb_command_exit(sb_status status, const sb_error *err);

#endif
