/* Where an interpreter keeps each step's result. */
#include "solvers/interval/plan.h"

typedef struct life {
    uint32_t last;     /* The last step that reads the result, or 0 if there is no result. */
    uint32_t accesses; /* Its writing and its readings. */
} life;

typedef struct pool {
    uint32_t *spare;
    uint32_t spare_count, next; /* `next` is the first slot that it has never given. */
} pool;

typedef struct pools {
    pool near, far;
    uint32_t near_slots;
} pools;

/* The slot freed last is still in the cache, and new ones come in an order that a prefetcher sees.
 */
static uint32_t take_slot(pool *p)
{
    return p->spare_count > 0 ? p->spare[--p->spare_count] : p->next++;
}

/* Frees the operands that a step is the last to read. */
static void free_operands(const sb_plan *plan, const life *lives, uint32_t index, pools *all)
{
    const uint32_t *operands = plan->steps[index].operands;
    for (unsigned k = 0; k < sb_plan_arity(plan->steps[index].kind); k++) {
        const bool again =
            (k > 0 && operands[k] == operands[0]) || (k > 1 && operands[k] == operands[1]);
        if (again || lives[operands[k]].last != index)
            continue;
        const uint32_t slot = plan->steps[operands[k]].slot;
        pool *owner = slot < all->near_slots ? &all->near : &all->far;
        owner->spare[owner->spare_count++] = slot;
    }
}

/* A result takes a near slot if there is one, and it is used at least once in every `patience`
 * steps of its life. */
static double assign_slots(sb_plan *plan, const life *lives, uint32_t team, uint32_t near_slots,
                           uint64_t patience)
{
    g_autofree uint32_t *spares = g_new(uint32_t, near_slots + plan->count + 1);
    pools all = {{spares, 0, 0}, {spares + near_slots, 0, near_slots}, near_slots};
    double served = 0, total = 0;
    for (uint32_t round = 0; round < plan->count; round += team) {
        for (uint32_t i = round; i < round + team; i++) {
            if (lives[i].last == 0)
                continue;
            const bool is_near = lives[i].last - i <= patience * lives[i].accesses &&
                                 (all.near.spare_count > 0 || all.near.next < near_slots);
            plan->steps[i].slot = take_slot(is_near ? &all.near : &all.far);
            served += is_near ? lives[i].accesses : 0;
            total += lives[i].accesses;
        }
        for (uint32_t i = round; i < round + team; i++)
            free_operands(plan, lives, i, &all);
    }
    plan->slot_count = all.far.next;
    return total > 0 ? served / total : 1;
}

double sb_plan_assign_slots(sb_plan *plan, uint32_t team, uint32_t near_slots)
{
    g_autofree life *lives = g_new0(life, plan->count + 1);
    for (uint32_t i = 0; i < plan->count; i++) {
        lives[i].accesses = 1;
        for (unsigned k = 0; k < sb_plan_arity(plan->steps[i].kind); k++) {
            life *operand = &lives[plan->steps[i].operands[k]];
            *operand = (life){i, operand->accesses + 1};
        }
    }
    uint64_t best = 0;
    double best_share = 0;
    for (uint64_t patience = team; near_slots > 0 && patience <= plan->count; patience *= 2) {
        const double share = assign_slots(plan, lives, team, near_slots, patience);
        best = share > best_share ? patience : best;
        best_share = MAX(share, best_share);
    }
    return assign_slots(plan, lives, team, near_slots, best);
}
