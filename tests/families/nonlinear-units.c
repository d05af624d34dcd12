/* The units of equations and unknowns do not matter to `auto`, and fool no other method. */
#include "support/support.h"

enum { MOST = 10, ROWS = 200 };

typedef struct known {
    const char *path;
    size_t n;
    double root[MOST], size; /* An unknown whose root is 0 is measured against the size. */
    bool many_roots;
} known;

static const known problems[] = {
    {"tests/data/nonlinear/planck_peak.lua", 1, {4.98228843e-7}, 0, false},
    {"tests/data/nonlinear/well_fermi.lua", 1, {-6.53504667e-22}, 0, false},
    {"tests/data/nonlinear/ammonia_plain.lua",
     4,
     {7.56662656e-12, 1.32159291e-3, 9.86784071e-2, 1.32159290e-3},
     0,
     false},
    {"problems/nonlinear/powell-singular.lua", 4, {0}, 1, false},
    {"problems/nonlinear/helical-valley.lua", 3, {1}, 1, false},
    {"problems/nonlinear/freudenstein-roth.lua", 2, {5, 4}, 0, false},
    {"problems/nonlinear/boggs.lua", 2, {0}, 0, true},
};

/* Solves the problem in ROWS sets of units, of which the first is the author's. */
static const ran *solve_in_any_units(const known *problem, const char *flags, const char **units)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(15);
    g_autoptr(GString) rows = g_string_new(NULL);
    for (size_t k = 1; k <= problem->n; k++)
        g_string_append_printf(rows, "f%zu,u%zu%c", k, k, k < problem->n ? ',' : '\n');
    for (size_t row = 0; row < ROWS; row++)
        for (size_t k = 1; k <= 2 * problem->n; k++)
            g_string_append_printf(rows, "1e%d%c", row ? g_rand_int_range(random, -30, 31) : 0,
                                   k < 2 * problem->n ? ',' : '\n');
    *units = text_of("%s", rows->str);
    const char *text = text_of("%s%s", file_text(source_path("tests/data/nonlinear/any-units.lua")),
                               file_text(source_path(problem->path)));
    return shell("solvebench solve %s --inputs %s %s", scratch_file("units.lua", text),
                 scratch_file("units.csv", *units), flags);
}

/* Returns how many rows are `ok`, all of which must hold the root. */
static size_t check_roots(const known *problem, const char *flags, double accuracy)
{
    const char *units = NULL, *out = solve_in_any_units(problem, flags, &units)->out;
    size_t solved = 0;
    assert_int_equal(csv_rows(out), ROWS);
    for (size_t row = 0; row < ROWS; row++) {
        assert_string_not_equal(csv_cell(out, row, "status"), "wrong");
        if (strcmp(csv_cell(out, row, "status"), "ok") != 0)
            continue;
        solved++;
        for (size_t k = 0; k < problem->n && !problem->many_roots; k++) {
            const double x = csv_number(out, row, text_of("x%zu", k + 1)) /
                             csv_number(units, row, text_of("u%zu", k + 1));
            const double root = problem->root[k];
            assert_near(x, root, accuracy * (root == 0 ? problem->size : fabs(root)));
        }
    }
    return solved;
}

static void units_do_not_matter_to_auto(void **state)
{
    (void)state;
    need_backend("openmp");
    for (size_t i = 0; i < SB_COUNT(problems); i++)
        assert_int_equal(check_roots(&problems[i], "", 1e-8), ROWS);
}

static void nor_on_a_gpu_s_kernels(void **state)
{
    (void)state;
    need_backend("opencl");
    assert_int_equal(check_roots(&problems[2], "--backend opencl", 1e-8), ROWS);
}

static void other_methods_are_never_falsely_ok(void **state)
{
    (void)state;
    need_backend("minpack");
    static const char *const flags[] = {"--backend minpack", "--method levenberg-marquardt",
                                        "--method broyden"};
    for (size_t i = 0; i < SB_COUNT(flags); i++) {
        assert_in_range(check_roots(&problems[0], flags[i], 1e-5), 1, ROWS);
        check_roots(&problems[2], flags[i], 1e-5);
    }
}

/* Tiny and huge roots, roots of 0 that are multiple or lost in rounding, and a singular start. */
static void auto_finds_roots_at_any_scale(void **state)
{
    (void)state;
    need_backend("openmp");
    const char *path = scratch_file(
        "kinds.lua",
        "return nonlinear { start = { 1 }, parameters = { kind = 0, a = 0 }, residual = "
        "function(x, p)"
        "  local v = x[1]"
        "  local forms = { v^2 - p.a, log(v) - p.a, exp(v) - 1 - p.a, (v - p.a)^3, v - sin(v),"
        "                  tanh(v) - 1, (v + 1e17) - 1e17 }"
        "  local f = 0"
        "  for k, form in ipairs(forms) do f = where(eq(p.kind, k), form, f) end"
        "  return { f } end }");
    const char *rows =
        "kind,a,x1,id\n1,1e-60,1,1e-30\n1,1e60,1,1e30\n1,4,0,2\n2,69.07755278982137,1,1e30\n"
        "2,-69.07755278982137,1,1e-30\n3,1e-9,1,1e-9\n3,0,1,0\n4,7,1,7\n4,0,1,0\n5,0,1,0\n"
        "6,0,1,\n7,0,1,\n1,-1e-30,1,\n";
    const char *out =
        shell("solvebench solve %s --inputs %s", path, scratch_file("kinds.csv", rows))->out;
    for (size_t row = 0; row < csv_rows(rows); row++) {
        const char *status = csv_cell(out, row, "status");
        if (*csv_cell(rows, row, "id") == '\0') {
            assert_string_not_equal(status, "ok");
            assert_string_not_equal(status, "wrong");
            continue;
        }
        const double root = csv_number(rows, row, "id");
        assert_string_equal(text_of("%zu %s", row, status), text_of("%zu ok", row));
        assert_near(fabs(csv_number(out, row, "x1")), root, 1e-6 * (root == 0 ? 1 : root));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(units_do_not_matter_to_auto),
        cmocka_unit_test(nor_on_a_gpu_s_kernels),
        cmocka_unit_test(other_methods_are_never_falsely_ok),
        cmocka_unit_test(auto_finds_roots_at_any_scale),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
