/* compare and merge, on run folders with known times and known noise. */
#include "base/random.h"
#include "run/faulty.h"

typedef struct invented {
    const char *machine, *backend; /* "m" and "openmp" if NULL. */
    size_t cases;
    uint64_t seed;
    double noise;      /* Between processes. */
    double slow_down;  /* Of every case. */
    size_t odd;        /* A case, from 1, that has the following instead. */
    double odd_factor; /* 0 leaves its time alone. */
    const char *odd_status;
    double odd_solved;
} invented;

static const char *invent(invented run)
{
    const char *folder = scratch_path("");
    const char *machine = run.machine != NULL ? run.machine : "m";
    const char *backend = run.backend != NULL ? run.backend : "openmp";
    g_autoptr(GString) results = g_string_new(
        "machine,case,family,problem,method,backend,precision,size,options,status,time_s,solved\n");
    g_autoptr(GString) samples = g_string_new("machine,case,round,time_s\n");
    for (size_t i = 1; i <= run.cases; i++) {
        bool odd = i == run.odd;
        double time = 1e-3 * (double)i * (1 + run.slow_down) *
                      exp(run.noise * sb_random_normal(run.seed, 0, i)) *
                      (odd && run.odd_factor > 0 ? run.odd_factor : 1);
        const char *name = text_of("f/p|_%zu/m/%s/f64/8/", i, backend);
        g_string_append_printf(results, "%s,%s,f,p|_%zu,m,%s,f64,8,,%s,%.9g,%g\n", machine, name, i,
                               backend, odd && run.odd_status != NULL ? run.odd_status : "pass",
                               time, odd && run.odd_solved > 0 ? run.odd_solved : 1);
        for (size_t round = 1; round <= 12; round++)
            g_string_append_printf(samples, "%s,%s,%zu,%.9g\n", machine, name, round,
                                   time * (1 - 0.03 * log(1 - sb_random_unit(run.seed, i, round))));
    }
    assert_true(g_file_set_contents_full(text_of("%s/results.csv", folder), results->str, -1,
                                         G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    assert_true(g_file_set_contents_full(text_of("%s/samples.csv", folder), samples->str, -1,
                                         G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    return folder;
}

static const ran *compare(invented before, invented after, const char *flags)
{
    return shell("solvebench compare %s %s %s", invent(before), invent(after), flags);
}

static void set_pace(const char *folder, const char *pace_s)
{
    assert_exit(
        shell("printf 'machine,case,name,value\\nm,f/p|_1/m/openmp/f64/8/,host_pace_s,%s\\n'"
              " > %s/metrics.csv",
              pace_s, folder),
        0);
}

static void noise_raises_no_alarm_and_hides_no_slow_down(void **state)
{
    (void)state;
    int alarms = 0;
    int caught = 0;
    for (uint64_t seed = 0; seed < 20; seed++) {
        invented before = {.cases = 200, .seed = seed, .noise = 0.025};
        invented after = {.cases = 200, .seed = 100 + seed, .noise = 0.025};
        alarms += compare(before, after, "")->status != 0;
        after.odd = 1 + seed;
        after.odd_factor = 1.3;
        caught += compare(before, after, "")->status == 1;
    }
    assert_in_range(alarms, 0, 1);
    assert_in_range(caught, 19, 20);
}

static void a_slow_down_of_everything_is_no_noise(void **state)
{
    (void)state;
    invented before = {.cases = 30, .seed = 1};
    invented after = {.cases = 30, .seed = 2, .slow_down = 0.3};
    assert_contains(compare(before, after, "")->out, "30 cases, 30 slower");
    assert_exit(compare(before, after, "--threshold 40"), 0);
    assert_contains(compare(after, before, "")->out, "30 cases, 30 faster");
}

static void too_much_noise_is_said_and_fails_only_when_strict(void **state)
{
    (void)state;
    invented before = {.cases = 50, .seed = 1, .noise = 0.2};
    invented after = {.cases = 50, .seed = 2, .noise = 0.2};
    const ran *lenient = compare(before, after, "");
    assert_exit(lenient, 0);
    assert_contains(lenient->out, "old median  new median  change of median");
    assert_true(g_regex_match_simple("^too noisy to tell .*%  noise: ", lenient->out,
                                     G_REGEX_MULTILINE, 0));
    assert_false(
        g_regex_match_simple("^too noisy to tell .*\\.\\d%$", lenient->out, G_REGEX_MULTILINE, 0));
    assert_exit(compare(before, after, "--strict"), 1);
}

static const ran *compare_on_busy_host(double factor, const char *flags)
{
    const char *after = invent((invented){.cases = 3, .odd = 2, .odd_factor = factor});
    return shell(
        "printf 'machine,case,name,value\\nm,f/p|_2/m/openmp/f64/8/,disturbed_samples,12\\n'"
        " > %s/metrics.csv; solvebench compare %s %s %s",
        after, invent((invented){.cases = 3}), after, flags);
}

static void a_busy_host_excuses_up_to_twice_the_time(void **state)
{
    (void)state;
    const ran *busy = compare_on_busy_host(1.8, "");
    assert_exit(busy, 0);
    assert_contains(busy->out, "the host was busy during the new run");
    assert_contains(busy->out, "1 too noisy to tell, 2 same");
    assert_exit(compare_on_busy_host(2.1, ""), 1);
    assert_exit(compare_on_busy_host(2.1, "--threshold 150"), 0);
    const invented noisy = {.cases = 50, .seed = 1, .noise = 0.34};
    const invented later = {.cases = 50, .seed = 1, .noise = 0.34, .odd = 7, .odd_factor = 6.36};
    assert_contains(compare(noisy, later, "")->out, "+536%");
    assert_exit(compare(noisy, later, ""), 1);
}

static void solving_more_excuses_up_to_twice_the_time(void **state)
{
    (void)state;
    const invented before = {.cases = 3, .odd = 2, .odd_status = "unsolved", .odd_solved = 0.9};
    assert_contains(compare(before, (invented){.cases = 3, .odd = 2, .odd_factor = 1.8}, "")->out,
                    "1 fixed");
    assert_exit(compare(before, (invented){.cases = 3, .odd = 2, .odd_factor = 2.2}, ""), 1);
}

static void samples_without_a_row_are_named(void **state)
{
    (void)state;
    const char *run = invent((invented){.cases = 2});
    const ran *edited =
        shell("sed -i '3,4s/^m,/M,/' %s/samples.csv; solvebench compare %s %s", run, run, run);
    assert_exit(edited, 0);
    assert_contains(edited->err, "samples.csv:3: results.csv has no row");
}

static void a_slower_host_is_no_regression(void **state)
{
    (void)state;
    const char *before = invent((invented){.cases = 1});
    const char *after = invent((invented){.cases = 1, .slow_down = 0.5});
    set_pace(before, "3e-5");
    set_pace(after, "3e-5");
    assert_contains(shell("solvebench compare %s %s", before, after)->out, "1 slower");
    set_pace(after, "4.5e-5");
    assert_contains(shell("solvebench compare %s %s", before, after)->out,
                    "the host's own pace changed by +50%");
    assert_exit(shell("solvebench compare %s %s", before, after), 0);
}

static void repeated_runs_are_pooled(void **state)
{
    (void)state;
    const char *before = invent((invented){.cases = 3});
    const char *runs = scratch_path("");
    const char *line = text_of("solvebench compare %s %s", before, runs);
    assert_exit(shell("mv %s %s/a; %s", invent((invented){.cases = 3, .odd = 1, .odd_factor = 2}),
                      runs, line),
                1);
    for (uint64_t run = 1; run <= 3; run++)
        assert_exit(
            shell("mv %s %s/b%d", invent((invented){.cases = 3, .seed = run}), runs, (int)run), 0);
    assert_contains(shell("%s", line)->out, "3 cases, 3 same");
    const ran *once_wrong =
        shell("mv %s %s/c; %s", invent((invented){.cases = 3, .odd = 3, .odd_status = "wrong"}),
              runs, line);
    assert_contains(once_wrong->out, "1 stopped passing");
}

/* A folder of four runs, in the first of which one case took half its time. */
static const char *invent_lucky_baseline(void)
{
    const char *runs = scratch_path("");
    for (uint64_t run = 0; run < 4; run++) {
        const invented old = {.cases = 3, .seed = run, .odd = run == 0, .odd_factor = 0.5};
        assert_exit(shell("mv %s %s/%d", invent(old), runs, (int)run), 0);
    }
    return runs;
}

static void one_lucky_run_of_the_baseline_raises_no_alarm(void **state)
{
    (void)state;
    const char *runs = invent_lucky_baseline();
    const ran *same = shell("solvebench compare %s %s", runs, invent((invented){.cases = 3}));
    assert_exit(same, 0);
    assert_contains(same->out, "3 same");
    const char *slower = invent((invented){.cases = 3, .slow_down = 0.3});
    assert_contains(shell("solvebench compare %s %s", runs, slower)->out, "3 slower");
}

static void a_quicker_host_may_hide_a_slow_down(void **state)
{
    (void)state;
    const char *runs = invent_lucky_baseline();
    const char *quiet = invent((invented){.cases = 3});
    for (int run = 0; run < 4; run++)
        set_pace(text_of("%s/%d", runs, run), "4e-5");
    set_pace(quiet, "3e-5");
    assert_contains(shell("solvebench compare %s %s", runs, quiet)->out,
                    "1 too noisy to tell, 2 same");
}

/* A folder of runs that differ in their seed, all at one pace of the host. */
static const char *invent_series(invented run, int count, const char *pace_s)
{
    const char *runs = scratch_path("");
    for (int i = 0; i < count; i++, run.seed++) {
        const char *folder = text_of("%s/%d", runs, i);
        assert_int_equal(rename(invent(run), folder), 0);
        if (pace_s != NULL)
            set_pace(folder, pace_s);
    }
    return runs;
}

/* With the runs that the manual advises for a baseline, and that --baseline gives an unclear case.
 */
static void many_runs_see_through_a_host_that_is_never_quiet(void **state)
{
    (void)state;
    const char *before = invent_series((invented){.cases = 60, .noise = 0.12}, 20, NULL);
    int alarms = 0;
    int caught = 0;
    for (uint64_t trial = 1; trial <= 20; trial++) {
        const invented run = {
            .cases = 60, .seed = 100 * trial, .noise = 0.12, .odd = trial, .odd_factor = 1.3};
        const char *table =
            shell("solvebench compare %s %s | grep ^slower", before, invent_series(run, 41, NULL))
                ->out;
        const bool found = strstr(table, text_of("_%d/", (int)trial)) != NULL;
        caught += found;
        alarms += strchr(table, '\n') != strrchr(table, '\n') || (!found && *table != '\0');
    }
    assert_in_range(alarms, 0, 1);
    assert_in_range(caught, 19, 20);
}

static void a_change_of_the_host_counts_against_any_verdict(void **state)
{
    (void)state;
    static const struct {
        double slow_down;
        const char *pace_s, *verdict;
    } changes[] = {
        {0, "4e-5", "1 same"},
        {0.3, "4e-5", "1 slower"},
        {-0.3, "4e-5", "1 faster"},
        {0.9, "8e-5", "1 too noisy to tell"},
        {0.9, "6e-5", "1 slower"},
        {1.6, "8e-5", "1 slower"},
        {0.08, "3e-5", "1 too noisy to tell"},
        {-0.5, "2e-5", "1 same"},
    };
    const char *before = invent_series((invented){.cases = 1}, 8, "4e-5");
    for (size_t i = 0; i < SB_COUNT(changes); i++) {
        const invented run = {.cases = 1, .slow_down = changes[i].slow_down};
        const char *after = invent_series(run, 8, changes[i].pace_s);
        assert_contains(shell("solvebench compare %s %s", before, after)->out, changes[i].verdict);
    }
}

static void a_host_that_disturbs_more_samples_is_no_regression(void **state)
{
    (void)state;
    const char *before = invent_series((invented){.cases = 1}, 8, "4e-5");
    const char *after = invent_series((invented){.cases = 1, .slow_down = 0.25}, 8, "4e-5");
    const char *line = text_of("solvebench compare %s %s", before, after);
    assert_exit(shell("%s", line), 1);
    assert_exit(
        shell("sed -i '$a m,f/p|_1/m/openmp/f64/8/,disturbed_samples,5' %s/*/metrics.csv && %s",
              after, line),
        0);
}

static void one_wild_run_of_many_hides_nothing(void **state)
{
    (void)state;
    const char *before = invent_series((invented){.cases = 3}, 9, NULL);
    const char *wild = invent((invented){.cases = 3, .slow_down = 99});
    assert_int_equal(rename(wild, text_of("%s/wild", before)), 0);
    const char *after = invent((invented){.cases = 3, .odd = 2, .odd_factor = 1.3});
    assert_contains(shell("solvebench compare %s %s", before, after)->out, "1 slower, 2 same");
}

static void what_looks_slower_is_measured_again(void **state)
{
    (void)state;
    const char *plan = text_of("%s %s --size 8,9 --samples 6", circle_problem(), faulty_backend());
    const char *old = run_folder(0, "%s --repeat 3", plan);
    assert_string_equal(shell("ls %s/again | xargs", old)->out, "2 3\n");
    assert_int_equal(csv_rows(folder_text(old, "again/3/results.csv")), 2);
    assert_exit(shell("rm -r %s/again/3 && solvebench run --resume %s", old, old), 0);
    assert_int_equal(csv_rows(folder_text(old, "again/3/results.csv")), 2);

    const char *set_times = text_of("find %s -name samples.csv | xargs sed -i -E", old);
    assert_exit(shell("%s '2,$s/[^,]*$/100/'", set_times), 0);
    const char *quicker = run_folder(0, "%s --baseline %s", plan, old);
    assert_false(g_file_test(text_of("%s/again", quicker), G_FILE_TEST_EXISTS));

    assert_exit(shell("%s '/f64.9/s/[^,]*$/1e-12/'", set_times), 0);
    const char *slower = run_folder(0, "%s --baseline %s", plan, old);
    assert_string_equal(shell("cut -d, -f2 %s/again/*/results.csv | grep -c f64/9", slower)->out,
                        "20\n");
    assert_int_equal(csv_rows(folder_text(slower, "again/21/results.csv")), 1);
    assert_contains(shell("solvebench compare %s %s", old, slower)->out, "1 slower");
    assert_exit(shell("solvebench run %s --baseline %s/none", plan, old), 2);
}

static void changes_of_status_are_judged(void **state)
{
    (void)state;
    static const struct {
        const char *before, *after;
        double solved_before, solved_after;
        const char *verdict;
        int status;
    } changes[] = {
        {"pass", "wrong", 1, 1, "1 stopped passing", 1},
        {"pass", "unsupported", 1, 1, "1 stopped passing", 1},
        {"pass", "inconclusive", 1, 1, "1 stopped passing", 1},
        {"pass", "unsolved", 1, 0.9999, "1 solved fewer", 1},
        {"unsolved", "unsolved", 0.9, 0.8, "1 solved fewer", 1},
        {"unsolved", "crash", 0.9, 1, "1 stopped passing", 1},
        {"unsolved", "unsolved", 0.9, 0.9, "3 same", 0},
        {"crash", "pass", 1, 1, "1 fixed", 0},
        {"crash", "wrong", 1, 1, "1 still failing", 0},
    };
    for (size_t i = 0; i < SB_COUNT(changes); i++) {
        invented before = {.cases = 3, .odd = 2, .odd_status = changes[i].before};
        invented after = {.cases = 3, .odd = 2, .odd_status = changes[i].after};
        before.odd_solved = changes[i].solved_before;
        after.odd_solved = changes[i].solved_after;
        const ran *result = compare(before, after, "");
        assert_exit(result, changes[i].status);
        assert_contains(result->out, changes[i].verdict);
    }
    assert_exit(compare((invented){.cases = 3}, (invented){.cases = 2}, ""), 1);
    assert_exit(compare((invented){.cases = 2}, (invented){.cases = 3}, ""), 0);
    assert_exit(compare((invented){.cases = 0}, (invented){.cases = 3}, ""), 2);
}

static void vendors_are_paired_and_machines_told_apart(void **state)
{
    (void)state;
    invented nvidia = {.machine = "a", .backend = "cuda", .cases = 3};
    invented amd = {.machine = "b", .backend = "hip", .cases = 3, .odd = 2, .odd_factor = 2};
    assert_contains(compare(nvidia, amd, "")->out, "3 missing");
    const ran *across = compare(nvidia, amd, "--across backend --markdown");
    assert_exit(across, 1);
    assert_contains(across->out, "| slower | f/p\\|\\_2/m/hip/f64/8/ |");
    assert_contains(across->out, "1 slower, 2 same");
    assert_contains(across->err, "the machine differs: a, then b");
}

static const char *shard(const char *problem, const char *part, const char *more)
{
    return run_folder(0, "%s %s --size 1,2,3,4 --shard %s %s", problem, faulty_backend(), part,
                      more);
}

static const ran *merge(const char *folders, const char *out)
{
    return shell("solvebench merge %s --out %s", folders, out);
}

static void shards_merge_into_the_whole_plan(void **state)
{
    (void)state;
    const char *problem = circle_problem();
    const char *first = shard(problem, "1/3", "--machine a");
    const char *second = shard(problem, "2/3", "--machine b");
    const char *third = shard(problem, "3/3", "--machine a");
    const char *merged = scratch_path("merged");

    const ran *gap = merge(first, merged);
    assert_exit(gap, 2);
    assert_contains(gap->err, "shards: 2/3 3/3");
    const char *partial = scratch_path("partial");
    assert_exit(merge(text_of("%s %s --partial", first, third), partial), 0);
    assert_exit(merge(text_of("%s %s", partial, second), merged), 0);
    assert_int_equal(csv_rows(folder_text(merged, "samples.csv")), 4);
    assert_string_equal(shell("tail -qn +2 %s/results.csv | sort", merged)->out,
                        shell("tail -qn +2 %s/results.csv %s/results.csv %s/results.csv | sort",
                              first, second, third)
                            ->out);

    const char *whole = run_folder(0, "%s %s --size 1,2,3,4", problem, faulty_backend());
    const char *verdicts = shell("solvebench compare %s %s", whole, merged)->out;
    assert_contains(verdicts, "4 cases");
    assert_null(strstr(verdicts, "missing"));
}

static void conflicts_are_refused(void **state)
{
    (void)state;
    const char *problem = circle_problem();
    const char *first = shard(problem, "1/2", "");
    const char *unfinished = shard(problem, "2/2", "");
    assert_exit(shell("sed -i /complete/d %s/machine.csv", unfinished), 0);
    const char *const refusals[][2] = {{shard(problem, "1/2", ""), "both have"},
                                       {shard(problem, "2/2", "--seed 2 --machine b"), "seed"},
                                       {unfinished, "did not finish"}};
    for (size_t i = 0; i < SB_COUNT(refusals); i++) {
        const char *merged = scratch_path("merged");
        const ran *result = merge(text_of("%s %s", first, refusals[i][0]), merged);
        assert_exit(result, 2);
        assert_contains(result->err, refusals[i][1]);
        assert_false(g_file_test(merged, G_FILE_TEST_EXISTS));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(noise_raises_no_alarm_and_hides_no_slow_down),
        cmocka_unit_test(a_slow_down_of_everything_is_no_noise),
        cmocka_unit_test(too_much_noise_is_said_and_fails_only_when_strict),
        cmocka_unit_test(a_busy_host_excuses_up_to_twice_the_time),
        cmocka_unit_test(solving_more_excuses_up_to_twice_the_time),
        cmocka_unit_test(samples_without_a_row_are_named),
        cmocka_unit_test(a_slower_host_is_no_regression),
        cmocka_unit_test(repeated_runs_are_pooled),
        cmocka_unit_test(one_lucky_run_of_the_baseline_raises_no_alarm),
        cmocka_unit_test(a_quicker_host_may_hide_a_slow_down),
        cmocka_unit_test(many_runs_see_through_a_host_that_is_never_quiet),
        cmocka_unit_test(a_change_of_the_host_counts_against_any_verdict),
        cmocka_unit_test(a_host_that_disturbs_more_samples_is_no_regression),
        cmocka_unit_test(one_wild_run_of_many_hides_nothing),
        cmocka_unit_test(what_looks_slower_is_measured_again),
        cmocka_unit_test(changes_of_status_are_judged),
        cmocka_unit_test(vendors_are_paired_and_machines_told_apart),
        cmocka_unit_test(shards_merge_into_the_whole_plan),
        cmocka_unit_test(conflicts_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
