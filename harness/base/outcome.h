/* The status column of results.csv. */
#ifndef SB_BASE_OUTCOME_H
#define SB_BASE_OUTCOME_H

#include "base/base.h"

/* From best to worst, but see sb_outcome_worse. */
typedef enum sb_outcome {
    SB_PASS,
    SB_INCONCLUSIVE,
    SB_UNSOLVED, /* The method said so itself, for some items. */
    SB_UNSUPPORTED,
    SB_WRONG, /* It claimed an answer that fails the check. */
    SB_TIMEOUT,
    SB_CRASH,
    SB_ERROR,
    SB_OUTCOME_COUNT
} sb_outcome;

static inline const char *sb_outcome_name(sb_outcome outcome)
{
    static const char *const names[SB_OUTCOME_COUNT] = {
        "pass", "inconclusive", "unsolved", "unsupported", "wrong", "timeout", "crash", "error"};
    return names[outcome];
}

/* The one that a case takes if both apply. An `unsolved` case may be ranked, so it must not hide
 * an answer that could not be checked. */
static inline sb_outcome sb_outcome_worse(sb_outcome a, sb_outcome b)
{
    if (MAX(a, b) == SB_UNSOLVED && MIN(a, b) == SB_INCONCLUSIVE)
        return SB_INCONCLUSIVE;
    return MAX(a, b);
}

/* Whether it makes a run exit with status 1. */
static inline bool sb_outcome_fails(sb_outcome outcome)
{
    return outcome >= SB_WRONG;
}

/* Whether the case ran to its end with no false claim, and so has a time. */
static inline bool sb_outcome_timed(sb_outcome outcome)
{
    return outcome <= SB_UNSOLVED;
}

#endif
