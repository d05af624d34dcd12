/* Cells as numbers, with either decimal mark. */
#include "formats/table-cells.h"

#include "base/text.h"

#include <math.h>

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

bool sb_cell_parse(const char *text, double *value)
{
    if (strchr(text, ',') == NULL)
        return sb_parse_real(text, value);
    g_autofree char *pointed = g_strdelimit(g_strdup(text), ",", '.');
    return sb_parse_real(pointed, value);
}

void sb_cells_note_decimal_mark(sb_table *table, const char *text)
{
    const char *mark = strpbrk(text, ",.");
    if (mark == NULL)
        return;
    bool *seen = *mark == ',' ? &table->has_decimal_comma : &table->has_decimal_point;
    double value = 0;
    *seen = *seen || (doubtful_mark(text) == 0 && sb_cell_parse(text, &value));
}

bool sb_cell_is_number(const char *text)
{
    double value = 0;
    if (sb_cell_parse(text, &value))
        return true;
    text += strspn(text, "(+-");
    const char *rest = text + strspn(text, "0123456789.eE+- *");
    const size_t unit = strspn(rest, "ijIJ");
    return strspn(text, "0123456789.") > 0 && unit == 1 && rest[1 + strspn(rest + 1, "m)")] == '\0';
}

size_t sb_cells_numbers_in(const sb_table *table, size_t row)
{
    size_t count = 0;
    for (size_t column = 0; column < sb_cells_width(table, row); column++)
        count += sb_cell_is_number(sb_cells_at(table, row, column));
    return count;
}

/* Semicolons are for places whose decimal mark is the comma, and where 1.250 is over a thousand. */
static bool is_ambiguous(const sb_table *table, int mark)
{
    const bool semicolons = table->separator == ';';
    if (mark == '.')
        return table->has_decimal_comma || (semicolons && !table->has_decimal_point);
    return mark == ',' && (table->has_decimal_point || !(table->has_decimal_comma || semicolons));
}

sb_status sb_table_number(const sb_table *table, size_t row, size_t column, double *value,
                          sb_error *err)
{
    const char *text = sb_table_text(table, row, column);
    if (*text == '\0')
        return sb_table_fail(table, row, column, err, "the cell is empty, and needs a number");
    if (!sb_cell_parse(text, value))
        return sb_table_fail(table, row, column, err, "'%.60s' is not a number%s", text,
                             strchr(text, ',') != NULL ? "; leave out thousands separators" : "");
    if (isinf(*value) && strpbrk(text, "iI") == NULL)
        return sb_table_fail(table, row, column, err, "'%.60s' is too large for a double", text);
    int mark = doubtful_mark(text);
    if (is_ambiguous(table, mark))
        return sb_table_fail(
            table, row, column, err,
            "'%s' is ambiguous: its '%c' may be a decimal mark or a thousands "
            "separator; leave out thousands separators, or write a decimal with a fourth digit",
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
