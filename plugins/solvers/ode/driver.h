/* What the parts of the ode driver share. */
#ifndef SB_SOLVERS_ODE_DRIVER_H
#define SB_SOLVERS_ODE_DRIVER_H

#include "device/driver.h"
#include "solvers/ode/fit.h"
#include "solvers/ode/steppers.h"

/* The rows of the driver's table. */
enum { SB_ODE_NESTED, SB_ODE_FLAT, SB_ODE_SORTED, SB_ODE_ORACLE, SB_ODE_QUEUE };

enum { SB_ODE_BUCKETS = 512, SB_ODE_INPUTS = 8 };

typedef struct sb_ode_job {
    unsigned width; /* The tasks that one work item holds. */
    unsigned group; /* Of work items, or 0 for the device's choice. */
    const sb_ode_stepper *stepper;
    double attempt_flops; /* Of the stages. Control of the step counts as nothing. */
    sb_buffer *inputs[SB_ODE_INPUTS], *states, *status, *attempts, *counter;
    sb_buffer *order;
    bool ordered; /* The last run followed `order`. */

    /* For `sorted`. */
    sb_ode_fit fit;
    int32_t pilot_tasks[SB_ODE_PILOT];
    sb_buffer *pilot, *pilot_attempts, *columns, *model, *buckets, *ranks, *counts, *starts;
    double pilot_s;

    /* Only the first run, which warms up, keeps the counts that utilisation needs. */
    bool reported;
    sb_buffer *tally, *passes;
    int32_t *first_tally;
} sb_ode_job;

/* Writes the model, the stepper's table and the kernels, and sets the fields that follow from them.
 */
void sb_ode_write_program(sb_job *job);
/* Of the right-hand side, in one attempt. */
unsigned sb_ode_evaluations(const sb_ode_stepper *stepper);

/* Solves `count` tasks: those that `order` lists, or the first if it is NULL. */
void sb_ode_launch(sb_job *job, const sb_buffer *order, uint64_t count, bool queue);
uint64_t sb_ode_work_items(const sb_job *job, uint64_t count, bool queue);

/* These fill `order`: by the attempts of an earlier run, and by those that a pilot predicts. */
void sb_ode_order_by_oracle(sb_job *job);
void sb_ode_prepare_pilot(sb_job *job);
void sb_ode_order_by_pilot(sb_job *job);

void sb_ode_prepare_metrics(sb_job *job);
/* Needs the outputs on the host. */
void sb_ode_report_metrics(sb_job *job);

/* Zeroed memory on the host, or NULL with the job failed. Free it with g_free. */
void *sb_ode_allocate(sb_job *job, size_t count, size_t bytes);

#endif
