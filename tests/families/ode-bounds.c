/* What lies between two samples: the interval bounds, the search for switches, and the reference on
 * pulses, poles and roots, against closed forms. */
#include "base/random.h"
#include "families/ode-bench.h"
#include "model/eval.h"
#include "model/ranges.h"

static sb_graph *random_graph(uint64_t seed)
{
    static const sb_op ops[] = {
        SB_OP_ADD, SB_OP_SUB, SB_OP_MUL,  SB_OP_DIV,  SB_OP_POW, SB_OP_ATAN2, SB_OP_MIN, SB_OP_MAX,
        SB_OP_NEG, SB_OP_SQR, SB_OP_POWN, SB_OP_SQRT, SB_OP_EXP, SB_OP_EXPM1, SB_OP_LOG, SB_OP_SIN,
        SB_OP_COS, SB_OP_TAN, SB_OP_ATAN, SB_OP_TANH, SB_OP_ABS, SB_OP_FLOOR, SB_OP_LT,  SB_OP_LE};
    g_autoptr(sb_builder) builder = sb_builder_new();
    uint32_t nodes[8] = {sb_build_input(builder, 0), sb_build_input(builder, 1),
                         sb_build_number(builder, 0.7)};
    for (uint64_t i = 3; i < SB_COUNT(nodes); i++) {
        const sb_op op = ops[sb_random_bits(seed, i, 0) % SB_COUNT(ops)];
        const uint32_t a = nodes[sb_random_bits(seed, i, 1) % i],
                       b = nodes[sb_random_bits(seed, i, 2) % i];
        nodes[i] = op == SB_OP_POWN
                       ? sb_build_pown(builder, a, (double)(sb_random_bits(seed, i, 3) % 11) - 4)
                       : sb_build_binary(builder, op, a, b);
        if (sb_op_compares(op))
            nodes[i] = sb_build_where(builder, nodes[i], nodes[0], nodes[i - 1]);
    }
    sb_graph *graph = NULL;
    sb_error err;
    assert_int_equal(sb_builder_finish(builder, 2, nodes, SB_COUNT(nodes), &graph, &err), SB_OK);
    return graph;
}

static void ranges_hold_every_value_on_the_path(G_GNUC_UNUSED void **state)
{
    size_t narrow = 0;
    for (uint64_t seed = 0; seed < 5000; seed++) {
        g_autoptr(sb_graph) graph = random_graph(seed);
        g_autoptr(sb_ranges) ranges = sb_ranges_new(graph);
        g_autoptr(sb_evaluator) evaluator = sb_evaluator_new(graph);
        sb_span in[2], out[8];
        for (uint64_t i = 0; i < 2; i++) {
            const double from = 2 * sb_random_normal(seed, 10, i), reach = seed % 2 ? 0.1 : 3;
            in[i] = sb_span_along(from, from + reach * sb_random_normal(seed, 11, i), 0.01);
        }
        sb_ranges_evaluate(ranges, in, out);
        narrow += out[7].hi - out[7].lo < 1;
        for (int k = -10; k <= 10; k++) {
            double x[2], values[8];
            for (size_t i = 0; i < 2; i++)
                x[i] = in[i].centre + in[i].slope * k / 10 + 0.0099 * sin(k + 5.0 * (double)i);
            sb_evaluate(evaluator, x, values);
            /* What follows a value outside its domain is not covered. */
            for (size_t i = 0; i < 8 && isfinite(values[i]); i++) {
                const double slack = 1e-9 * (1 + fabs(values[i]));
                if (values[i] < out[i].lo - slack || values[i] > out[i].hi + slack)
                    fail_msg("seed %d, node %zu: %g is outside [%g, %g]", (int)seed, i, values[i],
                             out[i].lo, out[i].hi);
            }
        }
    }
    assert_true(narrow > 2500);
}

static bench *quadrature(const char *slope, double end, const char *more)
{
    return bench_of(text_of("start = { 0, 0 }, observe = { %.17g }, %s\n"
                            "rhs = function(t, y) local x = y[2] return { %s, 1 } end",
                            end, more, slope),
                    1);
}

/* The distinct times of the events, but for the first and the last. */
static GArray *stops_of(const bench *b)
{
    GArray *stops = g_array_new(FALSE, FALSE, sizeof(double));
    for (const sb_ode_event *event = sb_ode_events(b->workload->state, 0);
         event->action != SB_ODE_OBSERVE; event++)
        if (event->time > 0 && event->time != event[1].time)
            g_array_append_val(stops, event->time);
    return stops;
}

static void switches_become_stops(G_GNUC_UNUSED void **state)
{
    const struct {
        const char *slope;
        double end;
        guint count;
        double first, last;
    } cases[] = {
        {"where(ge(t, 5), where(lt(t, 5.000001), 1, 0), 0)", 1e4, 2, 5, 5.000001},
        {"where(lt(abs(t - 700), 1e-3), 1, 0)", 1e3, 3, 700 - 1e-3, 700 + 1e-3},
        {"max(0, 1e-8 - (t - 3)^2)", 10, 2, 3 - 1e-4, 3 + 1e-4},
        {"where(gt(sin(t), 0.999999), 1, 0)", 20, 6, asin(0.999999), 5 * G_PI - asin(0.999999)},
        {"abs(sin(pi * t))", 100.5, 100, 1, 100},
        {"min(t, 0.999999 * t + 1e-3)", 2e3, 1, 1e3, 1e3},
        {"where(lt(t % 24, 0.5), 1, 0)", 60, 5, 0.5, 48.5},
        {"math.floor(t^2) + t // 10", 11, 120, 1, sqrt(120)},
        {"math.ceil(t / 3) + math.fmod(4 - t, 5)", 10, 4, 3, 9},
        {"where(eq(floor(t) % 2, 0), 1, -1)", 3.5, 3, 1, 3},
        {"where(gt(1 / (t - 2), 4), 1, 0)", 3, 2, 2, 2.25},
        {"atan2(sin(t), -1)", 4, 1, G_PI, G_PI},
        {"abs(max(t - 5, 0))", 9, 1, 5, 5},
        /* These depend on a state, or never switch. */
        {"where(lt(x + t, 3), 1, 0)", 9, 0, 0, 0},
        {"max(sin(t)^2 + cos(t)^2, 1)", 9, 0, 0, 0},
    };
    for (size_t i = 0; i < SB_COUNT(cases); i++) {
        g_autoptr(bench) b = quadrature(cases[i].slope, cases[i].end, "");
        g_autoptr(GArray) stops = stops_of(b);
        if (stops->len != cases[i].count)
            fail_msg("%s has %u stops", cases[i].slope, stops->len);
        if (stops->len == 0)
            continue;
        assert_near(g_array_index(stops, double, 0), cases[i].first, 1e-9 * cases[i].first);
        assert_near(g_array_index(stops, double, stops->len - 1), cases[i].last,
                    1e-9 * cases[i].last);
    }
}

/* x is a clock among the states, so that no search for switches can help. */
static void the_reference_misses_nothing(G_GNUC_UNUSED void **state)
{
    const double root_pi = sqrt(G_PI);
    const struct {
        const char *slope;
        double end, area;
    } cases[] = {
        {"exp(-((t - 371) / 0.01)^2)", 1e3, 0.01 * root_pi},
        {"exp(-((x - 371) / 0.01)^2)", 1e3, 0.01 * root_pi},
        {"t + 100 * exp(-((x - 7.3) / 1e-4)^2)", 10, 50 + 0.01 * root_pi},
        {"2^(-((t - 37) / 0.01)^2)", 100, 0.01 * root_pi / sqrt(G_LN2)},
        {"tanh(1e3 * (t - 61)) - tanh(1e3 * (t - 61.05))", 100, 0.1},
        {"1 / (1 + exp(1e3 * (61 - x))) / (1 + exp(1e3 * (x - 61.5)))", 100, 0.5},
        {"1 / (1 + ((x - 61) / 0.01)^2)^4", 100, 0.01 * 5 * G_PI / 16},
        {"where(gt(x, 61), where(lt(x, 61.01), 1, 0), 0)", 100, 0.01},
        {"max(0, 1 - abs(x - 61) / 0.01)", 100, 0.01},
        {"max(0, 1 - ((x - 61) / 0.03)^2)", 100, 0.04},
        {"sin(t)^2000", 10 * G_PI, 10 * G_PI * exp(lgamma(2001) - 2 * lgamma(1001) - 2000 * G_LN2)},
        {"(function(z) for _ = 1, 24 do z = z * z end return z end)(1 - ((x - 37) / 100)^2)", 100,
         100 * root_pi / sqrt(0x1p24 + 0.75)},
        {"sin(64 * pi * t)^2", 8, 4},
        {"where(eq(t, 0), 1, sin(t) / t)", 1, 0.946083070367183},
        {"where(gt(t, 2), sqrt(t - 2), 0) + where(le(t * t, 2), sqrt(2 - t * t), 0)", 3,
         2.0 / 3 + G_PI / 2},
    };
    for (size_t i = 0; i < SB_COUNT(cases); i++) {
        for (int stiff = 0; stiff < 2; stiff++) {
            const double area = cases[i].area;
            g_autoptr(bench) b =
                quadrature(cases[i].slope, cases[i].end, stiff ? "stiff = true," : "");
            answer_rightly(b, 1e-4);
            if (!(fabs(sb_array_get(b->states, 0) - area) <= 1e-7 * area))
                fail_msg("%s, stiff %d: %.12g for %.12g", cases[i].slope, stiff,
                         sb_array_get(b->states, 0), area);
        }
    }
}

/* y' = [x < a] - y, with the jump anywhere among the reference's substeps. */
static void the_reference_finds_every_jump(G_GNUC_UNUSED void **state)
{
    for (int stiff = 0; stiff < 2; stiff++) {
        g_autoptr(bench) b = bench_of(
            text_of("parameters = { a = uniform(0.1, 2.9) }, start = { 0, 0 }, stiff = %s, observe "
                    "= { 3 },\n"
                    "rhs = function(t, y, p) return { where(lt(y[2], p.a), 1, 0) - y[1], 1 } end",
                    stiff ? "true" : "false"),
            100);
        answer_rightly(b, 1e-4);
        const sb_ode_batch *batch = b->workload->state;
        for (size_t task = 0; task < batch->size; task++) {
            const double exact = expm1(sb_array_get(batch->parameters, task)) * exp(-3);
            assert_near(sb_array_get(b->states, 2 * task), exact, 1e-7 * exact);
        }
    }
}

static void the_reference_copes_with_steep_slopes(G_GNUC_UNUSED void **state)
{
    const struct {
        const char *slope;
        double start, end;
    } cases[] = {
        {"24 - 6 * sqrt(y[1])", 0, 9.84501365},
        {"24 - 6 * sqrt(y[1])", 1e-300, 9.84501365},
        {"24 - 6 * y[1]^0.5", 1e-40, 9.84501365},
        {"1e50 / y[1]", 1e6, G_SQRT2 * 1e25},
        {"1 / y[1]", 1e-40, G_SQRT2},
        {"92 * y[1]", 1, exp(92)},
        {"-y[1]^2", 1e40, 1},
        {"exp(-y[1])", -90, 0},
    };
    for (size_t i = 0; i < SB_COUNT(cases); i++) {
        for (int stiff = 0; stiff < 2; stiff++) {
            g_autoptr(bench) b =
                bench_of(text_of("start = { %g }, observe = { 1 }, stiff = %s, rhs = function(t, "
                                 "y) return { %s } end",
                                 cases[i].start, stiff ? "true" : "false", cases[i].slope),
                         1);
            answer_rightly(b, 1e-4);
            if (!(fabs(sb_array_get(b->states, 0) - cases[i].end) <= 1e-7 * MAX(1, cases[i].end)))
                fail_msg("%s from %g, stiff %d: %.12g", cases[i].slope, cases[i].start, stiff,
                         sb_array_get(b->states, 0));
        }
    }
}

static void claim(const bench *b, double y1, double y2)
{
    sb_array_set(b->states, 0, y1);
    sb_array_set(b->states, 1, y2);
    b->status[0] = SB_ODE_OK;
    b->attempts[0] = 1;
}

static void a_missed_pulse_is_named(G_GNUC_UNUSED void **state)
{
    g_autoptr(bench) b = quadrature("exp(-((t - 371) / 0.01)^2)", 1000, "t0 = 100,");
    claim(b, 0, 900);
    assert_int_equal(judged(b), SB_WRONG);
    assert_contains(b->verdict.message, "pulse or switch near t = ");
    assert_near(g_ascii_strtod(strrchr(b->verdict.message, '=') + 1, NULL), 371, 0.1);
    assert_contains(b->verdict.message, "max_step");

    g_autoptr(bench) smooth = quadrature("cos(t)", 1, "");
    claim(smooth, 0, 1);
    assert_int_equal(judged(smooth), SB_WRONG);
    assert_null(strstr(smooth->verdict.message, "pulse"));
}

/* A seed far below atol grows to the size of 1. */
static void digits_below_atol_are_followed_where_they_matter(G_GNUC_UNUSED void **state)
{
    for (int stiff = 0; stiff < 2; stiff++) {
        g_autoptr(bench) b =
            bench_of(text_of("start = { 1e-20, 0 }, observe = { 46 }, stiff = %s, "
                             "rhs = function(t, y) return { y[1] * (1 - y[1]), 0 } end",
                             stiff ? "true" : "false"),
                     1);
        claim(b, 1 / (1 + 1e20 * exp(-46)), 0);
        assert_int_equal(judged(b), SB_PASS);
        claim(b, 1e-12, 0);
        assert_int_equal(judged(b), SB_WRONG);
        assert_contains(b->verdict.message, "set atol");
    }
}

static void atol_alone_passes_nothing(G_GNUC_UNUSED void **state)
{
    g_autoptr(bench) b = bench_of(
        "start = { 1e-25, 0 }, observe = { 1 }, rhs = function(t, y) return { -y[1], 0 } end", 1);
    claim(b, 1e-25 * exp(-1), 0);
    assert_int_equal(judged(b), SB_PASS);
    claim(b, 0, 0);
    assert_int_equal(judged(b), SB_INCONCLUSIVE);
    assert_contains(b->verdict.message, "set atol");
}

static void what_the_reference_cannot_reach_is_inconclusive(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"1 / (t - 0.5)^2", "at t = 0.5 no step is short enough"},
        {"1e7 * (cos(t) - y[1])", "stiff = true"},
        {"1e6 * max(0, sin(x) - sin(x + 1e-12))", "bound the right-hand side"},
    };
    for (size_t i = 0; i < SB_COUNT(cases); i++) {
        g_autoptr(bench) b = quadrature(cases[i][0], 1, "max_steps = 1,");
        claim(b, 0, 1);
        assert_int_equal(judged(b), SB_INCONCLUSIVE);
        assert_contains(b->verdict.message, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranges_hold_every_value_on_the_path),
        cmocka_unit_test(switches_become_stops),
        cmocka_unit_test(the_reference_misses_nothing),
        cmocka_unit_test(the_reference_finds_every_jump),
        cmocka_unit_test(the_reference_copes_with_steep_slopes),
        cmocka_unit_test(a_missed_pulse_is_named),
        cmocka_unit_test(digits_below_atol_are_followed_where_they_matter),
        cmocka_unit_test(atol_alone_passes_nothing),
        cmocka_unit_test(what_the_reference_cannot_reach_is_inconclusive),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
