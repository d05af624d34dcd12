/* The ode family as users run it, against published values and closed forms. */
#include "families/ode-reference.h"

static const char *model_file(const char *fields)
{
    return scratch_file("model.lua", text_of("return ode {\n%s\n}\n", fields));
}

static const char *solved(const char *fields, const char *flags, int status)
{
    const ran *result = shell("solvebench solve %s %s", model_file(fields), flags);
    assert_exit(result, status);
    return result->out;
}

static const char *meets_the_reference(const ode_model *model, const char *flags)
{
    const ode_truth truth = ode_truth_of(model);
    const ran *result =
        shell("solvebench solve %s --inputs %s %s", model->name, truth.inputs, flags);
    assert_exit(result, 0);
    assert_int_equal(csv_rows(result->out), 2 * truth.rows);
    for (size_t row = 0; row < 2 * truth.rows; row++) {
        assert_near(csv_number(result->out, row, "t"), truth.t[row], 0);
        for (size_t j = 0; j < model->states; j++)
            assert_near(csv_number(result->out, row, text_of("y%zu", j + 1)),
                        truth.y[row * model->states + j],
                        model->limit * ode_unit(model, &truth, row, j));
    }
    return result->out;
}

/* The counts come from a separate implementation, with an exact power. Ours takes each step within
 * 1% of that one's, and which attempts are rejected turns on their last digits. */
static void every_model_meets_the_reference(G_GNUC_UNUSED void **state)
{
    need_backend("openmp");
    for (const ode_model *model = ode_models; model < ode_models + SB_COUNT(ode_models); model++) {
        const char *stepper = model->stiff ? "-P stepper=rodas3" : "-P stepper=dopri5";
        const char *out = meets_the_reference(model, stepper);
        assert_near(csv_number(out, 0, "steps"), model->nominal_attempts,
                    0.02 * model->nominal_attempts);
        out = meets_the_reference(model, "");
        const ran *nominal = shell("solvebench solve %s", model->name);
        assert_true(g_str_has_prefix(out, nominal->out) && csv_rows(nominal->out) > 0);
    }
}

static void opencl_meets_the_reference(G_GNUC_UNUSED void **state)
{
    need_backend("opencl");
    meets_the_reference(&ode_models[1], "--backend opencl");
    meets_the_reference(&ode_models[7], "--backend opencl");
}

static void gsl_meets_the_reference(G_GNUC_UNUSED void **state)
{
    need_backend("gsl");
    meets_the_reference(&ode_models[1], "--backend gsl --method rkck");
    meets_the_reference(&ode_models[2], "--backend gsl --method msbdf");
    meets_the_reference(&ode_models[5], "--backend gsl --method rk8pd");
    meets_the_reference(&ode_models[6], "--backend gsl");
    const ran *result = shell("solvebench solve robertson --backend gsl --method rkck");
    assert_exit(result, 2);
    assert_contains(result->err, "stiff");
}

#define DECAY "rhs = function(t, y) return { -y[1] } end, "
#define CHAIN                                                                                      \
    "start = { 100, 0 }, observe = { 5.5 }, "                                                      \
    "rhs = function(t, y) return { -1.5 * y[1], 1.5 * y[1] - y[2] } end"

typedef struct edge {
    const char *fields;
    size_t row;
    double t, y1, y2; /* y2 is 0 where there is none. */
} edge;

/* Most of these are faults that have been reported against other solvers. */
static const edge edges[] = {
    /* A first step longer than the whole interval. */
    {"start = { 1, 1 }, observe = { 0.01 }, first_step = 0.1, "
     "rhs = function(t, y) return { -y[1], -100 * y[2] } end",
     0, 0.01, 0.99004983, 0.36787944},
    /* A fixed step that does not divide it. */
    {"start = { 0 }, observe = { 1 }, fixed_step = 0.3, rhs = function() return { 1 } end", 0, 1, 1,
     0},
#define DAILY                                                                                      \
    DECAY                                                                                          \
    "start = { 10 }, observe = { 1, 25, 49 }, doses = { { time = 0, state = 1, amount = 10 },"     \
    "{ time = 24, state = 1, amount = 10 }, { time = 48, state = 1, amount = 10 } }"
    {DAILY, 0, 1, 20 / G_E, 0},
    {DAILY, 1, 25, 3.6787944, 0},
    {DAILY, 2, 49, 3.6787944, 0},
/* An observation at a dose's time comes before it. */
#define TIE                                                                                        \
    DECAY "start = { 10 }, observe = { 4, 5 }, doses = { { time = 4, state = 1, amount = 10 } }"
    {TIE, 0, 4, 0.18315639, 0},
    {TIE, 1, 5, 3.74617388, 0},
    {CHAIN, 0, 5.5, 0.02612586, 1.14765386},
    /* No error at all, and two events at the end. */
    {"start = { 0.5, 0.5 }, observe = { 1000 }, doses = { { time = 1000, state = 1, amount = 0 } "
     "}, "
     "rhs = function(t, y) return { y[2] - y[1], 0 } end",
     0, 1000, 0.5, 0.5},
    /* The first attempt gives NaN. */
    {"start = { 1 }, observe = { 1.9 }, first_step = 10, rtol = 1e-8, "
     "rhs = function(t, y) return { -sqrt(y[1]) } end",
     0, 1.9, 0.0025, 0},
/* An observation at the start, repeated ones, and several doses at one time. */
#define CROWD                                                                                      \
    "start = { 1, 2 }, observe = { 0, 1, 1, 2 }, rhs = function(t, y) return { 0, t } end, "       \
    "doses = { { time = 0, state = 2, amount = 1 }, { time = 1, state = 2, amount = 4 }, "         \
    "{ time = 1, state = 1, amount = 8 }, { time = 1, state = 2, amount = 16 } }"
    {CROWD, 0, 0, 1, 2},
    {CROWD, 2, 1, 1, 3.5},
    {CROWD, 3, 2, 9, 25},
    /* An infusion that stops between observations. */
    {"start = { 0 }, observe = { 3 }, rtol = 1e-8, "
     "rhs = function(t, y) return { where(lt(t, 1.3), 1, 0) - y[1] } end",
     0, 3, 0.13289645568, 0},
    /* Prothero and Robinson's problem, whose solution is 1 + sin t. */
    {"start = { 1 }, observe = { 2 }, stiff = true, "
     "rhs = function(t, y) return { cos(t) - 1e6 * (y[1] - 1 - sin(t)) } end",
     0, 2, 1.9092974268, 0},
};

static void check_edges(const char *flags)
{
    const char *out = NULL;
    for (const edge *e = edges; e < edges + SB_COUNT(edges); e++) {
        if (e == edges || strcmp(e->fields, e[-1].fields) != 0)
            out = solved(e->fields, flags, 0);
        assert_string_equal(csv_cell(out, e->row, "status"), "ok");
        assert_near(csv_number(out, e->row, "t"), e->t, 0);
        assert_near(csv_number(out, e->row, "y1"), e->y1, 1e-5 * e->y1);
        if (e->y2 != 0)
            assert_near(csv_number(out, e->row, "y2"), e->y2, 1e-5 * e->y2);
    }
}

static void edge_cases(G_GNUC_UNUSED void **state)
{
    need_backend("openmp");
    check_edges("");
}

static void edge_cases_on_gsl(G_GNUC_UNUSED void **state)
{
    need_backend("gsl");
    check_edges("--backend gsl");
}

static void fixed_steps_do_not_drift(G_GNUC_UNUSED void **state)
{
    need_backend("openmp");
    const char *clock = "start = { 0 }, observe = { 1 }, rhs = function() return { 1 } end";
    assert_near(csv_number(solved(clock, "-P fixed_step=0.1", 0), 0, "steps"), 10, 0);
    const char *out = solved(clock, "-P fixed_step=0.001 --precision f32", 0);
    assert_near(csv_number(out, 0, "steps"), 1000, 0);
    assert_near(csv_number(out, 0, "t"), 1, 0);
}

static void a_failure_says_why_and_harms_no_other(G_GNUC_UNUSED void **state)
{
    need_backend("openmp");
    const char *out = solved(CHAIN, "-P max_steps=1", 1);
    assert_string_equal(csv_cell(out, 0, "status"), "max_steps");
    assert_string_equal(csv_cell(out, 0, "steps"), "1");
    assert_string_equal(csv_cell(out, 0, "y1"), "nan");

    const char *square =
        "start = { 1 }, observe = { 0.5, 2 }, rhs = function(t, y) return { y[1]^2 } end";
    const char *rows = scratch_file("rows.csv", "id,y1\nfine,-1\nblows up,1\nbroken,nan\n");
    out = solved(square, text_of("--inputs %s", rows), 1);
    assert_string_equal(csv_cell(out, 2, "id"), "blows up");
    assert_string_equal(csv_cell(out, 2, "status"), "step_underflow");
    assert_near(csv_number(out, 2, "y1"), 2, 1e-5);
    assert_string_equal(csv_cell(out, 3, "y1"), "nan");
    assert_string_equal(csv_cell(out, 4, "status"), "not_finite");
    const char *alone = scratch_file("rows.csv", "id,y1\nfine,-1\n");
    assert_true(g_str_has_prefix(out, solved(square, text_of("--inputs %s", alone), 0)));
    assert_near(csv_number(out, 1, "y1"), -1.0 / 3, 1e-5);
}

/* Heat flow along a rod, from its slowest mode: the loops over the states are not unrolled. */
static void large_models_are_solved(G_GNUC_UNUSED void **state)
{
    need_backend("openmp");
    const char *rod = scratch_file(
        "rod.lua",
        "local n, start = 40, {}\n"
        "for i = 1, n do start[i] = sin(pi * i / (n + 1)) end\n"
        "return ode { start = start, observe = { 100 }, stiff = option('stiff', 0) == 1,\n"
        "  rhs = function(t, y) local f = {}\n"
        "    for i = 1, n do f[i] = (i > 1 and y[i - 1] or 0) - 2 * y[i] + (i < n and y[i + 1] or "
        "0) end\n"
        "    return f end }\n");
    const double expected = sin(G_PI * 20 / 41) * exp(-200 * (1 - cos(G_PI / 41)));
    for (int stiff = 0; stiff < 2; stiff++) {
        const ran *result = shell("solvebench solve %s -P stiff=%d", rod, stiff);
        assert_exit(result, 0);
        assert_near(csv_number(result->out, 0, "y20"), expected, 1e-5);
    }
}

/* Whatever depends on the parameters alone is computed apart, comparisons included. */
static void parameters_may_steer_branches(G_GNUC_UNUSED void **state)
{
    need_backend("openmp");
    const char *out = solved(
        "parameters = { a = 1, b = 4 }, start = { 1, 0 }, observe = { 1 }, rhs = function(t, y, "
        "p)\n"
        "return { where(lt(p.a, 2), -y[1] / p.b, y[1] / 2), where(lt(p.b, p.a), p.a, p.b)^2 } end",
        text_of("--inputs %s", scratch_file("rows.csv", "a\n1\n5\n")), 0);
    assert_near(csv_number(out, 0, "y1"), exp(-0.25), 1e-5);
    assert_near(csv_number(out, 0, "y2"), 16, 1e-9);
    assert_near(csv_number(out, 1, "y1"), exp(0.5), 1e-5);
    assert_near(csv_number(out, 1, "y2"), 25, 1e-9);
}

static void bad_files_name_the_field(G_GNUC_UNUSED void **state)
{
    need_backend("openmp");
    static const char *const cases[][2] = {
        {"observe = { 2, 1 }", "observe must be sorted"},
        {"observe = { -1, 1 }", "observe[1]"},
        {"observe = { 1, 1 / 0 }", "observe[2]"},
        {"observe = {}", "observe"},
        {"", "observe"},
        {"observe = { 1 }, doses = { { time = -1, state = 1, amount = 1 } }", "doses[1]"},
        {"observe = { 1 }, doses = { { time = 0, state = 2, amount = 1 } }", "doses[1] goes into"},
        {"observe = { 1 }, doses = { { time = 0, state = 0, amount = 1 } }", "doses[1] goes into"},
        {"observe = { 1 }, doses = { { time = 2, state = 1, amount = 1 }, "
         "{ time = 1, state = 1, amount = 1 } }",
         "doses must be sorted"},
        {"observe = { 1 }, rtol = 0", "rtol"},
        {"observe = { 1 }, atol = -1e-9", "atol"},
        {"observe = { 1 }, fixed_step = 0", "fixed_step"},
        {"observe = { 1 }, max_steps = 2.5", "max_steps"},
        {"observe = { 1 }, stiff = 'yes'", "stiff"},
    };
    for (size_t i = 0; i < SB_COUNT(cases); i++) {
        const ran *result = shell("solvebench solve %s",
                                  model_file(text_of(DECAY "start = { 1 }, %s", cases[i][0])));
        assert_exit(result, 2);
        assert_contains(result->err, "model.lua:");
        assert_contains(result->err, cases[i][1]);
    }
    assert_exit(shell("solvebench solve vdp -P rtol=0"), 2);

    const char *file = model_file(
        DECAY
        "start = { 1 }, parameters = { last = 2 }, observe = function(p) return { 1, p.last } end");
    const ran *result =
        shell("solvebench solve %s --inputs %s", file, scratch_file("rows.csv", "last\n3\n0.5\n"));
    assert_exit(result, 2);
    assert_contains(result->err, "rows.csv:3");
    assert_contains(result->err, "observe must be sorted");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_model_meets_the_reference),
        cmocka_unit_test(opencl_meets_the_reference),
        cmocka_unit_test(gsl_meets_the_reference),
        cmocka_unit_test(edge_cases),
        cmocka_unit_test(edge_cases_on_gsl),
        cmocka_unit_test(fixed_steps_do_not_drift),
        cmocka_unit_test(a_failure_says_why_and_harms_no_other),
        cmocka_unit_test(large_models_are_solved),
        cmocka_unit_test(parameters_may_steer_branches),
        cmocka_unit_test(bad_files_name_the_field),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
