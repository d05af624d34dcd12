/* Levenberg-Marquardt with geodesic acceleration and bold acceptance (Transtrum and Sethna, 2012),
 * for square systems. It solves the normal equations, which keep the Jacobian's band. */
#include "jacobian.h"

enum {
    NORMAL_BAND = AT_MOST(N - 1, LOWER + UPPER),
    NORMAL_STRIDE = BAND_STRIDE(NORMAL_BAND, NORMAL_BAND),
    NORMAL_ENTRIES = BAND_ENTRIES(NORMAL_BAND, NORMAL_BAND)
};

#define PROBE_LENGTH LIT(0.1)

/* Raises `scales` to the diagonal of J' J, and forms J' J + damping * diag(scales). */
OUTLINED void form_normal(const real *j, real damping, real *scales, real *normal)
{
    for (int at = 0; at < NORMAL_ENTRIES && NORMAL_BAND < N - 1; at++)
        normal[at] = REAL(0);
    EACH_LINE (a) {
        for (int b = AT_LEAST(0, a - NORMAL_BAND); b <= a; b++) {
            real sum = REAL(0);
            for (int i = AT_LEAST(0, a - UPPER); i < AT_MOST(N, b + LOWER + 1); i++)
                sum += j[i * STRIDE + a] * j[i * STRIDE + b];
            normal[a * NORMAL_STRIDE + b] = normal[b * NORMAL_STRIDE + a] = sum;
        }
        scales[a] = r_max(normal[a * NORMAL_STRIDE + a], scales[a]);
        normal[a * NORMAL_STRIDE + a] += damping * scales[a];
    }
}

/* `velocity` and `acceleration` hold the negatives of the paper's v and a. */
FUNCTION void levenberg_marquardt(TAPE tape, search *s)
{
    real f[F_AND_J], normal[NORMAL_ENTRIES], scales[N], velocity[N], accepted_velocity[N];
    real acceleration[N], bend[N], move[N], trial[POINT], trial_f[N];
    const real *j = f + N;
    integer pivots[N];
    real damping = REAL(1);
    EACH_LATE (k)
        scales[k] = REAL(1e-8);
    EACH_LATE (k)
        accepted_velocity[k] = REAL(0);
    for (i32 done = 0;; done++) {
        linearise(tape, s->x, f);
        if (!goes_on(tape, s, f, done))
            break;
        form_normal(j, damping, scales, normal);
        lu_factor(normal, pivots, NORMAL_BAND, NORMAL_BAND);
        multiply_transposed(j, f, velocity);
        lu_solve(normal, pivots, NORMAL_BAND, NORMAL_BAND, velocity);

        probe(tape, s, splat(-PROBE_LENGTH), velocity, trial, trial_f);
        multiply(j, velocity, bend);
        EACH_LATE (k)
            bend[k] = 2 / PROBE_LENGTH * ((trial_f[k] - f[k]) * (1 / PROBE_LENGTH) + bend[k]);
        multiply_transposed(j, bend, acceleration);
        lu_solve(normal, pivots, NORMAL_BAND, NORMAL_BAND, acceleration);

        /* So short a step has no curvature to correct, and the difference above is all rounding. */
        const real vv = inner(velocity, velocity);
        const mask straight = le(vv, LIT(1e4) * EPSILON * EPSILON * LIT(1e4) * inner(s->x, s->x));
        EACH_LATE (k)
            move[k] = velocity[k] + where(straight, REAL(0), LIT(0.5) * acceleration[k]);
        const mask gentle =
            straight | le(LIT(4) * inner(acceleration, acceleration), LIT(0.75 * 0.75) * vv);
        probe(tape, s, REAL(-1), move, trial, trial_f);

        const real cosine =
            r_gate(inner(velocity, accepted_velocity),
                   LIT(1) / r_sqrt(vv * inner(accepted_velocity, accepted_velocity)));
        /* A step downhill is always taken, even if it turns back. */
        const real turn = LIT(1) - r_max(cosine, REAL(0)), boldness = turn * turn;
        const mask accepted =
            s->busy & gentle & le(boldness * inner(trial_f, trial_f), inner(f, f));
        mask moved = mask_if(0);
        EACH_LATE (k)
            moved = moved | ne(trial[k], s->x[k]);
        copy_where(accepted, s->x, trial);
        copy_where(accepted, accepted_velocity, velocity);
        damping = where(accepted, r_max(damping * LIT(1.0 / 3), splat(SMALLEST_NORMAL)),
                        damping * LIT(2));
        stop(s, mask_not(moved) | gt(damping, REAL(1e30)), STALLED);
    }
}
