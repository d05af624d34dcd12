#include "report/figure.h"

#include "base/paths.h"
#include "base/text.h"

#include <math.h>

#define QUERY_KEYS "cases baseline differ same largest fastest"

enum { MOST_SAMPLES = 100000 };

typedef struct section_kind {
    const char *keys; /* The first `needed` of them must be given. */
    size_t needed;
} section_kind;

static const section_kind figure_kind = {"title caption claim citation reconstruction samples", 1};
static const section_kind chart_kind = {"y x category panel series lo hi least_x " QUERY_KEYS, 1};
static const section_kind check_kind = {
    "value says claim otherwise combine least most per item " QUERY_KEYS, 2};

static void free_section(void *memory)
{
    sb_section *section = memory;
    g_hash_table_unref(section->values);
    g_free(section);
}

static void free_figure(void *memory)
{
    sb_figure *figure = memory;
    g_free(figure->name);
    g_free(figure->folder);
    g_hash_table_unref(figure->values);
    g_ptr_array_unref(figure->charts);
    g_ptr_array_unref(figure->checks);
    g_ptr_array_unref(figure->metrics);
    g_ptr_array_unref(figure->options);
    g_free(figure);
}

GPtrArray *sb_figures_new(void)
{
    return g_ptr_array_new_with_free_func(free_figure);
}

static GHashTable *values_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

static sb_status read_values(GKeyFile *file, const char *group, const section_kind *kind,
                             GHashTable *values, sb_error *err)
{
    g_auto(GStrv) known = g_strsplit(kind->keys, " ", -1);
    g_auto(GStrv) keys = g_key_file_get_keys(file, group, NULL, NULL);
    for (size_t i = 0; keys != NULL && keys[i] != NULL; i++) {
        if (!g_strv_contains((const char *const *)known, keys[i]))
            return sb_fail_unknown(err, "key", keys[i], (const char *const *)known);
        g_autofree char *value = g_key_file_get_value(file, group, keys[i], NULL);
        g_hash_table_insert(values, g_strdup(keys[i]), g_strstrip(g_utf8_make_valid(value, -1)));
    }
    for (size_t i = 0; i < kind->needed; i++)
        if (!g_hash_table_contains(values, known[i]))
            return sb_fail(err, SB_ERR_INPUT, "the key '%s' is missing", known[i]);
    return SB_OK;
}

static sb_status check_section(const sb_section *section, bool chart, sb_error *err)
{
    static const char *const numeric[] = {"least", "most", "least_x"};
    static const char *const combinations[] = {"max", "min", "geomean", "distinct", NULL};
    for (size_t i = 0; i < SB_COUNT(numeric); i++) {
        const char *text = sb_section_get(section, numeric[i]);
        if (text != NULL && isnan(sb_fact_number(text)))
            return sb_fail(err, SB_ERR_INPUT, "%s: '%s' is not a number", numeric[i], text);
        if (text != NULL && g_regex_match_simple("^[1-9]\\d{0,2},\\d{3}$", text, 0, 0))
            return sb_fail(err, SB_ERR_INPUT, "%s: '%s' reads two ways; write it without a comma",
                           numeric[i], text);
    }
    const char *combine = sb_section_get(section, "combine");
    if (combine != NULL && !g_strv_contains(combinations, combine))
        return sb_fail_unknown(err, "way to combine", combine, combinations);
    if (chart && !sb_section_get(section, "x") == !sb_section_get(section, "category"))
        return sb_fail(err, SB_ERR_INPUT, "give either 'x' or 'category'");
    bool bounded = sb_section_get(section, "least") || sb_section_get(section, "most");
    if (bounded != (sb_section_get(section, "claim") != NULL))
        return sb_fail(err, SB_ERR_INPUT, "give 'claim' together with 'least' or 'most'");
    return SB_OK;
}

/* Fields. */

static bool is_built_in(const char *field, bool with_texts)
{
    g_autoptr(GPtrArray) names = sb_fields_built_in(with_texts);
    return g_ptr_array_find_with_equal_func(names, field, g_str_equal, NULL);
}

static const char *after(const char *field, const char *prefix)
{
    return g_str_has_prefix(field, prefix) ? field + strlen(prefix) : NULL;
}

static const char *without_baseline(const char *field)
{
    return after(field, "baseline.") != NULL ? after(field, "baseline.") : field;
}

/* Of a field that gives a chart its points or a check its value. */
static sb_status check_number(const sb_section *section, const char *field, sb_figure *figure,
                              sb_error *err)
{
    const char *own = without_baseline(field);
    const char *option = after(own, "option.");
    if (option != NULL && strcmp(option, "*") != 0)
        g_ptr_array_add(figure->options, g_strdup(option));
    if (is_built_in(own, true) && !is_built_in(own, false))
        return sb_fail(err, SB_ERR_INPUT, "'%s' is text, and a number is needed", field);
    bool paired =
        g_regex_match_simple("^(baseline\\.|(\\w+_)?speedup|ratio|saving)", field, 0, 0) &&
        (own != field || is_built_in(own, false));
    if (paired && section->query.baseline == NULL && figure->fill == NULL)
        return sb_fail(err, SB_ERR_INPUT, "'%s' needs a baseline", field);
    return SB_OK;
}

static void note_metric(sb_figure *figure, const char *field)
{
    const char *own = without_baseline(field);
    if (!is_built_in(own, true) && !after(own, "option.") && !after(own, "fact.") &&
        !after(own, "metric."))
        g_ptr_array_add(figure->metrics, g_strdup(own));
}

static sb_status check_fields(const sb_section *section, sb_figure *figure, sb_error *err)
{
    static const char *const numbers[] = {"x", "y", "lo", "hi", "value"};
    static const char *const patterns[] = {"category", "panel", "series", "per", "item"};
    static const char *const of_a_check[] = {"value", "count", "hits", "items", "misses", NULL};
    const bool counted = g_strcmp0(sb_section_get(section, "combine"), "distinct") == 0;
    g_autoptr(GPtrArray) fields = g_ptr_array_new_with_free_func(g_free);
    sb_fields_in(sb_section_get(section, "says"), fields);
    for (guint i = fields->len; i-- > 0;)
        if (g_strv_contains(of_a_check, fields->pdata[i]))
            g_ptr_array_remove_index(fields, i);
    SB_TRY(sb_query_check(&section->query, fields, err));
    for (size_t i = 0; i < SB_COUNT(patterns); i++)
        sb_fields_in(sb_section_get(section, patterns[i]), fields);
    for (size_t i = 0; i < SB_COUNT(numbers); i++) {
        const char *field = sb_section_get(section, numbers[i]);
        if (field == NULL)
            continue;
        g_ptr_array_add(fields, g_strdup(field));
        if (!counted)
            SB_TRY(check_number(section, field, figure, err));
    }
    for (guint i = 0; i < fields->len; i++)
        note_metric(figure, fields->pdata[i]);
    return SB_OK;
}

sb_status sb_figure_check_metrics(const sb_figure *figure, GHashTable *recorded, sb_error *err)
{
    for (guint i = 0; i < figure->metrics->len; i++) {
        const char *name = figure->metrics->pdata[i];
        if (g_hash_table_contains(recorded, name))
            continue;
        g_autoptr(GPtrArray) known = sb_fields_built_in(true);
        g_autofree void **metrics = g_hash_table_get_keys_as_array(recorded, NULL);
        for (void **metric = metrics; *metric != NULL; metric++)
            g_ptr_array_add(known, *metric);
        sb_error unknown;
        (void)sb_fail_unknown(&unknown, "field", name, (const char *const *)known->pdata);
        return sb_fail(err, SB_ERR_INPUT,
                       "%s/figure.ini: %s. For a metric that only some cases have, write metric.%s",
                       figure->folder, unknown.message, name);
    }
    return SB_OK;
}

/* Files. */

static sb_status read_head(GKeyFile *file, sb_figure *figure, sb_error *err)
{
    SB_TRY(read_values(file, "figure", &figure_kind, figure->values, err));
    const char *samples = sb_figure_get(figure, "samples");
    if (samples != NULL &&
        !(sb_parse_count(samples, &figure->samples) && figure->samples <= MOST_SAMPLES))
        return sb_fail(err, SB_ERR_INPUT, "samples: give a count up to %d", MOST_SAMPLES);
    return SB_OK;
}

static sb_status read_section(GKeyFile *file, const char *group, sb_figure *figure, sb_error *err)
{
    bool chart = g_str_has_prefix(group, "chart ");
    if (strcmp(group, "figure") == 0)
        return read_head(file, figure, err);
    if (!chart && !g_str_has_prefix(group, "check "))
        return sb_fail(err, SB_ERR_INPUT, "sections are [figure], [chart NAME] and [check NAME]");
    sb_section *section = g_new(sb_section, 1);
    *section =
        (sb_section){.name = g_intern_string(strchr(group, ' ') + 1), .values = values_new()};
    g_ptr_array_add(chart ? figure->charts : figure->checks, section);
    SB_TRY(read_values(file, group, chart ? &chart_kind : &check_kind, section->values, err));
    section->query =
        (sb_query){sb_section_get(section, "cases"),   sb_section_get(section, "baseline"),
                   sb_section_get(section, "differ"),  sb_section_get(section, "same"),
                   sb_section_get(section, "largest"), sb_section_get(section, "fastest")};
    SB_TRY(check_section(section, chart, err));
    return check_fields(section, figure, err);
}

static sb_status read_figure(const char *folder, sb_figure_fill *fill, GPtrArray *figures,
                             sb_error *err)
{
    g_autofree char *whole = g_canonicalize_filename(folder, NULL);
    for (guint i = 0; i < figures->len; i++)
        if (strcmp(((sb_figure *)figures->pdata[i])->folder, whole) == 0)
            return SB_OK;
    sb_figure *figure = g_new(sb_figure, 1);
    *figure = (sb_figure){.name = g_path_get_basename(whole),
                          .folder = g_strdup(whole),
                          .values = values_new(),
                          .charts = g_ptr_array_new_with_free_func(free_section),
                          .checks = g_ptr_array_new_with_free_func(free_section),
                          .metrics = g_ptr_array_new_with_free_func(g_free),
                          .options = g_ptr_array_new_with_free_func(g_free),
                          .fill = fill};
    g_ptr_array_add(figures, figure);

    g_autofree char *path = g_build_filename(folder, "figure.ini", NULL);
    g_autofree char *text = NULL;
    SB_TRY(sb_text_read(path, &text, err));
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_autoptr(GError) error = NULL;
    if (!g_key_file_load_from_data(file, text, strlen(text), G_KEY_FILE_NONE, &error))
        return sb_fail(err, SB_ERR_INPUT, "%s: %s", path, error->message);
    g_auto(GStrv) groups = g_key_file_get_groups(file, NULL);
    for (size_t i = 0; groups[i] != NULL; i++) {
        if (read_section(file, groups[i], figure, err) != SB_OK) {
            sb_error_prefix(err, "%s: [%s]: ", path, groups[i]);
            return SB_ERR_INPUT;
        }
    }
    g_autofree char *script = g_build_filename(folder, "plot.gp", NULL);
    if (sb_figure_get(figure, "title") == NULL || (figure->charts->len == 0 && fill == NULL) ||
        !g_file_test(script, G_FILE_TEST_EXISTS))
        return sb_fail(err, SB_ERR_INPUT, "%s needs a [figure], a [chart NAME] and a plot.gp",
                       path);
    return SB_OK;
}

sb_status sb_figures_read(const char *shelf, const char *what, GPtrArray *figures, sb_error *err)
{
    g_autofree char *root = sb_data_path(shelf);
    g_autoptr(GPtrArray) folders = sb_folder_list(root, "");
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    bool all = strcmp(what, "all") == 0;
    for (guint i = 0; i < folders->len; i++) {
        g_autofree char *path = g_build_filename(folders->pdata[i], "figure.ini", NULL);
        if (!g_file_test(path, G_FILE_TEST_EXISTS))
            continue;
        char *name = g_path_get_basename(folders->pdata[i]);
        g_ptr_array_add(names, name);
        if (all)
            SB_TRY(read_figure(folders->pdata[i], NULL, figures, err));
        else if (strcmp(name, what) == 0)
            return read_figure(folders->pdata[i], NULL, figures, err);
    }
    if (all)
        return SB_OK;
    if (g_file_test(what, G_FILE_TEST_IS_DIR))
        return read_figure(what, NULL, figures, err);
    return sb_fail_unknown(err, "figure", what, (const char *const *)names->pdata);
}

sb_status sb_figures_read_filled(const char *shelf, const char *name, sb_figure_fill *fill,
                                 GPtrArray *figures, sb_error *err)
{
    g_autofree char *root = sb_data_path(shelf);
    g_autofree char *folder = g_build_filename(root, name, NULL);
    return read_figure(folder, fill, figures, err);
}

void sb_figures_list(FILE *out)
{
    g_autoptr(GPtrArray) figures = sb_figures_new();
    sb_error err;
    if (sb_figures_read("plots", "all", figures, &err) != SB_OK) {
        sb_notice("%s", err.message);
        g_ptr_array_remove_index(figures, figures->len - 1);
    }
    for (guint i = 0; i < figures->len; i++) {
        const sb_figure *figure = figures->pdata[i];
        fprintf(out, "%-22s %s\n", figure->name, sb_figure_get(figure, "title"));
    }
}
