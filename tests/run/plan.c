/* From flags and suites to cases, and the refusals on the way. */
#include "run/faulty.h"

static const char *cases_of(const char *folder)
{
    const char *csv = folder_text(folder, "results.csv");
    const char *names = "";
    for (size_t row = 0; row < csv_rows(csv); row++)
        names = text_of("%s%s\n", names, csv_cell(csv, row, "case"));
    return names;
}

static void lists_are_axes(void **state)
{
    (void)state;
    const char *folder = run_folder(0, "%s %s --size 3,2^3 --precision f64,f32 -P from=1,2",
                                    circle_problem(), faulty_backend());
    const char *csv = folder_text(folder, "results.csv");
    assert_int_equal(csv_rows(csv), 8);
    assert_contains(cases_of(folder), "nonlinear/circle/sound/faulty/f64/8/from=2\n");
    for (size_t row = 0; row < 8; row++)
        assert_string_equal(csv_cell(csv, row, "status"),
                            strcmp(csv_cell(csv, row, "precision"), "f64") == 0 ? "pass"
                                                                                : "unsupported");
}

static void a_key_is_dropped_where_it_does_not_apply(void **state)
{
    (void)state;
    assert_string_equal(cases_of(run_folder(0, "%s dennis-schnabel %s --size 2 -P from=1,2",
                                            circle_problem(), faulty_backend())),
                        "nonlinear/circle/sound/faulty/f64/2/from=1\n"
                        "nonlinear/circle/sound/faulty/f64/2/from=2\n"
                        "nonlinear/dennis-schnabel/sound/faulty/f64/2/\n");
}

static void a_method_of_another_backend_is_unsupported(void **state)
{
    (void)state;
    const char *csv = folder_text(
        run_folder(0, "%s %s --method sound,halley --size 2", circle_problem(), faulty_backend()),
        "results.csv");
    assert_string_equal(csv_cell(csv, 1, "status"), "unsupported");
}

static void suites_read_alike_and_flags_override_them(void **state)
{
    (void)state;
    static const char *const suites[] = {
        "what,size,method,options\nwood,2 4,sound,scale=1\nboggs,3,,\n",
        "\xef\xbb\xbfMy suite;;;\r\n\r\nOptions;Size;WHAT;Method\r\nscale=1;2 4;wood;sound\r\n"
        ";;;\r\n;3;boggs;\r\n"};
    for (size_t i = 0; i < SB_COUNT(suites); i++) {
        const char *suite = scratch_file("suite.csv", suites[i]);
        assert_string_equal(cases_of(run_folder(0, "--suite %s %s", suite, faulty_backend())),
                            "nonlinear/wood/sound/faulty/f64/2/scale=1\n"
                            "nonlinear/wood/sound/faulty/f64/4/scale=1\n"
                            "nonlinear/boggs/sound/faulty/f64/3/\n");
        assert_string_equal(
            cases_of(run_folder(0, "wood --suite %s %s --size 5", suite, faulty_backend())),
            "nonlinear/wood/sound/faulty/f64/5/scale=1\n");
    }
    const ran *bad =
        shell("solvebench run --suite %s", scratch_file("bad.csv", "what,size\nwood,1\nwood,x\n"));
    assert_exit(bad, 2);
    assert_contains(bad->err, "bad.csv:3: the size 'x'");
    assert_contains(shell("solvebench run --suite %s", scratch_file("bad.csv", "what\nwod\n"))->err,
                    "bad.csv:2: no family or problem named 'wod'");
    const ran *idle =
        shell("solvebench run --suite %s %s --samples 1 --out %s",
              scratch_file("idle.csv", "what,method,options\nwood,sound Sound,sacle=2\n"),
              faulty_backend(), scratch_path("run"));
    assert_contains(idle->err, "method 'Sound' applies nowhere");
    assert_contains(idle->err, "option 'sacle' applies nowhere");
}

static void a_suite_loses_and_misreads_no_row(void **state)
{
    (void)state;
    static const char *const suites[][2] = {
        {"what,size\nboggs,\"1,024\"\n", "s.csv:2:2: size: '1,024' is ambiguous"},
        {"what;size;options\nboggs;8;scale=1,5\n", "s.csv:2:3: options: '1,5' is ambiguous"},
        {"what,size\nboggs,1 024\n", "s.csv:2: the sizes '1' and '024' are ambiguous"},
        {"what,size,backend\nwood,1,\nboggs,1,fualty\n", "s.csv:3: the backend 'fualty'"},
        {"what,size,method\nwood,1,\nboggs,1,suond\n", "s.csv:3: the method 'suond'"},
        {"what,size\n", "the suite has no rows"},
        {"what,size,options\nwood,1,\nboggs,1,scale=x\n", "s.csv:3: -P scale=x"},
        {"what,size,precision\nwood,1,\nboggs,1,f46\n", "s.csv:3: "},
    };
    for (size_t i = 0; i < SB_COUNT(suites); i++)
        assert_contains(shell("solvebench run --suite %s %s --samples 1 --out %s",
                              scratch_file("s.csv", suites[i][0]), faulty_backend(),
                              scratch_path("run"))
                            ->err,
                        suites[i][1]);
    const char *spaced = scratch_file("my circle.lua", file_text(circle_problem()));
    const char *suite = scratch_file("s.csv", text_of("what,size\n%s wood,2\n", spaced));
    assert_string_equal(cases_of(run_folder(0, "--suite %s %s", suite, faulty_backend())),
                        "nonlinear/my circle/sound/faulty/f64/2/\n"
                        "nonlinear/wood/sound/faulty/f64/2/\n");
}

static void inputs_may_come_down_a_pipe(void **state)
{
    (void)state;
    const char *inputs = scratch_file("inputs.csv", "id,r\na,2\nb,3\n");
    const char *line = text_of("solvebench solve %s %s", circle_problem(), faulty_backend());
    const ran *piped = shell("cat %s | %s --inputs -", inputs, line);
    assert_exit(piped, 0);
    assert_near(csv_number(piped->out, 1, "x1"), 3 / G_SQRT2, 1e-9);
    assert_string_equal(piped->out, shell("%s --inputs %s", line, inputs)->out);
    const char *folder = scratch_path("run");
    assert_exit(shell("cat %s | solvebench run %s %s -P from=1,2 --samples 1 --inputs - --out %s",
                      inputs, circle_problem(), faulty_backend(), folder),
                0);
    assert_near(csv_number(folder_text(folder, "results.csv"), 1, "size"), 2, 0);
    assert_exit(shell("echo r | solvebench run --resume %s", folder), 2);
}

static void bad_usage_is_refused_before_anything_is_written(void **state)
{
    (void)state;
    static const char *const refusals[][2] = {
        {"wod", "nearest are wood"},
        {"wood --method snud", "sound"},
        {"wood -P sacle=2", "scale"},
        {"wood -P scale", "key=value"},
        {"wood --precision f16", "f64"},
        {"wood --size -1", "not a count"},
        {"wood --size 2^63", "not a count"},
        {"wood --size 2^40", "GB of memory"},
        {"wood --size ''", "empty value"},
        {"wood --suite quik", "quick"},
        {"wood --timeout 0", "above 0"},
        {"wood --seed x", "whole number"},
        {"wood --shard 3/2", "I/N"},
        {"wood --samples 0", "count from 1"},
        {"wood --backend opemnp", "openmp"},
        {"wood --backend nowhere.so", "no such plugin file"},
        {"wood --backend openmp --in-process", "exactly one"},
        {"wood --sise 4", "--sise"},
        {"missing.lua", "no such file"},
    };
    for (size_t i = 0; i < SB_COUNT(refusals); i++) {
        const char *folder = scratch_path("run");
        const ran *result =
            shell("solvebench run %s %s --out %s", faulty_backend(), refusals[i][0], folder);
        assert_exit(result, 2);
        assert_contains(result->err, refusals[i][1]);
        assert_false(g_file_test(folder, G_FILE_TEST_EXISTS));
    }
}

static void a_named_backend_must_run_something(void **state)
{
    (void)state;
    run_folder(2, "wood %s --precision f32", faulty_backend());
    run_folder(2, "wood %s:7", faulty_backend());
}

static void the_plugin_path_adds_backends(void **state)
{
    (void)state;
    const ran *listed = shell("SOLVEBENCH_PLUGIN_PATH=/nowhere:%s solvebench list backends",
                              build_path("tests/run"));
    assert_contains(listed->out, "faulty     usable    one CPU core");
}

static void the_seed_decides_the_inputs(void **state)
{
    (void)state;
    const char *line =
        text_of("solvebench solve %s %s --size 5", circle_problem(), faulty_backend());
    assert_string_equal(shell("%s --seed 7", line)->out, shell("%s --seed 7", line)->out);
    assert_string_not_equal(shell("%s --seed 7", line)->out, shell("%s --seed 8", line)->out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_are_axes),
        cmocka_unit_test(a_key_is_dropped_where_it_does_not_apply),
        cmocka_unit_test(a_method_of_another_backend_is_unsupported),
        cmocka_unit_test(suites_read_alike_and_flags_override_them),
        cmocka_unit_test(a_suite_loses_and_misreads_no_row),
        cmocka_unit_test(inputs_may_come_down_a_pipe),
        cmocka_unit_test(bad_usage_is_refused_before_anything_is_written),
        cmocka_unit_test(a_named_backend_must_run_something),
        cmocka_unit_test(the_plugin_path_adds_backends),
        cmocka_unit_test(the_seed_decides_the_inputs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
