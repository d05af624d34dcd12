/* Simplifying changes a graph's cost, and not what it means. */
#include "base/random.h"
#include "families/interval/enclosure.h"
#include "families/interval/simplify.h"
#include "support/support.h"

enum { INPUTS = 3, OUTPUTS = 8, NODES = 40, BITS = 256 };

static uint32_t enclosed(sb_builder *builder, double below)
{
    return sb_build_node(
        builder, (sb_node){SB_OP_CONST, .value = below, .lo = below, .hi = nextafter(below, 1e9)});
}

static sb_graph *finish(const sb_builder *builder, const uint32_t *outputs, uint32_t count)
{
    sb_graph *graph = NULL;
    sb_error err;
    assert_int_equal(sb_builder_finish(builder, INPUTS, outputs, count, &graph, &err), SB_OK);
    return graph;
}

/* Sums and products, many of them with constants, as in a derivative. */
static sb_graph *random_graph(uint64_t seed)
{
    static const sb_op ops[] = {SB_OP_MUL, SB_OP_MUL, SB_OP_MUL, SB_OP_ADD, SB_OP_SUB,
                                SB_OP_NEG, SB_OP_SQR, SB_OP_DIV, SB_OP_SIN};
    g_autoptr(sb_builder) builder = sb_builder_new();
    const uint32_t constants[] = {sb_build_number(builder, 2), sb_build_number(builder, -3),
                                  enclosed(builder, 0.1), enclosed(builder, -G_PI)};
    uint32_t nodes[NODES];
    for (uint32_t i = 0; i < INPUTS; i++)
        nodes[i] = sb_build_input(builder, i);
    for (uint32_t i = INPUTS; i < NODES; i++) {
        const uint64_t bits = sb_random_bits(seed, 0, i);
        const sb_op op = ops[bits % SB_COUNT(ops)];
        const uint32_t other = op == SB_OP_DIV || bits >> 63
                                   ? constants[(bits >> 16) % SB_COUNT(constants)]
                                   : nodes[(bits >> 16) % i];
        nodes[i] = sb_build_binary(builder, op, nodes[(bits >> 32) % i], other);
    }
    return finish(builder, nodes + NODES - OUTPUTS, OUTPUTS);
}

static void enclose(const sb_graph *graph, const double *lo, const double *hi, double (*out)[2])
{
    g_autoptr(sb_enclosure) enclosure = sb_enclosure_new(graph, BITS);
    sb_enclosure_run(enclosure, lo, hi);
    for (uint32_t row = 0; row < graph->output_count; row++)
        sb_set_read(sb_enclosure_output(enclosure, row), SB_F64, &out[row][0], &out[row][1]);
}

static void values_stay_and_bounds_get_no_wider(G_GNUC_UNUSED void **state)
{
    unsigned cheaper = 0;
    for (uint64_t seed = 0; seed < 300; seed++) {
        g_autoptr(sb_graph) written = random_graph(seed);
        g_autoptr(sb_graph) simplified = random_graph(seed);
        sb_simplify(&simplified);
        cheaper += sb_graph_operations(simplified) < sb_graph_operations(written);
        double lo[INPUTS], hi[INPUTS], at_corner[OUTPUTS][2], old[OUTPUTS][2], new[OUTPUTS][2];
        for (size_t k = 0; k < INPUTS; k++) {
            lo[k] = 4 * sb_random_unit(seed, 1, k) - 2;
            hi[k] = lo[k] + (seed % 2 ? sb_random_unit(seed, 2, k) : 0);
        }
        enclose(written, lo, lo, at_corner);
        enclose(written, lo, hi, old);
        enclose(simplified, lo, hi, new);
        for (size_t row = 0; row < OUTPUTS; row++) {
            const double rounding = 1e-11 * (1 + fabs(old[row][0]) + fabs(old[row][1]));
            assert_true(new[row][0] <= at_corner[row][1] && new[row][1] >= at_corner[row][0]);
            assert_true(new[row][0] >= old[row][0] - rounding);
            assert_true(new[row][1] <= old[row][1] + rounding);
        }
    }
    assert_in_range(cheaper, 50, 300);
}

/* (x - sqrt 2) (x - k) is negative between its roots, though both lie between the same doubles. */
static void constants_with_the_same_bounds_make_no_square(G_GNUC_UNUSED void **state)
{
    const double below = nextafter(G_SQRT2, 0);
    g_autoptr(sb_builder) builder = sb_builder_new();
    const uint32_t x = sb_build_input(builder, 0);
    const uint32_t root = sb_build_unary(builder, SB_OP_SQRT, sb_build_number(builder, 2));
    const uint32_t k = sb_build_node(
        builder, (sb_node){SB_OP_CONST, .value = G_SQRT2, .lo = below, .hi = G_SQRT2});
    const uint32_t product =
        sb_build_binary(builder, SB_OP_MUL, sb_build_binary(builder, SB_OP_SUB, x, root),
                        sb_build_binary(builder, SB_OP_SUB, x, k));
    g_autoptr(sb_graph) graph = finish(builder, (uint32_t[]){product}, 1);
    sb_simplify(&graph);
    double bounds[1][2];
    enclose(graph, (double[INPUTS]){1}, (double[INPUTS]){2}, bounds);
    assert_true(bounds[0][0] < 0);
}

static uint32_t times(sb_builder *builder, uint32_t a, uint32_t b)
{
    return sb_build_binary(builder, SB_OP_MUL, a, b);
}

/* Each of these has x y, which no two of them form. */
static void products_share_their_factors(G_GNUC_UNUSED void **state)
{
    g_autoptr(sb_builder) builder = sb_builder_new();
    const uint32_t x = sb_build_input(builder, 0), y = sb_build_input(builder, 1);
    uint32_t outputs[OUTPUTS] = {sb_build_input(builder, 2)};
    for (size_t row = 1; row < OUTPUTS; row++) {
        const uint32_t factor = sb_build_pown(builder, outputs[0], (double)row + 2);
        outputs[row] = times(builder, times(builder, factor, row % 2 ? x : y), row % 2 ? y : x);
    }
    g_autoptr(sb_graph) graph = finish(builder, outputs, OUTPUTS);
    assert_int_equal(sb_graph_operations(graph), 3 * (OUTPUTS - 1));
    sb_simplify(&graph);
    assert_int_equal(sb_graph_operations(graph), 2 * (OUTPUTS - 1) + 1);
}

/* e^x e^x would be shared, and would overflow. */
static void exponentials_stay_apart(G_GNUC_UNUSED void **state)
{
    g_autoptr(sb_builder) builder = sb_builder_new();
    uint32_t outputs[INPUTS] = {sb_build_unary(builder, SB_OP_EXP, sb_build_input(builder, 0))};
    for (uint32_t row = 1; row < INPUTS; row++)
        outputs[row] =
            times(builder, outputs[0], times(builder, outputs[0], sb_build_input(builder, row)));
    g_autoptr(sb_graph) graph = finish(builder, outputs, INPUTS);
    sb_simplify(&graph);
    const double point[INPUTS] = {400, 1e-200, 1e-200};
    double bounds[INPUTS][2];
    enclose(graph, point, point, bounds);
    assert_near(log(bounds[1][1]), 800 + log(1e-200), 1e-9);
}

/* k e^x y + (k e^x) (e^x z), for each k, is k times one sum. */
static void constants_leave_sums_of_exponentials(G_GNUC_UNUSED void **state)
{
    g_autoptr(sb_builder) builder = sb_builder_new();
    const uint32_t e = sb_build_unary(builder, SB_OP_EXP, sb_build_input(builder, 0));
    uint32_t outputs[OUTPUTS] = {e};
    for (size_t row = 1; row < OUTPUTS; row++) {
        const uint32_t scaled = times(builder, sb_build_number(builder, (double)row + 0.1), e);
        const uint32_t first = times(builder, scaled, sb_build_input(builder, 1));
        const uint32_t second =
            times(builder, scaled, times(builder, e, sb_build_input(builder, 2)));
        outputs[row] = sb_build_binary(builder, SB_OP_ADD, first, second);
    }
    g_autoptr(sb_graph) graph = finish(builder, outputs, OUTPUTS);
    sb_simplify(&graph);
    assert_int_equal(sb_graph_operations(graph), 5 + (OUTPUTS - 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_stay_and_bounds_get_no_wider),
        cmocka_unit_test(constants_with_the_same_bounds_make_no_square),
        cmocka_unit_test(products_share_their_factors),
        cmocka_unit_test(exponentials_stay_apart),
        cmocka_unit_test(constants_leave_sums_of_exponentials),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
