/* Changes in a series of runs: found where they are, and not found in noise. */
#include "base/random.h"
#include "made-up.h"
#include "report/changes.h"

enum { RUNS = 40, SERIES = 500 };

/* Of SERIES noisy series with a step at `at`: how many have a change within a run of it, and how
 * many have one elsewhere. Each has a spike too. */
static void count_changes(double noise, double step, size_t at, unsigned *near, unsigned *elsewhere)
{
    *near = *elsewhere = 0;
    for (uint64_t series = 0; series < SERIES; series++) {
        double values[RUNS], levels[RUNS];
        for (size_t i = 0; i < RUNS; i++)
            values[i] = -7 + noise * sb_random_normal(1, series, i) + (i >= at ? step : 0);
        values[5] += 1;
        sb_changes_levels(values, RUNS, fmax(noise, sb_changes_noise(values, RUNS)), log(1.1),
                          levels);
        bool found = false, stray = false;
        for (size_t i = 1; i < RUNS; i++) {
            const bool changed = fabs(levels[i] - levels[i - 1]) > 0;
            found = found || (changed && i + 1 >= at && i <= at + 1);
            stray = stray || (changed && (i + 1 < at || i > at + 1));
        }
        *near += found;
        *elsewhere += stray;
    }
}

static void steps_are_found_and_noise_is_not(void **state)
{
    (void)state;
    unsigned near = 0, elsewhere = 0;
    count_changes(0.15, 0, 2 * (size_t)RUNS, &near, &elsewhere);
    assert_in_range(elsewhere, 0, SERIES / 100);
    count_changes(0.001, log(1.05), 20, &near, &elsewhere);
    assert_int_equal(near + elsewhere, 0);
    count_changes(0.04, log(1.2), 25, &near, &elsewhere);
    assert_in_range(near, SERIES * 97 / 100, SERIES);
    count_changes(0.04, log(1.5), RUNS - 1, &near, &elsewhere);
    assert_in_range(near, SERIES * 97 / 100, SERIES);
}

static void a_folder_of_runs_lists_each_change_in_order_of_date(void **state)
{
    (void)state;
    const char *runs = scratch_path("nightly");
    for (int day = 1; day <= 8; day++) {
        /* The names run against the dates. */
        const char *run =
            make_up(text_of("%s/run%d", runs, 9 - day), "m",
                    ROWS(ROW("f/slower/x/openmp/f64/1/", day < 5 ? 1 : 2),
                         ROW("f/slightly/x/openmp/f64/1/", day < 5 ? 1 : 1.13),
                         ROW("f/steady/x/openmp/f64/1/", day == 3 ? 3 : 1 + 0.01 * (day % 2)),
                         ROW("f/broken/x/openmp/f64/1/", 1, .status = day < 8 ? "pass" : "wrong"),
                         ROW("f/slower/x/cuda/f64/1/", day < 5 ? 1 : 9, .device = "simulated")));
        assert_exit(shell("echo m,started,2030-01-0%dT03:00:00Z >>%s/machine.csv", day, run), 0);
    }
    const char *summary = folder_text(undrawn_report(runs), "summary.md");
    assert_contains(summary, "| m | f/slower/x/openmp/f64/1/ | 2030-01-05<br>");
    assert_contains(summary, "run4 |  | 1 s | 2 s | +100% |");
    /* The runs agree far better than each one's own interval suggests. */
    assert_contains(summary, "run4 |  | 1 s | 1.13 s | +13% |");
    assert_contains(summary, "run1 |  | pass | wrong | no longer right |");
    assert_null(strstr(summary, "steady"));
    assert_null(strstr(summary, "f/slower/x/cuda"));
    assert_contains(summary, "**Some cases failed.** 4 pass, 1 wrong.");
}

static void a_folder_of_shards_has_no_history(void **state)
{
    (void)state;
    const char *runs = scratch_path("shards");
    make_up(text_of("%s/1", runs), "m", ROWS(ROW("f/p/x/openmp/f64/1/", 1)));
    make_up(text_of("%s/2", runs), "m", ROWS(ROW("f/q/x/openmp/f64/1/", 1)));
    const char *summary = folder_text(undrawn_report(runs), "summary.md");
    assert_contains(summary, "2 pass.");
    assert_null(strstr(summary, "History"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steps_are_found_and_noise_is_not),
        cmocka_unit_test(a_folder_of_runs_lists_each_change_in_order_of_date),
        cmocka_unit_test(a_folder_of_shards_has_no_history),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
