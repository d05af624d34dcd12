/* The interpreters of a GPU. A large graph has thousands of values alive at once, far more than one
 * work item's share of the shared memory. So a team of work items takes each box, and pools its
 * shares. The tape is in rounds of independent steps, one for each member, with a barrier between.
 *
 * A worker is a group of TAPE_GROUP, in which neighbours have neighbouring boxes and the same step.
 * `fast` keeps the first slots, which hold the busiest values, in NEAR_VALUES of shared memory. */
#include "steps.h"

#define TAKE_PLACE                                                                                 \
    const i32 boxes = TAPE_GROUP / team, box = local_id() % boxes, member = local_id() / boxes
#define FOR_OWN_BOXES                                                                              \
    for (i64 first = group_id() * boxes; first < count; first += group_count() * boxes)

FUNCTION void end_round(i32 team)
{
    if (team > 1)
        group_barrier();
}

#if !COMPILED
/* A value that one instruction moves. */
typedef struct __attribute__((aligned(sizeof(value)))) {
    value x;
} entry;

/* Where one box's slots lie. */
typedef struct {
    IN_SHARED entry *near;
    GLOBAL entry *far;
    u32 near_slots, boxes;
} places;

FUNCTION value get(places at, u32 slot)
{
    if (slot < at.near_slots)
        return at.near[slot * at.boxes].x;
    return at.far[(slot - at.near_slots) * at.boxes].x;
}

FUNCTION void put(places at, u32 slot, value x)
{
    if (slot < at.near_slots)
        at.near[slot * at.boxes].x = x;
    else
        at.far[(slot - at.near_slots) * at.boxes].x = x;
}

#define CASE_OPERATION(name, arity)                                                                \
    case STEP_##name:                                                                              \
        x = fast_##name(a, b, c, NUMBER(step), ok);                                                \
        break;

#if !POINT
/* Nearly every step is a product, alone or within a sum. They all take the way of the most general
 * one, which gives the same bounds, so that a warp does not split. c is the last operand. */
FUNCTION value any_product(tape_step step, value a, value b, value c,
                           GLOBAL const scalar *constants)
{
    const u32 kind = KIND(step);
    if (kind == STEP_scale || kind == STEP_flip || kind == STEP_add_scale || kind == STEP_add_flip)
        b = fast_of(constants[NUMBER(step)], constants[NUMBER(step)]);
    if (kind == STEP_sub_stretch || kind == STEP_sub_mul)
        a = fast_of(-a.hi, -a.lo);
    return multiplied(PLUS, a, b, IS_SUM(kind) ? c : fast_of(0, 0));
}
#endif

/* A warp that has steps of several kinds runs each kind in turn. So the slots are read before the
 * choice and written after it, by all together. */
FUNCTION void fast_step(BATCH_PARAMETERS, i64 item, tape_step step, GLOBAL const scalar *constants,
                        places at, value *sums, mask *ok)
{
    const mask valid = 1;
    const int aligned = 0;
    const value a = ARITY(step) > 0 ? get(at, step.words[1]) : fast_of(0, 0);
    const value b = ARITY(step) > 1 ? get(at, step.words[2]) : a;
    const value c = ARITY(step) > 2 ? get(at, step.words[3]) : b;
#if !POINT
    if (KIND(step) == STEP_mul || KIND(step) >= STEP_scale) {
        put(at, TARGET(step), watch_sums(KIND(step), any_product(step, a, b, c, constants), sums));
        return;
    }
#endif
    value x;
    switch (KIND(step)) {
    case STEP_input:
        x = INPUT(NUMBER(step));
        break;
    case STEP_constant:
        x = CONSTANT_AT(NUMBER(step));
        break;
    case STEP_output:
        OUTPUT(TARGET(step), a);
        return;
    case STEP_guard:
        fast_guard(a, ok);
        return;
        OPERATIONS(CASE_OPERATION)
    default:
        return;
    }
    put(at, TARGET(step), watch_sums(KIND(step), x, sums));
}

GROUP_KERNEL(fast, TAPE_GROUP, (TAPE_PARAMETERS))
{
    SHARED entry near[NEAR_VALUES];
    SHARED i32 all_ok[TAPE_GROUP];
    TAKE_PLACE;
    places at;
    at.near = near + box;
    at.near_slots = NEAR_VALUES / boxes;
    at.far = (GLOBAL entry *)workspace + group_id() * (slots - at.near_slots) * boxes + box;
    at.boxes = boxes;
    FOR_OWN_BOXES
    {
        const i64 item = first + box;
        const mask valid = item < count;
        mask ok = 1;
        value sums = fast_of(0, 0);
        tape_step next = tape[member];
        for (i32 round = 0; round < steps; round += team) {
            const tape_step step = next; /* Fetched a round ahead, since all would wait for it. */
            next = tape[round + team < steps ? round + team + member : steps];
            if (valid)
                fast_step(count, box_lo, box_hi, lo, hi, smooth, item, step, constants, at, &sums,
                          &ok);
            end_round(team);
        }
        fast_guard(sums, &ok);
        all_ok[local_id()] = ok;
        end_round(team);
        if (member == 0) {
            for (i32 other = 1; other < team; other++)
                ok &= all_ok[other * boxes + box];
            FINISH(ok);
        }
    }
}
#endif

#if !POINT
GROUP_KERNEL(careful, TAPE_GROUP, (TAPE_PARAMETERS))
{
    TAKE_PLACE;
    GLOBAL scalar *own = workspace + group_id() * slots * CAREFUL_FIELDS * boxes + box;
    FOR_OWN_BOXES
    {
        const mask valid = needs_care(smooth, first + box, count);
        /* Where there are barriers, the whole group goes if any of its boxes needs it. */
        mask needed = valid;
        for (i32 other = 0; team > 1 && other < boxes; other++)
            needed |= needs_care(smooth, first + other, count);
        for (i32 round = 0; needed && round < steps; round += team) {
            if (valid)
                careful_step(count, box_lo, box_hi, lo, hi, smooth, first + box, valid,
                             tape[round + member], constants, own, boxes);
            end_round(team);
        }
    }
}
#endif
