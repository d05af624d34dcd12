/* Tells data from what R, pandas and spreadsheets put round it: row labels, a header of numbers,
 * and totals. What is surely a label is left out, and what may be one is refused. */
#include "formats/table-cells.h"

#include <math.h>

static bool is_among(const char *text, const char *const *words)
{
    for (; *words != NULL; words++)
        if (g_ascii_strcasecmp(text, *words) == 0)
            return true;
    return false;
}

bool sb_cell_is_word(const char *text)
{
    static const char *const missing[] = {"na", "n/a", "null", "none", NULL};
    const gunichar first = g_utf8_get_char_validated(text, -1);
    return first < (gunichar)-2 && g_unichar_isalpha(first) && !sb_cell_is_number(text) &&
           !is_among(text, missing);
}

static bool is_integer(const char *text, size_t value)
{
    char digits[24];
    (void)snprintf(digits, sizeof digits, "%zu", value);
    return strcmp(text, digits) == 0;
}

/* Whether the row counts up in ones from `start`, beginning at a column. */
static bool row_counts(const sb_table *table, size_t row, size_t from, size_t start)
{
    for (size_t column = from; column < sb_cells_width(table, row); column++)
        if (!is_integer(sb_cells_at(table, row, column), start + column - from))
            return false;
    return true;
}

/* Whether the first cell of every row from this one on passes a test. False if there is no row. */
static bool all_start_with(const sb_table *table, size_t from, bool (*test)(const char *text))
{
    for (size_t row = from; row < sb_cells_height(table); row++)
        if (!test(sb_cells_at(table, row, 0)))
            return false;
    return from < sb_cells_height(table);
}

static bool is_empty(const char *text)
{
    return *text == '\0';
}

static bool is_digits(const char *text)
{
    return *text != '\0' && text[strspn(text, "0123456789")] == '\0';
}

/* Whether the first column numbers the rows from 0 or from 1. */
static bool is_index(const sb_table *table, size_t from)
{
    const size_t start = from < sb_cells_height(table) && *sb_cells_at(table, from, 0) == '1';
    for (size_t row = from; row < sb_cells_height(table); row++)
        if (!is_integer(sb_cells_at(table, row, 0), start + row - from))
            return false;
    return from < sb_cells_height(table);
}

/* R's write.table quotes each row's label, and gives the header no cell for them. */
static bool has_r_labels(const sb_table *table, const sb_split *split, size_t header)
{
    for (size_t row = header + 1; row < sb_cells_height(table); row++)
        if (sb_cells_width(table, row) != sb_cells_width(table, header) + 1)
            return false;
    return split->labelled_rows > 0 && split->labelled_rows == sb_cells_height(table) - header - 1;
}

/* Totals. */

static bool names_a_total(const char *label)
{
    static const char *const words[] = {"total",  "totals", "subtotal", "grand total", "sum",
                                        "summe",  "gesamt", "somme",    "totale",      "totaal",
                                        "total:", "sum:",   NULL};
    return is_among(label, words);
}

/* Whether the last row is the sum, or else the mean, of the others, to the digits that are shown.
 */
static bool sums_up(const sb_table *table, size_t label_column, bool mean)
{
    const size_t last = sb_cells_height(table) - 1;
    bool any = false;
    for (size_t column = 0; column < sb_cells_width(table, last); column++) {
        double sum = 0, value = 0, shown = 0;
        if (column == label_column || !sb_cell_parse(sb_cells_at(table, last, column), &shown))
            continue;
        for (size_t row = table->first; row < last; row++)
            sum += sb_cell_parse(sb_cells_at(table, row, column), &value) ? value : 0;
        sum /= mean ? (double)(last - table->first) : 1;
        if (!(fabs(shown - sum) <= 5e-3 * fabs(sum)))
            return false;
        any = true;
    }
    return any;
}

static sb_status refuse_total(const sb_table *table, size_t row, size_t column, sb_error *err)
{
    return sb_fail(err, SB_ERR_INPUT,
                   "%s:%u:%zu: '%.60s' seems to sum up the others; delete it, or if it is data, "
                   "give it another label",
                   table->path, sb_cells_start(table, row)->line, column + 1,
                   sb_cells_at(table, row, column));
}

sb_status sb_cells_refuse_totals(const sb_table *table, size_t label_column, sb_error *err)
{
    static const char *const means[] = {"mean", "average", "avg", "mittelwert", "moyenne", NULL};
    const size_t last = sb_cells_height(table) - 1;
    for (size_t row = table->first; row <= last; row++)
        if (names_a_total(sb_cells_at(table, row, label_column)))
            return refuse_total(table, row, label_column, err);
    if (last < table->first + 2)
        return SB_OK;
    /* These labels may well be an item's, so the numbers decide. */
    const char *label = sb_cells_at(table, last, label_column);
    const bool unlabelled = *label == '\0' && *sb_cells_at(table, last - 1, label_column) != '\0';
    const bool total = unlabelled || g_ascii_strncasecmp(label, "total", strlen("total")) == 0;
    if ((total && sums_up(table, label_column, false)) ||
        ((unlabelled || is_among(label, means)) && sums_up(table, label_column, true)))
        return refuse_total(table, last, label_column, err);
    return SB_OK;
}

/* Tables with a header. */

size_t sb_cells_frame_headed(sb_table *table, const sb_split *split)
{
    table->first = split->top + 1;
    table->columns = sb_cells_width(table, split->top);
    const bool corner =
        is_empty(sb_cells_at(table, split->top, 0)) && is_index(table, table->first);
    table->labels = corner || has_r_labels(table, split, split->top);
    table->columns -= corner;
    return corner;
}

/* Matrices. */

static sb_status refuse_at(const sb_table *table, size_t row, const char *cause, sb_error *err)
{
    return sb_fail(err, SB_ERR_INPUT, "%s:%u:1: %s", table->path, sb_cells_start(table, row)->line,
                   cause);
}

static bool mirrors_first_column(const sb_table *table)
{
    for (size_t i = 0; i < table->columns; i++)
        if (!is_integer(sb_cells_at(table, table->first + i, 0), i))
            return false;
    return true;
}

/* pandas heads a bare array with 0,1,2. So does many a small matrix, which shows itself by being
 * 2 x 2, by being symmetric, or by counting on. */
static bool may_be_pandas_header(const sb_table *table)
{
    const size_t rows = sb_cells_height(table) - table->first, columns = table->columns;
    if (rows < 2 || !row_counts(table, table->first, 0, 0))
        return false;
    if (rows == columns && (rows == 2 || mirrors_first_column(table)))
        return false;
    if (columns == 1)
        return !is_digits(sb_cells_at(table, table->first + 1, 0));
    return !row_counts(table, table->first + 1, 0, columns);
}

static bool is_header_with_corner(const sb_table *table, size_t row)
{
    if (!is_empty(sb_cells_at(table, row, 0)) || row + 1 == sb_cells_height(table))
        return false;
    if (all_start_with(table, row + 1, sb_cell_is_word))
        return true;
    const bool named = sb_cells_numbers_in(table, row) == 0;
    return is_index(table, row + 1) &&
           (named || row_counts(table, row, 1, 0) || row_counts(table, row, 1, 1));
}

static sb_status check_header(const sb_table *table, sb_error *err)
{
    static const char *const indices[] = {"id", "index", "row", "#", "unnamed: 0", NULL};
    const size_t header = table->first - 1;
    if (sb_cells_width(table, header) < 2)
        return SB_OK;
    for (size_t column = 0; column < sb_cells_width(table, header); column++)
        if (names_a_total(sb_cells_at(table, header, column)))
            return refuse_total(table, header, column, err);
    if (table->labels == 0 && is_among(sb_cells_at(table, header, 0), indices))
        return refuse_at(table, header,
                         "the first column seems to number the rows; delete it, or if it is data, "
                         "give it another name",
                         err);
    return SB_OK;
}

sb_status sb_cells_frame_matrix(sb_table *table, const sb_split *split, sb_error *err)
{
    const size_t top = split->top;
    const bool corner = is_header_with_corner(table, top);
    const bool named =
        top > 0 && sb_cells_width(table, top) > 1 &&
        (has_r_labels(table, split, top - 1) || all_start_with(table, top, sb_cell_is_word));
    const bool indented = all_start_with(table, top, is_empty);
    table->first = top + corner;
    table->labels = corner || named || indented;
    table->columns = sb_cells_width(table, top) - table->labels;
    if (table->first > 0)
        SB_TRY(check_header(table, err));
    if (table->labels > 0)
        return sb_cells_refuse_totals(table, 0, err);
    if (is_empty(sb_cells_at(table, top, 0)) && sb_cells_numbers_in(table, top) == 0)
        return refuse_at(table, top,
                         "the first column has no name, and may be labels or data; delete it, or "
                         "name it",
                         err);
    if (may_be_pandas_header(table))
        return refuse_at(table, top,
                         "the row counts from 0, like the header that pandas writes; save with "
                         "header=False, or if it is data, write its 0 as 0.0",
                         err);
    return SB_OK;
}
