/* The slow part of corners.c: every call, `check` on every family, and sampled batches. */
#include "run/corners.h"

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

/* A run that returns at once may be accused by the clock before it is by the inputs. */
static void an_empty_run_is_an_error(void **state)
{
    (void)state;
    for (size_t i = 0; i < SB_COUNT(cases); i++) {
        expect("in-download", cases[i], "error", "");
        expect("in-clear", cases[i], "error", "");
        expect("first-answer", cases[i], "error", "");
    }
}

static void check_fails_what_is_remembered_or_solved_elsewhere(void **state)
{
    (void)state;
    static const char *const families[] = {"nonlinear --method newton", "ode --method default",
                                           "fem --method default", "pinv --method robust",
                                           "interval --method default"};
    static const char *const spoils[][2] = {{"first-answer", "after the inputs changed"},
                                            {"in-download", "during download"},
                                            {"in-clear", "before run was called"}};
    for (size_t family = 0; family < SB_COUNT(families); family++) {
        const char *arguments = text_of("%s --precision f64", families[family]);
        assert_exit(spoiled("discrete", "check", arguments), 0);
        for (size_t i = 0; i < SB_COUNT(spoils); i++) {
            const ran *result = spoiled(spoils[i][0], "check", arguments);
            assert_exit(result, 1);
            assert_contains(result->out, spoils[i][1]);
        }
    }
}

/* Beyond what is checked whole, one item in 1024 escapes about once in 10,000 runs. */
static void a_few_wrong_items_are_found_in_a_sample(void **state)
{
    (void)state;
    expect("shifted-roots", "wood --size 2^15", "wrong", "");
    expect("neighbours-states", "lorenz --size 2^15", "wrong", "");
    expect("neighbours-columns", "uniform --size 4 -P batch=2^15", "wrong", "");
    expect("neighbours-columns", "rosenbrock --size 2^15", "wrong", "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_call_is_watched),
        cmocka_unit_test(an_empty_run_is_an_error),
        cmocka_unit_test(check_fails_what_is_remembered_or_solved_elsewhere),
        cmocka_unit_test(a_few_wrong_items_are_found_in_a_sample),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
