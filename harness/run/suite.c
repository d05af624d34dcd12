#include "run/suite.h"

#include "base/paths.h"
#include "base/text.h"
#include "formats/table.h"
#include "run/axes.h"
#include "run/catalogue.h"

void sb_selection_clear(sb_selection *selection)
{
    g_strfreev(selection->what);
    g_strfreev(selection->backends);
    g_strfreev(selection->methods);
    g_strfreev(selection->precisions);
    g_strfreev(selection->sizes);
    g_strfreev(selection->options);
    g_free(selection->place);
    *selection = (sb_selection){0};
}

static void free_row(void *row)
{
    sb_selection_clear(row);
    g_free(row);
}

GPtrArray *sb_suite_new(void)
{
    return g_ptr_array_new_with_free_func(free_row);
}

static GStrv split(const char *text, const char *separators)
{
    g_auto(GStrv) parts = g_strsplit_set(text, separators, -1);
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();
    bool any = false;
    for (size_t i = 0; parts[i] != NULL; i++) {
        if (*g_strstrip(parts[i]) != '\0') {
            g_strv_builder_add(kept, parts[i]);
            any = true;
        }
    }
    return any ? g_strv_builder_end(kept) : NULL;
}

GStrv sb_split_list(const char *text)
{
    return split(text, ", ");
}

/* The length of the longest run of words at the start of `text` that names a file, or of one. */
static size_t first_path_length(const char *text)
{
    const size_t word = strcspn(text, ", ");
    for (size_t length = strnlen(text, PATH_MAX); length > word; length--) {
        if (strchr(", ", text[length]) == NULL)
            continue;
        g_autofree char *path = g_strndup(text, length);
        if (strpbrk(path, "./") != NULL && g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return length;
    }
    return word;
}

static GStrv split_paths(const char *text)
{
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    text += strspn(text, ", ");
    if (*text == '\0')
        return NULL;
    while (*text != '\0') {
        g_autofree char *path = g_strndup(text, first_path_length(text));
        text += strlen(path);
        text += strspn(text, ", ");
        g_strv_builder_add(paths, g_strstrip(path));
    }
    return g_strv_builder_end(paths);
}

static sb_status refuse_comma(const sb_table *table, size_t row, const char *name,
                              const char *pattern, const char *meaning, sb_error *err)
{
    const size_t column = sb_table_find(table, name);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, sb_table_text(table, row, column), 0, &match))
        return SB_OK;
    g_autofree char *word = g_match_info_fetch(match, 1);
    return sb_table_fail(table, row, column, err,
                         "'%s' is ambiguous: its comma may be %s, or separate a list. Write "
                         "numbers with no comma, and lists with spaces",
                         word, meaning);
}

static sb_status check_commas(const sb_table *table, size_t row, sb_error *err)
{
    SB_TRY(refuse_comma(table, row, "size", "(?:^| |, )(\\d{1,3}(,\\d{3})+)(?: |, |$)",
                        "a separator of thousands", err));
    return refuse_comma(table, row, "options",
                        "[= ]([-+]?\\d+(,\\d+([eE][-+]?\\d+)?|(,\\d{3})+(\\.\\d+)?))(?:[ ;]|, |$)",
                        "a decimal mark or a separator of thousands", err);
}

static sb_status locate(const char *name, char **path, sb_error *err)
{
    if (strpbrk(name, "./") != NULL) {
        *path = g_strdup(name);
        return SB_OK;
    }
    g_autofree char *folder = sb_data_path("suites");
    g_autoptr(GPtrArray) files = sb_folder_list(folder, ".csv");
    g_auto(GStrv) known = g_new0(char *, files->len + 1);
    for (guint i = 0; i < files->len; i++) {
        known[i] = sb_path_stem(files->pdata[i]);
        if (strcmp(known[i], name) == 0) {
            *path = g_strdup(files->pdata[i]);
            return SB_OK;
        }
    }
    return sb_fail_unknown(err, "suite", name, (const char *const *)known);
}

static const char *cell(const sb_table *table, size_t row, const char *column)
{
    return sb_table_text(table, row, sb_table_find(table, column));
}

static sb_status check_row(const sb_selection *row, sb_error *err)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; row->what[i] != NULL; i++)
        SB_TRY(sb_catalogue_resolve(row->what[i], paths, err));
    g_auto(sb_axes) axes = {0};
    return sb_axes_read(row, &(sb_selection){0}, &axes, err);
}

sb_status sb_suite_read(const char *name, GPtrArray **rows, sb_error *err)
{
    static const char *const columns[] = {"what", "backend", "method", "precision",
                                          "size", "options", NULL};
    g_autofree char *path = NULL;
    g_autoptr(sb_table) table = NULL;
    size_t what = 0;
    SB_TRY(locate(name, &path, err));
    SB_TRY(sb_table_read(path, SB_TABLE_HEADED, columns, &table, err));
    SB_TRY(sb_table_only(table, columns, err));
    SB_TRY(sb_table_need(table, "what", &what, err));

    g_autofree char *own_suites = sb_data_path("suites/");
    g_autofree char *own_figures = sb_data_path("plots/");
    g_autoptr(GPtrArray) suite = sb_suite_new();
    for (size_t i = 0; i < sb_table_rows(table); i++) {
        sb_selection row = {
            .what = split_paths(sb_table_text(table, i, what)),
            .backends = split_paths(cell(table, i, "backend")),
            .methods = sb_split_list(cell(table, i, "method")),
            .precisions = sb_split_list(cell(table, i, "precision")),
            .sizes = sb_split_list(cell(table, i, "size")),
            .options = split(cell(table, i, "options"), ";"),
            .place = g_strdup_printf("%s:%zu", path, sb_table_line(table, i)),
            .built_in = g_str_has_prefix(path, own_suites) || g_str_has_prefix(path, own_figures),
        };
        g_ptr_array_add(suite, g_memdup2(&row, sizeof row));
        if (row.what == NULL)
            return sb_table_fail(table, i, what, err, "the row names no family or problem");
        SB_TRY(check_commas(table, i, err));
        if (check_row(&row, err) != SB_OK) {
            sb_error_prefix(err, "%s: ", row.place);
            return SB_ERR_INPUT;
        }
    }
    *rows = g_steal_pointer(&suite);
    return SB_OK;
}
