/* Users' problem files and --inputs files, good and bad. */
#include "support/support.h"

static const char *const circle = "return nonlinear {\n"
                                  "  parameters = { r = uniform(1, 3), slope = 1 },\n"
                                  "  start = function(p) return { p.r, 0.5 } end,\n"
                                  "  residual = function(x, p)\n"
                                  "    return { x[1]^2 + x[2]^2 - p.r^2, p.slope * x[1] - x[2] }\n"
                                  "  end,\n"
                                  "}\n";

static const ran *solve_rows(const char *rows, const char *flags)
{
    return shell("solvebench solve %s --inputs %s %s", scratch_file("circle.lua", circle),
                 scratch_file("rows.csv", rows), flags);
}

static void with_no_inputs_there_is_one_nominal_item(void **state)
{
    (void)state;
    need_backend("openmp");
    const ran *r = shell("solvebench solve %s", scratch_file("circle.lua", circle));
    assert_exit(r, 0);
    assert_true(g_str_has_prefix(r->out, "item,status,iterations,residual,x1,x2\n1,ok,"));
    assert_int_equal(csv_rows(r->out), 1);
    assert_near(csv_number(r->out, 0, "x2"), sqrt(2), 1e-10);
}

static void columns_come_in_any_order_and_case(void **state)
{
    (void)state;
    need_backend("openmp");
    const ran *clean = solve_rows("id,r,x1\n\"a, b\",2.5,-9\n=1+1,1,1\n", "");
    assert_exit(clean, 0);
    assert_string_equal(csv_cell(clean->out, 0, "id"), "a, b");
    assert_contains(clean->out, "2,'=1+1,ok");
    assert_near(csv_number(clean->out, 0, "x1"), -2.5 / sqrt(2), 1e-10);
    assert_near(csv_number(clean->out, 1, "x1"), 1 / sqrt(2), 1e-10);

    const ran *saved = solve_rows("\xef\xbb\xbf"
                                  "Circles\r\n\r\nX1;R;ID\r\n-9;2,5;a, b\r\n;;\r\n1;1;=1+1\r\n",
                                  "");
    assert_exit(saved, 0);
    assert_string_equal(saved->out, clean->out);
}

static void an_absent_start_follows_the_row_s_parameters(void **state)
{
    (void)state;
    need_backend("openmp");
    const ran *r = solve_rows("r\n7\n-4\n", "-P max_iterations=0");
    assert_exit(r, 1);
    assert_string_equal(csv_cell(r->out, 0, "status"), "max-iterations");
    assert_near(csv_number(r->out, 0, "x1"), 7, 0);
    assert_near(csv_number(r->out, 1, "x1"), -4, 0);
    assert_near(csv_number(r->out, 1, "residual"), 4.5, 0);
}

static void a_nan_fails_its_own_item(void **state)
{
    (void)state;
    need_backend("openmp");
    const ran *r = solve_rows("slope\n1\nnan\n0\n", "");
    assert_exit(r, 1);
    assert_string_equal(csv_cell(r->out, 0, "status"), "ok");
    assert_string_equal(csv_cell(r->out, 1, "status"), "not-finite");
    assert_near(csv_number(r->out, 2, "x1"), 2, 1e-10);
}

static void run_times_the_rows_as_its_batch(void **state)
{
    (void)state;
    need_backend("openmp");
    const char *folder =
        run_folder(0, "%s --inputs %s --backend openmp --samples 1 --no-roofline",
                   scratch_file("circle.lua", circle), scratch_file("rows.csv", "r\n1\n2\n3\n"));
    assert_near(csv_number(folder_text(folder, "results.csv"), 0, "size"), 3, 0);
    assert_near(folder_metric(folder, "circle", "bytes"), 3 * (6 * 8 + 2 * 4), 0);
}

static void bad_inputs_are_refused_with_their_place(void **state)
{
    (void)state;
    need_backend("openmp");
    static const char *const cases[][3] = {
        {"r,slop\n1,2\n", "rows.csv:1", "slope"},
        {"r,x3\n1,2\n", "rows.csv:1", "x3"},
        {"r,x1\n1,2\n\n3,abc\n", "rows.csv:4:2", "abc"},
        {"r,x1\n1,2\n,3\n", "rows.csv:3:1", "empty"},
        {"r,x1\n1,2,3\n", "rows.csv:2", ""},
        {"", "rows.csv", ""},
    };
    for (size_t i = 0; i < SB_COUNT(cases); i++) {
        const ran *r = solve_rows(cases[i][0], "");
        assert_exit(r, 2);
        assert_contains(r->err, cases[i][1]);
        assert_contains(r->err, cases[i][2]);
        assert_string_equal(r->out, "");
    }
}

static void bad_problems_are_refused_with_their_line(void **state)
{
    (void)state;
    need_backend("openmp");
    static const char *const cases[][4] = {
        {"{ 1 }", "return { x[1] + }", "bad.lua:3", "near"},
        {"{ 1, 2 }", "return { x[1] }", "bad.lua:3", "2"},
        {"{ 1 }", "return { x[2] }", "bad.lua:3", "length 1"},
        {"{ 1 }", "return { sine(x[1]) }", "bad.lua:3", "sine"},
        {"{ 1 }", "if x[1] < 0 then return { 0 } end return x", "bad.lua:3", "where"},
        {"{ 1 }", "while true do end", "bad.lua:3", ""},
        {"{}", "return {}", "bad.lua:2", "from 1 to 256"},
        {"function() local x = {} for k = 1, 257 do x[k] = 0 end return x end", "return x",
         "bad.lua:2", "257"},
        {"{ 1 }, strat = 1", "return x", "bad.lua:2", "strat"},
    };
    for (size_t i = 0; i < SB_COUNT(cases); i++) {
        const char *text =
            text_of("return nonlinear {\n  start = %s,\n  residual = function(x) %s end,\n}\n",
                    cases[i][0], cases[i][1]);
        const ran *r = shell("solvebench solve %s", scratch_file("bad.lua", text));
        assert_exit(r, 2);
        assert_contains(r->err, cases[i][2]);
        assert_contains(r->err, cases[i][3]);
    }
}

static void a_start_of_another_length_names_the_row(void **state)
{
    (void)state;
    need_backend("openmp");
    const char *path =
        scratch_file("grows.lua", "return nonlinear { parameters = { a = 1 },\n"
                                  "start = function(p) return p.a > 1 and { 1, 2 } or { 1 } end,\n"
                                  "residual = function(x) return x end }\n");
    const ran *r =
        shell("solvebench solve %s --inputs %s", path, scratch_file("rows.csv", "a\n1\n2\n"));
    assert_exit(r, 2);
    assert_contains(r->err, "rows.csv:3");
    assert_contains(r->err, "grows.lua:2");
}

static void a_batch_that_cannot_fit_is_refused(void **state)
{
    (void)state;
    need_backend("openmp");
    const ran *r =
        shell("solvebench run wood --backend openmp --size 2^40 --out %s", scratch_path("run"));
    assert_exit(r, 2);
    assert_contains(r->err, "memory");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_no_inputs_there_is_one_nominal_item),
        cmocka_unit_test(columns_come_in_any_order_and_case),
        cmocka_unit_test(an_absent_start_follows_the_row_s_parameters),
        cmocka_unit_test(a_nan_fails_its_own_item),
        cmocka_unit_test(run_times_the_rows_as_its_batch),
        cmocka_unit_test(bad_inputs_are_refused_with_their_place),
        cmocka_unit_test(bad_problems_are_refused_with_their_line),
        cmocka_unit_test(a_start_of_another_length_names_the_row),
        cmocka_unit_test(a_batch_that_cannot_fit_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
