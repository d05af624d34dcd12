/* The flags that run, solve, emit and check have in common. */
#ifndef SB_CLI_FLAGS_H
#define SB_CLI_FLAGS_H

#include "cli/command.h"
#include "run/measure.h"

enum {
    SB_FLAGS_CASE = 1,  /* --backend, --method, --precision */
    SB_FLAGS_INPUT = 2, /* --size, -P, --inputs, --seed */
    SB_FLAGS_LIMITS = 4 /* --timeout, --compile-timeout, --in-process */
};

typedef struct sb_flags {
    sb_plan_spec plan;
    sb_policy policy;
    char *inputs;
} sb_flags;

/* Parses the chosen sets of common flags and the command's own. The operands become the `what`. */
sb_status sb_flags_parse(const sb_command *command, unsigned sets, const GOptionEntry *own,
                         char **argv, sb_flags *flags, sb_error *err);
void sb_flags_clear(sb_flags *flags);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(sb_flags, sb_flags_clear)

/* Reads the text of a flag, if it was given, as a time above zero. */
sb_status sb_flag_seconds(const char *flag, const char *text, double *seconds, sb_error *err);

#endif
