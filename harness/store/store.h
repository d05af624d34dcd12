/* Writes a run's folder. Whenever the program stops, the files hold whole cases only. */
#ifndef SB_STORE_STORE_H
#define SB_STORE_STORE_H

#include "store/results.h"

typedef struct sb_store sb_store;

/* Refuses a folder that is neither new nor empty. */
sb_status sb_store_create(const char *folder, sb_store **out, sb_error *err);
/* Whether a run has recorded enough in the folder to be resumed. */
bool sb_store_begun(const char *folder);
/* Reopens an interrupted run, and drops what it had half written. */
sb_status sb_store_resume(const char *folder, sb_store **out, sb_error *err);
void sb_store_free(sb_store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sb_store, sb_store_free)

const char *sb_store_folder(const sb_store *store);

/* Starts the rows of a machine. The calls below concern the machine that was started last. */
void sb_store_machine(sb_store *store, const char *machine);
const char *sb_store_machine_name(const sb_store *store);

/* False if the case has no row. */
bool sb_store_outcome(const sb_store *store, const char *name, sb_outcome *outcome);
/* The value of a row of machine.csv, or NULL. */
const char *sb_store_get(const sb_store *store, const char *key);

/* These add rows, which the next commit writes. A key that is there already keeps its value. */
SB_PRINTF(3, 4) void sb_store_fact(sb_store *store, const char *key, const char *format, ...);
void sb_store_result(sb_store *store, const sb_result *result);
void sb_store_results(sb_store *store, const sb_run *run);
/* Adds a fact likewise. False if the key is there with another value. */
bool sb_store_pin(sb_store *store, const char *key, const char *value);
sb_status sb_store_commit(sb_store *store, sb_error *err);

#endif
