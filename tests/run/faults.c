/* Every way in which a plugin can misbehave is caught, and costs only its own case. */
#include "run/faulty.h"
#include "run/waiting.h"

#include <sched.h>
#include <unistd.h>

static void each_fault_gets_its_status(void **state)
{
    (void)state;
    static const char *const expected[][3] = {
        {"sound", "pass", ""},
        {"nothing", "wrong", ""},
        {"only-once", "wrong", ""},
        {"returns-start", "wrong", ""},
        {"one-wrong", "wrong", ""},
        {"wrong-once", "wrong", ""},
        {"gives-up", "unsolved", ""},
        {"skips-tail", "wrong", ""},
        {"overruns", "wrong", "outside the output 'status'"},
        {"writes-input", "crash", "in the run"},
        {"false-time", "error", "reports 1e-09 s"},
        {"quarter-time", "error", "took at least"},
        {"slow-clock", "error", "reports 1e+03 s"},
        {"crash", "crash", "signal 9"},
        {"crash-later", "crash", "signal 9"},
        {"crash-compiling", "crash", "in compiling"},
        {"exits", "crash", "exited with status 0"},
        {"fails", "error", "=the \"device\", <fell> over"},
        {"poisons", "error", "error 700"},
        {"declines", "unsupported", "not on this device"},
        {"wobbles", "pass", ""},
        {"chatty", "pass", ""},
    };
    for (size_t i = 0; i < SB_COUNT(expected); i++) {
        const char *folder = scratch_path("run");
        const ran *result =
            shell("ASAN_OPTIONS=$ASAN_OPTIONS:handle_segv=0 solvebench run %s %s --method %s,sound "
                  "--size 1001 --samples 3 --out %s",
                  circle_problem(), faulty_backend(), expected[i][0], folder);
        const char *csv = folder_text(folder, "results.csv");
        const char *status = csv_cell(csv, 0, "status");
        assert_string_equal(text_of("%s %s", expected[i][0], status),
                            text_of("%s %s", expected[i][0], expected[i][1]));
        assert_contains(csv_cell(csv, 0, "message"), expected[i][2]);
        bool timed = strcmp(status, "pass") == 0 || strcmp(status, "unsolved") == 0;
        assert_int_equal(csv_cell(csv, 0, "time_s")[0] != '\0', timed);
        assert_exit(result, timed || strcmp(status, "unsupported") == 0 ? 0 : 1);
        assert_string_equal(csv_cell(csv, csv_rows(csv) - 1, "status"), "pass");
        assert_null(strstr(result->out, "chatter"));
    }
}

static void a_hang_costs_one_case(void **state)
{
    (void)state;
    const char *csv =
        folder_text(run_folder(1,
                               "%s %s --method hang,hang-compiling,sound --size 8 --timeout 4 "
                               "--compile-timeout 4",
                               circle_problem(), faulty_backend()),
                    "results.csv");
    assert_string_equal(csv_cell(csv, 0, "status"), "timeout");
    assert_string_equal(csv_cell(csv, 1, "status"), "timeout");
    assert_contains(csv_cell(csv, 1, "message"), "in compiling");
    assert_string_equal(csv_cell(csv, 2, "status"), "pass");
}

static void a_fault_left_by_a_release_harms_no_later_case(void **state)
{
    (void)state;
    const char *folder = run_folder(0, "%s %s --method poisons-at-release --size 1,2 --samples 1",
                                    circle_problem(), faulty_backend());
    assert_string_equal(csv_cell(folder_text(folder, "results.csv"), 1, "status"), "pass");
}

static void energy_is_taken_outside_the_samples_of_timed_runs(void **state)
{
    (void)state;
    const char *folder = run_folder(0, "%s %s --method takes-energy --size 1 --timeout 2.5",
                                    circle_problem(), faulty_backend());
    assert_near(folder_metric(folder, "takes-energy", "energy_j"), 7, 0);
    const ran *checked = shell("solvebench check %s --method takes-energy", faulty_backend());
    assert_exit(checked, 0);
    assert_null(strstr(checked->err, "taking energy"));
}

static void backends_take_turns_on_an_exclusive_card(void **state)
{
    (void)state;
    const char *twin = scratch_path("twin.so");
    const char *card = scratch_file("card", "");
    const char *folder = scratch_path("run");
    assert_exit(shell("cp %s %s", build_path("tests/run/faulty.so"), twin), 0);
    const char *line =
        text_of("env FAULTY_CARD=%s solvebench run %s %s,%s --size 1,2 --samples 2 --out %s", card,
                circle_problem(), faulty_backend(), twin, folder);
    const ran *held = shell("flock %s %s", card, line);
    assert_exit(held, 2);
    assert_contains(held->err, "exclusive-process mode");
    const ran *alone = shell("%s", line);
    assert_exit(alone, 0);
    assert_contains(alone->err, "one after another");
    assert_contains(alone->err, "4 cases, 4 pass");
}

static void temporaries_stay_in_a_new_workers_heap(void **state)
{
    (void)state;
#ifdef __SANITIZE_ADDRESS__
    print_message("skipped: AddressSanitizer has a heap of its own\n");
    skip();
#endif
    assert_exit(
        shell("solvebench solve %s %s --method temporaries", circle_problem(), faulty_backend()),
        0);
}

static void success_on_a_problem_with_no_root_is_wrong(void **state)
{
    (void)state;
    const char *problem = scratch_file(
        "rootless.lua",
        "return nonlinear { start = { 1 }, residual = function(x) return { x[1]^2 + 1 } end }");
    const char *csv = folder_text(
        run_folder(1, "%s %s --method false-success,sound --size 4", problem, faulty_backend()),
        "results.csv");
    assert_string_equal(csv_cell(csv, 0, "status"), "wrong");
    assert_string_equal(csv_cell(csv, 1, "status"), "unsolved");
    assert_near(csv_number(csv, 1, "solved"), 0, 0);
}

static void solve_prints_only_verified_answers(void **state)
{
    (void)state;
    const ran *wrong =
        shell("solvebench solve %s %s --method returns-start", circle_problem(), faulty_backend());
    assert_exit(wrong, 1);
    assert_string_equal(wrong->out, "");
    for (int in_process = 0; in_process <= 1; in_process++) {
        const ran *right = shell("solvebench solve %s %s --method chatty %s", circle_problem(),
                                 faulty_backend(), in_process ? "--in-process" : "");
        assert_exit(right, 0);
        assert_near(csv_number(right->out, 0, "x1"), sqrt(2), 1e-9);
        assert_contains(right->err, "chatter");
    }
}

static void sharing_a_processor_is_noticed(void **state)
{
    (void)state;
    if (!g_file_test("/proc/self/schedstat", G_FILE_TEST_EXISTS)) {
        print_message("skipped: this kernel keeps no scheduler statistics\n");
        skip();
    }
    const ran *result =
        shell("on=\"taskset -c %d\"; $on yes > /dev/null & busy=$!\n"
              "$on solvebench run %s %s --size 2^16 --samples 2 --out %s; kill $busy",
              sched_getcpu(), circle_problem(), faulty_backend(), scratch_path("run"));
    assert_contains(result->out, "timed on a busy host");
}

static void *spin_then_sleep(void *stage)
{
    while (g_atomic_int_get((int *)stage) == 0)
        continue;
    while (g_atomic_int_get((int *)stage) == 1)
        g_usleep(G_USEC_PER_SEC / 10);
    return NULL;
}

static void a_spinning_thread_is_waited_for(void **state)
{
    (void)state;
    int stage = 0;
    unsigned misses = 0;
    GThread *thread = g_thread_new("pool) S", spin_then_sleep, &stage);
    sb_waiting_for_sleep(getpid(), &misses);
    assert_int_equal(misses, 1);
    g_atomic_int_set(&stage, 1);
    for (int try = 0; try < 100 && misses > 0; try++) {
        misses = 1;
        sb_waiting_for_sleep(getpid(), &misses);
    }
    assert_int_equal(misses, 0);
    g_atomic_int_set(&stage, 2);
    g_thread_join(thread);
}

static void time_stolen_by_a_hypervisor_is_read(void **state)
{
    (void)state;
    g_autoptr(GHashTable) totals = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    sb_waiting_add_stolen(totals, "cpu  2 4 6 8 10 12 14 750 18 20\ncpu0 1 2 3 4 5 6 7 250 9 10\n"
                                  "cpu11 1 2 3 4 5 6 7 500 9 10\nintr 1 2\n");
    assert_int_equal(g_hash_table_size(totals), 2);
    assert_true(*(const double *)g_hash_table_lookup(totals, "cpu0") == 2.5);
    assert_true(*(const double *)g_hash_table_lookup(totals, "cpu11") == 5);
}

static void a_bad_table_is_refused(void **state)
{
    (void)state;
    static const char *const faults[][2] = {
        {"abi", "built for ABI 2"}, {"short", "lacks open, close"}, {"name", "its name must be"}};
    for (size_t i = 0; i < SB_COUNT(faults); i++) {
        const ran *result = shell("FAULTY_TABLE=%s solvebench solve %s %s", faults[i][0],
                                  circle_problem(), faulty_backend());
        assert_exit(result, 2);
        assert_contains(result->err, faults[i][1]);
    }
    const ran *text = shell("solvebench solve %s --backend %s", circle_problem(),
                            scratch_file("text.so", "not a library"));
    assert_exit(text, 2);
    assert_contains(text->err, "text.so");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_fault_gets_its_status),
        cmocka_unit_test(a_hang_costs_one_case),
        cmocka_unit_test(a_fault_left_by_a_release_harms_no_later_case),
        cmocka_unit_test(energy_is_taken_outside_the_samples_of_timed_runs),
        cmocka_unit_test(backends_take_turns_on_an_exclusive_card),
        cmocka_unit_test(temporaries_stay_in_a_new_workers_heap),
        cmocka_unit_test(success_on_a_problem_with_no_root_is_wrong),
        cmocka_unit_test(solve_prints_only_verified_answers),
        cmocka_unit_test(sharing_a_processor_is_noticed),
        cmocka_unit_test(a_spinning_thread_is_waited_for),
        cmocka_unit_test(time_stolen_by_a_hypervisor_is_read),
        cmocka_unit_test(a_bad_table_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
