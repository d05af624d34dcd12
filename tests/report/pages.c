/* `solvebench report` as a user runs it, and its page in a browser. */
#include "made-up.h"

/* Everything that gnuplot, HTML or Markdown would act on. */
#define ODD "a_b^c `touch ran` \"q\" 'r' <i>&amp; %s \\' @m $1 #|*"

static const char *report_on(const char *folders)
{
    const char *out = scratch_path("report");
    const ran *made = shell("solvebench report %s --out %s", folders, out);
    assert_exit(made, 0);
    assert_string_equal(made->out, text_of("%s/index.html\n", out));
    return out;
}

static bool has_file(const char *folder, const char *name)
{
    return g_file_test(text_of("%s/%s", folder, name), G_FILE_TEST_EXISTS);
}

/* Two machines, every kind of picture, and one failure. */
static const char *full_report(void)
{
    static const char *out;
    if (out != NULL)
        return out;
    const char *first = make_up(
        scratch_path("a"), "one",
        ROWS(ROW("f/" ODD "/x/openmp/f64/8/", 1), ROW("f/" ODD "/x/openmp/f64/80/", 2),
             ROW("f/" ODD "/x/openmp/f64/800/", 4, .metric = "lane_utilisation", .value = 0.5),
             ROW("f/" ODD "/y/openmp/f64/800/", 5, .metric = "lane_utilisation", .value = 0.25),
             ROW("f/" ODD "/z/gsl/f64/800/", 100, .metric = "roofline_share", .value = 0.01),
             ROW("f/" ODD "/x/" ODD "/f64/800/", 8, .metric = "relative_error", .value = 1e-6),
             ROW("f/" ODD "/x/cuda/f64/800/", 1e-3, .status = "wrong")));
    const char *second =
        make_up(scratch_path("b"), "two " ODD, ROWS(ROW("f/" ODD "/x/hip/f64/800/", 0.5)));
    return out = report_on(text_of("%s %s", first, second));
}

static void the_summary_puts_failures_first_and_names_baselines(void **state)
{
    (void)state;
    const char *summary = folder_text(full_report(), "summary.md");
    assert_true(strstr(summary, "## Failures") == strstr(summary, "## "));
    assert_contains(summary, "| f | openmp on one, x, f64, 4 CPU threads | gsl, z, f64, 4 CPU "
                             "threads | 1 | 25× | 20.5 to 30.6 | 20.2× | 100% |");
    assert_contains(summary, "| hip device | 1 pass<br>500 ms on 1 shared case |");
    assert_null(strstr(summary, "| f | cuda"));
    assert_contains(summary, "a\\_b^c \\`touch ran\\` \"q\" 'r' \\<i\\>\\&amp;");
}

static void pictures_keep_names_as_text(void **state)
{
    (void)state;
    static const char *const pictures[] = {"speedup",  "time",        "scaling",
                                           "methods",  "utilisation", "accuracy",
                                           "roofline", "devices",     "work-precision"};
    const char *out = full_report();
    for (size_t i = 0; i < SB_COUNT(pictures); i++) {
        assert_memory_equal(folder_text(out, text_of("%s-f.png", pictures[i])), "\x89PNG", 4);
        assert_null(strstr(folder_text(out, text_of("%s-f.svg", pictures[i])), "cuda"));
    }
    const char *svg = folder_text(out, "methods-f.svg");
    assert_contains(svg, "a_b^c `touch ran` \"q\" 'r' &lt;i>&amp;amp; %s \\' @m $1 #|*");
    assert_false(has_file(out, "ran"));
    assert_contains(svg, "rgb(  0, 114, 178)");
    assert_contains(svg, "font-weight=\"bold\"");
    assert_null(strstr(svg, "sans-serif:"));
    assert_contains(folder_text(out, "accuracy-f.svg"), "size 800");
    assert_contains(folder_text(out, "profile-f.svg"), "cuda on one, x");
    assert_contains(folder_text(out, "speedup-f.svg"), "rgb(  0, 114, 178)");
}

static void no_other_backend_has_a_peers_marker(void **state)
{
    (void)state;
    const ran *counted = shell(
        "gnuplot -e \"name = ''; load '%s'; array Backend[2] = ['gsl', 'mine.so']; "
        "array Peer[2] = [1, 0]; array Variant[2]; same = 0; do for [i=0:9] { do for [j=0:9] { "
        "Variant[1] = i; Variant[2] = j; same = same + (marker(1) == marker(2)) } }; print same\"",
        source_path("plots/style/style.gp"));
    assert_string_equal(counted->err, "0\n");
}

static void a_history_is_drawn_with_its_change(void **state)
{
    (void)state;
    const char *runs = scratch_path("nightly");
    for (int day = 1; day <= 6; day++)
        make_up(text_of("%s/2030-01-0%d", runs, day), "m",
                ROWS(ROW("f/p/x/openmp/f64/1/", day < 4 ? 1 : 1.5)));
    const char *svg = folder_text(report_on(runs), "history-f.svg");
    assert_contains(svg, "+50%");
    assert_contains(svg, "2030-01-06");
}

static void a_picture_can_be_restyled_where_it_lies(void **state)
{
    (void)state;
    const char *copy = scratch_path("copy");
    assert_exit(shell("cp -r %s %s && cd %s && sed -i s/0x0072b2/0x010203/ style.gp && "
                      "gnuplot time-f.gp && gnuplot -e \"format='pdf'\" time-f.gp",
                      full_report(), copy, copy),
                0);
    assert_contains(folder_text(copy, "time-f.svg"), "rgb(  1,   2,   3)");
    assert_memory_equal(folder_text(copy, "time-f.pdf"), "%PDF", 4);
}

static void the_page_stands_alone_in_a_browser(void **state)
{
    (void)state;
    if (shell("command -v chromium")->status != 0) {
        print_message("chromium is not installed\n");
        skip();
    }
    const char *page = scratch_file(
        "index.html",
        text_of("%s<script>onload = () => document.title = ["
                "'drawn', [...document.images].filter(i => i.naturalWidth > 0).length,"
                "'broken', [...document.images].filter(i => !i.naturalWidth).length,"
                "'injected', document.querySelectorAll('i').length,"
                "'outside', document.querySelectorAll('[src]:not([src^=data]), link').length,"
                "'overflow', document.documentElement.scrollWidth > innerWidth,"
                "'first', document.querySelector('h2').textContent].join(' ')</script>",
                folder_text(full_report(), "index.html")));
    const ran *shown = shell("chromium --headless --no-sandbox --disable-gpu --window-size=500,800 "
                             "--disable-background-networking --disable-component-update "
                             "--host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir=%s "
                             "--dump-dom file://%s",
                             scratch_path("profile"), page);
    assert_exit(shown, 0);
    assert_contains(shown->out, "<title>drawn 10 broken 0 injected 0 outside 0 overflow false "
                                "first Failures</title>");
}

static void thin_runs_still_report(void **state)
{
    (void)state;
    const char *one = make_up(scratch_path("a"), "m", ROWS(ROW("f/p/x/openmp/f64/1/", 1e-7)));
    assert_exit(shell("solvebench report %s", one), 0);
    assert_contains(folder_text(one, "report/time-f.svg"), "100 ns");

    const char *failed = report_on(
        make_up(scratch_path("b"), "m", ROWS(ROW("f/p/x/openmp/f64/1/", NAN, .status = "crash"))));
    assert_contains(folder_text(failed, "summary.md"), "| crash | m | f/p/x/openmp/f64/1/ |");
    assert_false(has_file(failed, "time-f.svg"));

    const char *empty = report_on(make_up(scratch_path("c"), "m", &(made_up){0}));
    assert_contains(folder_text(empty, "index.html"), "No case was recorded");
}

static void without_gnuplot_there_are_tables_and_scripts(void **state)
{
    (void)state;
    const char *run = make_up(scratch_path("a"), "m", ROWS(ROW("f/p/x/openmp/f64/1/", 1)));
    const ran *made = shell("PATH=/nowhere %s report %s", build_path("solvebench"), run);
    assert_exit(made, 0);
    assert_contains(made->err, "gnuplot is not installed");
    assert_true(has_file(run, "report/index.html") && has_file(run, "report/time-f.gp"));
}

static void bad_usage_exits_2(void **state)
{
    (void)state;
    assert_exit(shell("solvebench report"), 2);
    const ran *missing = shell("solvebench report %s", scratch_path("none"));
    assert_exit(missing, 2);
    assert_contains(missing->err, "it has no results.csv");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_summary_puts_failures_first_and_names_baselines),
        cmocka_unit_test(pictures_keep_names_as_text),
        cmocka_unit_test(no_other_backend_has_a_peers_marker),
        cmocka_unit_test(a_history_is_drawn_with_its_change),
        cmocka_unit_test(a_picture_can_be_restyled_where_it_lies),
        cmocka_unit_test(the_page_stands_alone_in_a_browser),
        cmocka_unit_test(thin_runs_still_report),
        cmocka_unit_test(without_gnuplot_there_are_tables_and_scripts),
        cmocka_unit_test(bad_usage_exits_2),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
