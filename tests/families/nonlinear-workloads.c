/* The nonlinear family with no backend: its problems and its batches. */
#include "families/nonlinear-rig.h"

#include "model/eval.h"

enum { MOST = 16 };

static const char *problem_path(const char *name)
{
    return source_path(text_of("problems/nonlinear/%s%s.lua",
                               g_str_has_suffix(name, "-sciml") ? "extra/" : "", name));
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

static void varying_changes_every_input_and_can_be_undone(void **state)
{
    (void)state;
    enum { COUNT = 2 * 9 };
    for (sb_type type = SB_F64; type <= SB_F32; type++) {
        g_auto(opened) o = open_batch(source_path("problems/nonlinear/extra/circle-and-line.lua"),
                                      NULL, NULL, type, COUNT / 2);
        const sb_array *parameters = input(&o, 1);
        double first[COUNT];
        sb_error err;
        sb_array_set(parameters, 0, NAN);
        for (size_t at = 0; at < COUNT; at++)
            first[at] = sb_array_get(parameters, at);
        static const unsigned rounds[] = {1, 3, 0, 8, 0};
        for (size_t i = 0; i < SB_COUNT(rounds); i++) {
            assert_int_equal(sb_nonlinear_family.vary(o.workload, rounds[i], &err), SB_OK);
            assert_true(isnan(sb_array_get(parameters, 0)));
            for (size_t at = 1; at < COUNT; at++)
                assert_near(fabs(sb_array_get(parameters, at) / first[at] - 1),
                            rounds[i] ? 0.03 : 0, rounds[i] ? 0.023 : 0);
        }
    }
}

static void the_magnitude_bounds_what_rounding_does(void **state)
{
    (void)state;
    const char *path = scratch_file(
        "terms.lua",
        "return nonlinear { start = { 1, 1, 1 }, residual = function(x) return {"
        "3 * x[1] * x[2] - 5, exp(-x[1]) / x[3], max(x[2], -9) + sqrt(max(x[2], 0)) } end }");
    g_auto(opened) o = open_batch(path, NULL, NULL, SB_F64, 1);
    const sb_nonlinear *system = o.problem.state;
    g_autoptr(sb_evaluator) evaluator = sb_evaluator_new(system->magnitude);
    double out[6];
    sb_evaluate(evaluator, (double[]){2, -7, 4}, out);
    assert_near(out[0], -47, 0);
    assert_near(out[3], 2 * 42 + 5, 0);
    assert_near(out[4], (1 + 2 + 1) * exp(-2) / 4, 1e-16);
    assert_near(out[5], 7, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(problems_match_the_reference_values),
        cmocka_unit_test(starts_lie_within_a_tenth_of_the_standard_one),
        cmocka_unit_test(far_and_unit_starts),
        cmocka_unit_test(varying_changes_every_input_and_can_be_undone),
        cmocka_unit_test(the_magnitude_bounds_what_rounding_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
