/* What a work item holds of its tasks, and how it evaluates their model.
 *
 * One attempt is a single chain of dependent operations, which leaves a CPU's pipelines idle. So a
 * work item there takes VECTORS vectors through each stage together. HELD states follow the STATES
 * that move: they have no slope, so only a dose changes them, and the stages pass them by.
 *
 * The driver defines those three, PARAMETERS, CONSTANTS, IMPLICIT, STAGES, UNROLLED,
 * UNROLLED_STAGES, `stage_times`, and the functions `constants`, `rhs` and `jacobian`. */

#define WIDTH (VECTORS * LANES)
#define AT_LEAST_1(n) ((n) > 0 ? (n) : 1)

#if UNROLLED
#define UNROLL_STATES UNROLL
#else
#define UNROLL_STATES NO_UNROLL
#endif
#if UNROLLED_STAGES
#define UNROLL_STAGES UNROLL
#else
#define UNROLL_STAGES NO_UNROLL
#endif
#define EACH(i, from, to) UNROLL_STATES for (int i = (from); i < (to); i++)
#define EACH_STATE EACH(j, 0, STATES)
#define EACH_STORED EACH(j, 0, STATES + HELD)
#define EACH_STAGE(i, from, to) UNROLL_STAGES for (int i = (from); i < (to); i++)
#define EACH_VECTOR UNROLL for (int v = 0; v < VECTORS; v++)

typedef struct {
    real y[STATES + HELD];
    real slope[STATES];            /* At (t, y). Only an explicit stepper keeps it. */
    real c[AT_LEAST_1(CONSTANTS)]; /* What depends on the parameters alone. */
    real t, h, stop;
    real ideal;         /* The step that the last accepted attempt should have had. */
    real error;         /* Of the last attempt: the square of its weighted norm. */
    real origin, taken; /* With a fixed step, t is origin + taken h. */
    integer attempts;
    mask running; /* On the way to a stop. */
} tasks;

typedef struct {
    real d, end; /* Its length, and the time that it reaches. */
    mask landing;
    real u[STATES], e[STATES]; /* The candidate, and its error estimate over ERROR_SCALE. */
    real slope[STATES];        /* At (end, u). */
} attempt;

typedef struct {
    scalar rtol, atol;
    i32 max_steps;
} tolerances;

#define ARGUMENTS (1 + STATES + HELD + CONSTANTS)

FUNCTION void gather_arguments(const tasks *s, real t, const real *y, real *in)
{
    in[0] = t;
    EACH_STATE in[1 + j] = y[j];
    EACH(j, STATES, STATES + HELD) in[1 + j] = s->y[j];
    EACH(i, 0, CONSTANTS) in[1 + STATES + HELD + i] = s->c[i];
}

FUNCTION void slope_at(TAPE tape, const tasks *s, real t, const real *y, real *slope)
{
    real in[ARGUMENTS];
    gather_arguments(s, t, y, in);
    rhs(tape, in, slope);
}

FUNCTION real stage_time(const tasks *s, const attempt *a, int stage)
{
    return stage_times[stage] == 1 ? a->end : s->t + stage_times[stage] * a->d;
}
