/* Signs of a busy host: threads that wait for a processor, and a processor that runs slowly. */
#ifndef SB_RUN_WAITING_H
#define SB_RUN_WAITING_H

#include "base/base.h"

/* Each thread's total so far. Free it with g_hash_table_unref. */
GHashTable *sb_waiting_now(void);

/* The longest that any one thread has waited since then, in seconds. It is 0 on a kernel that
 * keeps no scheduler statistics. */
double sb_waiting_since(GHashTable *then);

/* Thread pools spin for up to 0.2 s after their work, and would take a processor from whoever is
 * timed next. This waits until all threads of a process but its first are asleep. *misses counts
 * the waits in a row that ran out, and after a few the process is taken never to sleep. */
void sb_waiting_for_sleep(GPid process, unsigned *misses);

/* Seconds for a fixed piece of arithmetic. It shows what the scheduler cannot: a lower clock, or a
 * neighbour on the other half of the core. Stored runs compare only while it stays the same. */
double sb_host_pace_s(void);

/* Adds what a hypervisor has taken from each processor, from the text of /proc/stat. */
void sb_waiting_add_stolen(GHashTable *totals, const char *stat);

#endif
