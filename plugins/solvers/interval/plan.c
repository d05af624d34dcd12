#include "solvers/interval/plan.h"

#include <float.h>
#include <math.h>

enum { MANY_READERS = 6 };

const char *sb_plan_name(uint32_t kind)
{
    static const char *const names[SB_PLAN_KINDS] = {
        "input", "constant", "add",   "sub",  "mul",     "div",   "pow",   "atan2", "min",
        "max",   "lt",       "le",    "eq",   "gate",    "neg",   "sqr",   "pown",  "sqrt",
        "exp",   "expm1",    "log",   "sin",  "cos",     "tan",   "atan",  "tanh",  "abs",
        "kink",  "where",    "scale", "flip", "stretch", "guard", "output"};
    return names[kind];
}

unsigned sb_plan_arity(uint32_t kind)
{
    return kind < SB_OP_COUNT ? sb_op_arity((sb_op)kind) : kind < SB_PLAN_GUARD ? 2 : 1;
}

double sb_plan_guard(sb_type precision)
{
    return precision == SB_F64 ? 0x1p100 : 0x1p40;
}

/* What is known of a step's result in every box that the fast pass finishes. */
typedef struct knowledge {
    double size; /* No bound has a larger magnitude. */
    bool not_negative;
} knowledge;

static knowledge infer(const sb_plan_step *step, const knowledge *known, double guard)
{
    const knowledge a = known[step->operands[0]];
    const knowledge b = known[step->operands[1]];
    const knowledge c = known[step->operands[2]];
    const bool both = a.not_negative && b.not_negative;
    switch (step->kind) {
    case SB_OP_CONST:
        return (knowledge){fabs(step->lo) + fabs(step->hi), step->lo >= 0};
    case SB_OP_ADD:
    case SB_OP_SUB:
        return (knowledge){a.size + b.size, both && step->kind == SB_OP_ADD};
    case SB_OP_MUL:
    case SB_OP_GATE:
        return (knowledge){a.size * b.size, both};
    case SB_OP_DIV:
        return (knowledge){a.size * guard, both};
    case SB_OP_SQR:
        return (knowledge){a.size * a.size, true};
    case SB_OP_POWN:
        return (knowledge){step->number < 0 ? guard : pow(2 * a.size + 1, step->number),
                           a.not_negative || step->number % 2 == 0};
    case SB_OP_NEG:
    case SB_OP_ABS:
        return (knowledge){a.size, step->kind == SB_OP_ABS};
    case SB_OP_SQRT:
        return (knowledge){sqrt(a.size) + 1, true};
    case SB_OP_MIN:
    case SB_OP_MAX:
        return (knowledge){fmax(a.size, b.size), both};
    case SB_OP_WHERE:
        return (knowledge){fmax(b.size, c.size), b.not_negative && c.not_negative};
    case SB_OP_LOG:
        return (knowledge){1024, false};
    case SB_OP_EXP:
    case SB_OP_POW:
        return (knowledge){(double)INFINITY, true};
    case SB_OP_INPUT:
    case SB_OP_EXPM1:
    case SB_OP_TAN:
        return (knowledge){(double)INFINITY, false};
    default:
        return (knowledge){4, false};
    }
}

/* A general product takes four multiplications, and one whose factor has a known sign takes two. */
static void specialise_product(sb_plan_step *step, const sb_plan_step *steps,
                               const knowledge *known)
{
    for (unsigned attempt = 0; attempt < 4; attempt++) {
        const uint32_t factor = step->operands[attempt % 2];
        const bool number =
            steps[factor].kind == SB_OP_CONST && steps[factor].lo == steps[factor].hi;
        if (attempt < 2 ? !number : !known[factor].not_negative)
            continue;
        step->kind = attempt >= 2           ? SB_PLAN_STRETCH
                     : steps[factor].lo < 0 ? SB_PLAN_FLIP
                                            : SB_PLAN_SCALE;
        step->operands[0] = step->operands[1 - attempt % 2];
        step->operands[1] = factor;
        return;
    }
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
    const size_t most = 2 * (size_t)tape->step_count + 1;
    *plan = (sb_plan){.steps = g_new0(sb_plan_step, most)};
    g_autofree knowledge *known = g_new0(knowledge, most);
    g_autofree uint32_t *holder = g_new0(uint32_t, tape->slot_count); /* The step in each slot. */
    g_autofree uint32_t *readers = g_new0(uint32_t, graph->node_count + 1);
    for (uint32_t id = 0; id < graph->node_count; id++)
        for (unsigned k = 0; k < sb_op_arity(graph->nodes[id].op); k++)
            readers[sb_node_operand(&graph->nodes[id], k)]++;
    const double guard = sb_plan_guard(precision);
    const double largest = (precision == SB_F64 ? DBL_MAX : (double)FLT_MAX) / 4;
    for (const sb_step *from = tape->steps; from < tape->steps + tape->step_count; from++) {
        const uint32_t at = plan->count++;
        sb_plan_step *step = &plan->steps[at];
        *step = translate(from, holder, precision, point);
        if (from->op == SB_STEP_OUTPUT)
            continue;
        holder[from->to] = at;
        if (point)
            continue;
        known[at] = infer(step, known, guard);
        known[at].size = known[at].size * 1.0001 + 0x1p-100; /* For the step's own rounding. */
        if (step->kind == SB_OP_MUL)
            specialise_product(step, plan->steps, known);
        /* One guard on a result with many readers saves a guard after each of them. */
        const bool shared = readers[from->node - graph->nodes] >= MANY_READERS;
        if (!(known[at].size <= (shared ? 256 * guard : largest))) {
            plan->steps[plan->count++] = (sb_plan_step){.kind = SB_PLAN_GUARD, .operands = {at}};
            known[at].size = guard;
        }
    }
}
