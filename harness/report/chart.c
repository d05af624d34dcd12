#include "report/chart.h"

#include <math.h>

static char *fill(const sb_section *chart, const char *key, const sb_row *row)
{
    return sb_fields_fill(row, sb_section_get(chart, key), NULL);
}

static double number(const sb_section *chart, const char *key, const sb_row *row)
{
    const char *field = sb_section_get(chart, key);
    return field != NULL ? sb_field_number(row, field) : (double)NAN;
}

/* Loose methods get curves of their own, unless the chart names each method anyway. */
static char *series_pattern(const sb_section *chart)
{
    static const char *const keys[] = {"series", "category", "panel"};
    const char *series = sb_section_get(chart, "series");
    bool marked = false;
    for (size_t i = 0; i < SB_COUNT(keys); i++) {
        const char *pattern = sb_section_get(chart, keys[i]);
        marked = marked || (pattern != NULL && (strstr(pattern, "{method}") != NULL ||
                                                strstr(pattern, "{sweep.curve}") != NULL));
    }
    return g_strconcat(series != NULL ? series : "", marked ? "" : " {if_loose}", NULL);
}

/* One point for each category: where cases share one, the fastest stands for them. */
static GArray *points_of(const sb_section *chart, GPtrArray *categories, const GArray *rows)
{
    const char *category = sb_section_get(chart, "category");
    g_autoptr(GPtrArray) groups = sb_rows_group(rows, category ? category : "{machine}\n{case}");
    GArray *points = g_array_new(FALSE, FALSE, sizeof(sb_point));
    for (guint i = 0; i < groups->len; i++) {
        const sb_row *best = sb_rows_fastest(groups->pdata[i]);
        sb_point at = {number(chart, "x", best), number(chart, "y", best),
                       number(chart, "lo", best), number(chart, "hi", best), best->result};
        g_autofree char *name = fill(chart, "category", best);
        guint index = 0;
        if (category && g_ptr_array_find_with_equal_func(categories, name, g_str_equal, &index))
            at.x = index + 1;
        if (!isnan(at.x))
            g_array_append_val(points, at);
    }
    sb_points_sort(points);
    return points;
}

static GPtrArray *categories_of(sb_sheet *out, const sb_section *chart, const GArray *rows)
{
    const char *category = sb_section_get(chart, "category");
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) groups = sb_rows_group(rows, category);
    if (groups->len > SB_CHART_CATEGORIES)
        sb_sheet_cut(out);
    for (guint i = 0; category != NULL && i < MIN(groups->len, SB_CHART_CATEGORIES); i++)
        g_ptr_array_add(names, fill(chart, "category", sb_rows_first(groups, i)));
    return names;
}

/* Whether some series has as many different x, or categories, as the chart asks for. */
static bool worth_drawing(const sb_section *chart, const GPtrArray *series)
{
    double least = sb_fact_number(sb_section_get(chart, "least_x"));
    const char *category = sb_section_get(chart, "category");
    g_autofree char *x =
        category ? g_strdup(category) : g_strconcat("{", sb_section_get(chart, "x"), "}", NULL);
    for (guint i = 0; i < series->len; i++) {
        g_autoptr(GPtrArray) distinct = sb_rows_group(series->pdata[i], x);
        if (!(distinct->len < least))
            return true;
    }
    return false;
}

static void add_panel(sb_sheet *out, const sb_section *chart, const GArray *rows)
{
    const sb_row *first = sb_rows_at(rows, 0);
    g_autofree char *pattern = series_pattern(chart);
    g_autoptr(GPtrArray) series = sb_rows_group(rows, pattern);
    if (!worth_drawing(chart, series))
        return;
    g_autoptr(GPtrArray) categories = categories_of(out, chart, rows);
    g_autofree char *title = fill(chart, "panel", first);
    if (!sb_sheet_panel(out, first->swept != NULL ? first->swept : chart->name, title, categories))
        return;
    for (guint i = 0; i < series->len; i++) {
        g_autoptr(GArray) points = points_of(chart, categories, series->pdata[i]);
        g_autofree char *label = sb_fields_fill(sb_rows_first(series, i), pattern, NULL);
        if (points->len > 0)
            sb_sheet_curve(out, label, sb_rows_first(series, i), points);
    }
}

static void add_panels(sb_sheet *out, const sb_section *chart, const GArray *all, const char *swept)
{
    g_autoptr(GArray) rows = sb_rows_new();
    for (guint i = 0; i < all->len; i++) {
        sb_row row = *sb_rows_at(all, i);
        row.swept = swept;
        if (isfinite(number(chart, "y", &row)) &&
            (sb_section_get(chart, "x") == NULL || isfinite(number(chart, "x", &row))))
            g_array_append_val(rows, row);
    }
    g_autoptr(GPtrArray) panels = sb_rows_group(rows, sb_section_get(chart, "panel"));
    for (guint i = 0; i < panels->len; i++)
        add_panel(out, chart, panels->pdata[i]);
}

static GPtrArray *option_keys(const GArray *rows)
{
    GPtrArray *keys = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < rows->len; i++) {
        g_auto(GStrv) pairs = g_strsplit(sb_rows_at(rows, i)->result->options, ";", -1);
        for (char **pair = pairs; *pair != NULL; pair++) {
            g_autofree char *key = g_strndup(*pair, strcspn(*pair, "="));
            if (!g_ptr_array_find_with_equal_func(keys, key, g_str_equal, NULL))
                g_ptr_array_add(keys, g_steal_pointer(&key));
        }
    }
    return keys;
}

void sb_chart_add(sb_sheet *out, const sb_section *chart, const GArray *rows)
{
    if (g_strcmp0(sb_section_get(chart, "x"), "option.*") != 0) {
        add_panels(out, chart, rows, NULL);
        return;
    }
    g_autoptr(GPtrArray) keys = option_keys(rows);
    for (guint i = 0; i < keys->len; i++)
        add_panels(out, chart, rows, keys->pdata[i]);
}

sb_status sb_picture_make(const sb_figure *figure, const sb_results *results, const char *family,
                          const char *folder, sb_picture *picture, sb_error *err)
{
    g_autoptr(sb_sheet) out = sb_sheet_new();
    if (figure->fill != NULL)
        figure->fill(figure, results, out);
    for (guint i = 0; figure->fill == NULL && i < figure->charts->len; i++) {
        const sb_section *chart = figure->charts->pdata[i];
        g_autoptr(GArray) rows = sb_query_rows(results, &chart->query);
        sb_chart_add(out, chart, rows);
    }
    g_autofree char *script = g_build_filename(figure->folder, "plot.gp", NULL);
    g_autofree char *name = g_strconcat(figure->name, family != NULL ? "-" : "", family, NULL);
    return sb_sheet_draw(out, script, folder, name, picture, err);
}
