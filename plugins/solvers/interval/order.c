#include "solvers/interval/order.h"

sb_ordering sb_order_begin(const sb_plan *plan)
{
    sb_ordering o = {plan, g_new(sb_plan_step, plan->count + 1), g_new(uint32_t, plan->count + 1),
                     0};
    memset(o.moved_to, 0xff, (plan->count + 1) * sizeof *o.moved_to);
    return o;
}

void sb_order_place(sb_ordering *o, uint32_t index)
{
    o->moved_to[index] = o->placed;
    o->ordered[o->placed++] = sb_plan_renumbered(o->plan->steps[index], o->moved_to);
}

sb_plan sb_order_end(const sb_ordering *o)
{
    g_free(o->moved_to);
    return (sb_plan){.steps = o->ordered, .count = o->placed};
}

/* The first operand that is still to be placed, or SB_WAITING if there is none. */
static uint32_t lacking_operand(const sb_ordering *o, uint32_t index)
{
    const sb_plan_step *step = &o->plan->steps[index];
    for (unsigned k = 0; k < sb_plan_arity(step->kind); k++)
        if (o->moved_to[step->operands[k]] == SB_WAITING)
            return step->operands[k];
    return SB_WAITING;
}

void sb_plan_restore_order(sb_plan *plan)
{
    g_autofree uint32_t *stack = g_new(uint32_t, plan->count + 1);
    sb_ordering o = sb_order_begin(plan);
    for (uint32_t i = 0; i < plan->count; i++) {
        stack[0] = i;
        for (size_t depth = o.moved_to[i] == SB_WAITING; depth > 0;) {
            const uint32_t operand = lacking_operand(&o, stack[depth - 1]);
            if (operand == SB_WAITING)
                sb_order_place(&o, stack[--depth]);
            else
                stack[depth++] = operand;
        }
    }
    sb_plan_replace(plan, sb_order_end(&o));
}

uint32_t *sb_plan_list_readers(const sb_plan *plan, sb_usage *uses)
{
    uint32_t *readers = g_new(uint32_t, 3 * (size_t)plan->count + 1);
    for (uint32_t i = 0; i < plan->count; i++)
        for (unsigned k = 0; k < sb_plan_arity(plan->steps[i].kind); k++)
            uses[plan->steps[i].operands[k]].left++;
    for (uint32_t i = 1; i < plan->count; i++)
        uses[i].first = uses[i - 1].first + uses[i - 1].left;
    for (uint32_t i = 0; i < plan->count; i++)
        for (unsigned k = 0; k < sb_plan_arity(plan->steps[i].kind); k++) {
            sb_usage *operand = &uses[plan->steps[i].operands[k]];
            readers[operand->first + operand->count++] = i;
        }
    return readers;
}
