/* The stages of any stiffly accurate Rosenbrock method: one Jacobian and one factorisation for each
 * attempt, and then a linear solve for each stage, with no iteration that lanes could leave at
 * different times.
 *
 * The driver defines INVERSE_GAMMA, AUTONOMOUS, and the table as steppers.h describes it:
 * `stage_times`, `stage_weights` (a), `stage_memory` (c) and `stage_by_time`. */
#include "lu.h"

#if IMPLICIT

#define WEIGHT(row, i) stage_weights[(row)*STAGES + (i)]
#define MEMORY(row, i) stage_memory[(row)*STAGES + (i)]
#define ERROR_SCALE(a) REAL(1)

/* What the stages of one attempt share. */
typedef struct {
    factors m;
    real rate; /* 1 / d */
    real slope[STATES], k[STAGES][STATES];
} stages;

FUNCTION void linearise(TAPE tape, const tasks *s, const attempt *a, stages *g)
{
    real in[ARGUMENTS];
    gather_arguments(s, s->t, s->y, in);
    rhs(tape, in, g->slope);
    jacobian(tape, in, g->m.entry);
    g->rate = LIT(1) / a->d;
    factorise(&g->m, INVERSE_GAMMA * g->rate);
}

FUNCTION void take_stage(TAPE tape, const tasks *s, attempt *a, stages *g, int stage)
{
    /* A stage at time 0 is at the start, whose slope is known. */
    if (stage_times[stage] != 0) {
        EACH_STATE a->u[j] = s->y[j];
        EACH_STAGE(i, 0, stage)
        {
            if (WEIGHT(stage, i) != 0)
                EACH_STATE a->u[j] = r_fma(splat(WEIGHT(stage, i)), g->k[i][j], a->u[j]);
        }
        slope_at(tape, s, stage_time(s, a, stage), a->u, a->e);
    } else {
        EACH_STATE a->e[j] = g->slope[j];
    }
    if (stage > 0) {
        real memory[STATES];
        EACH_STATE memory[j] = MEMORY(stage, 0) * g->k[0][j];
        EACH_STAGE(i, 1, stage)
        {
            EACH_STATE memory[j] = r_fma(splat(MEMORY(stage, i)), g->k[i][j], memory[j]);
        }
        EACH_STATE a->e[j] = r_fma(g->rate, memory[j], a->e[j]);
    }
    if (!AUTONOMOUS && stage_by_time[stage] != 0)
        EACH_STATE a->e[j] = r_fma(stage_by_time[stage] * a->d, BY_TIME(&g->m, j), a->e[j]);
    solve(&g->m, a->e);
    EACH_STATE g->k[stage][j] = a->e[j];
}

FUNCTION void take_steps(TAPE tape, const tasks *s, attempt *a)
{
    stages g[VECTORS];
    EACH_VECTOR linearise(tape, &s[v], &a[v], &g[v]);
    EACH_STAGE(stage, 0, STAGES)
    {
        EACH_VECTOR take_stage(tape, &s[v], &a[v], &g[v], stage);
    }
    EACH_VECTOR EACH_STATE a[v].u[j] = a[v].u[j] + a[v].e[j];
}

#endif
