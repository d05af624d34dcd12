/* Batches of small matrices: the kernel, and the verdict on each matrix. */
#include "families/case-rig.h"

static void solve(rig *r, sb_outcome best, sb_outcome worst)
{
    static rig_backend openmp;
    if (openmp.table == NULL)
        openmp = rig_open("plugins/openmp/openmp.so", "threads", "1");
    rig_expect(r, &openmp, "robust", best, worst);
}

static void no_matrix_gets_a_wrong_answer(G_GNUC_UNUSED void **state)
{
    /* The last is too large for registers. */
    static const uint64_t shapes[][2] = {{6, 7}, {4, 4}, {3, 1}, {17, 11}};
    for (uint64_t seed = 0; seed < 80; seed++) {
        const uint64_t *shape = shapes[seed % SB_COUNT(shapes)];
        const bool f32 = shape[0] == 4;
        g_auto(rig) r;
        rig_build(&r,
                  PICK(seed, 0, "spectrum", "spectrum", "spectrum", "uniform", "low-rank",
                       "extra/graded", "extra/sparse", "extra/ones", "extra/kahan"),
                  shape[0], f32 ? SB_F32 : SB_F64,
                  text_of("batch=%s columns=%" PRIu64 " condition=%g rank_fraction=%s scale=%s",
                          PICK(seed, 1, "1", "16", "37"), shape[1],
                          pow(10, (f32 ? 7 : 16) * sb_random_unit(seed, 2, 0)),
                          PICK(seed, 3, "1", "1", "0.6"), PICK(seed, 4, "1", "-3e-20", "1e25")),
                  seed);
        solve(&r, SB_PASS, SB_INCONCLUSIVE);
    }
}

static void build_mixed(rig *r)
{
    rig_build_from(r, &sb_pinv_family, "problems/pinv/uniform.lua", "columns=7 batch=70",
                   (sb_request){.precision = SB_F64, .size = 6, .twist = "mixed"});
}

static void each_matrix_has_its_own_rank_and_status(G_GNUC_UNUSED void **state)
{
    static const int ranks[] = {6, 0, 6, 6, 5, 6};
    g_auto(rig) r;
    build_mixed(&r);
    solve(&r, SB_UNSOLVED, SB_UNSOLVED);
    assert_near(r.verdict.solved, 6 / 7., 1e-15);
    assert_near(rig_value(&r, "checked_items"), 70, 0);
    assert_contains(r.verdict.message, "matrix 7: the matrix holds NaN");
    for (size_t item = 0; item < SB_COUNT(ranks); item++)
        assert_near(sb_array_get(rig_output(&r, "rank"), item), ranks[item], 0);
    sb_array_set(rig_output(&r, "rank"), 67, 6);
    assert_int_equal(rig_judge(&r), SB_WRONG);
    assert_contains(r.verdict.message, "matrix 68: the rank");
}

/* Matrix k has k multiples of its last column, so neighbouring lanes pivot and stop apart. */
static void lanes_of_every_rank_share_a_workspace(G_GNUC_UNUSED void **state)
{
    enum { ROWS = 17, COLUMNS = 11, COUNT = COLUMNS };
    g_auto(rig) r;
    rig_build(&r, "uniform", ROWS, SB_F64, text_of("columns=%d batch=%d", COLUMNS, COUNT), 1);
    double(*a)[COLUMNS][COUNT] = r.spec.inputs[0]->data;
    for (int k = 0; k < COUNT; k++)
        for (int j = 0; j < k; j++)
            for (int i = 0; i < ROWS; i++)
                a[i][j][k] = (j - 2) * a[i][COLUMNS - 1][k];
    solve(&r, SB_PASS, SB_PASS);
    for (int k = 0; k < COUNT; k++)
        assert_near(sb_array_get(rig_output(&r, "rank"), k), COLUMNS - k, 0);
}

static void a_varied_batch_keeps_its_ranks(G_GNUC_UNUSED void **state)
{
    g_auto(rig) r;
    build_mixed(&r);
    solve(&r, SB_UNSOLVED, SB_UNSOLVED);
    rig_vary(&r, 1);
    assert_int_equal(rig_judge(&r), SB_WRONG);
    solve(&r, SB_UNSOLVED, SB_UNSOLVED);
    assert_near(sb_array_get(rig_output(&r, "rank"), 4), 5, 0);
}

static void an_unsolved_matrix_hides_no_inconclusive_one(G_GNUC_UNUSED void **state)
{
    g_auto(rig) r;
    rig_build(&r, "spectrum", 6, SB_F64, "columns=7 batch=3 condition=1e14", 1);
    sb_array_set(r.spec.inputs[0], 0, NAN);
    solve(&r, SB_INCONCLUSIVE, SB_INCONCLUSIVE);
    assert_near(r.verdict.solved, 2 / 3., 1e-15);
}

static void one_wrong_matrix_in_a_thousand_is_caught(G_GNUC_UNUSED void **state)
{
    g_auto(rig) r;
    rig_build(&r, "uniform", 3, SB_F64, "columns=1 batch=40000", 1);
    solve(&r, SB_PASS, SB_PASS);
    assert_near(rig_value(&r, "checked_items"), 16384, 0);
    for (size_t item = 999; item < 40000; item += 1000)
        ((double *)rig_output(&r, "x")->data)[item] += 1e-9;
    for (r.secret = 0; r.secret < 20; r.secret++)
        assert_int_equal(rig_judge(&r), SB_WRONG);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_matrix_gets_a_wrong_answer),
        cmocka_unit_test(each_matrix_has_its_own_rank_and_status),
        cmocka_unit_test(lanes_of_every_rank_share_a_workspace),
        cmocka_unit_test(a_varied_batch_keeps_its_ranks),
        cmocka_unit_test(an_unsolved_matrix_hides_no_inconclusive_one),
        cmocka_unit_test(one_wrong_matrix_in_a_thousand_is_caught),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
