/* The headline's tables, from made-up runs whose ratios are known, and from a small real one. */
#include "made-up.h"

static const char *headline_of(const made_up *rows)
{
    const ran *made =
        shell("solvebench headline --from %s", make_up(scratch_path("run"), "m", rows));
    assert_exit(made, 0);
    return made->out;
}

static void each_case_meets_its_fastest_equal(void **state)
{
    (void)state;
    const char *table = headline_of(ROWS(
        ROW("nonlinear/a/auto/openmp/f64/8/threads=1", 1),
        ROW("nonlinear/a/auto/openmp/f64/8/lanes=1;threads=1", 5),
        ROW("nonlinear/a/newton/eigen/f64/8/threads=1", 2),
        ROW("nonlinear/a/newton/eigen/f64/8/threads=2", 0.5),
        ROW("nonlinear/a/hybrj/minpack/f64/8/threads=1", 100),
        ROW("nonlinear/b/auto/openmp/f64/8/threads=1", 1),
        ROW("nonlinear/b/newton/eigen/f64/8/threads=1", 1, .status = "unsolved", .unsolved = 0.3),
        ROW("nonlinear/b/lmder/minpack/f64/8/threads=1", 0.1, .status = "wrong"),
        ROW("nonlinear/b/hybrj/minpack/f64/8/threads=1", 8),
        ROW("pinv/a/paper/openmp/f64/8/columns=4;threads=1", 1),
        ROW("pinv/a/robust/openmp/f64/8/columns=4;threads=1", 2),
        ROW("pinv/a/invert/opencv/f64/8/columns=4;threads=1", 6)));
    assert_contains(
        table, "| nonlinear | 2 | 4 | 2 (a, against eigen) | eigen, minpack | minpack: 28.3 |");
    assert_contains(table, "| pseudoinverse | 1 | 3 | 3 (a columns=4, against opencv) |");
    assert_contains(table, "| SIMD alone | 1 | 5 |");
    assert_contains(table, "| a, size 8 | auto, 1 s | eigen newton, 2 s | 2 | 100 |");
    assert_contains(table, "have no time: minpack on b (wrong)");
    assert_contains(table, "Not raced, so the figures may flatter us:");
}

static void a_hard_batch_is_neither_dropped_nor_won_by_giving_up(void **state)
{
    (void)state;
    const made_up quitter =
        ROW("nonlinear/a/quick/eigen/f64/8/", 0.1, .status = "unsolved", .unsolved = 0.6);
    const made_up peer =
        ROW("nonlinear/a/newton/eigen/f64/8/", 1, .status = "unsolved", .unsolved = 0.06);
    const char *ours = "nonlinear/a/auto/openmp/f64/8/";
    assert_contains(
        headline_of(ROWS(quitter, peer, ROW(ours, 4, .status = "unsolved", .unsolved = 0.04))),
        "| auto, 4 s, solving 96% | eigen newton, 1 s, solving 94% | 0.25 |");
    assert_contains(
        headline_of(ROWS(quitter, peer, ROW(ours, 0.01, .status = "unsolved", .unsolved = 0.2))),
        "| nonlinear | 1 |  | no right answer (a, against eigen) |");
}

#define ODE(name, time_s, error)                                                                   \
    ROW("ode/p/" name, time_s, .metric = "relative_error", .value = error)

static void errors_are_made_equal_and_solves_are_timed_apart(void **state)
{
    (void)state;
    const char *table = headline_of(ROWS(
        ODE("queue/openmp/f64/8/rtol=1e-3", 1, 1e-3), ODE("queue/openmp/f64/8/rtol=1e-5", 4, 1e-5),
        ODE("queue/openmp/f64/8/rtol=1e-11", 256, 1e-11),
        ODE("rk78/odeint/f64/8/rtol=1e-3", 5, 1e-2), ODE("rk78/odeint/f64/8/rtol=1e-5", 20, 1e-6),
        ODE("rkck/gsl/f64/8/rtol=1e-3", 30, 1e-7),
        ROW("fem/s/a/openmp/f64/8/solve=1", 1, .metric = "solve_s", .value = 10),
        ROW("fem/s/b/hypre/f64/8/solve=1", 7, .metric = "solve_s", .value = 15)));
    assert_contains(table, "| p, size 8 | queue, 2 s | odeint rk78, 10 s | 5 | 15 |");
    assert_contains(table, "| p, size 8 | queue, 128 s | error not reached |");
    assert_contains(table, "| ODE | 2 | 5 (1 of 2) |");
    assert_contains(table, "| FEM solve | 1 | 1.5 |");
}

static void one_command_measures_and_writes_it(void **state)
{
    (void)state;
    need_backend("openmp");
    need_backend("minpack");
    const char *suite =
        scratch_file("small.csv", "what,backend,size,options\nwood,openmp minpack,16,threads=1\n");
    const char *out = scratch_path("out");
    assert_exit(shell("solvebench headline --suite %s --out %s", suite, out), 0);
    const char *table = folder_text(out, "headline.md");
    assert_contains(table, "(wood, against minpack)");
    assert_null(strstr(table, "Not raced"));
    assert_exit(shell("solvebench headline --suite %s --out %s", suite, out), 0);
    assert_string_equal(folder_text(out, "headline.md"), table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_case_meets_its_fastest_equal),
        cmocka_unit_test(a_hard_batch_is_neither_dropped_nor_won_by_giving_up),
        cmocka_unit_test(errors_are_made_equal_and_solves_are_timed_apart),
        cmocka_unit_test(one_command_measures_and_writes_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
