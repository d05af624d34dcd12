#include "report/speedups.h"

#include "base/text.h"

#include <math.h>

/* Against every peer; where a family has none, against the CPU backend. plots/report/speedup
 * draws the same pairs. */
static const sb_query paired = {
    .cases = "peer=0; ranked=1",
    .baseline = "peer=1 | backend=openmp",
    .differ = "precision",
};

#define OURS "{where}, {method}, {precision}, {hardware}"
#define THEIRS "{baseline.backend}, {baseline.precision}, {baseline.hardware}"

static void baseline_cell(sb_page *page, const GArray *rows)
{
    const sb_row *first = sb_rows_at(rows, 0);
    g_autofree char *methods = sb_rows_list(rows, "{baseline.method} {baseline.if_loose}", " or ");
    g_autofree char *hardware = sb_field_text(first, "baseline.hardware");
    sb_page_cell(page, SB_PLAIN, "%s, %s, %s, %s", first->baseline->backend, methods,
                 first->baseline->precision, hardware);
}

static void ratio_cells(sb_page *page, const GArray *rows)
{
    double solved = 1;
    for (guint i = 0; i < rows->len; i++) {
        const sb_row *row = sb_rows_at(rows, i);
        solved = fmin(solved, fmin(row->result->solved, row->baseline->solved));
    }
    g_autofree char *total = sb_format_number(sb_rows_geomean(rows, "total_speedup"));
    g_autofree char *share = sb_format_percent(solved);
    sb_page_ratio(page, rows, "speedup");
    sb_page_cell(page, SB_NUMBER, "%s%s", total, *total != '\0' ? "×" : "");
    sb_page_cell(page, SB_NUMBER, "%s", share);
}

static void errors_cell(sb_page *page, const GArray *rows)
{
    double own = sb_rows_geomean(rows, "metric.relative_error");
    double theirs = sb_rows_geomean(rows, "baseline.metric.relative_error");
    if (sb_rows_at(rows, 0)->to_equal_error > 0)
        sb_page_cell(page, SB_PLAIN, "equal");
    else if (!isnan(own) && !isnan(theirs))
        sb_page_cell(page, SB_PLAIN, "%.1e against %.1e", own, theirs);
    else
        sb_page_cell(page, SB_PLAIN, "%s", "");
}

static void add_mean(sb_page *page, const GArray *rows, bool errors)
{
    sb_page_fields(page, SB_PLAIN, sb_rows_at(rows, 0), "{family}");
    sb_page_fields(page, SB_PLAIN, sb_rows_at(rows, 0), OURS);
    baseline_cell(page, rows);
    sb_page_cell(page, SB_NUMBER, "%u", rows->len);
    ratio_cells(page, rows);
    sb_page_fields(page, SB_PLAIN, sb_rows_least(rows, "speedup"), "{speedup}× ({problem})");
    if (errors)
        errors_cell(page, rows);
}

/* Ratios at equal error are never averaged with the others. */
static void add_means(sb_page *page, const GArray *rows)
{
    g_autoptr(GArray) with_errors = sb_rows_where(rows, "errors!=");
    const bool errors = with_errors->len > 0;
    sb_page_table(page, (const char *[]){"Family", "Backend", "Baseline", "Cases", "Speed-up",
                                         "Interval", "With transfers", "Least solved", "Worst",
                                         errors ? "Errors" : NULL, NULL});
    g_autoptr(GPtrArray) groups =
        sb_rows_group(rows, "{family}\n" OURS "\n" THEIRS "\n{equal_error}");
    for (guint i = 0; i < groups->len; i++)
        add_mean(page, groups->pdata[i], errors);
    sb_page_table_end(page);
    sb_page_text(page, SB_FAINT, NULL,
                 "Geometric means, with data resident, over the cases that both sides got right in "
                 "one run. The baseline takes its fastest method, unless it has the same one. The "
                 "interval sets each end of one time's 95%% interval against the far end of the "
                 "other's.%s",
                 errors ? " Where the baseline swept a tolerance, its time is read off its curve "
                          "at the same measured error. Elsewhere the row shows both errors."
                        : "");
}

static void add_each_case(sb_page *page, const GArray *rows)
{
    sb_page_details(page, "The speed-up of each case");
    sb_page_table(page, (const char *[]){"Problem", "Backend", "Baseline", "Size", "Speed-up",
                                         "Interval", "With transfers", "Least solved", NULL});
    for (guint i = 0; i < rows->len; i++) {
        const sb_row *row = sb_rows_at(rows, i);
        g_autoptr(GArray) alone = g_array_append_vals(sb_rows_new(), row, 1);
        sb_page_fields(page, SB_PLAIN, row, "{problem} {workload} {errors}");
        sb_page_fields(page, SB_PLAIN, row, OURS);
        baseline_cell(page, alone);
        sb_page_fields(page, SB_NUMBER, row, "{size}");
        ratio_cells(page, alone);
    }
    sb_page_table_end(page);
    sb_page_details_end(page);
}

void sb_speedups_section(sb_page *page, const sb_results *results)
{
    g_autoptr(GArray) all = sb_query_rows(results, &paired);
    g_autoptr(GArray) rows = sb_rows_where(all, "speedup>=0");
    sb_page_heading(page, 2, "Speed-ups");
    if (rows->len == 0) {
        sb_page_text(page, SB_PLAIN, NULL,
                     "None: no case and its baseline both got the same work right in one run.");
        return;
    }
    add_means(page, rows);
    add_each_case(page, rows);
}
