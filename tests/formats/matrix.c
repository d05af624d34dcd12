#include "formats/matrix.h"

#include "base/random.h"
#include "support/support.h"

#define BANNER "%%MatrixMarket matrix "
#define GENERAL BANNER "coordinate real general\n"

enum { MOST_ENTRIES = 1000 };

static sb_status read_text(const char *name, const char *text, sb_matrix *matrix, sb_error *err)
{
    return (g_str_has_suffix(name, ".mtx") ? sb_matrix_read_market : sb_matrix_read_csv)(
        scratch_file(name, text), MOST_ENTRIES, matrix, err);
}

/* Compares with rows written as "1 2;3 4". */
static void assert_reads(const char *name, const char *text, const char *expected)
{
    g_auto(sb_matrix) matrix = {0};
    sb_error err;
    if (read_text(name, text, &matrix, &err) != SB_OK)
        fail_msg("%s", err.message);
    g_autoptr(GString) got = g_string_new("");
    for (size_t i = 0; i < matrix.rows * matrix.cols; i++)
        g_string_append_printf(got, "%s%g",
                               i == 0            ? ""
                               : i % matrix.cols ? " "
                                                 : ";",
                               matrix.values[i]);
    assert_string_equal(got->str, expected);
}

static void assert_refuses(const char *name, const char *text, const char *message)
{
    g_auto(sb_matrix) matrix = {0};
    sb_error err;
    assert_int_equal(read_text(name, text, &matrix, &err), SB_ERR_INPUT);
    assert_contains(err.message, text_of("%s:%s", name, message));
}

static void market_reads_every_form(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {GENERAL "2 3 3\n2 3 -.27\n1 1 1.\n1 2 0\n", "1 0 0;0 0 -0.27"},
        {GENERAL "1 3 3\n1 1 +3\n1 2 1E+05\n1 3 1D+05", "3 100000 100000"},
        {GENERAL "1 2 3\n1 1 1.5\n1 2 7\n1 1 2\n", "3.5 7"},
        {GENERAL "2 2 0\n", "0 0;0 0"},
        {GENERAL "0 0 0\n", ""},
        {"\xEF\xBB\xBF%%matrixmarket MATRIX Coordinate Integer General\r\n%%more\r\n\r\n"
         "  1\t2 1 \r\n% late\r\n1 2 4\r\n\r\n",
         "0 4"},
        {BANNER "coordinate pattern general\n2 2 3\n1 2\n1 2\n2 1\n", "0 1;1 0"},
        {BANNER "coordinate real symmetric\n2 2 3\n1 1 5\n2 1 1\n2 1 2\n", "5 3;3 0"},
        {BANNER "coordinate real symmetric\n2 2 1\n1 2 3\n", "0 3;3 0"},
        {BANNER "coordinate real skew-symmetric\n2 2 2\n2 1 3\n1 1 0\n", "0 -3;3 0"},
        {BANNER "array real general\n2 3\n1\n2\n3\n4\n5\n6\n", "1 3 5;2 4 6"},
        {BANNER "array real symmetric\n3 3\n1\n2\n3\n4\n5\n6\n", "1 2 3;2 4 5;3 5 6"},
        {BANNER "array integer skew-symmetric\n3 3\n1\n2\n3\n", "0 -1 -2;1 0 -3;2 3 0"},
        {BANNER "array real skew-symmetric\n1 1\n", "0"},
        {BANNER "coordinate integer hermitian\n2 2 1\n2 1 1\n", "0 1;1 0"},
        {BANNER "coordinate complex general\n1 2 2\n1 2 1 2\n1 2 2 2\n", "0 0 3 -4;0 0 4 3"},
        {BANNER "array complex hermitian\n2 2\n1 0\n2 3\n4 0\n",
         "1 0 2 3;0 1 -3 2;2 -3 4 0;3 2 0 4"},
        {BANNER "array complex symmetric\n2 2\n1 0\n2 3\n4 0\n",
         "1 0 2 -3;0 1 3 2;2 -3 4 0;3 2 0 4"},
        {BANNER "array complex skew-symmetric\n2 2\n2 3\n", "0 0 -2 3;0 0 -3 -2;2 -3 0 0;3 2 0 0"},
    };
    for (size_t i = 0; i < SB_COUNT(cases); i++)
        assert_reads("a.mtx", cases[i][0], cases[i][1]);
    g_autofree char *comment = g_strnfill(100000, '%');
    assert_reads("a.mtx", text_of("%s%s\n1 1 1\n1 1 2\n", GENERAL, comment), "2");
}

static void market_names_the_line_and_the_cause(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"", "1: expected a banner"},
        {"2 2 1\n1 1 1\n", "1: expected a banner"},
        {BANNER "coordinate complex general\n1 1 1\n1 1 2\n", "3: expected a row, a column and a"},
        {BANNER "array complex Hermitian\n1 1\n1 2\n", "3: the diagonal of a Hermitian"},
        {BANNER "array complex general\n20 20\n", "2: a complex matrix is held"},
        {BANNER "dense real general\n", "1: the format is 'dense'"},
        {BANNER "array pattern general\n", "1: a pattern needs"},
        {BANNER "array real general\r1 1\r2\r", "1: '1' follows the banner"},
        {GENERAL, "1: expected the numbers of rows"},
        {GENERAL "-2 2 1\n", "2: the number of rows is '-2'"},
        {GENERAL "% huge\n2000000000 2000000000 1\n1 1 1\n", "3: a dense matrix of 2000000000 x"},
        {GENERAL "4294967296 4294967296 0\n", "2: a dense matrix"},
        {GENERAL "0 4294967296 0\n", "2: a dense matrix"},
        {GENERAL "40 26 0\n", "2: a dense matrix"},
        {GENERAL "0 2 1\n1 1 1\n", "2: an empty matrix"},
        {GENERAL "2 2 1\n3 1 1\n", "3: the row is '3'"},
        {GENERAL "2 2 1\n1 0 1\n", "3: the column is '0'"},
        {GENERAL "2 2 1\n1 1\n", "3: expected a row, a column and a value"},
        {GENERAL "2 2 1\n1 1 1 0\n", "3: '0' follows"},
        {GENERAL "2 2 2\n1 1 1\n", "3: the file ends after 1 of its 2"},
        {GENERAL "2 2 1\n1 1 1\n2 2 1\n", "4: more than the 1 entries"},
        {GENERAL "2 2 1\n1 1 NaN\n", "3: 'NaN' is not a finite number"},
        {GENERAL "2 2 1\n1 1 -inf\n", "3: '-inf' is not a finite number"},
        {GENERAL "2 2 1\n1 1 1,5\n", "3: '1,5' is not a finite number"},
        {GENERAL "2 2 1\n1 1 1e999\n", "3: '1e999' is too large"},
        {GENERAL "2 2 2\n1 1 1e308\n1 1 1e308\n", "4: the sum"},
        {BANNER "array integer general\n1 1\n1.5\n", "3: '1.5' is not an integer"},
        {BANNER "array real symmetric\n2 3\n", "2: a matrix with a symmetry must be square"},
        {BANNER "coordinate real symmetric\n2 2 2\n1 2 1\n2 1 1\n",
         "4: (2, 1) and (1, 2) are both"},
        {BANNER "coordinate real skew-symmetric\n2 2 1\n2 2 1\n", "3: the diagonal"},
    };
    for (size_t i = 0; i < SB_COUNT(cases); i++)
        assert_refuses("a.mtx", cases[i][0], cases[i][1]);
}

static void csv_reads_what_people_save(G_GNUC_UNUSED void **state)
{
    static const char *const same[] = {
        "1.5,2\n-3,4\n",
        "\357\273\2771.5,2\r\n\r\n-3,4",
        "1,5;2\n-3;4\n",
        "1,5\t2\n-3\t4\n",
        "  1.5   2\n   -3   4\n",
        "# a comment\n\"1.5\",\"2\"\n-3,4\n",
        "My matrix\nleft,right\n1.5,2\n-3,4\n",
    };
    for (size_t i = 0; i < SB_COUNT(same); i++)
        assert_reads("a.csv", same[i], "1.5 2;-3 4");
    assert_reads("a.csv", "1,2,3\n", "1 2 3");
    assert_reads("a.csv", "1\n2\n3\n", "1;2;3");
}

static void csv_leaves_out_the_labels_of_r_and_pandas(G_GNUC_UNUSED void **state)
{
    static const char *const same[] = {
        "\"V1\" \"V2\"\n\"1\" 1.5 2\n\"2\" 3 4\n",
        "\"\",\"V1\",\"V2\"\n\"1\",1.5,2\n\"2\",3,4\n",
        ",0,1\n0,1.5,2.0\n1,3.0,4.0\n",
    };
    for (size_t i = 0; i < SB_COUNT(same); i++)
        assert_reads("a.csv", same[i], "1.5 2;3 4");
}

static void csv_reads_complex_entries(G_GNUC_UNUSED void **state)
{
    static const char *const same[] = {
        "1-2j,3,0.5j\n",
        " (1.0e+00-2.0e+00j)  (3.0e+00+0.0e+00j)  (0.0e+00+5.0e-01j)\n",
        " (1+-2j), (3+0j), (0+.5j)\r\n",
        "a,b,c\n1-2i,3+0i,0+0.5i\n",
        "1.0 - 2.0im,3.0 + 0.0im,0.0 + 0.5im\n",
    };
    for (size_t i = 0; i < SB_COUNT(same); i++)
        assert_reads("a.csv", same[i], "1 2 3 0 0 -0.5;-2 1 0 3 0.5 0");
}

static void csv_names_the_cell_and_the_cause(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"", "1: the file has no numbers"},
        {"1,2\n3\n", "2: 1 cells, but the first row has 2"},
        {"1,2,3\n4,,6\n", "2:2: the cell is empty"},
        {"1,2\n3,nan\n", "2:2: 'nan' is not a finite number"},
        {"nan,nan\n3,4\n", "1:1: 'nan' is not a finite number"},
        {"1,Inf\n3,4\n", "1:2: 'Inf' is not a finite number"},
        {"1,2\n3+2k,4j\n", "2:1: '3+2k' is not a number"},
        {"1,2\n3,(nan+1j)\n", "2:2: '(nan+1j)' is not a finite number"},
        {"1,2\n3,four\n", "2:2: 'four' is not a number"},
    };
    for (size_t i = 0; i < SB_COUNT(cases); i++)
        assert_refuses("a.csv", cases[i][0], cases[i][1]);
}

static void seventeen_digits_survive_both_formats(G_GNUC_UNUSED void **state)
{
    for (uint64_t seed = 0; seed < 20; seed++) {
        const size_t rows = 1 + seed % 5, cols = 1 + seed % 7;
        double values[5 * 7];
        g_autoptr(GString) csv = g_string_new(""), market = g_string_new(GENERAL);
        g_string_append_printf(market, "%zu %zu %zu\n", rows, cols, rows * cols);
        for (size_t i = 0; i < rows * cols; i++) {
            values[i] = ldexp(sb_random_normal(seed, 0, i),
                              (int)(sb_random_bits(seed, 1, i) % 2000) - 1000);
            g_string_append_printf(csv, "%.17g%c", values[i], (i + 1) % cols ? ',' : '\n');
            g_string_append_printf(market, "%zu %zu %.17g\n", i / cols + 1, i % cols + 1,
                                   values[i]);
        }
        g_auto(sb_matrix) first = {0}, second = {0};
        sb_error err;
        assert_int_equal(read_text("a.csv", csv->str, &first, &err), SB_OK);
        assert_int_equal(read_text("a.mtx", market->str, &second, &err), SB_OK);
        assert_true(first.rows == rows && first.cols == cols && second.cols == cols);
        assert_memory_equal(first.values, values, rows * cols * sizeof(double));
        assert_memory_equal(second.values, values, rows * cols * sizeof(double));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(market_reads_every_form),
        cmocka_unit_test(market_names_the_line_and_the_cause),
        cmocka_unit_test(csv_reads_what_people_save),
        cmocka_unit_test(csv_leaves_out_the_labels_of_r_and_pandas),
        cmocka_unit_test(csv_reads_complex_entries),
        cmocka_unit_test(csv_names_the_cell_and_the_cause),
        cmocka_unit_test(seventeen_digits_survive_both_formats),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
