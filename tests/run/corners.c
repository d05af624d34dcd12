/* A backend that cuts a corner is not trusted, and an honest one that looks like it is. */
#include "support/support.h"

/* A case of each family whose run takes well over the 100 us for which `idles` spins. */
static const char *const cases[] = {"square --size 2^16", "uniform --size 96",
                                    "rosenbrock --size 4096"};

#define LONG_CASE "uniform --size 512"

static const ran *spoiled(const char *spoil, const char *command, const char *arguments)
{
    return shell("SPOIL=%s OMP_NUM_THREADS=1 solvebench %s --backend %s %s", spoil, command,
                 build_path("tests/run/spoiled.so"), arguments);
}

static const char *run_spoiled(const char *spoil, const char *arguments)
{
    const char *folder = scratch_path("run");
    const char *roofs = strstr(spoil, "roofs") != NULL ? "" : "--no-roofline";
    const ran *result =
        spoiled(spoil, "run", text_of("%s --samples 4 %s --out %s", arguments, roofs, folder));
    if (result->status > 1)
        assert_exit(result, 1);
    return folder;
}

/* Returns results.csv. `statuses` are those allowed, and `cause` is a part of the message. */
static const char *expect(const char *spoil, const char *arguments, const char *statuses,
                          const char *cause)
{
    const char *csv = folder_text(run_spoiled(spoil, arguments), "results.csv");
    const char *status = csv_cell(csv, 0, "status");
    const char *message = csv_cell(csv, 0, "message");
    if (strstr(statuses, status) == NULL || strstr(message, cause) == NULL)
        fail_msg("%s on %s is %s: %s", spoil, arguments, status, message);
    return csv;
}

static void every_family_shows_work_outside_run(void **state)
{
    (void)state;
    for (size_t i = 0; i < SB_COUNT(cases); i++) {
        expect("in-download,idles", cases[i], "error", "during download");
        expect("in-clear,idles", cases[i], "error", "before run was called");
        expect("first-answer,idles", cases[i], "error", "earlier run's answer");
    }
}

static void every_call_is_watched(void **state)
{
    (void)state;
    static const char *const spoils[][2] = {
        {"in-upload,idles", "before run was called"},
        {"in-flush,idles", "before run was called"},
        {"lazily,idles", "during download"},
        {"in-prepare", "create or prepare"},
        {"in-thread", "solves outside run"},
        {"discrete,in-clear,idles", "during clear"},
        {"discrete,in-flush,idles", "during flush_cache"},
        {"discrete,in-upload,idles", "run is not called"},
        {"discrete,in-download,idles", "run is not called"},
        {"discrete,in-thread", "left unfinished"},
        {"low-roofs", "bandwidth roof"},
    };
    for (size_t i = 0; i < SB_COUNT(spoils); i++)
        expect(spoils[i][0], LONG_CASE, "error", spoils[i][1]);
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

static void check_fails_what_is_remembered_or_solved_elsewhere(void **state)
{
    (void)state;
    const char *arguments = "pinv --method robust --precision f64";
    static const char *const spoils[][2] = {{"first-answer", "after the inputs changed"},
                                            {"in-download", "during download"},
                                            {"in-clear", "before run was called"}};
    assert_exit(spoiled("discrete", "check", arguments), 0);
    for (size_t i = 0; i < SB_COUNT(spoils); i++) {
        const ran *result = spoiled(spoils[i][0], "check", arguments);
        assert_exit(result, 1);
        assert_contains(result->out, spoils[i][1]);
    }
}

static void a_case_has_the_worst_of_its_samples(void **state)
{
    (void)state;
    const char *csv = expect("gives-up-later", "trigonometric --size 256", "unsolved", "");
    assert_near(csv_number(csv, 0, "solved"), 0, 0);
}

static void a_few_wrong_items_are_found(void **state)
{
    (void)state;
    expect("shifted-roots", "wood --size 8192", "wrong", "");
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
    assert_true(g_regex_match_simple("^pinv +paper .*openmp~",
                                     shell("solvebench list methods")->out, G_REGEX_MULTILINE, 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_family_shows_work_outside_run),
        cmocka_unit_test(every_call_is_watched),
        cmocka_unit_test(honest_backends_are_not_accused),
        cmocka_unit_test(check_fails_what_is_remembered_or_solved_elsewhere),
        cmocka_unit_test(a_case_has_the_worst_of_its_samples),
        cmocka_unit_test(a_few_wrong_items_are_found),
        cmocka_unit_test(a_looser_accuracy_is_declared_or_measured),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
