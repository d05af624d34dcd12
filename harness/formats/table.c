#include "formats/table.h"

#include "base/text.h"

#include <csv.h>
#include <errno.h>
#include <math.h>

/* The separator and the header are chosen from the start of the file. */
enum { SAMPLE_ROWS = 50, CHUNK_BYTES = 1 << 16 };

typedef struct row_start {
    uint32_t cell, line;
} row_start;

struct sb_table {
    char *path;
    GString *text; /* The cells, each ended by NUL. */
    GArray *cells; /* Offsets into text. */
    GArray *rows;  /* Of row_start, and one more to end the last row. */
    size_t first;  /* Rows before it are the title and the header. */
    size_t columns;
    char separator;
    bool has_decimal_comma, has_decimal_point; /* In a cell that can be read in no other way. */
    GPtrArray *names;
    GHashTable *by_name; /* To the column plus 1. */
    uint32_t header_line;
};

void sb_table_free(sb_table *table)
{
    if (table == NULL)
        return;
    g_free(table->path);
    g_string_free(table->text, TRUE);
    g_array_unref(table->cells);
    g_array_unref(table->rows);
    g_ptr_array_unref(table->names);
    g_hash_table_unref(table->by_name);
    g_free(table);
}

static sb_table *table_new(const char *path, char separator)
{
    sb_table *table = g_new(sb_table, 1);
    *table = (sb_table){.path = g_strdup(path),
                        .text = g_string_new(NULL),
                        .cells = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                        .rows = g_array_new(FALSE, TRUE, sizeof(row_start)),
                        .separator = separator,
                        .names = g_ptr_array_new_with_free_func(g_free),
                        .by_name = g_hash_table_new(g_str_hash, g_str_equal)};
    g_array_set_size(table->rows, 1);
    return table;
}

/* These count rows from the top of the file. */

static row_start *start_of(const sb_table *table, size_t row)
{
    return &g_array_index(table->rows, row_start, row);
}

static size_t height(const sb_table *table)
{
    return table->rows->len - 1;
}

static size_t width(const sb_table *table, size_t row)
{
    return start_of(table, row + 1)->cell - start_of(table, row)->cell;
}

static const char *cell(const sb_table *table, size_t row, size_t column)
{
    if (column >= width(table, row))
        return "";
    size_t index = start_of(table, row)->cell + column;
    return table->text->str + g_array_index(table->cells, uint32_t, index);
}

/* Numbers. */

/* The mark in digits such as 1,234 or 12.345, where it might group thousands; otherwise 0. */
static int doubtful_mark(const char *text)
{
    text += *text == '-' || *text == '+';
    size_t whole = strspn(text, "0123456789");
    if (whole == 0 || whole > 3 || *text == '0' || (text[whole] != ',' && text[whole] != '.'))
        return 0;
    const char *rest = text + whole + 1;
    return strspn(rest, "0123456789") == 3 && rest[3] == '\0' ? (unsigned char)text[whole] : 0;
}

static bool parse_number(const char *text, double *value)
{
    if (strchr(text, ',') == NULL)
        return sb_parse_real(text, value);
    g_autofree char *pointed = g_strdelimit(g_strdup(text), ",", '.');
    return sb_parse_real(pointed, value);
}

static void note_decimal_mark(sb_table *table, const char *text)
{
    const char *mark = strpbrk(text, ",.");
    if (mark == NULL)
        return;
    bool *seen = *mark == ',' ? &table->has_decimal_comma : &table->has_decimal_point;
    double value = 0;
    *seen = *seen || (doubtful_mark(text) == 0 && parse_number(text, &value));
}

static size_t numbers_in(const sb_table *table, size_t row)
{
    size_t count = 0;
    double value = 0;
    for (size_t column = 0; column < width(table, row); column++)
        count += parse_number(cell(table, row, column), &value);
    return count;
}

/* Splitting text into cells. */

static bool needs_guard(const char *text)
{
    text += strspn(text, "'");
    double value = 0;
    return *text != '\0' && strchr("=+-@#\t\r", *text) != NULL && !sb_parse_real(text, &value);
}

typedef struct splitter {
    sb_table *table;
    size_t used;     /* Bytes of the table's text. */
    size_t cells;    /* In the row being read, empty ones included. */
    size_t filled;   /* Up to its last cell that is not empty. */
    size_t expected; /* The width of the header or first row, once that is read. */
    size_t top;      /* The number of that row. */
    bool in_row, hashed, cut_short;
} splitter;

static void add_cell(void *bytes, size_t length, void *data)
{
    splitter *split = data;
    const char *text = bytes;
    if (length == 0 && split->table->separator == ' ')
        return;
    if (split->cells++ == 0)
        split->hashed = length > 0 && *text == '#';
    if (length > 0 && *text == '\'' && needs_guard(text))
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

/* A full row that starts with an id such as #12, or with a spreadsheet's #N/A, is data. */
static bool is_comment(const splitter *split, const char *first)
{
    if (!split->hashed)
        return false;
    if (strcmp(first, "#N/A") == 0 || (g_ascii_isupper(first[1]) && g_ascii_isupper(first[2]) &&
                                       strpbrk(first, "!?") != NULL && strchr(first, ' ') == NULL))
        return false;
    return is_plain_comment(first) || split->filled == 1 || split->filled != split->expected;
}

static void end_row(int terminator, void *data)
{
    splitter *split = data;
    sb_table *table = split->table;
    size_t row = height(table);
    uint32_t first = start_of(table, row)->cell;
    split->cut_short = terminator == -1 && split->cells < split->expected;
    if (split->filled == 0 ||
        is_comment(split, table->text->str + g_array_index(table->cells, uint32_t, first))) {
        g_array_set_size(table->cells, first);
        split->cut_short = false;
    } else {
        row_start next = {.cell = first + (uint32_t)split->filled};
        g_array_set_size(table->cells, next.cell);
        g_array_append_val(table->rows, next);
        if (row == split->top)
            split->expected = split->filled;
    }
    split->cells = split->filled = 0;
    split->in_row = false;
}

static int is_blank(unsigned char c)
{
    return c == ' ';
}

/* Gives libcsv a line at a time, to count lines and to keep it from the quotes in comments. */
static sb_status split_rows(splitter *split, const char *text, uint32_t line, size_t most_rows,
                            sb_error *err)
{
    sb_table *table = split->table;
    struct csv_parser parser;
    csv_init(&parser, CSV_APPEND_NULL);
    csv_set_delim(&parser, (unsigned char)table->separator);
    csv_set_blk_size(&parser, CHUNK_BYTES);
    if (table->separator == '\t')
        csv_set_space_func(&parser, is_blank);
    bool good = true;
    for (; good && *text != '\0' && height(table) < most_rows; line++) {
        size_t length = strcspn(text, "\r\n");
        bool empty = length == 0 || is_plain_comment(text + strspn(text, " "));
        length += text[length] == '\r';
        length += text[length] == '\n';
        if (!split->in_row && !empty) {
            start_of(table, height(table))->line = line;
            split->in_row = true;
            /* A title may use quotes as it likes. */
            csv_set_opts(&parser, CSV_APPEND_NULL | (height(table) >= split->top ? CSV_STRICT : 0));
        }
        if (split->in_row)
            good = csv_parse(&parser, text, length, add_cell, end_row, split) == length;
        text += length;
    }
    csv_set_opts(&parser, CSV_APPEND_NULL | CSV_STRICT | CSV_STRICT_FINI);
    bool closed = good && csv_fini(&parser, add_cell, end_row, split) == 0;
    csv_free(&parser);
    if (closed)
        return SB_OK;
    split->in_row = good;
    return sb_fail(err, SB_ERR_INPUT, "%s:%u:%zu: %s", table->path,
                   start_of(table, height(table))->line, split->cells + 1,
                   good ? "a quote is never closed"
                        : "a stray quote; put the whole cell in quotes and double those inside it");
}

/* Choosing the separator and the header. */

typedef struct spellings {
    GHashTable *exact, *folded; /* To the known name; NULL in `folded` if two differ by case. */
} spellings;

static spellings spellings_of(const char *const *known)
{
    spellings names = {g_hash_table_new(g_str_hash, g_str_equal),
                       g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    for (size_t i = 0; known != NULL && known[i] != NULL; i++) {
        if (!g_hash_table_add(names.exact, (void *)known[i]))
            continue;
        char *lower = g_ascii_strdown(known[i], -1);
        bool twice = g_hash_table_contains(names.folded, lower);
        g_hash_table_insert(names.folded, lower, twice ? NULL : (void *)known[i]);
    }
    return names;
}

static void spellings_clear(spellings *names)
{
    g_hash_table_unref(names->exact);
    g_hash_table_unref(names->folded);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(spellings, spellings_clear)

static const char *known_as(const spellings *names, const char *typed)
{
    g_autofree char *lower = g_strstrip(g_ascii_strdown(typed, -1));
    const char *exact = g_hash_table_lookup(names->exact, typed);
    return exact != NULL ? exact : g_hash_table_lookup(names->folded, lower);
}

/* How well a separator suits a file. */
typedef struct fit {
    size_t understood; /* Known names in the header, or rows of a matrix that are all numbers. */
    size_t cells;
    size_t top; /* The header, or the first row of a matrix. */
} fit;

static bool fits_better(fit a, fit b)
{
    return a.understood != b.understood ? a.understood > b.understood : a.cells > b.cells;
}

static fit fit_header(const sb_table *sample, const spellings *names)
{
    fit best = {0};
    bool data_seen = false;
    for (size_t row = 0; row < height(sample); row++) {
        fit this = {.cells = width(sample, row), .top = row};
        for (size_t column = 0; column < this.cells; column++)
            this.understood += known_as(names, cell(sample, row, column)) != NULL;
        size_t numbers = numbers_in(sample, row);
        if (numbers == this.cells)
            break;
        data_seen = data_seen || numbers > 0;
        if (this.understood > best.understood ||
            (best.understood == 0 && !data_seen && this.cells >= best.cells))
            best = this;
    }
    return best;
}

static fit fit_matrix(const sb_table *sample)
{
    fit all = {0};
    for (size_t row = 0; row < height(sample); row++) {
        size_t numbers = numbers_in(sample, row);
        const char *first = cell(sample, row, 0);
        /* A first row with a mistyped number in it is not a title. */
        bool words = numbers == 0 && first[strspn(first, "+-.")] != '\0' && *first != '#' &&
                     !g_ascii_isdigit(first[strspn(first, "+-.")]);
        if (row == all.top && words) {
            all.top++;
        } else {
            all.understood += numbers == width(sample, row);
            all.cells += width(sample, row);
        }
    }
    return all;
}

static size_t choose_layout(sb_table *table, const char *text, const char *separators,
                            sb_table_kind kind, const spellings *names)
{
    fit best = {0};
    for (const char *separator = separators; *separator != '\0'; separator++) {
        g_autoptr(sb_table) sample = table_new(table->path, *separator);
        splitter split = {.table = sample, .top = SIZE_MAX};
        sb_error ignored;
        (void)split_rows(&split, text, 1, SAMPLE_ROWS, &ignored);
        fit this = kind == SB_TABLE_MATRIX ? fit_matrix(sample) : fit_header(sample, names);
        if (separator == separators || fits_better(this, best)) {
            best = this;
            table->separator = *separator;
        }
    }
    return best.top;
}

/* Reading a file. */

static sb_status read_text(sb_table *table, sb_error *err)
{
    FILE *file = fopen(table->path, "rbe");
    if (file == NULL)
        return sb_fail(err, SB_ERR_INPUT, "cannot read %s: %s", table->path, g_strerror(errno));
    GString *text = table->text;
    const char *fault = NULL;
    for (size_t got = CHUNK_BYTES; got == CHUNK_BYTES && fault == NULL;) {
        char chunk[CHUNK_BYTES];
        got = fread(chunk, 1, sizeof chunk, file);
        g_string_append_len(text, chunk, (gssize)got);
        if (ferror(file))
            fault = g_strerror(errno);
        else if (memchr(chunk, '\0', got) != NULL)
            fault = "it is UTF-16 or a binary workbook, not UTF-8 text; save it as CSV UTF-8";
        else if (text->len > SB_TABLE_MAX_BYTES)
            fault = "it is over the limit of 2 GiB";
    }
    fclose(file);
    if (fault != NULL)
        return sb_fail(err, SB_ERR_INPUT, "cannot read %s: %s", table->path, fault);
    return SB_OK;
}

static sb_status read_header(sb_table *table, size_t row, const spellings *names, sb_error *err)
{
    uint32_t line = table->header_line = start_of(table, row)->line;
    if (numbers_in(table, row) == table->columns)
        return sb_fail(err, SB_ERR_INPUT, "%s:%u: numbers, where a header should name the columns",
                       table->path, line);
    for (size_t column = 0; column < table->columns; column++) {
        const char *typed = cell(table, row, column);
        const char *known = known_as(names, typed);
        char *name = g_strdup(known != NULL ? known : typed);
        g_ptr_array_add(table->names, name);
        if (*name != '\0' &&
            !g_hash_table_insert(table->by_name, name, GSIZE_TO_POINTER(column + 1)))
            return sb_fail(err, SB_ERR_INPUT, "%s:%u:%zu: a second column named '%s'", table->path,
                           line, column + 1, name);
    }
    return SB_OK;
}

static sb_status check_rows(sb_table *table, sb_table_kind kind, sb_error *err)
{
    for (size_t row = 0; row < sb_table_rows(table); row++) {
        size_t cells = width(table, table->first + row);
        if (cells > table->columns || (kind == SB_TABLE_MATRIX && cells < table->columns))
            return sb_table_fail(
                table, row, SB_TABLE_ABSENT, err, "%zu cells, but the %s has %zu%s", cells,
                kind == SB_TABLE_MATRIX ? "first row" : "header", table->columns,
                table->separator == ',' && cells > table->columns && cells <= 2 * table->columns
                    ? "; if the commas are decimal commas, make 'sep=;' the first line"
                    : "");
        for (size_t column = 0; column < cells; column++)
            note_decimal_mark(table, sb_table_text(table, row, column));
    }
    return SB_OK;
}

sb_status sb_table_read(const char *path, sb_table_kind kind, const char *const *known,
                        sb_table **out, sb_error *err)
{
    g_autoptr(sb_table) table = table_new(path, ',');
    SB_TRY(read_text(table, err));
    const char *text = table->text->str;
    if (g_str_has_prefix(text, "\xEF\xBB\xBF"))
        text += 3;
    char separators[] = ",;\t ";
    if (kind != SB_TABLE_MATRIX)
        *strchr(separators, ' ') = '\0';
    const char *declared = text + (*text == '"');
    if (g_ascii_strncasecmp(declared, "sep=", 4) == 0 && strcspn(declared, "\r\n") > 4) {
        g_strlcpy(separators, declared + 4, 2);
        text += strcspn(text, "\r\n");
    }
    bool torn = !g_str_has_suffix(text, "\n");
    g_auto(spellings) names = spellings_of(known);
    splitter split = {.table = table, .top = choose_layout(table, text, separators, kind, &names)};
    sb_status status = split_rows(&split, text, 1, SIZE_MAX, err);
    if (status != SB_OK && !(kind == SB_TABLE_LOG && split.in_row && torn))
        return status;
    if (kind == SB_TABLE_LOG && split.cut_short)
        g_array_set_size(table->rows, table->rows->len - 1);
    if (height(table) <= split.top)
        return sb_fail(err, SB_ERR_INPUT, "%s:1: the file has no %s", path,
                       kind == SB_TABLE_MATRIX ? "numbers" : "header and no rows");

    table->columns = width(table, split.top);
    table->first = split.top + (kind != SB_TABLE_MATRIX);
    if (kind != SB_TABLE_MATRIX)
        SB_TRY(read_header(table, split.top, &names, err));
    SB_TRY(check_rows(table, kind, err));
    *out = g_steal_pointer(&table);
    return SB_OK;
}

size_t sb_table_rows(const sb_table *table)
{
    return height(table) - table->first;
}

size_t sb_table_columns(const sb_table *table)
{
    return table->columns;
}

const char *sb_table_name(const sb_table *table, size_t column)
{
    return column < table->names->len ? table->names->pdata[column] : "";
}

size_t sb_table_find(const sb_table *table, const char *name)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(table->by_name, name)) - 1;
}

sb_status sb_table_need(const sb_table *table, const char *name, size_t *column, sb_error *err)
{
    *column = sb_table_find(table, name);
    if (*column == SB_TABLE_ABSENT)
        return sb_fail(err, SB_ERR_INPUT, "%s:%u: the header has no column '%s'", table->path,
                       table->header_line, name);
    return SB_OK;
}

static bool column_is_empty(const sb_table *table, size_t column)
{
    for (size_t row = 0; row < sb_table_rows(table); row++)
        if (*sb_table_text(table, row, column) != '\0')
            return false;
    return true;
}

sb_status sb_table_only(const sb_table *table, const char *const *known, sb_error *err)
{
    g_auto(spellings) names = spellings_of(known);
    for (size_t column = 0; column < table->columns; column++) {
        const char *name = sb_table_name(table, column);
        if (g_hash_table_contains(names.exact, name) ||
            (*name == '\0' && column_is_empty(table, column)))
            continue;
        if (*name == '\0')
            sb_error_set(err, "this column has values but no name");
        else
            (void)sb_fail_unknown(err, "column", name, known);
        sb_error_prefix(err, "%s:%u:%zu: ", table->path, table->header_line, column + 1);
        return SB_ERR_INPUT;
    }
    return SB_OK;
}

const char *sb_table_text(const sb_table *table, size_t row, size_t column)
{
    return cell(table, table->first + row, column);
}

sb_status sb_table_number(const sb_table *table, size_t row, size_t column, double *value,
                          sb_error *err)
{
    const char *text = sb_table_text(table, row, column);
    if (*text == '\0')
        return sb_table_fail(table, row, column, err, "the cell is empty, and needs a number");
    if (!parse_number(text, value))
        return sb_table_fail(table, row, column, err, "'%.60s' is not a number%s", text,
                             strchr(text, ',') != NULL ? "; leave out thousands separators" : "");
    if (isinf(*value) && strpbrk(text, "iI") == NULL)
        return sb_table_fail(table, row, column, err, "'%.60s' is too large for a double", text);
    int mark = doubtful_mark(text);
    bool commas = table->has_decimal_comma || table->separator == ';';
    if ((mark == '.' && table->has_decimal_comma) ||
        (mark == ',' && (table->has_decimal_point || !commas)))
        return sb_table_fail(table, row, column, err,
                             "'%s' is ambiguous: its '%c' may be a decimal mark or a thousands "
                             "separator; use decimal points throughout",
                             text, mark);
    return SB_OK;
}

sb_status sb_table_decimal(const sb_table *table, size_t row, size_t column, char **text,
                           sb_error *err)
{
    double value = 0;
    SB_TRY(sb_table_number(table, row, column, &value, err));
    *text = g_strdelimit(g_strdup(sb_table_text(table, row, column)), ",", '.');
    return SB_OK;
}

size_t sb_table_line(const sb_table *table, size_t row)
{
    return start_of(table, table->first + row)->line;
}

sb_status sb_table_fail(const sb_table *table, size_t row, size_t column, sb_error *err,
                        const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    size_t line = sb_table_line(table, row);
    const char *name = sb_table_name(table, column);
    if (column == SB_TABLE_ABSENT)
        return sb_fail(err, SB_ERR_INPUT, "%s:%zu: %s", table->path, line, cause);
    return sb_fail(err, SB_ERR_INPUT, "%s:%zu:%zu: %s%s%s", table->path, line, column + 1, name,
                   *name != '\0' ? ": " : "", cause);
}

/* Writing. */

void sb_csv_text(GString *csv, const char *text)
{
    text = text != NULL ? text : "";
    size_t length = strlen(text);
    /* Semicolons and tabs too, since a spreadsheet may split at them. */
    bool quoted = strpbrk(text, ",;\t\"\r\n") != NULL ||
                  (length > 0 && (text[0] == ' ' || text[length - 1] == ' '));
    g_string_append(csv, quoted ? "\"" : "");
    g_string_append(csv, needs_guard(text) ? "'" : "");
    for (; *text != '\0'; text++) {
        if (*text == '"')
            g_string_append_c(csv, '"');
        g_string_append_c(csv, *text);
    }
    g_string_append(csv, quoted ? "\"," : ",");
}

void sb_csv_number(GString *csv, double value)
{
    static const char *const formats[] = {"%.15g", "%.16g", "%.17g"};
    char text[G_ASCII_DTOSTR_BUF_SIZE] = "";
    for (size_t i = 0; i < SB_COUNT(formats) && !isnan(value); i++)
        if (g_ascii_strtod(g_ascii_formatd(text, sizeof text, formats[i], value), NULL) == value)
            break;
    g_string_append(csv, text);
    g_string_append_c(csv, ',');
}

void sb_csv_end(GString *csv)
{
    if (csv->len > 0 && csv->str[csv->len - 1] == ',')
        g_string_truncate(csv, csv->len - 1);
    g_string_append_c(csv, '\n');
}
