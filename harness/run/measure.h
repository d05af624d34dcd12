/* Times the rivals of a contest in interleaved rounds, and verifies every timed answer. Under
 * --against, a pair gets further visits, each in new workers, until base/judge.h is satisfied. */
#ifndef SB_RUN_MEASURE_H
#define SB_RUN_MEASURE_H

#include "run/contest.h"
#include "run/policy.h"

/* Every failure ends up in an entry's verdict. Under a cold policy the answers stay in the
 * entries' outputs; otherwise the cases are audited. */
void sb_measure(sb_contest *contest, const sb_policy *policy);

#endif
