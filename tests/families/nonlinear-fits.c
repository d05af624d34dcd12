/* Least squares, on the backends that run here. */
#include "families/nonlinear-runs.h"

/* `model` is an expression of x, p, t and the row's number i, which `truth` fills in for y. */
static const char *fit_file(const char *start, int rows, const char *model, const char *truth)
{
    return scratch_file("fit.lua",
                        text_of("return nonlinear { goal = 'least-squares', start = { %s },\n"
                                "  residual = function(x, p) local r = {}\n"
                                "    for i = 1, %d do local t = (i - 1) / 4; r[i] = %s - (%s) end\n"
                                "    return r end }",
                                start, rows, model, truth));
}

static void assert_digits(const char *out, size_t row, const char *column, double value,
                          double accuracy)
{
    assert_string_equal(csv_cell(out, row, "status"), "ok");
    assert_near(csv_number(out, row, column) / value, 1, accuracy);
}

/* The readings (0, 2.1), (1, 1.1), (2, 0.7) and (3, 0.3), with y, t and both unknowns in random
 * units. The first row has the author's. */
static void a_decay_is_fitted_in_any_units(void **state)
{
    const char *backend = *state;
    need_backend(backend);
    const char *path = scratch_file(
        "decay.lua",
        "return nonlinear { goal = 'least-squares',\n"
        "  parameters = { f = 1, u1 = 1, u2 = 1, y1 = 0, y2 = 0, y3 = 0, y4 = 0 },\n"
        "  start = function(p) return { p.u1, p.u2 } end,\n"
        "  residual = function(x, p) local r = {}\n"
        "    for i = 1, 4 do r[i] = p.f * x[1] / p.u1 * exp((1 - i) * x[2] / p.u2) - p['y' .. i] "
        "end\n"
        "    return r end }");
    g_autoptr(GRand) random = g_rand_new_with_seed(19);
    g_autoptr(GString) rows = g_string_new("f,y1,y2,y3,y4,u1,u2\n");
    for (int row = 0; row < 100; row++) {
        int powers[3];
        for (size_t k = 0; k < SB_COUNT(powers); k++)
            powers[k] = row ? g_rand_int_range(random, -30, 31) : 0;
        const int f = powers[0];
        g_string_append_printf(rows, "1e%d,2.1e%d,1.1e%d,0.7e%d,0.3e%d,1e%d,1e%d\n", f, f, f, f, f,
                               powers[1], powers[2]);
    }
    const ran *r = shell("solvebench solve %s --backend %s --inputs %s", path, backend,
                         scratch_file("decays.csv", rows->str));
    assert_exit(r, 0);
    for (size_t row = 0; row < 100; row++) {
        const double f = csv_number(rows->str, row, "f");
        const double u1 = csv_number(rows->str, row, "u1"), u2 = csv_number(rows->str, row, "u2");
        assert_digits(r->out, row, "x1", 2.09147351 * u1, 1e-7);
        assert_digits(r->out, row, "x2", 0.60354644 * u2, 1e-7);
        assert_digits(r->out, row, "sum_of_squares", 0.00930890 * f * f, 1e-6);
        assert_digits(r->out, row, "se1", 0.0660123 * u1, 1e-5);
    }
}

/* Against the textbook's formulas. 3000 readings compile as quickly as 3. */
static void a_long_line_has_its_standard_errors(void **state)
{
    (void)state;
    need_backend("openmp");
    enum { ROWS = 3000 };
    const double mean_t = (ROWS - 1) / 8.0;
    double mean_y = 0, tt = 0, ty = 0, yy = 0;
    for (int i = 1; i <= ROWS; i++)
        mean_y += (i / 50.0 + sin(i * i)) / ROWS;
    for (int i = 1; i <= ROWS; i++) {
        const double t = (i - 1) / 4.0 - mean_t, y = i / 50.0 + sin(i * i) - mean_y;
        tt += t * t;
        ty += t * y;
        yy += y * y;
    }
    const double variance = (yy - ty * ty / tt) / (ROWS - 2);
    const char *path = fit_file("0, 0", ROWS, "x[1] + x[2] * t", "i / 50 + sin(i * i)");
    const char *out = shell("solvebench solve %s", path)->out;
    assert_digits(out, 0, "x1", mean_y - ty / tt * mean_t, 1e-8);
    assert_digits(out, 0, "x2", ty / tt, 1e-10);
    assert_digits(out, 0, "se1", sqrt(variance * (1.0 / ROWS + mean_t * mean_t / tt)), 1e-8);
    assert_digits(out, 0, "se2", sqrt(variance / tt), 1e-8);
    assert_null(strstr(shell("solvebench emit %s --backend openmp", path)->out, "tape_run"));
}

static void awkward_fits_are_solved(void **state)
{
    (void)state;
    need_backend("openmp");
    static const struct {
        const char *start;
        int rows;
        const char *model, *truth;
        double x2;
    } fits[] = {
        /* A long step lands on a plateau. */
        {"1, 1", 9, "x[1] * (1 - exp(-4 * x[2] * t))", "200 * (1 - exp(-2 * t))", 0.5},
        /* The start is many decades too small. */
        {"1, 1", 20, "x[1] + x[2] * t", "3e22 + 5e19 * t", 5e19},
        /* The normal equations lose every digit. */
        {"1, 1, 1, 1", 40, "x[1] + (t + 900) * (x[2] + (t + 900) * (x[3] + (t + 900) * x[4]))",
         "t^3", 3 * 900 * 900},
        /* The derivative is not finite at a dose of 0. */
        {"1, 2, 0.5", 20, "x[1] / (1 + (t / x[2])^x[3])", "9 / (1 + (t / 1.5)^0.8)", 1.5},
        /* Every row has a form of its own. */
        {"1, 0.5", 40, "x[1] * x[2]^i + where(lt(x[1], 9 * t), x[1], x[2])",
         "2.1 * 0.8^i + (2.1 < 9 * t and 2.1 or 0.8)", 0.8},
        /* Jennrich and Sampson's J loses rank at the minimum. */
        {"0.3, 0.4", 10, "exp(i * x[1]) + exp(i * x[2])", "2 + 2 * i", 0.2578252},
    };
    for (size_t i = 0; i < SB_COUNT(fits); i++) {
        const ran *r = shell("solvebench solve %s",
                             fit_file(fits[i].start, fits[i].rows, fits[i].model, fits[i].truth));
        assert_exit(r, 0);
        assert_digits(r->out, 0, "x2", fits[i].x2, 1e-6);
    }
}

static void undetermined_unknowns_get_no_standard_errors(void **state)
{
    (void)state;
    need_backend("openmp");
    const ran *r =
        shell("solvebench solve %s", fit_file("1, 1", 8, "x[1] * x[2] * t", "3 * t + sin(i) / 9"));
    assert_string_equal(csv_cell(r->out, 0, "status"), "inconclusive");
    assert_contains(r->err, "may not determine every unknown");
    assert_near(csv_number(r->out, 0, "x1") * csv_number(r->out, 0, "x2"), 3, 0.1);
    assert_string_equal(csv_cell(r->out, 0, "se1"), "nan");
}

/* With readings of 0, the squares underflow long before the residuals do. */
static void a_blank_is_never_falsely_claimed(void **state)
{
    const char *backend = *state;
    need_backend(backend);
    const char *solve = text_of("solvebench solve --backend %s", backend);
    const ran *r = shell("%s %s", solve, fit_file("1", 5, "exp(-x[1] * i)", "0"));
    assert_string_not_equal(csv_cell(r->out, 0, "status"), "ok");
    r = shell("%s %s", solve, fit_file("0.7, 1.3", 9, "x[1] * sin(i) + x[2] * exp(-t)", "0"));
    assert_int_equal(csv_rows(r->out), 1);
    assert_near(csv_number(r->out, 0, "x1"), 0, 1e-100);
    if (strcmp(backend, "openmp") == 0)
        assert_string_equal(csv_cell(r->out, 0, "status"), "ok");
}

/* The nominal item has no noise, so the fit finds what was simulated. */
static void the_built_in_fits_are_solved(void **state)
{
    const char *backend = *state;
    need_backend(backend);
    const char *out = shell("solvebench solve gaussian-spot --backend %s", backend)->out;
    assert_digits(out, 0, "x1", 500, 1e-9);
    assert_digits(out, 0, "x4", 1.05, 1e-9);
    const char *results = folder_text(
        run_folder(0, "gaussian-spot dose-response --backend %s --size 1031 " QUICKLY, backend),
        "results.csv");
    assert_int_equal(count_passes(results, NULL), 2);
}

static void a_method_that_does_not_fit_is_unsupported(void **state)
{
    (void)state;
    need_backend("minpack");
    const char *results = folder_text(
        run_folder(0, "dose-response --backend minpack --method hybrj,lmder --size 9 " QUICKLY),
        "results.csv");
    assert_string_equal(csv_cell(results, 0, "status"), "unsupported");
    assert_string_equal(csv_cell(results, 1, "status"), "pass");
}

static void mistakes_are_named(void **state)
{
    (void)state;
    static const char *const mistakes[][2] = {
        {"start = { 1 }", "add goal = \"least-squares\""},
        {"start = { 1 }, goal = 'fit'", "goal must be \"root\" or \"least-squares\""},
        {"start = { 1, 2, 3 }, goal = 'least-squares'", "at least as many residuals, not 2"},
        {"start = { 1, 2 }, parameters = { y1 = 0 }, simulate = { y2 = 1 }",
         "no parameter named 'y2'"},
    };
    for (size_t i = 0; i < SB_COUNT(mistakes); i++) {
        const char *text =
            text_of("return nonlinear { %s, residual = function(x) return { x[1], 1 } end }",
                    mistakes[i][0]);
        const ran *r = shell("solvebench solve %s", scratch_file("mistake.lua", text));
        assert_exit(r, 2);
        assert_contains(r->err, "mistake.lua:1: ");
        assert_contains(r->err, mistakes[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON(a_decay_is_fitted_in_any_units, "openmp"),
        ON(a_decay_is_fitted_in_any_units, "opencl"),
        ON(a_decay_is_fitted_in_any_units, "minpack"),
        cmocka_unit_test(a_long_line_has_its_standard_errors),
        cmocka_unit_test(awkward_fits_are_solved),
        cmocka_unit_test(undetermined_unknowns_get_no_standard_errors),
        ON(a_blank_is_never_falsely_claimed, "openmp"),
        ON(a_blank_is_never_falsely_claimed, "minpack"),
        ON(the_built_in_fits_are_solved, "openmp"),
        ON(the_built_in_fits_are_solved, "minpack"),
        cmocka_unit_test(a_method_that_does_not_fit_is_unsupported),
        cmocka_unit_test(mistakes_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
