/* An order of the steps for a GPU's teams. */
#include "solvers/interval/plan.h"

/* The first round from this one on that has room. A full round points to some later one. */
static uint32_t open_round(uint32_t *later, uint32_t round)
{
    while (later[round] != round)
        round = later[round] = later[later[round]];
    return round;
}

/* Each step in turn takes the earliest round that it can, so the oldest steps go first and lives
 * stay short. Returns the number of rounds. */
static uint32_t choose_rounds(const sb_plan *plan, uint32_t team, uint32_t *rounds)
{
    g_autofree uint32_t *taken = g_new0(uint32_t, plan->count + 1);
    g_autofree uint32_t *later = g_new(uint32_t, plan->count + 1);
    for (uint32_t round = 0; round <= plan->count; round++)
        later[round] = round;
    uint32_t count = 0;
    for (uint32_t i = 0; i < plan->count; i++) {
        uint32_t earliest = 0;
        for (unsigned k = 0; k < sb_plan_arity(plan->steps[i].kind); k++)
            earliest = MAX(earliest, rounds[plan->steps[i].operands[k]] + 1);
        const uint32_t round = rounds[i] = open_round(later, earliest);
        if (++taken[round] == team)
            later[round] = round + 1;
        count = MAX(count, round + 1);
    }
    return count;
}

/* Within a round the steps go by kind, so that a warp meets few kinds. */
sb_plan sb_plan_in_rounds(const sb_plan *plan, uint32_t team)
{
    g_autofree uint32_t *rounds = g_new0(uint32_t, plan->count + 1);
    g_autofree uint32_t *moved_to = g_new0(uint32_t, plan->count + 1);
    g_autofree uint32_t *filled = g_new0(uint32_t, plan->count + 1);
    sb_plan padded = {.count = choose_rounds(plan, team, rounds) * team};
    for (uint32_t kind = 0; kind < SB_PLAN_KINDS; kind++)
        for (uint32_t i = 0; i < plan->count; i++)
            if (plan->steps[i].kind == kind)
                moved_to[i] = rounds[i] * team + filled[rounds[i]]++;
    padded.steps = g_new(sb_plan_step, padded.count + 1);
    for (uint32_t i = 0; i < padded.count; i++)
        padded.steps[i] = (sb_plan_step){.kind = SB_PLAN_IDLE};
    for (uint32_t i = 0; i < plan->count; i++)
        padded.steps[moved_to[i]] = sb_plan_renumbered(plan->steps[i], moved_to);
    return padded;
}
