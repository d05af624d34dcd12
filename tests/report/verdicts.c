/* Each shipped figure's verdict on made-up results: it must be able to come out either way, and a
 * CPU must never stand in for a GPU. */
#include "made-up.h"
#include "report/claims.h"

static const char *measured;

static sb_ruling verdict(const char *figure, const made_up *rows)
{
    g_autoptr(GPtrArray) figures = sb_figures_new();
    sb_error err;
    const char *folder = *figure == '/' ? figure : source_path(text_of("plots/%s", figure));
    if (sb_figures_read("plots", folder, figures, &err) != SB_OK)
        fail_msg("%s", err.message);
    g_autoptr(sb_results) results = read_runs(make_up(scratch_path("run"), "m", rows), NULL);
    g_autoptr(GString) text = g_string_new("");
    sb_ruling ruling = sb_figure_judge(figures->pdata[0], results, text);
    measured = text_of("%s", text->str);
    return ruling;
}

/* A case of `ours` on a backend, which must be `needed` times faster than `baseline`. */
static void check_threshold(const char *figure, const char *head, const char *tail,
                            const char *baseline, double needed)
{
    const char *gpu = text_of("%s/cuda/%s", head, tail);
    const char *cpu = text_of("%s/opencl/%s", head, tail);
    assert_int_equal(verdict(figure, ROWS(ROW(gpu, 1), ROW(baseline, needed * 1.01))),
                     SB_REPRODUCED);
    assert_int_equal(verdict(figure, ROWS(ROW(gpu, 1), ROW(baseline, needed * 0.99))),
                     SB_NOT_REPRODUCED);
    assert_int_equal(
        verdict(figure, ROWS(ROW(gpu, 1, .status = "wrong"), ROW(baseline, needed * 9))),
        SB_NOT_REPRODUCED);
    assert_int_equal(verdict(figure, ROWS(ROW(gpu, 1))), SB_NOT_TESTABLE);
    const made_up simulated = ROW(gpu, 1, .device = "simulated H100");
    assert_int_equal(verdict(figure, ROWS(simulated, ROW(baseline, needed * 9))), SB_NOT_TESTABLE);
    assert_int_equal(verdict(figure, ROWS(ROW(cpu, 1), ROW(baseline, needed * 9))),
                     SB_NOT_TESTABLE);
}

static void speedups_are_held_to_their_claims(void **state)
{
    (void)state;
    check_threshold("fem-strategies", "fem/square/shared-nz", "f32/2048/",
                    "fem/square/slots/serial/f64/2048/", 30);
    check_threshold("pinv-speedup", "pinv/uniform/paper", "f64/3072/",
                    "pinv/uniform/invert/opencv/f64/3072/", 10);
    check_threshold(
        "interval-modes", "interval/generated/reverse-gradient", "f64/64/variables=4",
        "interval/generated/reverse-gradient/openmp/f64/64/lanes=1;threads=1;variables=4", 1);
    check_threshold("ode-speedup", "ode/pk2/queue", "f64/64/", "ode/pk2/rkck/gsl/f64/64/",
                    150.0 * 36 / 4);
    assert_contains(measured, "on 4 CPU threads");
}

static sb_ruling divergence(double sorted_s, const char *status)
{
    return verdict("ode-divergence",
                   ROWS(ROW("ode/a/nested/cuda/f64/64/", 1), ROW("ode/a/flat/cuda/f64/64/", 0.9),
                        ROW("ode/a/sorted/cuda/f64/64/", 0.5), ROW("ode/b/nested/cuda/f64/64/", 1),
                        ROW("ode/b/nested/hip/f64/64/", 9),
                        ROW("ode/b/oracle/cuda/f64/64/", 0.01, .metric = "bound", .value = 1),
                        ROW("ode/b/queue/cuda/f64/64/", 0.02),
                        ROW("ode/b/sorted/cuda/f64/64/", sorted_s, .status = status)));
}

static void a_saving_is_the_papers_methods_on_every_model(void **state)
{
    (void)state;
    assert_int_equal(divergence(0.125, NULL), SB_REPRODUCED);
    assert_contains(measured, "sorted takes 75% less time than nested. By model: a 50%, b 87.5%");
    assert_contains(measured, "90% less time than nested. By model: a 50% (sorted), b 98% (queue)");
    assert_int_equal(divergence(0.9, NULL), SB_NOT_REPRODUCED);
    assert_int_equal(divergence(0.125, "wrong"), SB_NOT_REPRODUCED);
}

static sb_ruling orders(double time_s)
{
    return verdict("fem-order", ROWS(ROW("fem/square/shared-nz/cuda/f32/8/order=1", 1),
                                     ROW("fem/square/local-elem/cuda/f32/8/order=1", 2),
                                     ROW("fem/square/shared-nz/cuda/f32/8/order=5", 2),
                                     ROW("fem/square/atomic/cuda/f32/8/order=5", 0.1),
                                     ROW("fem/square/local-elem/cuda/f32/8/order=5", time_s)));
}

static void the_best_strategy_must_change_with_the_order(void **state)
{
    (void)state;
    assert_int_equal(orders(3), SB_NOT_REPRODUCED);
    assert_int_equal(orders(1), SB_REPRODUCED);
    assert_contains(measured, "shared-nz at order 1, local-elem at order 5");
}

static void portability_needs_all_three_platforms(void **state)
{
    (void)state;
    const made_up cpu = ROW("nonlinear/p/auto/openmp/f64/1024/", 1);
    const made_up cuda = ROW("nonlinear/p/auto/cuda/f64/1024/", 1);
    const char *hip = "nonlinear/p/auto/hip/f64/1024/";
    assert_int_equal(verdict("nonlinear-batch", ROWS(cpu, cuda)), SB_NOT_TESTABLE);
    assert_int_equal(verdict("nonlinear-batch", ROWS(cpu, cuda, ROW(hip, 1))), SB_REPRODUCED);
    assert_int_equal(
        verdict("nonlinear-batch", ROWS(cpu, cuda, ROW(hip, 1, .device = "simulated gfx90a"))),
        SB_NOT_TESTABLE);
    assert_contains(measured, "A simulated device does not count.");
    assert_int_equal(verdict("nonlinear-batch", ROWS(cpu, ROW(hip, 1, .status = "crash"))),
                     SB_NOT_REPRODUCED);
}

static void only_a_problem_on_a_pass_list_can_be_missed(void **state)
{
    (void)state;
    const char *listed = "nonlinear/boggs/broyden/openmp/f64/1/scale=1";
    const char *unlisted = "nonlinear/boggs/klement/openmp/f64/1/scale=1";
    assert_int_equal(verdict("nonlinear-robustness",
                             ROWS(ROW(unlisted, 1, .status = "unsolved", .unsolved = 1))),
                     SB_NOT_TESTABLE);
    assert_int_equal(
        verdict("nonlinear-robustness", ROWS(ROW(listed, 1, .status = "unsolved", .unsolved = 1))),
        SB_NOT_REPRODUCED);
    assert_contains(measured, "Missed: boggs.");
    verdict("nonlinear-robustness", ROWS(ROW("nonlinear/wood/auto/openmp/f64/1/scale=10", 1),
                                         ROW("nonlinear/boggs/auto/openmp/f64/1/scale=10", 1,
                                             .status = "unsolved", .unsolved = 1)));
    assert_contains(measured, "auto solves 1 of 2 from 10 times");
}

static sb_ruling accuracy(const char *robust, double paper_error)
{
    return verdict("pinv-accuracy",
                   ROWS(ROW("pinv/s/robust/openmp/f64/8/condition=1e12", 1, .status = robust),
                        ROW("pinv/s/paper/openmp/f64/8/condition=1e12", 1, .status = "unsolved",
                            .unsolved = 1, .metric = "forward_error", .value = paper_error)));
}

static void accuracy_needs_both_halves(void **state)
{
    (void)state;
    assert_int_equal(accuracy("pass", 1), SB_REPRODUCED);
    assert_contains(measured, "(looser accuracy)");
    assert_int_equal(accuracy("wrong", 1), SB_NOT_REPRODUCED);
    assert_int_equal(accuracy("pass", 1e-9), SB_NOT_REPRODUCED);
}

static void a_loose_method_settles_no_race_that_has_accurate_ones(void **state)
{
    (void)state;
    const char *figure = scratch_path("figure");
    write_in(figure, "plot.gp", "");
    write_in(figure, "figure.ini",
             "[figure]\ntitle=t\n[chart a]\nx=size\ny=time_s\n[check a]\nclaim=c\nleast=5\n"
             "cases=peer=0\nbaseline=peer=1\nvalue=speedup\nsays={value} times\n");
    const made_up peer = ROW("pinv/p/invert/opencv/f64/8/", 8);
    const made_up loose = ROW("pinv/p/quick/openmp/f64/8/", 1, .metric = "loose", .value = 1);
    assert_int_equal(verdict(figure, ROWS(peer, loose, ROW("pinv/p/robust/openmp/f64/8/", 2))),
                     SB_NOT_REPRODUCED);
    assert_string_equal(measured, "8 times (looser accuracy)\n4 times\n");
}

static void a_bad_figure_names_its_fault(void **state)
{
    (void)state;
    static const char *const faults[][2] = {
        {"[chart a]\ny=time_s\nx=size\npannel=a\n", "[chart a]: no key named 'pannel'"},
        {"[chart a]\ny=time_s\n", "either 'x' or 'category'"},
        {"[chart a]\ny=time_s\nx=size\ncases=size>big\n", "write the filter 'size>big'"},
        {"[chart a]\ny=time_s\nx=size\nbaseline=peer=1|size>=\n", "write the filter"},
        {"[check a]\nvalue=speedup\nsays=s\nleast=3\n", "give 'claim'"},
        {"[check a]\nvalue=speedup\nsays=s\nclaim=c\nleast=x\n", "least: 'x' is not a number"},
        {"[check a]\nvalue=size\nsays=s\nclaim=c\nleast=1,000\n", "'1,000' reads two ways"},
        {"[chart a]\ny=speedup\nx=size\n", "'speedup' needs a baseline"},
        {"[chart a]\ny=time_s\nx=method\n", "'method' is text"},
        {"[plot]\n", "sections are"},
        {"", "needs a [figure], a [chart NAME] and a plot.gp"},
    };
    for (size_t i = 0; i < SB_COUNT(faults); i++) {
        const char *folder = scratch_path("figure");
        write_in(folder, "figure.ini", text_of("[figure]\ntitle=t\n%s", faults[i][0]));
        g_autoptr(GPtrArray) figures = sb_figures_new();
        sb_error err;
        assert_int_equal(sb_figures_read("plots", folder, figures, &err), SB_ERR_INPUT);
        assert_contains(err.message, faults[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(speedups_are_held_to_their_claims),
        cmocka_unit_test(a_saving_is_the_papers_methods_on_every_model),
        cmocka_unit_test(the_best_strategy_must_change_with_the_order),
        cmocka_unit_test(portability_needs_all_three_platforms),
        cmocka_unit_test(only_a_problem_on_a_pass_list_can_be_missed),
        cmocka_unit_test(accuracy_needs_both_halves),
        cmocka_unit_test(a_loose_method_settles_no_race_that_has_accurate_ones),
        cmocka_unit_test(a_bad_figure_names_its_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
