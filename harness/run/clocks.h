/* What an entry's times allow: those that cannot be true, and those that deserve a closer look. */
#ifndef SB_RUN_CLOCKS_H
#define SB_RUN_CLOCKS_H

#include "run/entry.h"

#define SB_WROTE_LATE "its outputs changed after run had returned"

/* Adds a timed sample to the entry, and fails it if the sample cannot be true. */
void sb_clocks_record(sb_entry *entry, const sb_sample *sample);

/* Whether the device's timer reads far less than even the quickest call took. */
bool sb_clocks_disagree(const sb_entry *entry);
/* Fails the entry for that or, if the caches were evicted, for a time that the roofs rule out. */
void sb_clocks_judge(sb_entry *entry, bool evicted);

/* Whether a step always took longer than the run, and than any transfer of the case should. */
bool sb_clocks_slow_transfer(const sb_entry *entry, sb_step step);
/* Whether a run on the host took no longer than a slow copy of its outputs. */
bool sb_clocks_run_only_copies(const sb_entry *entry);

/* Adds the metrics that set its time against the roofs. */
void sb_clocks_add_shares(sb_entry *entry);

#endif
