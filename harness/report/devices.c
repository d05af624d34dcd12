#include "report/devices.h"

#include "base/text.h"

#include <math.h>

/* A loose method is only set against another. */
static const char *const WORK = "{precision}\n{work}\n{loose}";

static int fitness_as_reference(const GArray *rows, const sb_run *first)
{
    const sb_row *device = sb_rows_fastest(rows);
    if (sb_field_number(device, "peer") > 0 || !sb_result_ranked(device->result))
        return 0;
    g_autofree char *tuning = sb_field_text(device, "tuning");
    bool on_first = strcmp(device->result->run->label, first->label) == 0;
    return 1 + 16 * on_first + 8 * (sb_field_number(device, "gpu") > 0) + 4 * (*tuning == '\0') +
           2 * (strcmp(device->result->backend, "openmp") == 0);
}

static guint reference_among(const GPtrArray *devices)
{
    const sb_run *first = sb_rows_first(devices, 0)->result->run;
    guint best = 0;
    for (guint i = 1; i < devices->len; i++)
        if (fitness_as_reference(devices->pdata[i], first) >
            fitness_as_reference(devices->pdata[best], first))
            best = i;
    return best;
}

/* The first device with the same backend and tuning, which may be the device itself. */
static guint twin_of(const GPtrArray *devices, guint device)
{
    static const char *const pattern = "{backend}\n{tuning}";
    g_autofree char *own = sb_fields_fill(sb_rows_first(devices, device), pattern, NULL);
    for (guint i = 0; i < device; i++) {
        g_autofree char *other = sb_fields_fill(sb_rows_first(devices, i), pattern, NULL);
        if (strcmp(own, other) == 0)
            return i;
    }
    return device;
}

/* Adds a row for each work that both ran, even if one of them got it wrong. */
static void add_pairs(const GArray *device, const GArray *other, GArray *pairs)
{
    g_autoptr(GHashTable) theirs =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, sb_rows_free);
    for (guint i = 0; i < other->len; i++) {
        const sb_row *row = sb_rows_at(other, i);
        sb_rows_file(theirs, sb_fields_fill(row, WORK, NULL), row);
    }
    g_autoptr(GPtrArray) works = sb_rows_group(device, WORK);
    for (guint i = 0; i < works->len; i++) {
        sb_row pair = *sb_rows_fastest(works->pdata[i]);
        g_autofree char *work = sb_fields_fill(&pair, WORK, NULL);
        const GArray *matches = g_hash_table_lookup(theirs, work);
        if (matches == NULL)
            continue;
        pair.baseline = sb_rows_fastest(matches)->result;
        g_array_append_val(pairs, pair);
    }
}

static void pair_family(const GArray *family, GArray *pairs)
{
    g_autoptr(GPtrArray) devices = sb_rows_group(family, "{where}");
    const guint reference = reference_among(devices);
    for (guint i = 0; i < devices->len; i++)
        if (i != reference && sb_field_number(sb_rows_first(devices, i), "peer") == 0)
            add_pairs(devices->pdata[i], devices->pdata[reference], pairs);
    for (guint i = 0; i < devices->len; i++) {
        const guint twin = twin_of(devices, i);
        const bool paired_above = twin == reference || i == reference;
        if (twin != i && (!paired_above || sb_field_number(sb_rows_first(devices, i), "peer") > 0))
            add_pairs(devices->pdata[i], devices->pdata[twin], pairs);
    }
}

static GArray *pairs_of(const sb_results *results)
{
    g_autoptr(GArray) rows = sb_query_rows(results, &(sb_query){.cases = "simulated=0; if_bound="});
    g_autoptr(GPtrArray) families = sb_rows_group(rows, "{family}");
    GArray *pairs = sb_rows_new();
    for (guint i = 0; i < families->len; i++)
        pair_family(families->pdata[i], pairs);
    return pairs;
}

void sb_devices_fill(const sb_figure *figure, const sb_results *results, sb_sheet *out)
{
    g_autoptr(GArray) pairs = pairs_of(results);
    for (guint i = 0; i < figure->charts->len; i++)
        sb_chart_add(out, figure->charts->pdata[i], pairs);
}

#define OURS "{where}\n{device} {if_loose}"
#define THEIRS "{baseline.where}\n{baseline.device}"

static void add_mean(sb_page *page, const GArray *pairs)
{
    const sb_row *first = sb_rows_at(pairs, 0);
    g_autoptr(GArray) right = sb_rows_where(pairs, "ratio>=0");
    sb_page_fields(page, SB_PLAIN, first, "{family}, {precision}");
    sb_page_fields(page, SB_PLAIN, first, OURS);
    sb_page_fields(page, SB_PLAIN, first, THEIRS);
    sb_page_cell(page, SB_NUMBER, "%u of %u", right->len, pairs->len);
    sb_page_ratio(page, right, "ratio");
    if (right->len == 0) {
        sb_page_cell(page, SB_PLAIN, "%s", "");
        sb_page_cell(page, SB_PLAIN, "%s", "");
        return;
    }
    sb_page_fields(page, SB_PLAIN, sb_rows_least(right, "ratio"), "{ratio}× ({problem})");
    sb_page_fields(page, SB_PLAIN, sb_rows_least(right, "speedup"), "{ratio}× ({problem})");
}

static void add_each_case(sb_page *page, const GArray *pairs)
{
    sb_page_details(page, "The ratio of each case");
    sb_page_table(page, (const char *[]){"Work", "Device", "Over", "Time ratio", "Interval", NULL});
    g_autoptr(GArray) right = sb_rows_where(pairs, "ratio>=0");
    for (guint i = 0; i < right->len; i++) {
        const sb_row *pair = sb_rows_at(right, i);
        g_autoptr(GArray) alone = g_array_append_vals(sb_rows_new(), pair, 1);
        sb_page_fields(page, SB_PLAIN, pair, "{work}, {precision} {errors}");
        sb_page_fields(page, SB_PLAIN, pair, "{where}, {method}: {time_s}");
        sb_page_fields(page, SB_PLAIN, pair,
                       "{baseline.where}, {baseline.method}: {baseline.time_s}");
        sb_page_ratio(page, alone, "ratio");
    }
    sb_page_table_end(page);
    sb_page_details_end(page);
}

static bool facts_differ(const sb_row *pair, const char *key)
{
    const char *own = sb_run_fact(pair->result->run, key);
    const char *theirs = sb_run_fact(pair->baseline->run, key);
    return own != NULL && theirs != NULL && strcmp(own, theirs) != 0;
}

static void warn_of_other_inputs(sb_page *page, const GArray *pairs)
{
    g_autoptr(GArray) unlike = sb_rows_new();
    for (guint i = 0; i < pairs->len; i++) {
        const sb_row *pair = sb_rows_at(pairs, i);
        g_autofree char *hash = g_strconcat("problem.", pair->result->problem, ".sha256", NULL);
        if (facts_differ(pair, "seed") || facts_differ(pair, hash))
            g_array_append_vals(unlike, pair, 1);
    }
    g_autofree char *problems = sb_rows_list(unlike, "{problem}", ", ");
    if (unlike->len > 0)
        sb_page_text(page, SB_BAD, "Unlike inputs.",
                     "The runs had another seed, or another version of the file, for %s.",
                     problems);
}

void sb_devices_section(sb_page *page, const sb_results *results)
{
    g_autoptr(GArray) pairs = pairs_of(results);
    if (pairs->len == 0)
        return;
    g_autoptr(GPtrArray) groups = sb_rows_group(pairs, "{family}\n{precision}\n" OURS "\n" THEIRS);
    sb_page_heading(page, 2, "Device against device");
    warn_of_other_inputs(page, pairs);
    sb_page_table(page, (const char *[]){"Family", "Device", "Over", "Both right", "Time ratio",
                                         "Interval", "Least", "Greatest", NULL});
    for (guint i = 0; i < groups->len; i++)
        add_mean(page, groups->pdata[i]);
    sb_page_table_end(page);
    sb_page_text(page, SB_FAINT, NULL,
                 "The device's time over the other's, so that below 1 it is the faster. Geometric "
                 "means, with data resident and by each side's fastest method, over the cases that "
                 "both got right.");
    add_each_case(page, pairs);
}
