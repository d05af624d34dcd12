/* In straight-line code, the sine and cosine of an angle come from one step. On a CPU that step
 * takes two angles, whose operations can then overlap. */
#include "solvers/interval/plan.h"

#define NONE UINT32_MAX

/* Appends a step for one angle, or adds the angle to a step of the same depth that has only one.
 * A step's depth is the most sines and cosines on any path to it. Angles of equal depth cannot
 * need each other's functions, so pairing them makes no cycle. */
static uint32_t add_angle(sb_plan *plan, uint32_t angle, uint32_t *unpaired, bool paired)
{
    uint32_t waves = *unpaired;
    if (waves != NONE) {
        plan->steps[waves].operands[1] = angle;
        *unpaired = NONE;
        return waves;
    }
    waves = plan->count++;
    plan->steps[waves] = (sb_plan_step){.kind = SB_PLAN_WAVES, .operands = {angle, angle}};
    *unpaired = paired ? waves : NONE;
    return waves;
}

void sb_plan_share_waves(sb_plan *plan, bool paired)
{
    const uint32_t count = plan->count;
    plan->steps = g_renew(sb_plan_step, plan->steps, 2 * (size_t)count + 1);
    g_autofree uint32_t *depths = g_new0(uint32_t, count + 1);
    g_autofree uint32_t *waves_of = g_new(uint32_t, count + 1); /* For each angle. */
    g_autofree uint32_t *unpaired = g_new(uint32_t, count + 1); /* For each depth. */
    for (uint32_t i = 0; i < count; i++)
        waves_of[i] = unpaired[i] = NONE;
    for (uint32_t i = 0; i < count; i++) {
        sb_plan_step *step = &plan->steps[i];
        for (unsigned k = 0; k < sb_plan_arity(step->kind); k++)
            depths[i] = MAX(depths[i], depths[step->operands[k]]);
        if (step->kind != SB_OP_SIN && step->kind != SB_OP_COS)
            continue;
        const uint32_t angle = step->operands[0];
        if (waves_of[angle] == NONE)
            waves_of[angle] = add_angle(plan, angle, &unpaired[depths[angle]], paired);
        *step = (sb_plan_step){.kind = step->kind == SB_OP_SIN ? SB_PLAN_SIN_OF : SB_PLAN_COS_OF,
                               .operands = {waves_of[angle]},
                               .number = plan->steps[waves_of[angle]].operands[0] != angle};
        depths[i]++;
    }
    sb_plan_restore_order(plan);
}
