/* An entry's job in its backend's worker. A call that fails ends the entry, and takes the worker
 * with it; the rivals that shared the worker get their jobs made again when they next need them. */
#ifndef SB_RUN_REMOTE_H
#define SB_RUN_REMOTE_H

#include "run/entry.h"
#include "run/policy.h"

/* Compiles, sets up and warms up the jobs of these sb_entry. Workers do so at the same time, apart
 * from the set-up, whose duration is recorded. */
void sb_remote_start(const GPtrArray *entries, const sb_policy *policy);

/* Compiles and sets up a job, unless there is one. False if the entry has failed. */
bool sb_remote_make(sb_entry *entry, const sb_policy *policy);
/* Likewise, and warms a new one up. */
bool sb_remote_ready(sb_entry *entry, const sb_policy *policy);

/* Calls a set of sb_step on a job that has been made. False if the entry has failed. */
bool sb_remote_sample(sb_entry *entry, unsigned steps, const sb_policy *policy, sb_sample *sample);
/* Runs the second stage, and records its time. False if the entry has failed. */
bool sb_remote_follow_up(sb_entry *entry, const sb_policy *policy);

/* Ends the job, if it has one. What the backend reports meanwhile joins the entry's metrics. */
void sb_remote_release(sb_entry *entry, const sb_policy *policy);

#endif
