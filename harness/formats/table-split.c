/* Cuts text into rows and cells, and leaves out empty rows and comments. */
#include "formats/table-cells.h"

#include "base/text.h"

#include <csv.h>

enum { BLOCK_BYTES = 1 << 16 };

bool sb_cell_needs_guard(const char *text)
{
    text += strspn(text, "'");
    double value = 0;
    return *text != '\0' && strchr("=+-@#\t\r", *text) != NULL && !sb_parse_real(text, &value);
}

typedef struct splitter {
    sb_table *table;
    sb_split *job;
    size_t used;     /* Bytes of the table's text. */
    size_t cells;    /* In the row being read, empty ones included. */
    size_t filled;   /* Up to its last cell that is not empty. */
    size_t expected; /* The width of the header or first row, once that is read. */
    bool ids_first;  /* The first column is free text, so a row of data may start with #. */
    bool in_row, hashed;
} splitter;

static void add_cell(void *bytes, size_t length, void *data)
{
    splitter *split = data;
    const char *text = bytes;
    if (length == 0 && split->table->separator == ' ')
        return;
    if (split->cells++ == 0)
        split->hashed = length > 0 && *text == '#';
    if (length > 0 && *text == '\'' && sb_cell_needs_guard(text))
        text++, length--;
    uint32_t offset = (uint32_t)split->used;
    g_array_append_val(split->table->cells, offset);
    /* A cell is never longer than its source, so the file's own buffer can take it. */
    GString *store = split->table->text;
    if (store->len < split->used + length)
        g_string_set_size(store, split->used + length);
    memcpy(store->str + split->used, length > 0 ? text : "", length);
    store->str[split->used + length] = '\0';
    split->used += length + 1;
    if (length > 0)
        split->filled = split->cells;
}

static bool is_plain_comment(const char *text)
{
    return text[0] == '#' && (text[1] == '\0' || text[1] == '#' || g_ascii_isspace(text[1]));
}

static bool is_spreadsheet_error(const char *text)
{
    return strcmp(text, "#N/A") == 0 || (g_ascii_isupper(text[1]) && g_ascii_isupper(text[2]) &&
                                         strpbrk(text, "!?") != NULL && strchr(text, ' ') == NULL);
}

static const char *pending_cell(const splitter *split, size_t column)
{
    const sb_table *table = split->table;
    size_t index = sb_cells_start(table, sb_cells_height(table))->cell + column;
    return table->text->str + g_array_index(table->cells, uint32_t, index);
}

/* A row that starts with an id such as #12, or with a spreadsheet's #N/A, is data. */
static bool is_comment(const splitter *split)
{
    const char *first = pending_cell(split, 0);
    if (!split->hashed || is_spreadsheet_error(first))
        return false;
    for (size_t column = 1; split->ids_first && column < split->filled; column++)
        if (sb_cell_is_number(pending_cell(split, column)))
            return first[1] == '#';
    if (split->filled == 1)
        return !(split->ids_first && g_ascii_isdigit(first[1]));
    return is_plain_comment(first) || split->filled != split->expected;
}

static void end_row(int terminator, void *data)
{
    splitter *split = data;
    sb_table *table = split->table;
    size_t row = sb_cells_height(table);
    uint32_t first = sb_cells_start(table, row)->cell;
    split->job->cut_short = terminator == -1 && split->cells < split->expected;
    if (split->filled == 0 || is_comment(split)) {
        g_array_set_size(table->cells, first);
        split->job->cut_short = false;
    } else {
        if (row == split->job->top) {
            const char *name = pending_cell(split, 0);
            split->expected = split->filled;
            split->ids_first = !split->job->matrix && g_ascii_strcasecmp(name, "id") == 0;
        }
        sb_row_start next = {.cell = first + (uint32_t)split->filled};
        g_array_set_size(table->cells, next.cell);
        g_array_append_val(table->rows, next);
    }
    split->cells = split->filled = 0;
    split->in_row = false;
}

/* "# 1,2.5" under a column of ids is either the item "# 1" or the item 1, commented out. */
static bool reads_two_ways(const splitter *split, const char *line, size_t length)
{
    if (!split->ids_first || line[strspn(line, " ") + 1] == '#')
        return false;
    g_autofree char *copy = g_strndup(line, length);
    g_auto(GStrv) cells = g_strsplit(copy, (char[]){split->table->separator, '\0'}, -1);
    const char *label = cells[0] + strspn(cells[0], " #");
    if (split->table->separator == ' ' || *label == '\0')
        return false;
    for (size_t i = 1; cells[i] != NULL; i++)
        if (sb_cell_is_number(g_strstrip(g_strdelimit(cells[i], "\"", ' '))))
            return true;
    return false;
}

static bool looks_labelled(const char *line, size_t length)
{
    while (length > 0 && g_ascii_isspace(line[length - 1]))
        length--;
    return length > 0 && line[0] == '"' && line[length - 1] != '"';
}

static int is_blank(unsigned char c)
{
    return c == ' ';
}

/* Gives libcsv a line at a time, to count lines and to keep it from the quotes in comments. */
static sb_status feed_lines(splitter *split, struct csv_parser *parser, const char *text,
                            sb_error *err)
{
    sb_table *table = split->table;
    for (uint32_t line = 1; *text != '\0' && sb_cells_height(table) < split->job->most_rows;
         line++) {
        const size_t row = sb_cells_height(table);
        const bool comment = is_plain_comment(text + strspn(text, " "));
        size_t length = strcspn(text, "\r\n");
        if (!split->in_row && comment && reads_two_ways(split, text, length))
            return sb_fail(err, SB_ERR_INPUT,
                           "%s:%u:1: the row starts with '#', so it may be a comment or an item; "
                           "start a comment with '##', or put the id in quotes",
                           table->path, line);
        if (!split->in_row && !comment && length > strspn(text, " \t")) {
            sb_cells_start(table, row)->line = line;
            split->in_row = true;
            split->job->labelled_rows += row >= split->job->top && looks_labelled(text, length);
            /* A title may use quotes as it likes. */
            csv_set_opts(parser, CSV_APPEND_NULL | (row >= split->job->top ? CSV_STRICT : 0));
        }
        length += text[length] == '\r';
        length += text[length] == '\n';
        if (split->in_row && csv_parse(parser, text, length, add_cell, end_row, split) != length)
            return sb_fail(err, SB_ERR_INPUT,
                           "%s:%u:%zu: a stray quote; put the whole cell in quotes and double "
                           "those inside it",
                           table->path, sb_cells_start(table, row)->line, split->cells + 1);
        text += length;
    }
    csv_set_opts(parser, CSV_APPEND_NULL | CSV_STRICT | CSV_STRICT_FINI);
    split->job->open_quote = csv_fini(parser, add_cell, end_row, split) != 0;
    if (split->job->open_quote)
        return sb_fail(err, SB_ERR_INPUT, "%s:%u:%zu: a quote is never closed", table->path,
                       sb_cells_start(table, sb_cells_height(table))->line, split->cells + 1);
    return SB_OK;
}

sb_status sb_cells_split(sb_table *table, const char *text, sb_split *split, sb_error *err)
{
    struct csv_parser parser;
    csv_init(&parser, CSV_APPEND_NULL);
    csv_set_delim(&parser, (unsigned char)table->separator);
    csv_set_blk_size(&parser, BLOCK_BYTES);
    if (table->separator == '\t')
        csv_set_space_func(&parser, is_blank);
    const sb_status status =
        feed_lines(&(splitter){.table = table, .job = split}, &parser, text, err);
    csv_free(&parser);
    return status;
}
