/* The kernels, which load items, apply a method and store what it found.
 *
 * The first stage takes every item. If later stages follow, each appends its unsolved items to a
 * queue, and the next takes them from there, packed into full vectors. Stage i fills half i % 2 of
 * `queues`, and counts in queued[i]. */

#define BATCH_PARAMETERS                                                                           \
    TAPE tape, i64 count, scalar tolerance, i32 limit, GLOBAL const scalar *start,                 \
        GLOBAL const scalar *parameters, GLOBAL scalar *x, GLOBAL i32 *status,                     \
        GLOBAL i32 *iterations, GLOBAL i32 *queues, GLOBAL u32 *queued, i32 stage

FUNCTION void search_begin(search *s, mask valid, scalar tolerance, i32 limit)
{
    s->status = i_splat(MAX_ITERATIONS);
    s->iterations = i_splat(0);
    s->busy = valid;
    s->tolerance = tolerance;
    s->limit = limit;
}

/* Gives the solved lanes. A residual may vanish at infinity, which is no root. */
FUNCTION mask search_end(search *s)
{
    s->status = i_where(all_finite(s->x), s->status, i_splat(NOT_FINITE));
    return i_eq(s->status, i_splat(SOLVED));
}

FUNCTION void enqueue(GLOBAL i32 *queue, GLOBAL u32 *length, integer items, mask m)
{
    if (any_lane(m))
        i_scatter(queue, take_tickets(length, m), items, m);
}

#define FIRST_STAGE(method)                                                                        \
    KERNEL(solve_by_##method, (BATCH_PARAMETERS))                                                  \
    {                                                                                              \
        const i64 item = first_item();                                                             \
        const mask valid = first_lanes(count - item);                                              \
        search s;                                                                                  \
        if (!any_lane(valid))                                                                      \
            return;                                                                                \
        EACH (k)                                                                                   \
            s.x[k] = load(start + k * count + item, valid);                                        \
        for (int k = N; k < INPUTS; k++)                                                           \
            s.x[k] = load(parameters + (k - N) * count + item, valid);                             \
        search_begin(&s, valid, tolerance, limit);                                                 \
        method(tape, &s);                                                                          \
        const mask unsolved = valid & mask_not(search_end(&s));                                    \
        EACH (k)                                                                                   \
            store(x + k * count + item, s.x[k], valid);                                            \
        i_store(status + item, s.status, valid);                                                   \
        i_store(iterations + item, s.iterations, valid);                                           \
        if (STAGES > 1)                                                                            \
            enqueue(queues, queued, i_splat(item) + lane_ids(), unsolved);                         \
    }

#if STAGES > 1

OUTLINED void gather_inputs(real *to, i64 count, GLOBAL const scalar *x,
                            GLOBAL const scalar *parameters, integer items, mask valid)
{
    for (int k = 0; k < INPUTS; k++)
        to[k] = gather(k < N ? x + k * count : parameters + (k - N) * count, items, valid);
}

OUTLINED real residual_size(TAPE tape, const real *x)
{
    real f[N];
    residual(tape, x, f);
    return largest(f);
}

/* A failure replaces that of an earlier stage unless its residual is larger. */
OUTLINED void keep_better(BATCH_PARAMETERS, search *s, integer items, mask valid)
{
    const mask solved = search_end(s), unsolved = valid & mask_not(solved);
    mask better = valid;
    if (any_lane(unsolved)) {
        real earlier[INPUTS];
        gather_inputs(earlier, count, x, parameters, items, valid);
        const real before = residual_size(tape, earlier), after = residual_size(tape, s->x);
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
            search s;                                                                              \
            gather_inputs(s.x, count, start, parameters, items, valid);                            \
            search_begin(&s, valid, tolerance, limit);                                             \
            method(tape, &s);                                                                      \
            keep_better(tape, count, tolerance, limit, start, parameters, x, status, iterations,   \
                        queues, queued, stage, &s, items, valid);                                  \
        }                                                                                          \
    }

#endif
