/* A first look at every task of an answer: whether it is well formed, and which tasks stand out. */
#ifndef SB_FAMILIES_ODE_SCREEN_H
#define SB_FAMILIES_ODE_SCREEN_H

#include "families/ode/ode.h"

enum { SB_ODE_SUSPECTS = 7 };

typedef struct sb_ode_claims {
    const sb_ode_batch *batch;
    const sb_array *states;
    const int32_t *status, *attempts;
} sb_ode_claims;

typedef struct sb_ode_screening {
    size_t failed, first_failed;
    /* Unless all failed: the first and the last task, those with the extreme counts and sizes, and
     * the one that drifts furthest from a linear conservation law. */
    size_t suspects[SB_ODE_SUSPECTS];
} sb_ode_screening;

/* State j, one of the model's own, at a task's observation. */
static inline double sb_ode_claimed(const sb_ode_claims *claims, size_t task, size_t row, size_t j)
{
    return sb_array_get(claims->states,
                        ((size_t)claims->batch->first_row[task] + row) * claims->states->cols + j);
}

/* The observations before the first that is not finite. */
size_t sb_ode_rows_claimed(const sb_ode_claims *claims, size_t task);

/* Makes the verdict SB_WRONG if the answer breaks the contract. */
sb_ode_screening sb_ode_screen(const sb_ode_claims *claims, sb_verdict *verdict);

/* Keeps the first of the worst findings. */
SB_PRINTF(3, 4) void sb_ode_find(sb_verdict *verdict, sb_outcome outcome, const char *format, ...);

#endif
