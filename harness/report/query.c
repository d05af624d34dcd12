#include "report/query.h"

#include "report/filter.h"
#include "report/sweep.h"

#include <math.h>

sb_status sb_query_check(const sb_query *query, GPtrArray *fields, sb_error *err)
{
    g_auto(GStrv) baselines = g_strsplit(query->baseline != NULL ? query->baseline : "", "|", -1);
    for (guint i = 0; i <= g_strv_length(baselines); i++) {
        const char *text = baselines[i] != NULL ? baselines[i] : query->cases;
        g_autoptr(GArray) terms = sb_filter_parse(text);
        if (terms == NULL)
            return sb_fail(err, SB_ERR_INPUT,
                           "write the filter '%s' as FIELD=A B, FIELD!=A B, FIELD<=NUMBER or "
                           "FIELD>=NUMBER, joined by ';'",
                           text);
        sb_filter_fields(terms, fields);
    }
    sb_fields_in(query->same, fields);
    sb_fields_in(query->largest, fields);
    sb_fields_in(query->fastest, fields);
    return SB_OK;
}

static void keep_fastest(GArray *rows, const char *pattern)
{
    g_autofree char *by_class = g_strconcat(pattern, "\n{loose}", NULL);
    g_autoptr(GPtrArray) groups = sb_rows_group(rows, by_class);
    g_array_set_size(rows, 0);
    for (guint i = 0; i < groups->len; i++)
        g_array_append_vals(rows, sb_rows_fastest(groups->pdata[i]), 1);
}

/* Where baselines are wanted, a size at which none ran does not count. */
static void keep_largest(GArray *rows, const char *pattern, bool paired)
{
    g_autoptr(GPtrArray) groups = sb_rows_group(rows, pattern);
    g_array_set_size(rows, 0);
    for (guint i = 0; i < groups->len; i++) {
        const GArray *group = groups->pdata[i];
        double most = 0;
        for (guint j = 0; j < group->len; j++)
            if (!paired || !sb_row_lacks_baseline(sb_rows_at(group, j)))
                most = fmax(most, sb_rows_at(group, j)->result->size);
        for (guint j = 0; j < group->len; j++)
            if (sb_rows_at(group, j)->result->size == most)
                g_array_append_vals(rows, sb_rows_at(group, j), 1);
    }
}

/* Baselines. */

typedef struct pairing {
    const sb_query *query;
    const char *const *differ;
    const char *const *unswept; /* The same keys, and the tolerances. */
    GHashTable *contests; /* Arrays of the ranked rows that did the same work, at any tolerance. */
    GHashTable *methods;  /* What each backend ran. */
} pairing;

static char *contest_key(const pairing *pairs, const sb_row *row)
{
    const sb_result *own = row->result;
    g_autofree char *workload = sb_fields_workload(own, pairs->unswept);
    g_autofree char *same = sb_fields_fill(row, pairs->query->same, NULL);
    return g_strdup_printf("%p\n%s\n%s\n%.17g\n%s\n%s\n%s", (const void *)own->run, own->family,
                           own->problem, own->size, workload, same,
                           g_strv_contains(pairs->differ, "precision") ? "" : own->precision);
}

static char *method_key(const sb_result *result, const char *method)
{
    return g_strjoin("\n", result->family, result->backend, method, NULL);
}

/* Methods may compute different things, as a gradient and a Hessian do. So a method that both
 * backends have is only compared with itself. */
static bool comparable(const pairing *pairs, const sb_result *own, const sb_result *other)
{
    g_autofree char *key = method_key(own, other->method);
    if (sb_result_loose(other) && !sb_result_loose(own))
        return false;
    return strcmp(own->method, other->method) == 0 || g_strv_contains(pairs->differ, "method") ||
           !g_hash_table_contains(pairs->methods, key);
}

/* A baseline in the same precision, and then with the same threads, comes before a faster one. */
static int likeness(const sb_row *own, const sb_row *other)
{
    g_autofree char *threads = sb_field_text(own, "option.threads");
    g_autofree char *theirs = sb_field_text(other, "option.threads");
    return 2 * (strcmp(own->result->precision, other->result->precision) == 0) +
           (strcmp(threads, theirs) == 0);
}

static GArray *most_alike(const sb_row *row, const GArray *candidates)
{
    GArray *alike = sb_rows_new();
    int best = 0;
    for (guint i = 0; i < candidates->len; i++) {
        int score = likeness(row, sb_rows_at(candidates, i));
        if (score > best)
            g_array_set_size(alike, 0);
        best = MAX(best, score);
        if (score == best)
            g_array_append_vals(alike, sb_rows_at(candidates, i), 1);
    }
    return alike;
}

static GArray *at_same_tolerance(const pairing *pairs, const sb_row *row, const GArray *candidates)
{
    g_autofree char *own = sb_fields_workload(row->result, pairs->differ);
    GArray *same = sb_rows_new();
    for (guint i = 0; i < candidates->len; i++) {
        const sb_row *other = sb_rows_at(candidates, i);
        g_autofree char *theirs = sb_fields_workload(other->result, pairs->differ);
        if (strcmp(own, theirs) == 0)
            g_array_append_vals(same, other, 1);
    }
    return same;
}

/* Among one backend's cases: at the row's own error if they sweep, or else at its tolerance. */
static void choose_baseline(const pairing *pairs, const GArray *candidates, sb_row *row)
{
    g_autoptr(GArray) alike = most_alike(row, candidates);
    const sb_cost cost = sb_sweep_cost(alike, sb_field_number(row, "metric.relative_error"));
    if (cost.result != NULL && sb_sweep_among(alike)) {
        row->baseline = cost.result;
        row->to_equal_error = cost.equal ? cost.time_s / row->baseline->time_s : 0;
        return;
    }
    g_autoptr(GArray) same = at_same_tolerance(pairs, row, candidates);
    g_autoptr(GArray) best = most_alike(row, same);
    if (best->len > 0)
        row->baseline = sb_rows_fastest(best)->result;
}

/* Adds the row once for each backend that has a baseline for it, unless it is a baseline itself. */
static void add_pairs(const pairing *pairs, const GArray *filter, sb_row row, GArray *rows)
{
    g_autofree char *key = contest_key(pairs, &row);
    const GArray *contest = g_hash_table_lookup(pairs->contests, key);
    if (filter == NULL || sb_filter_holds(filter, &row))
        return;
    g_autoptr(GArray) found = sb_rows_new();
    for (guint i = 0; contest != NULL && i < contest->len; i++) {
        const sb_row *other = sb_rows_at(contest, i);
        if (sb_filter_holds(filter, other) && comparable(pairs, row.result, other->result))
            g_array_append_vals(found, other, 1);
    }
    g_autoptr(GPtrArray) backends = sb_rows_group(found, "{backend}");
    for (guint i = 0; i < backends->len; i++) {
        sb_row paired = row;
        choose_baseline(pairs, backends->pdata[i], &paired);
        if (paired.baseline != NULL)
            g_array_append_val(rows, paired);
    }
}

/* The first filter that holds for any case of the same run and family, or NULL. */
static const GArray *choose_filter(const GPtrArray *filters, const sb_row *row)
{
    const GPtrArray *cases = row->result->run->cases;
    for (guint i = 0; i < filters->len; i++) {
        for (guint j = 0; j < cases->len; j++) {
            sb_row other = {.results = row->results, .result = cases->pdata[j]};
            if (strcmp(other.result->family, row->result->family) == 0 &&
                other.result->outcome != SB_UNSUPPORTED &&
                sb_filter_holds(filters->pdata[i], &other))
                return filters->pdata[i];
        }
    }
    return NULL;
}

static GArray *with_baselines(const sb_results *results, const sb_query *query, const GArray *alone)
{
    g_auto(GStrv) differ = sb_words_of(query->differ);
    g_autoptr(GHashTable) contests =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, sb_rows_free);
    g_autoptr(GHashTable) methods = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_addv(builder, (const char **)differ);
    g_strv_builder_addv(builder, (const char **)sb_tolerance_keys);
    g_auto(GStrv) unswept = g_strv_builder_end(builder);
    pairing pairs = {query, (const char *const *)differ, (const char *const *)unswept, contests,
                     methods};
    for (guint i = 0; i < results->cases->len; i++) {
        sb_row row = {.results = results, .result = results->cases->pdata[i]};
        if (row.result->outcome != SB_UNSUPPORTED)
            g_hash_table_add(methods, method_key(row.result, row.result->method));
        if (sb_result_ranked(row.result))
            sb_rows_file(contests, contest_key(&pairs, &row), &row);
    }
    g_auto(GStrv) choices = g_strsplit(query->baseline, "|", -1);
    g_autoptr(GPtrArray) filters = g_ptr_array_new_with_free_func(sb_rows_free);
    for (size_t i = 0; choices[i] != NULL; i++)
        g_ptr_array_add(filters, sb_filter_parse(choices[i]));

    GArray *rows = sb_rows_new();
    const GArray *filter = NULL;
    for (guint i = 0; i < alone->len; i++) {
        const sb_row *row = sb_rows_at(alone, i);
        guint before = rows->len;
        if (i == 0 || row[-1].result->run != row->result->run ||
            strcmp(row[-1].result->family, row->result->family) != 0)
            filter = choose_filter(filters, row);
        add_pairs(&pairs, filter, *row, rows);
        if (rows->len == before)
            g_array_append_vals(rows, row, 1);
    }
    return rows;
}

GArray *sb_query_rows(const sb_results *results, const sb_query *query)
{
    g_autoptr(GArray) all = sb_rows_of(results);
    g_autoptr(GArray) supported = sb_rows_where(all, "status!=unsupported");
    g_autoptr(GArray) alone = sb_rows_where(supported, query->cases);
    GArray *rows =
        query->baseline != NULL ? with_baselines(results, query, alone) : g_array_ref(alone);
    if (query->largest != NULL)
        keep_largest(rows, query->largest, query->baseline != NULL);
    if (query->fastest != NULL)
        keep_fastest(rows, query->fastest);
    return rows;
}
