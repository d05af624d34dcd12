/* The methods that need no Jacobian: Broyden's in two forms, Klement's, and DF-SANE. They
 * trade cheap iterations for many of them, and are here to be compared with the published ones. */
#include "equations.h"

/* The multiple of the identity with which the inverse Jacobian's estimate H begins. */
FUNCTION real first_inverse(const real *x, const real *f)
{
    const real size = r_sqrt(inner(f, f));
    return where(lt(size, REAL(1e-5)), REAL(1),
                 r_max(r_sqrt(inner(x, x)), REAL(1)) / (LIT(2) * size));
}

/* Broyden's good update (1965), H += u v' with v = H' s and u = (s - H y) / (v . y). From H f for
 * the new f, it gives u and replaces s by the next step. H y is H f + s, since s was -H f. */
FUNCTION void broyden_update(real *move, const real *hf, const real *v, const real *f,
                             const real *change, real *u)
{
    const real factor = LIT(-1) / inner(v, change), vf = inner(v, f);
    EACH_UNKNOWN (k)
        u[k] = factor * hf[k];
    EACH_UNKNOWN (k)
        move[k] = -hf[k] - u[k] * vf;
}

FUNCTION void broyden(TAPE tape, search *s)
{
    real h[N * N], f[N], move[N], change[N], hf[N], u[N], v[N];
    residual(tape, s->x, f);
    const real diagonal = first_inverse(s->x, f);
    EACH_UNKNOWN (i)
        EACH_UNKNOWN (k)
            h[i * N + k] = i == k ? diagonal : REAL(0);
    EACH_UNKNOWN (k)
        move[k] = -diagonal * f[k];
    for (i32 done = 0; goes_on(tape, s, f, done); done++) {
        advance(tape, s, move, f, change);
        EACH_UNKNOWN (k)
            v[k] = REAL(0);
        EACH_UNKNOWN (i)
            hf[i] = inner(h + i * N, f);
        EACH_UNKNOWN (i)
            EACH_UNKNOWN (k)
                v[k] += move[i] * h[i * N + k];
        broyden_update(move, hf, v, f, change, u);
        EACH_UNKNOWN (i)
            EACH_UNKNOWN (k)
                h[i * N + k] += u[i] * v[k];
    }
}

/* H is its first estimate plus the last PAIRS updates. */
enum { PAIRS = 27 };

FUNCTION void limited_broyden(TAPE tape, search *s)
{
    real us[PAIRS * N], vs[PAIRS * N], f[N], move[N], change[N], hy[N], v[N];
    residual(tape, s->x, f);
    const real diagonal = first_inverse(s->x, f);
    for (i32 done = 0; goes_on(tape, s, f, done); done++) {
        const int pairs = done < PAIRS ? done : PAIRS, newest = done % PAIRS;
        EACH_UNKNOWN (k)
            move[k] = -diagonal * f[k];
        for (int i = 0; i < pairs; i++) {
            const real vf = inner(vs + i * N, f);
            EACH_UNKNOWN (k)
                move[k] -= us[i * N + k] * vf;
        }
        advance(tape, s, move, f, change);

        /* The oldest pair leaves first, so that the new H meets the secant condition. */
        EACH_UNKNOWN (k)
            hy[k] = diagonal * change[k];
        EACH_UNKNOWN (k)
            v[k] = diagonal * move[k];
        for (int i = 0; i < pairs; i++) {
            if (i == newest)
                continue;
            const real vy = inner(vs + i * N, change), um = inner(us + i * N, move);
            EACH_UNKNOWN (k)
                hy[k] += us[i * N + k] * vy;
            EACH_UNKNOWN (k)
                v[k] += vs[i * N + k] * um;
        }
        const real factor = LIT(1) / inner(v, change);
        EACH_UNKNOWN (k)
            us[newest * N + k] = factor * (move[k] - hy[k]);
        EACH_UNKNOWN (k)
            vs[newest * N + k] = v[k];
    }
}

/* Klement (2014) on a diagonal estimate of J, where his update is the secant rule. */
FUNCTION void klement(TAPE tape, search *s)
{
    real diagonal[N], f[N], move[N], change[N];
    residual(tape, s->x, f);
    EACH_UNKNOWN (k)
        diagonal[k] = REAL(1);
    for (i32 done = 0; goes_on(tape, s, f, done); done++) {
        EACH_UNKNOWN (k)
            move[k] = -f[k] / diagonal[k];
        advance(tape, s, move, f, change);
        mask singular = mask_if(0);
        EACH_UNKNOWN (k)
            diagonal[k] = where(eq(move[k], REAL(0)), diagonal[k], change[k] / move[k]);
        EACH_UNKNOWN (k)
            singular = singular | eq(diagonal[k], REAL(0));
        EACH_UNKNOWN (k)
            diagonal[k] = where(singular, REAL(1), diagonal[k]);
    }
}

/* DF-SANE (La Cruz, Martinez and Raydan, 2006). The merit is |f|^2. */
enum { HISTORY = 10, MOST_TRIALS = 200 };

/* Tries x + a d and x - a d in turn, each with its own a, for a merit that is enough below the
 * ceiling. Moves x and f there, and gives the step as a multiple of d. */
FUNCTION real search_both_ways(TAPE tape, search *s, const real *d, real *f, real ceiling)
{
    const real merit = inner(f, f);
    real a = REAL(1), other_a = REAL(1), taken = REAL(0);
    mask seeking = s->busy;
    for (int trials = 0; trials < MOST_TRIALS && any_lane(seeking); trials++) {
        real trial[POINT], trial_f[N];
        const real factor = trials % 2 ? -a : a;
        probe(tape, s, factor, d, trial, trial_f);
        const real found = inner(trial_f, trial_f);
        const mask accepted = seeking & le(found, ceiling - LIT(1e-4) * a * a * merit);
        copy_where(accepted, s->x, trial);
        copy_where(accepted, f, trial_f);
        taken = where(accepted, factor, taken);
        seeking = seeking & mask_not(accepted);

        const real shorter = a * a * merit / (found + (LIT(2) * a - LIT(1)) * merit);
        const real next = other_a;
        other_a = bounded(shorter, LIT(0.1) * a, LIT(0.5) * a);
        a = next;
    }
    stop(s, seeking, STALLED);
    return taken;
}

FUNCTION void dfsane(TAPE tape, search *s)
{
    real f[N], change[N], d[N], history[HISTORY], sigma = REAL(1);
    residual(tape, s->x, f);
    const real first_merit = inner(f, f);
    UNROLL for (int i = 0; i < HISTORY; i++) history[i] = first_merit;
    for (i32 done = 0; goes_on(tape, s, f, done); done++) {
        real worst = history[0];
        UNROLL for (int i = 1; i < HISTORY; i++) worst = r_max(history[i], worst);
        const scalar count = (scalar)(done + 1);
        sigma = r_copysign(bounded(r_abs(sigma), REAL(1e-10), REAL(1e10)), sigma);
        EACH_UNKNOWN (k)
            d[k] = -sigma * f[k];
        EACH_UNKNOWN (k)
            change[k] = f[k];
        const real taken = search_both_ways(tape, s, d, f, worst + first_merit / (count * count));
        EACH_UNKNOWN (k)
            change[k] = f[k] - change[k];
        sigma = taken * inner(d, d) / inner(d, change);
        UNROLL for (int i = HISTORY - 1; i > 0; i--) history[i] = history[i - 1];
        history[0] = inner(f, f);
    }
}
