/* The ode verifier: its integrator against published values, and its verdicts on forged answers. */
#include "families/ode-bench.h"
#include "families/ode-reference.h"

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
    assert_near(sb_metrics_get(b->verdict.metrics, "checked_items"), 20, 0);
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
    sample_only(b, 128);
    answer_rightly(b, 1e-1);
    assert_int_equal(judged(b), SB_PASS);
    assert_near(sb_metrics_get(b->verdict.metrics, "checked_items"), 132, 4);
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

    /* Admitting to one failure buys no trust for the rest. */
    memset(b->states->data, 0xff, sb_array_bytes(b->states) / 4);
    b->status[0] = SB_ODE_MAX_STEPS;
    assert_int_equal(judged(b), SB_INCONCLUSIVE);
    assert_near(b->verdict.solved, 0.75, 0);
    assert_contains(b->verdict.message, "no correct digit; 1 of 4 items failed");
}

static void copy_answer(const bench *b, size_t to, size_t from)
{
    double *y = b->states->data;
    memcpy(y + to * b->states->cols, y + from * b->states->cols, b->states->cols * sizeof *y);
}

static void a_batch_of_8192_is_checked_whole(G_GNUC_UNUSED void **state)
{
    g_autoptr(bench) b = bench_new(shipped("lorenz"), NULL, SB_F64, 8192);
    answer_rightly(b, 1);
    assert_int_equal(judged(b), SB_PASS);
    assert_near(sb_metrics_get(b->verdict.metrics, "checked_items"), 8192, 0);
    copy_answer(b, 3001, 3002);
    assert_int_equal(judged(b), SB_WRONG);
    assert_contains(b->verdict.message, "item 3002,");
}

/* 0.1% of the tasks get their neighbour's answer: side by side, or evenly spread. Each trial has
 * one chance in 7,000 of missing them. */
static void one_wrong_task_in_a_thousand_is_caught(G_GNUC_UNUSED void **state)
{
    enum { SIZE = 50000, WRONG = SIZE / 1000 };
    g_autoptr(bench) b =
        bench_of("parameters = { a = sweep(1, 2) }, start = { 0 }, observe = { 1 }, "
                 "rhs = function(t, y, p) return { p.a } end, error_limit = 5",
                 SIZE);
    sb_ode_batch *batch = b->workload->state;
    memset(b->status, 0, SIZE * sizeof *b->status);
    memset(b->attempts, 0, SIZE * sizeof *b->attempts);
    for (b->secret = 0; b->secret <= 12; b->secret++) {
        g_clear_pointer(&batch->judge, sb_ode_judge_free);
        memcpy(b->states->data, batch->parameters->data, sb_array_bytes(b->states));
        for (size_t k = 0, apart = b->secret % 2 ? 1 : 512; b->secret > 0 && k < WRONG; k++)
            copy_answer(b, 777 + k * apart, 778 + k * apart);
        assert_int_equal(judged(b), b->secret > 0 ? SB_WRONG : SB_PASS);
        assert_near(sb_metrics_get(b->verdict.metrics, "checked_items"), 8192 + 1, 1);
    }
}

static void the_relative_error_is_a_mean_over_tasks(G_GNUC_UNUSED void **state)
{
    g_autoptr(bench) b =
        bench_of("start = { 3 }, observe = { 1 }, rhs = function() return { 1 } end, "
                 "rtol = 1e-3, atol = 1e-3",
                 4);
    answer_rightly(b, 1e-4);
    sb_array_set(b->states, 2, 4.01);
    assert_int_equal(judged(b), SB_PASS);
    assert_near(sb_metrics_get(b->verdict.metrics, "relative_error"), 0.01 / (4 + 1) / 2, 1e-12);
}

static void a_remembered_answer_fails_on_varied_inputs(G_GNUC_UNUSED void **state)
{
    for (const sb_trial *trial = sb_ode_family.trials; trial->name != NULL; trial++) {
        if (trial->size == 0 || trial->options != NULL || trial->twist != NULL)
            continue;
        const char *path = shipped(text_of("extra/%s", trial->problem));
        g_autoptr(bench) b = bench_new(path, NULL, SB_F64, MIN(trial->size, 5));
        sb_error err;
        answer_rightly(b, 1e-2);
        const sb_outcome first = judged(b);
        g_autofree void *remembered = g_memdup2(b->states->data, sb_array_bytes(b->states));
        for (unsigned round = 1; round <= 3; round++) {
            assert_int_equal(sb_ode_family.vary(b->workload, round, &err), SB_OK);
            assert_int_equal(judged(b), SB_WRONG);
            answer_rightly(b, 1e-2);
            assert_int_equal(judged(b), first);
        }
        assert_int_equal(sb_ode_family.vary(b->workload, 0, &err), SB_OK);
        answer_rightly(b, 1e-2);
        assert_memory_equal(b->states->data, remembered, sb_array_bytes(b->states));
    }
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
    assert_int_equal(batch->events->len, 3 + 1001);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_reference_meets_published_values),
        cmocka_unit_test(doing_nothing_is_wrong),
        cmocka_unit_test(any_value_of_a_small_batch_is_checked),
        cmocka_unit_test(a_slight_error_in_one_lane_is_found),
        cmocka_unit_test(one_bad_task_among_many_is_found),
        cmocka_unit_test(an_answer_beyond_a_singularity_does_not_pass),
        cmocka_unit_test(a_limit_that_admits_anything_passes_nothing),
        cmocka_unit_test(a_batch_of_8192_is_checked_whole),
        cmocka_unit_test(one_wrong_task_in_a_thousand_is_caught),
        cmocka_unit_test(the_relative_error_is_a_mean_over_tasks),
        cmocka_unit_test(a_remembered_answer_fails_on_varied_inputs),
        cmocka_unit_test(chaos_is_inconclusive),
        cmocka_unit_test(memory_follows_the_observations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
