/* Backends in Python, through the program as a user runs it. */
#include "support/python.h"

/* Newton's template with more code after it, as a file. */
static const char *backend_with(const char *code)
{
    const char *template = file_text(source_path("plugins/template/numpy_newton.py"));
    return scratch_file("mine.py", text_of("%s\n%s\n", template, code));
}

static void the_template_passes_check_and_solves(G_GNUC_UNUSED void **state)
{
    const char *path = source_path("plugins/template/numpy_newton.py");
    const ran *checked = python_shell("solvebench check --backend %s", path);
    assert_exit(checked, 0);
    assert_contains(checked->out, "ok    nonlinear/newton/f64/");
    const ran *solved = python_shell("solvebench solve helical-valley --backend %s:cpu", path);
    assert_exit(solved, 0);
    assert_near(csv_number(solved->out, 0, "x1"), 1, 1e-9);
}

static void each_step_is_timed_apart(G_GNUC_UNUSED void **state)
{
    const char *path =
        backend_with("import time\n"
                     "def pausing(step, seconds):\n"
                     "    return lambda *arguments: (time.sleep(seconds), step(*arguments))[1]\n"
                     "Newton.__init__ = pausing(Newton.__init__, 0.3)\n"
                     "Newton.prepare = pausing(lambda job: job.case.metric('answer', 42), 0.2)\n"
                     "Newton.run = pausing(Newton.run, 0.02)\n"
                     "Newton.upload = pausing(Newton.upload, 0.01)\n");
    const char *folder = scratch_path("run");
    assert_exit(python_shell("solvebench run boggs --size 1 --samples 3 --backend %s --out %s",
                             path, folder),
                0);
    const char *results = folder_text(folder, "results.csv");
    assert_true(csv_number(results, 0, "compile_s") >= 0.3);
    assert_true(csv_number(results, 0, "setup_s") >= 0.2);
    assert_true(csv_number(results, 0, "time_s") >= 0.02);
    assert_true(csv_number(results, 0, "total_s") >= csv_number(results, 0, "time_s") + 0.009);
    assert_near(folder_metric(folder, "boggs", "answer"), 42, 0);
}

static void an_exception_is_the_error_of_its_case_alone(G_GNUC_UNUSED void **state)
{
    const char *path = backend_with("def spoil(job):\n"
                                    "    if job.case.size == 2:\n"
                                    "        job.case.inputs['start'][:] = 0\n"
                                    "    if job.case.size == 3:\n"
                                    "        raise SystemExit('enough')\n"
                                    "    if job.case.size == 4:\n"
                                    "        raise sb.Unsupported('not four')\n"
                                    "    if job.case.size == 5:\n"
                                    "        import absent_module\n"
                                    "    if job.case.size == 6:\n"
                                    "        job.run = lambda: job.case.outputs['x']\n"
                                    "    assert not job.case.outputs['x'].flags.owndata\n"
                                    "Newton.upload = spoil\n");
    const char *folder = scratch_path("run");
    assert_exit(python_shell("solvebench run helical-valley --size 2,3,4,5,6,1 --samples 1 "
                             "--backend %s --out %s",
                             path, folder),
                1);
    const char *results = folder_text(folder, "results.csv");
    static const char *const expected[][3] = {{"2", "error", "ValueError: assignment destination"},
                                              {"2", "error", ", in spoil"},
                                              {"3", "error", "SystemExit: enough"},
                                              {"4", "unsupported", "not four"},
                                              {"5", "error", "has no module absent_module"},
                                              {"5", "error", ", in spoil"},
                                              {"6", "error", "run may return only seconds"},
                                              {"1", "pass", ""}};
    assert_int_equal(csv_rows(results), 6);
    for (size_t row = 0; row < 6; row++) {
        for (size_t i = 0; i < SB_COUNT(expected); i++) {
            if (strcmp(csv_cell(results, row, "size"), expected[i][0]) != 0)
                continue;
            assert_string_equal(csv_cell(results, row, "status"), expected[i][1]);
            assert_contains(csv_cell(results, row, "message"), expected[i][2]);
        }
    }
}

static void a_file_that_cannot_load_is_unusable_with_the_reason(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][3] = {
        {"mine.py", "import absent_module", "has no module absent_module"},
        {"absent_module.py", "import absent_module", "has no module absent_module"},
        {"mine.py", "def broken(:", "SyntaxError"},
        {"mine.py", "", "must set `backend`"},
    };
    for (size_t i = 0; i < SB_COUNT(cases); i++) {
        const ran *result = python_shell("solvebench solve boggs --backend %s",
                                         scratch_file(cases[i][0], cases[i][1]));
        assert_int_not_equal(result->status, 0);
        assert_contains(result->err, "unusable");
        assert_contains(result->err, cases[i][2]);
    }
    assert_contains(shell("PATH=/nowhere %s solve boggs --backend %s", build_path("solvebench"),
                          backend_with(""))
                        ->err,
                    "no python3 on PATH");
}

static void a_graph_means_what_it_means_in_c(G_GNUC_UNUSED void **state)
{
    /* The harness checks the root with its own interpreter. */
    const char *problem = scratch_file(
        "every.lua",
        "return nonlinear { start = { 0.6, 1.2 }, residual = function(x)\n"
        "  local a, b = x[1], x[2]\n"
        "  local all = sin(a) + cos(b) + tan(a) + atan(b) + tanh(a) + exp(-b) + expm1(a) + log(b)\n"
        "    + sqrt(b) + abs(a - 2) + min(a, 3) + max(2, b) + atan2(a, 2) + b^a + 2^a + b^-3\n"
        "    + where(lt(a, b), 1, 2) + where(le(b, a), b, a^2) + 1 / b + sin(2 * pi / 3)\n"
        "  return { all - 17, a - b / 2 } end }");
    const ran *result = python_shell("solvebench solve %s --backend %s", problem, backend_with(""));
    assert_exit(result, 0);
    assert_string_equal(csv_cell(result->out, 0, "status"), "ok");
}

static void a_backend_on_request_runs_only_where_it_is_named(G_GNUC_UNUSED void **state)
{
    need_backend("minpack");
    const char *path = backend_with("import dataclasses\n"
                                    "backend = dataclasses.replace(backend, name='mine')");
    const char *suite = scratch_file("suite.csv", "what,backend,size\nwood,minpack mine,1\n");
    const char *setting = text_of("cd $(dirname %s); export SOLVEBENCH_PLUGIN_PATH=$PWD", path);
    assert_exit(python_shell("%s; solvebench list backends | grep ^mine", setting), 1);
    assert_contains(
        python_shell("%s; touch mine.on-request; solvebench list backends", setting)->out,
        "a backend to copy (only by name)");
    assert_exit(python_shell("%s; solvebench solve boggs --method newton --backend mine", setting),
                0);
    assert_exit(python_shell("%s; solvebench run --suite %s --samples 1 --out named && "
                             "grep /mine/ named/results.csv",
                             setting, suite),
                0);
    const ran *plain = python_shell("%s; echo 'open(\"loaded\", \"w\")' >> mine.py; "
                                    "solvebench solve wood && test ! -e loaded",
                                    setting);
    assert_exit(plain, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_template_passes_check_and_solves),
        cmocka_unit_test(each_step_is_timed_apart),
        cmocka_unit_test(an_exception_is_the_error_of_its_case_alone),
        cmocka_unit_test(a_file_that_cannot_load_is_unusable_with_the_reason),
        cmocka_unit_test(a_graph_means_what_it_means_in_c),
        cmocka_unit_test(a_backend_on_request_runs_only_where_it_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
