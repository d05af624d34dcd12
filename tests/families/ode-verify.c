/* The ode verifier: its integrator against published values, and its verdicts on forged answers. */
#include "families/ode-reference.h"
#include "families/ode/reference.h"

extern const sb_family sb_ode_family;

/* A workload, and an answer to it that starts as a plugin would find it. */
typedef struct bench {
    sb_options *options;
    sb_script *script;
    sb_problem problem;
    sb_workload *workload;
    sb_shared_array *shared[3];
    const sb_array *outputs[3], *states;
    int32_t *status, *attempts;
    sb_verdict verdict;
} bench;

static void bench_free(bench *b)
{
    for (size_t i = 0; i < 3; i++)
        sb_shared_free(b->shared[i]);
    g_array_unref(b->verdict.metrics);
    sb_workload_free(b->workload);
    sb_ode_family.close(b->problem.state);
    sb_script_free(b->script);
    sb_options_free(b->options);
    g_free(b);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bench, bench_free)

static const char *shipped(const char *name)
{
    return source_path(text_of("problems/ode/%s.lua", name));
}

static bench *bench_new(const char *path, const char *inputs, sb_type precision, uint64_t size)
{
    bench *b = g_new0(bench, 1);
    sb_error err;
    b->options = sb_options_new();
    assert_int_equal(sb_families_load(path, b->options, &b->script, &err), SB_OK);
    const sb_source source = {path, b->script, inputs, b->options};
    assert_int_equal(sb_ode_family.open(&source, &b->problem, &err), SB_OK);
    b->workload = sb_workload_new(precision, size);
    const sb_request request = {.precision = precision, .size = size, .seed = 1};
    assert_int_equal(sb_ode_family.build(&b->problem, &request, b->workload, &err), SB_OK);
    for (size_t i = 0; i < 3; i++) {
        b->shared[i] = sb_shared_new(b->workload->outputs->pdata[i], &err);
        sb_shared_poison(b->shared[i]);
        b->outputs[i] = &b->shared[i]->array;
    }
    b->states = sb_array_find(b->outputs, 3, "states");
    b->status = sb_array_find(b->outputs, 3, "status")->data;
    b->attempts = sb_array_find(b->outputs, 3, "attempts")->data;
    b->verdict.metrics = sb_metrics_new();
    return b;
}

static void answer_rightly(const bench *b, double tightening)
{
    const sb_ode_batch *batch = b->workload->state;
    g_autoptr(sb_ode_reference) reference = sb_ode_reference_new(batch);
    for (size_t task = 0; task < batch->size; task++) {
        const size_t first = (size_t)batch->first_row[task], n = b->states->cols;
        const size_t rows = (size_t)batch->first_row[task + 1] - first;
        double y[256], work = 0;
        const size_t reached = sb_ode_reference_solve(reference, task, rows, tightening, y, &work);
        for (size_t i = 0; i < reached * n; i++)
            sb_array_set(b->states, first * n + i, y[i]);
        b->status[task] = reached == rows ? SB_ODE_OK : SB_ODE_STEP_UNDERFLOW;
        b->attempts[task] = 50;
    }
}

static sb_outcome judged(bench *b)
{
    const sb_case spec = {.method = "flat", .output_count = 3, .outputs = b->outputs};
    const sb_answer answer = {.spec = &spec, .secret = 7};
    sb_error err;
    assert_int_equal(sb_ode_family.verify(b->workload, &answer, &b->verdict, &err), SB_OK);
    return b->verdict.outcome;
}

static void sample_only(const bench *b, int64_t count)
{
    ((sb_ode_model *)b->problem.state)->verify = count;
}

static void the_reference_meets_published_values(G_GNUC_UNUSED void **state)
{
    for (const ode_model *model = ode_models; model < ode_models + SB_COUNT(ode_models); model++) {
        const ode_truth truth = ode_truth_of(model);
        g_autoptr(bench) b = bench_new(shipped(model->name), truth.inputs, SB_F64, 2);
        answer_rightly(b, 1e-4);
        assert_int_equal(b->states->rows, 2 * truth.rows);
        for (size_t row = 0, i = 0; row < b->states->rows; row++)
            for (size_t j = 0; j < model->states; j++, i++)
                assert_near(sb_array_get(b->states, i), truth.y[i],
                            model->limit / 1000 * ode_unit(model, &truth, row, j));
    }
}

/* y' = [t < a] - y, with the jump anywhere among the reference's substeps. */
static void the_reference_finds_every_jump(G_GNUC_UNUSED void **state)
{
    for (int stiff = 0; stiff < 2; stiff++) {
        const char *path = scratch_file(
            "jump.lua",
            text_of(
                "return ode { parameters = { a = uniform(0.1, 2.9) }, start = { 0 }, stiff = %s,\n"
                "observe = { 3 }, rhs = function(t, y, p) return { where(lt(t, p.a), 1, 0) - y[1] "
                "} end }",
                stiff ? "true" : "false"));
        g_autoptr(bench) b = bench_new(path, NULL, SB_F64, 100);
        answer_rightly(b, 1e-4);
        const sb_ode_batch *batch = b->workload->state;
        for (size_t task = 0; task < batch->size; task++) {
            const double exact = expm1(sb_array_get(batch->parameters, task)) * exp(-3);
            assert_near(sb_array_get(b->states, task), exact, 1e-6 * exact);
        }
    }
}

static void doing_nothing_is_wrong(G_GNUC_UNUSED void **state)
{
    g_autoptr(bench) b = bench_new(shipped("lorenz"), NULL, SB_F64, 10);
    assert_int_equal(judged(b), SB_WRONG);
    memset(b->status, 0, 10 * sizeof *b->status);
    memset(b->attempts, 0, 10 * sizeof *b->attempts);
    assert_int_equal(judged(b), SB_WRONG);
    memset(b->states->data, 0, sb_array_bytes(b->states));
    assert_int_equal(judged(b), SB_WRONG);
}

static void any_value_of_a_small_batch_is_checked(G_GNUC_UNUSED void **state)
{
    g_autoptr(bench) b = bench_new(shipped("extra/infusion"), NULL, SB_F64, 20);
    answer_rightly(b, 1e-2);
    assert_int_equal(judged(b), SB_PASS);
    assert_near(sb_metrics_get(b->verdict.metrics, "checked"), 20, 0);
    double *y = b->states->data;
    for (size_t i = 0; i < b->states->rows * b->states->cols; i++) {
        y[i] += 2e-4;
        assert_int_equal(judged(b), SB_WRONG);
        y[i] -= 2e-4;
    }
}

static void a_slight_error_in_one_lane_is_found(G_GNUC_UNUSED void **state)
{
    g_autoptr(bench) b = bench_new(shipped("lorenz-shuffled"), NULL, SB_F64, 1024);
    sample_only(b, 32);
    answer_rightly(b, 1e-1);
    assert_int_equal(judged(b), SB_PASS);
    assert_near(sb_metrics_get(b->verdict.metrics, "checked"), 32, 0);
    for (size_t task = 5; task < 1024; task += 16)
        ((double *)b->states->data)[3 * task] += 2e-5;
    assert_int_equal(judged(b), SB_WRONG);
    assert_true(b->verdict.error > b->verdict.limit);
}

/* The sample is empty here, so each of these is found by the screening alone. */
static void one_bad_task_among_many_is_found(G_GNUC_UNUSED void **state)
{
    g_autoptr(bench) b = bench_new(shipped("seir"), NULL, SB_F64, 100);
    sample_only(b, 1);
    answer_rightly(b, 1e-1);
    double *y = (double *)b->states->data + (size_t)41 * 26 * 4, kept[26 * 4];
    memcpy(kept, y, sizeof kept);
    assert_int_equal(judged(b), SB_PASS);

    y[40] += 1e-4; /* The population no longer sums to 1. */
    assert_int_equal(judged(b), SB_WRONG);
    assert_contains(b->verdict.message, "item 42, observation 11: y1");
    y[40] = NAN;
    assert_int_equal(judged(b), SB_WRONG);
    b->status[41] = SB_ODE_MAX_STEPS; /* But it claims later observations. */
    assert_int_equal(judged(b), SB_WRONG);
    memset(y + 40, 0xff, sizeof kept - 40 * sizeof *y);
    assert_int_equal(judged(b), SB_UNSOLVED);
    assert_near(b->verdict.solved, 0.99, 1e-12);
    assert_contains(b->verdict.message, "max_steps");

    memcpy(y, kept, sizeof kept);
    b->status[41] = 9;
    assert_int_equal(judged(b), SB_WRONG);
    b->status[41] = SB_ODE_OK;
    b->attempts[41] = -1;
    assert_int_equal(judged(b), SB_WRONG);
}

static void an_answer_beyond_a_singularity_does_not_pass(G_GNUC_UNUSED void **state)
{
    const char *rows = scratch_file("rows.csv", "y0\n1\n");
    g_autoptr(bench) b = bench_new(shipped("extra/blow-up"), rows, SB_F64, 1);
    answer_rightly(b, 1e-2);
    assert_int_equal(judged(b), SB_UNSOLVED);
    b->status[0] = SB_ODE_OK;
    sb_array_set(b->states, 1, -1);
    assert_int_equal(judged(b), SB_INCONCLUSIVE);
}

/* In f32, kepler's error_limit is ten times the orbit. */
static void a_limit_that_admits_anything_passes_nothing(G_GNUC_UNUSED void **state)
{
    g_autoptr(bench) b = bench_new(shipped("kepler"), NULL, SB_F32, 4);
    answer_rightly(b, 1e-4);
    assert_int_equal(judged(b), SB_PASS);
    memset(b->states->data, 0, sb_array_bytes(b->states));
    assert_int_equal(judged(b), SB_INCONCLUSIVE);
}

static void chaos_is_inconclusive(G_GNUC_UNUSED void **state)
{
    const char *path = scratch_file(
        "chaos.lua", "return ode { start = { 1, 0, 0 }, observe = { 100 }, rhs = function(t, y)\n"
                     "return { 10 * (y[2] - y[1]), y[1] * (28 - y[3]) - y[2], y[1] * y[2] - 8 / 3 "
                     "* y[3] } end }");
    g_autoptr(bench) b = bench_new(path, NULL, SB_F64, 1);
    answer_rightly(b, 1);
    assert_int_equal(judged(b), SB_INCONCLUSIVE);
}

/* Equal schedules are shared, and one long schedule pads no other. */
static void memory_follows_the_observations(G_GNUC_UNUSED void **state)
{
    const char *path = scratch_file(
        "ragged.lua",
        "return ode { parameters = { n = 1 }, start = { 0 }, rhs = function() return { 1 } end,\n"
        "observe = function(p) local t = {} for i = 1, p.n do t[i] = i end return t end }");
    g_autoptr(bench) b = bench_new(path, scratch_file("rows.csv", "n\n2\n1000\n2\n2\n"), SB_F64, 4);
    const sb_ode_batch *batch = b->workload->state;
    assert_int_equal(b->states->rows, 1006);
    assert_int_equal(batch->event_times->cols, 3 + 1001);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_reference_meets_published_values),
        cmocka_unit_test(the_reference_finds_every_jump),
        cmocka_unit_test(doing_nothing_is_wrong),
        cmocka_unit_test(any_value_of_a_small_batch_is_checked),
        cmocka_unit_test(a_slight_error_in_one_lane_is_found),
        cmocka_unit_test(one_bad_task_among_many_is_found),
        cmocka_unit_test(an_answer_beyond_a_singularity_does_not_pass),
        cmocka_unit_test(a_limit_that_admits_anything_passes_nothing),
        cmocka_unit_test(chaos_is_inconclusive),
        cmocka_unit_test(memory_follows_the_observations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
