/* Runs a plan into a folder. */
#ifndef SB_RUN_SESSION_H
#define SB_RUN_SESSION_H

#include "run/measure.h"
#include "store/store.h"

typedef struct sb_session {
    sb_plan_spec plan;
    sb_policy policy;
    const char *folder;  /* NULL for results/TIMESTAMP. */
    const char *machine; /* NULL for the host's name. */
    char *const *argv;   /* From the command's name on; recorded, and what --resume repeats. */
    unsigned shard, shard_count; /* Part 1..n of n; 0 for the whole plan. */
    sb_store *resumed;           /* If set, its run is finished instead of a new one begun. */
    GHashTable *only;            /* If set, only the groups of the cases with these names run. */
    char **finished_in;          /* If set, receives the folder once every case has its row. */
} sb_session;

/* SB_ERR_FAILED if a case was wrong, crashed, timed out or had an error, or a file could not be
 * written; another error for bad input. What was measured stays in the folder in any event. */
sb_status sb_session_run(const sb_session *session, sb_error *err);

/* The command line that began a stored run, byte for byte, or NULL. */
char *sb_session_command(const sb_store *store);

#endif
