/* Joins shards, or several machines' runs, into one folder. */
#ifndef SB_STORE_MERGE_H
#define SB_STORE_MERGE_H

#include "store/results.h"

/* Refuses, before writing anything, runs that contradict one another and, unless `partial` is
 * set, a shard that is missing or a run that did not finish. */
sb_status sb_merge(const sb_results *results, const char *folder, bool partial, sb_error *err);

#endif
