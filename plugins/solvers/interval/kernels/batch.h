/* The kernels that take a graph over a batch of boxes, one to a lane. `fast` assumes that nothing
 * unusual happens, which spares every operation its special cases, and `careful` does again the
 * boxes for which that was false. `fast` is straight-line code or, for a graph too large to
 * compile, an interpreter of a tape; `careful` is seldom needed, and always interprets.
 *
 * The driver defines POINT, ON_HOST, COMPILED, NEAR_SLOTS, TAPE_GROUP, a STEP_ code for each kind
 * of step, and OPERATIONS, which lists those that the interpreters need. */
#include "../prelude/moves.h"
#include "careful.h"
#include "fast.h"
#include "point.h"

enum { AGAIN = 2 }; /* In `smooth`, between the two passes. */

#define BATCH_PARAMETERS                                                                           \
    i64 count, GLOBAL const scalar *RESTRICT box_lo, GLOBAL const scalar *RESTRICT box_hi,         \
        GLOBAL scalar *RESTRICT lo, GLOBAL scalar *RESTRICT hi, GLOBAL i32 *RESTRICT smooth

#if POINT
#define FAST_FIELDS 1
#define UPPER(x) (x).lo
#else
#define FAST_FIELDS 2
#define UPPER(x) (x).hi
#endif

/* A batch has more rows than a CPU's prefetcher has streams, and nothing reads the results soon. */
FUNCTION real read_row(GLOBAL const scalar *from, mask valid)
{
    prefetch(from + 2 * LANES);
    return load(from, valid);
}

FUNCTION void write_row(GLOBAL scalar *to, real x, mask valid, int aligned)
{
    if (LANES > 1 && aligned)
        stream(to, x);
    else
        store(to, x, valid);
}

/* These need `item`, `valid` and `aligned`. */
#define INPUT(row)                                                                                 \
    fast_of(read_row(box_lo + (row)*count + item, valid),                                          \
            POINT ? REAL(0) : read_row(box_hi + (row)*count + item, valid))
#define OUTPUT(row, x)                                                                             \
    do {                                                                                           \
        write_row(lo + (row)*count + item, (x).lo, valid, aligned);                                \
        if (!POINT)                                                                                \
            write_row(hi + (row)*count + item, UPPER(x), valid, aligned);                          \
    } while (0)
#define FINISH(ok)                                                                                 \
    if (!POINT)                                                                                    \
    i_store(smooth + item, i_where(ok, i_splat(1), i_splat(AGAIN)), valid)

/* The straight-line kernel is BEGIN_COMPILED, a statement for each step, and END_COMPILED. */
#define BEGIN_COMPILED                                                                             \
    KERNEL(fast,                                                                                   \
           (i64 count, GLOBAL const scalar *RESTRICT box_lo, GLOBAL const scalar *RESTRICT box_hi, \
            GLOBAL scalar *RESTRICT lo, GLOBAL scalar *RESTRICT hi, GLOBAL i32 *RESTRICT smooth))  \
    {                                                                                              \
        const i64 item = first_item();                                                             \
        if (item >= count)                                                                         \
            return;                                                                                \
        const mask valid = first_lanes(count - item);                                              \
        const int aligned = count % LANES == 0;                                                    \
        mask ok = mask_if(1);
#define END_COMPILED                                                                               \
    FINISH(ok);                                                                                    \
    }

/* ---- Tapes ----
 * A step is four words: its kind and, above 8 bits, its slot; then its operands' slots. Where it
 * has a row, an exponent or a place among the constants, that is the fourth. One of no kind follows
 * the last. A fixed number of workers share the batch, and each has `slots` slots in the workspace:
 * side by side on the host, and interleaved on a GPU so that a warp's accesses coalesce. There
 * `fast` keeps the first NEAR_SLOTS, which hold the busiest values, in shared memory. */

#define TAPE_PARAMETERS                                                                            \
    BATCH_PARAMETERS, GLOBAL const u32 *RESTRICT tape, i32 steps,                                  \
        GLOBAL const scalar *RESTRICT constants, GLOBAL scalar *RESTRICT workspace, i32 slots,     \
        i32 workers

#if ON_HOST
#define OWN_WORKSPACE(fields) (workspace + work_item() * slots * (fields)*LANES)
#define FIELD(slot, fields, field) (own + ((u64)(slot) * (fields) + (field)) * LANES)
#define FOR_OWN_ITEMS                                                                              \
    const i64 share = (count + (i64)workers * LANES - 1) / ((i64)workers * LANES) * LANES;         \
    for (i64 item = work_item() * share; item < count && item < (work_item() + 1) * share;         \
         item += LANES)
#else
#define OWN_WORKSPACE(fields) (workspace + work_item())
#define FIELD(slot, fields, field) (own + (u64)((slot) * (fields) + (field)) * (u32)workers)
#define FOR_OWN_ITEMS for (i64 item = work_item(); item < count; item += workers)
#endif

#if !COMPILED
/* A slot's upper bound lies `apart` entries after its lower one. */
#define READ_AT(at, apart) fast_of(load_all(at), load_all((at) + !POINT * (apart)))

FUNCTION void write_at(GLOBAL scalar *at, i32 apart, value x)
{
    store_all(at, x.lo);
    if (!POINT)
        store_all(at + apart, UPPER(x));
}

#if NEAR_SLOTS > 0
#define NEAR(slot, field) near[((slot)*FAST_FIELDS + (field)) * TAPE_GROUP]
#define FAR(slot) FIELD((slot)-NEAR_SLOTS, FAST_FIELDS, 0)

/* Every work item takes the same side of these tests. */
FUNCTION value read_slot(IN_SHARED const scalar *near, GLOBAL const scalar *own, i32 workers,
                         u32 slot)
{
    if (slot < NEAR_SLOTS)
        return fast_of(NEAR(slot, 0), NEAR(slot, !POINT));
    return READ_AT(FAR(slot), workers);
}

FUNCTION void write_slot(IN_SHARED scalar *near, GLOBAL scalar *own, i32 workers, u32 slot, value x)
{
    if (slot >= NEAR_SLOTS) {
        write_at(FAR(slot), workers, x);
        return;
    }
    NEAR(slot, 0) = x.lo;
    if (!POINT)
        NEAR(slot, 1) = UPPER(x);
}

#define GET(slot) read_slot(on_chip + local_id(), own, workers, slot)
#define PUT(x) write_slot(on_chip + local_id(), own, workers, step[0] >> 8, x)
#define TAPE_KERNEL(name, parameters) GROUP_KERNEL(name, TAPE_GROUP, parameters)
#else
#define GET(slot) READ_AT(FIELD(slot, FAST_FIELDS, 0), LANES)
#define PUT(x) write_at(FIELD(step[0] >> 8, FAST_FIELDS, 0), LANES, x)
#define TAPE_KERNEL KERNEL
#endif

/* Steps of one kind come in runs, each of which costs one indirect jump. */
#define RUN(kind, statement)                                                                       \
    case kind:                                                                                     \
        do {                                                                                       \
            statement;                                                                             \
            step += 4;                                                                             \
        } while ((step[0] & 255) == kind);                                                         \
        break;
#define RUN_OPERATION(name, arity)                                                                 \
    RUN(STEP_##name, const value a = GET(step[1]); PUT(fast_##name(                                \
        a, arity > 1 ? GET(step[2]) : a, arity > 2 ? GET(step[3]) : a, step[3], &ok)))
#define RUN_SCALING(name)                                                                          \
    RUN(STEP_##name, PUT(fast_##name(GET(step[1]), splat(constants[step[3]]))))                    \
    RUN(STEP_add_##name, const value term = fast_##name(GET(step[1]), splat(constants[step[3]]));  \
        PUT(fast_add(GET(step[2]), term, term, 0, &ok)))

TAPE_KERNEL(fast, (TAPE_PARAMETERS))
{
#if NEAR_SLOTS > 0
    SHARED scalar on_chip[NEAR_SLOTS * FAST_FIELDS * TAPE_GROUP];
#endif
    if (work_item() >= workers)
        return;
    GLOBAL scalar *own = OWN_WORKSPACE(FAST_FIELDS);
    const int aligned = count % LANES == 0;
    FOR_OWN_ITEMS
    {
        const mask valid = first_lanes(count - item);
        mask ok = mask_if(1);
        for (GLOBAL const u32 *step = tape; step < tape + 4 * (i64)steps;) {
            switch (step[0] & 255) {
                RUN(STEP_input, PUT(INPUT(step[3])))
                RUN(STEP_constant,
                    PUT(fast_of(splat(constants[step[3]]), splat(constants[step[3] + 1]))))
                RUN(STEP_output, const value x = GET(step[1]); OUTPUT(step[0] >> 8, x))
#if !POINT
                RUN(STEP_guard, fast_guard(GET(step[1]), &ok))
                RUN_SCALING(scale)
                RUN_SCALING(flip)
                RUN_OPERATION(stretch, 2)
                RUN_OPERATION(add_stretch, 3)
                RUN_OPERATION(sub_stretch, 3)
                RUN_OPERATION(add_mul, 3)
                RUN_OPERATION(sub_mul, 3)
#endif
                OPERATIONS(RUN_OPERATION)
            }
        }
        FINISH(ok);
    }
}
#endif

#if !POINT
#define GET_SET(slot)                                                                              \
    stored_set(load_all(FIELD(slot, 3, 0)), load_all(FIELD(slot, 3, 1)),                           \
               load_all(FIELD(slot, 3, 2)))

FUNCTION set stored_set(real lower, real upper, real flag)
{
    set result;
    result.x = between(lower, upper);
    result.smooth = gt(flag, ZERO);
    return result;
}

KERNEL(careful, (TAPE_PARAMETERS))
{
    if (work_item() >= workers)
        return;
    GLOBAL scalar *own = OWN_WORKSPACE(3);
    FOR_OWN_ITEMS
    {
        const mask valid = i_eq(i_load(smooth + item, first_lanes(count - item)), i_splat(AGAIN));
        if (!any_lane(valid))
            continue;
        for (GLOBAL const u32 *step = tape; step < tape + 4 * (i64)steps; step += 4) {
            const u32 to = step[0] >> 8;
            set x;
            switch (step[0] & 255) {
            case STEP_input:
                x.x = INPUT(step[3]);
                x = set_of(x.x, is_empty(x), ALWAYS);
                break;
            case STEP_constant:
                x.x = between(splat(constants[step[3]]), splat(constants[step[3] + 1]));
                x = set_of(x.x, is_empty(x), ALWAYS);
                break;
            case STEP_output:
                x = GET_SET(step[1]);
                store(lo + to * count + item, x.x.lo, valid);
                store(hi + to * count + item, x.x.hi, valid);
                if (to == 0)
                    i_store(smooth + item, i_count(i_splat(0), x.smooth), valid);
                continue;
#define X(name, arity)                                                                             \
    case STEP_##name:                                                                              \
        x = careful_##name(GET_SET(step[1]), GET_SET(step[arity > 1 ? 2 : 1]),                     \
                           GET_SET(step[arity > 2 ? 3 : 1]), step[3]);                             \
        break;
                OPERATIONS(X)
#undef X
            default:
                continue;
            }
            store_all(FIELD(to, 3, 0), x.x.lo);
            store_all(FIELD(to, 3, 1), x.x.hi);
            store_all(FIELD(to, 3, 2), where(x.smooth, ONE, ZERO));
        }
    }
}
#endif
