#include "report/summary.h"

#include "base/text.h"

#include <math.h>

/* Against every peer; where a family has none, against the CPU backend. plots/report/speedup
 * draws the same pairs. */
static const sb_query paired = {
    .cases = "peer=0; ranked=1",
    .baseline = "peer=1 | backend=openmp",
    .differ = "precision",
};

static GArray *every_row(const sb_results *results)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(sb_row));
    for (guint i = 0; i < results->cases->len; i++) {
        sb_row row = {results, results->cases->pdata[i], NULL};
        g_array_append_val(rows, row);
    }
    return rows;
}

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

/* Over the rows that have the field; NaN if none has. */
static double geomean(const GArray *rows, const char *field)
{
    double sum = 0;
    double count = 0;
    for (guint i = 0; i < rows->len; i++) {
        double value = sb_field_number(sb_rows_at(rows, i), field);
        sum += value > 0 ? log(value) : 0;
        count += value > 0;
    }
    return exp(sum / count);
}

static void case_table(sb_page *page, const GArray *rows)
{
    sb_page_table(page, (const char *[]){"Status", "Machine", "Case", "Solved", "Message", NULL});
    for (guint i = 0; i < rows->len; i++) {
        const sb_row *row = sb_rows_at(rows, i);
        sb_page_fields(page, sb_outcome_fails(row->result->outcome) ? SB_BAD : SB_PLAIN, row,
                       "{status}");
        sb_page_fields(page, SB_PLAIN, row, "{machine}");
        sb_page_fields(page, SB_PLAIN, row, "{case}");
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
    unsigned disturbed = 0;
    for (guint i = 0; i < results->cases->len; i++) {
        const sb_result *result = results->cases->pdata[i];
        disturbed +=
            result->samples->len > 0 &&
            2 * sb_metrics_get(result->metrics, "disturbed_samples") >= result->samples->len;
    }
    if (disturbed > 0)
        sb_page_text(page, SB_BAD, "Busy host.",
                     "Other work lengthened the median time of %u of %u cases, which skews their "
                     "speed-ups. The metric disturbed_samples shows which.",
                     disturbed, results->cases->len);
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
#define WORK "{problem}\n{precision}\n{size}\n{workload}"

/* Each device's fastest time on the work that all of the family's devices have a time for. */
static GHashTable *common_times(const GArray *family)
{
    g_autoptr(GArray) ranked = g_array_new(FALSE, FALSE, sizeof(sb_row));
    for (guint i = 0; i < family->len; i++)
        if (sb_result_ranked(sb_rows_at(family, i)->result))
            g_array_append_vals(ranked, sb_rows_at(family, i), 1);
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
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(sb_row));
    g_autoptr(GArray) shared = g_array_new(FALSE, FALSE, sizeof(sb_row));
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
    if (shared->len > 0) {
        g_autofree char *time = sb_format_seconds(geomean(shared, "time_s"));
        g_string_append_printf(text, "\n%s over %u", time, shared->len);
    }
    double share = geomean(shared, "roofline_share");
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
    sb_page_text(page, SB_FAINT, NULL,
                 "A time is the geometric mean, by each device's fastest method, over the problems "
                 "and sizes that every device in its column got right. A case counts as right if "
                 "it passed, or made no false claim and solved at least %g%% of its items.",
                 100 * SB_LEAST_SOLVED);
}

/* Speed-ups. */

#define OURS "{where}, {method}, {precision}, {hardware}"
#define THEIRS "{baseline.backend}, {baseline.precision}, {baseline.hardware}"

static void ratio_cell(sb_page *page, double ratio)
{
    g_autofree char *text = sb_format_number(ratio);
    sb_page_cell(page, SB_NUMBER, "%s%s", text, isnan(ratio) ? "" : "×");
}

static void speedup_cells(sb_page *page, const GArray *rows)
{
    bool intervals = true;
    double solved = 1;
    for (guint i = 0; i < rows->len; i++) {
        const sb_row *row = sb_rows_at(rows, i);
        intervals = intervals && sb_field_number(row, "speedup_lo") > 0;
        solved = fmin(solved, fmin(row->result->solved, row->baseline->solved));
    }
    g_autofree char *lo = sb_format_number(geomean(rows, "speedup_lo"));
    g_autofree char *hi = sb_format_number(geomean(rows, "speedup_hi"));
    g_autofree char *share = sb_format_percent(solved);
    ratio_cell(page, geomean(rows, "speedup"));
    if (intervals)
        sb_page_cell(page, SB_NUMBER, "%s to %s", lo, hi);
    else
        sb_page_cell(page, SB_FAINT, "too few samples");
    ratio_cell(page, geomean(rows, "total_speedup"));
    sb_page_cell(page, SB_NUMBER, "%s", share);
}

static void baseline_cell(sb_page *page, const GArray *rows)
{
    g_autoptr(GPtrArray) methods = sb_rows_group(rows, "{baseline.method}");
    g_autoptr(GString) names = g_string_new("");
    for (guint i = 0; i < methods->len; i++)
        g_string_append_printf(names, "%s%s", i > 0 ? " or " : "",
                               sb_rows_at(methods->pdata[i], 0)->baseline->method);
    const sb_result *baseline = sb_rows_at(rows, 0)->baseline;
    g_autofree char *hardware = sb_field_text(sb_rows_at(rows, 0), "baseline.hardware");
    sb_page_cell(page, SB_PLAIN, "%s, %s, %s, %s", baseline->backend, names->str,
                 baseline->precision, hardware);
}

static void speedup_table(sb_page *page, const GArray *rows, bool each)
{
    g_autoptr(GPtrArray) groups = sb_rows_group(rows, each ? "{machine}\n{case}\n{baseline.case}"
                                                           : "{family}\n" OURS "\n" THEIRS);
    sb_page_table(page, (const char *[]){each ? "Problem" : "Family", "Backend", "Baseline",
                                         each ? "Size" : "Cases", "Speed-up", "Interval",
                                         "With transfers", "Least solved", NULL});
    for (guint i = 0; i < groups->len; i++) {
        const GArray *group = groups->pdata[i];
        const sb_row *first = sb_rows_at(group, 0);
        sb_page_fields(page, SB_PLAIN, first, each ? "{problem} {workload}" : "{family}");
        sb_page_fields(page, SB_PLAIN, first, OURS);
        baseline_cell(page, group);
        sb_page_cell(page, SB_NUMBER, "%.0f", each ? first->result->size : group->len);
        speedup_cells(page, group);
    }
    sb_page_table_end(page);
}

static void add_speedups(sb_page *page, const sb_results *results)
{
    g_autoptr(GArray) all = sb_query_rows(results, &paired);
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(sb_row));
    for (guint i = 0; i < all->len; i++)
        if (sb_rows_at(all, i)->baseline != NULL)
            g_array_append_vals(rows, sb_rows_at(all, i), 1);
    sb_page_heading(page, 2, "Speed-ups");
    if (rows->len == 0) {
        sb_page_text(page, SB_PLAIN, NULL,
                     "None: no case and its baseline both got the same work right in one run.");
        return;
    }
    speedup_table(page, rows, false);
    sb_page_text(page, SB_FAINT, NULL,
                 "Geometric means, with data resident, over the cases that both sides got right in "
                 "one run. The baseline takes its fastest method, unless it has the same one. The "
                 "interval sets each end of one time's 95%% interval against the far end of the "
                 "other's.");
    sb_page_details(page, "The speed-up of each case");
    speedup_table(page, rows, true);
    sb_page_details_end(page);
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

/* Machines. */

static const char *fact_or(const sb_run *run, const char *key, const char *otherwise)
{
    const char *value = sb_run_fact(run, key);
    return value != NULL ? value : otherwise;
}

static void add_facts(sb_page *page, const sb_run *run)
{
    g_autofree char *title =
        g_strdup_printf("All that %s records of %s", run->folder, run->machine);
    sb_page_details(page, title);
    sb_page_table(page, (const char *[]){"Key", "Value", NULL});
    for (guint i = 0; i < run->keys->len; i++) {
        sb_page_cell(page, SB_PLAIN, "%s", (const char *)run->keys->pdata[i]);
        sb_page_cell(page, SB_PLAIN, "%s", sb_run_fact(run, run->keys->pdata[i]));
    }
    sb_page_table_end(page);
    sb_page_details_end(page);
}

static char *skipped_backends(const sb_run *run)
{
    GString *text = g_string_new("");
    for (guint i = 0; i < run->keys->len; i++) {
        g_auto(GStrv) parts = g_strsplit(run->keys->pdata[i], ".", -1);
        if (g_strv_length(parts) == 3 && strcmp(parts[2], "skipped") == 0)
            g_string_append_printf(text, "%s%s", text->len > 0 ? ", " : "", parts[1]);
    }
    return g_string_free(text, FALSE);
}

void sb_summary_machines(sb_page *page, const sb_results *results)
{
    sb_page_heading(page, 2, "Machines");
    sb_page_table(page, (const char *[]){"Machine", "Processor", "System", "solvebench",
                                         "Skipped backends", NULL});
    g_autoptr(GHashTable) shown = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < results->runs->len; i++) {
        const sb_run *run = results->runs->pdata[i];
        if (!g_hash_table_add(shown, (char *)run->label))
            continue;
        g_autofree char *memory =
            sb_format_number(sb_fact_number(sb_run_fact(run, "memory_bytes")) / 0x1p30);
        g_autofree char *skipped = skipped_backends(run);
        sb_page_cell(page, SB_PLAIN, "%s\n%s", run->label, fact_or(run, "started", ""));
        sb_page_cell(page, SB_PLAIN, "%s\n%s threads, %s GiB", fact_or(run, "cpu", "?"),
                     fact_or(run, "cpu_threads", "?"), *memory != '\0' ? memory : "?");
        sb_page_cell(page, SB_PLAIN, "%s\n%s", fact_or(run, "os", "?"),
                     fact_or(run, "compiler", ""));
        sb_page_cell(page, SB_PLAIN, "%s\n%s", fact_or(run, "version", "?"),
                     fact_or(run, "commit", ""));
        sb_page_cell(page, SB_PLAIN, "%s", skipped);
    }
    sb_page_table_end(page);
    for (guint i = 0; i < results->runs->len; i++)
        add_facts(page, results->runs->pdata[i]);
}

/* Pictures and full tables are for the page alone. */
static sb_status add_family(sb_page *page, const GPtrArray *figures, const GArray *rows,
                            sb_error *err)
{
    const sb_row *first = sb_rows_at(rows, 0);
    sb_page_summarise(page, false);
    sb_page_heading(page, 2, first->result->family);
    for (guint i = 0; i < figures->len; i++)
        SB_TRY(
            sb_page_picture(page, figures->pdata[i], first->results, first->result->family, err));
    add_cases(page, rows);
    sb_page_summarise(page, true);
    return SB_OK;
}

sb_status sb_summary_write(const sb_results *results, const char *folder, sb_error *err)
{
    static const char *const pictures[] = {"speedup",     "time",     "scaling", "methods",
                                           "utilisation", "accuracy", "roofline"};
    g_autoptr(GPtrArray) figures = sb_figures_new();
    for (size_t i = 0; i < SB_COUNT(pictures); i++)
        SB_TRY(sb_figures_read("plots/report", pictures[i], figures, err));
    SB_TRY(sb_figures_read("plots/report", "all", figures, err));

    g_autoptr(sb_page) page = NULL;
    g_autoptr(GArray) rows = every_row(results);
    g_autoptr(GPtrArray) families = sb_rows_group(rows, "{family}");
    SB_TRY(sb_page_begin(folder, "solvebench report", &page, err));
    add_overview(page, results, rows);
    if (rows->len > 0) {
        add_devices(page, rows, families);
        add_speedups(page, results);
    }
    for (guint i = 0; i < families->len; i++)
        SB_TRY(add_family(page, figures, families->pdata[i], err));
    sb_summary_machines(page, results);
    return sb_page_end(page, err);
}
