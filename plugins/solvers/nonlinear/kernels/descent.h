/* One iteration of Levenberg and Marquardt's method for a fit, in a form that is blind to units.
 *
 * A step pays a penalty for each unknown's change as a fraction of its own size, in proportion to
 * the sum of squares. So the first steps cannot throw an unknown onto a plateau, as scaling by J's
 * columns does, and the penalty fades as the fit improves. An iteration evaluates r and J once, at
 * its trial point.
 *
 * A fit is solved when J explains at most `tolerance` of |r|, or no more than rounding does. */
#include "sums.h"

/* Iterations without progress, after which a fit has stalled. */
enum { MOST_IDLE = 40 };

#define LEAST_DAMPING BY_PRECISION(LIT(1e-80), LIT(1e-30))
#define MOST_DAMPING LIT(1e20)
/* An unknown's size is never below this part of its start, so that it can pass through 0. */
#define LEAST_SIZE LIT(1e-3)
/* A smaller relative fall in the sum of squares may be rounding. */
#define SLIGHT BY_PRECISION(LIT(1e-8), LIT(1e-3))
/* Where the fall is this near to the model's, even a wild step is safe, and a slight one is only
 * held back by its damping. */
#define AS_PREDICTED LIT(1e-3)

typedef struct {
    real x[N], start[N]; /* x is the best point so far. */
    real move[N];        /* The trial point is x - move. */
    linear_model model;  /* At x. */
    real damping, growth;
    real stretch;         /* Of the next step. */
    real bowl;            /* |J move|^2 */
    real predicted;       /* The fall in the sum of squares that the model expects of the trial. */
    real terms;           /* The sum of (x J)^2: the size of what rounding acts on. */
    real least_explained; /* So far. */
    integer status, iterations, idle;
    mask busy;
    mask fresh; /* The trial is the first point, and there is no model yet. */
    mask wild;  /* The trial moves some unknown by more than its size. */
    mask full_rank;
} descent;

FUNCTION void clear_descent(descent *d, real *values)
{
    for (int k = 0; k < INPUTS; k++)
        values[k] = REAL(0);
    EACH_UNKNOWN (k)
        d->x[k] = d->start[k] = d->move[k] = REAL(0);
    EACH_BETWEEN (i, 0, WIDTH)
        EACH_BETWEEN (j, i, WIDTH)
            d->model.sums[AT(i, j)] = d->model.factor[AT(i, j)] = REAL(0);
    d->stretch = d->bowl = d->damping = d->growth = d->predicted = d->terms = d->least_explained =
        REAL(0);
    d->status = d->iterations = d->idle = i_splat(0);
    d->busy = d->fresh = d->wild = d->full_rank = mask_if(0);
}

/* For lanes that have their start, and their first point among the values. */
FUNCTION void begin_descent(descent *d, mask lanes)
{
    d->least_explained = where(lanes, splat(INFINITY), d->least_explained);
    d->iterations = i_where(lanes, i_splat(0), d->iterations);
    d->busy = d->busy | lanes;
    d->fresh = d->fresh | lanes;
}

FUNCTION void end_descent(descent *d, mask lanes, int status)
{
    d->status = i_where(lanes & d->busy, i_splat(status), d->status);
    d->busy = d->busy & mask_not(lanes);
}

/* A slight fall is measured by the slopes at both ends of the step, which rounding spares. */
FUNCTION real actual_fall(const descent *d, const linear_model *trial, mask *slight)
{
    const real before = d->model.sums[AT(N, N)], fall = before - trial->sums[AT(N, N)];
    const real blur = SLIGHT * before + LIT(64) * EPSILON * r_sqrt(before * d->terms);
    real by_slopes = REAL(0);
    EACH_UNKNOWN (k)
        by_slopes += d->move[k] * (d->model.sums[AT(k, N)] + trial->sums[AT(k, N)]);
    *slight = le(d->predicted, blur) & le(r_abs(fall), LIT(2) * blur);
    return where(*slight, by_slopes, fall);
}

/* Near a minimum with residuals, the linear model misses part of the curvature, and each step is
 * too long or too short by about the same factor. So the next is stretched by what would have made
 * this one best (Barzilai and Borwein, 1988), unless the model is still far off. */
FUNCTION real next_stretch(const descent *d, real fall)
{
    const real stretch = d->bowl / (d->bowl + d->predicted - fall);
    const mask settling = le(d->predicted, LIT(0.25) * d->model.sums[AT(N, N)]);
    return where(settling & le(r_abs(stretch - LIT(1)), REAL(0.5)), stretch, REAL(1));
}

/* Takes the trial if it is better, and sets the damping by Nielsen's rule (1999). */
FUNCTION void weigh_trial(int careful, descent *d, const real *values, const linear_model *trial)
{
    real trace = trial->sums[AT(N, N)];
    EACH_UNKNOWN (k)
        trace += trial->sums[AT(k, k)];
    mask slight;
    const real fall = actual_fall(d, trial, &slight), gain = fall / d->predicted;
    const mask linear = le(r_abs(gain - LIT(1)), splat(AS_PREDICTED));
    const mask better = is_finite(trace) & (linear | (gt(gain, REAL(1e-4)) & mask_not(d->wild)));
    const mask taken = d->busy & (better | d->fresh);
    copy_where(taken, d->x, values);
    take_model(careful, taken, &d->model, trial);

    d->stretch = where(better & mask_not(d->fresh), next_stretch(d, fall), REAL(1));
    const real excess = LIT(2) * gain - LIT(1);
    const real easing = r_max(LIT(1) - excess * excess * excess, REAL(0.1));
    const real damping = d->damping * where(taken, easing, d->growth);
    d->damping =
        where(d->fresh, REAL(1), bounded(damping, splat(LEAST_DAMPING), splat(MOST_DAMPING)));
    d->growth = where(taken, REAL(2), LIT(2) * d->growth);
    d->idle = i_where(d->fresh | (better & mask_not(slight)), i_splat(0),
                      i_count(d->idle, mask_not(better & linear)));
    end_descent(d, d->fresh & mask_not(is_finite(trace)), NOT_FINITE);
    d->fresh = mask_if(0);
}

/* Squares that have overflowed or underflowed prove nothing, unless x is 0 and every term with it.
 */
FUNCTION mask is_telling(int careful, const descent *d, real square)
{
    const mask at_origin = careful ? eq(largest(d->x), REAL(0)) : mask_if(0);
    return is_finite(square) & (ge(square, splat(SMALLEST_NORMAL)) | at_origin);
}

/* A solved fit takes its last, undamped step for nothing. */
FUNCTION void test_descent(int careful, descent *d, scalar tolerance, i32 limit)
{
    real none[N], move[N], factor[TRIANGLE];
    d->terms = REAL(0);
    EACH_UNKNOWN (k) {
        none[k] = REAL(-0.0);
        d->terms += d->model.sums[AT(k, k)] * d->x[k] * d->x[k];
    }
    factor_model(careful, &d->model, none, factor);
    const mask full_rank = has_full_rank(careful, &d->model, factor);
    d->full_rank = mask_where(d->busy, full_rank, d->full_rank);
    const real explained = explained_part(factor);
    const real allowed =
        tolerance * tolerance * d->model.sums[AT(N, N)] + LIT(4) * EPSILON * EPSILON * d->terms;
    const mask solved =
        d->busy & full_rank & le(explained, allowed) & is_telling(careful, d, allowed);
    back_substitute(factor, move);
    EACH_UNKNOWN (k)
        d->x[k] = where(solved, d->x[k] - move[k], d->x[k]);
    end_descent(d, solved, SOLVED);

    const mask nearer = lt(explained, LIT(0.5) * d->least_explained);
    d->least_explained = where(nearer, explained, d->least_explained);
    d->idle = i_where(nearer, i_splat(0), d->idle);
    end_descent(d, i_ge(d->idle, i_splat(MOST_IDLE)), STALLED);
    end_descent(d, i_ge(d->iterations, i_splat(limit)), MAX_ITERATIONS);
}

/* An unknown that started at 0 has no size of its own, and is sized by its column of J. With
 * `by_columns`, every unknown is. */
FUNCTION void propose_trial(int careful, int by_columns, descent *d, real *values)
{
    real penalties[N], factor[TRIANGLE];
    const real squares = d->model.sums[AT(N, N)], price = d->damping * squares;
    EACH_UNKNOWN (k) {
        const mask sizeless = mask_if(by_columns) | eq(d->start[k], REAL(0));
        const real size = r_abs(d->x[k]) + LEAST_SIZE * r_abs(d->start[k]);
        penalties[k] = price * where(sizeless, d->model.sums[AT(k, k)], REAL(1)) /
                       where(sizeless, d->terms + squares, size * size);
    }
    factor_model(careful, &d->model, penalties, factor);
    back_substitute(factor, d->move);
    const real explained = explained_part(factor);
    real paid = REAL(0);
    d->wild = mask_if(0);
    EACH_UNKNOWN (k) {
        paid += penalties[k] * d->move[k] * d->move[k];
        d->move[k] *= d->stretch;
        d->wild = d->wild | (gt(r_abs(d->move[k]), r_abs(d->x[k]) + r_abs(d->start[k])) &
                             ne(d->start[k], REAL(0)));
        values[k] = d->x[k] - d->move[k];
    }
    d->bowl = d->stretch * d->stretch * (explained - paid);
    d->predicted = LIT(2) * d->stretch * explained - d->bowl;
    d->iterations = i_count(d->iterations, d->busy);
}

FUNCTION void descend(TAPE tape, TABLE_PARAMETERS, int careful, int by_columns, descent *d,
                      real *values, scalar tolerance, i32 limit)
{
    linear_model trial;
    linearise_fit(tape, TABLE_ARGUMENTS, careful, values, &trial);
    weigh_trial(careful, d, values, &trial);
    test_descent(careful, d, tolerance, limit);
    propose_trial(careful, by_columns, d, values);
}
