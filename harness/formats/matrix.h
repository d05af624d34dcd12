/* Dense matrices from Matrix Market and CSV files. Every entry that is read is finite. Every
 * failure is SB_ERR_INPUT, and its message names the file and the line. */
#ifndef SB_FORMATS_MATRIX_H
#define SB_FORMATS_MATRIX_H

#include "base/base.h"

#define SB_MATRIX_MAX_SIDE (UINT64_C(1) << 26)

/* A complex matrix is held in its real form, of twice the sides, in which a + bi is the block
 * [a, -b; b, a]. Products and conjugate transposes, and so pseudoinverses, carry over. */
typedef struct sb_matrix {
    size_t rows, cols;
    bool is_complex;
    double *values;       /* Row-major. */
    double largest;       /* The largest magnitude, */
    size_t largest_line;  /* and the line that gave it. */
    size_t skipped_lines; /* Above the first row of a CSV file. */
} sb_matrix;

void sb_matrix_clear(sb_matrix *matrix);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(sb_matrix, sb_matrix_clear)

/* These refuse a matrix of more than `most_entries` before they allocate it. The caller clears the
 * matrix, after a failure too. */
sb_status sb_matrix_read_market(const char *path, uint64_t most_entries, sb_matrix *matrix,
                                sb_error *err);
sb_status sb_matrix_read_csv(const char *path, uint64_t most_entries, sb_matrix *matrix,
                             sb_error *err);

/* For those who fill a matrix. Their messages name no place. A new matrix is zero. */
sb_status sb_matrix_check_size(uint64_t rows, uint64_t cols, uint64_t most_entries, sb_error *err);
sb_status sb_matrix_allocate(sb_matrix *matrix, uint64_t rows, uint64_t cols, uint64_t most_entries,
                             sb_error *err);
void sb_matrix_set(sb_matrix *matrix, size_t row, size_t col, double value, size_t line);

/* The same for a matrix that may be complex, by its own sides and indices. */
typedef struct sb_complex {
    double re, im;
} sb_complex;

sb_status sb_matrix_allocate_as(sb_matrix *matrix, bool is_complex, uint64_t rows, uint64_t cols,
                                uint64_t most_entries, sb_error *err);
void sb_matrix_put(sb_matrix *matrix, size_t row, size_t col, sb_complex value, size_t line);
sb_complex sb_matrix_get(const sb_matrix *matrix, size_t row, size_t col);

#endif
