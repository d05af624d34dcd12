/* Text with fields in it, such as "{problem}, size {size}". */
#include "report/fields.h"

#include <math.h>

char *sb_format_percent(double share)
{
    if (isnan(share))
        return g_strdup("");
    double percent = share > 0.999 && share < 1 ? 99.9 : 100 * share;
    return g_strdup_printf(fabs(percent) >= 100 ? "%.0f%%" : "%.3g%%", percent);
}

static char *placeholder(const sb_row *row, char *name, GHashTable *extra)
{
    if (extra != NULL && g_hash_table_contains(extra, name))
        return g_strdup(g_hash_table_lookup(extra, name));
    if (strcmp(name, "method") == 0 && sb_result_loose(row->result))
        return g_strconcat(row->result->method, " " SB_LOOSE_MARK, NULL);
    if (!g_str_has_suffix(name, "%"))
        return sb_field_text(row, name);
    name[strlen(name) - 1] = '\0';
    return sb_format_percent(sb_field_number(row, name));
}

void sb_fields_in(const char *pattern, GPtrArray *names)
{
    for (const char *at = pattern; at != NULL && (at = strchr(at, '{')) != NULL; at++) {
        const char *end = strchr(at, '}');
        if (end != NULL)
            g_ptr_array_add(names, g_strndup(at + 1, (size_t)(end - at - 1) - (end[-1] == '%')));
    }
}

char *sb_fields_fill(const sb_row *row, const char *pattern, GHashTable *extra)
{
    GString *text = g_string_new("");
    for (const char *at = pattern; at != NULL && *at != '\0'; at++) {
        const char *end = *at == '{' ? strchr(at, '}') : NULL;
        if (end != NULL) {
            g_autofree char *name = g_strndup(at + 1, (size_t)(end - at - 1));
            g_autofree char *value = placeholder(row, name, extra);
            g_string_append(text, value);
            at = end;
            continue;
        }
        if ((*at == ' ' || *at == ',') && g_str_has_suffix(text->str, " "))
            g_string_truncate(text, text->len - 1);
        g_string_append_c(text, *at);
    }
    return g_strstrip(g_string_free(text, FALSE));
}
