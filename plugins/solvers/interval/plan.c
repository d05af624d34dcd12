#include "solvers/interval/plan.h"

#include <math.h>

static const struct {
    const char *name;
    unsigned arity;
    bool has_factor;
} further_kinds[SB_PLAN_KINDS - SB_OP_COUNT] = {
    {"output", 1, false},     {"idle", 0, false},        {"guard", 1, false},
    {"scale", 1, true},       {"flip", 1, true},         {"stretch", 2, false},
    {"before_add", 2, false}, {"before_sub", 2, false},  {"add_scale", 2, true},
    {"add_flip", 2, true},    {"add_stretch", 3, false}, {"sub_stretch", 3, false},
    {"add_mul", 3, false},    {"sub_mul", 3, false},     {"waves", 2, false},
    {"sin_of", 1, false},     {"cos_of", 1, false},      {"park", 1, false},
    {"fetch", 0, false},
};

const char *sb_plan_name(uint32_t kind)
{
    static const char *const names[SB_OP_COUNT] = {
        "input", "constant", "add", "sub",  "mul",  "div",  "pow",  "atan2", "min",  "max",
        "lt",    "le",       "eq",  "gate", "neg",  "sqr",  "pown", "sqrt",  "exp",  "expm1",
        "log",   "sin",      "cos", "tan",  "atan", "tanh", "abs",  "kink",  "where"};
    return kind < SB_OP_COUNT ? names[kind] : further_kinds[kind - SB_OP_COUNT].name;
}

unsigned sb_plan_arity(uint32_t kind)
{
    return kind < SB_OP_COUNT ? sb_op_arity((sb_op)kind) : further_kinds[kind - SB_OP_COUNT].arity;
}

bool sb_plan_has_factor(uint32_t kind)
{
    return kind >= SB_OP_COUNT && further_kinds[kind - SB_OP_COUNT].has_factor;
}

sb_plan_step sb_plan_renumbered(sb_plan_step step, const uint32_t *moved_to)
{
    for (unsigned k = 0; k < SB_COUNT(step.operands); k++)
        step.operands[k] = k < sb_plan_arity(step.kind) ? moved_to[step.operands[k]] : 0;
    return step;
}

void sb_plan_replace(sb_plan *plan, sb_plan other)
{
    g_free(plan->steps);
    *plan = other;
}

static double round_down(double x, sb_type precision)
{
    if (precision == SB_F64)
        return x;
    const float near = (float)x;
    return (double)((double)near > x ? nextafterf(near, -INFINITY) : near);
}

static sb_plan_step translate(const sb_step *from, const uint32_t *holder, sb_type precision,
                              bool point)
{
    if (from->op == SB_STEP_OUTPUT)
        return (sb_plan_step){SB_PLAN_OUTPUT, {holder[from->a]}, .number = (int32_t)from->to};
    const sb_node *node = from->node;
    sb_plan_step step = {.kind = from->op};
    if (sb_op_arity(node->op) > 0) { /* An operand that it lacks is slot 0, and is never read. */
        step.operands[0] = holder[from->a];
        step.operands[1] = holder[from->b];
        step.operands[2] = holder[from->c];
    }
    if (node->op == SB_OP_INPUT || node->op == SB_OP_POWN)
        step.number = node->op == SB_OP_INPUT ? (int32_t)node->a : (int32_t)node->value;
    if (node->op == SB_OP_CONST) {
        step.lo = point ? node->value : round_down(node->lo, precision);
        step.hi = point ? node->value : -round_down(-node->hi, precision);
    }
    return step;
}

void sb_plan_make(sb_plan *plan, const sb_graph *graph, sb_type precision, bool point)
{
    g_autoptr(sb_tape) tape = sb_tape_new(graph);
    *plan = (sb_plan){.steps = g_new0(sb_plan_step, tape->step_count), .count = tape->step_count};
    g_autofree uint32_t *holder = g_new0(uint32_t, tape->slot_count); /* The step in each slot. */
    for (uint32_t i = 0; i < plan->count; i++) {
        plan->steps[i] = translate(&tape->steps[i], holder, precision, point);
        if (tape->steps[i].op != SB_STEP_OUTPUT)
            holder[tape->steps[i].to] = i;
    }
}
