/* How cases are measured. */
#ifndef SB_RUN_POLICY_H
#define SB_RUN_POLICY_H

#include "run/protocol.h"

#include <stddef.h>

typedef struct sb_policy {
    double timeout_s;         /* For one run. */
    double compile_timeout_s; /* For compiling, and for set-up. */
    double budget_s;          /* The time that a case may spend on tightening its interval. */
    unsigned samples;         /* An exact number of samples; 0 leaves it to the budget. */
    bool cold;                /* No warm-up: only the answer matters. */
    bool untimed; /* Nobody reads the times, so the caches are left alone and no energy is taken. */
    bool roofline;
    size_t pairs; /* Under --against, those of the whole plan; otherwise 0. */
} sb_policy;

#define SB_POLICY_DEFAULT                                                                          \
    {                                                                                              \
        .timeout_s = 120, .compile_timeout_s = 300, .budget_s = 0.2, .roofline = true              \
    }

/* The set of sb_step that makes a whole sample. */
static inline unsigned sb_policy_steps(const sb_policy *policy)
{
    return SB_ALL_STEPS & ~(policy->untimed ? 1U << SB_STEP_FLUSH : 0);
}

#endif
