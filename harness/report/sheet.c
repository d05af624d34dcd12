#include "report/sheet.h"

#include "base/paths.h"
#include "base/text.h"
#include "report/page.h"

#include <math.h>

enum { LONGEST_LABEL = 72 };

/* The range of an axis; `low` is the least value above zero, for a logarithmic one. */
typedef struct span {
    double min, low, max;
} span;

struct sb_sheet {
    GString *labels, *data;
    guint panels, curves, ticks;
    const char *chart;
    GHashTable *variants; /* A series keeps its marker in every panel of a chart. */
    bool cut;
    /* Of the last panel. */
    bool open;
    guint first_curve;
    long label_width;
    span x, y;
};

static void free_variants(void *variants)
{
    g_ptr_array_unref(variants);
}

sb_sheet *sb_sheet_new(void)
{
    sb_sheet *out = g_new(sb_sheet, 1);
    *out =
        (sb_sheet){.labels = g_string_new(""),
                   .data = g_string_new("# A block for each curve: x y lo hi trusted # case\n"),
                   .variants = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_variants)};
    return out;
}

void sb_sheet_free(sb_sheet *out)
{
    if (out == NULL)
        return;
    g_string_free(out->labels, TRUE);
    g_string_free(out->data, TRUE);
    g_hash_table_unref(out->variants);
    g_free(out);
}

/* gnuplot runs what is in backticks and expands @macros, so these go in as octal escapes. */
static void set_text(sb_sheet *out, const char *array, guint index, const char *text)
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

static void set_number(sb_sheet *out, const char *array, guint index, double value)
{
    g_string_append_printf(out->labels, "%s[%u] = %.9g\n", array, index, value);
}

/* Sets a label, shortened in its middle, and returns its length in characters. */
static long set_label(sb_sheet *out, const char *array, guint index, const char *text)
{
    long length = g_utf8_strlen(text, -1);
    g_autofree char *head = g_utf8_substring(text, 0, MIN(length, LONGEST_LABEL / 2));
    const char *tail = g_utf8_offset_to_pointer(text, MAX(length - LONGEST_LABEL / 2, 0));
    g_autofree char *shorter = g_strconcat(head, "…", tail, NULL);
    set_text(out, array, index, length > LONGEST_LABEL ? shorter : text);
    return MIN(length, LONGEST_LABEL + 1);
}

/* How many series of this backend came before this one. */
static guint variant_of(sb_sheet *out, const char *backend, const char *series)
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

static void widen(span *range, double value)
{
    if (!isfinite(value))
        return;
    range->min = fmin(range->min, value);
    range->max = fmax(range->max, value);
    range->low = value > 0 ? fmin(range->low, value) : range->low;
}

static void set_span(sb_sheet *out, char axis, span range)
{
    g_string_append_printf(out->labels, "%cmin[%u] = %.9e; %clow[%u] = %.9e; %cmax[%u] = %.9e\n",
                           axis, out->panels, range.min, axis, out->panels,
                           isfinite(range.low) ? range.low : 1, axis, out->panels, range.max);
}

static void close_panel(sb_sheet *out)
{
    if (!out->open)
        return;
    set_number(out, "Last", out->panels, out->curves);
    set_number(out, "LabelWidth", out->panels, (double)out->label_width);
    set_span(out, 'X', out->x);
    set_span(out, 'Y', out->y);
    out->open = false;
}

bool sb_sheet_panel(sb_sheet *out, const char *chart, const char *title, const GPtrArray *ticks)
{
    close_panel(out);
    if (out->panels == SB_SHEET_PANELS) {
        out->cut = true;
        return false;
    }
    if (g_strcmp0(chart, out->chart) != 0)
        g_hash_table_remove_all(out->variants);
    out->chart = g_intern_string(chart);
    guint index = ++out->panels;
    guint count = ticks != NULL ? ticks->len : 0;
    g_string_append_c(out->labels, '\n');
    set_text(out, "Chart", index, chart);
    set_text(out, "Title", index, title);
    set_number(out, "TickBase", index, out->ticks);
    long widest = 0;
    for (guint i = 0; i < count; i++) {
        long length = set_label(out, "Tick", ++out->ticks, ticks->pdata[i]);
        widest = MAX(widest, length);
    }
    set_number(out, "Ticks", index, count);
    set_number(out, "TickWidth", index, (double)widest);
    set_number(out, "First", index, out->first_curve = out->curves + 1);
    out->x = out->y = (span){(double)INFINITY, (double)INFINITY, -(double)INFINITY};
    out->label_width = 0;
    out->open = true;
    return true;
}

void sb_sheet_curve(sb_sheet *out, const char *label, const sb_row *row, const GArray *points)
{
    if (out->curves + 1 - out->first_curve == SB_SHEET_CURVES) {
        out->cut = true;
        return;
    }
    guint curve = ++out->curves;
    set_text(out, "Backend", curve, row->result->backend);
    set_number(out, "Peer", curve, sb_field_number(row, "peer"));
    set_number(out, "Variant", curve, variant_of(out, row->result->backend, label));
    guint trusted = 0;
    for (guint i = 0; i < points->len; i++) {
        const sb_point *at = &g_array_index(points, sb_point, i);
        g_autofree char *name = g_strdelimit(g_strdup(at->result->name), "\r\n", ' ');
        g_string_append_printf(out->data, "%.9g %.6g %.6g %.6g %d # %s\n", at->x, at->y,
                               isfinite(at->lo) ? at->lo : at->y, isfinite(at->hi) ? at->hi : at->y,
                               sb_result_trusted(at->result), name);
        trusted += sb_result_trusted(at->result);
        widen(&out->x, at->x);
        widen(&out->y, at->y);
        widen(&out->y, at->lo);
        widen(&out->y, at->hi);
    }
    g_string_append(out->data, "\n\n");
    set_number(out, "Trusted", curve, trusted);
    long length = set_label(out, "Label", curve, label);
    out->label_width = MAX(out->label_width, length);
}

void sb_sheet_cut(sb_sheet *out)
{
    out->cut = true;
}

static int by_x(const void *a, const void *b)
{
    double first = ((const sb_point *)a)->x;
    double second = ((const sb_point *)b)->x;
    return (first > second) - (first < second);
}

void sb_points_sort(GArray *points)
{
    g_array_sort(points, by_x);
}

static void declare_arrays(sb_sheet *out, const char *name)
{
    g_autoptr(GString) head = g_string_new("# What style.gp describes. Written by solvebench.\n");
    g_string_append_printf(head, "name = '%s'\npanels = %u\n", name, out->panels);
    const struct {
        const char *arrays;
        guint length;
    } kinds[] = {{"Chart Title First Last LabelWidth TickBase Ticks TickWidth Xmin Xlow Xmax Ymin "
                  "Ylow Ymax",
                  out->panels},
                 {"Label Backend Peer Variant Trusted", out->curves},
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
    SB_TRY(sb_text_read(path, &script, err));
    g_autofree char *whole = g_strconcat(head, script, NULL);
    return sb_page_file(folder, name, ".gp", whole, err);
}

static sb_status write_scripts(const char *script, const char *folder, const char *name,
                               sb_error *err)
{
    g_autofree char *style = sb_data_path("plots/style");
    g_autoptr(GPtrArray) shared = sb_folder_list(style, ".gp");
    for (guint i = 0; i < shared->len; i++) {
        g_autofree char *stem = sb_path_stem(shared->pdata[i]);
        SB_TRY(copy_script(shared->pdata[i], "", folder, stem, err));
    }
    g_autofree char *head = g_strdup_printf(
        "# To draw again, in this folder: gnuplot -e \"format='svg'\" %s.gp (or png, or pdf)\n"
        "load '%s.labels.gp'\nload 'style.gp'\n\n",
        name, name);
    return copy_script(script, head, folder, name, err);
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

sb_status sb_sheet_draw(sb_sheet *out, const char *script, const char *folder, const char *wanted,
                        sb_picture *picture, sb_error *err)
{
    close_panel(out);
    if (out->panels == 0)
        return SB_OK;
    char *name = g_strcanon(g_strdup(wanted), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-", '_');
    *picture = (sb_picture){name, sb_picture_drawable(), out->cut};
    declare_arrays(out, name);
    SB_TRY(sb_page_file(folder, name, ".labels.gp", out->labels->str, err));
    SB_TRY(sb_page_file(folder, name, ".dat", out->data->str, err));
    SB_TRY(write_scripts(script, folder, name, err));
    if (!picture->drawn)
        return SB_OK;
    SB_TRY(run_gnuplot(folder, name, "svg", err));
    return run_gnuplot(folder, name, "png", err);
}

void sb_picture_clear(sb_picture *picture)
{
    g_clear_pointer(&picture->name, g_free);
}
