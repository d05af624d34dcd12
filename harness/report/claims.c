#include "report/claims.h"

#include "base/text.h"

#include "report/summary.h"

#include <math.h>

const char *sb_ruling_name(sb_ruling ruling)
{
    static const char *const names[] = {"measured", "reproduced", "not testable on this machine",
                                        "not reproduced"};
    return names[ruling];
}

static bool within(const sb_section *check, double value)
{
    double least = sb_fact_number(sb_section_get(check, "least"));
    double most = sb_fact_number(sb_section_get(check, "most"));
    if (isnan(least) && isnan(most))
        return value > 0;
    return !isnan(value) && !(value < least) && !(value > most);
}

static double value_of(const sb_section *check, const sb_row *row)
{
    return sb_field_number(row, sb_section_get(check, "value"));
}

/* *shown becomes the row that gave the value, where one did. A case with no value, because it was
 * not right, spoils a minimum or a mean: leaving it out would flatter the rest. */
static double combine(const sb_section *check, const GArray *rows, const sb_row **shown)
{
    const char *way = sb_section_get(check, "combine");
    if (g_strcmp0(way, "distinct") == 0) {
        g_autofree char *pattern = g_strconcat("{", sb_section_get(check, "value"), "}", NULL);
        g_autoptr(GArray) right = g_array_new(FALSE, FALSE, sizeof(sb_row));
        for (guint i = 0; i < rows->len; i++)
            if (sb_result_ranked(sb_rows_at(rows, i)->result))
                g_array_append_vals(right, sb_rows_at(rows, i), 1);
        g_autoptr(GPtrArray) distinct = sb_rows_group(right, pattern);
        return right->len > 0 ? distinct->len : (double)NAN;
    }
    bool mean = g_strcmp0(way, "geomean") == 0;
    bool least = g_strcmp0(way, "min") == 0;
    /* A saving is averaged as the share of the time that is left. */
    bool saving = strcmp(sb_section_get(check, "value"), "saving") == 0;
    double best = (double)NAN;
    double logs = 0;
    for (guint i = 0; i < rows->len; i++) {
        double value = value_of(check, sb_rows_at(rows, i));
        if (isnan(value) && (mean || least))
            return value;
        logs += log(saving ? 1 - value : value);
        if (!isnan(value) && !(least ? value >= best : value <= best)) {
            best = value;
            *shown = sb_rows_at(rows, i);
        }
    }
    if (!mean)
        return best;
    return saving ? 1 - exp(logs / rows->len) : exp(logs / rows->len);
}

static void add_item(GString *list, const char *item)
{
    g_string_append_printf(list, "%s%s", list->len > 0 ? ", " : "", item);
}

/* Returns whether the group bears the claim out. */
static bool judge_group(const sb_section *check, const GArray *rows, GString *measured)
{
    const sb_row *shown = sb_rows_at(rows, 0);
    double value = combine(check, rows, &shown);
    const char *pattern = sb_section_get(check, "item");
    g_autoptr(GString) items = g_string_new("");
    g_autoptr(GString) misses = g_string_new("");
    guint hits = 0;
    for (guint i = 0; i < rows->len; i++) {
        const sb_row *row = sb_rows_at(rows, i);
        g_autofree char *item = sb_fields_fill(row, pattern != NULL ? pattern : "{problem}", NULL);
        add_item(items, item);
        if (within(check, value_of(check, row)))
            hits++;
        else
            add_item(misses, item);
    }
    g_autoptr(GHashTable) extra = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    g_hash_table_insert(extra, (char *)"value", sb_format_number(value));
    g_hash_table_insert(extra, (char *)"value%", sb_format_percent(value));
    g_hash_table_insert(extra, (char *)"count", sb_format_number(rows->len));
    g_hash_table_insert(extra, (char *)"hits", sb_format_number(hits));
    g_hash_table_insert(extra, (char *)"items", g_strdup(items->str));
    g_hash_table_insert(extra, (char *)"misses", g_strdup(misses->len > 0 ? misses->str : "none"));
    g_autofree char *line = sb_fields_fill(shown,
                                           isnan(value) ? "{where}: no right answer for {misses}."
                                                        : sb_section_get(check, "says"),
                                           extra);
    g_string_append_printf(measured, "%s%s", measured->len > 0 ? "\n" : "", line);
    return within(check, value);
}

/* A claim is reproduced if one group bears it out, and is not testable if there is no group. */
static sb_ruling judge_check(const sb_section *check, const sb_results *results, GString *measured)
{
    g_autoptr(GArray) all = sb_query_rows(results, &check->query);
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(sb_row));
    for (guint i = 0; i < all->len; i++) {
        const sb_row *row = sb_rows_at(all, i);
        if (check->query.baseline == NULL || !sb_row_lacks_baseline(row))
            g_array_append_vals(rows, row, 1);
    }
    const char *per = sb_section_get(check, "per");
    g_autoptr(GPtrArray) groups = sb_rows_group(rows, per != NULL ? per : "{where}");
    bool borne_out = false;
    for (guint i = 0; i < groups->len; i++)
        borne_out |= judge_group(check, groups->pdata[i], measured);
    if (sb_section_get(check, "claim") == NULL)
        return SB_MEASURED;
    if (groups->len > 0)
        return borne_out ? SB_REPRODUCED : SB_NOT_REPRODUCED;
    const char *otherwise = sb_section_get(check, "otherwise");
    g_string_append(measured, otherwise != NULL ? otherwise : "No case for it ran.");
    return SB_NOT_TESTABLE;
}

sb_ruling sb_figure_judge(const sb_figure *figure, const sb_results *results, GString *measured)
{
    sb_ruling worst = SB_MEASURED;
    for (guint i = 0; i < figure->checks->len; i++) {
        g_autoptr(GString) lines = g_string_new("");
        sb_ruling ruling = judge_check(figure->checks->pdata[i], results, lines);
        if (measured != NULL && lines->len > 0)
            g_string_append_printf(measured, "%s\n", lines->str);
        worst = MAX(worst, ruling);
    }
    return worst;
}

static sb_tone tone_of(sb_ruling ruling)
{
    return ruling == SB_REPRODUCED ? SB_GOOD : ruling == SB_NOT_REPRODUCED ? SB_BAD : SB_PLAIN;
}

static void add_checks(sb_page *page, const sb_figure *figure, const sb_results *results)
{
    sb_page_table(page, (const char *[]){"Test", "Measured here", "Verdict", NULL});
    for (guint i = 0; i < figure->checks->len; i++) {
        const sb_section *check = figure->checks->pdata[i];
        g_autoptr(GString) measured = g_string_new("");
        sb_ruling ruling = judge_check(check, results, measured);
        if (measured->len == 0)
            continue;
        const char *claim = sb_section_get(check, "claim");
        sb_page_cell(page, SB_PLAIN, "%s", claim != NULL ? claim : check->name);
        sb_page_cell(page, SB_PLAIN, "%s", measured->str);
        sb_page_cell(page, claim != NULL ? tone_of(ruling) : SB_FAINT, "%s",
                     claim != NULL ? sb_ruling_name(ruling) : "not part of the verdict");
    }
    sb_page_table_end(page);
}

static void add_devices(sb_page *page, const sb_results *results)
{
    g_autoptr(GArray) rows = sb_query_rows(results, &(sb_query){0});
    g_autoptr(GPtrArray) devices = sb_rows_group(rows, "{machine}\n{device}");
    g_autoptr(GString) text = g_string_new("");
    for (guint i = 0; i < devices->len; i++) {
        g_autoptr(GPtrArray) backends = sb_rows_group(devices->pdata[i], "{backend}");
        g_autoptr(GString) names = g_string_new("");
        for (guint j = 0; j < backends->len; j++)
            add_item(names, sb_rows_at(backends->pdata[j], 0)->result->backend);
        const sb_result *first = sb_rows_at(devices->pdata[i], 0)->result;
        g_string_append_printf(text, "%s%s (%s) in %s", i > 0 ? "; " : "", first->device,
                               names->str, first->run->label);
    }
    sb_page_text(page, SB_PLAIN, "Measured on:", "%s.", devices->len > 0 ? text->str : "nothing");
}

static void add_note(sb_page *page, const sb_figure *figure, const char *lead, const char *key)
{
    if (sb_figure_get(figure, key) != NULL)
        sb_page_text(page, SB_PLAIN, lead, "%s", sb_figure_get(figure, key));
}

static sb_status add_figure(sb_page *page, const sb_figure *figure, const sb_results *results,
                            sb_error *err)
{
    sb_ruling ruling = sb_figure_judge(figure, results, NULL);
    sb_page_heading(page, 2, figure->name);
    add_note(page, figure, "Claim:", "claim");
    add_note(page, figure, "Source:", "citation");
    sb_page_text(page, tone_of(ruling), "Verdict:", "%s.", sb_ruling_name(ruling));
    SB_TRY(sb_page_picture(page, figure, results, NULL, err));
    if (figure->checks->len > 0)
        add_checks(page, figure, results);
    add_devices(page, results);
    add_note(page, figure, "Our reconstruction:", "reconstruction");
    return SB_OK;
}

static void free_results(void *results)
{
    sb_results_free(results);
}

/* Appends the figure's runs to `loaded`, and their folders to `every`. */
static sb_status load_runs(const sb_figure *figure, const GPtrArray *sources, GPtrArray *loaded,
                           GPtrArray *every, sb_error *err)
{
    guint first = every->len;
    for (guint i = 0; i < sources->len; i++) {
        g_autofree char *folder = g_build_filename(sources->pdata[i], figure->name, NULL);
        g_autofree char *file = g_build_filename(folder, "results.csv", NULL);
        if (g_file_test(file, G_FILE_TEST_EXISTS))
            g_ptr_array_add(every, g_steal_pointer(&folder));
    }
    sb_results *results = NULL;
    if (every->len > first)
        SB_TRY(sb_results_read((const char *const *)every->pdata + first, &results, err));
    else
        sb_notice("%s has no run, and is left out", figure->name);
    g_ptr_array_add(loaded, results);
    return SB_OK;
}

static void add_verdicts(sb_page *page, const GPtrArray *figures, const GPtrArray *loaded)
{
    sb_page_table(page, (const char *[]){"Figure", "Shows", "Verdict", NULL});
    for (guint i = 0; i < figures->len; i++) {
        const sb_figure *figure = figures->pdata[i];
        if (loaded->pdata[i] == NULL)
            continue;
        g_autoptr(GString) measured = g_string_new("\n");
        sb_ruling ruling = sb_figure_judge(figure, loaded->pdata[i], measured);
        sb_page_cell(page, SB_PLAIN, "%s", figure->name);
        sb_page_cell(page, SB_PLAIN, "%s", sb_figure_get(figure, "title"));
        sb_page_cell(page, tone_of(ruling), "%s", sb_ruling_name(ruling));
        g_string_replace(g_string_truncate(measured, measured->len - 1), "\n", "\n    ", 0);
        printf("%s: %s%s\n", figure->name, sb_ruling_name(ruling), measured->str);
    }
    sb_page_table_end(page);
    sb_page_text(page, SB_FAINT, NULL,
                 "Verdicts are computed from the data, and a CPU never stands in for a GPU. A time "
                 "is shown only for a case that passed, or that made no false claim and solved at "
                 "least %g%% of its items. Times leave out transfers unless they say otherwise.",
                 100 * SB_LEAST_SOLVED);
}

sb_status sb_claims_write(const GPtrArray *figures, const GPtrArray *sources, const char *folder,
                          sb_error *err)
{
    g_autoptr(GPtrArray) loaded = g_ptr_array_new_with_free_func(free_results);
    g_autoptr(GPtrArray) every = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    for (guint i = 0; i < figures->len; i++)
        SB_TRY(load_runs(figures->pdata[i], sources, loaded, every, err));
    if (every->len == 0)
        return sb_fail(err, SB_ERR_INPUT, "%s has no run of these figures",
                       (const char *)sources->pdata[0]);
    g_autoptr(sb_results) all = NULL;
    SB_TRY(sb_results_read((const char *const *)every->pdata, &all, err));
    /* Figures may well share a case. That does not make their machines different ones. */
    for (guint i = 0; i < all->runs->len; i++)
        ((sb_run *)all->runs->pdata[i])->label = ((sb_run *)all->runs->pdata[i])->machine;

    g_autoptr(sb_page) page = NULL;
    SB_TRY(sb_page_begin(folder, "The papers' figures, measured by solvebench", &page, err));
    sb_summary_failures(page, all);
    add_verdicts(page, figures, loaded);
    for (guint i = 0; i < figures->len; i++)
        if (loaded->pdata[i] != NULL)
            SB_TRY(add_figure(page, figures->pdata[i], loaded->pdata[i], err));
    sb_summary_machines(page, all);
    return sb_page_end(page, err);
}
