#include "report/headline.h"

#include "base/paths.h"
#include "base/text.h"
#include "report/duel.h"

#include <math.h>

/* Takes the text. */
static void add_cell(GString *out, char *text)
{
    g_autofree char *safe = sb_markdown_text(text);
    g_string_append_printf(out, "| %s ", safe);
    g_free(text);
}

static double ratio_to(const sb_duel *duel, const sb_entrant *rival)
{
    return rival->time_s / duel->ours.time_s;
}

/* Means. These take an array of pointers to duels. */

/* A case with no ratio cannot be in a mean, so the mean says how many it covers. */
static char *mean_of(const GPtrArray *duels, bool paper)
{
    double logs = 0;
    guint count = 0;
    for (guint i = 0; i < duels->len; i++) {
        const sb_duel *duel = duels->pdata[i];
        const double ratio = ratio_to(duel, paper ? &duel->paper : &duel->fastest);
        logs += isnan(ratio) ? 0 : log(ratio);
        count += isnan(ratio) ? 0U : 1U;
    }
    g_autofree char *mean = sb_format_number(exp(logs / count));
    if (count == 0 || count == duels->len)
        return g_steal_pointer(&mean);
    return g_strdup_printf("%s (%u of %u)", mean, count, duels->len);
}

/* Having no right answer where a rival has one is worse than any ratio. */
static char *worst_of(const GPtrArray *duels)
{
    const sb_duel *worst = NULL;
    double least = (double)INFINITY;
    for (guint i = 0; i < duels->len; i++) {
        const sb_duel *duel = duels->pdata[i];
        const double ratio = duel->ours.row.result == NULL ? 0 : ratio_to(duel, &duel->fastest);
        if (duel->fastest.row.result != NULL && ratio < least) {
            least = ratio;
            worst = duel;
        }
    }
    if (worst == NULL)
        return g_strdup("");
    g_autofree char *ratio = least > 0 ? sb_format_number(least) : g_strdup("no right answer");
    g_autofree char *work = sb_field_text(&worst->first, "sweep.work");
    return g_strdup_printf("%s (%s, against %s)", ratio, work, worst->fastest.row.result->backend);
}

static char *raced_in(const GPtrArray *duels)
{
    g_autoptr(GArray) rows = sb_rows_new();
    for (guint i = 0; i < duels->len; i++) {
        const GArray *raced = ((const sb_duel *)duels->pdata[i])->raced;
        g_array_append_vals(rows, raced->data, raced->len);
    }
    bool peers = sb_field_number(sb_rows_at(rows, 0), "peer") > 0;
    return sb_rows_list(rows, peers ? "{backend}" : "{backend} with -P lanes={option.lanes}", ", ");
}

static char *against_papers(const GPtrArray *duels)
{
    g_autoptr(GArray) rows = sb_rows_new();
    for (guint i = 0; i < duels->len; i++) {
        const sb_row *paper = &((const sb_duel *)duels->pdata[i])->paper.row;
        if (paper->result != NULL)
            g_array_append_vals(rows, paper, 1);
    }
    g_autofree char *mean = mean_of(duels, true);
    g_autofree char *names = sb_rows_list(rows, "{backend}", ", ");
    return *mean != '\0' ? g_strconcat(names, ": ", mean, NULL) : g_strdup("");
}

static const char *row_of(const sb_duel *duel, bool by_kind)
{
    return by_kind ? duel->rules->name : duel->rules->row;
}

/* The duels of a row are next to each other, as their sections are. */
static void add_means(GString *out, const GArray *duels, bool by_kind)
{
    g_string_append_printf(
        out,
        "| %s | cases | times the fastest peer | worst case | peers raced | times "
        "the paper's baseline |\n|---|--:|--:|---|---|---|\n",
        by_kind ? "work" : "family");
    g_autoptr(GPtrArray) row = g_ptr_array_new();
    for (guint i = 0; i < duels->len; i++) {
        sb_duel *duel = &g_array_index(duels, sb_duel, i);
        g_ptr_array_add(row, duel);
        if (i + 1 < duels->len && strcmp(row_of(duel, by_kind), row_of(duel + 1, by_kind)) == 0)
            continue;
        add_cell(out, g_strdup(row_of(duel, by_kind)));
        add_cell(out, sb_format_number(row->len));
        add_cell(out, mean_of(row, false));
        add_cell(out, worst_of(row));
        add_cell(out, raced_in(row));
        add_cell(out, against_papers(row));
        g_string_append(out, "|\n");
        g_ptr_array_set_size(row, 0);
    }
}

/* Single cases. */

/* As in "eigen newton, 1.2 ms", with whatever makes the time less than a like for like. */
static char *describe(const sb_duel *duel, const sb_entrant *entrant, const char *pattern)
{
    if (entrant->row.result == NULL)
        return g_strdup(isnan(duel->rules->error) ? "no right answer" : "error not reached");
    const sb_result *result = entrant->row.result;
    g_autofree char *name = sb_fields_fill(&entrant->row, pattern, NULL);
    g_autofree char *time = sb_format_seconds(entrant->time_s);
    g_autofree char *solved = sb_format_percent(result->solved);
    GString *text = g_string_new("");
    g_string_printf(text, "%s, %s", name, time);
    if (result->solved < 1)
        g_string_append_printf(text, ", solving %s", solved);
    if (!isnan(entrant->error) && entrant->error != duel->rules->error)
        g_string_append_printf(text, ", error %.1e", entrant->error);
    if (result->samples->len > 0 &&
        2 * sb_metrics_get(result->metrics, "disturbed_samples") >= result->samples->len)
        g_string_append(text, ", on a busy host");
    return g_string_free(text, FALSE);
}

static void add_cases(GString *out, const GArray *duels)
{
    for (guint i = 0; i < duels->len; i++) {
        const sb_duel *duel = &g_array_index(duels, sb_duel, i);
        if (i == 0 || duel[-1].rules != duel->rules) {
            g_autofree char *name = sb_markdown_text(duel->rules->name);
            g_string_append_printf(out,
                                   "\n| %s | ours | fastest peer | times it | times the paper's "
                                   "baseline |\n|---|---|---|--:|--:|\n",
                                   name);
        }
        add_cell(out, sb_duel_name(duel));
        add_cell(out, describe(duel, &duel->ours, "{method}"));
        add_cell(out, describe(duel, &duel->fastest, "{backend} {method}"));
        add_cell(out, sb_format_number(ratio_to(duel, &duel->fastest)));
        add_cell(out, sb_format_number(ratio_to(duel, &duel->paper)));
        g_string_append(out, "|\n");
    }
}

/* What the figures stand on. */

/* Takes the text. */
static void add_paragraph(GString *out, char *text)
{
    g_autofree char *safe = sb_markdown_text(text);
    g_string_append_printf(out, "%s\n\n", safe);
    g_free(text);
}

static void add_setting(GString *out, const GArray *duels)
{
    g_autoptr(GArray) ours = sb_rows_new();
    for (guint i = 0; i < duels->len; i++)
        g_array_append_vals(ours, &g_array_index(duels, sb_duel, i).first, 1);
    g_autofree char *where = sb_rows_list(ours, "{backend} on {machine} ({device})", "; ");
    g_autofree char *how = sb_rows_list(ours, "{precision} on {hardware}", " or ");
    add_paragraph(out, g_strdup_printf("Measured with %s, in %s for each side. Each figure is a "
                                       "rival's time over ours, and means are geometric.",
                                       where, how));
}

static void add_warnings(GString *out, const sb_results *results, const char *const *expected)
{
    g_autoptr(GArray) rows = sb_rows_of(results);
    g_autoptr(GHashTable) ran = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < rows->len; i++)
        g_hash_table_add(ran, (char *)sb_rows_at(rows, i)->result->backend);
    g_autoptr(GString) missing = g_string_new("");
    for (; *expected != NULL; expected++)
        if (g_hash_table_add(ran, (char *)*expected))
            g_string_append_printf(missing, "%s%s", missing->len > 0 ? ", " : "", *expected);
    if (missing->len > 0)
        add_paragraph(out, g_strdup_printf("Not raced, so the figures may flatter us: %s. "
                                           "'scripts/setup rivals' installs the peers.",
                                           missing->str));
    g_autoptr(GArray) failed = sb_rows_where(rows, "status=wrong timeout crash error");
    g_autofree char *failures = sb_rows_list(failed, "{backend} on {problem} ({status})", ", ");
    if (failed->len > 0)
        add_paragraph(out, g_strdup_printf("Some cases failed, and have no time: %s.", failures));
    for (guint i = 0; i < results->runs->len; i++) {
        const sb_run *run = results->runs->pdata[i];
        if (sb_run_fact(run, "plan") != NULL && sb_run_fact(run, "complete") == NULL)
            add_paragraph(out,
                          g_strdup_printf("The run in %s stopped before its end.", run->folder));
    }
}

sb_status sb_headline_write(const sb_results *results, const char *const *expected,
                            GString *markdown, sb_error *err)
{
    g_autofree char *path = sb_data_path("suites/headline.ini");
    g_autoptr(GArray) rules = NULL;
    SB_TRY(sb_duel_rules_read(path, &rules, err));
    g_autoptr(GArray) duels = sb_duels_new();
    for (guint i = 0; i < rules->len; i++)
        sb_duels_add(duels, &g_array_index(rules, sb_duel_rules, i), results);
    if (duels->len == 0)
        return sb_fail(err, SB_ERR_INPUT,
                       "there is no headline: no work was run by both openmp and a peer with as "
                       "many threads");
    g_string_append(markdown, "# Headline\n\n");
    add_setting(markdown, duels);
    add_warnings(markdown, results, expected);
    add_means(markdown, duels, false);
    g_string_append(markdown, "\n## By kind of work\n\n");
    add_means(markdown, duels, true);
    g_string_append(markdown, "\n## Every case\n");
    add_cases(markdown, duels);
    return SB_OK;
}
