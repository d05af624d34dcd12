/* The means of an audit: calls on an entry's job that leave the entry's verdict and metrics alone,
 * each with the inputs of a chosen round. Round 0 is the inputs that were timed. */
#ifndef SB_RUN_PROBE_H
#define SB_RUN_PROBE_H

#include "run/remote.h"

typedef struct sb_probe {
    sb_entry *entry;
    sb_entry copy; /* Makes the calls. Once one has failed, the others do nothing. */
    sb_policy policy;
    GHashTable *rounds; /* From each workload to the round that it holds; shared by rivals. */
} sb_probe;

sb_probe sb_probe_begin(sb_entry *entry, const sb_policy *policy, GHashTable *rounds);
/* Gives the entry its job back, and the workload its first inputs. */
void sb_probe_end(sb_probe *probe);

static inline bool sb_probe_ok(const sb_probe *probe)
{
    return sb_entry_alive(&probe->copy);
}

/* Puts a round's values in the inputs. */
void sb_probe_show(sb_probe *probe, unsigned round);
/* Makes the job again, in a new worker. */
void sb_probe_restart(sb_probe *probe, unsigned round);

/* Calls those of a set of sb_step that the policy has. */
sb_sample sb_probe_call(sb_probe *probe, unsigned steps, unsigned round);
/* Likewise, and returns the hash of the outputs. */
uint64_t sb_probe_answer(sb_probe *probe, unsigned steps, unsigned round);

/* Whether the family rejects the outputs as the answer to a round. */
bool sb_probe_rejected(sb_probe *probe, unsigned round, sb_error *reason);

#endif
