/* An order of the steps for a CPU's interpreter. */
#include "solvers/interval/order.h"

/* How far ahead an interpreter's order looks for steps of one kind. */
enum { WINDOW = 8192 };

/* The steps within the window whose operands are all placed, in a queue for each kind. */
typedef struct agenda {
    GQueue ready[SB_PLAN_KINDS];
    uint32_t tallest[SB_PLAN_KINDS]; /* The greatest height in each queue. */
    uint8_t *lacking; /* For each step: its operands still to be placed, and 1 until it is seen. */
    uint32_t *heights;
    const sb_usage *uses;
    const uint32_t *readers;
} agenda;

static bool begins_pair(uint32_t kind)
{
    return kind == SB_PLAN_BEFORE_ADD || kind == SB_PLAN_BEFORE_SUB;
}

/* A step's height is the most runs on any path from it to an output. */
static uint32_t *measure_heights(const sb_plan *plan)
{
    uint32_t *heights = g_new0(uint32_t, plan->count + 1);
    for (uint32_t i = plan->count; i-- > 0;) {
        const sb_plan_step *step = &plan->steps[i];
        heights[i] = MAX(heights[i], 1);
        for (unsigned k = 0; k < sb_plan_arity(step->kind); k++) {
            const uint32_t operand = step->operands[k];
            const uint32_t above = heights[i] + (plan->steps[operand].kind != step->kind &&
                                                 !begins_pair(plan->steps[operand].kind));
            heights[operand] = MAX(heights[operand], above);
        }
    }
    return heights;
}

/* Marks each product that only another product is added to. The two then run as one step, which
 * spares a store and a load. */
static void mark_pairs(sb_plan *plan, const sb_usage *uses)
{
    for (uint32_t i = 0; i < plan->count; i++) {
        const uint32_t kind = plan->steps[i].kind, first = plan->steps[i].operands[2];
        if ((kind == SB_PLAN_ADD_MUL || kind == SB_PLAN_SUB_MUL) && i - first < WINDOW / 2 &&
            plan->steps[first].kind == SB_OP_MUL && uses[first].count == 1)
            plan->steps[first].kind =
                kind == SB_PLAN_ADD_MUL ? SB_PLAN_BEFORE_ADD : SB_PLAN_BEFORE_SUB;
    }
}

/* The first step of the pair that this one ends, or else itself. */
static uint32_t start_of(const sb_plan *plan, uint32_t index)
{
    const sb_plan_step *step = &plan->steps[index];
    const bool paired =
        sb_plan_arity(step->kind) == 3 && begins_pair(plan->steps[step->operands[2]].kind);
    return paired ? step->operands[2] : index;
}

/* A pair is queued as its second step, under the kind of its first. */
static void lift_one_hold(agenda *a, const sb_plan *plan, uint32_t index)
{
    if (--a->lacking[index] > 0)
        return;
    if (begins_pair(plan->steps[index].kind)) {
        index = a->readers[a->uses[index].first];
        if (--a->lacking[index] > 0)
            return;
    }
    const uint32_t kind = plan->steps[start_of(plan, index)].kind;
    g_queue_push_tail(&a->ready[kind], GUINT_TO_POINTER(index));
    a->tallest[kind] = MAX(a->tallest[kind], a->heights[index]);
}

static uint32_t most_urgent_kind(const agenda *a)
{
    uint32_t best = 0;
    for (uint32_t kind = 1; kind < SB_PLAN_KINDS; kind++)
        if (a->tallest[kind] > a->tallest[best] ||
            (a->tallest[kind] == a->tallest[best] && a->ready[kind].length > a->ready[best].length))
            best = kind;
    return best;
}

/* A mispredicted jump costs a CPU several steps, so steps of one kind are gathered into runs. The
 * kind of the step that has most runs still ahead of it goes next, and the others pile up. */
void sb_plan_gather_runs(sb_plan *plan)
{
    g_autofree sb_usage *uses = g_new0(sb_usage, plan->count + 1);
    g_autofree uint32_t *readers = sb_plan_list_readers(plan, uses);
    mark_pairs(plan, uses);
    agenda a = {.lacking = g_new0(uint8_t, plan->count + 1),
                .heights = measure_heights(plan),
                .uses = uses,
                .readers = readers};
    for (uint32_t i = 0; i < plan->count; i++)
        a.lacking[i] = (uint8_t)(sb_plan_arity(plan->steps[i].kind) + 1);
    sb_ordering o = sb_order_begin(plan);
    for (uint32_t oldest = 0, seen = 0; oldest < plan->count;) {
        for (; seen < MIN(oldest + WINDOW, plan->count); seen++)
            lift_one_hold(&a, plan, seen);
        const uint32_t kind = most_urgent_kind(&a);
        while (a.ready[kind].length > 0) {
            const uint32_t index = GPOINTER_TO_UINT(g_queue_pop_head(&a.ready[kind]));
            if (start_of(plan, index) != index)
                sb_order_place(&o, start_of(plan, index));
            sb_order_place(&o, index);
            for (uint32_t k = 0; k < uses[index].count; k++)
                lift_one_hold(&a, plan, readers[uses[index].first + k]);
        }
        a.tallest[kind] = 0;
        while (oldest < plan->count && o.moved_to[oldest] != SB_WAITING)
            oldest++;
    }
    g_free(a.lacking);
    g_free(a.heights);
    sb_plan_replace(plan, sb_order_end(&o));
}
