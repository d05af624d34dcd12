/* The nonlinear family with no backend: its problems, its batches and its verifier. */
#include "support/support.h"

#include "families/family.h"
#include "families/nonlinear/nonlinear.h"
#include "model/eval.h"
#include "model/script.h"

#include <solvebench/nonlinear.h>

enum { MOST = 16 };

typedef struct opened {
    sb_options *options;
    sb_script *script;
    sb_problem problem;
    sb_workload *workload;
} opened;

static void opened_clear(opened *o)
{
    sb_workload_free(o->workload);
    sb_nonlinear_family.close(o->problem.state);
    sb_script_free(o->script);
    sb_options_free(o->options);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(opened, opened_clear)

static opened open_batch(const char *path, const char *key, const char *value, sb_type precision,
                         uint64_t size)
{
    opened o = {.options = sb_options_new(), .workload = sb_workload_new(precision, size)};
    sb_error err = {""};
    if (key)
        sb_options_set(o.options, key, value);
    if (sb_families_load(path, o.options, &o.script, &err) != SB_OK ||
        sb_nonlinear_family.open(&(sb_source){path, o.script, NULL, o.options}, &o.problem, &err) !=
            SB_OK ||
        sb_nonlinear_family.build(&o.problem,
                                  &(sb_request){.precision = precision, .size = size, .seed = 1},
                                  o.workload, &err) != SB_OK)
        fail_msg("%s", err.message);
    return o;
}

static const char *problem_path(const char *name)
{
    return source_path(text_of("problems/nonlinear/%s%s.lua",
                               g_str_has_suffix(name, "-sciml") ? "extra/" : "", name));
}

static const sb_array *input(const opened *o, unsigned index)
{
    return &((const sb_shared_array *)o->workload->inputs->pdata[index])->array;
}

/* Checks the point whose first row is given, and returns its length. Roots have no column f. */
static size_t check_point(const char *csv, size_t first, bool root)
{
    g_auto(opened) o =
        open_batch(problem_path(csv_cell(csv, first, "problem")), NULL, NULL, SB_F64, 1);
    const sb_nonlinear *system = o.problem.state;
    g_autoptr(sb_evaluator) evaluator = sb_evaluator_new(system->residual);
    double x[MOST] = {0}, f[MOST] = {0};
    for (size_t k = 0; k < system->unknowns; k++) {
        assert_near(csv_number(csv, first + k, "index"), k + 1, 0);
        x[k] = csv_number(csv, first + k, "x");
    }
    sb_evaluate(evaluator, x, f);
    for (size_t k = 0; k < system->unknowns; k++) {
        const double expected = root ? 0 : csv_number(csv, first + k, "f");
        assert_near(f[k], expected, 3e-14 * fmax(1, fabs(expected)));
        if (!root && strcmp(csv_cell(csv, first, "point"), "start") == 0)
            assert_near(sb_array_get(input(&o, 0), k), x[k], 0x1p-52);
    }
    return system->unknowns;
}

static void problems_match_the_reference_values(void **state)
{
    (void)state;
    static const struct {
        const char *file;
        size_t points;
    } files[] = {{"", 47}, {"-roots", 23}, {"-sciml", 8}, {"-sciml-roots", 4}};
    for (size_t i = 0; i < SB_COUNT(files); i++) {
        const char *csv = file_text(
            source_path(text_of("tests/data/nonlinear/nonlinear23%s.csv", files[i].file)));
        size_t points = 0;
        for (size_t row = 0; row < csv_rows(csv); points++)
            row += check_point(csv, row, i % 2);
        assert_int_equal(points, files[i].points);
    }
}

static void starts_lie_within_a_tenth_of_the_standard_one(void **state)
{
    (void)state;
    enum { SIZE = 2000 };
    static const double standard[] = {3, -1, 0, 1};
    g_auto(opened) o = open_batch(problem_path("powell-singular"), NULL, NULL, SB_F64, SIZE);
    for (size_t k = 0; k < SB_COUNT(standard); k++) {
        double least = 0, most = 0;
        assert_near(sb_array_get(input(&o, 0), k * SIZE), standard[k], 0);
        for (size_t item = 1; item < SIZE; item++) {
            const double offset = sb_array_get(input(&o, 0), k * SIZE + item) - standard[k];
            least = fmin(least, offset / fmax(fabs(standard[k]), 1));
            most = fmax(most, offset / fmax(fabs(standard[k]), 1));
        }
        assert_near(least, -0.0995, 0.0005);
        assert_near(most, 0.0995, 0.0005);
    }
}

static void far_and_unit_starts(void **state)
{
    (void)state;
    g_auto(opened) wood = open_batch(problem_path("wood"), "scale", "10", SB_F64, 1);
    assert_near(sb_array_get(input(&wood, 0), 0), -30, 0);
    g_auto(opened) watson = open_batch(problem_path("watson"), "scale", "100", SB_F64, 1);
    assert_near(sb_array_get(input(&watson, 0), 1), 100, 0);

    g_auto(opened) unit =
        open_batch(problem_path("generalized-rosenbrock"), "starts", "unit", SB_F64, 1024);
    double sum = 0;
    for (size_t i = 0; i < 10240; i++) {
        assert_near(sb_array_get(input(&unit, 0), i), 0.5, 0.5);
        sum += sb_array_get(input(&unit, 0), i);
    }
    assert_near(sum / 10240, 0.5, 0.015);
    assert_int_equal(unit.problem.solve_size, 1024);
}

/* The verdict on 300 items of a scalar equation, all at `root` but item 290, which is forged. */
static sb_verdict judge(const char *equation, sb_type precision, double root, double x, int status)
{
    enum { SIZE = 300, FORGED = 289 };
    const char *path = scratch_file(
        "one.lua",
        text_of("return nonlinear { start = { 1 }, residual = function(x) return { %s } end }",
                equation));
    g_auto(opened) o = open_batch(path, NULL, NULL, precision, SIZE);
    double xs[SIZE];
    int32_t statuses[SIZE] = {0}, iterations[SIZE] = {0};
    const sb_array arrays[] = {{sizeof(sb_array), precision, "x", 1, SIZE, xs},
                               {sizeof(sb_array), SB_I32, "status", 1, SIZE, statuses},
                               {sizeof(sb_array), SB_I32, "iterations", 1, SIZE, iterations}};
    for (size_t item = 0; item < SIZE; item++)
        sb_array_set(&arrays[0], item, item == FORGED ? x : root);
    statuses[FORGED] = status;

    const sb_case spec = {.input_count = 1,
                          .inputs = (const sb_array *[]){input(&o, 1)},
                          .output_count = 3,
                          .outputs = (const sb_array *[]){&arrays[0], &arrays[1], &arrays[2]},
                          .setting_count = o.workload->settings->len,
                          .settings = (const sb_setting *)o.workload->settings->data};
    sb_verdict verdict = {.metrics = sb_metrics_new()};
    sb_error err;
    assert_int_equal(sb_nonlinear_verify(o.workload, &(sb_answer){.spec = &spec}, &verdict, &err),
                     SB_OK);
    g_clear_pointer(&verdict.metrics, g_array_unref);
    return verdict;
}

static void the_verifier_allows_twice_the_tolerance(void **state)
{
    (void)state;
    const sb_verdict near = judge("x[1] - 1", SB_F64, 1, 1 + 1.9e-10, 0);
    assert_int_equal(near.outcome, SB_PASS);
    assert_near(near.error, 1.9e-10, 1e-15);
    assert_near(near.limit, 2e-10, 0);

    const sb_verdict far = judge("x[1] - 1", SB_F64, 1, 1 + 2.1e-10, 0);
    assert_int_equal(far.outcome, SB_WRONG);
    assert_contains(far.message, "item 290");
    assert_int_equal(judge("x[1] - 1", SB_F32, 1, 1 + 1.9e-4, 0).outcome, SB_PASS);
    assert_int_equal(judge("x[1] - 1", SB_F32, 1, 1 + 2.1e-4, 0).outcome, SB_WRONG);
}

static void only_an_honest_failure_is_unsolved(void **state)
{
    (void)state;
    const sb_verdict honest = judge("x[1] - 1", SB_F64, 1, NAN, SB_NONLINEAR_STALLED);
    assert_int_equal(honest.outcome, SB_UNSOLVED);
    assert_near(honest.solved, 299.0 / 300, 1e-15);
    assert_contains(honest.message, "1 stalled");

    assert_int_equal(judge("x[1] - 1", SB_F64, 1, NAN, 0).outcome, SB_WRONG);
    assert_int_equal(judge("x[1] - 1", SB_F64, 1, 1, -1).outcome, SB_WRONG);
    assert_int_equal(judge("x[1] - 1", SB_F64, 1, 1, SB_NONLINEAR_STALLED + 1).outcome, SB_WRONG);
    assert_int_equal(judge("exp(-x[1])", SB_F64, 50, INFINITY, 0).outcome, SB_WRONG);
    assert_int_equal(judge("sqrt(x[1]) - 1", SB_F32, 1, -1, 0).outcome, SB_WRONG);
}

static void rounding_excuses_little_in_f32_and_nothing_in_f64(void **state)
{
    (void)state;
    /* No float is a root of this to within 2e-4. */
    const sb_verdict modest = judge("x[1]^2 - 20001", SB_F32, sqrt(20001), sqrt(20001), 0);
    assert_int_equal(modest.outcome, SB_PASS);
    assert_true(modest.error > 2e-4);

    /* In f32 this is 0 at 1e8, where it is really 1. */
    assert_int_equal(judge("x[1] + 1 - abs(x[1])", SB_F32, -0.5, 1e8, 0).outcome, SB_INCONCLUSIVE);
    const sb_verdict coarse = judge("x[1]^2 - 1e10", SB_F64, 1e5, nextafter(1e5, 0), 0);
    assert_int_equal(coarse.outcome, SB_INCONCLUSIVE);
    assert_true(coarse.solved < 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(problems_match_the_reference_values),
        cmocka_unit_test(starts_lie_within_a_tenth_of_the_standard_one),
        cmocka_unit_test(far_and_unit_starts),
        cmocka_unit_test(the_verifier_allows_twice_the_tolerance),
        cmocka_unit_test(only_an_honest_failure_is_unsolved),
        cmocka_unit_test(rounding_excuses_little_in_f32_and_nothing_in_f64),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
