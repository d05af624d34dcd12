#include "report/rows.h"

#include "report/filter.h"

#include <math.h>

GArray *sb_rows_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(sb_row));
}

void sb_rows_free(void *rows)
{
    g_array_unref(rows);
}

GArray *sb_rows_file(GHashTable *groups, char *key, const sb_row *row)
{
    GArray *group = g_hash_table_lookup(groups, key);
    if (group == NULL)
        g_hash_table_insert(groups, key, group = sb_rows_new());
    else
        g_free(key);
    return g_array_append_vals(group, row, 1);
}

GPtrArray *sb_rows_group(const GArray *rows, const char *pattern)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func(sb_rows_free);
    g_autoptr(GHashTable) by_text = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < rows->len; i++) {
        const sb_row *row = sb_rows_at(rows, i);
        GArray *group = sb_rows_file(by_text, sb_fields_fill(row, pattern, NULL), row);
        if (group->len == 1)
            g_ptr_array_add(groups, group);
    }
    return groups;
}

static int standing(const sb_result *result)
{
    if (!sb_result_ranked(result))
        return sb_result_trusted(result);
    return sb_result_loose(result) ? 2 : 3;
}

const sb_row *sb_rows_fastest(const GArray *rows)
{
    const sb_row *best = sb_rows_at(rows, 0);
    for (guint i = 1; i < rows->len; i++) {
        const sb_result *rival = sb_rows_at(rows, i)->result;
        int ahead = standing(rival) - standing(best->result);
        if (ahead > 0 || (ahead == 0 && rival->time_s < best->result->time_s))
            best = sb_rows_at(rows, i);
    }
    return best;
}

GArray *sb_rows_of(const sb_results *results)
{
    GArray *rows = sb_rows_new();
    for (guint i = 0; i < results->cases->len; i++) {
        sb_row row = {.results = results, .result = results->cases->pdata[i]};
        g_array_append_val(rows, row);
    }
    return rows;
}

GArray *sb_rows_where(const GArray *rows, const char *filter)
{
    g_autoptr(GArray) terms = sb_filter_parse(filter);
    GArray *kept = sb_rows_new();
    for (guint i = 0; i < rows->len; i++)
        if (sb_filter_holds(terms, sb_rows_at(rows, i)))
            g_array_append_vals(kept, sb_rows_at(rows, i), 1);
    return kept;
}

double sb_rows_geomean(const GArray *rows, const char *field)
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

const sb_row *sb_rows_least(const GArray *rows, const char *field)
{
    const sb_row *least = sb_rows_at(rows, 0);
    for (guint i = 1; i < rows->len; i++)
        if (sb_field_number(sb_rows_at(rows, i), field) < sb_field_number(least, field))
            least = sb_rows_at(rows, i);
    return least;
}

char *sb_rows_list(const GArray *rows, const char *pattern, const char *separator)
{
    g_autoptr(GPtrArray) groups = sb_rows_group(rows, pattern);
    GString *list = g_string_new("");
    for (guint i = 0; i < groups->len; i++) {
        g_autofree char *item = sb_fields_fill(sb_rows_first(groups, i), pattern, NULL);
        g_string_append_printf(list, "%s%s", i > 0 ? separator : "", item);
    }
    return g_string_free(list, FALSE);
}
