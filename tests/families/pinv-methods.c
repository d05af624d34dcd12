/* The two methods on the CPU, over many matrices. The argument multiplies the random cases. */
#include "families/case-rig.h"

static rig_backend openmp;
static uint64_t rounds = 1;

static void open_backend(G_GNUC_UNUSED void **state)
{
    if (openmp.table == NULL)
        openmp = rig_open("plugins/openmp/openmp.so", "threads", "1");
}

static void draw_case(rig *r, uint64_t seed)
{
    const char *problem =
        PICK(seed, 0, "spectrum", "spectrum", "spectrum", "spectrum", "uniform", "low-rank",
             "laplacian", "incidence", "extra/graded", "extra/sparse", "extra/ones",
             "extra/hilbert", "extra/vandermonde", "extra/kahan", "extra/triangular");
    const double most = seed % 4 == 0 ? 8 : 140;
    const char *options = text_of(
        "columns=%.0f condition=%g spectrum=%s rank_fraction=%s noise=%s graph=%s components=%s "
        "decades=%s scale=%s reference=%s",
        ceil(most * sb_random_unit(seed, 1, 0)), pow(10, 15 * pow(sb_random_unit(seed, 2, 0), 2)),
        PICK(seed, 3, "geometric", "linear", "one-small", "one-large"),
        PICK(seed, 4, "1", "1", "0.97", "0.6", "0.1"),
        PICK(seed, 5, "0", "0", "0", "1e-14", "1e-6"), PICK(seed, 6, "path", "cycle", "grid"),
        PICK(seed, 7, "1", "1", "3"), PICK(seed, 8, "0", "0", "3", "6"),
        PICK(seed, 9, "1", "1", "-700", "3e-20", "1e25"),
        PICK(seed, 10, "svd", "svd", "svd", "none"));
    rig_build(r, problem, 1 + (uint64_t)(most * sb_random_unit(seed, 11, 0)),
              seed % 3 == 0 ? SB_F32 : SB_F64, options, seed);
}

static void no_method_claims_a_wrong_answer(void **state)
{
    open_backend(state);
    size_t in_tier[4] = {0}, paper_passes = 0;
    for (uint64_t seed = 0; seed < 300 * rounds; seed++) {
        g_auto(rig) r;
        draw_case(&r, seed);
        rig_expect(&r, &openmp, "robust", SB_PASS, SB_INCONCLUSIVE);
        in_tier[(size_t)fmax(rig_value(&r, "tier"), 0)]++;
        rig_expect(&r, &openmp, "paper", SB_PASS, SB_UNSOLVED);
        paper_passes += r.verdict.outcome == SB_PASS;
    }
    print_message("tiers %zu %zu %zu; paper passed %zu\n", in_tier[1], in_tier[2], in_tier[3],
                  paper_passes);
    assert_true(in_tier[1] > 0 && in_tier[2] > 0 && in_tier[3] > 0 && paper_passes > 0);
}

static void robust_reaches_1e12_at_any_scale_with_no_svd(void **state)
{
    open_backend(state);
    static const char *const shapes[] = {"columns=100", "columns=150",
                                         "columns=201 rank_fraction=0.6"};
    static const char *const scales[] = {"1", "1e200", "1e-200"};
    for (int decades = 0; decades <= 12; decades += 2) {
        for (size_t i = 0; i < SB_COUNT(shapes); i++) {
            g_auto(rig) r;
            rig_build(&r, "spectrum", 150, SB_F64,
                      text_of("condition=1e%d %s scale=%s", decades, shapes[i],
                              scales[(i + decades) % 3]),
                      1);
            rig_expect(&r, &openmp, "robust", SB_PASS, SB_PASS);
            assert_near(rig_value(&r, "rank"), i == 0 ? 100 : i == 1 ? 150 : 90, 0);
            assert_near(rig_value(&r, "condition") / pow(10, decades), 1, 1e-3);
            assert_true(rig_value(&r, "tier") <= 2);
        }
    }
}

static void the_second_pass_runs_only_when_it_is_needed(void **state)
{
    open_backend(state);
    g_auto(rig) easy, harder;
    rig_build(&easy, "uniform", 450, SB_F64, "", 1);
    rig_expect(&easy, &openmp, "robust", SB_PASS, SB_PASS);
    assert_near(rig_value(&easy, "passes"), 1, 0);
    assert_true(rig_value(&easy, "forward_error") < 1e-14);
    rig_build(&harder, "spectrum", 450, SB_F64, "condition=1e4 aspect=1", 1);
    rig_expect(&harder, &openmp, "robust", SB_PASS, SB_PASS);
    assert_near(rig_value(&harder, "passes"), 2, 0);
    assert_true(rig_value(&harder, "peak_bytes") < 6.0 * 450 * 450 * 8);
}

static double in_units_of_rounding(const rig *r, const char *metric)
{
    return rig_value(r, metric) / (0x1p-52 * rig_value(r, "condition"));
}

/* LAPACK's QR leaves residuals of 0.5 to 1.5 in these units, and the certificate allows 10. */
static void second_passes_go_wherever_they_matter(void **state)
{
    open_backend(state);
    static const char *const cases[] = {"condition=1e6", "condition=1e11 columns=470",
                                        "condition=1e2 spectrum=one-large",
                                        "condition=1e7 spectrum=linear columns=600"};
    for (size_t i = 0; i < SB_COUNT(cases); i++) {
        g_auto(rig) r;
        rig_build(&r, "spectrum", 470, SB_F64, cases[i], 1);
        rig_expect(&r, &openmp, "robust", SB_PASS, SB_PASS);
        assert_near(rig_value(&r, "tier"), 1, 0);
        assert_true(in_units_of_rounding(&r, "penrose") < 2);
    }
}

/* Blocks have 64 columns here. Those just before the rank runs out are nearly dependent. */
static void the_rank_may_run_out_anywhere_in_a_block(void **state)
{
    open_backend(state);
    static const int ranks[] = {63, 64, 65, 127, 128, 129, 191, 192, 193, 199};
    for (size_t i = 0; i < SB_COUNT(ranks); i++) {
        g_auto(rig) r;
        rig_build(&r, "spectrum", i % 2 ? 200 : 260, SB_F64,
                  text_of("columns=%d rank_fraction=%g condition=%s", i % 2 ? 260 : 200,
                          ranks[i] / 200., i % 3 ? "30" : "1e7"),
                  i);
        rig_expect(&r, &openmp, "robust", SB_PASS, SB_PASS);
        assert_near(rig_value(&r, "tier"), 2, 0);
        assert_int_equal(rig_value(&r, "null_space") == 1, ranks[i] > 190);
        assert_true(in_units_of_rounding(&r, "penrose") < 3);
    }
}

static void a_repeated_or_zero_column_may_stand_anywhere(void **state)
{
    open_backend(state);
    for (size_t column = 1; column < 200; column += 33) {
        g_auto(rig) r;
        rig_build(&r, "uniform", 300, SB_F64, "", column);
        double *a = r.spec.inputs[0]->data;
        for (size_t i = 0; i < 300; i++)
            a[i * 200 + column] = column % 2 ? a[i * 200 + column / 2] : 0;
        rig_expect(&r, &openmp, "robust", SB_PASS, SB_PASS);
        assert_near(rig_value(&r, "rank"), 199, 0);
        assert_near(rig_value(&r, "null_space"), 1, 0);
    }
}

/* Column 5 is nearly column 4, and only column 190 shows their difference in full. */
static void a_poor_choice_among_the_first_columns_costs_no_digits(void **state)
{
    open_backend(state);
    for (int decades = 1; decades <= 4; decades++) {
        g_auto(rig) r;
        rig_build(&r, "uniform", 300, SB_F64, "", 1);
        double(*a)[200] = r.spec.inputs[0]->data;
        for (size_t i = 0; i < 300; i++)
            a[i][5] = a[i][4] + pow(10, -decades) * a[i][190];
        rig_expect(&r, &openmp, "robust", SB_PASS, SB_PASS);
        assert_true(in_units_of_rounding(&r, "penrose") < 3);
    }
}

static void a_block_that_is_ill_conditioned_in_itself_takes_a_shift(void **state)
{
    open_backend(state);
    static const char *const spectra[] = {"geometric", "one-small", "one-large"};
    for (size_t i = 0; i < SB_COUNT(spectra); i++) {
        g_auto(rig) r;
        rig_build(&r, "spectrum", 330, SB_F64,
                  text_of("condition=1e11 columns=%d spectrum=%s", i ? 300 : 400, spectra[i]), 1);
        rig_expect(&r, &openmp, "robust", SB_PASS, SB_PASS);
        assert_near(rig_value(&r, "tier"), 1, 0);
    }
}

static void a_small_null_space_is_projected_out(void **state)
{
    open_backend(state);
    static const char *const cases[][2] = {
        {"low-rank", "columns=150 rank_fraction=0.95"},
        {"low-rank", "columns=301 rank_fraction=0.7 scale=1e200"},
        {"incidence", "components=4"}};
    for (size_t i = 0; i < SB_COUNT(cases); i++) {
        g_auto(rig) r;
        rig_build(&r, cases[i][0], 210, SB_F64, cases[i][1], 1);
        rig_expect(&r, &openmp, "robust", SB_PASS, SB_PASS);
        assert_near(rig_value(&r, "null_space"), 1, 0);
    }
}

/* A wrong product would send `robust` on to its SVD, and make `paper` reject its result. */
static void threads_share_products_whose_sides_end_within_a_tile(G_GNUC_UNUSED void **state)
{
    const rig_backend threaded = rig_open("plugins/openmp/openmp.so", "threads", "3");
    for (int wide = 0; wide < 2; wide++) {
        g_auto(rig) r;
        rig_build(&r, "uniform", wide ? 301 : 587, wide ? SB_F32 : SB_F64,
                  wide ? "columns=613" : "columns=293", 1);
        rig_expect(&r, &threaded, "paper", SB_PASS, SB_PASS);
        rig_expect(&r, &threaded, "robust", SB_PASS, SB_PASS);
        assert_near(rig_value(&r, "tier"), 1, 0);
        assert_near(rig_value(&r, "threads"), 3, 0);
    }
    threaded.table->close(threaded.device);
}

/* The Laplacian of a random graph in which a vertex has about this many neighbours. */
static void fill_random_graph(const sb_array *a, double degree)
{
    const size_t n = a->rows;
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < i; j++) {
            const double linked = sb_random_unit(3, i, j) * (double)n < degree;
            const size_t places[] = {i * n + i, j * n + j, i * n + j, j * n + i};
            for (size_t k = 0; k < SB_COUNT(places); k++)
                sb_array_set(a, places[k], sb_array_get(a, places[k]) + (k < 2 ? linked : -linked));
        }
}

static void laplacians_go_by_symmetry(void **state)
{
    open_backend(state);
    static const char *const graphs[] = {"graph=path", "graph=cycle scale=-3e-40",
                                         "components=7 decades=3"};
    static const double degrees[] = {3, 20, 1000};
    for (size_t i = 0; i < SB_COUNT(graphs) + SB_COUNT(degrees); i++) {
        g_auto(rig) r;
        rig_build(&r, "laplacian", 200, SB_F64, i < 3 ? graphs[i] : "scale=0", 1);
        if (i >= 3)
            fill_random_graph(r.spec.inputs[0], degrees[i - 3]);
        rig_expect(&r, &openmp, "robust", SB_PASS, SB_PASS);
        if (rig_value(&r, "symmetric") != 1)
            fail_msg("graph %zu left the symmetric route", i);
    }
}

/* Cholesky takes the last pivot for zero, and the certificate alone would let that pass. */
static void symmetry_drops_nothing_above_the_cut(void **state)
{
    open_backend(state);
    g_auto(rig) r;
    rig_build(&r, "uniform", 8, SB_F64, "columns=8 scale=0", 1);
    double *a = r.spec.inputs[0]->data;
    for (size_t i = 0; i < 8; i++)
        a[9 * i] = i == 7 ? 1e-14 : i == 6 ? 1e-6 : 1;
    rig_expect(&r, &openmp, "robust", SB_PASS, SB_INCONCLUSIVE);
    assert_near(rig_value(&r, "rank"), 8, 0);
}

static void skinny_matrices_of_any_rank_take_their_own_route(void **state)
{
    open_backend(state);
    static const struct {
        uint64_t rows, columns;
        sb_type precision;
    } shapes[] = {{3001, 4, SB_F64}, {19, 700, SB_F64}, {1100, 7, SB_F32}};
    for (uint64_t seed = 0; seed < 90 * rounds; seed++) {
        const size_t k = seed % SB_COUNT(shapes);
        const char *problem = PICK(seed, 0, "spectrum", "spectrum", "spectrum", "low-rank",
                                   "extra/graded", "extra/ones", "extra/sparse", "extra/hilbert");
        g_auto(rig) r;
        rig_build(&r, problem, shapes[k].rows, shapes[k].precision,
                  text_of("columns=%" PRIu64 " condition=%g rank_fraction=%s scale=%s",
                          shapes[k].columns,
                          pow(10, (k == 2 ? 5 : 15) * sb_random_unit(seed, 1, 0)),
                          PICK(seed, 2, "1", "1", "0.5"), PICK(seed, 3, "1", "-7e-20")),
                  seed);
        rig_expect(&r, &openmp, "robust", SB_PASS, SB_INCONCLUSIVE);
        if (rig_value(&r, "rank") > 0 && rig_value(&r, "skinny") != 1)
            fail_msg("%s left the skinny route", r.name);
    }
    g_auto(rig) plain;
    rig_build(&plain, "uniform", 5000, SB_F64, "columns=4", 1);
    rig_expect(&plain, &openmp, "robust", SB_PASS, SB_PASS);
    assert_near(rig_value(&plain, "passes"), 1, 0);
}

static void paper_loses_the_square_of_the_condition_and_says_when(void **state)
{
    open_backend(state);
    for (int decades = 1; decades <= 7; decades += 2) {
        g_auto(rig) r;
        rig_build(&r, "spectrum", 300, SB_F64, text_of("condition=1e%d", decades), 1);
        const sb_outcome expected = decades <= 3 ? SB_PASS : SB_UNSOLVED;
        rig_expect(&r, &openmp, "paper", expected, expected);
        if (decades <= 5)
            assert_near(log10(rig_value(&r, "forward_error") / 0x1p-52), 2 * decades, 1.5);
    }
}

static void a_cutoff_drops_the_noise(void **state)
{
    open_backend(state);
    g_auto(rig) r;
    rig_build(&r, "spectrum", 60, SB_F64, "condition=10 rank_fraction=0.5 noise=1e-6 cutoff=1e-4",
              1);
    rig_expect(&r, &openmp, "robust", SB_PASS, SB_PASS);
    assert_near(rig_value(&r, "rank"), 20, 0);
}

static void the_ends_of_the_range_are_handled(void **state)
{
    open_backend(state);
    g_auto(rig) largest, subnormal;
    rig_build(&largest, "uniform", 30, SB_F64, "scale=1.7e308", 1);
    rig_expect(&largest, &openmp, "robust", SB_PASS, SB_PASS);
    rig_build(&subnormal, "uniform", 30, SB_F64, "scale=1e-312", 1);
    rig_expect(&subnormal, &openmp, "robust", SB_UNSOLVED, SB_UNSOLVED);
    assert_contains(subnormal.verdict.message, "too large");
}

/* ---- The harness's judgement of answers that are spoilt ---- */

static void spoil_one_entry(rig *r)
{
    ((double *)rig_output(r, "x")->data)[77] += 1e-8;
}

static void leave_a_nan(rig *r)
{
    ((double *)rig_output(r, "x")->data)[5] = NAN;
}

static void answer_zero(rig *r)
{
    memset(rig_output(r, "x")->data, 0, sb_array_bytes(rig_output(r, "x")));
}

static void round_to_f32(rig *r)
{
    const sb_array *x = rig_output(r, "x");
    for (size_t i = 0; i < x->rows * x->cols; i++)
        sb_array_set(x, i, (float)sb_array_get(x, i));
}

/* A Laplacian annihilates the ones, so this is still a generalized inverse: AXA = A. */
static void add_from_the_null_space(rig *r)
{
    const sb_array *x = rig_output(r, "x");
    for (size_t i = 0; i < x->rows * x->cols; i++)
        sb_array_set(x, i, sb_array_get(x, i) + 1e3);
}

static void leave_the_status(rig *r)
{
    sb_array_set(rig_output(r, "status"), 0, -1);
}

static void plead_overflow(rig *r)
{
    sb_array_set(rig_output(r, "status"), 0, SB_PINV_OVERFLOW);
}

static void spoilt_answers_are_wrong(void **state)
{
    open_backend(state);
    static void (*const spoilers[])(rig *) = {
        spoil_one_entry,         leave_a_nan,      answer_zero,   round_to_f32,
        add_from_the_null_space, leave_the_status, plead_overflow};
    /* The larger one is past the size at which residuals are exact. */
    for (size_t i = 0; i < 4; i++) {
        g_auto(rig) r;
        rig_build(&r, "laplacian", i % 2 ? 260 : 30, SB_F64, i / 2 ? "reference=none" : "", 1);
        for (size_t k = 0; k < SB_COUNT(spoilers); k++) {
            rig_expect(&r, &openmp, "robust", SB_PASS, SB_PASS);
            assert_true((strstr(r.verdict.message, "Penrose conditions alone") != NULL) == i / 2);
            spoilers[k](&r);
            if (rig_judge(&r) != SB_WRONG)
                fail_msg("spoiler %zu got past on %s: %s", k, r.name, r.verdict.message);
        }
    }
}

/* diag(1, 1e6, 0) satisfies all four conditions for diag(1, 1e-6, 1e-11), as far as rounding shows.
 */
static void a_dropped_singular_value_is_wrong(void **state)
{
    open_backend(state);
    g_auto(rig) r;
    rig_build(&r, "uniform", 3, SB_F64, "columns=3 scale=0", 1);
    double *a = r.spec.inputs[0]->data, *x = rig_output(&r, "x")->data;
    a[0] = 1, a[4] = 1e-6, a[8] = 1e-11;
    rig_expect(&r, &openmp, "robust", SB_PASS, SB_PASS);
    assert_near(x[8], 1e11, 1e-3);
    x[8] = 0;
    assert_int_equal(rig_judge(&r), SB_WRONG);
    assert_contains(r.verdict.message, "its rank is 2, and the matrix's is 3");
    sb_array_set(rig_output(&r, "status"), 0, SB_PINV_UNCLAIMED);
    assert_int_equal(rig_judge(&r), SB_UNSOLVED);
}

static void an_ambiguous_rank_is_inconclusive_and_excuses_no_nonsense(void **state)
{
    open_backend(state);
    g_auto(rig) r;
    rig_build(&r, "extra/hilbert", 40, SB_F64, "cutoff=1e-8", 1);
    rig_expect(&r, &openmp, "robust", SB_INCONCLUSIVE, SB_INCONCLUSIVE);
    answer_zero(&r);
    assert_int_equal(rig_judge(&r), SB_WRONG);
}

static void the_looser_limit_is_a_class_and_not_a_name(void **state)
{
    open_backend(state);
    g_auto(rig) r;
    rig_build(&r, "spectrum", 90, SB_F64, "condition=1e4", 1);
    rig_expect(&r, &openmp, "paper", SB_PASS, SB_PASS);
    r.spec.method = "another";
    assert_int_equal(rig_judge(&r), SB_PASS);
    r.spec.method = "paper";
    r.loose = false;
    assert_int_equal(rig_judge(&r), SB_WRONG);
}

static void a_varied_matrix_keeps_its_rank_and_needs_a_new_answer(void **state)
{
    open_backend(state);
    for (uint64_t size = 1; size < 40; size *= 6) {
        g_auto(rig) r;
        rig_build(&r, size == 1 ? "extra/ones" : "laplacian", size, SB_F32, "", 1);
        const sb_array *a = r.spec.inputs[0];
        g_autofree void *first = g_memdup2(a->data, sb_array_bytes(a));
        for (unsigned round = 1; round <= 4; round++) {
            rig_expect(&r, &openmp, "robust", SB_PASS, SB_PASS);
            assert_near(rig_value(&r, "rank"), (double)MAX(size - 1, 1), 0);
            rig_vary(&r, round % 4);
            assert_int_equal(rig_judge(&r), SB_WRONG);
        }
        assert_memory_equal(first, a->data, sb_array_bytes(a));
    }
}

static void lapack_has_three_routes(G_GNUC_UNUSED void **state)
{
    const rig_backend lapack = rig_open("reference/lapack/lapack.so", "threads", "1");
    for (int i = 0; i < 4; i++) {
        const sb_type precision = i % 2 ? SB_F32 : SB_F64;
        g_auto(rig) general, symmetric;
        rig_build(&general, "low-rank", 40, precision, i / 2 ? "columns=23" : "columns=57", 1);
        rig_expect(&general, &lapack, "gelsy", SB_PASS, SB_PASS);
        rig_expect(&general, &lapack, "gesdd", SB_PASS, SB_PASS);
        rig_build(&symmetric, "laplacian", 30, precision, "components=2", 1);
        if (i / 2)
            sb_array_set(symmetric.spec.inputs[0], 0, -5);
        rig_expect(&symmetric, &lapack, "syevd", SB_PASS, SB_PASS);
    }
}

static void opencv_agrees_with_the_reference_svd(G_GNUC_UNUSED void **state)
{
    const rig_backend opencv = rig_open("reference/opencv/opencv.so", "threads", "1");
    g_auto(rig) full, wide, single;
    rig_build(&full, "uniform", 90, SB_F64, "", 1);
    rig_expect(&full, &opencv, "invert", SB_PASS, SB_PASS);
    assert_true(rig_value(&full, "forward_error") < 1e-14);
    rig_build(&wide, "incidence", 16, SB_F64, "scale=1e200", 1);
    rig_expect(&wide, &opencv, "invert", SB_PASS, SB_PASS);
    /* Its cut is that of f64 in both precisions, so here it inverts rounding noise. */
    rig_build(&single, "laplacian", 49, SB_F32, "", 1);
    rig_expect(&single, &opencv, "invert", SB_UNSOLVED, SB_UNSOLVED);
}

int main(int argc, char **argv)
{
    g_setenv("OMP_NUM_THREADS", "1", TRUE);
    rounds = argc > 1 ? g_ascii_strtoull(argv[1], NULL, 10) : 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_method_claims_a_wrong_answer),
        cmocka_unit_test(robust_reaches_1e12_at_any_scale_with_no_svd),
        cmocka_unit_test(the_second_pass_runs_only_when_it_is_needed),
        cmocka_unit_test(second_passes_go_wherever_they_matter),
        cmocka_unit_test(the_rank_may_run_out_anywhere_in_a_block),
        cmocka_unit_test(a_repeated_or_zero_column_may_stand_anywhere),
        cmocka_unit_test(a_poor_choice_among_the_first_columns_costs_no_digits),
        cmocka_unit_test(a_block_that_is_ill_conditioned_in_itself_takes_a_shift),
        cmocka_unit_test(a_small_null_space_is_projected_out),
        cmocka_unit_test(threads_share_products_whose_sides_end_within_a_tile),
        cmocka_unit_test(laplacians_go_by_symmetry),
        cmocka_unit_test(symmetry_drops_nothing_above_the_cut),
        cmocka_unit_test(skinny_matrices_of_any_rank_take_their_own_route),
        cmocka_unit_test(lapack_has_three_routes),
        cmocka_unit_test(paper_loses_the_square_of_the_condition_and_says_when),
        cmocka_unit_test(a_cutoff_drops_the_noise),
        cmocka_unit_test(the_ends_of_the_range_are_handled),
        cmocka_unit_test(spoilt_answers_are_wrong),
        cmocka_unit_test(a_dropped_singular_value_is_wrong),
        cmocka_unit_test(an_ambiguous_rank_is_inconclusive_and_excuses_no_nonsense),
        cmocka_unit_test(the_looser_limit_is_a_class_and_not_a_name),
        cmocka_unit_test(a_varied_matrix_keeps_its_rank_and_needs_a_new_answer),
        cmocka_unit_test(opencv_agrees_with_the_reference_svd),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
