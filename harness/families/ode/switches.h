/* A switch is a time at which the right-hand side changes branch whatever the states are: where a
 * comparison, min, max, abs, atan2 or floor of the time and the parameters alone has its jump or
 * its corner. They are found by interval arithmetic, so that a short pulse cannot lie between two
 * samples. */
#ifndef SB_FAMILIES_ODE_SWITCHES_H
#define SB_FAMILIES_ODE_SWITCHES_H

#include "families/ode/ode.h"

typedef struct sb_ode_switches sb_ode_switches;

/* Leaves *switches NULL if the model has no such branch and no floor. */
sb_status sb_ode_switches_new(const sb_ode_model *model, sb_ode_switches **switches, sb_error *err);
void sb_ode_switches_free(sb_ode_switches *switches);

/* Whether a parameter moves a switch or changes a floor. `switches` may be NULL. */
bool sb_ode_switches_read(const sb_ode_switches *switches, uint32_t parameter);

/* In time elapsed. Between `before` and `after`, rounding may choose either side. */
typedef struct sb_ode_switch {
    double time, before, after;
} sb_ode_switch;

/* A task, from t0 for a time `length`, as a backend with this machine epsilon will solve it. */
typedef struct sb_ode_course {
    const double *p;
    double t0, length, epsilon;
} sb_ode_course;

/* The task's sb_ode_switch in order, which the next call replaces. NULL if there are more than a
 * task could take steps for. */
const GArray *sb_ode_switches_find(sb_ode_switches *switches, const sb_ode_course *course);
/* The value of each floor at a time elapsed, in the course that was last given. */
void sb_ode_switches_floors(sb_ode_switches *switches, double elapsed, double *floors);

#endif
