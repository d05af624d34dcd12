/* The kit's interpreter of tapes. */
#include "kit/codegen.h"

#include <math.h>

static void free_tape(void *tape)
{
    sb_tape_free(tape);
}

const sb_tape *sb_kit_tape(sb_kit_job *job, const sb_graph *graph)
{
    sb_tape *tape = sb_tape_new(graph);
    sb_kit_defer(job, free_tape, tape);
    return tape;
}

static double apply(const sb_node *node, double a, double b, double c)
{
    static double (*const unary[SB_OP_COUNT])(double) = {
        [SB_OP_SQRT] = sqrt, [SB_OP_EXP] = exp, [SB_OP_EXPM1] = expm1, [SB_OP_LOG] = log,
        [SB_OP_SIN] = sin,   [SB_OP_COS] = cos, [SB_OP_TAN] = tan,     [SB_OP_ATAN] = atan,
        [SB_OP_TANH] = tanh, [SB_OP_ABS] = fabs};
    static double (*const binary[SB_OP_COUNT])(double, double) = {
        [SB_OP_POW] = pow, [SB_OP_ATAN2] = atan2, [SB_OP_MIN] = fmin, [SB_OP_MAX] = fmax};
    /* clang-format off */
    switch (node->op) {
    case SB_OP_CONST: return node->value;
    case SB_OP_ADD:   return a + b;
    case SB_OP_SUB:   return a - b;
    case SB_OP_MUL:   return a * b;
    case SB_OP_DIV:   return a / b;
    case SB_OP_NEG:   return -a;
    case SB_OP_SQR:   return a * a;
    case SB_OP_POWN:  return pow(a, node->value);
    case SB_OP_GATE:  return a == 0 ? 0 : a * b;
    case SB_OP_LT:    return a < b;
    case SB_OP_LE:    return a <= b;
    case SB_OP_EQ:    return a == b;
    case SB_OP_WHERE: return a != 0 ? b : c;
    case SB_OP_KINK:  return 0;
    default:          return unary[node->op] ? unary[node->op](a) : binary[node->op](a, b);
    }
    /* clang-format on */
}

void sb_kit_interpret(const sb_tape *tape, const double *in, double *out, double *slots)
{
    for (const sb_step *step = tape->steps; step < tape->steps + tape->step_count; step++) {
        if (step->node == NULL)
            out[step->to] = step->a == SB_ZERO_NODE ? 0 : slots[step->a];
        else if (step->op == SB_OP_INPUT)
            slots[step->to] = in[step->a];
        else
            slots[step->to] = apply(step->node, slots[step->a], slots[step->b], slots[step->c]);
    }
}
