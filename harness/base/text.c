#include "base/text.h"

#include <math.h>

enum { SUGGESTIONS = 3, LIST_ALL_UP_TO = 12, COMPARED_LENGTH = 64 };

bool sb_parse_real(const char *text, double *value)
{
    char *end = NULL;
    *value = g_ascii_strtod(text, &end);
    return end != text && *end == '\0';
}

bool sb_parse_count(const char *text, uint64_t *value)
{
    bool power = g_str_has_prefix(text, "2^");
    guint64 number = 0;
    if (!g_ascii_string_to_unsigned(power ? text + 2 : text, 10, 0, power ? 62 : INT64_MAX, &number,
                                    NULL))
        return false;
    *value = power ? UINT64_C(1) << number : number;
    return true;
}

/* Levenshtein distance without regard to case; a name that holds the typed text counts as near. */
static size_t distance(const char *typed, const char *name)
{
    if (strlen(typed) > 2 && strstr(name, typed) != NULL)
        return 1;
    size_t row[COMPARED_LENGTH + 1];
    size_t length = strnlen(name, COMPARED_LENGTH);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (size_t i = 0; typed[i] != '\0' && i < COMPARED_LENGTH; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t change = diagonal + (g_ascii_tolower(typed[i]) != g_ascii_tolower(name[j - 1]));
            diagonal = row[j];
            row[j] = MIN(change, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

static int nearer(const void *a, const void *b, void *typed)
{
    size_t first = distance(typed, *(char *const *)a);
    size_t second = distance(typed, *(char *const *)b);
    return (first > second) - (first < second);
}

sb_status sb_fail_unknown(sb_error *err, const char *noun, const char *name,
                          const char *const *known)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    for (size_t i = 0; known != NULL && known[i] != NULL; i++)
        if (!g_ptr_array_find_with_equal_func(names, known[i], g_str_equal, NULL))
            g_ptr_array_add(names, g_strdup(known[i]));
    if (names->len == 0)
        return sb_fail(err, SB_ERR_INPUT, "no %s named '%s'", noun, name);
    g_autofree char *typed = g_strdup(name);
    g_ptr_array_sort_with_data(names, nearer, typed);
    bool all = names->len <= LIST_ALL_UP_TO;
    if (!all)
        g_ptr_array_set_size(names, SUGGESTIONS);
    g_autofree char *list = g_strjoinv(", ", (char **)names->pdata);
    return sb_fail(err, SB_ERR_INPUT, "no %s named '%s'; %s %s", noun, name,
                   all ? "choose from" : "the nearest are", list);
}

int sb_compare_strings(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

GPtrArray *sb_folder_list(const char *folder, const char *suffix)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    for (const char *name = NULL; dir != NULL && (name = g_dir_read_name(dir)) != NULL;)
        if (g_str_has_suffix(name, suffix))
            g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
    g_ptr_array_sort(paths, sb_compare_strings);
    return paths;
}

sb_status sb_text_read(const char *path, char **text, sb_error *err)
{
    static const char mark[] = "\xef\xbb\xbf";
    g_autofree char *whole = NULL;
    g_autoptr(GError) error = NULL;
    if (!g_file_get_contents(path, &whole, NULL, &error))
        return sb_fail(err, SB_ERR_INPUT, "%s", error->message);
    *text = g_strdup(whole + (g_str_has_prefix(whole, mark) ? strlen(mark) : 0));
    return SB_OK;
}

char *sb_path_stem(const char *path)
{
    char *name = g_path_get_basename(path);
    char *dot = strrchr(name, '.');
    if (dot != NULL && dot != name)
        *dot = '\0';
    return name;
}

char *sb_format_number(double value)
{
    if (isnan(value))
        return g_strdup("");
    return g_strdup_printf(fabs(value) >= 100 && fabs(value) < 1e10 ? "%.0f" : "%.3g", value);
}

char *sb_format_seconds(double seconds)
{
    static const char *const units[] = {"s", "ms", "us", "ns"};
    size_t unit = 0;
    for (; seconds > 0 && seconds < 0.9995 && unit + 1 < SB_COUNT(units); unit++)
        seconds *= 1000;
    return g_strdup_printf(seconds < 999.5 ? "%.3g %s" : "%.0f %s", seconds, units[unit]);
}

char *sb_markdown_text(const char *text)
{
    GString *markdown = g_string_new("");
    for (; *text != '\0'; text++) {
        if (strchr("\\`*_[]<>|&#~!$@", *text) != NULL)
            g_string_append_c(markdown, '\\');
        if (*text == '\n')
            g_string_append(markdown, "<br>");
        else
            g_string_append_c(markdown, g_ascii_iscntrl(*text) ? ' ' : *text);
    }
    return g_string_free(markdown, FALSE);
}
