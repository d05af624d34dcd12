/* Experiments on finished cases, which show whether the timed call is where the work was done.
 *
 * A slow call proves nothing, since a transfer may be slow and the host busy. So the family changes
 * the inputs between calls, and the outputs show which call turned them into the answer. Clocks
 * choose which experiments are worth their time. They are evidence only where a comment says why
 * interference cannot have produced the reading. */
#ifndef SB_RUN_AUDIT_H
#define SB_RUN_AUDIT_H

#include "run/entry.h"
#include "run/policy.h"

/* Fails those of the sb_entry that it convicts. It leaves the inputs as they were, and anything in
 * the outputs. Under an untimed policy it also verifies each answer to the changed inputs. */
void sb_audit(const GPtrArray *entries, const sb_policy *policy);

#endif
