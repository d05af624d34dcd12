/* A task's agenda and switches as one list of events. Tasks with equal lists share one. */
#ifndef SB_FAMILIES_ODE_SCHEDULE_H
#define SB_FAMILIES_ODE_SCHEDULE_H

#include "families/ode/ode.h"

typedef struct sb_ode_scheduler sb_ode_scheduler;

/* It appends to `events`, a GArray of sb_ode_event, and adds held states to `layout`. */
sb_ode_scheduler *sb_ode_scheduler_new(const sb_ode_model *model, sb_type precision, GArray *events,
                                       sb_ode_layout *layout);
void sb_ode_scheduler_free(sb_ode_scheduler *scheduler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sb_ode_scheduler, sb_ode_scheduler_free)

typedef struct sb_ode_scheduled {
    int32_t first_event;
    size_t observations;
    double t0;
} sb_ode_scheduled;

/* Finds or adds the events of a task. */
sb_status sb_ode_schedule(sb_ode_scheduler *scheduler, size_t task, const double *p,
                          sb_ode_scheduled *scheduled, sb_error *err);

#endif
