/* The nonlinear tests that compile many programs, or large ones. */
#include "families/nonlinear-runs.h"

static void auto_solves_the_suite(void **state)
{
    const char *backend = *state;
    need_backend(backend);
    const char *results = folder_text(
        run_folder(0, "nonlinear --backend %s --size 1 -P scale=1,10,100 " QUICKLY, backend),
        "results.csv");
    assert_int_equal(csv_rows(results), 3 * 23);
    assert_int_equal(count_passes(results, "scale=1"), 23);
    assert_in_range(count_passes(results, "scale=10"), 22, 23);
    assert_in_range(count_passes(results, "scale=100"), 21, 23);
}

/* A singular root, restarts, branches and a dense Jacobian. PoCL takes seconds for each program. */
static void a_gpu_s_kernels_solve_each_kind(void **state)
{
    (void)state;
    need_backend("opencl");
    const char *folder = run_folder(0, "powell-singular helical-valley brown-almost-linear "
                                       "--backend opencl --size 67 -P scale=1,10 " QUICKLY);
    assert_int_equal(count_passes(folder_text(folder, "results.csv"), NULL), 6);
}

static void every_method_solves_a_batch(void **state)
{
    const char *backend = *state;
    need_backend(backend);
    const char *results = folder_text(
        run_folder(0,
                   "circle-and-line --backend %s --method all --precision f32 --size 67 " QUICKLY,
                   backend),
        "results.csv");
    assert_int_equal(count_passes(results, NULL), 10);
}

static void large_systems_are_solved(void **state)
{
    const char *backend = *state;
    need_backend(backend);
    assert_exit(shell("solvebench solve chandrasekhar -P n=50 --size 9 --backend %s", backend), 0);
    assert_exit(
        shell("solvebench solve broyden-tridiagonal -P n=256 --size 9 --backend %s", backend), 0);
}

/* These only compile. */
static void the_first_stage_stays_in_a_gpu_s_registers(void **state)
{
    const char *backend = *state;
    if (!g_file_test(build_path(text_of("plugins/%s/%s.so", backend, backend)),
                     G_FILE_TEST_EXISTS)) {
        print_message("skipped: the %s backend was not built\n", backend);
        skip();
    }
    const ran *r = shell("solvebench emit %s --backend %s",
                         strcmp(backend, "cuda") == 0 ? "chandrasekhar --compile sm_90"
                                                      : "generalized-rosenbrock --compile gfx90a",
                         backend);
    assert_exit(r, 0);
    assert_true(g_regex_match_simple(
        "restarted_newton: \\d+ registers, 0 bytes spilled, 0 bytes local", r->out, 0, 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON(auto_solves_the_suite, "openmp"),
        cmocka_unit_test(a_gpu_s_kernels_solve_each_kind),
        ON(every_method_solves_a_batch, "openmp"),
        ON(every_method_solves_a_batch, "opencl"),
        ON(large_systems_are_solved, "openmp"),
        ON(large_systems_are_solved, "opencl"),
        ON(the_first_stage_stays_in_a_gpu_s_registers, "cuda"),
        ON(the_first_stage_stays_in_a_gpu_s_registers, "hip"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
