/* The kernels, which load items, apply a method and store what it found.
 *
 * The first stage takes every item. If later stages follow, each appends its unsolved items to a
 * queue, and the next takes them from there, packed into full vectors. Stage i fills half i % 2 of
 * `queues`, and counts in queued[i].
 *
 * The driver defines STAGES and FIT, and names each stage's `run_METHOD` to FIRST_STAGE or
 * LATER_STAGE. The latter needs `misfit`, which says how far an x is from being an answer. */
#include "search.h"

#define BATCH_PARAMETERS                                                                           \
    TAPE tape, i64 count, scalar tolerance, i32 limit, GLOBAL const scalar *start,                 \
        GLOBAL const scalar *parameters, GLOBAL scalar *x, GLOBAL i32 *status,                     \
        GLOBAL i32 *iterations, GLOBAL i32 *queues, GLOBAL u32 *queued, i32 stage, i32 span
#define BATCH_ARGUMENTS                                                                            \
    tape, count, tolerance, limit, start, parameters, x, status, iterations, queues, queued,       \
        stage, span

FUNCTION search new_search(scalar tolerance, i32 limit)
{
    search s;
    EACH_UNKNOWN (k)
        s.x[k] = s.start[k] = REAL(0);
    EACH_CONSTANT (k, INPUTS)
        s.x[k] = REAL(0);
    s.status = s.iterations = s.doubts = i_splat(0);
    s.busy = mask_if(0);
    s.tolerance = tolerance;
    s.limit = limit;
    return s;
}

/* For lanes whose x has just been loaded. */
FUNCTION void search_begin(search *s, mask lanes)
{
    copy_where(lanes, s->start, s->x);
    s->status = i_where(lanes, i_splat(MAX_ITERATIONS), s->status);
    s->iterations = i_where(lanes, i_splat(0), s->iterations);
    s->busy = s->busy | lanes;
}

/* Gives the solved lanes. A residual may vanish at infinity, which is no root. */
FUNCTION mask search_end(search *s, mask lanes)
{
    s->status = i_where(lanes & mask_not(all_finite(s->x)), i_splat(NOT_FINITE), s->status);
    return i_eq(s->status, i_splat(SOLVED));
}

FUNCTION void load_items(BATCH_PARAMETERS, search *s, i64 first, mask lanes)
{
    EACH_UNKNOWN (k)
        s->x[k] = load(start + k * count + first, lanes);
    EACH_CONSTANT (k, INPUTS)
        s->x[k] = load(parameters + (k - N) * count + first, lanes);
}

FUNCTION void store_items(BATCH_PARAMETERS, const search *s, i64 first, mask lanes)
{
    EACH_UNKNOWN (k)
        store(x + k * count + first, s->x[k], lanes);
    i_store(status + first, s->status, lanes);
    i_store(iterations + first, s->iterations, lanes);
}

/* The other lanes keep their items. */
FUNCTION void gather_items(BATCH_PARAMETERS, search *s, integer items, mask lanes)
{
    EACH_UNKNOWN (k)
        s->x[k] = where(lanes, gather(start + k * count, items, lanes), s->x[k]);
    EACH_CONSTANT (k, INPUTS)
        s->x[k] = where(lanes, gather(parameters + (k - N) * count, items, lanes), s->x[k]);
}

FUNCTION void scatter_items(BATCH_PARAMETERS, const search *s, integer items, mask lanes)
{
    EACH_UNKNOWN (k)
        scatter(x + k * count, items, s->x[k], lanes);
    i_scatter(status, items, s->status, lanes);
    i_scatter(iterations, items, s->iterations, lanes);
}

FUNCTION void enqueue(GLOBAL i32 *queue, GLOBAL u32 *length, integer items, mask m)
{
    if (STAGES > 1 && any_lane(m))
        i_scatter(queue, take_tickets(length, m), items, m);
}

#define FIRST_STAGE(method)                                                                        \
    KERNEL(solve_by_##method, (BATCH_PARAMETERS))                                                  \
    {                                                                                              \
        const i64 item = first_item();                                                             \
        const mask valid = first_lanes(count - item);                                              \
        if (!any_lane(valid))                                                                      \
            return;                                                                                \
        search s = new_search(tolerance, limit);                                                   \
        load_items(BATCH_ARGUMENTS, &s, item, valid);                                              \
        search_begin(&s, valid);                                                                   \
        run_##method(tape, &s);                                                                    \
        const mask unsolved = valid & mask_not(search_end(&s, valid));                             \
        store_items(BATCH_ARGUMENTS, &s, item, valid);                                             \
        enqueue(queues, queued, i_splat(item) + lane_ids(), unsolved);                             \
    }

OUTLINED void gather_inputs(real *to, i64 count, GLOBAL const scalar *x,
                            GLOBAL const scalar *parameters, integer items, mask valid)
{
    for (int k = 0; k < INPUTS; k++)
        to[k] = gather(k < N ? x + k * count : parameters + (k - N) * count, items, valid);
}

#if STAGES > 1 && !FIT

OUTLINED real misfit(TAPE tape, const real *x);

/* A failure replaces that of an earlier stage unless its misfit is larger. */
OUTLINED void keep_better(BATCH_PARAMETERS, search *s, integer items, mask valid)
{
    const mask solved = search_end(s, valid), unsolved = valid & mask_not(solved);
    mask better = valid;
    if (any_lane(unsolved)) {
        real earlier[INPUTS];
        gather_inputs(earlier, count, x, parameters, items, valid);
        const real before = misfit(tape, earlier), after = misfit(tape, s->x);
        better = valid & (solved | le(after, before) | is_nan(before));
    }
    for (int k = 0; k < N; k++)
        scatter(x + k * count, items, s->x[k], better);
    i_scatter(status, items, s->status, better);
    i_scatter(iterations, items, i_gather(iterations, items, valid) + s->iterations, valid);
    enqueue(queues + stage % 2 * count, queued + stage, items, unsolved);
}

#define LATER_STAGE(method)                                                                        \
    KERNEL(solve_by_##method, (BATCH_PARAMETERS))                                                  \
    {                                                                                              \
        const i64 waiting = queued[stage - 1];                                                     \
        for (i64 at = first_item(); at < waiting; at += work_items() * LANES) {                    \
            const mask valid = first_lanes(waiting - at);                                          \
            const integer items = i_load(queues + (stage - 1) % 2 * count + at, valid);            \
            search s = new_search(tolerance, limit);                                               \
            gather_inputs(s.x, count, start, parameters, items, valid);                            \
            search_begin(&s, valid);                                                               \
            run_##method(tape, &s);                                                                \
            keep_better(BATCH_ARGUMENTS, &s, items, valid);                                        \
        }                                                                                          \
    }

#endif
