/* The residual of a square system, and the stopping rule of the methods that work from it alone.
 *
 * With the user's tolerance, that rule is max|f| <= tolerance. Without one, the same test only says
 * when to try that of roots.h, which costs an evaluation. Units may keep it from ever holding, so
 * that is also tried now and then, and once at the end.
 *
 * The driver defines `residual_graph`. */
#include "roots.h"

enum { LOOK_EVERY = 16, MOST_DOUBTS = 32 };

/* Where the absolute test holds as well, less is asked of the relative one. */
#define LOOSE_TOLERANCE BY_PRECISION(LIT(1e-9), LIT(1e-5))
#define NEARLY_ZERO BY_PRECISION(LIT(1e-3), LIT(5e-2))

/* The user's unknowns and parameters, from a point of a search. */
FUNCTION void unscale(const real *point, real *x)
{
    EACH_LATE (k)
        x[k] = SCALED ? point[k] * point[UNITS + k] : point[k];
    copy_constants(x, point, INPUTS);
}

#if SCALED
OUTLINED void residual(TAPE tape, const real *point, real *f)
{
    real x[INPUTS];
    unscale(point, x);
    residual_graph(tape, x, f);
    EACH_LATE (i)
        f[i] *= point[WEIGHTS + i];
}
#elif N <= 16
#define residual residual_graph
#else
/* A program has several calls, and a large system gains nothing from a copy at each. */
OUTLINED void residual(TAPE tape, const real *point, real *f)
{
    residual_graph(tape, point, f);
}
#endif

/* How far the user's x is from being an answer. */
OUTLINED real misfit(TAPE tape, const real *x)
{
    real f[N];
    residual_graph(tape, x, f);
    return largest(f);
}

#if RELATIVE
/* Tests a point, and rounds its unknowns to 0 where that makes it a root. */
OUTLINED mask test_point(TAPE tape, real *point, const real *nearly_zero, mask lanes, real fraction)
{
    real x[INPUTS], rounded[INPUTS];
    unscale(point, x);
    EACH_LATE (k)
        rounded[k] = where(le(r_abs(point[k]), nearly_zero[k]), REAL(0), x[k]);
    const mask found = accept_root(tape, x, rounded, lanes, fraction);
    EACH_LATE (k)
        point[k] = where(found & eq(x[k], REAL(0)), REAL(0), point[k]);
    return found;
}

/* The call gets copies, so that the search itself can stay in registers. */
FUNCTION mask look_for_root(TAPE tape, search *s, mask lanes, mask small)
{
    real point[POINT], nearly_zero[N];
    EACH_LATE (k) {
        point[k] = s->x[k];
        nearly_zero[k] = where(small, NEARLY_ZERO * r_abs(s->start[k]), REAL(0));
    }
    copy_constants(point, s->x, POINT);
    const real fraction =
        where(small & mask_if(!SCALED), splat(LOOSE_TOLERANCE), splat(RELATIVE_TOLERANCE));
    const mask found = test_point(tape, point, nearly_zero, lanes, fraction);
    copy_where(found, s->x, point);
    return found;
}
#endif

/* Tests f, the residual at the x that will be returned. Says whether any lane goes on to another
 * iteration, after `done` of them. */
FUNCTION int goes_on(TAPE tape, search *s, const real *f, i32 done)
{
    const real size = largest(f);
    const mask small = s->busy & le(size, splat(s->tolerance));
#if RELATIVE
    if (done == 1) {
        EACH_LATE (k)
            s->start[k] = where(eq(s->start[k], REAL(0)), s->x[k], s->start[k]);
    }
    const mask due = done % LOOK_EVERY == LOOK_EVERY - 1 ? s->busy : small;
    if (any_lane(due)) {
        stop(s, look_for_root(tape, s, due, small), SOLVED);
        /* The absolute test is grounds for a claim too, and the verifier then decides. */
        s->doubts = i_count(s->doubts, small & mask_if(!SCALED));
        stop(s, small & i_ge(s->doubts, i_splat(MOST_DOUBTS)), SOLVED);
    }
#else
    stop(s, small, SOLVED);
#endif
    stop(s, mask_not(is_finite(size)), NOT_FINITE);
    if (!any_lane(s->busy) || done >= s->limit)
        return 0;
    s->iterations = i_count(s->iterations, s->busy);
    return 1;
}

/* A method that has given up may have done so at a root. */
FUNCTION void take_last_look(TAPE tape, search *s, mask valid)
{
#if RELATIVE
    const mask failed = valid & i_ne(s->status, i_splat(SOLVED));
    if (!any_lane(failed))
        return;
    real x[INPUTS];
    unscale(s->x, x);
    const mask small = SCALED ? mask_if(1) : le(misfit(tape, x), splat(s->tolerance));
    const mask found = look_for_root(tape, s, failed, small) | (failed & small & mask_if(!SCALED));
    s->status = i_where(found, i_splat(SOLVED), s->status);
#endif
}

/* Evaluates f at trial = x + factor * direction. trial has room for a whole point. */
FUNCTION void probe(TAPE tape, const search *s, real factor, const real *direction, real *trial,
                    real *f)
{
    EACH_LATE (k)
        trial[k] = s->x[k] + factor * direction[k];
    copy_constants(trial, s->x, POINT);
    residual(tape, trial, f);
}

/* Takes the whole of a step, if it is finite, and gives the change in f. */
FUNCTION void advance(TAPE tape, search *s, const real *move, real *f, real *change)
{
    stop(s, mask_not(all_finite(move)), SINGULAR);
    EACH_UNKNOWN (k)
        s->x[k] = where(s->busy, s->x[k] + move[k], s->x[k]);
    EACH_UNKNOWN (k)
        change[k] = f[k];
    residual(tape, s->x, f);
    EACH_UNKNOWN (k)
        change[k] = f[k] - change[k];
}

/* Defines the stage `run_METHOD`, for a method that stops by `goes_on`. */
#define PLAIN_METHOD(method)                                                                       \
    FUNCTION void run_##method(TAPE tape, search *s)                                               \
    {                                                                                              \
        const mask valid = s->busy;                                                                \
        method(tape, s);                                                                           \
        take_last_look(tape, s, valid);                                                            \
    }
