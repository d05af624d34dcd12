/* A stepper is a table of coefficients. One kernel reads all the explicit ones, and another all the
 * linearly implicit (Rosenbrock) ones. With step d, stage i is evaluated at t + times[i] d.
 *
 * Explicit: k[i] = f(y + d sum a[i][j] k[j]). The last stage's point is the result, so its slope is
 * the first of the next step. The error estimate is d sum error[j] k[j].
 *
 * Rosenbrock, in the form of Hairer and Wanner, Solving Ordinary Differential Equations II, IV.7:
 *
 *     (I / (gamma d) - df/dy) k[i] =
 *         f(y + sum a[i][j] k[j]) + sum c[i][j] k[j] / d + by_time[i] d df/dt
 *
 * All are stiffly accurate: the result is the last point plus the last k, which is also the error
 * estimate. */
#ifndef SB_SOLVERS_ODE_STEPPERS_H
#define SB_SOLVERS_ODE_STEPPERS_H

#include <stdbool.h>

enum { SB_ODE_MOST_STAGES = 17 };

/* How the next step follows from the error of the last. */
typedef struct sb_ode_control {
    double safety;      /* The share of the longest acceptable step that is proposed. */
    double most_growth; /* From one step to the next. */
    double trend;       /* The share of a shrinking that is expected to go on. */
    bool rough_norm;    /* Tolerances are held to 6%, which spares a division for each state. */
} sb_ode_control;

typedef struct sb_ode_stepper {
    const char *name;
    unsigned stages, order;
    sb_ode_control control;
    double gamma; /* 0 if it is explicit. */
    double times[SB_ODE_MOST_STAGES];
    double a[SB_ODE_MOST_STAGES][SB_ODE_MOST_STAGES];
    double error[SB_ODE_MOST_STAGES];
    double c[SB_ODE_MOST_STAGES][SB_ODE_MOST_STAGES];
    double by_time[SB_ODE_MOST_STAGES];
} sb_ode_stepper;

enum { SB_ODE_DOPRI5, SB_ODE_TSIT5, SB_ODE_VERN9, SB_ODE_RODAS3, SB_ODE_RODAS5P, SB_ODE_STEPPERS };

/* Each estimates the error of a solution whose order is one less than its own. */
extern const sb_ode_stepper sb_ode_steppers[SB_ODE_STEPPERS];

#endif
