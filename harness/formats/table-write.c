/* CSV that reads back as it was written, and that a spreadsheet will not run. */
#include "formats/table-cells.h"

#include <math.h>

void sb_csv_text(GString *csv, const char *text)
{
    text = text != NULL ? text : "";
    size_t length = strlen(text);
    /* Semicolons and tabs too, since a spreadsheet may split at them. */
    bool quoted = strpbrk(text, ",;\t\"\r\n") != NULL ||
                  (length > 0 && (text[0] == ' ' || text[length - 1] == ' '));
    g_string_append(csv, quoted ? "\"" : "");
    g_string_append(csv, sb_cell_needs_guard(text) ? "'" : "");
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
