/* `solvebench reproduce` as a user runs it. */
#include "made-up.h"

#define ONE_PANEL "load 'canvas.gp'\np = 1\nload 'lines.gp'\nunset multiplot\n"

static const char *own_figure(const char *script)
{
    const char *folder = scratch_path("mine");
    write_in(folder, "cases.csv", "what,backend,size\nwood,own,8 16\n");
    write_in(folder, "gpu.csv", "what,backend,size\nwood,own,32\n");
    write_in(folder, "plot.gp", script);
    write_in(folder, "figure.ini",
             "[figure]\ntitle=Mine\nsamples=2\n[chart time]\nx=size\ny=time_s\nseries={where}\n"
             "[check right]\nclaim=All pass.\nvalue=trusted\ncombine=min\nleast=1\n"
             "says={hits} of {count} pass.\n");
    return folder;
}

static void a_users_figure_runs_in_one_place_and_is_drawn_in_another(void **state)
{
    (void)state;
    need_backend("openmp");
    const char *figure = own_figure(ONE_PANEL);
    /* As Notepad saves them. */
    assert_exit(shell("sed -i '1s/^/\\xef\\xbb\\xbf/; s/$/\\r/' %s/*", figure), 0);
    const char *node = scratch_path("node");
    const char *desk = scratch_path("desk");
    const char *run =
        text_of("solvebench reproduce %s --backend openmp --no-draw --out %s", figure, node);
    assert_exit(shell("%s", run), 0);
    assert_false(g_file_test(text_of("%s/index.html", node), G_FILE_TEST_EXISTS));
    const char *results = folder_text(node, "runs/mine/results.csv");
    assert_int_equal(csv_rows(results), 2);
    assert_int_equal(csv_rows(folder_text(node, "runs/mine/samples.csv")), 4);

    assert_exit(shell("%s", run), 0);
    assert_string_equal(folder_text(node, "runs/mine/results.csv"), results);

    const ran *drawn = shell("solvebench reproduce %s --from %s --out %s", figure, node, desk);
    assert_exit(drawn, 0);
    assert_contains(drawn->out, "mine: reproduced\n    2 of 2 pass.");
    assert_contains(folder_text(desk, "mine.svg"), "openmp");
    assert_contains(folder_text(desk, "index.html"), "data:image/svg+xml");
}

static const ran *reproduce_with(const char *keys, const char *out)
{
    const char *figure = own_figure("");
    write_in(figure, "figure.ini", text_of("[figure]\ntitle=t\n[chart a]\nx=size\n%s\n", keys));
    return shell("solvebench reproduce %s --backend openmp --no-draw --out %s", figure, out);
}

static void a_wrong_field_is_refused_before_the_run(void **state)
{
    (void)state;
    need_backend("openmp");
    static const char *const faults[][2] = {
        {"y=tme_s", "no field named 'tme_s'; the nearest are time_s"},
        {"y=time_s\nseries={problme}", "no field named 'problme'"},
        {"y=time_s\ncases=backnd=openmp", "no field named 'backnd'"},
        {"y=option.scale", "its cases have no option named 'scale'"},
    };
    const char *out = scratch_path("out");
    for (size_t i = 0; i < SB_COUNT(faults); i++) {
        const ran *refused = reproduce_with(faults[i][0], out);
        assert_exit(refused, 2);
        assert_contains(refused->err, faults[i][1]);
        assert_false(g_file_test(out, G_FILE_TEST_EXISTS));
    }
    assert_exit(reproduce_with("y=first_run_s", out), 0);
}

static void each_figure_is_drawn_before_the_next_runs(void **state)
{
    (void)state;
    need_backend("openmp");
    const char *first = own_figure(ONE_PANEL);
    const char *second = scratch_path("later");
    const ran *made = shell("cp -r %s %s && solvebench reproduce %s %s --backend openmp --out %s "
                            "2>&1",
                            first, second, first, second, scratch_path("out"));
    assert_exit(made, 0);
    assert_contains(strstr(made->out, "mine: reproduced"), "figure 2 of 2");
}

static void a_figure_may_name_a_plugins_file(void **state)
{
    (void)state;
    need_backend("openmp");
    const char *figure = own_figure("");
    write_in(figure, "cases.csv", "what,backend,size\nwood,openmp ./mine.so opnmp,8\n");
    const char *run = text_of("solvebench reproduce %s --no-draw --out", figure);
    const ran *missing = shell("%s %s", run, scratch_path("out"));
    assert_exit(missing, 2);
    assert_contains(missing->err, "./mine.so: no such plugin file");

    const char *out = scratch_path("out");
    const ran *made =
        shell("cp %s %s/mine.so && %s %s", build_path("tests/run/faulty.so"), figure, run, out);
    assert_exit(made, 0);
    assert_contains(made->err, "the backend 'opnmp' is not installed");
    assert_int_equal(csv_rows(folder_text(out, "runs/mine/results.csv")), 2);
    assert_contains(shell("%s %s --backend openmp", run, scratch_path("out"))->err,
                    "leaving out ./mine.so");
}

static void faults_are_named(void **state)
{
    (void)state;
    const ran *misspelt = shell("solvebench reproduce ode-speedups");
    assert_exit(misspelt, 2);
    assert_contains(misspelt->err, "ode-speedup,");
    assert_exit(shell("solvebench reproduce"), 2);
    assert_exit(shell("solvebench reproduce all --from %s", scratch_path("none")), 2);

    const char *out = scratch_path("out");
    make_up(text_of("%s/runs/mine", out), "m", ROWS(ROW("f/p/x/openmp/f64/8/", 1)));
    const ran *broken = shell("solvebench reproduce %s --from %s", own_figure("plto x\n"), out);
    assert_exit(broken, 1);
    assert_contains(broken->err, "invalid command");
}

static void every_figure_draws(void **state)
{
    (void)state;
    static const struct {
        const char *figure, *ours, *theirs, *metric;
    } samples[] = {
        {"nonlinear-robustness", "n/p/auto/openmp/f64/1/scale=1",
         "n/p/hybrj/minpack/f64/1/scale=10", NULL},
        {"nonlinear-batch", "n/p/auto/cuda/f64/1024/", "n/p/auto/hip/f64/64/", NULL},
        {"ode-divergence", "o/p/queue/cuda/f64/8/", "o/p/nested/cuda/f64/8/", "lane_utilisation"},
        {"ode-speedup", "o/p/queue/cuda/f64/8/", "o/p/rkck/gsl/f64/8/", NULL},
        {"fem-strategies", "f/p/atomic/cuda/f32/8/", "f/p/slots/serial/f64/8/", NULL},
        {"fem-order", "f/p/atomic/cuda/f32/8/order=1", "f/p/atomic/cuda/f32/8/order=2", NULL},
        {"pinv-speedup", "p/p/paper/cuda/f64/8/", "p/p/invert/opencv/f64/8/", NULL},
        {"pinv-accuracy", "p/p/paper/cuda/f64/8/condition=1e2", "p/p/robust/cuda/f64/8/",
         "forward_error"},
        {"interval-modes", "i/p/a/cuda/f64/8/operations=2000;variables=16", "i/p/a/hip/f64/8/",
         NULL},
    };
    const char *out = scratch_path("out");
    for (size_t i = 0; i < SB_COUNT(samples); i++)
        make_up(text_of("%s/runs/%s", out, samples[i].figure), "m",
                ROWS(ROW(samples[i].ours, 1, .metric = samples[i].metric, .value = 0.5),
                     ROW(samples[i].theirs, 3)));
    assert_exit(shell("solvebench reproduce all --from %s", out), 0);
    for (size_t i = 0; i < SB_COUNT(samples); i++) {
        assert_contains(folder_text(out, text_of("%s.svg", samples[i].figure)), "</svg>");
        assert_memory_equal(folder_text(out, text_of("%s.png", samples[i].figure)), "\x89PNG", 4);
        assert_contains(folder_text(out, "summary.md"),
                        text_of("## %s\n\n**Claim:**", samples[i].figure));
    }
}

static void check_words(const char *path, const char *cell, const char *separator,
                        const char *listing)
{
    g_auto(GStrv) words = g_strsplit(cell, separator, -1);
    for (size_t i = 0; words[i] != NULL; i++) {
        const char *word = text_of("%.*s", (int)strcspn(words[i], "="), words[i]);
        if (!g_regex_match_simple(text_of(" %s[] ,]", word), listing, 0, 0))
            fail_msg("%s names '%s', which is not installed", path, word);
    }
}

/* A suite drops a method or an option that applies nowhere, which would empty a figure. */
static void the_figures_cases_exist(void **state)
{
    (void)state;
    need_backend("minpack");
    need_backend("gsl");
    const char *listing =
        text_of("%s all threads lanes diag ", shell("solvebench list problems methods")->out);
    g_auto(GStrv) paths = g_strsplit(shell("ls %s/*/*.csv", source_path("plots"))->out, "\n", -1);
    for (size_t i = 0; paths[i][0] != '\0'; i++) {
        static const char *const columns[] = {"what", "method", "options", NULL};
        const char *csv = file_text(paths[i]);
        for (size_t row = 0; row < csv_rows(csv); row++)
            for (size_t j = 0; columns[j] != NULL; j++)
                check_words(paths[i], csv_cell(csv, row, columns[j]), j < 2 ? " " : ";", listing);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_users_figure_runs_in_one_place_and_is_drawn_in_another),
        cmocka_unit_test(a_wrong_field_is_refused_before_the_run),
        cmocka_unit_test(each_figure_is_drawn_before_the_next_runs),
        cmocka_unit_test(a_figure_may_name_a_plugins_file),
        cmocka_unit_test(faults_are_named),
        cmocka_unit_test(every_figure_draws),
        cmocka_unit_test(the_figures_cases_exist),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
