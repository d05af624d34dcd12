#include "report/history.h"

#include "base/statistics.h"
#include "base/text.h"
#include "report/changes.h"
#include "report/compare.h"

#include <math.h>

enum { RUNS_THAT_SHOW_NOISE = 8 };

static int by_start(const void *a, const void *b)
{
    const sb_run *first = *(sb_run *const *)a;
    const sb_run *second = *(sb_run *const *)b;
    int order = g_strcmp0(sb_run_fact(first, "started"), sb_run_fact(second, "started"));
    return order != 0 ? order : strcmp(first->folder, second->folder);
}

void sb_history_sort(sb_results *results)
{
    g_ptr_array_sort(results->runs, by_start);
    g_ptr_array_set_size(results->cases, 0);
    for (guint i = 0; i < results->runs->len; i++)
        g_ptr_array_extend(results->cases, ((sb_run *)results->runs->pdata[i])->cases, NULL, NULL);
}

/* One case on one machine. */
typedef struct track {
    GArray *rows;
    double *levels_s; /* For each row; a failed one has the level before it, or else the first. */
    double noise;
    bool changed;
} track;

static void clear_track(void *memory)
{
    g_array_unref(((track *)memory)->rows);
    g_free(((track *)memory)->levels_s);
}

static const sb_result *result_at(const track *line, guint index)
{
    return sb_rows_at(line->rows, index)->result;
}

static GArray *tracks_of(const sb_results *results)
{
    GArray *tracks = g_array_new(FALSE, FALSE, sizeof(track));
    g_array_set_clear_func(tracks, clear_track);
    g_autoptr(GHashTable) by_case = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) rows = sb_query_rows(results, &(sb_query){.cases = "simulated=0"});
    for (guint i = 0; i < rows->len; i++) {
        const sb_result *result = sb_rows_at(rows, i)->result;
        char *key = g_strjoin("\n", result->run->machine, result->name, NULL);
        track line = {.rows = sb_rows_file(by_case, key, sb_rows_at(rows, i))};
        if (line.rows->len == 1)
            g_array_append_val(tracks, line);
    }
    return tracks;
}

unsigned sb_history_length(const sb_results *results)
{
    g_autoptr(GArray) tracks = tracks_of(results);
    unsigned most = 0;
    for (guint i = 0; i < tracks->len; i++)
        most = MAX(most, g_array_index(tracks, track, i).rows->len);
    return most;
}

static GArray *logs_of(const track *line)
{
    GArray *logs = g_array_new(FALSE, FALSE, sizeof(double));
    for (guint i = 0; i < line->rows->len; i++) {
        double value = log(result_at(line, i)->time_s);
        if (sb_result_trusted(result_at(line, i)))
            g_array_append_val(logs, value);
    }
    return logs;
}

static double median_of(const GArray *values)
{
    return sb_summarise((const double *)(const void *)values->data, values->len).median;
}

/* Between runs; and with too few runs to tell, at least what one run's interval shows. */
static double own_noise(const track *line)
{
    g_autoptr(GArray) logs = logs_of(line);
    const double between = sb_changes_noise((const double *)(const void *)logs->data, logs->len);
    if (logs->len >= RUNS_THAT_SHOW_NOISE)
        return between;
    g_autoptr(GArray) within = g_array_new(FALSE, FALSE, sizeof(double));
    for (guint i = 0; i < line->rows->len; i++) {
        double deviation = log(result_at(line, i)->time_hi_s / result_at(line, i)->time_lo_s) / 4;
        if (isfinite(deviation))
            g_array_append_val(within, deviation);
    }
    return fmax(0, fmax(between, median_of(within)));
}

static bool status_changed(const track *line, guint index)
{
    const sb_result *before = result_at(line, index - 1), *after = result_at(line, index);
    return sb_result_trusted(before) != sb_result_trusted(after) ||
           sb_outcome_fails(before->outcome) != sb_outcome_fails(after->outcome);
}

static bool level_changed(const track *line, guint index)
{
    return fabs(line->levels_s[index] - line->levels_s[index - 1]) > 0;
}

static void find_levels(track *line, double noise)
{
    g_autoptr(GArray) logs = logs_of(line);
    g_autofree double *levels = g_new(double, logs->len + 1);
    levels[0] = (double)NAN;
    sb_changes_levels((const double *)(const void *)logs->data, logs->len, noise,
                      log1p(SB_DEFAULT_THRESHOLD), levels);
    line->levels_s = g_new(double, line->rows->len);
    for (guint i = 0, right = 0; i < line->rows->len; i++) {
        right += sb_result_trusted(result_at(line, i));
        line->levels_s[i] = exp(levels[MAX(right, 1) - 1]);
        line->changed |= i > 0 && (status_changed(line, i) || level_changed(line, i));
    }
}

/* A few runs of one case can agree by luck, so no case is taken to be quieter than the median one.
 */
static GArray *judged_tracks(const sb_results *results)
{
    GArray *tracks = tracks_of(results);
    g_autoptr(GArray) noises = g_array_new(FALSE, FALSE, sizeof(double));
    for (guint i = 0; i < tracks->len; i++) {
        track *line = &g_array_index(tracks, track, i);
        line->noise = own_noise(line);
        g_array_append_val(noises, line->noise);
    }
    const double usual = median_of(noises);
    for (guint i = 0; i < tracks->len; i++) {
        track *line = &g_array_index(tracks, track, i);
        find_levels(line, fmax(line->noise, usual));
    }
    return tracks;
}

/* The picture. */

typedef struct panel {
    char *title;
    GPtrArray *tracks;
    bool changed;
} panel;

static void free_panel(void *memory)
{
    g_free(((panel *)memory)->title);
    g_ptr_array_unref(((panel *)memory)->tracks);
    g_free(memory);
}

static int changed_first(const void *a, const void *b)
{
    return (*(panel *const *)b)->changed - (*(panel *const *)a)->changed;
}

static GPtrArray *panels_of(GArray *tracks)
{
    GPtrArray *panels = g_ptr_array_new_with_free_func(free_panel);
    g_autoptr(GHashTable) by_title = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < tracks->len; i++) {
        track *line = &g_array_index(tracks, track, i);
        if (line->rows->len < 2 || isnan(line->levels_s[0]))
            continue;
        const sb_row *row = sb_rows_at(line->rows, 0);
        g_autofree char *work =
            sb_fields_fill(row, "{problem} {workload}, size {size}, {precision}", NULL);
        g_autofree char *title = g_strconcat(work, " on ", row->result->run->machine, NULL);
        panel *shared = g_hash_table_lookup(by_title, title);
        if (shared == NULL) {
            shared = g_new(panel, 1);
            *shared = (panel){.title = g_steal_pointer(&title), .tracks = g_ptr_array_new()};
            g_ptr_array_add(panels, shared);
            g_hash_table_insert(by_title, shared->title, shared);
        }
        g_ptr_array_add(shared->tracks, line);
        shared->changed |= line->changed;
    }
    g_ptr_array_sort(panels, changed_first);
    return panels;
}

static char *date_of(const sb_run *run)
{
    const char *started = sb_run_fact(run, "started");
    return started != NULL ? g_strndup(started, strcspn(started, "T"))
                           : g_path_get_basename(run->folder);
}

/* Gives each run that has a case of the panel its place on the x axis, and returns their dates. */
static GPtrArray *place_runs(const panel *shared, const sb_results *results, GHashTable *places)
{
    for (guint i = 0; i < shared->tracks->len; i++) {
        const track *line = shared->tracks->pdata[i];
        for (guint j = 0; j < line->rows->len; j++)
            g_hash_table_add(places, (void *)result_at(line, j)->run);
    }
    GPtrArray *dates = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < results->runs->len; i++) {
        if (!g_hash_table_contains(places, results->runs->pdata[i]))
            continue;
        g_ptr_array_add(dates, date_of(results->runs->pdata[i]));
        g_hash_table_insert(places, results->runs->pdata[i], GUINT_TO_POINTER(dates->len));
    }
    return dates;
}

/* A point's lo and hi are the level before it and its own, which differ at a change. */
static void add_track(sb_sheet *out, const track *line, GHashTable *places)
{
    g_autoptr(GArray) points = g_array_new(FALSE, FALSE, sizeof(sb_point));
    for (guint i = 0; i < line->rows->len; i++) {
        const sb_result *result = result_at(line, i);
        sb_point at = {GPOINTER_TO_UINT(g_hash_table_lookup(places, result->run)),
                       sb_result_trusted(result) ? result->time_s : line->levels_s[i],
                       line->levels_s[MAX(i, 1) - 1], line->levels_s[i], result};
        g_array_append_val(points, at);
    }
    const sb_row *row = sb_rows_at(line->rows, 0);
    g_autofree char *label = sb_fields_fill(row, "{backend} {tuning}, {method} {if_bound}", NULL);
    sb_sheet_curve(out, label, row, points);
}

void sb_history_fill(const sb_figure *figure, const sb_results *results, sb_sheet *out)
{
    (void)figure;
    g_autoptr(GArray) tracks = judged_tracks(results);
    g_autoptr(GPtrArray) panels = panels_of(tracks);
    for (guint i = 0; i < panels->len; i++) {
        const panel *shared = panels->pdata[i];
        g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
        g_autoptr(GPtrArray) dates = place_runs(shared, results, places);
        if (!sb_sheet_panel(out, "history", shared->title, dates))
            return;
        for (guint j = 0; j < shared->tracks->len; j++)
            add_track(out, shared->tracks->pdata[j], places);
    }
}

/* The table. */

static void place_cells(sb_page *page, const track *line, guint index, unsigned *changes)
{
    const sb_run *run = result_at(line, index)->run;
    const char *commit = sb_run_fact(run, "commit");
    g_autofree char *date = date_of(run);
    if ((*changes)++ == 0)
        sb_page_table(page, (const char *[]){"Machine", "Case", "From", "Commit", "Before", "After",
                                             "Change", NULL});
    sb_page_cell(page, SB_PLAIN, "%s", run->machine);
    sb_page_fields(page, SB_PLAIN, sb_rows_at(line->rows, index), "{case} {if_loose}");
    sb_page_cell(page, SB_PLAIN, "%s\n%s", date, run->folder);
    sb_page_cell(page, SB_PLAIN, "%s", commit != NULL ? commit : "");
}

static void status_cells(sb_page *page, const sb_result *before, const sb_result *after)
{
    bool better = sb_result_trusted(after) || sb_outcome_fails(before->outcome);
    sb_page_cell(page, SB_PLAIN, "%s", sb_outcome_name(before->outcome));
    sb_page_cell(page, SB_PLAIN, "%s", sb_outcome_name(after->outcome));
    sb_page_cell(page, better ? SB_GOOD : SB_BAD, "%s", better ? "recovered" : "no longer right");
}

static void level_cells(sb_page *page, const track *line, guint index)
{
    const double ratio = line->levels_s[index] / line->levels_s[index - 1];
    g_autofree char *before = sb_format_seconds(line->levels_s[index - 1]);
    g_autofree char *after = sb_format_seconds(line->levels_s[index]);
    sb_page_cell(page, SB_NUMBER, "%s", before);
    sb_page_cell(page, SB_NUMBER, "%s", after);
    sb_page_cell(page, ratio > 1 ? SB_BAD : SB_GOOD, "%+.0f%%%s", 100 * (ratio - 1),
                 index + 1 == line->rows->len ? ", in the last run alone" : "");
}

void sb_history_rows(sb_page *page, const sb_results *results, unsigned *changes)
{
    g_autoptr(GArray) tracks = judged_tracks(results);
    for (guint i = 0; i < tracks->len; i++) {
        const track *line = &g_array_index(tracks, track, i);
        for (guint j = 1; j < line->rows->len; j++) {
            if (status_changed(line, j)) {
                place_cells(page, line, j, changes);
                status_cells(page, result_at(line, j - 1), result_at(line, j));
            }
            if (level_changed(line, j)) {
                place_cells(page, line, j, changes);
                level_cells(page, line, j);
            }
        }
    }
}
