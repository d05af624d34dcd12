/* The builder, derivatives and the interpreter. */
#include "base/random.h"
#include "model/derive.h"
#include "model/eval.h"
#include "support/support.h"

static sb_graph *finish(sb_builder *builder, uint32_t inputs, uint32_t output)
{
    sb_graph *graph = NULL;
    sb_error err;
    assert_int_equal(sb_builder_finish(builder, inputs, &output, 1, &graph, &err), SB_OK);
    return graph;
}

static double evaluate(sb_builder *builder, uint32_t output, double x, double y)
{
    g_autoptr(sb_graph) graph = finish(builder, 2, output);
    g_autoptr(sb_evaluator) evaluator = sb_evaluator_new(graph);
    double result = NAN;
    sb_evaluate(evaluator, (double[]){x, y}, &result);
    return result;
}

static void only_safe_identities_apply(G_GNUC_UNUSED void **state)
{
    g_autoptr(sb_builder) b = sb_builder_new();
    const uint32_t x = sb_build_input(b, 0), y = sb_build_input(b, 1);
    const uint32_t one = sb_build_number(b, 1), three = sb_build_number(b, 3);
    assert_int_equal(sb_build_binary(b, SB_OP_ADD, x, y), sb_build_binary(b, SB_OP_ADD, y, x));
    assert_int_equal(sb_build_binary(b, SB_OP_MUL, one, x), x);
    assert_int_equal(sb_build_binary(b, SB_OP_ADD, x, SB_ZERO_NODE), x);
    assert_int_equal(sb_builder_node(b, sb_build_binary(b, SB_OP_MUL, x, x)).op, SB_OP_SQR);
    assert_int_equal(sb_builder_node(b, sb_build_binary(b, SB_OP_POW, x, three)).op, SB_OP_POWN);
    assert_int_equal(sb_builder_node(b, sb_build_binary(b, SB_OP_MUL, SB_ZERO_NODE, x)).op,
                     SB_OP_MUL);
    assert_int_equal(sb_builder_node(b, sb_build_binary(b, SB_OP_DIV, x, x)).op, SB_OP_DIV);
    assert_true(sb_builder_equals(b, sb_build_pown(b, three, 4), 81));

    const uint32_t third = sb_build_binary(b, SB_OP_DIV, one, three);
    const uint32_t lost = sb_build_binary(b, SB_OP_ADD, one, sb_build_number(b, 0x1p-60));
    assert_int_equal(sb_builder_node(b, third).op, SB_OP_DIV);
    assert_int_equal(sb_builder_node(b, lost).op, SB_OP_ADD);
    g_autoptr(sb_graph) exact = finish(b, 2, sb_build_binary(b, SB_OP_MUL, third, x));
    g_autoptr(sb_graph) folded = sb_graph_fold(exact);
    assert_int_equal(exact->node_count, 5);
    assert_int_equal(folded->node_count, 3);
}

static void too_many_nodes_are_refused(G_GNUC_UNUSED void **state)
{
    g_autoptr(sb_builder) b = sb_builder_new();
    uint32_t x = sb_build_input(b, 0);
    for (int i = 0; i < SB_GRAPH_MAX_NODES; i++)
        x = sb_build_unary(b, SB_OP_SIN, x);
    sb_graph *graph = NULL;
    sb_error err;
    assert_int_equal(sb_builder_finish(b, 1, &x, 1, &graph, &err), SB_ERR_INPUT);
    assert_contains(err.message, "2000000 nodes");
}

/* Each operation on u = x y + 0.1 and v = x + y^2, which are inside every domain. */
static uint32_t build_operation(sb_builder *b, sb_op op)
{
    const uint32_t x = sb_build_input(b, 0), y = sb_build_input(b, 1);
    const uint32_t u =
        sb_build_binary(b, SB_OP_ADD, sb_build_binary(b, SB_OP_MUL, x, y), sb_build_number(b, 0.1));
    const uint32_t v = sb_build_binary(b, SB_OP_ADD, x, sb_build_unary(b, SB_OP_SQR, y));
    if (sb_op_compares(op))
        return sb_build_where(b, sb_build_binary(b, op, x, y), u, v);
    return op == SB_OP_POWN ? sb_build_pown(b, u, -3) : sb_build_binary(b, op, u, v);
}

static void derivatives_match_differences(G_GNUC_UNUSED void **state)
{
    const double h = 1e-6;
    for (sb_op op = SB_OP_ADD; op <= SB_OP_ABS; op++) {
        g_autoptr(sb_builder) b = sb_builder_new();
        const double x = 0.3 + 0.5 * sb_random_unit(1, 0, op),
                     y = 0.3 + 0.5 * sb_random_unit(1, 1, op);
        uint32_t node = build_operation(b, op);
        for (int order = 1; order <= 2; order++) {
            uint32_t forward[2], reverse[2];
            sb_derive_forward(b, &node, 1, (sb_range){0, 2}, forward);
            sb_derive_reverse(b, node, (sb_range){0, 2}, reverse);
            for (int k = 0; k < 2; k++) {
                const double dx = k == 0 ? h : 0, dy = h - dx;
                const double slope =
                    (evaluate(b, node, x + dx, y + dy) - evaluate(b, node, x - dx, y - dy)) /
                    (2 * h);
                assert_near(evaluate(b, forward[k], x, y), slope, 1e-7 * (1 + fabs(slope)));
                assert_near(evaluate(b, reverse[k], x, y), slope, 1e-7 * (1 + fabs(slope)));
            }
            node = reverse[1];
        }
    }
}

static void a_nan_in_the_other_branch_stays_there(G_GNUC_UNUSED void **state)
{
    g_autoptr(sb_builder) b = sb_builder_new();
    const uint32_t x = sb_build_input(b, 0);
    const uint32_t root = sb_build_unary(b, SB_OP_SQRT, x);
    const uint32_t clipped =
        sb_build_unary(b, SB_OP_SQRT, sb_build_binary(b, SB_OP_MAX, x, SB_ZERO_NODE));
    const uint32_t square = sb_build_unary(b, SB_OP_SQR, x);
    const uint32_t functions[] = {sb_build_where(b, sb_build_binary(b, SB_OP_LT, x, SB_ZERO_NODE),
                                                 square, sb_build_unary(b, SB_OP_EXP, root)),
                                  sb_build_binary(b, SB_OP_ADD, clipped, square)};
    for (size_t i = 0; i < SB_COUNT(functions); i++) {
        uint32_t first[2], second;
        sb_derive_forward(b, &functions[i], 1, (sb_range){0, 1}, &first[0]);
        sb_derive_reverse(b, functions[i], (sb_range){0, 1}, &first[1]);
        for (int mode = 0; mode < 2; mode++) {
            sb_derive_forward(b, &first[mode], 1, (sb_range){0, 1}, &second);
            assert_near(evaluate(b, first[mode], -3, 0), -6, 0);
            assert_near(evaluate(b, second, -3, 0), 2, 0);
        }
    }
}

static void jacobians_are_sparse(G_GNUC_UNUSED void **state)
{
    enum { N = 200 };
    g_autoptr(sb_builder) b = sb_builder_new();
    uint32_t outputs[N];
    for (uint32_t i = 0; i < N; i++)
        outputs[i] = sb_build_binary(
            b, SB_OP_MUL, sb_build_unary(b, SB_OP_ABS, sb_build_input(b, i)), sb_build_input(b, N));
    g_autoptr(sb_graph) graph = NULL;
    g_autoptr(sb_graph) jacobian = NULL;
    g_autoptr(sb_graph) slope = NULL;
    g_autoptr(sb_graph) curvature = NULL;
    const sb_range x = {0, N};
    sb_error err;
    assert_int_equal(sb_builder_finish(b, N + 1, outputs, N, &graph, &err), SB_OK);
    assert_int_equal(sb_graph_jacobian(graph, x, x, true, &jacobian, &err), SB_OK);
    for (uint32_t k = 0; k < N * N; k++)
        assert_int_equal(jacobian->outputs[N + k] != SB_ZERO_NODE, k % (N + 1) == 0);
    assert_true(jacobian->node_count < 8 * N);

    /* The corner of abs matters on intervals, and is gone at points. */
    assert_int_equal(sb_graph_directional(graph, x, N + 1, &slope, &err), SB_OK);
    assert_int_equal(sb_graph_directional(slope, x, N + 1, &curvature, &err), SB_OK);
    g_autoptr(sb_graph) folded = sb_graph_fold(curvature);
    assert_int_equal(curvature->input_count, 2 * N + 1);
    assert_int_not_equal(curvature->outputs[0], SB_ZERO_NODE);
    assert_int_equal(folded->outputs[0], SB_ZERO_NODE);
}

/* Rounding every node to float stays within the bound, which is itself no more than a few digits.
 */
static void bounds_cover_single_precision(G_GNUC_UNUSED void **state)
{
    enum { ITEMS = 300 };
    double inputs[2 * ITEMS], values[ITEMS], bounds[ITEMS];
    for (size_t k = 0; k < SB_COUNT(inputs); k++)
        inputs[k] = (float)(0.3 + 0.5 * sb_random_unit(2, 0, k));
    for (sb_op op = SB_OP_ADD; op <= SB_OP_ABS; op++) {
        g_autoptr(sb_builder) b = sb_builder_new();
        g_autoptr(sb_graph) graph = finish(b, 2, build_operation(b, op));
        g_autoptr(sb_evaluator) evaluator = sb_evaluator_new(graph);
        sb_evaluate_bounded(evaluator, ITEMS, ITEMS, inputs, 0x1p-24, values, bounds);
        for (size_t k = 0; k < ITEMS; k++) {
            float narrow[16] = {0};
            for (uint32_t id = 0; id < graph->node_count; id++) {
                const sb_node *node = &graph->nodes[id];
                narrow[id] = (float)(node->op == SB_OP_INPUT
                                         ? inputs[node->a * ITEMS + k]
                                         : sb_node_apply(node, narrow[node->a], narrow[node->b],
                                                         narrow[node->c]));
            }
            double alone = NAN;
            sb_evaluate(evaluator, (double[]){inputs[k], inputs[ITEMS + k]}, &alone);
            assert_near(alone, values[k], 0);
            assert_near(narrow[graph->outputs[0]], values[k], bounds[k]);
            assert_true(bounds[k] < 1e-5 * (1 + fabs(values[k])));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_safe_identities_apply),
        cmocka_unit_test(too_many_nodes_are_refused),
        cmocka_unit_test(derivatives_match_differences),
        cmocka_unit_test(a_nan_in_the_other_branch_stays_there),
        cmocka_unit_test(jacobians_are_sparse),
        cmocka_unit_test(bounds_cover_single_precision),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
