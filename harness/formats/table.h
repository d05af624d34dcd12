/* CSV as spreadsheets and people save it, and CSV that is safe to open in a spreadsheet.
 *
 * The reader takes a byte-order mark, any line ends, commas, semicolons, tabs or spaces, a `sep=`
 * line, decimal commas, padding, empty rows and trailing empty columns, `# comments`, and a title
 * above the header. It finds a header in a comment, as NumPy writes it, and leaves out the row
 * labels of R and pandas. What it cannot be sure of, such as a row of totals, it refuses. Every
 * failure is SB_ERR_INPUT, and its message starts "FILE:LINE:" or "FILE:LINE:COLUMN:". Rows and
 * columns count from 0, but from 1 in messages. A table takes the size of its file, plus 4 bytes a
 * cell and 8 a row. */
#ifndef SB_FORMATS_TABLE_H
#define SB_FORMATS_TABLE_H

#include "base/base.h"

#define SB_TABLE_MAX_BYTES (UINT64_C(1) << 31)
#define SB_TABLE_ABSENT SIZE_MAX

typedef enum sb_table_kind {
    SB_TABLE_HEADED, /* A header of distinct names, then any number of rows. */
    SB_TABLE_LOG,    /* Likewise, but a last row that was cut short is dropped. */
    SB_TABLE_MATRIX, /* One row or more, of one length. A header is passed over. */
} sb_table_kind;

typedef struct sb_table sb_table;

/* `known` is the NULL-terminated names that the caller understands (NULL for a matrix). They tell
 * the header from a title; other names are allowed, unless sb_table_only is called. */
sb_status sb_table_read(const char *path, sb_table_kind kind, const char *const *known,
                        sb_table **out, sb_error *err);
void sb_table_free(sb_table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sb_table, sb_table_free)

size_t sb_table_rows(const sb_table *table);
size_t sb_table_columns(const sb_table *table);
/* A column's name, spelt as in `known` if it is there in any letter case. */
const char *sb_table_name(const sb_table *table, size_t column);
/* The column of that name or SB_TABLE_ABSENT. Letter case counts only between two known names. */
size_t sb_table_find(const sb_table *table, const char *name);
/* Likewise, but an absent column is an error. */
sb_status sb_table_need(const sb_table *table, const char *name, size_t *column, sb_error *err);
/* Refuses the first column that is not in `known`, and names the nearest that are. */
sb_status sb_table_only(const sb_table *table, const char *const *known, sb_error *err);

/* A cell without its padding, quotes and formula guard: "" if it is empty or SB_TABLE_ABSENT. */
const char *sb_table_text(const sb_table *table, size_t row, size_t column);
/* A cell as a number, inf and nan included. An empty cell is an error. */
sb_status sb_table_number(const sb_table *table, size_t row, size_t column, double *value,
                          sb_error *err);
/* The digits of such a number with a decimal point, for exact conversion. Free with g_free. */
sb_status sb_table_decimal(const sb_table *table, size_t row, size_t column, char **text,
                           sb_error *err);

/* The line of the file on which a row starts, from 1. */
size_t sb_table_line(const sb_table *table, size_t row);
/* SB_ERR_INPUT with the place of a cell, or of its row for SB_TABLE_ABSENT, before the message. */
SB_PRINTF(5, 6)
sb_status sb_table_fail(const sb_table *table, size_t row, size_t column, sb_error *err,
                        const char *format, ...);

/* Writing. Each cell is appended with a comma after it, and sb_csv_end turns the last comma of a
 * row into a newline. */

/* Quotes where needed. Text that a spreadsheet would run as a formula gets a leading apostrophe,
 * which the reader removes. NULL is an empty cell. */
void sb_csv_text(GString *csv, const char *text);
/* The fewest of 15 to 17 digits that read back as the same double. NaN is an empty cell. */
void sb_csv_number(GString *csv, double value);
void sb_csv_end(GString *csv);

#endif
