#include "formats/table-cells.h"

#include "base/text.h"

#include <errno.h>
#include <sys/stat.h>

enum { CHUNK_BYTES = 1 << 16 };
/* The text, and an offset for each of its cells, of which a file has about one in four bytes. */
static const double BYTES_PER_BYTE = 2;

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

sb_table *sb_table_new(const char *path, char separator)
{
    sb_table *table = g_new(sb_table, 1);
    *table = (sb_table){.path = g_strdup(path),
                        .text = g_string_new(NULL),
                        .cells = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                        .rows = g_array_new(FALSE, TRUE, sizeof(sb_row_start)),
                        .separator = separator,
                        .names = g_ptr_array_new_with_free_func(g_free),
                        .by_name = g_hash_table_new(g_str_hash, g_str_equal)};
    g_array_set_size(table->rows, 1);
    return table;
}

static const char *const OVER_LIMIT = "it is over the limit of 2 GiB";

/* A pipe has no size to go by, and is refused once it passes the limit. */
static sb_status check_size(const sb_table *table, FILE *file, sb_error *err)
{
    struct stat facts;
    if (fstat(fileno(file), &facts) != 0 || facts.st_size < CHUNK_BYTES)
        return SB_OK;
    if ((uint64_t)facts.st_size > SB_TABLE_MAX_BYTES)
        return sb_fail(err, SB_ERR_INPUT, "cannot read %s: %s", table->path, OVER_LIMIT);
    return sb_memory_check(BYTES_PER_BYTE * (double)facts.st_size, table->path, err);
}

static sb_status read_chunks(sb_table *table, FILE *file, sb_error *err)
{
    SB_TRY(check_size(table, file, err));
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
            fault = OVER_LIMIT;
    }
    if (fault != NULL)
        return sb_fail(err, SB_ERR_INPUT, "cannot read %s: %s", table->path, fault);
    return SB_OK;
}

static sb_status read_text(sb_table *table, sb_error *err)
{
    FILE *file = fopen(table->path, "rbe");
    if (file == NULL)
        return sb_fail(err, SB_ERR_INPUT, "cannot read %s: %s", table->path, g_strerror(errno));
    const sb_status status = read_chunks(table, file, err);
    fclose(file);
    return status;
}

static sb_status read_header(sb_table *table, const sb_split *split, const sb_spellings *names,
                             sb_error *err)
{
    const size_t row = split->top, corner = sb_cells_frame_headed(table, split);
    uint32_t line = table->header_line = sb_cells_start(table, row)->line;
    if (sb_cells_numbers_in(table, row) == table->columns)
        return sb_fail(err, SB_ERR_INPUT, "%s:%u: numbers, where a header should name the columns",
                       table->path, line);
    for (size_t column = 0; column < table->columns; column++) {
        const char *typed = sb_cells_at(table, row, corner + column);
        const char *known = sb_spellings_find(names, typed);
        char *name = g_strdup(known != NULL ? known : typed);
        g_ptr_array_add(table->names, name);
        if (*name != '\0' &&
            !g_hash_table_insert(table->by_name, name, GSIZE_TO_POINTER(column + 1)))
            return sb_fail(err, SB_ERR_INPUT, "%s:%u:%zu: a second column named '%s'", table->path,
                           line, corner + column + 1, name);
    }
    const size_t id = sb_table_find(table, "id");
    return id != SB_TABLE_ABSENT ? sb_cells_refuse_totals(table, table->labels + id, err) : SB_OK;
}

static sb_status check_rows(sb_table *table, sb_table_kind kind, sb_error *err)
{
    for (size_t row = 0; row < sb_table_rows(table); row++) {
        size_t cells = sb_cells_width(table, table->first + row) - table->labels;
        if (cells > table->columns || (kind == SB_TABLE_MATRIX && cells < table->columns))
            return sb_table_fail(
                table, row, SB_TABLE_ABSENT, err, "%zu cells, but the %s has %zu%s", cells,
                kind == SB_TABLE_MATRIX ? "first row" : "header", table->columns,
                table->separator == ',' && cells > table->columns && cells <= 2 * table->columns
                    ? "; if the commas are decimal commas, make 'sep=;' the first line"
                    : "");
        for (size_t column = 0; column < cells; column++)
            sb_cells_note_decimal_mark(table, sb_table_text(table, row, column));
    }
    return SB_OK;
}

sb_status sb_table_read(const char *path, sb_table_kind kind, const char *const *known,
                        sb_table **out, sb_error *err)
{
    g_autoptr(sb_table) table = sb_table_new(path, ',');
    SB_TRY(read_text(table, err));
    char *text = table->text->str;
    if (g_str_has_prefix(text, "\xEF\xBB\xBF"))
        text += 3;
    const bool torn = kind == SB_TABLE_LOG && !g_str_has_suffix(text, "\n");
    g_auto(sb_spellings) names = sb_spellings_of(known);
    sb_split split = {.top = sb_cells_lay_out(table, text, kind, &names),
                      .most_rows = SIZE_MAX,
                      .matrix = kind == SB_TABLE_MATRIX};
    const sb_status status = sb_cells_split(table, text, &split, err);
    if (status != SB_OK && !(torn && split.open_quote))
        return status;
    if (kind == SB_TABLE_LOG && split.cut_short)
        g_array_set_size(table->rows, table->rows->len - 1);
    if (sb_cells_height(table) <= split.top)
        return sb_fail(err, SB_ERR_INPUT, "%s:1: the file has no %s", path,
                       split.matrix ? "numbers" : "header and no rows");

    SB_TRY(split.matrix ? sb_cells_frame_matrix(table, &split, err)
                        : read_header(table, &split, &names, err));
    SB_TRY(check_rows(table, kind, err));
    *out = g_steal_pointer(&table);
    return SB_OK;
}

size_t sb_table_rows(const sb_table *table)
{
    return sb_cells_height(table) - table->first;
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
    g_auto(sb_spellings) names = sb_spellings_of(known);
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
    if (column == SB_TABLE_ABSENT)
        return "";
    return sb_cells_at(table, table->first + row, table->labels + column);
}

size_t sb_table_line(const sb_table *table, size_t row)
{
    return sb_cells_start(table, table->first + row)->line;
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
    return sb_fail(err, SB_ERR_INPUT, "%s:%zu:%zu: %s%s%s", table->path, line,
                   table->labels + column + 1, name, *name != '\0' ? ": " : "", cause);
}
