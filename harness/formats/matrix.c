#include "formats/matrix.h"

#include "formats/table.h"

#include <math.h>

void sb_matrix_clear(sb_matrix *matrix)
{
    g_free(matrix->values);
    *matrix = (sb_matrix){0};
}

static sb_status too_large(uint64_t rows, uint64_t cols, uint64_t most_entries, sb_error *err)
{
    return sb_fail(err, SB_ERR_INPUT,
                   "a dense matrix of %" PRIu64 " x %" PRIu64 " is too large: it takes %.3g GB, "
                   "and the limits here are %" PRIu64 " entries and a side of 2^26",
                   rows, cols, 8e-9 * (double)rows * (double)cols, most_entries);
}

sb_status sb_matrix_check_size(uint64_t rows, uint64_t cols, uint64_t most_entries, sb_error *err)
{
    const bool fits = MAX(rows, cols) <= SB_MATRIX_MAX_SIDE && rows * cols <= most_entries;
    return fits ? SB_OK : too_large(rows, cols, most_entries, err);
}

sb_status sb_matrix_allocate(sb_matrix *matrix, uint64_t rows, uint64_t cols, uint64_t most_entries,
                             sb_error *err)
{
    *matrix = (sb_matrix){.rows = rows, .cols = cols};
    SB_TRY(sb_matrix_check_size(rows, cols, most_entries, err));
    const size_t entries = rows * cols;
    matrix->values = g_try_new0(double, entries + 1);
    return matrix->values != NULL ? SB_OK : too_large(rows, cols, most_entries, err);
}

sb_status sb_matrix_allocate_as(sb_matrix *matrix, bool is_complex, uint64_t rows, uint64_t cols,
                                uint64_t most_entries, sb_error *err)
{
    const sb_status status =
        sb_matrix_allocate(matrix, rows << is_complex, cols << is_complex, most_entries, err);
    matrix->is_complex = is_complex;
    if (status != SB_OK && is_complex)
        sb_error_prefix(err, "a complex matrix is held as a real one of twice its sides, and ");
    return status;
}

void sb_matrix_set(sb_matrix *matrix, size_t row, size_t col, double value, size_t line)
{
    matrix->values[row * matrix->cols + col] = value;
    if (fabs(value) > matrix->largest) {
        matrix->largest = fabs(value);
        matrix->largest_line = line;
    }
}

void sb_matrix_put(sb_matrix *matrix, size_t row, size_t col, sb_complex value, size_t line)
{
    if (!matrix->is_complex) {
        sb_matrix_set(matrix, row, col, value.re, line);
        return;
    }
    sb_matrix_set(matrix, 2 * row, 2 * col, value.re, line);
    sb_matrix_set(matrix, 2 * row, 2 * col + 1, 0 - value.im, line);
    sb_matrix_set(matrix, 2 * row + 1, 2 * col, value.im, line);
    sb_matrix_set(matrix, 2 * row + 1, 2 * col + 1, value.re, line);
}

sb_complex sb_matrix_get(const sb_matrix *matrix, size_t row, size_t col)
{
    const double *block = matrix->values + ((row * matrix->cols + col) << matrix->is_complex);
    return (sb_complex){block[0], matrix->is_complex ? block[matrix->cols] : 0};
}

/* A number's own sign may follow another, as in the 1+-2j of older NumPy. */
static bool take_term(const char **text, double *value)
{
    const char *start = *text + strspn(*text, " ");
    const bool has_sign = *start == '+' || *start == '-';
    char *end = NULL;
    *value = g_ascii_strtod(start + has_sign, &end) * (*start == '-' ? -1 : 1);
    *text = end + strspn(end, " ");
    return end != start + has_sign;
}

/* 2j, 1+2j or (1+2j); or with i, im or *I, as MATLAB, R, Julia and Mathematica write them. */
static bool parse_complex(const char *text, sb_complex *value)
{
    const bool bracketed = *text == '(';
    text += bracketed;
    *value = (sb_complex){0};
    if (!take_term(&text, &value->im))
        return false;
    if (*text == '+' || *text == '-') {
        value->re = value->im;
        if (!take_term(&text, &value->im))
            return false;
    }
    text += *text == '*';
    if (*text == '\0' || strchr("ijIJ", *text) == NULL)
        return false;
    text += g_str_has_prefix(text, "im") ? 2 : 1;
    return strcmp(text, bracketed ? ")" : "") == 0;
}

static bool has_complex_cell(const sb_table *table)
{
    sb_complex unused;
    for (size_t row = 0; row < sb_table_rows(table); row++)
        for (size_t col = 0; col < sb_table_columns(table); col++) {
            const char *text = sb_table_text(table, row, col);
            if (strpbrk(text, "ijIJ") != NULL && parse_complex(text, &unused))
                return true;
        }
    return false;
}

static sb_status read_cells(const sb_table *table, size_t row, sb_matrix *matrix, sb_error *err)
{
    for (size_t col = 0; col < sb_table_columns(table); col++) {
        const char *text = sb_table_text(table, row, col);
        sb_complex value = {0};
        if (!matrix->is_complex || !parse_complex(text, &value)) {
            value = (sb_complex){0};
            SB_TRY(sb_table_number(table, row, col, &value.re, err));
        }
        if (!isfinite(value.re) || !isfinite(value.im))
            return sb_table_fail(table, row, col, err, "'%.60s' is not a finite number", text);
        sb_matrix_put(matrix, row, col, value, sb_table_line(table, row));
    }
    return SB_OK;
}

sb_status sb_matrix_read_csv(const char *path, uint64_t most_entries, sb_matrix *matrix,
                             sb_error *err)
{
    g_autoptr(sb_table) table = NULL;
    SB_TRY(sb_table_read(path, SB_TABLE_MATRIX, NULL, &table, err));
    const size_t rows = sb_table_rows(table);
    if (sb_matrix_allocate_as(matrix, has_complex_cell(table), rows, sb_table_columns(table),
                              most_entries, err) != SB_OK) {
        sb_error_prefix(err, "%s:%zu: ", path, sb_table_line(table, 0));
        return SB_ERR_INPUT;
    }
    matrix->skipped_lines = sb_table_line(table, 0) - 1;
    for (size_t row = 0; row < rows; row++)
        SB_TRY(read_cells(table, row, matrix, err));
    return SB_OK;
}
