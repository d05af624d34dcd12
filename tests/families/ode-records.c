/* Doses, infusions, lags and event tables, against the closed form of one compartment. */
#include "base/random.h"
#include "families/ode-bench.h"

#define DECAY                                                                                      \
    "parameters = { k = 0.1 }, start = { 0 }, rhs = function(t, y, p) return { -p.k * y[1] } end"

static const char *model_with(const char *fields)
{
    return scratch_file("model.lua", text_of("return ode { " DECAY ",\n%s }\n", fields));
}

/* What is left at time t of a dose given at `time`. */
static double left_of(double amount, double time, double duration, double k, double t)
{
    const double running = MIN(duration, t - time);
    if (t < time)
        return 0;
    if (duration == 0)
        return amount * exp(-k * (t - time));
    return -amount / duration / k * expm1(-k * running) * exp(-k * (t - time - running));
}

/* What `solve` would print, with the reference in a backend's place. */
static const char *printed(const char *fields, const char *table)
{
    g_autoptr(bench) b =
        bench_new(model_with(fields), table ? scratch_file("events.csv", table) : NULL, SB_F64, 1);
    answer_rightly(b, 1e-4);
    const sb_case spec = {.output_count = 3, .outputs = b->outputs};
    const char *path = scratch_path("answer.csv");
    FILE *out = fopen(path, "w");
    sb_error err;
    assert_int_equal(sb_ode_family.print(b->workload, &(sb_answer){.spec = &spec}, out, &err),
                     SB_OK);
    assert_int_equal(fclose(out), 0);
    return file_text(path);
}

static void assert_rows(const char *csv, size_t count, const double *expected)
{
    assert_int_equal(csv_rows(csv), count);
    for (size_t row = 0; row < count; row++)
        assert_near(csv_number(csv, row, "y1"), expected[row], 1e-7 * fabs(expected[row]));
}

#define ROWS(csv, ...)                                                                             \
    assert_rows(csv, sizeof((double[]){__VA_ARGS__}) / sizeof(double), (double[]){__VA_ARGS__})

static void a_table_reads_the_same_however_it_is_saved(G_GNUC_UNUSED void **state)
{
    static const char *const tables[] = {
        "#ID TIME AMT RATE II ADDL K\n1.0 0 100 50 . . .1\n1 1 . . . . .\n1.00 4 . . . . .\n"
        "2 0 200 . 12 1 .2\n2.0 13 . . . . .\n",
        "ID,TIME,AMT,RATE,EVID,CMT,II,ADDL,DV,MDV,K\n1,0,100,50,1,1,0,0,.,1,0.1\n1,1,.,.,0,1,.,.,"
        "47.1,0,0.1\n"
        "1,4,.,.,0,1,.,.,74.9,0,0.1\n2,0,200,0,1,1,12,1,.,1,0.2\n2,13,.,.,0,1,.,.,180,0,0.2\n",
        "Study "
        "12\r\n\r\nk;time;id;addl;ii;rate;amt;WT\r\n0,1;0;1;;;50;100;70\r\n;1;1;;;;;70\r\n;4;1;;;;;"
        "71\r\n"
        "0,2;0;2;1;12;;200;80\r\n0,2;13;2;;;;;80\r\n",
        "C,Id,Time,Amt,Rate,Ii,Addl,SS,Evid,k\n.,1,0,100,50,NA,NA,0,1,0.1\n.,2,0,200,NA,12,1,0,1,0."
        "2\n"
        ".,1,1,NA,NA,NA,NA,NA,0,0.1\nC,1,2,500,NA,NA,NA,0,1,0.1\n.,1,3,0,0,0,0,0,2,0.1\n"
        ".,1,4,0,0,0,0,0,0,0.1\n.,2,13,0,0,0,0,0,0,0.2\n",
    };
    for (size_t i = 0; i < SB_COUNT(tables); i++) {
        const char *out = printed("", tables[i]);
        ROWS(out, 47.5812910, 74.2053535, 178.600866);
        assert_string_equal(csv_cell(out, 2, "id"), "2");
        assert_string_equal(csv_cell(out, 2, "t"), "13");
    }
}

static void records_at_one_time_apply_in_order(G_GNUC_UNUSED void **state)
{
    ROWS(printed("", "ID,TIME,AMT\na,2,.\na,2,5\na,2,.\na,2,7\na,2,.\nb,1,9\nc,0,1\nc,0,.\n"), 0, 5,
         12, 1);
    /* A repeat follows the records of its time, though 0.7 + 0.1 is below 0.8. */
    ROWS(printed("", "ID,TIME,AMT,II,ADDL\n1,0.7,1,0.1,5\n1,0.8,.,.,.\n"), exp(-0.01));
    ROWS(printed("lag = { 0.1 }", "ID,TIME,AMT\n1,0.7,1\n1,0.8,.\n1,1.8,.\n"), 0, exp(-0.1));
}

static void a_subject_starts_at_t0_or_at_an_earlier_record(G_GNUC_UNUSED void **state)
{
    const char *out = printed("", "ID,TIME,Y1\n1,2,10\n2,-3,10\n2,2,10\n");
    ROWS(out, 10 * exp(-0.2), 10, 10 * exp(-0.5));
    assert_string_equal(csv_cell(out, 1, "t"), "-3");
    ROWS(printed("t0 = 1, doses = { { time = 1, state = 1, amount = 2 } }", "ID,TIME\n1,2\n"),
         2 * exp(-0.1));
}

static void infusions_overlap_and_lag(G_GNUC_UNUSED void **state)
{
    for (uint64_t seed = 0; seed < 20; seed++) {
        g_autoptr(GString) doses = g_string_new("");
        const double t0 = 100 * sb_random_normal(seed, 0, 0), lag = sb_random_unit(seed, 1, 0);
        double time = t0, expected[2] = {0};
        for (uint64_t i = 0; i < 8; i++) {
            const double amount = pow(1e3, sb_random_unit(seed, 2, i));
            const double duration =
                i % 3 == 2 ? 0 : 10 * pow(1e-6, sb_random_unit(seed, 3, i) * (double)(i % 2));
            time += sb_random_unit(seed, 4, i);
            g_string_append_printf(
                doses, "{ time = %a, state = 1, amount = %a, duration = %a, lag = %d },", time,
                amount, duration, i == 3);
            expected[0] += left_of(amount, time + lag + (i == 3), duration, 0.1, t0 + 4);
            expected[1] += left_of(amount, time + lag + (i == 3), duration, 0.1, t0 + 30);
        }
        assert_rows(printed(text_of("t0 = %a, observe = { %a, %a }, lag = function(p) return { %a "
                                    "} end, doses = { %s }",
                                    t0, t0 + 4, t0 + 30, lag, doses->str),
                            NULL),
                    2, expected);
    }
}

static const char *refusal(const char *fields, const char *table)
{
    g_autoptr(sb_options) options = sb_options_new();
    g_autoptr(sb_script) script = NULL;
    const char *path = model_with(fields);
    sb_error err;
    assert_int_equal(sb_families_load(path, options, &script, &err), SB_OK);
    const sb_source source = {.path = path,
                              .script = script,
                              .options = options,
                              .inputs = table ? scratch_file("events.csv", table) : NULL};
    sb_problem problem = {0};
    sb_status status = sb_ode_family.open(&source, &problem, &err);
    if (status == SB_OK) {
        const sb_request request = {.precision = SB_F64, .size = problem.sized ? problem.size : 1};
        sb_workload *workload = sb_workload_new(SB_F64, request.size);
        status = sb_ode_family.build(&problem, &request, workload, &err);
        sb_workload_free(workload);
        sb_ode_family.close(problem.state);
    }
    assert_int_equal(status, SB_ERR_INPUT);
    return text_of("%s", err.message);
}

static void what_is_not_supported_is_refused_by_name_and_line(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"ID,TIME,AMT,SS,II\n1,0,.,.,.\n1,0,5,1,12\n", "steady state"},
        {"ID,TIME,K\n1,0,0.1\n1,1,0.2\n", "k changes from 0.1 to 0.2 within ID 1"},
        {"ID,TIME,K\n1,0,0.1\n2,1,.\n", "k is blank in every row of ID 2"},
        {"ID,TIME,AMT,RATE\n1,0,.,.\n1,0,5,-2\n", "RATE is -2"},
        {"ID,TIME,AMT,RATE\n1,0,.,.\n1,0,.,3\n", "RATE with no AMT"},
        {"ID,TIME,AMT,DUR\n1,0,.,.\n1,0,5,2\n", "DUR is not supported"},
        {"ID,TIME,EVID,DOSE\n1,0,0,.\n1,0,1,5\n", "no column is named AMT"},
        {"ID,TIME,EVID\n1,0,0\n1,0,3\n", "EVID is 3"},
        {"ID,TIME,EVID,AMT\n1,0,0,0\n1,0,0,5\n", "EVID is 0, but"},
        {"ID,TIME,AMT,CMT\n1,0,.,7\n1,0,5,2\n", "CMT is 2"},
        {"ID,TIME,AMT,ADDL\n1,0,.,.\n1,0,5,2\n", "ADDL needs a positive II"},
        {"ID,TIME,DATE\n1,0,.\n1,0,12/03\n", "DATE"},
        {"ID,TIME\n1,2\n1,1\n", "TIME goes back"},
        {"ID,TIME\n1,2\n.,3\n", "ID is blank"},
        {"ID,TIME\n1,2\n1,08:30\n", "08:30"},
        {"ID,TIME,AMT,II,ADDL\n0,0,.,.,.\n1,0,5,1e-9,2000000000\n1,1,.,.,.\n", "ADDL on line 3"},
    };
    for (size_t i = 0; i < SB_COUNT(cases); i++) {
        const char *message = refusal("", cases[i][0]);
        assert_contains(message, "events.csv:3");
        assert_contains(message, cases[i][1]);
    }
    assert_contains(refusal("", "ID,k\n1,2\n"), "TIME");
    assert_contains(refusal("t0 = 5", "ID,TIME\n7,2\n"),
                    "events.csv:2: ID 7: TIME is 2, which is before");
}

static void bad_schedules_name_the_field(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"", "observe"},
        {"observe = { -5, -1 }", "backward from t0"},
        {"observe = { 1, -1 }", "observe[1]"},
        {"observe = { 1 }, t0 = 1 / 0", "t0 must be finite"},
        {"observe = { -1 }, doses = { { time = 0, state = 1, amount = 1 } }", "backward"},
        {"observe = { 1 }, doses = { { time = 0, state = 1, amount = 1, duration = -1 } }",
         "doses[1].duration"},
        {"observe = { 1 }, lag = { -1 }", "lag[1]"},
        {"observe = { 1 }, lag = { 0, 1 }", "lag has the key '2'"},
        {"observe = { 1 }, lag = 2", "lag must be a table"},
        {"observe = { 1 }, max_step = 1e-9", "max_step = 1e-09"},
        {"observe = { 1 }, rhs = function(t, y) return { y[1] % 2 } end", "not on a state"},
        {"observe = { 1 }, max_steps = 99, rhs = function(t) return { t % 1e-9 } end",
         "switches more often"},
    };
    for (size_t i = 0; i < SB_COUNT(cases); i++) {
        const char *message = refusal(cases[i][0], NULL);
        assert_contains(message, "model.lua:");
        assert_contains(message, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_reads_the_same_however_it_is_saved),
        cmocka_unit_test(records_at_one_time_apply_in_order),
        cmocka_unit_test(a_subject_starts_at_t0_or_at_an_earlier_record),
        cmocka_unit_test(infusions_overlap_and_lag),
        cmocka_unit_test(what_is_not_supported_is_refused_by_name_and_line),
        cmocka_unit_test(bad_schedules_name_the_field),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
