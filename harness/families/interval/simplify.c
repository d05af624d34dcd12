#include "families/interval/simplify.h"

#include "families/interval/products.h"
#include "families/interval/sets.h"
#include "model/eval.h"

#include <math.h>

enum { BITS = 128 };

/* Encloses an operation on constants. Fails for any other, and unless it is smooth and bounded. */
static bool enclose(const sb_builder *builder, const sb_node *node, sb_set sets[3], sb_node *result)
{
    const unsigned arity = sb_op_arity(node->op);
    if (arity == 0 || arity == 3 || sb_op_compares(node->op))
        return false;
    const sb_node a = sb_builder_node(builder, node->a);
    const sb_node b = arity == 2 ? sb_builder_node(builder, node->b) : a;
    if (a.op != SB_OP_CONST || b.op != SB_OP_CONST)
        return false;
    sb_set_assign(&sets[0], a.lo, a.hi);
    sb_set_assign(&sets[1], b.lo, b.hi);
    sb_set_apply(&sets[2], node, &sets[0], &sets[1], NULL);
    *result = (sb_node){.op = SB_OP_CONST};
    sb_set_read(&sets[2], SB_F64, &result->lo, &result->hi);
    result->value = fmin(fmax(sb_node_apply(node, a.value, b.value, 0), result->lo), result->hi);
    return sets[2].smooth && isfinite(result->hi - result->lo);
}

/* Each node gives at most one, so the builder cannot fill up. */
static sb_graph *enclose_constants(const sb_graph *graph)
{
    g_autoptr(sb_builder) builder = sb_builder_new();
    g_autofree uint32_t *moved = g_new0(uint32_t, graph->node_count);
    g_autofree uint32_t *outputs = g_new(uint32_t, graph->output_count);
    sb_set *sets = sb_sets_new(3, BITS);
    for (uint32_t id = 0; id < graph->node_count; id++) {
        const sb_node node = sb_node_renumbered(graph->nodes[id], moved);
        sb_node constant;
        moved[id] =
            sb_build_node(builder, enclose(builder, &node, sets, &constant) ? constant : node);
    }
    sb_sets_free(sets, 3);
    for (uint32_t row = 0; row < graph->output_count; row++)
        outputs[row] = moved[graph->outputs[row]];
    sb_graph *enclosed = NULL;
    sb_error ignored;
    (void)sb_builder_finish(builder, graph->input_count, outputs, graph->output_count, &enclosed,
                            &ignored);
    return enclosed;
}

void sb_simplify(sb_graph **graph)
{
    g_autoptr(sb_graph) written = *graph;
    g_autoptr(sb_graph) plain = enclose_constants(written);
    g_autoptr(sb_graph) best = NULL;
    for (int gather_constants = 0; gather_constants < 2; gather_constants++) {
        g_autoptr(sb_graph) regrouped = sb_regroup_products(plain, gather_constants);
        g_autoptr(sb_graph) tidied = regrouped ? enclose_constants(regrouped) : NULL;
        if (tidied && sb_graph_operations(tidied) < sb_graph_operations(best ? best : plain)) {
            sb_graph_free(best);
            best = g_steal_pointer(&tidied);
        }
    }
    *graph = best ? g_steal_pointer(&best) : g_steal_pointer(&plain);
}
