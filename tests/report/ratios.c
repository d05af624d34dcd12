/* Which times a report sets against which, on made-up runs whose ratios are known. */
#include "made-up.h"

static const char *report_of(const made_up *rows)
{
    return undrawn_report(make_up(scratch_path("run"), "m", rows));
}

/* The points of a picture's curves, as "x y, x y | x y". */
static const char *curves_of(const char *out, const char *picture)
{
    g_auto(GStrv) blocks = g_strsplit(folder_text(out, text_of("%s.dat", picture)), "\n\n\n", -1);
    g_autoptr(GString) text = g_string_new("");
    for (size_t i = 0; blocks[i][0] != '\0'; i++) {
        g_auto(GStrv) lines = g_strsplit(blocks[i], "\n", -1);
        const char *separator = i > 0 ? " | " : "";
        for (char **line = lines + (i == 0); *line != NULL; line++, separator = ", ") {
            char *rest = NULL;
            double x = g_ascii_strtod(*line, &rest);
            g_string_append_printf(text, "%s%.3g %.3g", separator, x, g_ascii_strtod(rest, NULL));
        }
    }
    return text_of("%s", text->str);
}

static bool has_picture(const char *out, const char *picture)
{
    return g_file_test(text_of("%s/%s.dat", out, picture), G_FILE_TEST_EXISTS);
}

static void a_simulated_time_forms_no_ratio(void **state)
{
    (void)state;
    const char *out = report_of(ROWS(ROW("f/p/x/cuda/f64/8/", 1, .device = "simulated H100"),
                                     ROW("f/p/x/openmp/f64/8/", 2), ROW("f/p/y/gsl/f64/8/", 8)));
    const char *summary = folder_text(out, "summary.md");
    assert_contains(summary, "1 of 3 cases ran on a simulated device");
    assert_null(strstr(strstr(summary, "## Speed-ups"), "cuda"));
    assert_null(strstr(summary, "## Device against device"));
    assert_string_equal(curves_of(out, "speedup-f"), "1 4");
    assert_null(strstr(folder_text(out, "profile-f.dat"), "cuda"));
    assert_contains(folder_text(out, "index.html"), "simulated cuda");
}

static void check_loose_stays_apart(made_up loose)
{
    const char *out = report_of(
        ROWS(loose, ROW("pinv/p/robust/openmp/f64/8/", 2), ROW("pinv/p/invert/opencv/f64/8/", 8),
             ROW("pinv/p/rough/opencv/f64/8/", 3, .metric = "loose", .value = 1)));
    const char *summary = folder_text(out, "summary.md");
    assert_contains(summary, "| openmp, robust, f64, 4 CPU threads | opencv, invert, f64, 4 CPU "
                             "threads | 1 | 4× |");
    assert_contains(summary, "(looser accuracy), f64, 4 CPU threads | opencv, invert,");
    assert_contains(summary, "2 pass (1 of looser accuracy)<br>2 s on 1 shared case");
    assert_string_equal(curves_of(out, "time-pinv"), "1 1 | 1 2 | 1 8 | 1 3");
    assert_contains(curves_of(out, "profile-pinv"), "| 1 1, 4.47 1 | 1 0, 4 1, 4.47 1 |");
    static const char *const pictures[] = {"speedup", "time", "profile", "methods", "accuracy"};
    for (size_t i = 0; i < SB_COUNT(pictures); i++)
        assert_contains(folder_text(out, text_of("%s-pinv.labels.gp", pictures[i])),
                        "(looser accuracy)");
}

static void a_loose_method_is_marked_and_stands_for_no_accurate_one(void **state)
{
    (void)state;
    check_loose_stays_apart(
        (made_up)ROW("pinv/p/quick/openmp/f64/8/", 1, .metric = "loose", .value = 1));
    check_loose_stays_apart((made_up)ROW("pinv/p/paper/openmp/f64/8/", 1));
}

#define ODE(name, time_s, ...)                                                                     \
    ROW("ode/p/" name, time_s, .metric = "relative_error", .value = __VA_ARGS__)

static void a_sweep_gives_the_speedup_at_equal_error(void **state)
{
    (void)state;
    /* At one tolerance it would be 16 times. rkck takes 8 s at 1e-6, and rk8pd 10 s. */
    const char *out = report_of(ROWS(
        ODE("queue/openmp/f64/8/rtol=1e-8", 1, 1e-6), ODE("rkck/gsl/f64/8/rtol=1e-8", 16, 1e-8),
        ODE("rkck/gsl/f64/8/rtol=1e-4", 4, 1e-4), ODE("rk8pd/gsl/f64/8/rtol=1e-4", 10, 1e-7),
        ODE("rkck/gsl/f64/8/rtol=1e-2", 0.1, 2e-6, .status = "inconclusive")));
    assert_contains(folder_text(out, "summary.md"), "| 1 | 8× | 6.55 to 9.78 |");
    assert_contains(folder_text(out, "summary.md"), "| 8× (p) | equal |");
    assert_string_equal(curves_of(out, "work-precision-ode"),
                        "1e-06 1 | 1e-08 16, 2e-06 0.1, 0.0001 4 | 1e-07 10");
}

static void a_curve_is_not_extended_and_both_errors_show(void **state)
{
    (void)state;
    const made_up ours = ODE("queue/openmp/f64/8/rtol=1e-8", 1, 1e-6);
    const char *alone = report_of(ROWS(ours, ODE("rkck/gsl/f64/8/rtol=1e-8", 16, 3e-8)));
    assert_contains(folder_text(alone, "summary.md"), "| 16× (p) | 1.0e-06 against 3.0e-08 |");
    assert_contains(folder_text(alone, "speedup-ode.labels.gp"), "error 1.0e-06 against 3.0e-08");
    const char *finer = report_of(ROWS(ours, ODE("rkck/gsl/f64/8/rtol=1e-8", 16, 1e-10),
                                       ODE("rkck/gsl/f64/8/rtol=1e-6", 12, 1e-8)));
    assert_contains(folder_text(finer, "summary.md"), "| 12× (p) | 1.0e-06 against 1.0e-08 |");
    const char *coarser = report_of(ROWS(ours, ODE("rkck/gsl/f64/8/rtol=1e-8", 5, 1e-4),
                                         ODE("rkck/gsl/f64/8/rtol=1e-6", 2, 1e-2)));
    assert_contains(folder_text(coarser, "summary.md"), "| 5× (p) | 1.0e-06 against 1.0e-04 |");
}

static void a_profile_counts_failures(void **state)
{
    (void)state;
    const char *out = report_of(
        ROWS(ROW("f/a/x/openmp/f64/8/", 1), ROW("f/a/y/gsl/f64/8/", 3),
             ROW("f/b/x/openmp/f64/8/", 4), ROW("f/b/y/gsl/f64/8/", 2),
             ROW("f/c/x/openmp/f64/8/", 1), ROW("f/c/y/gsl/f64/8/", 0.1, .status = "wrong"),
             ROW("f/d/x/openmp/f64/8/", 1, .status = "unsolved", .unsolved = 0.5),
             ROW("f/d/y/gsl/f64/8/", NAN, .status = "unsupported"),
             ROW("f/a/x/mpfi/f64/8/", NAN, .status = "unsupported"),
             ROW("f/a/oracle/openmp/f64/8/", 0.1, .metric = "bound", .value = 1)));
    assert_string_equal(curves_of(out, "profile-f"),
                        "1 0.5, 2 0.75, 3.28 0.75 | 1 0.25, 3 0.5, 3.28 0.5");
}

static void two_machines_get_a_ratio(void **state)
{
    (void)state;
    const char *first = make_up(scratch_path("a"), "one",
                                ROWS(ROW("f/p/x/openmp/f64/8/", 10), ROW("f/p/x/cuda/f64/8/", 1),
                                     ROW("f/q/x/cuda/f64/8/", 1), ROW("f/r/x/cuda/f64/8/", 1)));
    const char *second =
        make_up(scratch_path("b"), "two",
                ROWS(ROW("f/p/x/openmp/f64/8/", 5), ROW("f/p/x/hip/f64/8/", 9),
                     ROW("f/p/y/hip/f64/8/", 2), ROW("f/q/x/hip/f64/8/", 8),
                     ROW("f/r/x/hip/f64/8/", 0.1, .status = "wrong"), ROW("f/q/x/hip/f64/9/", 1)));
    const char *out = undrawn_report(text_of("%s %s", first, second));
    const char *summary = folder_text(out, "summary.md");
    assert_contains(summary,
                    "| hip on two<br>hip device | cuda on one<br>cuda device | 2 of 3 | 4× "
                    "| 3.27 to 4.89 | 2× (p) | 8× (q) |");
    assert_contains(summary,
                    "two<br>openmp device | openmp on one<br>openmp device | 1 of 1 | 0.5×");
    assert_string_equal(curves_of(out, "devices-f"), "1 10 | 1 5 | 1 2, 2 8 | 1 0.5");
    assert_null(strstr(summary, "Unlike inputs"));

    assert_exit(
        shell("echo one,seed,1 >>%s/machine.csv; echo two,seed,2 >>%s/machine.csv", first, second),
        0);
    assert_contains(folder_text(undrawn_report(text_of("%s %s", first, second)), "summary.md"),
                    "Unlike inputs");
}

static void any_swept_option_gets_a_scaling_panel(void **state)
{
    (void)state;
    const char *out = report_of(ROWS(ROW("f/p/x/openmp/f64/8/k=a;n=20;threads=1", 4),
                                     ROW("f/p/x/openmp/f64/8/k=a;n=10;threads=1", 1),
                                     ROW("f/p/x/openmp/f64/8/k=a;n=20;threads=2", 3)));
    assert_string_equal(curves_of(out, "scaling-f"), "10 1, 20 4 | 20 3 | 1 4, 2 3");
    assert_contains(folder_text(out, "scaling-f.labels.gp"), "Chart[2] = \"threads\"");
    assert_false(has_picture(report_of(ROWS(ROW("f/p/x/openmp/f64/8/n=2", 4))), "scaling-f"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_simulated_time_forms_no_ratio),
        cmocka_unit_test(a_loose_method_is_marked_and_stands_for_no_accurate_one),
        cmocka_unit_test(a_sweep_gives_the_speedup_at_equal_error),
        cmocka_unit_test(a_curve_is_not_extended_and_both_errors_show),
        cmocka_unit_test(a_profile_counts_failures),
        cmocka_unit_test(two_machines_get_a_ratio),
        cmocka_unit_test(any_swept_option_gets_a_scaling_panel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
