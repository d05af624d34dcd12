/* The kernels of least squares. The first descends from each start by the normal equations, which
 * is quick, and enough for nearly every fit. It queues the rest for the second, which goes on with
 * rotations and then tries other ways down.
 *
 * The driver defines TRIES, the most descents that the second makes. */
#include "../prelude/moves.h"
#include "batch.h"
#include "descent.h"

/* Where no step helps any more, a fit is claimed if each column of J is this near to a right angle
 * with r: in tolerances, and as a part of its terms. */
#define STALLED_TOLERANCES LIT(30)
#define STALLED_TERMS BY_PRECISION(LIT(1e-10), LIT(1e-5))

FUNCTION int lowest_lane(mask m)
{
    int lane = 0;
    UNROLL for (int other = LANES - 1; other >= 0; other--) lane = lane_on(m, other) ? other : lane;
    return lane;
}

/* A fit reads more arrays than the processor's own prefetcher follows. The items of one
 * cache line share them out. */
enum { LINE_ITEMS = 64 / sizeof(scalar), AHEAD = 2 * LINE_ITEMS };

FUNCTION void load_lane(BATCH_PARAMETERS, descent *d, real *values, int lane, i64 item)
{
    EACH_UNKNOWN (k)
        LANE(d->start[k], lane) = LANE(values[k], lane) = start[k * count + item];
    NO_UNROLL for (int k = N; k < INPUTS; k++) LANE(values[k], lane) =
        parameters[(k - N) * count + item];
    for (int k = item % LINE_ITEMS; ON_CPU && k < INPUTS && item + AHEAD < count; k += LINE_ITEMS)
        prefetch((k < N ? start + k * count : parameters + (k - N) * count) + item + AHEAD);
}

FUNCTION void store_lane(BATCH_PARAMETERS, const descent *d, int lane, i64 item)
{
    EACH_UNKNOWN (k)
        x[k * count + item] = LANE(d->x[k], lane);
    status[item] = LANE(d->status, lane);
    iterations[item] = LANE(d->iterations, lane);
    if (LANE(d->status, lane) != SOLVED)
        queues[atomic_add_u32(queued, 1)] = item;
}

/* A work item takes `span` vectors of items, and a lane that is done gets the next at once. No
 * item's arithmetic depends on when that is. */
KERNEL(solve_by_fit, (BATCH_PARAMETERS, TABLE_PARAMETERS))
{
    i64 next = first_item() * span, items[LANES];
    const i64 end = AT_MOST(count, next + span * LANES);
    real values[VALUES + 1];
    descent d;
    clear_descent(&d, values);
    for (mask held = mask_if(0);;) {
        mask fresh = mask_if(0);
        for (mask idle = mask_not(d.busy); any_lane(idle);) {
            const int lane = lowest_lane(idle);
            idle = idle & mask_not(only_lane(lane));
            if (lane_on(held, lane))
                store_lane(BATCH_ARGUMENTS, &d, lane, items[lane]);
            if (next < end) {
                items[lane] = next++;
                load_lane(BATCH_ARGUMENTS, &d, values, lane, items[lane]);
                fresh = fresh | only_lane(lane);
            }
        }
        begin_descent(&d, fresh);
        held = d.busy;
        if (!any_lane(held))
            return;
        descend(tape, TABLE_ARGUMENTS, 0, 0, &d, values, tolerance, limit);
    }
}

/* A minimum where J loses rank, or where rounding is large, stalls before it passes the test. */
FUNCTION void review_stall(descent *d, scalar tolerance)
{
    const real allowed = STALLED_TOLERANCES * tolerance * r_sqrt(d->model.sums[AT(N, N)]) +
                         STALLED_TERMS * r_sqrt(d->terms);
    const mask stalled = i_eq(d->status, i_splat(STALLED));
    mask level = stalled & is_finite(allowed) & ge(allowed * allowed, splat(SMALLEST_NORMAL));
    for (int k = 0; k < N; k++)
        level =
            level & lt(r_abs(d->model.sums[AT(k, N)]), allowed * r_sqrt(d->model.sums[AT(k, k)]));
    d->status = i_where(stalled & mask_not(d->full_rank), i_splat(SINGULAR), d->status);
    d->status = i_where(level, i_splat(SOLVED), d->status);
}

/* Try 0 goes on from where the first kernel ended, with 0 for what was shrinking without end. Try 1
 * leaves the start with the other penalty. Later ones leave from points around the start. */
FUNCTION void begin_try(BATCH_PARAMETERS, descent *d, real *values, integer items, mask lanes,
                        int attempt)
{
    for (int k = 0; k < N; k++) {
        const real first = gather(start + k * count, items, lanes);
        const real ended = gather(x + k * count, items, lanes);
        const real best = where(le(r_abs(ended), EPSILON * EPSILON * r_abs(first)), REAL(0), ended);
        const real centre = nonzero_start(first, best);
        const real moved = centre * (LIT(1) + restart_offset(splat((scalar)attempt), k));
        values[k] = attempt == 0 ? best : attempt == 1 ? first : moved;
        d->start[k] = attempt == 0 ? first : values[k];
    }
    begin_descent(d, lanes);
}

/* The least sum of squares wins, solved or not. Each try gets half the iterations of the last. */
KERNEL(solve_by_careful_fit, (BATCH_PARAMETERS, TABLE_PARAMETERS))
{
    const i64 waiting = queued[0];
    for (i64 at = first_item(); at < waiting; at += work_items() * LANES) {
        mask open = first_lanes(waiting - at);
        const integer items = i_load(queues + at, open);
        real values[VALUES + 1], least = splat(NAN);
        descent d;
        clear_descent(&d, values);
        gather_inputs(values, count, start, parameters, items, open);
        for (int attempt = 0; attempt < TRIES && any_lane(open); attempt++) {
            begin_try(BATCH_ARGUMENTS, &d, values, items, open, attempt);
            while (any_lane(d.busy))
                descend(tape, TABLE_ARGUMENTS, 1, attempt == 1, &d, values, tolerance,
                        limit >> (attempt + 1));
            review_stall(&d, tolerance);

            const mask regular = i_eq(d.status, i_splat(SOLVED)) & d.full_rank;
            const real squares = d.model.sums[AT(N, N)];
            const mask lower = mask_where(regular, le(squares, (1 + SLIGHT) * least),
                                          lt(squares, (1 - SLIGHT) * least));
            const mask first_finite = is_finite(squares) & mask_not(is_finite(least));
            const mask better = open & (mask_if(attempt == 0) | lower | first_finite);
            least = where(better, squares, least);
            for (int k = 0; k < N; k++)
                scatter(x + k * count, items, d.x[k], better);
            i_scatter(status, items, d.status, better);
            i_scatter(iterations, items, i_gather(iterations, items, open) + d.iterations, open);
            open = open & mask_not(better & regular) & mask_if(limit >> (attempt + 2));
        }
    }
}
