#include "formats/matrix.h"

#include "formats/table.h"

#include <math.h>

void sb_matrix_clear(sb_matrix *matrix)
{
    g_free(matrix->values);
    *matrix = (sb_matrix){0};
}

sb_status sb_matrix_allocate(sb_matrix *matrix, uint64_t rows, uint64_t cols, uint64_t most_entries,
                             sb_error *err)
{
    *matrix = (sb_matrix){.rows = rows, .cols = cols};
    if (MAX(rows, cols) <= SB_MATRIX_MAX_SIDE && rows * cols <= most_entries)
        matrix->values = g_try_new0(double, rows *cols + 1);
    if (matrix->values != NULL)
        return SB_OK;
    return sb_fail(err, SB_ERR_INPUT,
                   "a dense matrix of %" PRIu64 " x %" PRIu64 " is too large: it takes %.3g GB, "
                   "and the limits here are %" PRIu64 " entries and a side of 2^26",
                   rows, cols, 8e-9 * (double)rows * (double)cols, most_entries);
}

void sb_matrix_set(sb_matrix *matrix, size_t row, size_t col, double value, size_t line)
{
    matrix->values[row * matrix->cols + col] = value;
    if (fabs(value) > matrix->largest) {
        matrix->largest = fabs(value);
        matrix->largest_line = line;
    }
}

static sb_status read_cells(const sb_table *table, size_t row, sb_matrix *matrix, sb_error *err)
{
    for (size_t col = 0; col < matrix->cols; col++) {
        const char *text = sb_table_text(table, row, col);
        double value = 0;
        if (sb_table_number(table, row, col, &value, err) != SB_OK) {
            const bool complex =
                strpbrk(text, "0123456789") != NULL &&
                g_regex_match_simple("[0-9.] ?\\*?[ij]m?\\)?$", text, G_REGEX_RAW, 0);
            if (complex)
                return sb_table_fail(table, row, col, err,
                                     "'%.60s' is complex, and only real matrices are read", text);
            return SB_ERR_INPUT;
        }
        if (!isfinite(value))
            return sb_table_fail(table, row, col, err, "'%.60s' is not a finite number", text);
        sb_matrix_set(matrix, row, col, value, sb_table_line(table, row));
    }
    return SB_OK;
}

sb_status sb_matrix_read_csv(const char *path, uint64_t most_entries, sb_matrix *matrix,
                             sb_error *err)
{
    g_autoptr(sb_table) table = NULL;
    SB_TRY(sb_table_read(path, SB_TABLE_MATRIX, NULL, &table, err));
    const size_t rows = sb_table_rows(table);
    if (sb_matrix_allocate(matrix, rows, sb_table_columns(table), most_entries, err) != SB_OK) {
        sb_error_prefix(err, "%s:%zu: ", path, sb_table_line(table, 0));
        return SB_ERR_INPUT;
    }
    matrix->skipped_lines = sb_table_line(table, 0) - 1;
    for (size_t row = 0; row < rows; row++)
        SB_TRY(read_cells(table, row, matrix, err));
    return SB_OK;
}
