/* What the user asks of one task, from the problem file and the event table, in the model's time.
 */
#ifndef SB_FAMILIES_ODE_AGENDA_H
#define SB_FAMILIES_ODE_AGENDA_H

#include "families/ode/ode.h"

typedef struct sb_ode_entry {
    double time;
    int32_t state; /* Of a dose, from 0; or SB_ODE_OBSERVE. */
    double amount, duration;
    /* Its time is a sum, so rounding must not decide whether it precedes an observation. */
    bool computed;
} sb_ode_entry;

typedef struct sb_ode_agenda {
    double t0;
    GArray *ordered; /* sb_ode_entry, in the order in which they apply. */
    GArray *loose;   /* More doses, in no order. Each follows the ordered entries of its time. */
    size_t observations;

    /* The reader's own. */
    const sb_ode_model *model;
    bool varies; /* From task to task. */
    GArray *observe, *doses, *lags;
} sb_ode_agenda;

sb_ode_agenda *sb_ode_agenda_new(const sb_ode_model *model);
void sb_ode_agenda_free(sb_ode_agenda *agenda);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sb_ode_agenda, sb_ode_agenda_free)

/* Reads a task's. `p` is NULL for the nominal parameters. */
sb_status sb_ode_agenda_read(sb_ode_agenda *agenda, size_t task, const double *p, sb_error *err);

/* The direction of time, 1 or -1, by the nominal t0 and observations. */
sb_status sb_ode_direction(const sb_ode_model *model, double *direction, sb_error *err);

#endif
