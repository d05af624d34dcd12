/* Writes a run's folder. Whenever the program stops, the files hold whole cases only. */
#ifndef SB_RUN_STORE_H
#define SB_RUN_STORE_H

#include "run/contest.h"

#define SB_RESULTS_FORMAT "1"

typedef struct sb_store sb_store;

/* Refuses a folder that is neither new nor empty. */
sb_status sb_store_create(const char *folder, const char *machine, sb_store **out, sb_error *err);
/* Reopens an interrupted run, and drops what it had half written. */
sb_status sb_store_resume(const char *folder, sb_store **out, sb_error *err);
void sb_store_free(sb_store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sb_store, sb_store_free)

const char *sb_store_folder(const sb_store *store);

/* The status stored for a case, or NULL. */
const char *sb_store_status(const sb_store *store, const char *name);
/* The value of a row of machine.csv, or NULL. */
const char *sb_store_get(const sb_store *store, const char *key);

/* Adds a row to machine.csv, unless it has the key. It is written by the next commit. */
SB_PRINTF(3, 4) void sb_store_fact(sb_store *store, const char *key, const char *format, ...);
void sb_store_entry(sb_store *store, const sb_entry *entry);
sb_status sb_store_commit(sb_store *store, sb_error *err);

#endif
