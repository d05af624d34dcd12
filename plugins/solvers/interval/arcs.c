/* In straight-line code, the sine, cosine and tangent of an angle share one step that reduces it.
 * On a CPU that step takes two angles, whose operations can then overlap. */
#include "solvers/interval/plan.h"

#define NONE UINT32_MAX

static bool is_circular(uint32_t kind)
{
    return kind >= SB_OP_SIN && kind <= SB_OP_TAN;
}

/* Appends a step for one angle, or adds the angle to a step of the same depth that has only one.
 * A step's depth is the most circular functions on any path to it. Angles of equal depth cannot
 * need each other's functions, so pairing them makes no cycle. */
static uint32_t add_angle(sb_plan *plan, uint32_t angle, uint32_t *unpaired, bool paired)
{
    uint32_t arcs = *unpaired;
    if (arcs != NONE) {
        plan->steps[arcs].operands[1] = angle;
        *unpaired = NONE;
        return arcs;
    }
    arcs = plan->count++;
    plan->steps[arcs] = (sb_plan_step){.kind = SB_PLAN_ARCS, .operands = {angle, angle}};
    *unpaired = paired ? arcs : NONE;
    return arcs;
}

void sb_plan_share_arcs(sb_plan *plan, bool paired)
{
    const uint32_t count = plan->count;
    plan->steps = g_renew(sb_plan_step, plan->steps, 2 * (size_t)count + 1);
    g_autofree uint32_t *depths = g_new0(uint32_t, count + 1);
    g_autofree uint32_t *arcs_of = g_new(uint32_t, count + 1);  /* For each angle. */
    g_autofree uint32_t *unpaired = g_new(uint32_t, count + 1); /* For each depth. */
    for (uint32_t i = 0; i < count; i++)
        arcs_of[i] = unpaired[i] = NONE;
    for (uint32_t i = 0; i < count; i++) {
        sb_plan_step *step = &plan->steps[i];
        for (unsigned k = 0; k < sb_plan_arity(step->kind); k++)
            depths[i] = MAX(depths[i], depths[step->operands[k]]);
        if (!is_circular(step->kind))
            continue;
        const uint32_t angle = step->operands[0];
        if (arcs_of[angle] == NONE)
            arcs_of[angle] = add_angle(plan, angle, &unpaired[depths[angle]], paired);
        *step = (sb_plan_step){.kind = SB_PLAN_SIN_OF + (step->kind - SB_OP_SIN),
                               .operands = {arcs_of[angle]},
                               .number = plan->steps[arcs_of[angle]].operands[0] != angle};
        depths[i]++;
    }
    sb_plan_restore_order(plan);
}
