/* The methods only reorder work, and their lane utilisation follows from the counts. */
#include "support/support.h"

#define BRIEFLY "--samples 1 --no-roofline"

static void methods_agree_on(const char *arguments)
{
    static const char *const others[] = {"flat", "sorted", "sorted -P fit=quadratic", "oracle",
                                         "queue"};
    const ran *nested = shell("solvebench solve %s --method nested", arguments);
    assert_true(nested->status <= 1 && csv_rows(nested->out) > 0);
    for (size_t i = 0; i < SB_COUNT(others); i++) {
        const ran *other = shell("solvebench solve %s --method %s", arguments, others[i]);
        assert_exit(other, nested->status);
        assert_true(strcmp(other->out, nested->out) == 0);
    }
}

static void methods_agree_to_the_last_bit(G_GNUC_UNUSED void **state)
{
    need_backend("openmp");
    methods_agree_on("infusion --size 301 --seed 5 -P verify=1");
    methods_agree_on("infusion --size 301 -P max_steps=100 -P verify=1");
    methods_agree_on("pulses --size 301 -P stepper=vern9 -P verify=1");
    methods_agree_on("forced-stiff --size 270 -P stepper=rodas3 -P verify=1");
    methods_agree_on("forced-stiff --size 270 --precision f32 -P verify=1");
}

static void methods_agree_on_opencl(G_GNUC_UNUSED void **state)
{
    need_backend("opencl");
    methods_agree_on("infusion --size 301 --backend opencl -P verify=1");
}

static void narrow_vectors_solve_too(G_GNUC_UNUSED void **state)
{
    need_backend("openmp");
    const char *folder = run_folder(0, "infusion --backend openmp --size 77 --method nested,queue "
                                       "-P lanes=1,2 -P vectors=1,2 " BRIEFLY);
    const char *results = folder_text(folder, "results.csv");
    assert_int_equal(csv_rows(results), 8);
    for (size_t row = 0; row < 8; row++)
        assert_string_equal(csv_cell(results, row, "status"), "pass");
}

/* With a fixed step of 1, the attempts are the gaps between the stops: 1 and 5, 4 and 1, and 2 and
 * 1. In groups of two, nested makes 4 + 5 and 3 passes, and flat 6 and 3. The queue gives the third
 * task to the lane that is free after 5. */
static void utilisation_follows_its_definition(G_GNUC_UNUSED void **state)
{
    need_backend("openmp");
    const char *model = scratch_file(
        "gaps.lua",
        "return ode { parameters = { a = 1, b = 2 }, start = { 0 }, fixed_step = 1,\n"
        "rhs = function() return { 1 } end, observe = function(p) return { p.a, p.b } end }");
    const char *folder = run_folder(
        0, "%s --inputs %s --backend openmp --method all -P lanes=2 -P threads=1 " BRIEFLY, model,
        scratch_file("rows.csv", "a,b\n1,6\n4,5\n2,3\n"));
    assert_near(folder_metric(folder, "/flat/", "attempts"), 14, 0);
    assert_near(folder_metric(folder, "/flat/", "group_width"), 2, 0);
    assert_near(folder_metric(folder, "/nested/", "lane_utilisation"), 14.0 / 24, 1e-12);
    assert_near(folder_metric(folder, "/flat/", "lane_utilisation"), 14.0 / 18, 1e-12);
    assert_near(folder_metric(folder, "/queue/", "lane_utilisation"), 14.0 / 16, 1e-12);
    assert_near(folder_metric(folder, "/flat/", "predicted_saving"), 1 - 18.0 / 24, 1e-12);
    assert_true(folder_metric(folder, "/flat/", "measured_saving") < 1);
    assert_near(folder_metric(folder, "/oracle/", "bound"), 1, 0);
}

/* The figures come from a separate simulation, with other draws, of 4096 tasks in groups of 32. */
static void divergence_is_as_simulated(G_GNUC_UNUSED void **state)
{
    need_backend("openmp");
    static const struct {
        const char *part, *metric;
        double value;
    } expected[] = {
        {"/nested/", "lane_utilisation", 0.25},      {"/flat/", "lane_utilisation", 0.58},
        {"fit=linear", "lane_utilisation", 0.95},    {"fit=linear", "r_squared", 0.89},
        {"fit=quadratic", "lane_utilisation", 0.97}, {"fit=quadratic", "r_squared", 0.99},
        {"/oracle/", "lane_utilisation", 1},         {"/queue/", "lane_utilisation", 0.97},
    };
    const char *folder =
        run_folder(0, "kepler --backend openmp --method all --size 4096 -P lanes=1 "
                      "-P stepper=dopri5 -P fit=linear,quadratic -P verify=8 " BRIEFLY);
    assert_near(folder_metric(folder, "/flat/", "group_width"), 32, 0);
    assert_near(folder_metric(folder, "/flat/", "lock_step"), 0, 0);
    for (size_t i = 0; i < SB_COUNT(expected); i++)
        assert_near(folder_metric(folder, expected[i].part, expected[i].metric), expected[i].value,
                    0.04);
    assert_true(folder_metric(folder, "/sorted/", "pilot_s") > 0);
}

static void single_precision_records_its_tolerances(G_GNUC_UNUSED void **state)
{
    need_backend("openmp");
    const char *folder =
        run_folder(0, "lorenz-shuffled --backend openmp --precision f32 --size 100 " BRIEFLY);
    assert_string_equal(csv_cell(folder_text(folder, "results.csv"), 0, "status"), "pass");
    assert_near(folder_metric(folder, "f32", "rtol"), 1e-4, 0);
    assert_near(folder_metric(folder, "f32", "atol"), 1e-4, 1e-15);
}

static void gsl_conforms(G_GNUC_UNUSED void **state)
{
    need_backend("gsl");
    assert_exit(shell("solvebench check ode --backend gsl --method rkck,msbdf"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(methods_agree_to_the_last_bit),
        cmocka_unit_test(methods_agree_on_opencl),
        cmocka_unit_test(narrow_vectors_solve_too),
        cmocka_unit_test(utilisation_follows_its_definition),
        cmocka_unit_test(divergence_is_as_simulated),
        cmocka_unit_test(single_precision_records_its_tolerances),
        cmocka_unit_test(gsl_conforms),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
