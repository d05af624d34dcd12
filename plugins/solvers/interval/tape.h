/* A plan as a tape, for the interpreters. kernels/steps.h gives its format. */
#ifndef SB_SOLVERS_INTERVAL_TAPE_H
#define SB_SOLVERS_INTERVAL_TAPE_H

#include "device/driver.h"
#include "solvers/interval/plan.h"

enum { SB_TAPE_GROUP = 128 }; /* The work items in a group of a GPU's interpreters. */

typedef struct sb_plan_tape {
    sb_buffer *words, *constants;
} sb_plan_tape;

/* Chooses how many work items of a group share a box, puts the plan in rounds of that many steps,
 * and gives it slots. The group's boxes divide `near_values` slots of shared memory among them,
 * which get `near_share` of the accesses. Returns the team's size. */
uint32_t sb_plan_form_team(sb_plan *plan, uint32_t near_values, double *near_share);

/* The plan must have its slots. */
sb_plan_tape sb_plan_upload(sb_job *job, const sb_plan *plan);

/* A buffer of these numbers, in the case's precision. */
sb_buffer *sb_upload_scalars(sb_job *job, const double *values, size_t count);

#endif
