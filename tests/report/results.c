/* Reading run folders, and pairing their cases with baselines. */
#include "made-up.h"
#include "report/query.h"

#define HEADER "machine,case,family,problem,method,backend,precision,size,options,status,time_s"

static void an_interrupted_run_keeps_its_whole_cases(void **state)
{
    (void)state;
    const char *folder = scratch_path("run");
    write_in(folder, "results.csv", HEADER ",later\nm,a,f,p,x,b,f64,8,,pass,0.5,new\nm,b,f,p,y");
    write_in(folder, "samples.csv", "machine,case,round,time_s\nm,a,1,0.4\nm,a,2,0.6\nm,b,1,1e-");
    g_autoptr(sb_results) results = read_runs(folder, NULL);
    assert_int_equal(results->cases->len, 1);
    const sb_result *kept = sb_run_case(results->runs->pdata[0], "a");
    assert_int_equal(kept->samples->len, 2);
    assert_near(kept->time_s, 0.5, 0);
    assert_true(isnan(kept->total_s));
}

static void a_run_from_a_spreadsheet_reads_the_same(void **state)
{
    (void)state;
    const char *folder = scratch_path("run");
    write_in(folder, "results.csv",
             "\xEF\xBB\xBFTuesday;;\r\n;;\r\nTime_s;STATUS;Machine;Case;Family;Problem;Method;"
             "Backend;Precision;Size;Options\r\n1,5E-03;Pass;m;a;f;p;x;b;f64;1024;\"k=1;n=2\"\r\n");
    write_in(folder, "machine.csv", "machine;key;value\r\nm;format;1\r\nm;backend.b.rate;2,5E+09");
    g_autoptr(sb_results) results = read_runs(folder, NULL);
    const sb_result *result = results->cases->pdata[0];
    assert_near(result->time_s, 1.5e-3, 0);
    assert_string_equal(result->options, "k=1;n=2");
    assert_near(sb_fact_number(sb_run_backend_fact(result->run, "b", "rate")), 2.5e9, 0);
}

static void bad_runs_are_refused(void **state)
{
    (void)state;
    static const char *const faults[][3] = {
        {"machine.csv", "machine,key,value\nm,format,2\n", "machine.csv:2: the run is in format 2"},
        {"metrics.csv", "machine,case,name,value\n", "it has no results.csv"},
        {"results.csv", "machine,case\n", "no column 'family'"},
        {"results.csv", HEADER "\nm,a,f,p,x,b,f64,8,,fine,1\n", "'fine' is not a status"},
        {"results.csv", HEADER "\nm,a,f,p,x,b,f64,8,,pass,soon\n", "results.csv:2:11: time_s"},
        {"results.csv", HEADER "\nm,a,f,p,x,b,f64,8,,pass,1\nm,a,f,p,x,b,f64,8,,pass,2\n",
         "results.csv:3: a second row"},
    };
    for (size_t i = 0; i < SB_COUNT(faults); i++) {
        const char *folder = scratch_path("run");
        write_in(folder, faults[i][0], faults[i][1]);
        sb_results *results = NULL;
        sb_error err;
        assert_int_equal(sb_results_read((const char *[]){folder, NULL}, &results, &err),
                         SB_ERR_INPUT);
        assert_contains(err.message, faults[i][2]);
    }
}

static void only_a_repeated_run_gets_a_label_of_its_own(void **state)
{
    (void)state;
    const char *first = make_up(scratch_path("a"), "m", ROWS(ROW("f/p/x/openmp/f64/8/", 1)));
    const char *shard = make_up(scratch_path("b"), "m", ROWS(ROW("f/q/x/openmp/f64/8/", 1)));
    const char *again = make_up(scratch_path("c"), "m", ROWS(ROW("f/p/x/openmp/f64/8/", 2)));
    g_autoptr(sb_results) shards = read_runs(first, shard);
    g_autoptr(sb_results) twice = read_runs(first, again);
    assert_string_equal(((sb_run *)shards->runs->pdata[1])->label, "m");
    assert_contains(((sb_run *)twice->runs->pdata[1])->label, again);
}

/* What the pattern gives for each row of the report's own pairing, joined by '|'. */
static const char *paired(const made_up *rows, const char *pattern)
{
    g_autoptr(sb_results) results = read_runs(make_up(scratch_path("run"), "m", rows), NULL);
    g_autoptr(GArray) found =
        sb_query_rows(results, &(sb_query){.cases = "peer=0",
                                           .baseline = "peer=1 | backend=openmp",
                                           .differ = "precision"});
    const char *text = "";
    for (guint i = 0; i < found->len; i++) {
        g_autofree char *filled = sb_fields_fill(sb_rows_at(found, i), pattern, NULL);
        text = text_of("%s%s%s", text, i > 0 ? "|" : "", filled);
    }
    return text;
}

static void a_speedup_has_its_interval_and_its_transfers(void **state)
{
    (void)state;
    assert_string_equal(
        paired(ROWS(ROW("f/p/x/cuda/f64/8/", 1), ROW("f/p/slow/gsl/f64/8/", 50),
                    ROW("f/p/fast/gsl/f64/8/", 11)),
               "{speedup} {speedup_lo} {speedup_hi} {total_speedup} {core_speedup}"),
        "11 9 13.4 6 44");
}

static void only_right_answers_rank(void **state)
{
    (void)state;
    assert_string_equal(
        paired(ROWS(ROW("f/p/a/cuda/f64/8/", 1, .status = "wrong"),
                    ROW("f/p/b/cuda/f64/8/", 1, .status = "inconclusive"),
                    ROW("f/p/c/cuda/f64/8/", 1, .status = "unsolved", .unsolved = 0.02),
                    ROW("f/p/d/cuda/f64/8/", 1, .metric = "bound", .value = 1),
                    ROW("f/p/e/cuda/f64/8/", 1, .status = "unsolved", .unsolved = 0.005),
                    ROW("f/p/y/gsl/f64/8/", 2, .status = "wrong"), ROW("f/p/z/gsl/f64/8/", 8)),
               "{method}:{time_s}:{speedup}"),
        "a::|b::|c::|d:1 s:|e:1 s:8");
}

static void a_baseline_did_the_same_work(void **state)
{
    (void)state;
    assert_string_equal(paired(ROWS(ROW("f/p/x/openmp/f64/8/n=2", 1), ROW("f/p/x/openmp/f64/9/", 1),
                                    ROW("f/q/x/openmp/f64/8/", 1), ROW("f/p/y/gsl/f64/8/", 8)),
                               "{speedup}"),
                        "||");
    assert_string_equal(
        paired(ROWS(ROW("f/p/hessian/openmp/f64/8/", 4), ROW("f/p/gradient/openmp/f64/8/", 1),
                    ROW("f/p/gradient/mpfi/f64/8/", 8)),
               "{speedup}"),
        "|8");
}

static void the_most_alike_baseline_is_taken(void **state)
{
    (void)state;
    assert_string_equal(
        paired(ROWS(ROW("f/p/x/openmp/f64/8/threads=1", 1), ROW("f/p/x/openmp/f64/8/", 1),
                    ROW("f/p/y/gsl/f64/8/threads=1", 8), ROW("f/p/y/gsl/f64/8/", 2),
                    ROW("f/p/y/gsl/f32/8/", 1)),
               "{speedup} {baseline.hardware}"),
        "8 1 CPU thread|2 4 CPU threads");
    assert_string_equal(paired(ROWS(ROW("f/p/x/openmp/f64/8/", 6), ROW("f/p/x/cuda/f32/8/", 2)),
                               "{speedup} {baseline.precision}"),
                        "|3 f64");
}

static void no_speedup_crosses_runs(void **state)
{
    (void)state;
    g_autoptr(sb_results) results =
        read_runs(make_up(scratch_path("a"), "m", ROWS(ROW("f/p/x/cuda/f64/8/", 1))),
                  make_up(scratch_path("b"), "m", ROWS(ROW("f/p/y/gsl/f64/8/", 9))));
    g_autoptr(GArray) rows =
        sb_query_rows(results, &(sb_query){.cases = "gpu=1", .baseline = "peer=1"});
    assert_null(sb_rows_at(rows, 0)->baseline);
}

static void the_largest_size_is_one_that_has_a_baseline(void **state)
{
    (void)state;
    g_autoptr(sb_results) results =
        read_runs(make_up(scratch_path("a"), "m",
                          ROWS(ROW("f/p/x/cuda/f64/4/", 1), ROW("f/p/x/cuda/f64/8/", 1),
                               ROW("f/p/x/cuda/f64/16/", 1), ROW("f/p/y/gsl/f64/4/", 9),
                               ROW("f/p/y/gsl/f64/8/", 9))),
                  NULL);
    g_autoptr(GArray) rows = sb_query_rows(
        results, &(sb_query){.cases = "gpu=1", .baseline = "peer=1", .largest = "{problem}"});
    assert_int_equal(rows->len, 1);
    assert_near(sb_rows_at(rows, 0)->result->size, 8, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_interrupted_run_keeps_its_whole_cases),
        cmocka_unit_test(a_run_from_a_spreadsheet_reads_the_same),
        cmocka_unit_test(bad_runs_are_refused),
        cmocka_unit_test(only_a_repeated_run_gets_a_label_of_its_own),
        cmocka_unit_test(a_speedup_has_its_interval_and_its_transfers),
        cmocka_unit_test(only_right_answers_rank),
        cmocka_unit_test(a_baseline_did_the_same_work),
        cmocka_unit_test(the_most_alike_baseline_is_taken),
        cmocka_unit_test(no_speedup_crosses_runs),
        cmocka_unit_test(the_largest_size_is_one_that_has_a_baseline),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
