#include "report/summary.h"

#include "base/text.h"
#include "report/compare.h"
#include "report/devices.h"
#include "report/history.h"
#include "report/profile.h"
#include "report/speedups.h"

#include <math.h>

/* As in "20 pass, 1 wrong". *failed tells whether any of them fails a run. */
static char *tally(const GArray *rows, bool *failed)
{
    size_t counts[SB_OUTCOME_COUNT] = {0};
    for (guint i = 0; i < rows->len; i++)
        counts[sb_rows_at(rows, i)->result->outcome]++;
    GString *text = g_string_new("");
    *failed = false;
    for (sb_outcome outcome = 0; outcome < SB_OUTCOME_COUNT; outcome++) {
        if (counts[outcome] == 0)
            continue;
        g_string_append_printf(text, "%s%zu %s", text->len > 0 ? ", " : "", counts[outcome],
                               sb_outcome_name(outcome));
        *failed = *failed || sb_outcome_fails(outcome);
    }
    return g_string_free(text, FALSE);
}

static void case_table(sb_page *page, const GArray *rows)
{
    sb_page_table(page, (const char *[]){"Status", "Machine", "Case", "Solved", "Message", NULL});
    for (guint i = 0; i < rows->len; i++) {
        const sb_row *row = sb_rows_at(rows, i);
        sb_page_fields(page, sb_outcome_fails(row->result->outcome) ? SB_BAD : SB_PLAIN, row,
                       "{status}");
        sb_page_fields(page, SB_PLAIN, row, "{machine}");
        sb_page_fields(page, SB_PLAIN, row, "{case} {if_loose}");
        sb_page_fields(page, SB_NUMBER, row, "{solved%}");
        sb_page_fields(page, SB_PLAIN, row, "{message}");
    }
    sb_page_table_end(page);
}

void sb_summary_failures(sb_page *page, const sb_results *results)
{
    g_autoptr(GArray) rows =
        sb_query_rows(results, &(sb_query){.cases = "status=wrong timeout crash error"});
    if (rows->len > 0) {
        sb_page_heading(page, 2, "Failures");
        case_table(page, rows);
    }
    for (guint i = 0; i < results->runs->len; i++) {
        const sb_run *run = results->runs->pdata[i];
        if (sb_run_fact(run, "plan") != NULL && sb_run_fact(run, "complete") == NULL)
            sb_page_text(page, SB_BAD, "Unfinished.", "The run in %s on %s stopped before its end.",
                         run->folder, run->machine);
    }
    unsigned disturbed = 0, simulated = 0;
    for (guint i = 0; i < results->cases->len; i++) {
        const sb_result *result = results->cases->pdata[i];
        simulated += sb_result_simulated(result);
        disturbed +=
            result->samples->len > 0 &&
            2 * sb_metrics_get(result->metrics, "disturbed_samples") >= result->samples->len;
    }
    if (disturbed > 0)
        sb_page_text(page, SB_BAD, "Busy host.",
                     "Other work lengthened the median time of %u of %u cases, which skews their "
                     "speed-ups. The metric disturbed_samples shows which.",
                     disturbed, results->cases->len);
    if (simulated > 0)
        sb_page_text(page, SB_PLAIN, "Simulated.",
                     "%u of %u cases ran on a simulated device. Their answers were checked, but "
                     "their times form no ratio and they settle no claim.",
                     simulated, results->cases->len);
}

static void add_overview(sb_page *page, const sb_results *results, const GArray *rows)
{
    bool failed = false;
    g_autofree char *counts = tally(rows, &failed);
    const char *lead = failed ? "Some cases failed." : "No case failed.";
    sb_page_text(page, failed ? SB_BAD : SB_GOOD, rows->len > 0 ? lead : "No case was recorded.",
                 "%s%s", counts, rows->len > 0 ? "." : "");
    sb_summary_failures(page, results);
    g_autoptr(GArray) open =
        sb_query_rows(results, &(sb_query){.cases = "status=unsolved inconclusive"});
    if (open->len == 0)
        return;
    sb_page_details(page, "Unsolved and inconclusive cases, which made no false claim");
    case_table(page, open);
    sb_page_details_end(page);
}

/* Devices by family. */

#define DEVICE "{machine}\n{backend}\n{device}"
#define WORK "{precision}\n{work}"

/* Each device's fastest time on the work that all of the family's devices have a time for. */
static GHashTable *common_times(const GArray *family)
{
    g_autoptr(GArray) ranked = sb_rows_where(family, "ranked=1; loose=0");
    g_autoptr(GPtrArray) devices = sb_rows_group(ranked, DEVICE);
    g_autoptr(GPtrArray) works = sb_rows_group(ranked, WORK);
    GHashTable *common = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < works->len; i++) {
        g_autoptr(GPtrArray) entrants = sb_rows_group(works->pdata[i], DEVICE);
        for (guint j = 0; entrants->len == devices->len && j < entrants->len; j++)
            g_hash_table_add(common, (void *)sb_rows_fastest(entrants->pdata[j])->result);
    }
    return common;
}

static void device_cell(sb_page *page, const GArray *device, const char *family, GHashTable *common)
{
    g_autoptr(GArray) rows = sb_rows_new();
    g_autoptr(GArray) shared = sb_rows_new();
    for (guint i = 0; i < device->len; i++) {
        const sb_row *row = sb_rows_at(device, i);
        if (strcmp(row->result->family, family) == 0)
            g_array_append_vals(rows, row, 1);
        if (g_hash_table_contains(common, row->result))
            g_array_append_vals(shared, row, 1);
    }
    bool failed = false;
    g_autofree char *counts = tally(rows, &failed);
    g_autoptr(GString) text = g_string_new(counts);
    g_autoptr(GArray) loose = sb_rows_where(rows, "loose=1; status!=unsupported");
    if (loose->len > 0)
        g_string_append_printf(text, " (%u of looser accuracy)", loose->len);
    if (shared->len > 0) {
        g_autofree char *time = sb_format_seconds(sb_rows_geomean(shared, "time_s"));
        g_string_append_printf(text, "\n%s%s on %u shared case%s", shared->len > 1 ? "mean " : "",
                               time, shared->len, shared->len > 1 ? "s" : "");
    }
    double share = sb_rows_geomean(shared, "roofline_share");
    g_autofree char *percent = sb_format_percent(share);
    if (!isnan(share))
        g_string_append_printf(text, "\n%s of roofline", percent);
    sb_page_cell(page, failed ? SB_BAD : SB_PLAIN, "%s", text->str);
}

static void free_common(void *common)
{
    g_hash_table_unref(common);
}

static const char *family_at(const GPtrArray *families, guint index)
{
    return sb_rows_at(families->pdata[index], 0)->result->family;
}

static void add_devices(sb_page *page, const GArray *rows, const GPtrArray *families)
{
    g_autoptr(GPtrArray) titles = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    g_autoptr(GPtrArray) common = g_ptr_array_new_with_free_func(free_common);
    g_ptr_array_add(titles, (char *)"Backend");
    g_ptr_array_add(titles, (char *)"Device");
    for (guint i = 0; i < families->len; i++) {
        g_ptr_array_add(titles, (char *)family_at(families, i));
        g_ptr_array_add(common, common_times(families->pdata[i]));
    }
    sb_page_heading(page, 2, "Devices by family");
    sb_page_table(page, (const char *const *)titles->pdata);
    g_autoptr(GPtrArray) devices = sb_rows_group(rows, DEVICE);
    for (guint i = 0; i < devices->len; i++) {
        const sb_row *first = sb_rows_at(devices->pdata[i], 0);
        sb_page_fields(page, SB_PLAIN, first, "{backend}\n{machine}");
        sb_page_fields(page, SB_PLAIN, first, "{device}");
        for (guint j = 0; j < families->len; j++)
            device_cell(page, devices->pdata[i], family_at(families, j), common->pdata[j]);
    }
    sb_page_table_end(page);
    sb_page_text(
        page, SB_FAINT, NULL,
        "The shared cases are those that every device in the column got right, each by "
        "its fastest accurate method, and the mean is geometric. A case counts as right if "
        "it passed, or made no false claim and solved at least %g%% of its items.",
        100 * SB_LEAST_SOLVED);
}

static void add_cases(sb_page *page, const GArray *rows)
{
    static const char *const patterns[] = {"{problem} {workload}",
                                           "{where}",
                                           "{method} {if_bound}",
                                           "{precision}",
                                           "{status}",
                                           "{size}",
                                           "{time_s}",
                                           "{total_s}",
                                           "{error}",
                                           "{limit}",
                                           "{solved%}",
                                           "{roofline_share%}"};
    enum { TEXT_COLUMNS = 5 };
    sb_page_details(page, "Every case");
    sb_page_table(page, (const char *[]){"Problem", "Backend", "Method", "Precision", "Status",
                                         "Size", "Time", "With transfers", "Error", "Limit",
                                         "Solved", "Roofline", NULL});
    for (guint i = 0; i < rows->len; i++)
        for (size_t j = 0; j < SB_COUNT(patterns); j++)
            sb_page_fields(page, j < TEXT_COLUMNS ? SB_PLAIN : SB_NUMBER, sb_rows_at(rows, i),
                           patterns[j]);
    sb_page_table_end(page);
    sb_page_details_end(page);
}

/* Pictures. */

/* In the page's order. Any other folder of plots/report comes after them. */
static const struct {
    const char *name;
    sb_figure_fill *fill;
} pictures[] = {
    {"history", sb_history_fill},
    {"speedup", NULL},
    {"work-precision", NULL},
    {"profile", sb_profile_fill},
    {"devices", sb_devices_fill},
    {"time", NULL},
    {"scaling", NULL},
    {"methods", NULL},
    {"utilisation", NULL},
    {"accuracy", NULL},
    {"roofline", NULL},
};

/* The same runs, with one family's cases. Free only `cases`. */
static sb_results only_family(const GArray *family)
{
    sb_results chosen = *sb_rows_at(family, 0)->results;
    chosen.cases = g_ptr_array_new();
    for (guint i = 0; i < family->len; i++)
        g_ptr_array_add(chosen.cases, (void *)sb_rows_at(family, i)->result);
    return chosen;
}

static sb_status add_picture(sb_page *page, const sb_figure *figure, const GArray *family,
                             const char *folder, sb_error *err)
{
    const sb_results chosen = only_family(family);
    g_autoptr(GPtrArray) cases = chosen.cases;
    g_auto(sb_picture) picture = {0};
    SB_TRY(sb_picture_make(figure, &chosen, ((const sb_result *)cases->pdata[0])->family, folder,
                           &picture, err));
    return sb_page_picture(page, figure, &picture, err);
}

static sb_status add_history(sb_page *page, const sb_figure *figure, const sb_results *history,
                             const char *folder, sb_error *err)
{
    g_autoptr(GArray) rows = sb_rows_of(history);
    g_autoptr(GPtrArray) families = sb_rows_group(rows, "{family}");
    sb_page_heading(page, 2, "History");
    unsigned changes = 0;
    for (guint i = 0; i < families->len; i++) {
        const sb_results chosen = only_family(families->pdata[i]);
        sb_history_rows(page, &chosen, &changes);
        g_ptr_array_unref(chosen.cases);
    }
    if (changes > 0)
        sb_page_table_end(page);
    sb_page_text(page, changes > 0 ? SB_FAINT : SB_PLAIN, changes > 0 ? NULL : "No case changed.",
                 "Over %u runs. A change is a step of %.0f%% or more that stands out from the "
                 "scatter between runs, or a case that stops or starts being right.",
                 history->runs->len, 100 * SB_DEFAULT_THRESHOLD);
    for (guint i = 0; i < families->len; i++)
        SB_TRY(add_picture(page, figure, families->pdata[i], folder, err));
    return SB_OK;
}

/* Pictures and full tables are for the page alone. */
static sb_status add_family(sb_page *page, const GPtrArray *figures, const GArray *rows,
                            const char *folder, sb_error *err)
{
    sb_page_summarise(page, false);
    sb_page_heading(page, 2, sb_rows_at(rows, 0)->result->family);
    for (guint i = 0; i < figures->len; i++) {
        const sb_figure *figure = figures->pdata[i];
        if (figure->fill != sb_history_fill)
            SB_TRY(add_picture(page, figure, rows, folder, err));
    }
    add_cases(page, rows);
    sb_page_summarise(page, true);
    return SB_OK;
}

sb_status sb_summary_write(const sb_results *results, const sb_results *history, const char *folder,
                           sb_error *err)
{
    g_autoptr(GPtrArray) figures = sb_figures_new();
    for (size_t i = 0; i < SB_COUNT(pictures); i++)
        SB_TRY(sb_figures_read_filled("plots/report", pictures[i].name, pictures[i].fill, figures,
                                      err));
    SB_TRY(sb_figures_read("plots/report", "all", figures, err));

    g_autoptr(sb_page) page = NULL;
    g_autoptr(GArray) rows = sb_rows_of(results);
    g_autoptr(GPtrArray) families = sb_rows_group(rows, "{family}");
    SB_TRY(sb_page_begin(folder, "solvebench report", &page, err));
    if (history != NULL && history->runs->len > results->runs->len) {
        g_autofree char *latest = sb_rows_list(rows, "{folder}", ", ");
        sb_page_text(page, SB_PLAIN, NULL, "All but the history is from the latest results: %s.",
                     latest);
    }
    add_overview(page, results, rows);
    if (history != NULL)
        SB_TRY(add_history(page, figures->pdata[0], history, folder, err));
    if (rows->len > 0) {
        add_devices(page, rows, families);
        sb_devices_section(page, results);
        sb_speedups_section(page, results);
    }
    for (guint i = 0; i < families->len; i++)
        SB_TRY(add_family(page, figures, families->pdata[i], folder, err));
    sb_summary_machines(page, results);
    return sb_page_end(page, err);
}
