/* Models that trap a step-size controller or an implicit method, solved as users solve them. */
#include "support/support.h"

typedef struct hazard {
    const char *fields;
    size_t row;
    const char *column;
    double value;
} hazard;

#define TANK                                                                                       \
    "observe = { 1, 10 }, stiff = true, rhs = function(t, y) return { 24 - 6 * sqrt(y[1]) } end"
#define PREY                                                                                       \
    "start = { 5, 0.8 }, observe = { -1, -5 }, "                                                   \
    "rhs = function(t, y) return { y[1] - y[1] * y[2], y[1] * y[2] - y[2] } end"

static const hazard hazards[] = {
    /* An infusion of half an hour in a day. */
    {"start = { 0, 0 }, observe = { 24 }, rhs = function(t, y)\n"
     "local r = where(ge(t, 5), where(lt(t, 5.5), 200, 0), 0)\n"
     "return { r - 2 * y[1], 2 * y[1] - 0.05 * y[2] } end",
     0, "y2", 40.1657256},
    /* The Jacobian is infinite, enormous or NaN where the right-hand side is finite. */
    {"start = { 0 }, " TANK, 0, "y1", 9.84501365},
    {"start = { 0 }, " TANK, 1, "y1", 15.9934883},
    {"start = { 1e-300 }, first_step = 1, " TANK, 0, "y1", 9.84501365},
    {"start = { 0, 0, 0, 0 }, observe = { 0.1, 1 }, stiff = true, rhs = function(t, y)\n"
     "local drag = 10 + 0.5 * sqrt(y[3]^2 + y[4]^2)\n"
     "return { y[3], y[4], -1000 * y[1] - drag * y[3], -9.81 - 1000 * y[2] - drag * y[4] } end",
     1, "y2", -0.00974798},
    {"start = { 0 }, observe = { 3 }, stiff = true, "
     "rhs = function(t, y) return { 1 / (1 + exp(1000 * (2 - t))) + sqrt(t) } end",
     0, "y1", 4.46410162},
    {"t0 = 1, start = { 1e6 }, observe = { 2 }, rhs = function(t, y) return { 1e50 / y[1] } end", 0,
     "y1", 1.41421356e25},
    {PREY, 0, "y2", 0.05575718},
    {PREY, 1, "y1", 0.05975254},
    {PREY, 1, "t", -5},
    {"start = { 10 }, observe = { 2 * pi }, stiff = true, "
     "rhs = function(t, y) return { 4 * abs(0.5 - (t - 0.25) % 1) - 1 } end",
     0, "y1", 10.1559828},
    /* Backward through a switch, with a stiff model that reads the time: y = t^2 / 2 above 1. */
    {"t0 = 3, start = { 4.5 }, observe = { -2 }, stiff = true, "
     "rhs = function(t, y) return { where(gt(t, 1), t + 1e4 * (y[1] - t^2 / 2), 1) } end",
     0, "y1", -2.5},
    /* Seconds since 1970. */
    {"t0 = 1.7e9, start = { 0 }, observe = { 1.7e9 + 600 }, "
     "rhs = function(t) return { where(lt(t % 60, 1), 1, 0) } end",
     0, "y1", 10},
};

static const char *model_file(const char *fields)
{
    return scratch_file("model.lua", text_of("return ode {\n%s\n}\n", fields));
}

static const char *verified(const char *fields, const char *flags)
{
    const ran *result = shell("solvebench solve %s %s", model_file(fields), flags);
    assert_exit(result, 0);
    assert_string_equal(result->err, "");
    return result->out;
}

static void check_hazards(const char *backend, size_t count)
{
    need_backend(backend);
    const char *out = NULL;
    for (const hazard *h = hazards; h < hazards + count; h++) {
        if (h == hazards || strcmp(h->fields, h[-1].fields) != 0)
            out = verified(h->fields, text_of("--backend %s", backend));
        assert_near(csv_number(out, h->row, h->column), h->value, 1e-5 * fabs(h->value));
    }
}

static void hazards_on_openmp(G_GNUC_UNUSED void **state)
{
    check_hazards("openmp", SB_COUNT(hazards));
}

static void hazards_on_opencl(G_GNUC_UNUSED void **state)
{
    check_hazards("opencl", 3);
}

static void hazards_on_gsl(G_GNUC_UNUSED void **state)
{
    check_hazards("gsl", SB_COUNT(hazards));
}

static void hazards_on_sundials(G_GNUC_UNUSED void **state)
{
    check_hazards("sundials", SB_COUNT(hazards));
}

/* With the other side's value at either end of a step, no step could be both long and exact. */
static void each_side_of_a_switch_has_its_own_value(G_GNUC_UNUSED void **state)
{
    need_backend("openmp");
    const char *fields =
        "parameters = { a = uniform(1, 2) }, start = { 0 }, observe = { 9 }, fixed_step = 100,\n"
        "rhs = function(t, y, p) return { where(le(t / p.a, 1), 1, where(lt(t * t, 10), 10, 100)) "
        "} end";
    for (int single = 0; single < 2; single++) {
        const char *out = verified(fields, text_of("--size 50 -P print=parameters --precision %s",
                                                   single ? "f32" : "f64"));
        for (size_t row = 0; row < 50; row++) {
            const double a = csv_number(out, row, "a"),
                         exact = a + 10 * (sqrt(10) - a) + 100 * (9 - sqrt(10));
            assert_near(csv_number(out, row, "y1"), exact, (single ? 1e-6 : 1e-14) * exact);
            assert_near(csv_number(out, row, "steps"), 3, 0);
        }
    }
}

static void max_step_cures_a_missed_pulse(G_GNUC_UNUSED void **state)
{
    need_backend("openmp");
    const char *fields = "start = { 0 }, observe = { 100 }, rhs = function(t) return { exp(-((t - "
                         "37) / 0.01)^2) } end";
    const ran *missed = shell("solvebench solve %s", model_file(fields));
    assert_exit(missed, 1);
    assert_contains(missed->err, "wrong");
    assert_contains(missed->err, "set max_step");
    assert_near(csv_number(verified(fields, "-P max_step=0.02"), 0, "y1"), 0.01 * sqrt(G_PI), 1e-7);
}

/* f32 has no time between the two ends of this pulse. */
static void a_pulse_that_f32_loses_does_not_pass(G_GNUC_UNUSED void **state)
{
    need_backend("openmp");
    const char *model = model_file("start = { 0 }, observe = { 2000 }, "
                                   "doses = { { time = 1000, state = 1, amount = 1, duration = "
                                   "1e-6 } }, rhs = function() return { 0 } end");
    const ran *result = shell("solvebench solve %s --precision f32", model);
    assert_exit(result, 1);
    assert_contains(result->err, "wrong");
}

static void a_coarse_point_of_a_sweep_keeps_its_time_and_error(G_GNUC_UNUSED void **state)
{
    need_backend("openmp");
#define SWEEP "lorenz --backend openmp --size 16 --samples 1 --no-roofline "
    const char *folder = run_folder(0, SWEEP "-P fixed_step=0.02,0.001");
    const char *results = folder_text(folder, "results.csv");
    assert_string_equal(csv_cell(results, 0, "status"), "inconclusive");
    assert_true(csv_number(results, 0, "time_s") > 0);
    assert_string_equal(csv_cell(results, 1, "status"), "pass");
    const double coarse = folder_metric(folder, "0.02", "relative_error");
    assert_near(log(coarse / folder_metric(folder, "0.001", "relative_error")) / log(20), 5, 0.5);
    assert_string_equal(
        csv_cell(folder_text(run_folder(1, SWEEP "-P fixed_step=0.02"), "results.csv"), 0,
                 "status"),
        "wrong");

    folder = run_folder(0, SWEEP "-P rtol=1e-3,1e-11 -P atol=follow");
    assert_near(folder_metric(folder, "rtol=1e-11", "atol"), 1e-11, 1e-20);
    assert_near(log10(folder_metric(folder, "rtol=1e-3", "relative_error")), -3, 1.5);
    assert_near(log10(folder_metric(folder, "rtol=1e-11", "relative_error")), -12, 1.5);
}

static void many_subjects_are_solved_and_unused_columns_named(G_GNUC_UNUSED void **state)
{
    need_backend("openmp");
    g_autoptr(GString) table = g_string_new("ID,TIME,AMT,RATE,CMT,CL,SEX\n");
    for (int id = 1; id <= 100000; id++)
        g_string_append_printf(table, "%d,0,%d,%d,2,3,F\n%d,2,.,.,.,3,F\n", id, id, id, id);
    const ran *result = shell("solvebench solve dosing-records --inputs %s | sed -n '1p;$p'",
                              scratch_file("many.csv", table->str));
    assert_contains(result->err, "not used: 'SEX'");
    assert_string_equal(csv_cell(result->out, 0, "id"), "100000");
    assert_near(csv_number(result->out, 0, "y2"), -1e6 * expm1(-0.1) * exp(-0.1), 0.1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hazards_on_openmp),
        cmocka_unit_test(hazards_on_opencl),
        cmocka_unit_test(hazards_on_gsl),
        cmocka_unit_test(hazards_on_sundials),
        cmocka_unit_test(each_side_of_a_switch_has_its_own_value),
        cmocka_unit_test(max_step_cures_a_missed_pulse),
        cmocka_unit_test(a_pulse_that_f32_loses_does_not_pass),
        cmocka_unit_test(a_coarse_point_of_a_sweep_keeps_its_time_and_error),
        cmocka_unit_test(many_subjects_are_solved_and_unused_columns_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
