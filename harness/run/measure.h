/* Times the rivals of a contest in interleaved rounds, and verifies every timed answer. */
#ifndef SB_RUN_MEASURE_H
#define SB_RUN_MEASURE_H

#include "run/contest.h"

typedef struct sb_policy {
    double timeout_s;         /* For one run. */
    double compile_timeout_s; /* For compiling, and for set-up. */
    double budget_s;          /* The time that a case may spend on tightening its interval. */
    unsigned samples;         /* An exact number of samples; 0 leaves it to the budget. */
    bool cold;                /* No warm-up: only the answer matters. */
    bool untimed;             /* Nobody reads the times, so the caches are left alone. */
    bool roofline;
} sb_policy;

#define SB_POLICY_DEFAULT                                                                          \
    {                                                                                              \
        .timeout_s = 120, .compile_timeout_s = 300, .budget_s = 0.2, .roofline = true              \
    }

/* Every failure ends up in an entry's verdict. The last outputs stay in the entries. */
void sb_measure(sb_contest *contest, const sb_policy *policy);

#endif
