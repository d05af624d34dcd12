/* The first stage of `auto`: Newton's method, with a bound on its steps, which starts again from
 * another point around the start whenever it has lost its way. A few short tries find a root far
 * sooner than one long wander does, and unlike a descent method they are not caught at minima of
 * |f|. Newton's method is blind to units, and so is all that is added here, since each unknown's
 * step is compared only with that unknown's own size.
 *
 * It trusts the fixed pivots: a poor one costs an iteration, or at worst leaves the item to a later
 * stage. The costly test of roots.h waits until every lane is close, so most vectors make it once.
 * Where items take very different times, lanes that are done get new ones. No item's arithmetic
 * depends on when that happens. */
#include "batch.h"
#include "newton.h"

enum { FREE_STEPS = 6, MOST_RESTARTS = 64, NEAR_RESTARTS = 16 };

/* A setback is a correction that is this much longer than the last, or LOOK_EVERY steps without a
 * root. The first try is allowed so many of them. */
#define SETBACK LIT(1.2)
enum { FIRST_ALLOWANCE = 24 };

/* Giving lanes new items costs about as much as this many steps. */
enum { REFILL_STEPS = 3 };

#define REACH LIT(2)

/* After a step this short, the error is about its square. */
#define CLOSE BY_PRECISION(LIT(1e-7), LIT(3e-4))
/* An unknown may be heading for 0 if it is within so many steps of it, and this small. */
#define VANISHING_STEPS LIT(16)
#define VANISHING_SIZE (LIT(100) * CLOSE)

FUNCTION real own_size(const search *s, int k)
{
    return r_abs(s->x[k]) + r_abs(s->start[k]);
}

/* Those of the lanes whose correction is short in every unknown. One unknown mostly settles it. */
FUNCTION mask are_close(const search *s, const real *correction, mask lanes)
{
    lanes = lanes & le(r_abs(correction[N - 1]), CLOSE * own_size(s, N - 1));
    if (N > 2 && !any_lane(lanes))
        return lanes;
    EACH_UNKNOWN (k)
        if (k < N - 1)
            lanes = lanes & le(r_abs(correction[k]), CLOSE * own_size(s, k));
    return lanes;
}

/* A step that would move every unknown by more than REACH times its size is cut until one does not,
 * since the way back from one wild step takes scores of iterations. */
FUNCTION void cut_wild_step(const search *s, real *correction, mask lanes)
{
    lanes = lanes & gt(r_abs(correction[0]), REACH * own_size(s, 0));
    if (!any_lane(lanes))
        return;
    EACH_UNKNOWN (k)
        lanes = lanes & gt(r_abs(correction[k]), REACH * own_size(s, k));
    if (!any_lane(lanes))
        return;
    real cut = REAL(0);
    EACH_UNKNOWN (k)
        cut = r_max(REACH * own_size(s, k) / r_abs(correction[k]), cut);
    cut = where(lanes & gt(cut, REAL(0)), cut, REAL(1));
    EACH_UNKNOWN (k)
        correction[k] *= cut;
}

typedef struct {
    integer restarts;
    integer allowance; /* The setbacks that this try has left. */
    integer next_look; /* The count of iterations at which it is tested, close or not. */
    real last_length;
} history;

/* Within 12%, and with no division. */
FUNCTION real rough_reciprocal(real size)
{
    return from_bits(splat_bits(BY_PRECISION(0x7fe0000000000000, 0x7f000000)) - to_bits(size));
}

/* Near a root, or on the way to one, a correction is seldom much longer than the last. */
FUNCTION mask are_lost(const search *s, history *h, const real *correction, mask lanes)
{
    real length = REAL(0);
    EACH_UNKNOWN (k)
        length += r_abs(correction[k]) * rough_reciprocal(own_size(s, k));
    const mask set_back = lanes & gt(length, SETBACK * h->last_length);
    h->allowance = i_where(set_back, h->allowance - 1, h->allowance);
    h->last_length = where(lanes, length, h->last_length);
    return lanes & i_le(h->allowance, i_splat(0)) & i_lt(h->restarts, i_splat(MOST_RESTARTS));
}

/* Each unknown moves from its start by up to its own size, and later by more. */
FUNCTION void restart(search *s, history *h, mask lanes)
{
    h->restarts = i_count(h->restarts, lanes);
    h->last_length = where(lanes, splat(INFINITY), h->last_length);
    /* 1, 2, 1, 4, 1, 2, 1, 8 and so on: no one allowance suits every problem. */
    h->allowance = i_where(lanes, h->restarts & -h->restarts, h->allowance);
    const real spread = r_max(to_real(h->restarts) * LIT(1.0 / NEAR_RESTARTS), REAL(1));
    EACH_UNKNOWN (k) {
        s->start[k] = where(lanes, nonzero_start(s->start[k], s->x[k]), s->start[k]);
        const real offset = restart_offset(to_real(h->restarts), k);
        s->x[k] = where(lanes, s->start[k] * (LIT(1) + spread * offset), s->x[k]);
    }
}

/* Steps until each lane pauses: it is close, stuck or due for a look. Gives the lanes that have,
 * and leaves in `out` what `eliminate` finds there. It returns sooner once lanes have sat out
 * `most_idle` steps between them. A triangular system needs no safeguard: each unknown converges
 * after those before it, however far it has been thrown. */
FUNCTION mask approach(TAPE tape, search *s, history *h, int most_idle, real *out)
{
    real *correction = out + CORRECTION;
    mask moving = s->busy;
    for (int idle = 0; idle <= most_idle; idle += LANES - count_lanes(moving)) {
        eliminate(tape, s->x, out);
        moving = moving & all_finite(correction) & i_lt(s->iterations, h->next_look);
        moving = moving & mask_not(RELATIVE ? are_close(s, correction, moving)
                                            : le(largest(out), splat(s->tolerance)));
        if (!any_lane(moving))
            break;
        const mask watched = moving & i_ge(s->iterations, i_splat(FREE_STEPS));
        const mask lost =
            !TRIANGULAR && any_lane(watched) ? are_lost(s, h, correction, watched) : mask_if(0);
        if (!TRIANGULAR)
            cut_wild_step(s, correction, moving);
        EACH_UNKNOWN (k)
            s->x[k] = where(moving, s->x[k] - correction[k], s->x[k]);
        s->iterations = i_count(s->iterations, moving);
        if (any_lane(lost))
            restart(s, h, lost);
    }
    return s->busy & mask_not(moving);
}

#if RELATIVE
/* Close lanes take their last step. The others may be where rounding keeps the steps from getting
 * short, so they pass only if f is all rounding. */
FUNCTION mask settle(TAPE tape, search *s, mask lanes, const real *out)
{
    const real *correction = out + CORRECTION;
    const mask close = are_close(s, correction, lanes) & all_finite(correction);
    const mask stepping = close & i_lt(s->iterations, i_splat(s->limit));
    real rounded[INPUTS], distance = REAL(0);
    EACH_UNKNOWN (k) {
        s->x[k] = where(stepping, s->x[k] - correction[k], s->x[k]);
        const real size = r_abs(s->x[k]), stride = r_abs(correction[k]);
        const mask is_small =
            le(size, VANISHING_SIZE * r_abs(s->start[k])) | eq(s->start[k], REAL(0));
        rounded[k] = where(is_small & le(size, VANISHING_STEPS * stride), REAL(0), s->x[k]);
        distance += stride;
    }
    const real fraction = where(close, splat(RELATIVE_TOLERANCE), splat(4 * EPSILON));
    const mask found = accept_root(tape, s->x, rounded, lanes, fraction);
    s->iterations = i_count(s->iterations, stepping & (gt(distance, REAL(0)) | mask_not(found)));
    return found;
}
#else
FUNCTION mask settle(TAPE tape, search *s, mask lanes, const real *out)
{
    return lanes & le(largest(out), splat(s->tolerance));
}
#endif

FUNCTION integer next_look(const search *s)
{
    const integer due = s->iterations + LOOK_EVERY;
    return i_where(i_lt(due, i_splat(s->limit)), due, i_splat(s->limit));
}

/* For lanes that have paused, and not at a root. */
FUNCTION void give_up_or_resume(search *s, history *h, mask lanes, const real *out)
{
    const mask spent = lanes & i_ge(s->iterations, i_splat(s->limit));
    const mask stuck = lanes & mask_not(all_finite(out + CORRECTION));
    const mask last = spent | (stuck & i_ge(h->restarts, i_splat(MOST_RESTARTS)));
    stop(s, last & mask_not(all_finite(out)), NOT_FINITE);
    stop(s, last & stuck, SINGULAR);
    stop(s, spent, MAX_ITERATIONS);
    const mask due = lanes & i_ge(s->iterations, h->next_look);
    h->allowance = i_where(due, h->allowance - 1, h->allowance);
    h->next_look = i_where(due, next_look(s), h->next_look);
    if (any_lane(s->busy & stuck)) {
        restart(s, h, s->busy & stuck);
        s->iterations = i_count(s->iterations, s->busy & stuck);
    }
}

FUNCTION void begin_lanes(search *s, history *h, mask lanes)
{
    search_begin(s, lanes);
    h->restarts = i_where(lanes, i_splat(0), h->restarts);
    h->allowance = i_where(lanes, i_splat(FIRST_ALLOWANCE), h->allowance);
    h->next_look = i_where(lanes, next_look(s), h->next_look);
    h->last_length = where(lanes, splat(INFINITY), h->last_length);
}

/* For each lane, how many before it are in m. */
FUNCTION integer lanes_before(mask m)
{
    integer before = i_splat(0);
    UNROLL for (int lane = 0; lane < LANES - 1; lane++) before =
        i_count(before, mask_if(lane_on(m, lane)) & mask_not(first_lanes(lane + 1)));
    return before;
}

/* A work item takes `span` vectors of items. While its lanes keep in step they hold consecutive
 * items, from `first`, and need no gather or scatter. */
KERNEL(solve_by_restarted_newton, (BATCH_PARAMETERS))
{
    i64 next = first_item() * span, first = -1;
    const i64 end = AT_MOST(count, next + span * LANES);
    search s = new_search(tolerance, limit);
    history h = {i_splat(0), i_splat(0), i_splat(0), REAL(0)};
    integer items = i_splat(0);
    while (next < end || any_lane(s.busy)) {
        if (next < end && !all_lanes(s.busy)) {
            const mask idle = mask_not(s.busy);
            first = all_lanes(idle) ? next : -1;
            items =
                i_where(idle, i_splat(next) + (first < 0 ? lanes_before(idle) : lane_ids()), items);
            const mask fresh = idle & i_lt(items, i_splat(end));
            if (LANES == 1 || first >= 0)
                load_items(BATCH_ARGUMENTS, &s, first, fresh);
            else
                gather_items(BATCH_ARGUMENTS, &s, items, fresh);
            begin_lanes(&s, &h, fresh);
            next += count_lanes(fresh);
        }

        real out[ELIMINATION_OUTPUTS];
        const mask held = s.busy;
        const mask paused =
            approach(tape, &s, &h, next < end ? REFILL_STEPS * LANES : 1 << 30, out);
        stop(&s, settle(tape, &s, paused, out), SOLVED);
        if (any_lane(paused & s.busy))
            give_up_or_resume(&s, &h, paused & s.busy, out);

        const mask ended = held & mask_not(s.busy), solved = search_end(&s, ended);
        if (LANES == 1 || first >= 0)
            store_items(BATCH_ARGUMENTS, &s, first, ended);
        else
            scatter_items(BATCH_ARGUMENTS, &s, items, ended);
        enqueue(queues, queued, items, ended & mask_not(solved));
    }
}
