/* The job-array script on a real Slurm, and the example workflow under actionlint. */
#include "run/faulty.h"

static void need_program(const char *name)
{
    if (shell("PATH=$PATH:/usr/sbin command -v %s", name)->status != 0) {
        print_message("skipped: %s is not installed\n", name);
        skip();
    }
}

static void a_job_array_runs_every_case_once(void **state)
{
    (void)state;
    need_program("slurmctld");
    const char *folder = scratch_path("");
    assert_exit(shell("cd %s && %s sbatch --wait --array=0-2 %s out %s %s --size 1,2,3,4,5 "
                      "--samples 1 || { cat slurm-*.out; exit 1; }",
                      folder, source_path("tests/packaging/with-slurm"),
                      source_path("scripts/slurm-array"), circle_problem(), faulty_backend()),
                0);
    assert_exit(shell("cd %s && solvebench merge out/shard-* --out merged", folder), 0);
    assert_string_equal(
        shell("tail -n +2 %s/merged/results.csv | cut -d, -f9,11 | sort", folder)->out,
        "1,pass\n2,pass\n3,pass\n4,pass\n5,pass\n");
}

static void the_example_workflow_is_valid(void **state)
{
    (void)state;
    need_program("actionlint");
    assert_exit(shell("actionlint -config-file %s %s", source_path("examples/actionlint.yaml"),
                      source_path("examples/github-actions.yml")),
                0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_array_runs_every_case_once),
        cmocka_unit_test(the_example_workflow_is_valid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
