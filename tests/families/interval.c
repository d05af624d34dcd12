/* The interval family, as a user runs it. */
#include "support/support.h"

#define BRIEFLY "--samples 1 --no-roofline -P threads=1"

static const ran *solve(const char *box, const char *value, const char *boxes,
                        const char *arguments)
{
    need_backend("openmp");
    const char *lua = text_of("return objective { parameters = { k = 2 }, box = { %s },\n"
                              "value = function(x, p) return %s end }",
                              box, value);
    return shell("solvebench solve %s -P form=tape %s %s", scratch_file("f.lua", lua),
                 boxes ? text_of("--inputs %s", scratch_file("boxes.csv", boxes)) : "", arguments);
}

static void assert_bounds(const char *csv, size_t row, double lo, double hi)
{
    const double found[] = {csv_number(csv, row, "lo"), csv_number(csv, row, "hi")};
    assert_true(found[0] <= lo && found[1] >= hi);
    assert_true(found[0] == lo || found[0] > lo - 1e-13);
    assert_true(found[1] == hi || found[1] < hi + 1e-13);
}

static void solve_prints_value_gradient_and_hessian(G_GNUC_UNUSED void **state)
{
    const ran *result = solve("{ 1, 2 }, { -1, 3 }", "p.k * x[1]^3 + x[2]^2", NULL, "");
    assert_exit(result, 0);
    assert_contains(result->out, "item,status,smooth,quantity,i,j,lo,hi\n1,ok,1,value,,,");
    assert_contains(result->out, "\n1,ok,1,gradient,2,,");
    assert_contains(result->out, "\n1,ok,1,hessian,1,2,0,0\n");
    const double bounds[][2] = {{2, 25}, {6, 24}, {-2, 6}, {12, 24}, {0, 0}, {2, 2}};
    assert_int_equal(csv_rows(result->out), SB_COUNT(bounds));
    for (size_t row = 0; row < SB_COUNT(bounds); row++)
        assert_bounds(result->out, row, bounds[row][0], bounds[row][1]);
}

static void decimals_are_rounded_outward(G_GNUC_UNUSED void **state)
{
    const char *boxes = "id;X1_lo;x1_hi\r\na;0,1;0,1\r\nb;-inf;0x1p-1\r\n";
    const char *csv = solve("{ 0, 1 }", "x[1]", boxes, "")->out;
    assert_contains(csv, "1,a,ok,1,value,,,0.099999999999999991,0.10000000000000001\n");
    assert_contains(csv, "2,b,ok,1,value,,,-inf,0.5\n");
    assert_contains(solve("{ 0, 1 }", "x[1]", boxes, "--precision f32")->out,
                    ",0.099999994039535522,0.10000000149011612\n");
    assert_contains(solve("{ 0, 1 }", "p.k", "k\n0.1\n", "")->out,
                    ",0.099999999999999991,0.10000000000000001\n");
    assert_contains(solve("{ -pi, 2 * pi }", "x[1]", NULL, "")->out,
                    ",-3.1415926535897936,6.2831853071795872\n");
}

/* Both decimals lie between the same two doubles, and have the same nearest one. */
static void constants_with_the_same_bounds_stay_apart(G_GNUC_UNUSED void **state)
{
#define A "const('0.1')"
#define B "const('0.100000000000000001')"
    /* Its least value is -2.5e-37, halfway between them. */
    const char *csv = solve("{ 0, 1 }", "(x[1] - " A ") * (x[1] - " B ")", NULL, "")->out;
    assert_true(csv_number(csv, 0, "lo") <= -2.5e-37);
    csv = solve("{ 0, 1 }", "(x[1] - " A ") * (x[1] - " A ")", NULL, "")->out;
    assert_bounds(csv, 0, 0, 0.81);
    csv = solve("{ 0, 4 }", "(x[1] - pi) * (x[1] - math.pi)", NULL, "")->out;
    assert_bounds(csv, 0, 0, G_PI * G_PI);
    /* The slope jumps by 1e-18. */
    csv = solve("{ -1, 1 }", "max(" A " * x[1], " B " * x[1])", NULL, "")->out;
    assert_true(isinf(csv_number(csv, 2, "hi")));
    /* Each of these holds, though not for the nearest doubles. */
    static const char *const conditions[] = {"lt(" A ", " B ")", "lt(" A ", 0.1)",
                                             "eq(sqrt(2)^2, 2)", "gt(pi + 1e17 - 1e17, 3)"};
    for (size_t c = 0; c < SB_COUNT(conditions); c++) {
        csv = solve("{ 1, 1 }", text_of("where(%s, 5, 7) * x[1]", conditions[c]), NULL, "")->out;
        assert_true(csv_number(csv, 0, "lo") <= 5);
    }
    csv = solve("{ 1, 1 }", "(le(pi, pi) and lt(" A ", pi) and 5 or 7) * x[1]", NULL, "")->out;
    assert_bounds(csv, 0, 5, 5);
}

/* 2 pi 2 / 4 is pi, but the tracer cannot know that. */
static void lua_may_branch_on_a_tie_between_constants(G_GNUC_UNUSED void **state)
{
    static const char *const fives[] = {"(le(2 * pi * 2 / 4, pi) and 5 or 7)",
                                        "(gt(2 * pi * 2 / 4, pi) and 7 or 5)",
                                        "({ 5, 7 })[where(eq(2 * pi * 2 / 4, pi), 1, 2)]"};
    for (size_t k = 0; k < SB_COUNT(fives); k++) {
        assert_bounds(solve("{ 1, 1 }", text_of("%s * x[1]", fives[k]), NULL, "")->out, 0, 5, 5);
        const char *lua = text_of(
            "return nonlinear { start = { 1 }, residual = function(x) return { x[1] - %s } end }",
            fives[k]);
        const ran *r = shell("solvebench solve %s", scratch_file("tie.lua", lua));
        assert_near(csv_number(r->out, 0, "x1"), 5, 1e-12);
    }
}

static void corners_and_domains_clear_the_flag(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *box, *value;
        int smooth;
        double bounds[3][2];
    } cases[] = {
        {"{ -1, 2 }", "abs(x[1])", 0, {{0, 2}, {-1, 1}, {-INFINITY, INFINITY}}},
        {"{ -1, 2 }", "max(x[1], 0)", 0, {{0, 2}, {0, 1}, {-INFINITY, INFINITY}}},
        {"{ -1, 2 }", "where(lt(x[1], 0), 5, 2 * x[1])", 0, {{-2, 5}, {0, 2}, {0, 0}}},
        {"{ -1, 4 }", "sqrt(x[1])", 0, {{0, 2}, {0.25, INFINITY}, {-INFINITY, -0.03125}}},
        {"{ -2, -1 }", "where(lt(x[1], 0), x[1]^2, log(x[1]))", 1, {{1, 4}, {-4, -2}, {2, 2}}},
        {"{ -1, 0 }", "where(lt(x[1], 0), 0, sqrt(x[1]))", 0, {{0, 0}, {0, 0}, {0, 0}}},
    };
    for (size_t c = 0; c < SB_COUNT(cases); c++)
        for (int reverse = 0; reverse < 2; reverse++) {
            const ran *result = solve(cases[c].box, cases[c].value, NULL,
                                      reverse ? "" : "--method forward-hessian");
            assert_exit(result, 0);
            assert_int_equal(csv_number(result->out, 0, "smooth"), cases[c].smooth);
            for (size_t row = 0; row < 3; row++)
                assert_bounds(result->out, row, cases[c].bounds[row][0], cases[c].bounds[row][1]);
        }
    assert_contains(solve("{ -2, -1 }", "log(x[1])", NULL, "")->out, "1,ok,0,value,,,nan,nan\n");
}

static void bad_boxes_name_their_place(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][3] = {
        {"{ 0, 1 }", "x1_lo,x1_hi\n0,1\n3,2\n", "boxes.csv:3: columns x1_lo and x1_hi"},
        {"{ 0, 1 }", "x1_lo,x1_hi\n0,nan\n", "boxes.csv:2: column x1_hi"},
        {"{ 0, 1 }", "x1_lo,x1_hi\n0.10000000000000000001,0.1\n", "lo is above hi"},
        {"{ 0, 1 }", "x1_lo,x1_hi\ninf,inf\n", "no real number"},
        {"{ 0, 1 }", "x2_lo\n0\n", "x2_lo"},
        {"{ 2, 1 }", NULL, "f.lua:1: box[1]"},
        {"", NULL, "from 1 to 1024 variables"},
    };
    for (size_t c = 0; c < SB_COUNT(cases); c++) {
        const ran *result = solve(cases[c][0], "x[1]", cases[c][1], "");
        assert_exit(result, 2);
        assert_contains(result->err, cases[c][2]);
    }
}

static void assert_all_pass(const char *arguments, size_t rows)
{
    const char *csv =
        folder_text(run_folder(0, "%s --samples 1 --no-roofline", arguments), "results.csv");
    assert_int_equal(csv_rows(csv), rows);
    for (size_t row = 0; row < rows; row++)
        assert_string_equal(csv_cell(csv, row, "status"), "pass");
}

static void every_problem_and_method_passes(G_GNUC_UNUSED void **state)
{
    need_backend("openmp");
    assert_all_pass("interval --backend openmp --size 19 -P n=3 -P variables=4 -P operations=100",
                    6);
    assert_all_pass("generated --backend openmp --size 8", 1);
    assert_all_pass(
        "every-operation --backend openmp --size 33 -P arithmetic=point -P form=tape,code", 2);
    assert_all_pass(
        "every-operation --backend openmp --size 9 --method reverse-gradient -P form=code", 1);
    assert_all_pass("griewank --backend openmp --size 5 -P n=2 -P lanes=1", 1);
    need_backend("mpfi");
    assert_all_pass("every-operation --backend mpfi --size 6 --precision f64,f32", 2);
}

static void random_functions_pass(G_GNUC_UNUSED void **state)
{
    need_backend("openmp");
    assert_all_pass(
        text_of("%s --backend openmp --size 24 --method forward-hessian,reverse-hessian "
                "--precision f64,f32 -P form=tape -P threads=1 -P seed=3,4,5,6,7,8,16,17",
                source_path("tests/data/random-objective.lua")),
        32);
}

static void backends_conform(G_GNUC_UNUSED void **state)
{
    need_backend("openmp");
    assert_exit(shell("solvebench check interval --backend openmp --method forward-hessian"), 0);
    assert_all_pass("every-operation --backend openmp --size 9 --method all -P form=tape", 4);
    need_backend("opencl");
    assert_exit(shell("solvebench check interval --backend opencl --method reverse-hessian"), 0);
    assert_all_pass("rosenbrock --backend opencl --size 130 -P n=2 -P form=code", 1);
}

static void unsound_plugins_are_rejected(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {{"none", "pass"},
                                           {"nearest", "containment miss"},
                                           {"whole", "too wide"},
                                           {"loose", "too wide"},
                                           {"one-miss", "box 8188, Hessian"},
                                           {"one-whole", "box 8188, Hessian"},
                                           {"one-empty", "box 8188"},
                                           {"one-rough", "smooth flag"}};
    for (size_t c = 0; c < SB_COUNT(cases); c++) {
        const char *folder = scratch_path("run");
        assert_exit(shell("INTERVAL_FAULT=%s solvebench run styblinski-tang -P n=2 -P boxes=point "
                          "--size 8192 --backend %s --out %s " BRIEFLY,
                          cases[c][0], build_path("tests/families/interval-faulty.so"), folder),
                    c > 0);
        const char *csv = folder_text(folder, "results.csv");
        assert_string_equal(csv_cell(csv, 0, "status"), c > 0 ? "wrong" : "pass");
        assert_contains(csv, cases[c][1]);
    }
}

static void the_probe_refuses_unsound_flags(G_GNUC_UNUSED void **state)
{
    need_backend("openmp");
    const ran *result = shell("SOLVEBENCH_CC='cc -ffast-math' solvebench solve rosenbrock -P n=2");
    assert_int_not_equal(result->status, 0);
    assert_contains(result->err, "not sound with this device and compiler");
}

static void roots_are_proved(G_GNUC_UNUSED void **state)
{
    need_backend("openmp");
    const char *lua = scratch_file(
        "root.lua", "return nonlinear { parameters = { c = choice{ 0, 2 } },"
                    "start = { 1 }, residual = function(x, p) return { x[1]^2 - p.c } end }");
    const ran *result = shell("solvebench solve %s --method newton -P prove=1 --inputs %s", lua,
                              scratch_file("c.csv", "c\n2\n0\n"));
    assert_exit(result, 0);
    assert_int_equal(csv_number(result->out, 0, "proved"), 1);
    assert_near(csv_number(result->out, 0, "x1"), G_SQRT2, csv_number(result->out, 0, "radius"));
    assert_string_equal(csv_cell(result->out, 1, "proved"), "0");
    assert_string_equal(csv_cell(result->out, 1, "radius"), "");
    const char *folder =
        run_folder(0, "%s --backend openmp --method newton -P prove=1 --size 1000 " BRIEFLY, lua);
    assert_near(folder_metric(folder, "newton", "proved"), 0.5, 0.07);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(solve_prints_value_gradient_and_hessian),
        cmocka_unit_test(decimals_are_rounded_outward),
        cmocka_unit_test(constants_with_the_same_bounds_stay_apart),
        cmocka_unit_test(lua_may_branch_on_a_tie_between_constants),
        cmocka_unit_test(corners_and_domains_clear_the_flag),
        cmocka_unit_test(bad_boxes_name_their_place),
        cmocka_unit_test(every_problem_and_method_passes),
        cmocka_unit_test(random_functions_pass),
        cmocka_unit_test(backends_conform),
        cmocka_unit_test(unsound_plugins_are_rejected),
        cmocka_unit_test(the_probe_refuses_unsound_flags),
        cmocka_unit_test(roots_are_proved),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
