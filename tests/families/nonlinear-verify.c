/* The nonlinear verifier, on answers that are written by hand. */
#include "families/nonlinear-rig.h"

enum { MOST = 2 };

typedef struct claim {
    const char *start, *equations;
    double x[MOST];
} claim;

static const char *goal = "root";

/* The verdict on a batch whose items all claim `usual`, but for one. */
static sb_verdict judge_forged(const claim *usual, const char *tolerance, sb_type precision,
                               size_t size, const double *forged, int status)
{
    const char *path =
        scratch_file("claim.lua", text_of("return nonlinear { goal = '%s', start = { %s },"
                                          "residual = function(x) return { %s } end }",
                                          goal, usual->start, usual->equations));
    g_auto(opened) o = open_batch(path, tolerance ? "tolerance" : NULL, tolerance, precision, size);
    const size_t n = input(&o, 0)->rows, odd = size * 29 / 30;
    g_autofree double *xs = g_new(double, (n * size));
    g_autofree int32_t *statuses = g_new0(int32_t, 2 * size);
    const sb_array arrays[] = {{sizeof(sb_array), precision, "x", n, size, xs},
                               {sizeof(sb_array), SB_I32, "status", 1, size, statuses},
                               {sizeof(sb_array), SB_I32, "iterations", 1, size, statuses + size}};
    for (size_t item = 0; item < size; item++)
        sb_item_set(&arrays[0], item, item == odd ? forged : usual->x);
    statuses[odd] = status;

    const sb_case spec = {.output_count = 3,
                          .outputs = (const sb_array *[]){&arrays[0], &arrays[1], &arrays[2]},
                          .setting_count = o.workload->settings->len,
                          .settings = (const sb_setting *)o.workload->settings->data};
    sb_verdict verdict = {.metrics = sb_metrics_new()};
    sb_error err;
    assert_int_equal(sb_nonlinear_verify(o.workload, &(sb_answer){.spec = &spec}, &verdict, &err),
                     SB_OK);
    assert_near(sb_metrics_get(verdict.metrics, "checked_items"), size, 0);
    g_clear_pointer(&verdict.metrics, g_array_unref);
    return verdict;
}

/* 300 items of a scalar equation, all at `root` but item 291. */
static sb_verdict judge(const char *equation, const char *tolerance, sb_type precision, double root,
                        double x, int status)
{
    return judge_forged(&(claim){"1", equation, {root}}, tolerance, precision, 300, &x, status);
}

static void expect(const claim *claims, size_t count, sb_outcome outcome, const char *cause)
{
    for (const claim *c = claims; c < claims + count; c++) {
        const sb_verdict verdict = judge_forged(c, NULL, SB_F64, 1, c->x, 0);
        if (verdict.outcome != outcome || !strstr(verdict.message, cause))
            fail_msg("%s at %g is %s: %s", c->equations, c->x[0], sb_outcome_name(verdict.outcome),
                     verdict.message);
    }
}

static void twice_the_tolerance_is_allowed(void **state)
{
    (void)state;
    const sb_verdict near = judge("x[1] - 1", NULL, SB_F64, 1, 1 + 1.9e-10, 0);
    assert_int_equal(near.outcome, SB_PASS);
    assert_near(near.error, 1.9e-10, 1e-15);
    assert_near(near.limit, 2e-10, 0);

    const sb_verdict far = judge("x[1] - 1", NULL, SB_F64, 1, 1 + 2.1e-10, 0);
    assert_int_equal(far.outcome, SB_WRONG);
    assert_contains(far.message, "item 291");
    assert_int_equal(judge("x[1] - 1", NULL, SB_F32, 1, 1 + 1.9e-4, 0).outcome, SB_PASS);
    assert_int_equal(judge("x[1] - 1", NULL, SB_F32, 1, 1 + 2.1e-4, 0).outcome, SB_WRONG);
}

static void only_an_honest_failure_is_unsolved(void **state)
{
    (void)state;
    const sb_verdict honest = judge("x[1] - 1", NULL, SB_F64, 1, NAN, SB_NONLINEAR_STALLED);
    assert_int_equal(honest.outcome, SB_UNSOLVED);
    assert_near(honest.solved, 299.0 / 300, 1e-15);
    assert_contains(honest.message, "1 stalled");

    assert_int_equal(judge("x[1] - 1", NULL, SB_F64, 1, NAN, 0).outcome, SB_WRONG);
    assert_int_equal(judge("x[1] - 1", NULL, SB_F64, 1, 1, -1).outcome, SB_WRONG);
    assert_int_equal(judge("x[1] - 1", NULL, SB_F64, 1, 1, SB_NONLINEAR_STALLED + 1).outcome,
                     SB_WRONG);
    assert_int_equal(judge("exp(-x[1])", NULL, SB_F64, 50, INFINITY, 0).outcome, SB_WRONG);
    assert_int_equal(judge("sqrt(x[1]) - 1", NULL, SB_F32, 1, -1, 0).outcome, SB_WRONG);
}

static void one_failure_does_not_hide_doubts(void **state)
{
    (void)state;
    const sb_verdict mixed = judge("1e-20 * (x[1] - 2)", NULL, SB_F64, 1, 1, SB_NONLINEAR_STALLED);
    assert_int_equal(mixed.outcome, SB_INCONCLUSIVE);
    assert_contains(mixed.message, "1 stalled; 299 inconclusive");
    assert_near(mixed.solved, 0, 0);
}

static void one_wrong_item_of_many_is_found(void **state)
{
    (void)state;
    const claim root = {"1", "x[1]^2 - 4", {2}};
    const sb_verdict verdict = judge_forged(&root, NULL, SB_F64, 9000, (double[]){2 + 1e-9}, 0);
    assert_int_equal(verdict.outcome, SB_WRONG);
    assert_contains(verdict.message, "1 items: item 8701");
}

static void the_user_s_tolerance_is_absolute(void **state)
{
    (void)state;
    assert_int_equal(judge("exp(-x[1])", "1e-10", SB_F64, 50, 60, 0).outcome, SB_PASS);
    /* No float is a root of this to within 2e-4. */
    const sb_verdict modest = judge("x[1]^2 - 20001", "1e-4", SB_F32, sqrt(20001), sqrt(20001), 0);
    assert_int_equal(modest.outcome, SB_PASS);
    assert_true(modest.error > 2e-4);

    /* In f32 this is 0 at 1e8, where it is really 1. */
    assert_int_equal(judge("x[1] + 1 - abs(x[1])", "1e-4", SB_F32, -0.5, 1e8, 0).outcome,
                     SB_INCONCLUSIVE);
    assert_int_equal(judge("x[1] + 1 - abs(x[1])", NULL, SB_F32, -0.5, 1e8, 0).outcome,
                     SB_INCONCLUSIVE);
    const sb_verdict coarse = judge("x[1]^2 - 1e10", "1e-10", SB_F64, 1e5, nextafter(1e5, 0), 0);
    assert_int_equal(coarse.outcome, SB_INCONCLUSIVE);
    assert_true(coarse.solved < 1);
}

static void roots_of_every_kind_pass(void **state)
{
    (void)state;
    static const claim claims[] = {
        {"1", "x[1]^2 - 2e30", {1.4142135623730951e15}},
        {"1", "x[1]^2 - 1e-40", {1e-20}},
        {"1", "exp(x[1]) - 1 - 1e-9", {1e-9}},
        {"0", "exp(x[1]) - 1", {0}},
        {"1", "x[1]^3", {4e-4}},
        {"1", "x[1]^3", {1e-120}},
        {"1", "1 - cos(x[1])", {1e-8}},
        {"3", "(x[1] - 1)^2", {1 + 1e-5}},
        {"3", "x[1]^2 - 2 * x[1] + 1", {1}},
        {"3", "x[1]^3 - 3 * x[1]^2 + 3 * x[1] - 1", {1 + 1e-6}},
        {"3", "sqrt(x[1] - 1)", {1}},
        {"3", "abs(x[1] - 1)", {1}},
        {"-2", "max(x[1], 0)", {-2}},
        {"1, 0", "x[1] + x[2] - 0.3, x[1] - x[2] - 0.3", {0.3, 2e-17}},
        {"1, 1", "x[1]^2 + x[2]^2 - 1, 3 * (x[1]^2 + x[2]^2) - 3", {0.6, 0.8}},
        {"2, 2", "x[1] * x[2], x[1] * x[2]^2", {1e-15, 0.1}},
    };
    expect(claims, SB_COUNT(claims), SB_PASS, "");
}

static void a_small_residual_is_not_a_root(void **state)
{
    (void)state;
    static const claim claims[] = {
        {"1", "x[1]^2 - 1e-24", {1e-6}},
        {"1", "x[1]^2 + 1e-24", {1e-6}},
        {"1", "x[1]^2 + 1e-300", {0}},
        {"1", "1 / x[1]", {1e11}},
        {"1", "1e-30 * (x[1] - 2)", {2.001}},
        {"1", "1e-30 * x[1]^3", {0.5}},
        {"-30", "1e-40 * (exp(-x[1]) - 1)", {-30}},
        {"1, 1", "x[1] - 1, 1e-12 * (x[1] + x[2] - 3)", {1, 1}},
        {"1, 1", "x[1] + x[2] - 2, x[1] + x[2] - 2 - 1e-11", {1, 1}},
    };
    expect(claims, SB_COUNT(claims), SB_INCONCLUSIVE, "no root was found");
}

static void rounding_may_hide_f_even_at_a_residual_of_0(void **state)
{
    (void)state;
    static const claim claims[] = {
        {"1", "(x[1] + 1e16) - 1e16 - 2", {2}},
        {"1", "(x[1] + 1e17) - 1e17", {0}},
        {"1", "tanh(x[1]) - 1", {25}},
        {"1", "exp(-x[1])", {800}},
        {"1", "1e-200 * (1e-200 * (x[1] - 2))", {1}},
        {"1", "sqrt(x[1]^2 + 1) - x[1]", {1e9}},
        {"2",
         "((((((x[1] - 7) * x[1] + 21) * x[1] - 35) * x[1] + 35) * x[1] - 21) * x[1] + 7) * x[1] - "
         "1",
         {1}},
        {"1", "tan(x[1])", {G_PI / 2}},
        {"1, 1", "tan(x[1]), x[1] - x[2]", {G_PI / 2, G_PI / 2}},
        {"1, 1", "tanh(x[1]) + x[2] - 1.3, x[2] - 0.3", {40, 0.3}},
        {"1, 1", "x[1] + x[2] - 2, x[1] + (1 + 2^-51) * x[2] - (2 + 2^-51)", {1, 1}},
    };
    expect(claims, SB_COUNT(claims), SB_INCONCLUSIVE, "rounding hides");
}

static int aim_to_fit(void **state)
{
    (void)state;
    goal = SB_NONLINEAR_LEAST_SQUARES;
    return 0;
}

static int aim_at_roots(void **state)
{
    (void)state;
    goal = "root";
    return 0;
}

static void minima_of_every_kind_pass(void **state)
{
    (void)state;
    static const claim claims[] = {
        {"1", "x[1] - 1, x[1] - 2", {1.5 + 1e-6}},
        {"1", "1e30 * (1e30 * x[1] - 1), 1e30 * (1e30 * x[1] - 2)", {1.5e-30}},
        {"1", "x[1] - 1, x[1] + 1", {1e-9}},
        {"0", "x[1], 2 * x[1]", {0}},
        {"0, 0", "x[1] + x[2] - 0.3, x[1] - x[2] - 0.3, x[1] - 0.3", {0.3, 2e-17}},
        {"1", "x[1] + 1, 0.4 * x[1]^2 + x[1] - 1", {0}},
        {"1, 1", "x[1] + x[2] - 2, (x[1] - x[2])^2 + 1, x[1] + x[2] - 2", {1, 1}},
    };
    expect(claims, SB_COUNT(claims), SB_PASS, "");
}

static void a_slope_is_wrong_in_any_units(void **state)
{
    (void)state;
    static const claim claims[] = {
        {"1", "x[1] - 1, x[1] - 2", {1.5001}},
        {"1", "1e-30 * (x[1] - 1), 1e-30 * (x[1] - 2)", {1.5001}},
        {"1", "1e-30 * x[1] - 1, 1e-30 * x[1] - 2", {1.5001e30}},
        {"1", "x[1] - 1, 2 * x[1] - 2", {1 + 1e-6}},
        {"1, 1", "x[1] * (1 - exp(-x[2])) - 1, x[1] - 2, x[1] - 3", {2, 100}},
        {"1", "x[1] - 1, sqrt(x[1] - 2)", {1}},
    };
    expect(claims, SB_COUNT(claims), SB_WRONG, "a cosine");
}

static void a_level_point_need_not_be_a_minimum(void **state)
{
    (void)state;
    static const claim level[] = {
        {"1", "x[1] + 1, 2 * x[1]^2 + x[1] - 1", {0}},
        {"1", "x[1]^2 - 1, x[1]^2 - 2", {0}},
        {"1, 1", "x[1] * x[2] - 1, x[1] * x[2] - 2", {3, 0.5}},
        {"1, 1", "x[1] * (1 - exp(-x[2])) - 1, x[1] - 2, x[1] - 3", {2, 800}},
        {"1", "tanh(x[1]) - 1, 2 * tanh(x[1]) - 2", {18}},
    };
    expect(level, SB_COUNT(level), SB_INCONCLUSIVE, "does not rise");
    static const claim far = {
        "1, 1", "x[1] + x[2] - 2, x[1] + (1 + 1e-6) * x[2] - 2.5, x[1] + x[2] - 4", {17.0 / 6, 0}};
    expect(&far, 1, SB_INCONCLUSIVE, "no minimum was found");
    static const claim hidden = {"1", "(x[1] + 1e15) - 1e15 - 2, x[1] - 2", {2}};
    expect(&hidden, 1, SB_INCONCLUSIVE, "rounding hides");
}

#define FIT_TEST(test) cmocka_unit_test_setup_teardown(test, aim_to_fit, aim_at_roots)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(twice_the_tolerance_is_allowed),
        cmocka_unit_test(only_an_honest_failure_is_unsolved),
        cmocka_unit_test(one_failure_does_not_hide_doubts),
        cmocka_unit_test(one_wrong_item_of_many_is_found),
        cmocka_unit_test(the_user_s_tolerance_is_absolute),
        cmocka_unit_test(roots_of_every_kind_pass),
        cmocka_unit_test(a_small_residual_is_not_a_root),
        cmocka_unit_test(rounding_may_hide_f_even_at_a_residual_of_0),
        FIT_TEST(minima_of_every_kind_pass),
        FIT_TEST(a_slope_is_wrong_in_any_units),
        FIT_TEST(a_level_point_need_not_be_a_minimum),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
