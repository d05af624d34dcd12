/* The interpreters of a CPU. A worker is a thread, which takes a vector of boxes at a time through
 * the tape. The steps come in runs of one kind, so that few of them cost an indirect jump. */
#include "steps.h"

#if !COMPILED
FUNCTION value read_value(GLOBAL const scalar *own, i32 boxes, u32 slot)
{
    return fast_of(load_all(FIELD(slot, FAST_FIELDS, 0)),
                   load_all(FIELD(slot, FAST_FIELDS, FAST_FIELDS - 1)));
}

FUNCTION void write_value(GLOBAL scalar *own, i32 boxes, u32 slot, value x)
{
    store_all(FIELD(slot, FAST_FIELDS, 0), x.lo);
    if (!POINT)
        store_all(FIELD(slot, FAST_FIELDS, 1), UPPER(x));
}

#define GET(k) read_value(own, LANES, step->words[k])
#define PUT(x) write_value(own, LANES, TARGET(*step), x)

#define RUN(kind, statement)                                                                       \
    case kind:                                                                                     \
        do {                                                                                       \
            statement;                                                                             \
            step++;                                                                                \
        } while (KIND(*step) == kind);                                                             \
        break;
#define RUN_RESULT(kind, x) RUN(kind, PUT(watch_sums(kind, x, &sums)))
#define RUN_OPERATION(name, arity)                                                                 \
    RUN_RESULT(STEP_##name,                                                                        \
               fast_##name(GET(1), GET(arity > 1 ? 2 : 1), GET(arity), NUMBER(*step), &ok))
#define RUN_BY_FACTOR(name, arity)                                                                 \
    RUN_RESULT(STEP_##name, fast_##name(GET(1), GET(arity), splat(constants[NUMBER(*step)])))

#define RUN_PAIR(first, second)                                                                    \
    RUN(STEP_##first, const value term = fast_mul(GET(1), GET(2), GET(2), 0, &ok); step++;         \
        PUT(watch_sums(STEP_##second, fast_##second(GET(1), GET(2), term, 0, &ok), &sums)))

KERNEL(fast, (TAPE_PARAMETERS))
{
    GLOBAL scalar *own = workspace + work_item() * slots * FAST_FIELDS * LANES;
    const int aligned = count % LANES == 0;
    FOR_OWN_ITEMS
    {
        const mask valid = first_lanes(count - item);
        mask ok = mask_if(1);
        value sums = fast_of(REAL(0), REAL(0));
        for (GLOBAL const tape_step *step = tape; step < tape + steps;) {
            switch (KIND(*step)) {
                RUN(STEP_input, PUT(INPUT(NUMBER(*step))))
                RUN(STEP_constant, PUT(CONSTANT_AT(NUMBER(*step))))
                RUN(STEP_output, const value x = GET(1); OUTPUT(TARGET(*step), x))
                RUN(STEP_guard, fast_guard(GET(1), &ok))
                OPERATIONS(RUN_OPERATION)
#if !POINT
                RUN_BY_FACTOR(scale, 1)
                RUN_BY_FACTOR(flip, 1)
                RUN_BY_FACTOR(add_scale, 2)
                RUN_BY_FACTOR(add_flip, 2)
                RUN_OPERATION(stretch, 2)
                RUN_OPERATION(add_stretch, 3)
                RUN_OPERATION(sub_stretch, 3)
                RUN_OPERATION(add_mul, 3)
                RUN_OPERATION(sub_mul, 3)
                RUN_PAIR(before_add, add_mul)
                RUN_PAIR(before_sub, sub_mul)
#endif
            }
        }
        fast_guard(sums, &ok);
        FINISH(ok);
    }
    end_streams();
}
#endif

#if !POINT
KERNEL(careful, (TAPE_PARAMETERS))
{
    GLOBAL scalar *own = workspace + work_item() * slots * CAREFUL_FIELDS * LANES;
    FOR_OWN_ITEMS
    {
        const mask valid = needs_care(smooth, item, count);
        if (!any_lane(valid))
            continue;
        for (GLOBAL const tape_step *step = tape; step < tape + steps; step++)
            careful_step(count, box_lo, box_hi, lo, hi, smooth, item, valid, *step, constants, own,
                         LANES);
    }
}
#endif
