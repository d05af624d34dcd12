#include "model/chain.h"
#include "model/derive.h"

typedef struct adjoint {
    uint32_t node;
    bool guarded; /* A branch downstream may make it 0 at run time, beside a partial that is NaN. */
} adjoint;

static void accumulate(sb_builder *builder, adjoint *to, uint32_t share, bool guarded)
{
    to->node = sb_chain_add(builder, to->node, share);
    to->guarded |= guarded;
}

static void propagate(sb_builder *builder, uint32_t id, const bool *active, adjoint *adjoints)
{
    const adjoint own = adjoints[id];
    sb_branch branch;
    if (sb_chain_branch(builder, id, &branch)) {
        accumulate(builder, &adjoints[branch.then],
                   sb_chain_pick(builder, &branch, own.node, SB_ZERO_NODE), true);
        accumulate(builder, &adjoints[branch.otherwise],
                   sb_chain_pick(builder, &branch, SB_ZERO_NODE, own.node), true);
        return;
    }
    const sb_node node = sb_builder_node(builder, id);
    for (unsigned k = 0; k < sb_op_arity(node.op); k++) {
        const uint32_t operand = sb_node_operand(&node, k);
        if (active[operand])
            accumulate(builder, &adjoints[operand],
                       sb_chain_scale(builder, id, k, own.node, own.guarded), own.guarded);
    }
}

void sb_derive_reverse(sb_builder *builder, uint32_t output, sb_range by, uint32_t *gradient)
{
    for (uint32_t c = 0; c < by.count; c++)
        gradient[c] = SB_ZERO_NODE;
    if (output == SB_ZERO_NODE)
        return;
    g_autofree bool *active = g_new0(bool, output + 1); /* It depends on the inputs `by`. */
    g_autofree adjoint *adjoints = g_new0(adjoint, output + 1);
    for (uint32_t id = 0; id <= output; id++) {
        const sb_node node = sb_builder_node(builder, id);
        active[id] = node.op == SB_OP_INPUT && node.a - by.first < by.count;
        for (unsigned k = 0; k < sb_op_arity(node.op); k++)
            active[id] |= active[sb_node_operand(&node, k)];
        adjoints[id].node = SB_ZERO_NODE;
    }
    adjoints[output].node = sb_build_number(builder, 1);
    for (uint32_t id = output + 1; id-- > 0;) {
        if (!active[id] || adjoints[id].node == SB_ZERO_NODE)
            continue;
        const sb_node node = sb_builder_node(builder, id);
        if (node.op == SB_OP_INPUT)
            gradient[node.a - by.first] = adjoints[id].node;
        else
            propagate(builder, id, active, adjoints);
    }
}
