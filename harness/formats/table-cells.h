/* A table as it lies in memory, for the files that make up the reader: table-split.c cuts text into
 * cells, table-layout.c finds the separator and the header, table-labels.c tells labels and totals
 * from data, and table-numbers.c reads numbers. Rows here count from the top of the file. */
#ifndef SB_FORMATS_TABLE_CELLS_H
#define SB_FORMATS_TABLE_CELLS_H

#include "formats/table.h"

typedef struct sb_row_start {
    uint32_t cell, line;
} sb_row_start;

struct sb_table {
    char *path;
    GString *text; /* The cells, each ended by NUL. */
    GArray *cells; /* Offsets into text. */
    GArray *rows;  /* Of sb_row_start, and one more to end the last row. */
    size_t first;  /* Rows before it are the title and the header. */
    size_t labels; /* 1 if each row starts with a label, which is not one of the columns. */
    size_t columns;
    char separator;
    bool has_decimal_comma, has_decimal_point; /* In a cell that can be read in no other way. */
    GPtrArray *names;
    GHashTable *by_name; /* To the column plus 1. */
    uint32_t header_line;
};

sb_table *sb_table_new(const char *path, char separator);

static inline sb_row_start *sb_cells_start(const sb_table *table, size_t row)
{
    return &g_array_index(table->rows, sb_row_start, row);
}

static inline size_t sb_cells_height(const sb_table *table)
{
    return table->rows->len - 1;
}

/* Up to the last cell that is not empty. */
static inline size_t sb_cells_width(const sb_table *table, size_t row)
{
    return sb_cells_start(table, row + 1)->cell - sb_cells_start(table, row)->cell;
}

static inline const char *sb_cells_at(const sb_table *table, size_t row, size_t column)
{
    if (column >= sb_cells_width(table, row))
        return "";
    size_t index = sb_cells_start(table, row)->cell + column;
    return table->text->str + g_array_index(table->cells, uint32_t, index);
}

/* Splitting. */

typedef struct sb_split {
    size_t top;       /* The header, or the first row of a matrix; SIZE_MAX if not yet known. */
    size_t most_rows; /* Where to stop. */
    bool matrix;
    /* What was found. */
    bool open_quote;      /* The text ends inside a quoted cell. */
    bool cut_short;       /* It ends inside a row that lacks cells. */
    size_t labelled_rows; /* Rows whose first cell is quoted, and whose last is not. */
} sb_split;

/* The text may be the table's own, which the cells then overwrite. */
sb_status sb_cells_split(sb_table *table, const char *text, sb_split *split, sb_error *err);
/* Whether a spreadsheet would take the text for a formula, or this reader for a comment. */
bool sb_cell_needs_guard(const char *text);

/* Layout. */

/* The caller's names, to look up in any letter case. */
typedef struct sb_spellings {
    GHashTable *exact, *folded; /* To the known name; NULL in `folded` if two differ by case. */
} sb_spellings;

sb_spellings sb_spellings_of(const char *const *known);
void sb_spellings_clear(sb_spellings *names);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(sb_spellings, sb_spellings_clear)
/* The known name, or NULL. */
const char *sb_spellings_find(const sb_spellings *names, const char *typed);

/* Sets the separator, and returns the row of the header or a matrix's first. Blanks the text's
 * `sep=` line, and the # before a header. */
size_t sb_cells_lay_out(sb_table *table, char *text, sb_table_kind kind, const sb_spellings *names);

/* Labels. These two set `first`, `labels` and `columns`. */

sb_status sb_cells_frame_matrix(sb_table *table, const sb_split *split, sb_error *err);
/* Returns the header's first column that has a name. */
size_t sb_cells_frame_headed(sb_table *table, const sb_split *split);
/* Refuses a row that sums up the others, going by its label in this column of the file. */
sb_status sb_cells_refuse_totals(const sb_table *table, size_t label_column, sb_error *err);

/* Whether it starts with a letter, and stands for no number, not even a missing one. */
bool sb_cell_is_word(const char *text);

/* Numbers. */

/* With either decimal mark. */
bool sb_cell_parse(const char *text, double *value);
/* Whether it is a real or a complex number. */
bool sb_cell_is_number(const char *text);
size_t sb_cells_numbers_in(const sb_table *table, size_t row);
void sb_cells_note_decimal_mark(sb_table *table, const char *text);

#endif
