/* Putting a plan's steps in a new order. Any order gives the same bounds. */
#ifndef SB_SOLVERS_INTERVAL_ORDER_H
#define SB_SOLVERS_INTERVAL_ORDER_H

#include "solvers/interval/plan.h"

#define SB_WAITING UINT32_MAX

typedef struct sb_ordering {
    const sb_plan *plan;
    sb_plan_step *ordered;
    uint32_t *moved_to; /* Each old step's new place, or SB_WAITING. */
    uint32_t placed;
} sb_ordering;

sb_ordering sb_order_begin(const sb_plan *plan);
/* Its operands must have been placed. */
void sb_order_place(sb_ordering *o, uint32_t index);
/* Returns the new plan. */
sb_plan sb_order_end(const sb_ordering *o);

typedef struct sb_usage {
    uint32_t first, count; /* Its part of the list of readers. */
    uint32_t left;         /* The readings still to come. */
} sb_usage;

/* Fills in `uses`, which starts as zeros, and returns the list of readers. Free it with g_free. */
uint32_t *sb_plan_list_readers(const sb_plan *plan, sb_usage *uses);

#endif
