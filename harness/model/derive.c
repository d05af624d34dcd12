#include "model/derive.h"

#include "model/chain.h"

/* The limit on the entries of a Jacobian, zeros included. */
#define MAX_ENTRIES (UINT64_C(1) << 26)

typedef struct entry {
    uint32_t column, node;
} entry;

/* A node's non-zero derivatives, by rising column. A comparison lists the columns that move it. */
typedef struct tangent {
    entry *entries;
    uint32_t count;
    uint32_t readers; /* Those still to come. The entries are freed after the last. */
    bool branched;    /* A branch upstream may make the derivatives 0 at run time. */
} tangent;

static uint32_t derive_node(sb_builder *builder, uint32_t id, const uint32_t seeds[3],
                            bool branched)
{
    sb_node node = sb_builder_node(builder, id);
    if (sb_op_compares(node.op) || node.op == SB_OP_KINK)
        return id;
    sb_branch branch;
    if (sb_chain_branch(builder, id, &branch)) {
        if (node.op != SB_OP_WHERE)
            return sb_chain_pick(builder, &branch, seeds[0], seeds[1]);
        uint32_t picked = sb_chain_pick(builder, &branch, seeds[1], seeds[2]);
        if (!branch.corner || seeds[0] == SB_ZERO_NODE)
            return picked;
        return sb_chain_add(builder, picked, sb_build_unary(builder, SB_OP_KINK, node.a));
    }
    /* sqrt(max(x, 0)) is flat for negative x, although sqrt is infinitely steep at 0. */
    bool guarded = branched && (node.op == SB_OP_SQRT || node.op == SB_OP_POW);
    uint32_t sum = SB_ZERO_NODE;
    for (unsigned k = 0; k < sb_op_arity(node.op); k++)
        sum = sb_chain_add(builder, sum, sb_chain_scale(builder, id, k, seeds[k], guarded));
    return sum;
}

static void merge_operands(sb_builder *builder, uint32_t id, tangent *tangents)
{
    sb_node node = sb_builder_node(builder, id);
    unsigned arity = sb_op_arity(node.op);
    tangent operands[3] = {0};
    tangent *result = &tangents[id];
    result->branched = node.op == SB_OP_WHERE || node.op == SB_OP_MIN || node.op == SB_OP_MAX;
    for (unsigned k = 0; k < arity; k++) {
        operands[k] = tangents[sb_node_operand(&node, k)];
        result->branched |= operands[k].branched;
    }
    result->entries = g_new(entry, operands[0].count + operands[1].count + operands[2].count + 1);
    for (uint32_t at[3] = {0};;) {
        uint32_t column = UINT32_MAX;
        for (unsigned k = 0; k < arity; k++)
            if (at[k] < operands[k].count)
                column = MIN(column, operands[k].entries[at[k]].column);
        if (column == UINT32_MAX)
            break;
        uint32_t seeds[3] = {SB_ZERO_NODE, SB_ZERO_NODE, SB_ZERO_NODE};
        for (unsigned k = 0; k < arity; k++)
            if (at[k] < operands[k].count && operands[k].entries[at[k]].column == column)
                seeds[k] = operands[k].entries[at[k]++].node;
        uint32_t derivative = derive_node(builder, id, seeds, result->branched);
        if (!sb_builder_equals(builder, derivative, 0))
            result->entries[result->count++] = (entry){column, derivative};
    }
    for (unsigned k = 0; k < arity; k++) {
        tangent *operand = &tangents[sb_node_operand(&node, k)];
        if (--operand->readers == 0)
            g_clear_pointer(&operand->entries, g_free);
    }
}

/* Input by.first + c gets the seed 1 in column c or, with a direction, that input in column 0. */
static void sweep(sb_builder *builder, const uint32_t *outputs, uint32_t count, sb_range by,
                  const uint32_t *direction, uint32_t *derivatives)
{
    uint32_t node_count = 0;
    for (uint32_t r = 0; r < count; r++)
        if (outputs[r] != SB_ZERO_NODE)
            node_count = MAX(node_count, outputs[r] + 1);
    g_autofree bool *needed = sb_builder_reach(builder, outputs, count);
    g_autofree tangent *tangents = g_new0(tangent, node_count + 1);
    for (uint32_t id = 0; id < node_count; id++) {
        sb_node node = sb_builder_node(builder, id);
        for (unsigned k = 0; needed[id] && k < sb_op_arity(node.op); k++)
            tangents[sb_node_operand(&node, k)].readers++;
    }
    for (uint32_t r = 0; r < count; r++)
        if (outputs[r] != SB_ZERO_NODE)
            tangents[outputs[r]].readers++;

    sb_error ignored;
    for (uint32_t id = 0; id < node_count && sb_builder_check(builder, &ignored) == SB_OK; id++) {
        sb_node node = sb_builder_node(builder, id);
        if (needed[id] && sb_op_arity(node.op) > 0) {
            merge_operands(builder, id, tangents);
        } else if (needed[id] && node.op == SB_OP_INPUT && node.a - by.first < by.count) {
            uint32_t c = node.a - by.first;
            entry seed = direction != NULL ? (entry){0, sb_build_input(builder, *direction + c)}
                                           : (entry){c, sb_build_number(builder, 1)};
            tangents[id].entries = g_memdup2(&seed, sizeof seed);
            tangents[id].count = 1;
        }
    }

    size_t columns = direction != NULL ? 1 : by.count;
    for (size_t i = 0; i < count * columns; i++)
        derivatives[i] = SB_ZERO_NODE;
    for (uint32_t r = 0; r < count; r++)
        for (uint32_t i = 0; outputs[r] != SB_ZERO_NODE && i < tangents[outputs[r]].count; i++) {
            entry found = tangents[outputs[r]].entries[i];
            derivatives[r * columns + found.column] = found.node;
        }
    for (uint32_t id = 0; id < node_count; id++)
        g_free(tangents[id].entries);
}

void sb_derive_forward(sb_builder *builder, const uint32_t *outputs, uint32_t count, sb_range by,
                       uint32_t *jacobian)
{
    sweep(builder, outputs, count, by, NULL, jacobian);
}

sb_status sb_graph_jacobian(const sb_graph *graph, sb_range of, sb_range by, bool with_values,
                            sb_graph **jacobian, sb_error *err)
{
    *jacobian = NULL;
    if ((uint64_t)of.count * by.count > MAX_ENTRIES)
        return sb_fail(err, SB_ERR_INPUT,
                       "the problem is too large: a Jacobian may have %" PRIu64 " entries",
                       MAX_ENTRIES);
    uint32_t total = graph->output_count + of.count * by.count;
    g_autoptr(sb_builder) builder = sb_builder_new();
    g_autofree uint32_t *outputs = g_new(uint32_t, total + 1);
    sb_builder_import(builder, graph, NULL, outputs);
    sweep(builder, outputs + of.first, of.count, by, NULL, outputs + graph->output_count);
    uint32_t skipped = with_values ? 0 : graph->output_count;
    return sb_builder_finish(builder, graph->input_count, outputs + skipped, total - skipped,
                             jacobian, err);
}

sb_status sb_graph_directional(const sb_graph *graph, sb_range by, uint32_t direction,
                               sb_graph **derivative, sb_error *err)
{
    uint32_t count = graph->output_count;
    g_autoptr(sb_builder) builder = sb_builder_new();
    g_autofree uint32_t *outputs = g_new(uint32_t, 2 * count + 1);
    sb_builder_import(builder, graph, NULL, outputs);
    sweep(builder, outputs, count, by, &direction, outputs + count);
    return sb_builder_finish(builder, MAX(graph->input_count, direction + by.count),
                             outputs + count, count, derivative, err);
}
