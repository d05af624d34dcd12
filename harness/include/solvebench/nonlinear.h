/* The nonlinear family's part of the plugin ABI. */
#ifndef SOLVEBENCH_NONLINEAR_H
#define SOLVEBENCH_NONLINEAR_H

/* The feature of a method that minimises a sum of squares. Such a case has the setting
 * "least_squares", and may have more residuals than unknowns. */
#define SB_NONLINEAR_LEAST_SQUARES "least-squares"

/* Any other value makes the answer wrong. */
typedef enum sb_nonlinear_status {
    SB_NONLINEAR_SOLVED = 0,         /* x meets the setting "tolerance" or "relative_tolerance". */
    SB_NONLINEAR_MAX_ITERATIONS = 1, /* The setting "max_iterations" ran out. */
    SB_NONLINEAR_SINGULAR = 2,       /* The Jacobian, or its estimate, gave no finite step. */
    SB_NONLINEAR_NOT_FINITE = 3,     /* The residual is infinite or NaN. */
    SB_NONLINEAR_STALLED = 4         /* No step that the method can take makes progress. */
} sb_nonlinear_status;

#endif
