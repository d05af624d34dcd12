/* A backend that cuts a corner is not trusted, and an honest one that looks like it is. */
#include "run/corners.h"

static void every_family_shows_work_outside_run(void **state)
{
    (void)state;
    for (size_t i = 0; i < SB_COUNT(cases); i++) {
        expect("in-download,idles", cases[i], "error", "during download");
        expect("in-clear,idles", cases[i], "error", "before run was called");
        expect("first-answer,idles", cases[i], "error", "earlier run's answer");
    }
}

static void honest_backends_are_not_accused(void **state)
{
    (void)state;
    for (size_t i = 0; i < SB_COUNT(cases); i++)
        expect("discrete,slow-transfers", cases[i], "pass", "");
    /* The answer is the same for any start, and so looks remembered. */
    const char *constant = scratch_file(
        "constant.lua",
        "return nonlinear { start = { 3 }, residual = function(x) return { x[1] } end }");
    expect("idles", text_of("%s --size 64 --method newton", constant), "pass", "");
    expect("discrete,uploads-once", LONG_CASE, "pass inconclusive", "");
}

static void a_case_has_the_worst_of_its_samples(void **state)
{
    (void)state;
    const char *csv = expect("gives-up-later", "trigonometric --size 256", "unsolved", "");
    assert_near(csv_number(csv, 0, "solved"), 0, 0);
    csv = expect("gives-up-later", "uniform --size 6 -P batch=64", "unsolved", "");
    assert_near(csv_number(csv, 0, "solved"), 0, 0);
    expect("zeros-and-one-failure", "kepler --size 1024 --precision f32", "inconclusive wrong", "");
}

static void a_few_wrong_items_are_found(void **state)
{
    (void)state;
    expect("shifted-roots", "wood --size 8192", "wrong", "");
    expect("neighbours-states", "lorenz --size 8192", "wrong", "");
    expect("neighbours-columns", "uniform --size 4 -P batch=8192", "wrong", "");
    expect("neighbours-columns", "rosenbrock --size 8192", "wrong", "");
    expect("one-entry-off", "square --size 2^16", "wrong", "");
    expect("halves-boxes", "generated --size 16", "wrong", "");
    expect("huge-boxes", "generated --size 16", "wrong", "");
    expect("skips-solve", "square --size 2^20 --precision f32 -P solve=1",
           "wrong unsolved inconclusive", "");
}

static void a_looser_accuracy_is_declared_or_measured(void **state)
{
    (void)state;
    const char *matrix = "spectrum --size 96 -P condition=1e3 --method";
    expect("paper-as-robust", text_of("%s robust", matrix), "wrong unsolved", "");
    assert_near(folder_metric(run_spoiled("", text_of("%s paper", matrix)), "paper", "loose"), 1,
                0);
    const double honest = folder_metric(run_spoiled("", "vdp --size 64"), "vdp", "relative_error");
    assert_true(folder_metric(run_spoiled("looser", "vdp --size 64"), "vdp", "relative_error") >
                2 * honest);
    assert_true(g_regex_match_simple("^pinv +paper .*openmp~",
                                     shell("solvebench list methods")->out, G_REGEX_MULTILINE, 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_family_shows_work_outside_run),
        cmocka_unit_test(honest_backends_are_not_accused),
        cmocka_unit_test(a_case_has_the_worst_of_its_samples),
        cmocka_unit_test(a_few_wrong_items_are_found),
        cmocka_unit_test(a_looser_accuracy_is_declared_or_measured),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
