#include "families/nonlinear/magnitude.h"

#include "model/chain.h"

#include <math.h>

static uint32_t absolute(sb_builder *builder, uint32_t id)
{
    const sb_node node = sb_builder_node(builder, id);
    if (node.op == SB_OP_CONST)
        return sb_build_number(builder, fabs(node.value));
    if (node.op == SB_OP_NEG)
        return absolute(builder, node.a);
    if (node.op == SB_OP_SQR || node.op == SB_OP_EXP || node.op == SB_OP_ABS)
        return id;
    return sb_build_unary(builder, SB_OP_ABS, id);
}

/* What the operands pass on is then at least the result's own size, which need not be added. */
static bool keeps_size(sb_op op)
{
    return op == SB_OP_MUL || op == SB_OP_DIV || op == SB_OP_SQR || op == SB_OP_POWN;
}

static uint32_t function_magnitude(sb_builder *builder, uint32_t id, const uint32_t *magnitudes)
{
    const sb_node node = sb_builder_node(builder, id);
    uint32_t sum = keeps_size(node.op) ? SB_ZERO_NODE : absolute(builder, id);
    for (unsigned k = 0; k < sb_op_arity(node.op); k++) {
        const uint32_t operand = sb_node_operand(&node, k);
        if (sb_builder_node(builder, operand).op == SB_OP_CONST)
            continue;
        const bool steep_at_zero = node.op == SB_OP_SQRT || node.op == SB_OP_POW;
        const uint32_t passed = sb_chain_scale(builder, id, k, magnitudes[operand], steep_at_zero);
        if (passed != SB_ZERO_NODE)
            sum = sb_chain_add(builder, sum, absolute(builder, passed));
    }
    return sum;
}

static uint32_t node_magnitude(sb_builder *builder, uint32_t id, const uint32_t *magnitudes)
{
    const sb_node node = sb_builder_node(builder, id);
    sb_branch branch;
    if (sb_op_arity(node.op) == 0)
        return absolute(builder, id);
    if (sb_op_compares(node.op))
        return SB_ZERO_NODE;
    if (node.op == SB_OP_NEG || node.op == SB_OP_ABS)
        return magnitudes[node.a];
    if (node.op == SB_OP_ADD || node.op == SB_OP_SUB)
        return sb_chain_add(builder, magnitudes[node.a], magnitudes[node.b]);
    if (sb_chain_branch(builder, id, &branch))
        return sb_chain_pick(builder, &branch, magnitudes[branch.then],
                             magnitudes[branch.otherwise]);
    return function_magnitude(builder, id, magnitudes);
}

sb_status sb_graph_magnitude(const sb_graph *residual, sb_graph **magnitude, sb_error *err)
{
    const uint32_t m = residual->output_count;
    g_autoptr(sb_builder) builder = sb_builder_new();
    g_autofree uint32_t *outputs = g_new(uint32_t, 2 * (size_t)m);
    sb_builder_import(builder, residual, NULL, outputs);

    const uint32_t count = sb_builder_count(builder);
    g_autofree uint32_t *magnitudes = g_new0(uint32_t, count + 1);
    for (uint32_t id = 0; id < count; id++)
        magnitudes[id] = node_magnitude(builder, id, magnitudes);
    for (uint32_t i = 0; i < m; i++)
        outputs[m + i] = outputs[i] == SB_ZERO_NODE ? SB_ZERO_NODE : magnitudes[outputs[i]];

    g_autoptr(sb_graph) made = NULL;
    SB_TRY(sb_builder_finish(builder, residual->input_count, outputs, 2 * m, &made, err));
    *magnitude = sb_graph_fold(made);
    return SB_OK;
}
