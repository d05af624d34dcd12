/* A run's folder: what it holds, and what survives a kill or a full disk. */
#include "run/faulty.h"

static const char *four_groups(void)
{
    return text_of("solvebench run %s %s --method sound,chatty --size 1,2,3,4 --samples 6",
                   circle_problem(), faulty_backend());
}

/* Eight cases, each once, each with its six samples. */
static void assert_whole(const char *folder)
{
    assert_string_equal(shell("cut -d, -f2 %s/results.csv | sort -u | wc -l", folder)->out, "9\n");
    assert_int_equal(csv_rows(folder_text(folder, "results.csv")), 8);
    assert_int_equal(csv_rows(folder_text(folder, "samples.csv")), 48);
    assert_contains(folder_text(folder, "machine.csv"), ",complete,1\n");
}

static void a_run_records_its_samples_and_its_machine(void **state)
{
    (void)state;
    const char *folder = scratch_path("run");
    assert_exit(shell("%s --machine '=a, b' --out %s", four_groups(), folder), 0);
    const char *results = folder_text(folder, "results.csv");
    assert_string_equal(csv_cell(results, 0, "machine"), "'=a, b");
    double least = INFINITY;
    double most = 0;
    const char *samples = folder_text(folder, "samples.csv");
    for (size_t row = 0; row < 6; row++) {
        least = fmin(least, csv_number(samples, row, "time_s"));
        most = fmax(most, csv_number(samples, row, "time_s"));
    }
    assert_near(csv_number(results, 0, "time_lo_s"), least, 0);
    assert_near(csv_number(results, 0, "time_hi_s"), most, 0);
    assert_true(least <= csv_number(results, 0, "time_s"));
    assert_true(csv_number(results, 0, "time_s") <= csv_number(results, 0, "total_s"));
    const char *hash = shell("sha256sum < %s | cut -c-64", build_path("tests/run/faulty.so"))->out;
    assert_contains(folder_text(folder, "machine.csv"), text_of("backend.faulty.sha256,%s", hash));
}

static void a_run_never_overwrites_another(void **state)
{
    (void)state;
    const char *folder = run_folder(0, "wood %s --size 1", faulty_backend());
    const char *before = folder_text(folder, "results.csv");
    const ran *again = shell("%s --out %s", four_groups(), folder);
    assert_exit(again, 2);
    assert_contains(again->err, "not empty");
    assert_string_equal(folder_text(folder, "results.csv"), before);

    const char *line = text_of("solvebench run wood %s --size 1 --samples 1", faulty_backend());
    const ran *twice = shell("cd %s && %s >&2 && %s >&2 && ls results | wc -l", folder, line, line);
    assert_string_equal(twice->out, "2\n");
}

static void a_torn_run_is_finished(void **state)
{
    (void)state;
    const char *folder = scratch_path("run");
    assert_exit(shell("%s --out %s", four_groups(), folder), 0);
    const char *kept = shell("head -4 %s/results.csv", folder)->out;
    assert_exit(shell("cd %s && sed -i /complete/d machine.csv && head -5 results.csv | "
                      "head -c -30 > cut && mv cut results.csv",
                      folder),
                0);
    assert_exit(shell("solvebench run --resume %s", folder), 0);
    assert_whole(folder);
    assert_true(g_str_has_prefix(folder_text(folder, "results.csv"), kept));
    assert_exit(shell("solvebench run --resume %s --size 2", folder), 2);
}

static void a_full_disk_leaves_whole_rows(void **state)
{
    (void)state;
    const char *folder = scratch_path("run");
    const char *line = text_of("solvebench run %s %s --method sound,chatty --size 1,2,3,4 "
                               "--samples 100 --out %s",
                               circle_problem(), faulty_backend(), folder);
    /* A limit on the size of files stands in for the disk. */
    const ran *full = shell("prlimit --fsize=20000 %s", line);
    assert_exit(full, 1);
    assert_contains(full->err, "--resume");
    size_t done = csv_rows(folder_text(folder, "results.csv"));
    assert_in_range(done, 2, 6);
    assert_int_equal(csv_rows(folder_text(folder, "samples.csv")), 100 * done);
    assert_exit(shell("solvebench run --resume %s", folder), 0);
    assert_int_equal(csv_rows(folder_text(folder, "samples.csv")), 800);
}

static void a_killed_run_leaves_no_worker_and_resumes(void **state)
{
    (void)state;
    const char *folder = scratch_path("run");
    const char *problem = circle_problem();
    const char *suite = scratch_file(
        "suite.csv", text_of("what,method,size\n%s,sound,1\n%s,hang,2\n", problem, problem));
    const ran *killed = shell(
        "solvebench run --suite %s %s --samples 1 --timeout 4 --out %s >&2 & run=$!\n"
        "until grep -qs sound %s/results.csv; do sleep 0.02; done\n"
        "solvebench run --resume %s\n"
        "workers=$(cat /proc/$run/task/*/children); echo $workers; kill -9 $run\n"
        "for w in $workers; do for try in $(seq 200); do\n"
        "  grep -qs '^State:.[^Z]' /proc/$w/status || continue 2; sleep 0.05; done; exit 1; done",
        suite, faulty_backend(), folder, folder, folder);
    assert_exit(killed, 0);
    assert_true(g_ascii_isdigit(killed->out[0]));
    assert_contains(killed->err, "another run is writing here");
    assert_int_equal(csv_rows(folder_text(folder, "results.csv")), 1);

    assert_exit(shell("echo >> %s", problem), 0);
    const ran *changed = shell("solvebench run --resume %s", folder);
    assert_exit(changed, 2);
    assert_contains(changed->err, "circle.lua has changed");
    assert_exit(shell("truncate -s -1 %s && solvebench run --resume %s", problem, folder), 1);
    assert_string_equal(csv_cell(folder_text(folder, "results.csv"), 1, "status"), "timeout");
}

static void a_full_disk_under_a_compiler_stores_no_error(void **state)
{
    (void)state;
    const char *folder = scratch_path("run");
    const ran *full = shell("FAULTY_FULL=1 solvebench run %s %s --method needs-room,sound "
                            "--size 1,2,3,4 --samples 6 --out %s",
                            circle_problem(), faulty_backend(), folder);
    assert_exit(full, 1);
    assert_contains(full->err, "a disk is full");
    assert_int_equal(csv_rows(folder_text(folder, "results.csv")), 6);
    assert_exit(shell("solvebench run --resume %s", folder), 0);
    assert_whole(folder);
}

/* However little room there was, the advice that is given finishes the run. */
static void the_advice_after_a_full_disk_works(void **state)
{
    (void)state;
    static const int limits[] = {0, 30, 1500};
    for (size_t i = 0; i < SB_COUNT(limits); i++) {
        const char *folder = scratch_path("run");
        const char *line = text_of("%s --out %s", four_groups(), folder);
        const char *said = shell("prlimit --fsize=%d %s 2>&1 | cat", limits[i], line)->out;
        if (strstr(said, "--resume") != NULL)
            line = text_of("solvebench run --resume %s", folder);
        else
            assert_contains(said, "repeat the command");
        assert_exit(shell("%s", line), 0);
        assert_whole(folder);
    }
}

static void forget_last_case(const char *folder)
{
    assert_exit(shell("cd %s && sed -i /complete/d machine.csv && sed -i '$d' results.csv", folder),
                0);
}

static void a_resumed_run_stays_on_its_machine(void **state)
{
    (void)state;
    const char *folder = scratch_path("run");
    assert_exit(shell("FAULTY_DEVICE=H100 %s --machine node --out %s", four_groups(), folder), 0);
    forget_last_case(folder);
    const ran *other = shell("FAULTY_DEVICE=A100 solvebench run --resume %s", folder);
    assert_exit(other, 2);
    assert_contains(other->err, "it was 'H100', and is 'A100'");
    static const char *const keys[] = {"host_id", "cpu"};
    for (size_t i = 0; i < SB_COUNT(keys); i++) {
        const char *copy = scratch_path("run");
        other = shell("cp -r %s %s && sed -i 's/,%s,.*/,%s,other/' %s/machine.csv && "
                      "FAULTY_DEVICE=H100 solvebench run --resume %s",
                      folder, copy, keys[i], keys[i], copy, copy);
        assert_exit(other, 2);
        assert_contains(other->err, "one machine");
    }
    assert_exit(shell("FAULTY_DEVICE=H100 solvebench run --resume %s", folder), 0);
    assert_whole(folder);
}

static void a_resumed_run_pins_the_files_that_a_problem_names(void **state)
{
    (void)state;
    const char *folder = scratch_path("");
    assert_exit(shell("cd %s && cp %s/dosing-records.* . && solvebench run dosing-records.lua "
                      "--backend openmp --samples 1 --no-roofline --out run",
                      folder, source_path("problems/ode/extra")),
                0);
    const ran *changed =
        shell("cd %s && echo >> dosing-records.csv && solvebench run --resume run", folder);
    assert_exit(changed, 2);
    assert_contains(changed->err, "dosing-records.csv has changed");
}

static void a_pass_that_was_cut_short_is_finished(void **state)
{
    (void)state;
    const char *folder = scratch_path("run");
    assert_exit(shell("%s --repeat 3 --out %s", four_groups(), folder), 0);
    forget_last_case(text_of("%s/again/2", folder));
    assert_exit(shell("rm -r %s/again/3 && solvebench run --resume %s", folder, folder), 0);
    assert_whole(text_of("%s/again/2", folder));
    assert_whole(text_of("%s/again/3", folder));
}

static void a_name_in_latin_1_resumes(void **state)
{
    (void)state;
    const char *problem = scratch_file("gr\xfcn.lua", file_text(circle_problem()));
    const char *folder = scratch_path("l\xe4uft");
    assert_exit(shell("solvebench run '%s' %s --method sound,chatty --size 1,2,3,4 --samples 6 "
                      "--out '%s'",
                      problem, faulty_backend(), folder),
                0);
    forget_last_case(folder);
    assert_exit(shell("solvebench run --resume '%s'", folder), 0);
    assert_whole(folder);
}

static void a_requeued_task_resumes_from_its_facts_alone(void **state)
{
    (void)state;
    const char *out = scratch_path("out");
    const char *task =
        text_of("SLURM_ARRAY_TASK_ID=0 SOLVEBENCH_SHARDS=1 %s %s %s",
                source_path("scripts/slurm-array"), out, four_groups() + strlen("solvebench run"));
    const char *folder = text_of("%s/shard-1", out);
    assert_exit(shell("%s", task), 0);
    forget_last_case(folder);
    assert_exit(shell("cd %s && rm results.csv samples.csv metrics.csv && %s", folder, task), 0);
    assert_whole(folder);
    forget_last_case(folder);
    assert_exit(shell("sed -i 's/,host_id,.*/,host_id,other/' %s/machine.csv && %s", folder, task),
                0);
    assert_whole(folder);
    assert_exit(shell("ls %s/abandoned-1-*/shard-1/results.csv", out), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_run_records_its_samples_and_its_machine),
        cmocka_unit_test(a_run_never_overwrites_another),
        cmocka_unit_test(a_torn_run_is_finished),
        cmocka_unit_test(a_full_disk_leaves_whole_rows),
        cmocka_unit_test(a_killed_run_leaves_no_worker_and_resumes),
        cmocka_unit_test(a_full_disk_under_a_compiler_stores_no_error),
        cmocka_unit_test(the_advice_after_a_full_disk_works),
        cmocka_unit_test(a_resumed_run_stays_on_its_machine),
        cmocka_unit_test(a_resumed_run_pins_the_files_that_a_problem_names),
        cmocka_unit_test(a_pass_that_was_cut_short_is_finished),
        cmocka_unit_test(a_name_in_latin_1_resumes),
        cmocka_unit_test(a_requeued_task_resumes_from_its_facts_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
