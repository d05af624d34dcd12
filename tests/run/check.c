/* The conformance suite passes a sound backend and fails each kind of unsound one. */
#include "run/faulty.h"

static void each_fault_fails(void **state)
{
    (void)state;
    static const char *const faults[][2] = {
        {"nothing", "wrong"},
        {"false-success", "wrong"},
        {"gives-up", "must solve"},
        {"wobbles", "different answers"},
        {"skips-tail", "wrong"},
        {"overruns", "outside the output"},
        {"declines", "solved no trial"},
    };
    assert_exit(shell("solvebench check %s --method sound", faulty_backend()), 0);
    for (size_t i = 0; i < SB_COUNT(faults); i++) {
        const ran *result =
            shell("solvebench check %s --method %s", faulty_backend(), faults[i][0]);
        assert_exit(result, 1);
        assert_contains(result->out, faults[i][1]);
    }
}

static void claiming_nothing_fails(void **state)
{
    (void)state;
    const ran *result = shell("FAULTY_TABLE=empty solvebench check %s", faulty_backend());
    assert_exit(result, 1);
    assert_contains(result->out, "claims nothing");
}

static void expected_failures_keep_it_green(void **state)
{
    (void)state;
    const char *line = text_of(
        "solvebench check %s --method sound,fails --expected-failures %s", faulty_backend(),
        scratch_file("known.csv", "Test;Reason\r\n*/fails/*;not written yet\r\n*/sound/*;old\r\n"));
    const ran *lenient = shell("%s", line);
    assert_exit(lenient, 0);
    assert_contains(lenient->out, "xfail nonlinear/fails/f64/");
    assert_contains(lenient->out, "XPASS nonlinear/sound/f64/");
    assert_exit(shell("%s --strict", line), 1);

    const ran *unexplained = shell("solvebench check %s --expected-failures %s", faulty_backend(),
                                   scratch_file("known.csv", "test,reason\n*,\n"));
    assert_exit(unexplained, 2);
    assert_contains(unexplained->err, "known.csv:2");
}

static void count_failure(GMarkupParseContext *context, const char *element, const char **names,
                          const char **values, void *count, GError **error)
{
    (void)context, (void)names, (void)error;
    if (strcmp(element, "failure") == 0) {
        assert_string_equal(values[0], "error: =the \"device\", <fell> over\uFFFD");
        ++*(unsigned *)count;
    }
}

static void junit_keeps_a_plugins_text_as_text(void **state)
{
    (void)state;
    const char *path = scratch_path("junit.xml");
    assert_exit(
        shell("solvebench check %s --method sound,fails --junit %s", faulty_backend(), path), 1);
    unsigned failures = 0;
    GMarkupParser parser = {.start_element = count_failure};
    g_autoptr(GMarkupParseContext) context =
        g_markup_parse_context_new(&parser, 0, &failures, NULL);
    assert_true(g_markup_parse_context_parse(context, file_text(path), -1, NULL));
    assert_true(g_markup_parse_context_end_parse(context, NULL));
    assert_true(failures > 0);
    assert_contains(file_text(path),
                    text_of("tests=\"%u\" failures=\"%u\"", 2 * failures, failures));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_fault_fails),
        cmocka_unit_test(claiming_nothing_fails),
        cmocka_unit_test(expected_failures_keep_it_green),
        cmocka_unit_test(junit_keeps_a_plugins_text_as_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
