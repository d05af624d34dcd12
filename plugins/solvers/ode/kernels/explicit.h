/* The stages of any explicit Runge-Kutta pair. Its table is constant, so where the loops over the
 * stages are unrolled the compiler drops the zeros and leaves straight-line code.
 *
 * The driver defines `stage_times` and `stage_weights`. The weights have a row for each stage, and
 * then one for the error. Each row is divided by its first entry, which goes with the step instead:
 * that saves a multiplication for every state in every row. */
#include "tasks.h"

#if !IMPLICIT

#define WEIGHT(row, i) stage_weights[(row)*STAGES + (i)]
#define ERROR_SCALE(a) (WEIGHT(STAGES, 0) * (a)->d)

/* The sum of the first `count` slopes, with a row's weights. */
FUNCTION void combine(const tasks *s, const real *k, int row, int count, real *sum)
{
    EACH_STATE sum[j] = s->slope[j];
    EACH_STAGE(i, 1, count)
    {
        if (WEIGHT(row, i) != 0)
            EACH_STATE sum[j] = sum[j] + WEIGHT(row, i) * k[(i - 1) * STATES + j];
    }
}

FUNCTION void take_steps(TAPE tape, const tasks *s, attempt *a)
{
    real k[VECTORS][(STAGES - 1) * STATES];
    EACH_STAGE(i, 1, STAGES)
    {
        EACH_VECTOR
        {
            const real scale = WEIGHT(i, 0) * a[v].d;
            combine(&s[v], k[v], i, i, a[v].u);
            EACH_STATE a[v].u[j] = s[v].y[j] + scale * a[v].u[j];
            slope_at(tape, &s[v], stage_time(&s[v], &a[v], i), a[v].u, &k[v][(i - 1) * STATES]);
        }
    }
    EACH_VECTOR
    {
        combine(&s[v], k[v], STAGES, STAGES, a[v].e);
        EACH_STATE a[v].slope[j] = k[v][(STAGES - 2) * STATES + j];
    }
}

#endif
