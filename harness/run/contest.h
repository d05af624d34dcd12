/* The rivals of one group, with the workloads and outputs that they share. */
#ifndef SB_RUN_CONTEST_H
#define SB_RUN_CONTEST_H

#include "run/entry.h"

typedef struct sb_contest {
    GPtrArray *entries; /* sb_entry, in the group's order */
    GHashTable *workloads, *outputs;
} sb_contest;

/* Builds the workloads. An entry that cannot have one has failed already. */
sb_contest *sb_contest_new(const sb_group *group);
void sb_contest_free(sb_contest *contest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sb_contest, sb_contest_free)

/* Opens the backends of these sb_entry, and returns arrays of those that can be measured together:
 * one of all or, where the device serves one process at a time, one for each backend. */
GPtrArray *sb_contest_turns(const GPtrArray *entries);

#endif
