/* What the interpreters of a CPU and of a GPU share.
 *
 * A fixed number of workers share the batch, and each has its own part of the workspace, with a
 * slot for each value that is alive. A slot has an entry for every box that the worker has in hand.
 *
 * The driver defines COMPILED, a STEP_ code for each kind of step, and OPERATIONS, which lists the
 * graph's operations that the interpreters need. */
#include "batch.h"
#include "careful.h"

/* A step of a tape. The first word has its kind, its arity and its target, which is the slot of its
 * result or the row of an output. The others have its operands' slots. If it has the row of an
 * input, an exponent or a place among the constants, that is the fourth. An idle step follows the
 * last. */
typedef struct __attribute__((aligned(16))) {
    u32 words[4];
} tape_step;

#define KIND(step) ((step).words[0] & 63)
#define ARITY(step) ((step).words[0] >> 6 & 3)
#define TARGET(step) ((step).words[0] >> 8)
#define NUMBER(step) ((step).words[3])

#define TAPE_PARAMETERS                                                                            \
    BATCH_PARAMETERS, GLOBAL const tape_step *RESTRICT tape, i32 steps,                            \
        GLOBAL const scalar *RESTRICT constants, GLOBAL scalar *RESTRICT workspace, i32 slots,     \
        i32 team

#define CONSTANT_AT(place) fast_of(splat(constants[place]), splat(constants[(place) + 1]))

/* These need `own`, which points to the first box's entry in slot 0, and the number of `boxes`. */
#define FIELD(slot, fields, field) (own + ((u64)(slot) * (fields) + (field)) * boxes)

#if POINT
#define fast_guard(x, ok) ((void)0)
#define watch_sums(kind, x, sums) (x)
#else
#define IS_SUM(kind) ((kind) == STEP_add || (kind) == STEP_sub || (kind) >= STEP_add_scale)

/* Returns x. A guard would be a step of its own, so the hull of all sums is kept and guarded once,
 * which spares most of them. */
FUNCTION value watch_sums(u32 kind, value x, value *sums)
{
    if (IS_SUM(kind))
        *sums = hull(x, *sums);
    return x;
}

enum { CAREFUL_FIELDS = 3 };

FUNCTION set read_set(GLOBAL const scalar *own, i32 boxes, u32 slot)
{
    set result;
    result.x =
        between(load_all(FIELD(slot, CAREFUL_FIELDS, 0)), load_all(FIELD(slot, CAREFUL_FIELDS, 1)));
    result.smooth = gt(load_all(FIELD(slot, CAREFUL_FIELDS, 2)), ZERO);
    return result;
}

FUNCTION mask needs_care(GLOBAL const i32 *smooth, i64 item, i64 count)
{
    return i_eq(i_load(smooth + item, first_lanes(count - item)), i_splat(AGAIN));
}

/* One step of the careful pass on the boxes from `item` on. */
FUNCTION void careful_step(BATCH_PARAMETERS, i64 item, mask valid, tape_step step,
                           GLOBAL const scalar *constants, GLOBAL scalar *own, i32 boxes)
{
#define OPERAND(k, arity) read_set(own, boxes, step.words[k <= arity ? k : 1])
    const u32 target = TARGET(step);
    set x;
    switch (KIND(step)) {
    case STEP_input:
        x.x = INPUT(NUMBER(step));
        x = set_of(x.x, is_empty(x), ALWAYS);
        break;
    case STEP_constant:
        x.x = CONSTANT_AT(NUMBER(step));
        x = set_of(x.x, is_empty(x), ALWAYS);
        break;
    case STEP_output:
        x = OPERAND(1, 1);
        store(lo + target * count + item, x.x.lo, valid);
        store(hi + target * count + item, x.x.hi, valid);
        if (target == 0)
            i_store(smooth + item, i_count(i_splat(0), x.smooth), valid);
        return;
#define X(name, arity)                                                                             \
    case STEP_##name:                                                                              \
        x = careful_##name(OPERAND(1, arity), OPERAND(2, arity), OPERAND(3, arity), NUMBER(step)); \
        break;
        OPERATIONS(X)
#undef X
    default:
        return;
    }
    store_all(FIELD(target, CAREFUL_FIELDS, 0), x.x.lo);
    store_all(FIELD(target, CAREFUL_FIELDS, 1), x.x.hi);
    store_all(FIELD(target, CAREFUL_FIELDS, 2), where(x.smooth, ONE, ZERO));
}
#endif
