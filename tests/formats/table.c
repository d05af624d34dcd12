/* The CSV reader on files as they are really saved, and the writer against the reader. */
#include "formats/table.h"
#include "base/random.h"
#include "support/support.h"

static const char *const known[] = {"id", "r", "x1", NULL};

static sb_table *table_of(const char *text, sb_table_kind kind)
{
    sb_table *table = NULL;
    sb_error err;
    if (sb_table_read(scratch_file("in.csv", text), kind, known, &table, &err) != SB_OK)
        fail_msg("%s\nin:\n%s", err.message, text);
    return table;
}

static double number_at(const sb_table *table, size_t row, size_t column)
{
    double value = 0;
    sb_error err;
    if (sb_table_number(table, row, column, &value, &err) != SB_OK)
        fail_msg("%s", err.message);
    return value;
}

static void saved_forms_read_alike(void **state)
{
    (void)state;
    static const char *const forms[] = {
        "id,r,x1\na,1.5,-2\nb,0.25,1e-3\n",
        "\xEF\xBB\xBFid,r,x1\r\na,1.5,-2\r\nb,0.25,1e-3",
        "id,r,x1\ra,1.5,-2\rb,0.25,1e-3\r",
        "id;r;x1\na;1,5;-2\nb;0,25;1,0E-03\n",
        "id\tr\tx1\na\t1,5\t-2\nb\t0,25\t0,001\n",
        "sep=|\r\nid|r|x1\r\na|1.5|-2\r\nb|0.25|1e-3\r\n",
        "\"X1\",\"Id\",\"R\"\n\"-2\",\"a\",\"1,5\"\n\"0,001\",\"b\",\"0,25\"\n",
        " ID , r ,\tx1 \n a , 1.5 , -2\n\n   \n,,\nb,0.25,1e-3\n,,\n",
        "Radii; \"final\", 2024\n\nid,r,x1,,\na,1.5,-2,,\nb,0.25,1e-3,,\n",
        "Radii;;\nMade on;2024;\n;;\nid;r;x1\na;1,5;-2\nb;0,25;1e-3\n",
        "# a, \"b\nid,r,x1\n#note\na,1.5,-2\n\"# c, d\",,\nb,0.25,1e-3\n# end",
        ",id,r,x1\n,a,1.5,-2\n,b,0.25,1e-3\n",
        "# Made by a script\n# id,r,x1\n# units: m\na,1.5,-2\nb,0.25,1e-3\n",
        "#ID\tR\tX1\na\t1.5\t-2\nb\t0.25\t1e-3\n",
        "# id r x1\na 1.5e+00 -2e+00\nb 0.25 1e-03\n",
        ",id,r,x1\n0,a,1.5,-2\n1,b,0.25,1e-3\n",
        "\"id\" \"r\" \"x1\"\n\"1\" \"a\" 1.5 -2\n\"7\" \"b\" 0.25 1e-3\n",
        "id;r;x1\na;1.500;-2\n## c;1;2\nb;0.25;1e-3\n",
        "r,id,x1\n1.5,a,-2\n# 9,c,9\n0.25,b,1e-3\n",
    };
    for (size_t i = 0; i < SB_COUNT(forms); i++) {
        g_autoptr(sb_table) table = table_of(forms[i], SB_TABLE_HEADED);
        sb_error err;
        assert_int_equal(sb_table_only(table, known, &err), SB_OK);
        assert_int_equal(sb_table_rows(table), 2);
        assert_string_equal(sb_table_text(table, 1, sb_table_find(table, "id")), "b");
        assert_near(number_at(table, 0, sb_table_find(table, "r")), 1.5, 0);
        assert_near(number_at(table, 1, sb_table_find(table, "x1")), 1e-3, 0);
        g_autofree char *digits = NULL;
        assert_int_equal(sb_table_decimal(table, 1, sb_table_find(table, "r"), &digits, &err), 0);
        assert_string_equal(digits, "0.25");
        assert_string_equal(sb_table_text(table, 0, sb_table_find(table, "absent")), "");
    }
}

static void matrices_read_alike(void **state)
{
    (void)state;
    static const char *const forms[] = {
        "1.5,2\n3,4.25\n",
        "  1.5   2 \n  3  4.25\n",
        "1.5, 2\n3, 4.25\n",
        "1,5;2\r\n3;4,25",
        "1,5\t2\n3\t4,25\n",
        "1.5,\t2\n3,\t4.25\n",
        "A, 2x2 \n1.5,2,\n,,\n3,4.25,\n",
        "a;b\n1.5;2\n# c\n3;4.25",
        "\"V1\" \"V2\"\n\"1\" 1.5 2\n\"2\" 3 4.25\n",
        "\"\",\"V1\",\"V2\"\n\"1\",1.5,2\n\"2\",3,4.25\n",
        "\"\";\"V1\";\"V2\"\n\"1\";1,5;2\n\"2\";3;4,25\n",
        ",0,1\n0,1.5,2.0\n1,3.0,4.25\n",
        ",2019,2020\nNew York,1.5,2\nSan Jose,3,4.25\n",
        "gene\ta\tb\nx\t1.5\t2\ny\t3\t4.25\n",
        "Title\n\"1.5\",\"2\"\n\"3\",\"4.25\"\n",
        ",1.5,2\n,3,4.25\n",
    };
    for (size_t i = 0; i < SB_COUNT(forms); i++) {
        g_autoptr(sb_table) table = table_of(forms[i], SB_TABLE_MATRIX);
        assert_int_equal(sb_table_rows(table), 2);
        assert_int_equal(sb_table_columns(table), 2);
        assert_near(number_at(table, 0, 0) + number_at(table, 1, 1), 5.75, 0);
    }
}

static const char *refusal(const char *path, sb_table_kind kind)
{
    g_autoptr(sb_table) table = NULL;
    sb_error err = {0};
    sb_status status = sb_table_read(path, kind, known, &table, &err);
    if (status == SB_OK && kind != SB_TABLE_MATRIX)
        status = sb_table_only(table, known, &err);
    double value = 0;
    for (size_t row = 0; status == SB_OK && row < sb_table_rows(table); row++)
        for (size_t column = 0; status == SB_OK && column < sb_table_columns(table); column++)
            status = sb_table_number(table, row, column, &value, &err);
    assert_int_equal(status, SB_ERR_INPUT);
    return text_of("%s", err.message);
}

static void faults_name_their_place_and_cause(void **state)
{
    (void)state;
    static const char *const headed[][2] = {
        {"", "in.csv:1: the file has no header"},
        {"1,2\n3,4\n", "in.csv:1: numbers, where a header"},
        {"r,R\n1,2\n", "in.csv:1:2: a second column named 'r'"},
        {"Title\nrr\n1\n", "in.csv:2:1: no column named 'rr'"},
        {"r,,x1\n1,2,3\n", "in.csv:1:2: this column has values but no name"},
        {"r\n1,5\n", "in.csv:2: 2 cells, but the header has 1; if the commas are decimal"},
        {"r,x1\r\n\r\n1,two\r\n", "in.csv:3:2: x1: 'two' is not a number"},
        {"sep=;\nr;x1\n \n1;two\n", "in.csv:4:2: x1: 'two'"},
        {"r,x1\n1\n", "in.csv:2:2: x1: the cell is empty"},
        {"r\n1\n#N/A\n", "in.csv:3:1: r: '#N/A' is not a number"},
        {"r,x1\n1,\"2\n3,4\n", "in.csv:2:2: a quote is never closed"},
        {"r,x1\n\"1\"5,2\n", "in.csv:2:1: a stray quote"},
        {"r,x1\n\"1,234\",2\n", "'1,234' is ambiguous"},
        {"r;x1\n1.234;2,5\n", "'1.234' is ambiguous"},
        {"r;x1\n1.234,5;2\n", "thousands separators"},
        {"r;x1\n1.250;98\n12.500;1\n", "in.csv:2:1: r: '1.250' is ambiguous"},
        {"id,r\n# 1,1.5\n2,3\n", "in.csv:2:1: the row starts with '#'"},
        {"id,r\n1,1\n2,5\nTOTAL,6\n3,1\n", "in.csv:4:1: 'TOTAL' seems to sum up"},
        {"r,id\n1,1\n5,2\n3,Average\n", "in.csv:4:2: 'Average' seems to sum up"},
        {"id,r\n1,1\n2,5\n,6\n", "in.csv:4:1: '' seems to sum up"},
        {",r\n5,1\n3,2\n", "in.csv:1:1: this column has values but no name"},
        {",r\n0,1\n1,x\n", "in.csv:3:2: r: 'x' is not a number"},
        {"r\n1,5\n2,5\n", "if the commas are decimal"},
        {"r\n1e999\n", "too large"},
    };
    for (size_t i = 0; i < SB_COUNT(headed); i++)
        assert_contains(refusal(scratch_file("in.csv", headed[i][0]), SB_TABLE_HEADED),
                        headed[i][1]);
    static const char *const matrices[][2] = {
        {"1,2,3\n4,5\n", "m.csv:2: 2 cells, but the first row has 3"},
        {"1.5x\n2\n", "m.csv:1:1:"},
        {"NA\n2\n", "m.csv:1:1: 'NA' is not a number"},
        {"a,b\nNA,1\nNA,2\n", "m.csv:2:1: 'NA' is not a number"},
        {",5,7\n1,2,3\n2,4,5\n", "m.csv:1:1: the cell is empty"},
        {"0,1,2\n1.5,2.0,3.0\n4.0,5.0,6.0\n", "m.csv:1:1: the row counts from 0"},
        {"0,1\n1,2\n3,5\n", "m.csv:1:1: the row counts from 0"},
        {"0\n1.5\n2.0\n", "m.csv:1:1: the row counts from 0"},
        {",a,b\n7,1,2\n3,3,4\n", "m.csv:1:1: the first column has no name"},
        {"id,a,b\n1,1,2\n2,3,4\n", "m.csv:1:1: the first column seems to number"},
        {",a,b\nx,1,2\ny,3,4\nTotal,4,6\n", "m.csv:4:1: 'Total' seems to sum up"},
        {"a,b,Total\n1,2,3\n", "m.csv:1:3: 'Total' seems to sum up"},
    };
    for (size_t i = 0; i < SB_COUNT(matrices); i++)
        assert_contains(refusal(scratch_file("m.csv", matrices[i][0]), SB_TABLE_MATRIX),
                        matrices[i][1]);
    assert_contains(refusal(scratch_path("none.csv"), SB_TABLE_HEADED), "No such file");
    const char *wide = scratch_path("wide.csv");
    assert_true(g_file_set_contents(wide, "\xFF\xFEr\0\n\0", 6, NULL));
    assert_contains(refusal(wide, SB_TABLE_HEADED), "UTF-16");
}

static void an_id_may_start_with_a_hash(void **state)
{
    (void)state;
    g_autoptr(sb_table) table =
        table_of("id,r,x1\n#12,1,2\n#13,1,\n# a note, in words\n\"# 14\",1,2\n", SB_TABLE_HEADED);
    assert_int_equal(sb_table_rows(table), 3);
    assert_string_equal(sb_table_text(table, 0, 0), "#12");
    assert_string_equal(sb_table_text(table, 2, 0), "# 14");
}

static void data_that_resembles_labels_is_kept(void **state)
{
    (void)state;
    static const char *const squares[] = {"0,1\n0,0\n",
                                          "0,1,2\n3,4,5\n6,7,8\n",
                                          "0,1,2\n1,0,1\n2,1,0\n",
                                          "0.0,1,2\n7,8,9\n4,4,4\n",
                                          "a,b\n1,5\n2,7\n",
                                          " (1+2j)  (3-4e-3j)\n (0+0j)  (1+1j)\n",
                                          "1+2i,-3i\n4,5\n"};
    for (size_t i = 0; i < SB_COUNT(squares); i++) {
        g_autoptr(sb_table) table = table_of(squares[i], SB_TABLE_MATRIX);
        assert_in_range(sb_table_rows(table), 2, 3);
        assert_int_equal(sb_table_columns(table), sb_table_rows(table));
    }
    g_autoptr(sb_table) cases = table_of("id,r\nlow,1\nhigh,9\nmean,3\n", SB_TABLE_HEADED);
    assert_int_equal(sb_table_rows(cases), 3);
}

static void a_file_over_the_limit_is_refused_unread(void **state)
{
    (void)state;
    /* Reading it would find its holes, and call it binary. */
    const char *path = scratch_file("in.csv", "r\n1\n");
    assert_exit(shell("truncate -s 3G %s", path), 0);
    assert_contains(refusal(path, SB_TABLE_HEADED), "over the limit of 2 GiB");
}

static void case_tells_two_known_names_apart(void **state)
{
    (void)state;
    static const char *const names[] = {"k", "K", NULL};
    g_autoptr(sb_table) table = NULL;
    sb_error err;
    const char *path = scratch_file("in.csv", "K,k\n1,2\n");
    assert_int_equal(sb_table_read(path, SB_TABLE_HEADED, names, &table, &err), SB_OK);
    assert_int_equal(sb_table_find(table, "k"), 1);
}

static void a_log_drops_only_a_torn_row(void **state)
{
    (void)state;
    static const char *const torn[] = {"id,r,x1\na,1,2\nb,1", "id,r,x1\na,1,2\nb,1,\"cut",
                                       "id,r,x1\na,1,"};
    for (size_t i = 0; i < SB_COUNT(torn); i++) {
        g_autoptr(sb_table) table = table_of(torn[i], SB_TABLE_LOG);
        assert_int_equal(sb_table_rows(table), 1);
    }
    assert_contains(refusal(scratch_file("in.csv", "r\n\"1\n2\n3\n"), SB_TABLE_LOG),
                    "never closed");
}

static void what_is_written_reads_back(void **state)
{
    (void)state;
    enum { ROWS = 2000, LENGTH = 6 };
    static const char alphabet[] = "=+-@#'\",;\t\r\n a1.";
    static char texts[ROWS][LENGTH + 1];
    static double values[ROWS];
    g_autoptr(GString) csv = g_string_new("id,r\n");
    for (size_t row = 0; row < ROWS; row++) {
        for (size_t i = 0; i < row % (LENGTH + 1); i++)
            texts[row][i] = alphabet[sb_random_bits(1, row, i) % (sizeof alphabet - 1)];
        values[row] = ldexp(sb_random_normal(2, 0, row), (int)row - ROWS / 2);
        sb_csv_text(csv, texts[row]);
        sb_csv_number(csv, values[row]);
        sb_csv_end(csv);
    }
    g_autoptr(sb_table) table = table_of(csv->str, SB_TABLE_HEADED);
    assert_int_equal(sb_table_rows(table), ROWS);
    for (size_t row = 0; row < ROWS; row++) {
        assert_string_equal(sb_table_text(table, row, 0), texts[row]);
        assert_near(number_at(table, row, 1), values[row], 0);
    }
}

static void formulas_are_guarded(void **state)
{
    (void)state;
    g_autoptr(GString) csv = g_string_new(NULL);
    sb_csv_text(csv, "=1+1");
    sb_csv_text(csv, "-3");
    sb_csv_number(csv, 0.1);
    sb_csv_number(csv, NAN);
    sb_csv_end(csv);
    assert_string_equal(csv->str, "'=1+1,-3,0.1,\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(saved_forms_read_alike),
        cmocka_unit_test(matrices_read_alike),
        cmocka_unit_test(faults_name_their_place_and_cause),
        cmocka_unit_test(an_id_may_start_with_a_hash),
        cmocka_unit_test(data_that_resembles_labels_is_kept),
        cmocka_unit_test(a_file_over_the_limit_is_refused_unread),
        cmocka_unit_test(case_tells_two_known_names_apart),
        cmocka_unit_test(a_log_drops_only_a_torn_row),
        cmocka_unit_test(what_is_written_reads_back),
        cmocka_unit_test(formulas_are_guarded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
