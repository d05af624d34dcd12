#include "report/claims.h"

#include "base/text.h"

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
        g_autoptr(GArray) right = sb_rows_where(rows, "ranked=1");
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
    g_autoptr(GArray) accurate = sb_rows_where(rows, "loose=0");
    bool unmarked = accurate->len == 0 && strstr(line, SB_LOOSE_MARK) == NULL;
    g_string_append_printf(measured, "%s%s%s", measured->len > 0 ? "\n" : "", line,
                           unmarked ? " " SB_LOOSE_MARK : "");
    return within(check, value);
}

/* Where a check races both classes, the loose one is shown apart and settles nothing. */
static bool judge_groups(const sb_section *check, const GArray *rows, GString *measured)
{
    const bool race = check->query.baseline != NULL;
    const char *per = sb_section_get(check, "per");
    g_autofree char *pattern = g_strconcat(per ? per : "{where}", race ? "\n{loose}" : "", NULL);
    g_autoptr(GPtrArray) groups = sb_rows_group(rows, pattern);
    g_autoptr(GArray) accurate = sb_rows_where(rows, "loose=0");
    bool borne_out = false;
    for (guint i = 0; i < groups->len; i++) {
        bool apart = race && accurate->len > 0 && sb_result_loose(sb_rows_first(groups, i)->result);
        borne_out |= judge_group(check, groups->pdata[i], measured) && !apart;
    }
    return borne_out;
}

/* A claim is reproduced if one group bears it out, and is not testable if there is no group. */
sb_ruling sb_check_judge(const sb_section *check, const sb_results *results, GString *measured)
{
    g_autoptr(GPtrArray) cases = g_ptr_array_new();
    for (guint i = 0; i < results->cases->len; i++)
        if (!sb_result_simulated(results->cases->pdata[i]))
            g_ptr_array_add(cases, results->cases->pdata[i]);
    sb_results real = *results;
    real.cases = cases;
    g_autoptr(GArray) all = sb_query_rows(&real, &check->query);
    g_autoptr(GArray) rows = sb_rows_new();
    for (guint i = 0; i < all->len; i++) {
        const sb_row *row = sb_rows_at(all, i);
        if (check->query.baseline == NULL || !sb_row_lacks_baseline(row))
            g_array_append_vals(rows, row, 1);
    }
    const bool borne_out = judge_groups(check, rows, measured);
    if (sb_section_get(check, "claim") == NULL)
        return SB_MEASURED;
    if (rows->len > 0)
        return borne_out ? SB_REPRODUCED : SB_NOT_REPRODUCED;
    const char *otherwise = sb_section_get(check, "otherwise");
    g_string_append(measured, otherwise != NULL ? otherwise : "No case for it ran.");
    if (cases->len < results->cases->len)
        g_string_append(measured, " A simulated device does not count.");
    return SB_NOT_TESTABLE;
}

sb_ruling sb_figure_judge(const sb_figure *figure, const sb_results *results, GString *measured)
{
    sb_ruling worst = SB_MEASURED;
    for (guint i = 0; i < figure->checks->len; i++) {
        g_autoptr(GString) lines = g_string_new("");
        sb_ruling ruling = sb_check_judge(figure->checks->pdata[i], results, lines);
        if (measured != NULL && lines->len > 0)
            g_string_append_printf(measured, "%s\n", lines->str);
        worst = MAX(worst, ruling);
    }
    return worst;
}
