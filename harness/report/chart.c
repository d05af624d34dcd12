#include "report/chart.h"

#include "base/paths.h"
#include "base/text.h"
#include "report/page.h"

#include <math.h>

enum { LONGEST_LABEL = 60 };

/* The two generated files, as they grow. plots/style/style.gp describes them. */
typedef struct sheet {
    GString *labels, *data;
    guint panels, curves, ticks;
    GHashTable *variants; /* A series keeps its marker in every panel of a chart. */
    bool cut;
} sheet;

/* gnuplot runs what is in backticks and expands @macros, so these go in as octal escapes. */
static void set_text(sheet *out, const char *array, guint index, const char *text)
{
    g_string_append_printf(out->labels, "%s[%u] = \"", array, index);
    for (; *text != '\0'; text++) {
        if (strchr("\"'`\\@#$", *text) != NULL)
            g_string_append_printf(out->labels, "\\%04o", (unsigned)*text);
        else
            g_string_append_c(out->labels, g_ascii_iscntrl(*text) ? (char)' ' : *text);
    }
    g_string_append(out->labels, "\"\n");
}

static void set_number(sheet *out, const char *array, guint index, double value)
{
    g_string_append_printf(out->labels, "%s[%u] = %.9g\n", array, index, value);
}

/* Sets a label, shortened in its middle, and returns its length in characters. */
static long set_label(sheet *out, const char *array, guint index, const char *text)
{
    long length = g_utf8_strlen(text, -1);
    g_autofree char *head = g_utf8_substring(text, 0, MIN(length, LONGEST_LABEL / 2));
    const char *tail = g_utf8_offset_to_pointer(text, MAX(length - LONGEST_LABEL / 2, 0));
    g_autofree char *shorter = g_strconcat(head, "…", tail, NULL);
    set_text(out, array, index, length > LONGEST_LABEL ? shorter : text);
    return MIN(length, LONGEST_LABEL + 1);
}

static char *fill(const sb_section *chart, const char *key, const sb_row *row)
{
    return sb_fields_fill(row, sb_section_get(chart, key), NULL);
}

static double number(const sb_section *chart, const char *key, const sb_row *row)
{
    const char *field = sb_section_get(chart, key);
    return field != NULL ? sb_field_number(row, field) : (double)NAN;
}

static GPtrArray *split(sheet *out, const GArray *rows, const char *pattern, guint most)
{
    GPtrArray *groups = sb_rows_group(rows, pattern);
    out->cut = out->cut || groups->len > most;
    g_ptr_array_set_size(groups, (int)MIN(groups->len, most));
    return groups;
}

/* How many series of this backend came before this one. */
static guint variant_of(sheet *out, const char *backend, const char *series)
{
    GPtrArray *known = g_hash_table_lookup(out->variants, backend);
    guint index = 0;
    if (known == NULL) {
        known = g_ptr_array_new_with_free_func(g_free);
        g_hash_table_insert(out->variants, (char *)backend, known);
    }
    if (g_ptr_array_find_with_equal_func(known, series, g_str_equal, &index))
        return index;
    g_ptr_array_add(known, g_strdup(series));
    return known->len - 1;
}

typedef struct point {
    double x, y, lo, hi;
    const sb_result *result;
} point;

static int by_x(const void *a, const void *b)
{
    double first = ((const point *)a)->x;
    double second = ((const point *)b)->x;
    return (first > second) - (first < second);
}

/* The range of an axis; `low` is the least value above zero, for a logarithmic one. */
typedef struct span {
    double min, low, max;
} span;

static void widen(span *range, double value)
{
    if (!isfinite(value))
        return;
    range->min = fmin(range->min, value);
    range->max = fmax(range->max, value);
    range->low = value > 0 ? fmin(range->low, value) : range->low;
}

typedef struct panel {
    const sb_section *chart;
    GPtrArray *categories; /* Their names. */
    span x, y;
} panel;

/* One point for each category: where cases share one, the fastest stands for them. */
static GArray *points_of(const panel *in, const GArray *rows)
{
    const char *category = sb_section_get(in->chart, "category");
    g_autoptr(GPtrArray) groups = sb_rows_group(rows, category ? category : "{machine}\n{case}");
    GArray *points = g_array_new(FALSE, FALSE, sizeof(point));
    for (guint i = 0; i < groups->len; i++) {
        sb_row best = *sb_rows_fastest(groups->pdata[i]);
        point at = {number(in->chart, "x", &best), number(in->chart, "y", &best),
                    number(in->chart, "lo", &best), number(in->chart, "hi", &best), best.result};
        g_autofree char *name = fill(in->chart, "category", &best);
        guint index = 0;
        if (category && g_ptr_array_find_with_equal_func(in->categories, name, g_str_equal, &index))
            at.x = index + 1;
        if (!isnan(at.x))
            g_array_append_val(points, at);
    }
    g_array_sort(points, by_x);
    return points;
}

/* Returns the length of its label. */
static long add_curve(sheet *out, panel *in, const GArray *rows)
{
    g_autoptr(GArray) points = points_of(in, rows);
    if (points->len == 0)
        return 0;
    const sb_row *first = sb_rows_at(rows, 0);
    g_autofree char *label = fill(in->chart, "series", first);
    guint curve = ++out->curves;
    set_text(out, "Backend", curve, first->result->backend);
    set_number(out, "Variant", curve, variant_of(out, first->result->backend, label));
    guint trusted = 0;
    for (guint i = 0; i < points->len; i++) {
        const point *at = &g_array_index(points, point, i);
        g_autofree char *name = g_strdelimit(g_strdup(at->result->name), "\r\n", ' ');
        g_string_append_printf(out->data, "%.9g %.6g %.6g %.6g %d # %s\n", at->x, at->y,
                               isfinite(at->lo) ? at->lo : at->y, isfinite(at->hi) ? at->hi : at->y,
                               sb_result_trusted(at->result), name);
        trusted += sb_result_trusted(at->result);
        widen(&in->x, at->x);
        widen(&in->y, at->y);
        widen(&in->y, at->lo);
        widen(&in->y, at->hi);
    }
    g_string_append(out->data, "\n\n");
    set_number(out, "Trusted", curve, trusted);
    return set_label(out, "Label", curve, label);
}

static void set_span(sheet *out, char axis, span range)
{
    g_string_append_printf(out->labels, "%cmin[%u] = %.9e; %clow[%u] = %.9e; %cmax[%u] = %.9e\n",
                           axis, out->panels, range.min, axis, out->panels,
                           isfinite(range.low) ? range.low : 1, axis, out->panels, range.max);
}

static void add_panel(sheet *out, const sb_section *chart, const GArray *rows)
{
    const char *category = sb_section_get(chart, "category");
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) groups = split(out, rows, category, SB_CHART_CATEGORIES);
    g_autofree char *title = fill(chart, "panel", sb_rows_at(rows, 0));
    guint index = ++out->panels;
    g_string_append_c(out->labels, '\n');
    set_text(out, "Chart", index, chart->name);
    set_text(out, "Title", index, title);
    set_number(out, "TickBase", index, out->ticks);
    long widest = 0;
    for (guint i = 0; category != NULL && i < groups->len; i++) {
        g_ptr_array_add(names, fill(chart, "category", sb_rows_at(groups->pdata[i], 0)));
        long length = set_label(out, "Tick", ++out->ticks, names->pdata[i]);
        widest = MAX(widest, length);
    }
    set_number(out, "Ticks", index, names->len);
    set_number(out, "TickWidth", index, (double)widest);

    const span none = {(double)INFINITY, (double)INFINITY, -(double)INFINITY};
    panel in = {chart, names, none, none};
    g_autoptr(GPtrArray) series =
        split(out, rows, sb_section_get(chart, "series"), SB_CHART_SERIES);
    set_number(out, "First", index, out->curves + 1);
    widest = 0;
    for (guint i = 0; i < series->len; i++) {
        long length = add_curve(out, &in, series->pdata[i]);
        widest = MAX(widest, length);
    }
    set_number(out, "Last", index, out->curves);
    set_number(out, "LabelWidth", index, (double)widest);
    set_span(out, 'X', in.x);
    set_span(out, 'Y', in.y);
}

/* Whether some series has as many different x, or categories, as the chart asks for. */
static bool worth_drawing(const sb_section *chart, const GArray *rows)
{
    double least = sb_fact_number(sb_section_get(chart, "least_x"));
    const char *category = sb_section_get(chart, "category");
    g_autofree char *x =
        category ? g_strdup(category) : g_strconcat("{", sb_section_get(chart, "x"), "}", NULL);
    g_autoptr(GPtrArray) series = sb_rows_group(rows, sb_section_get(chart, "series"));
    for (guint i = 0; i < series->len; i++) {
        g_autoptr(GPtrArray) distinct = sb_rows_group(series->pdata[i], x);
        if (!(distinct->len < least))
            return true;
    }
    return false;
}

static void add_chart(sheet *out, const sb_section *chart, const sb_results *results)
{
    g_autoptr(GArray) all = sb_query_rows(results, &chart->query);
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(sb_row));
    for (guint i = 0; i < all->len; i++) {
        const sb_row *row = sb_rows_at(all, i);
        if (isfinite(number(chart, "y", row)) &&
            (sb_section_get(chart, "x") == NULL || isfinite(number(chart, "x", row))))
            g_array_append_vals(rows, row, 1);
    }
    g_hash_table_remove_all(out->variants);
    g_autoptr(GPtrArray) panels = sb_rows_group(rows, sb_section_get(chart, "panel"));
    for (guint i = 0; i < panels->len; i++) {
        if (!worth_drawing(chart, panels->pdata[i]))
            continue;
        if (out->panels < SB_CHART_PANELS)
            add_panel(out, chart, panels->pdata[i]);
        else
            out->cut = true;
    }
}

static void declare_arrays(sheet *out, const char *name)
{
    g_autoptr(GString) head = g_string_new("# What style.gp describes. Written by solvebench.\n");
    g_string_append_printf(head, "name = '%s'\npanels = %u\n", name, out->panels);
    const struct {
        const char *arrays;
        guint length;
    } kinds[] = {{"Chart Title First Last LabelWidth TickBase Ticks TickWidth Xmin Xlow Xmax Ymin "
                  "Ylow Ymax",
                  out->panels},
                 {"Label Backend Variant Trusted", out->curves},
                 {"Tick", MAX(out->ticks, 1)}};
    for (size_t i = 0; i < SB_COUNT(kinds); i++) {
        g_auto(GStrv) arrays = g_strsplit(kinds[i].arrays, " ", -1);
        for (size_t j = 0; arrays[j] != NULL; j++)
            g_string_append_printf(head, "array %s[%u]\n", arrays[j], kinds[i].length);
    }
    g_string_prepend(out->labels, head->str);
}

static sb_status copy_script(const char *path, const char *head, const char *folder,
                             const char *name, sb_error *err)
{
    g_autofree char *script = NULL;
    g_autoptr(GError) error = NULL;
    if (!g_file_get_contents(path, &script, NULL, &error))
        return sb_fail(err, SB_ERR_INPUT, "%s", error->message);
    g_autofree char *whole = g_strconcat(head, script, NULL);
    return sb_page_file(folder, name, ".gp", whole, err);
}

static sb_status write_scripts(const sb_figure *figure, const char *folder, const char *name,
                               sb_error *err)
{
    g_autofree char *style = sb_data_path("plots/style");
    g_autoptr(GPtrArray) shared = sb_folder_list(style, ".gp");
    for (guint i = 0; i < shared->len; i++) {
        g_autofree char *stem = sb_path_stem(shared->pdata[i]);
        SB_TRY(copy_script(shared->pdata[i], "", folder, stem, err));
    }
    g_autofree char *path = g_build_filename(figure->folder, "plot.gp", NULL);
    g_autofree char *head = g_strdup_printf(
        "# To draw again, in this folder: gnuplot -e \"format='svg'\" %s.gp (or png, or pdf)\n"
        "load '%s.labels.gp'\nload 'style.gp'\n\n",
        name, name);
    return copy_script(path, head, folder, name, err);
}

static sb_status run_gnuplot(const char *folder, const char *name, const char *format,
                             sb_error *err)
{
    g_autofree char *setting = g_strdup_printf("format='%s'", format);
    g_autofree char *script = g_strdup_printf("./%s.gp", name);
    const char *argv[] = {"gnuplot", "--default-settings", "-e", setting, script, NULL};
    g_autofree char *complaint = NULL;
    g_autoptr(GError) error = NULL;
    int status = 0;
    if (!g_spawn_sync(folder, (char **)argv, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL,
                      NULL, NULL, NULL, &complaint, &status, &error))
        return sb_fail(err, SB_ERR_FAILED, "%s", error->message);
    if (g_spawn_check_wait_status(status, &error))
        return SB_OK;
    /* Warnings come first, and the cause last. */
    const char *last = strrchr(g_strstrip(complaint), '\n');
    return sb_fail(err, SB_ERR_FAILED, "gnuplot could not draw %s/%s.gp: %s", folder, name,
                   last != NULL         ? last + 1
                   : *complaint != '\0' ? complaint
                                        : error->message);
}

bool sb_picture_drawable(void)
{
    g_autofree char *path = g_find_program_in_path("gnuplot");
    return path != NULL;
}

static void free_variants(void *variants)
{
    g_ptr_array_unref(variants);
}

sb_status sb_picture_make(const sb_figure *figure, const sb_results *results, const char *family,
                          const char *folder, sb_picture *picture, sb_error *err)
{
    g_autoptr(GPtrArray) cases = g_ptr_array_new();
    for (guint i = 0; i < results->cases->len; i++)
        if (family == NULL || strcmp(((sb_result *)results->cases->pdata[i])->family, family) == 0)
            g_ptr_array_add(cases, results->cases->pdata[i]);
    const sb_results chosen = {results->runs, cases, results->strings};

    g_autoptr(GString) labels = g_string_new("");
    g_autoptr(GString) data = g_string_new("# A block for each curve: x y lo hi trusted # case\n");
    g_autoptr(GHashTable) variants =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_variants);
    sheet out = {.labels = labels, .data = data, .variants = variants};
    for (guint i = 0; i < figure->charts->len; i++)
        add_chart(&out, figure->charts->pdata[i], &chosen);
    if (out.panels == 0)
        return SB_OK;

    char *name = g_strconcat(figure->name, family != NULL ? "-" : "", family, NULL);
    g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-", '_');
    *picture = (sb_picture){name, sb_picture_drawable(), out.cut};
    declare_arrays(&out, name);
    SB_TRY(sb_page_file(folder, name, ".labels.gp", labels->str, err));
    SB_TRY(sb_page_file(folder, name, ".dat", data->str, err));
    SB_TRY(write_scripts(figure, folder, name, err));
    if (!picture->drawn)
        return SB_OK;
    SB_TRY(run_gnuplot(folder, name, "svg", err));
    return run_gnuplot(folder, name, "png", err);
}

void sb_picture_clear(sb_picture *picture)
{
    g_clear_pointer(&picture->name, g_free);
}
