/* What odeint.c hands to the code that it compiles: a task's way to its next stop. */
#include <stdint.h>

typedef struct stretch {
    double t, h, stop, *y;
    double *slope; /* At t and y, unless `restart` is set. */
    const double *constants;
    double rtol, atol;
    int64_t attempts, max_steps, evaluations;
    int restart;
} stretch;

/* Returns an sb_ode_status. */
typedef int integrator(stretch *way);
