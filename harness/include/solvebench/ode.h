/* The ode family's part of the plugin ABI: what its arrays of integers may hold. */
#ifndef SOLVEBENCH_ODE_H
#define SOLVEBENCH_ODE_H

/* The output "status". Any other value makes the answer wrong. */
typedef enum sb_ode_status {
    SB_ODE_OK = 0,             /* Every observation was recorded. */
    SB_ODE_MAX_STEPS = 1,      /* The setting "max_steps" ran out. */
    SB_ODE_STEP_UNDERFLOW = 2, /* The step fell to 16 epsilon times t. */
    SB_ODE_NOT_FINITE = 3      /* A state or the right-hand side is infinite or NaN. */
} sb_ode_status;

/* The input "event_actions". A value from 0 up is a dose into that state. */
enum {
    SB_ODE_OBSERVE = -1, /* Record the states in the task's next row of "states". */
    SB_ODE_END = -2      /* The task is done. It has the time of the event before it. */
};

/* The input "parameter_scales": how a parameter varies over the batch. */
typedef enum sb_ode_scale {
    SB_ODE_CONSTANT = 0,
    SB_ODE_LINEAR = 1,
    SB_ODE_LOGARITHMIC = 2 /* None of its values is zero or negative. */
} sb_ode_scale;

#endif
