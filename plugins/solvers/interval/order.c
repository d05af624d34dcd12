/* The order of a plan's steps, and the slots of their results. Any order gives the same bounds. */
#include "solvers/interval/plan.h"

/* How far ahead an interpreter's order looks for steps of one kind. */
enum { WINDOW = 8192 };

#define WAITING UINT32_MAX

typedef struct ordering {
    sb_plan *plan;
    sb_plan_step *ordered;
    uint32_t *moved_to; /* Each old step's new place, or WAITING. */
    uint32_t placed;
} ordering;

static ordering begin(sb_plan *plan)
{
    ordering o = {plan, g_new(sb_plan_step, plan->count + 1), g_new(uint32_t, plan->count + 1), 0};
    memset(o.moved_to, 0xff, (plan->count + 1) * sizeof *o.moved_to);
    return o;
}

static void place(ordering *o, uint32_t index)
{
    sb_plan_step step = o->plan->steps[index];
    for (unsigned k = 0; k < sb_plan_arity(step.kind); k++)
        step.operands[k] = o->moved_to[step.operands[k]];
    o->moved_to[index] = o->placed;
    o->ordered[o->placed++] = step;
}

static void end(const ordering *o)
{
    g_free(o->plan->steps);
    o->plan->steps = o->ordered;
    g_free(o->moved_to);
}

/* ---- Few values alive ---- */

typedef struct usage {
    uint32_t first, count; /* Its part of the list of readers. */
    uint32_t left;         /* The readings still to come. */
    bool constant;
} usage;

/* Whether a step can run now, and would end the life of an operand or make no result. */
static bool relieves(const ordering *o, const usage *uses, uint32_t index)
{
    const sb_plan_step *step = &o->plan->steps[index];
    const unsigned arity = sb_plan_arity(step->kind);
    bool frees = step->kind == SB_PLAN_GUARD || step->kind == SB_PLAN_OUTPUT;
    for (unsigned k = 0; k < arity; k++) {
        const uint32_t operand = step->operands[k];
        if (o->moved_to[operand] == WAITING && o->plan->steps[operand].kind != SB_OP_CONST)
            return false;
        const uint32_t readings = 1 + (k + 1 < arity && step->operands[k + 1] == operand ? 1U : 0U);
        frees = frees || (!uses[operand].constant && uses[operand].left == readings);
    }
    return frees && o->moved_to[index] == WAITING;
}

/* Places a step after its constants, and lists the steps that this may have made worth running. */
static void place_and_offer(ordering *o, usage *uses, const uint32_t *readers, uint32_t index,
                            GArray *offered)
{
    const sb_plan_step *step = &o->plan->steps[index];
    for (unsigned k = 0; k < sb_plan_arity(step->kind); k++) {
        usage *operand = &uses[step->operands[k]];
        if (o->moved_to[step->operands[k]] == WAITING)
            place(o, step->operands[k]);
        if (--operand->left <= 2)
            g_array_append_vals(offered, readers + operand->first, operand->count);
    }
    place(o, index);
    g_array_append_vals(offered, readers + uses[index].first, uses[index].count);
}

static uint32_t *list_readers(const sb_plan *plan, usage *uses)
{
    uint32_t *readers = g_new(uint32_t, 3 * (size_t)plan->count + 1);
    for (uint32_t i = 0; i < plan->count; i++) {
        uses[i].constant = plan->steps[i].kind != SB_OP_INPUT;
        for (unsigned k = 0; k < sb_plan_arity(plan->steps[i].kind); k++) {
            uses[plan->steps[i].operands[k]].left++;
            uses[i].constant &= uses[plan->steps[i].operands[k]].constant;
        }
    }
    for (uint32_t i = 1; i < plan->count; i++)
        uses[i].first = uses[i - 1].first + uses[i - 1].left;
    for (uint32_t i = 0; i < plan->count; i++)
        for (unsigned k = 0; k < sb_plan_arity(plan->steps[i].kind); k++) {
            usage *operand = &uses[plan->steps[i].operands[k]];
            readers[operand->first + operand->count++] = i;
        }
    return readers;
}

static uint32_t most_alive(const sb_plan_step *steps, uint32_t count)
{
    g_autofree bool *alive = g_new0(bool, count + 1);
    uint32_t now = 0, most = 0;
    for (uint32_t i = count; i-- > 0;) {
        now -= alive[i];
        for (unsigned k = 0; k < sb_plan_arity(steps[i].kind); k++) {
            now += !alive[steps[i].operands[k]];
            alive[steps[i].operands[k]] = true;
        }
        most = MAX(most, now);
    }
    return most;
}

/* Output by output, every term of a sum would stay alive until the Hessian. Here a step runs as
 * soon as it frees a value, so a term's derivatives are written before the next term starts. */
void sb_plan_shorten_lives(sb_plan *plan)
{
    g_autofree usage *uses = g_new0(usage, plan->count + 1);
    g_autofree uint32_t *readers = list_readers(plan, uses);
    g_autoptr(GArray) offered = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    ordering o = begin(plan);
    for (int constants = 1; constants >= 0; constants--)
        for (uint32_t i = 0; i < plan->count; i++) {
            if (o.moved_to[i] != WAITING || plan->steps[i].kind == SB_OP_CONST ||
                uses[i].constant != constants)
                continue;
            place_and_offer(&o, uses, readers, i, offered);
            while (offered->len > 0) {
                const uint32_t next = g_array_index(offered, uint32_t, offered->len - 1);
                g_array_set_size(offered, offered->len - 1);
                if (relieves(&o, uses, next))
                    place_and_offer(&o, uses, readers, next, offered);
            }
        }
    /* The rule is greedy, and can lose. */
    if (most_alive(o.ordered, o.placed) >= most_alive(plan->steps, plan->count))
        memcpy(o.ordered, plan->steps, plan->count * sizeof *o.ordered);
    end(&o);
}

/* ---- For an interpreter ---- */

/* The steps within the window whose operands are all placed, in a queue for each kind. */
typedef struct agenda {
    GQueue ready[SB_PLAN_KINDS];
    uint8_t *lacking; /* For each step: its operands still to be placed, and 1 until it is seen. */
} agenda;

static void lift_one_hold(agenda *a, const sb_plan *plan, uint32_t index)
{
    if (--a->lacking[index] == 0)
        g_queue_push_tail(&a->ready[plan->steps[index].kind], GUINT_TO_POINTER(index));
}

static GQueue *longest_queue(agenda *a)
{
    GQueue *longest = a->ready;
    for (GQueue *queue = a->ready; queue < a->ready + SB_PLAN_KINDS; queue++)
        if (queue->length > longest->length)
            longest = queue;
    return longest;
}

/* A CPU's time goes on mispredicted jumps, so steps of one kind are gathered into runs. The kind
 * with the most steps ready goes next, which lets the rarer kinds pile up. */
void sb_plan_gather_runs(sb_plan *plan)
{
    g_autofree usage *uses = g_new0(usage, plan->count + 1);
    g_autofree uint32_t *readers = list_readers(plan, uses);
    agenda a = {.lacking = g_new0(uint8_t, plan->count + 1)};
    for (uint32_t i = 0; i < plan->count; i++)
        a.lacking[i] = (uint8_t)(sb_plan_arity(plan->steps[i].kind) + 1);
    ordering o = begin(plan);
    for (uint32_t oldest = 0, seen = 0; oldest < plan->count;) {
        for (; seen < MIN(oldest + WINDOW, plan->count); seen++)
            lift_one_hold(&a, plan, seen);
        for (GQueue *run = longest_queue(&a); run->length > 0;) {
            const uint32_t index = GPOINTER_TO_UINT(g_queue_pop_head(run));
            place(&o, index);
            for (uint32_t k = 0; k < uses[index].count; k++)
                lift_one_hold(&a, plan, readers[uses[index].first + k]);
        }
        while (oldest < plan->count && o.moved_to[oldest] != WAITING)
            oldest++;
    }
    g_free(a.lacking);
    end(&o);
}

/* ---- Slots ---- */

typedef struct pool {
    uint32_t *spare;
    uint32_t spare_count, next; /* `next` is the first slot that it has never given. */
} pool;

static uint32_t take_slot(pool *p)
{
    return p->spare_count > 0 ? p->spare[--p->spare_count] : p->next++;
}

/* Backwards, a result takes a slot at its last use and gives it back where it is made. It takes a
 * near one if there is one, and it is used at least once in every `patience` steps of its life. */
static double assign_slots(sb_plan *plan, const uint32_t *accesses, uint32_t near_slots,
                           uint64_t patience)
{
    g_autofree bool *placed = g_new0(bool, plan->count + 1);
    g_autofree uint32_t *spares = g_new(uint32_t, near_slots + plan->count + 1);
    pool near = {spares, 0, 0}, far = {spares + near_slots, 0, near_slots};
    double served = 0, all = 0;
    for (uint32_t i = plan->count; i-- > 0;) {
        const sb_plan_step *step = &plan->steps[i];
        if (placed[i]) {
            pool *owner = step->slot < near_slots ? &near : &far;
            owner->spare[owner->spare_count++] = step->slot;
        }
        for (unsigned k = 0; k < sb_plan_arity(step->kind); k++) {
            const uint32_t operand = step->operands[k];
            if (placed[operand])
                continue;
            const bool is_near = i - operand <= patience * accesses[operand] &&
                                 (near.spare_count > 0 || near.next < near_slots);
            plan->steps[operand].slot = take_slot(is_near ? &near : &far);
            placed[operand] = true;
            served += is_near ? accesses[operand] : 0;
            all += accesses[operand];
        }
    }
    plan->slot_count = far.next;
    return all > 0 ? served / all : 0;
}

double sb_plan_assign_slots(sb_plan *plan, uint32_t near_slots)
{
    g_autofree uint32_t *accesses = g_new0(uint32_t, plan->count + 1);
    for (uint32_t i = 0; i < plan->count; i++) {
        accesses[i] = 1;
        for (unsigned k = 0; k < sb_plan_arity(plan->steps[i].kind); k++)
            accesses[plan->steps[i].operands[k]]++;
    }
    uint64_t best = 0;
    double best_share = 0;
    for (uint64_t patience = 1; near_slots > 0 && patience < 2 * (uint64_t)plan->count;
         patience *= 2) {
        const double share = assign_slots(plan, accesses, near_slots, patience);
        best = share > best_share ? patience : best;
        best_share = MAX(share, best_share);
    }
    return assign_slots(plan, accesses, near_slots, best);
}
