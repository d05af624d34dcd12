#include "model/eval.h"

#include <math.h>

/* A block is as many items as keep the workspace near this many doubles. */
enum { WORKSPACE_DOUBLES = 32768, LEAST_BLOCK = 8, MOST_BLOCK = 128 };

struct sb_evaluator {
    uint32_t step_count, output_count;
    sb_node *steps;    /* The graph's nodes, with slots for operands. */
    uint32_t *targets; /* The slot that each step writes. */
    uint32_t *outputs; /* Slots. */
    size_t block;
    double *values, *bounds; /* block doubles for each slot. */
};

static inline double power(double a, double exponent)
{
    if (exponent == 3 || exponent == 4)
        return exponent == 3 ? a * a * a : (a * a) * (a * a);
    return pow(a, exponent);
}

/* Every operation, once, as an expression of a, b and c. */
#define OPERATIONS(X)                                                                              \
    X(ADD, a + b)                                                                                  \
    X(SUB, a - b)                                                                                  \
    X(MUL, (a) * (b))                                                                              \
    X(DIV, a / b)                                                                                  \
    X(POW, pow(a, b))                                                                              \
    X(ATAN2, atan2(a, b))                                                                          \
    X(MIN, a <= b || isnan(b) ? a : b)                                                             \
    X(MAX, a >= b || isnan(b) ? a : b)                                                             \
    X(LT, a < b)                                                                                   \
    X(LE, a <= b)                                                                                  \
    X(EQ, a == b)                                                                                  \
    X(GATE, a == 0 ? 0 : a * b)                                                                    \
    X(NEG, -a)                                                                                     \
    X(SQR, (a) * (a))                                                                              \
    X(POWN, power(a, node->value))                                                                 \
    X(SQRT, sqrt(a))                                                                               \
    X(EXP, exp(a))                                                                                 \
    X(EXPM1, expm1(a))                                                                             \
    X(LOG, log(a))                                                                                 \
    X(SIN, sin(a))                                                                                 \
    X(COS, cos(a))                                                                                 \
    X(TAN, tan(a))                                                                                 \
    X(ATAN, atan(a))                                                                               \
    X(TANH, tanh(a))                                                                               \
    X(ABS, fabs(a))                                                                                \
    X(FLOOR, floor(a))                                                                             \
    X(KINK, 0)                                                                                     \
    X(WHERE, a != 0 ? b : c)

static inline double apply(const sb_node *node, double a, double b, double c)
{
    switch ((int)node->op) {
#define X(name, expression)                                                                        \
    case SB_OP_##name:                                                                             \
        return expression;
        OPERATIONS(X)
#undef X
    default:
        return node->value;
    }
}

double sb_node_apply(const sb_node *node, double a, double b, double c)
{
    return apply(node, a, b, c);
}

SB_WIDE_VECTORS static void apply_block(const sb_node *node, size_t count, const double *first,
                                        const double *second, const double *third,
                                        double *restrict result)
{
    switch ((int)node->op) {
#define X(name, expression)                                                                        \
    case SB_OP_##name:                                                                             \
        for (size_t k = 0; k < count; k++) {                                                       \
            G_GNUC_UNUSED double a = first[k], b = second[k], c = third[k];                        \
            result[k] = expression;                                                                \
        }                                                                                          \
        return;
        OPERATIONS(X)
#undef X
    default:
        for (size_t k = 0; k < count; k++)
            result[k] = node->value;
    }
}

uint32_t sb_graph_slots(const sb_graph *graph, uint32_t *slots)
{
    g_autofree uint32_t *last = g_new0(uint32_t, graph->node_count + 1);
    for (uint32_t id = 0; id < graph->node_count; id++)
        for (unsigned k = 0; k < sb_op_arity(graph->nodes[id].op); k++)
            last[sb_node_operand(&graph->nodes[id], k)] = id;
    for (uint32_t i = 0; i < graph->output_count; i++)
        if (graph->outputs[i] != SB_ZERO_NODE)
            last[graph->outputs[i]] = UINT32_MAX;

    g_autofree uint32_t *spare = g_new(uint32_t, graph->node_count + 1);
    uint32_t spare_count = 0;
    uint32_t count = 1; /* Slot 0 holds 0, for absent operands and zero outputs. */
    for (uint32_t id = 0; id < graph->node_count; id++) {
        slots[id] = spare_count > 0 ? spare[--spare_count] : count++;
        for (unsigned k = 0; k < sb_op_arity(graph->nodes[id].op); k++) {
            uint32_t operand = sb_node_operand(&graph->nodes[id], k);
            if (last[operand] == id) {
                spare[spare_count++] = slots[operand];
                last[operand] = UINT32_MAX;
            }
        }
    }
    return count;
}

sb_evaluator *sb_evaluator_new(const sb_graph *graph)
{
    sb_evaluator *evaluator = g_new0(sb_evaluator, 1);
    evaluator->step_count = graph->node_count;
    evaluator->output_count = graph->output_count;
    uint32_t *slots = evaluator->targets = g_new0(uint32_t, graph->node_count + 1);
    uint32_t slot_count = sb_graph_slots(graph, slots);

    evaluator->steps = g_new(sb_node, graph->node_count + 1);
    for (uint32_t id = 0; id < graph->node_count; id++) {
        sb_node step = graph->nodes[id];
        unsigned arity = sb_op_arity(step.op);
        if (step.op != SB_OP_INPUT)
            step.a = arity > 0 ? slots[step.a] : 0;
        step.b = arity > 1 ? slots[step.b] : 0;
        step.c = arity > 2 ? slots[step.c] : 0;
        evaluator->steps[id] = step;
    }
    evaluator->outputs = g_new(uint32_t, graph->output_count + 1);
    for (uint32_t i = 0; i < graph->output_count; i++)
        evaluator->outputs[i] = graph->outputs[i] == SB_ZERO_NODE ? 0 : slots[graph->outputs[i]];
    evaluator->block = CLAMP(WORKSPACE_DOUBLES / slot_count, LEAST_BLOCK, MOST_BLOCK);
    evaluator->values = g_new0(double, slot_count * evaluator->block);
    evaluator->bounds = g_new0(double, slot_count * evaluator->block);
    return evaluator;
}

void sb_evaluator_free(sb_evaluator *evaluator)
{
    if (evaluator == NULL)
        return;
    g_free(evaluator->steps);
    g_free(evaluator->targets);
    g_free(evaluator->outputs);
    g_free(evaluator->values);
    g_free(evaluator->bounds);
    g_free(evaluator);
}

void sb_evaluate(sb_evaluator *evaluator, const double *inputs, double *outputs)
{
    /* The values lie side by side after slot 0, which must stay zero for a whole block. */
    double *values = evaluator->values + evaluator->block - 1;
    for (uint32_t i = 0; i < evaluator->step_count; i++) {
        const sb_node *step = &evaluator->steps[i];
        values[evaluator->targets[i]] =
            step->op == SB_OP_INPUT
                ? inputs[step->a]
                : apply(step, values[step->a], values[step->b], values[step->c]);
    }
    for (uint32_t i = 0; i < evaluator->output_count; i++)
        outputs[i] = values[evaluator->outputs[i]];
}

/* ---- Rounding bounds ---- */

/* An operation's own error in units of the roundoff: twice the ulps that OpenCL C allows. */
static double own_error(const sb_node *node)
{
    static const double units[SB_OP_FLOOR + 1] = {
        [SB_OP_CONST] = 1,  [SB_OP_ADD] = 1,   [SB_OP_SUB] = 1,   [SB_OP_MUL] = 1,
        [SB_OP_GATE] = 1,   [SB_OP_SQR] = 1,   [SB_OP_DIV] = 5,   [SB_OP_SQRT] = 6,
        [SB_OP_EXP] = 6,    [SB_OP_EXPM1] = 6, [SB_OP_LOG] = 6,   [SB_OP_SIN] = 8,
        [SB_OP_COS] = 8,    [SB_OP_TAN] = 10,  [SB_OP_ATAN] = 10, [SB_OP_TANH] = 10,
        [SB_OP_ATAN2] = 12, [SB_OP_POW] = 32};
    if (node->op == SB_OP_POWN)
        return fabs(node->value) + (node->value < 0 ? units[SB_OP_DIV] : 0);
    return units[node->op];
}

static double spread(double slope, double bound)
{
    return bound == 0 ? 0 : fabs(slope) * bound;
}

/* What the operands' errors become. A comparison's bound is 1 if rounding could reverse it. */
static double inherited_error(const sb_node *node, double w, sb_bounded a, sb_bounded b,
                              sb_bounded c)
{
    double u = a.value;
    double v = b.value;
    switch ((int)node->op) {
    case SB_OP_FLOOR:
        return floor(u + a.bound) - floor(u - a.bound);
    case SB_OP_MUL:
    case SB_OP_GATE:
        return spread(v, a.bound) + (u == 0 ? 0 : spread(u, b.bound));
    case SB_OP_DIV:
        return spread(1 / v, a.bound + spread(w, b.bound));
    case SB_OP_POW:
        if (u == 0)
            return pow(a.bound, v);
        return spread(w * v / u, a.bound) + spread(w * log(fabs(u)), b.bound);
    case SB_OP_ATAN2:
        return spread(1 / (u * u + v * v), spread(v, a.bound) + spread(u, b.bound));
    case SB_OP_MIN:
    case SB_OP_MAX:
        if (fabs(u - v) <= a.bound + b.bound)
            return fmax(a.bound, b.bound);
        return w == u ? a.bound : b.bound;
    case SB_OP_LT:
    case SB_OP_LE:
    case SB_OP_EQ:
        return fabs(u - v) < a.bound + b.bound;
    case SB_OP_WHERE:
        return fmax(u != 0 ? b.bound : c.bound,
                    a.bound != 0 ? fabs(v - c.value) + fmax(b.bound, c.bound) : 0);
    case SB_OP_SQR:
        return spread(2 * u, a.bound);
    case SB_OP_POWN:
        return node->value == 0 ? 0 : spread(node->value * power(u, node->value - 1), a.bound);
    case SB_OP_SQRT:
        return fmin(spread(0.5 / w, a.bound), sqrt(a.bound));
    case SB_OP_EXP:
        return spread(w, a.bound);
    case SB_OP_EXPM1:
        return spread(w + 1, a.bound);
    case SB_OP_LOG:
        return spread(1 / u, a.bound);
    case SB_OP_SIN:
    case SB_OP_COS:
        return spread(sqrt(1 - w * w), a.bound);
    case SB_OP_TAN:
        return spread(1 + w * w, a.bound);
    case SB_OP_TANH:
        return spread(1 - w * w, a.bound);
    case SB_OP_ATAN:
        return spread(1 / (1 + u * u), a.bound);
    case SB_OP_KINK:
        return 0;
    default:
        return a.bound + b.bound;
    }
}

sb_bounded sb_node_apply_bounded(const sb_node *node, sb_bounded a, sb_bounded b, double roundoff)
{
    const double w = apply(node, a.value, b.value, 0);
    return (sb_bounded){w,
                        own_error(node) * roundoff * fabs(w) + inherited_error(node, w, a, b, a)};
}

static void bound_block(sb_evaluator *evaluator, uint32_t index, size_t count, double roundoff)
{
    const sb_node *step = &evaluator->steps[index];
    const double *values = evaluator->values;
    double *bounds = evaluator->bounds;
    size_t a = step->a * evaluator->block;
    size_t b = step->b * evaluator->block;
    size_t c = step->c * evaluator->block;
    size_t w = evaluator->targets[index] * evaluator->block;
    if (step->op == SB_OP_INPUT) {
        memset(bounds + w, 0, count * sizeof(double));
        return;
    }
    double own = own_error(step) * roundoff;
    for (size_t k = 0; k < count; k++)
        bounds[w + k] =
            own * fabs(values[w + k]) + inherited_error(step, values[w + k],
                                                        (sb_bounded){values[a + k], bounds[a + k]},
                                                        (sb_bounded){values[b + k], bounds[b + k]},
                                                        (sb_bounded){values[c + k], bounds[c + k]});
}

static void copy_outputs(const sb_evaluator *evaluator, const double *slots, size_t count,
                         size_t stride, double *outputs)
{
    for (uint32_t i = 0; i < evaluator->output_count; i++)
        memcpy(outputs + i * stride, slots + evaluator->outputs[i] * evaluator->block,
               count * sizeof(double));
}

void sb_evaluate_bounded(sb_evaluator *evaluator, size_t count, size_t stride, const double *inputs,
                         double roundoff, double *outputs, double *bounds)
{
    size_t block = evaluator->block;
    double *values = evaluator->values;
    for (size_t first = 0; first < count; first += block) {
        size_t items = MIN(block, count - first);
        for (uint32_t i = 0; i < evaluator->step_count; i++) {
            const sb_node *step = &evaluator->steps[i];
            double *result = values + evaluator->targets[i] * block;
            if (step->op == SB_OP_INPUT)
                memcpy(result, inputs + step->a * stride + first, items * sizeof(double));
            else
                apply_block(step, items, values + step->a * block, values + step->b * block,
                            values + step->c * block, result);
            if (bounds != NULL)
                bound_block(evaluator, i, items, roundoff);
        }
        copy_outputs(evaluator, values, items, stride, outputs + first);
        if (bounds != NULL)
            copy_outputs(evaluator, evaluator->bounds, items, stride, bounds + first);
    }
}

void sb_evaluate_batch(sb_evaluator *evaluator, size_t count, size_t stride, const double *inputs,
                       double *outputs)
{
    sb_evaluate_bounded(evaluator, count, stride, inputs, 0, outputs, NULL);
}
