/* The pseudoinverse as a user meets it, against answers that are known in closed form. */
#include "formats/matrix.h"
#include "support/support.h"

static const ran *solve(const char *arguments, sb_matrix *x)
{
    need_backend("openmp");
    const ran *r = shell("solvebench solve %s", arguments);
    assert_exit(r, 0);
    sb_error err;
    if (sb_matrix_read_csv(scratch_file("x.csv", r->out), UINT32_MAX, x, &err) != SB_OK)
        fail_msg("%s", err.message);
    assert_int_equal(x->skipped_lines, 0);
    return r;
}

static double at(const sb_matrix *x, size_t row, size_t col)
{
    return x->values[(row - 1) * x->cols + col - 1];
}

static double trace(const sb_matrix *x)
{
    double sum = 0;
    for (size_t i = 1; i <= x->rows; i++)
        sum += at(x, i, i);
    return sum;
}

/* Each of these was reported to break another library: scalanlp/breeze#864, stan-dev/math#2576 and
 * numpy/numpy#8740. The answers are exact. */
static void public_regressions_are_solved(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *text, *rank;
        size_t step, count; /* The entries that are known: all, or the first column. */
        double x[9];
    } cases[] = {
        {"0.1,0.1,0\n0.1,0.1,0\n0,0,0\n", "rank 1,", 1, 9, {2.5, 2.5, 0, 2.5, 2.5}},
        {"4,4,-2\n4,4,-2\n-2,-2,10\n",
         "rank 2,",
         1,
         9,
         {5 / 72., 5 / 72., 2 / 72., 5 / 72., 5 / 72., 2 / 72., 2 / 72., 2 / 72., 8 / 72.}},
        {"0,0,1,0\n1,2,0,0\n0,0,1,0\n1,0,0,2\n2,1,0,3\n0,0,4,0\n",
         "rank 3,",
         6,
         4,
         {0, 0, 1 / 18.}},
    };
    for (size_t i = 0; i < 2 * SB_COUNT(cases); i++) {
        g_auto(sb_matrix) x = {0};
        const ran *r = solve(text_of("%s --precision %s", scratch_file("a.csv", cases[i / 2].text),
                                     i % 2 ? "f32" : "f64"),
                             &x);
        assert_contains(r->err, cases[i / 2].rank);
        for (size_t k = 0; k < cases[i / 2].count; k++)
            assert_near(x.values[k * cases[i / 2].step], cases[i / 2].x[k], i % 2 ? 2e-6 : 4e-15);
    }
}

static void graphs_have_their_kirchhoff_index(G_GNUC_UNUSED void **state)
{
    g_auto(sb_matrix) path = {0}, cycle = {0}, incidence = {0};
    const double n = 50;
    solve("laplacian --size 50 -P graph=path", &path);
    assert_near(n * trace(&path), (n * n * n - n) / 6, 1e-7);
    solve(text_of("laplacian --size 50 -P graph=cycle --backend %s",
                  backend_usable("lapack") ? "lapack" : "openmp"),
          &cycle);
    assert_near(n * trace(&cycle), (n * n * n - n) / 12, 1e-7);
    const ran *r = solve("incidence --size 48 -P components=3", &incidence);
    assert_contains(r->err, "rank 45,");
    assert_true(incidence.rows == 3 * 24 && incidence.cols == 48);
}

static void the_collection_matches_numpy(G_GNUC_UNUSED void **state)
{
    const char *expected = file_text(extra_data_path("matrices/expected.csv"));
    assert_int_equal(csv_rows(expected), 8);
    for (size_t i = 0; i < csv_rows(expected); i++) {
        const char *file = csv_cell(expected, i, "file");
        const double condition = csv_number(expected, i, "condition");
        g_auto(sb_matrix) x = {0};
        const ran *r = solve(extra_data_path(text_of("matrices/%s", file)), &x);
        assert_int_equal(x.rows, csv_number(expected, i, "cols"));
        assert_int_equal(x.cols, csv_number(expected, i, "rows"));
        assert_contains(r->err, text_of("rank %s, condition ", csv_cell(expected, i, "rank")));
        assert_near(g_ascii_strtod(strstr(r->err, "condition ") + 10, NULL) / condition, 1, 2e-6);
        double sum = 0;
        for (size_t k = 0; k < x.rows * x.cols; k++)
            sum += x.values[k] * x.values[k];
        assert_near(sqrt(sum) / csv_number(expected, i, "pinv_frobenius"), 1,
                    fmax(1e-9, 100 * 0x1p-52 * condition));
    }
}

static void the_karate_club_has_its_resistances(G_GNUC_UNUSED void **state)
{
    g_auto(sb_matrix) links = {0}, x = {0};
    sb_error err;
    assert_int_equal(
        sb_matrix_read_market(extra_data_path("matrices/karate.mtx"), 2000, &links, &err), SB_OK);
    g_autoptr(GString) csv = g_string_new("");
    for (size_t i = 1; i <= 34; i++) {
        double degree = 0;
        for (size_t j = 1; j <= 34; j++)
            degree += at(&links, i, j);
        for (size_t j = 1; j <= 34; j++)
            g_string_append_printf(csv, "%g%c", i == j ? degree : -at(&links, i, j),
                                   j < 34 ? ',' : '\n');
    }
    solve(scratch_file("laplacian.csv", csv->str), &x);
    assert_near(34 * trace(&x), 470.268185, 1e-6);
    assert_near(at(&x, 1, 1) + at(&x, 34, 34) - 2 * at(&x, 1, 34), 0.253802298, 1e-9);
}

static void a_lua_file_may_hold_the_matrix(G_GNUC_UNUSED void **state)
{
    g_auto(sb_matrix) x = {0};
    solve(scratch_file("mine.lua",
                       "return pinv { matrix = { { 1, 1, 1 }, { 1, 1, 1 } }, scale = 1e-200 }"),
          &x);
    assert_true(x.rows == 3 && x.cols == 2);
    for (size_t i = 0; i < 6; i++)
        assert_near(x.values[i] / 1e200, 1 / 6., 1e-15);
}

static void a_title_is_skipped_with_a_word(G_GNUC_UNUSED void **state)
{
    g_auto(sb_matrix) x = {0};
    assert_contains(solve(scratch_file("a.csv", "gain\n4\n"), &x)->err,
                    "skipped what is above line 2");
    assert_near(x.values[0], 0.25, 1e-16);
}

static void assert_complex(const sb_matrix *x, const sb_complex *expected, size_t count)
{
    assert_true(x->is_complex && x->rows * x->cols == 4 * count);
    for (size_t i = 0; i < count; i++) {
        const sb_complex found = sb_matrix_get(x, i / (x->cols / 2), i % (x->cols / 2));
        assert_near(found.re, expected[i].re, 1e-15);
        assert_near(found.im, expected[i].im, 1e-15);
    }
}

static void complex_matrices_are_solved(G_GNUC_UNUSED void **state)
{
    g_auto(sb_matrix) hermitian = {0}, outer = {0};
    const char *market = "%%MatrixMarket matrix coordinate complex hermitian\n2 2 1\n2 1 0 -1\n";
    const ran *r = solve(scratch_file("a.mtx", market), &hermitian);
    assert_contains(r->err, "rank 2,");
    assert_contains(r->out, "0+0j,0+1j\n");
    assert_complex(&hermitian, (const sb_complex[]){{0, 0}, {0, 1}, {0, -1}, {0, 0}}, 4);

    /* As numpy.savetxt writes it. At rank 1, X is the conjugate transpose over the sum of squares.
     */
    r = solve(scratch_file("a.txt",
                           " (1.0e+00+2.0e+00j)  (-2.0e+00+1.0e+00j)  (0.0e+00+0.0e+00j)\n"
                           " (3.0e+00-1.0e+00j)  (1.0e+00+3.0e+00j)  (0.0e+00+0.0e+00j)\n"),
              &outer);
    assert_contains(r->err, "rank 1,");
    const double s = 30;
    const sb_complex x[6] = {{1 / s, -2 / s}, {3 / s, 1 / s}, {-2 / s, -1 / s}, {1 / s, -3 / s}};
    assert_complex(&outer, x, 6);
}

static void a_file_may_hold_a_batch(G_GNUC_UNUSED void **state)
{
    need_backend("openmp");
    const ran *r = shell("solvebench solve %s -P batch=3",
                         scratch_file("a.csv", "2,0\n0,4\n\n1,1\n1,1\n\n0,0\n0,0\n"));
    assert_exit(r, 0);
    assert_contains(r->out, "item,status,rank,row,x1,x2\n1,ok,2,1,");
    assert_contains(r->out, "\n3,ok,0,2,0,0\n");
    assert_near(csv_number(r->out, 0, "x1"), 0.5, 1e-15);
    assert_near(csv_number(r->out, 3, "rank"), 1, 0);
    assert_near(csv_number(r->out, 3, "x2"), 0.25, 1e-15);
    const char *folder =
        run_folder(2, "uniform --size 2 -P batch=3 --backend openmp --method paper --no-roofline");
    assert_string_equal(csv_cell(folder_text(folder, "results.csv"), 0, "status"), "unsupported");
}

static void an_unsolved_result_is_not_printed(G_GNUC_UNUSED void **state)
{
    need_backend("openmp");
    const ran *r = shell("solvebench solve spectrum --size 30 -P condition=1e9 --method paper");
    assert_exit(r, 1);
    assert_string_equal(r->out, "");
    assert_contains(r->err, "own certificate");
}

static void bad_input_is_refused(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][4] = {
        {"a.csv", "1,2\n3,nan\n", "", "a.csv:2:2: 'nan' is not a finite"},
        {"a.csv", "1,2\n3\n", "", "a.csv:2: 1 cells"},
        {"a.csv", "1,2\n3,1e39\n", "--precision f32",
         "a.csv:2: the largest entry, 1e+39, is outside"},
        {"a.csv", "1e-50\n", "--precision f32", "outside the range of f32"},
        {"a.csv", "1\n", "--inputs /dev/null", "--inputs"},
        {"a.csv", "1\n", "-P cutoff=2", "cutoff"},
        {"a.csv", "1,2\n3,4\n5,6\n", "-P batch=2", "3 rows do not make"},
        {"a.lua", "return pinv { generator = 'uniform' }", "--size 200 -P batch=2",
         "16384 entries"},
        {"a.mtx", "%%MatrixMarket matrix coordinate real general\n9000000 9000000 0\n", "",
         "a.mtx:2: a dense matrix"},
        {"a.lua", "return pinv {\n generator = 'hilburt' }", "", "hilbert"},
        {"a.lua", "return pinv {}", "", "generator"},
        {"a.lua", "return pinv { generator = 'uniform', condition = 5 }", "", "condition"},
        {"a.lua", "return pinv { generator = 'spectrum', condition = 0.5 }", "",
         "condition is 0.5"},
        {"a.lua", "return pinv { generator = 'uniform' }", "--size 2^40", "memory"},
        {"a.lua", "return pinv { matrix = { { 1, 2 }, { 3 } } }", "", "row 2 has 1 entries"},
        {"a.lua", "return pinv { matrix = { { 0 / 0 } } }", "", "entry (1, 1) is not finite"},
        {"a.lua", "return pinv { matrix = { 1, 2 } }", "", "a list of rows"},
    };
    need_backend("openmp");
    for (size_t i = 0; i < SB_COUNT(cases); i++) {
        const ran *r =
            shell("solvebench solve %s %s", scratch_file(cases[i][0], cases[i][1]), cases[i][2]);
        assert_exit(r, 2);
        assert_contains(r->err, cases[i][3]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(public_regressions_are_solved),
        cmocka_unit_test(graphs_have_their_kirchhoff_index),
        cmocka_unit_test(the_collection_matches_numpy),
        cmocka_unit_test(the_karate_club_has_its_resistances),
        cmocka_unit_test(a_lua_file_may_hold_the_matrix),
        cmocka_unit_test(a_title_is_skipped_with_a_word),
        cmocka_unit_test(complex_matrices_are_solved),
        cmocka_unit_test(a_file_may_hold_a_batch),
        cmocka_unit_test(an_unsolved_result_is_not_printed),
        cmocka_unit_test(bad_input_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
