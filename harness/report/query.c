#include "report/query.h"

#include "base/text.h"

#include <math.h>

/* Filters. */

typedef struct term {
    char *field;
    char relation; /* '=', or the first character of "!=", "<=" or ">=". */
    GStrv values;
} term;

static void clear_term(void *memory)
{
    g_free(((term *)memory)->field);
    g_strfreev(((term *)memory)->values);
}

static GStrv words_of(const char *text)
{
    g_autofree char *copy = g_strstrip(g_strdup(text != NULL ? text : ""));
    return g_regex_split_simple("\\s+", copy, 0, 0);
}

/* NULL if the text is not well formed. */
static GArray *filter_parse(const char *text)
{
    g_autoptr(GArray) terms = g_array_new(FALSE, FALSE, sizeof(term));
    g_array_set_clear_func(terms, clear_term);
    g_auto(GStrv) parts = g_strsplit(text != NULL ? text : "", ";", -1);
    for (size_t i = 0; parts[i] != NULL; i++) {
        const char *part = g_strstrip(parts[i]);
        size_t length = strcspn(part, "=!<>");
        const char *equals = part + length + (part[length] != '=' && part[length] != '\0');
        if (length == 0 || *equals != '=')
            return NULL;
        term parsed = {g_strstrip(g_strndup(part, length)), part[length], words_of(equals + 1)};
        g_array_append_val(terms, parsed);
        if (strchr("<>", parsed.relation) != NULL && isnan(sb_fact_number(parsed.values[0])))
            return NULL;
    }
    return g_steal_pointer(&terms);
}

static bool term_holds(const term *test, const sb_row *row)
{
    double number = sb_field_number(row, test->field);
    if (test->relation == '<')
        return number <= sb_fact_number(test->values[0]);
    if (test->relation == '>')
        return number >= sb_fact_number(test->values[0]);
    g_autofree char *text = sb_field_text(row, test->field);
    bool found = test->values[0] == NULL && *text == '\0';
    for (size_t i = 0; test->values[i] != NULL && !found; i++)
        found = isnan(number) ? strcmp(text, test->values[i]) == 0
                              : number == sb_fact_number(test->values[i]);
    return found == (test->relation == '=');
}

static bool filter_holds(const GArray *terms, const sb_row *row)
{
    for (guint i = 0; i < terms->len; i++)
        if (!term_holds(&g_array_index(terms, term, i), row))
            return false;
    return true;
}

sb_status sb_query_check(const sb_query *query, sb_error *err)
{
    g_auto(GStrv) baselines = g_strsplit(query->baseline != NULL ? query->baseline : "", "|", -1);
    for (guint i = 0; i <= g_strv_length(baselines); i++) {
        const char *text = baselines[i] != NULL ? baselines[i] : query->cases;
        g_autoptr(GArray) terms = filter_parse(text);
        if (terms == NULL)
            return sb_fail(err, SB_ERR_INPUT,
                           "write the filter '%s' as FIELD=A B, FIELD!=A B, FIELD<=NUMBER or "
                           "FIELD>=NUMBER, joined by ';'",
                           text);
    }
    return SB_OK;
}

/* Groups. */

static GArray *rows_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(sb_row));
}

static void free_rows(void *rows)
{
    g_array_unref(rows);
}

/* Takes the key. Returns the row's group, which is new if its length is 1. */
static GArray *file_under(GHashTable *groups, char *key, const sb_row *row)
{
    GArray *group = g_hash_table_lookup(groups, key);
    if (group == NULL)
        g_hash_table_insert(groups, key, group = rows_new());
    else
        g_free(key);
    return g_array_append_vals(group, row, 1);
}

GPtrArray *sb_rows_group(const GArray *rows, const char *pattern)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func(free_rows);
    g_autoptr(GHashTable) by_text = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < rows->len; i++) {
        const sb_row *row = sb_rows_at(rows, i);
        GArray *group = file_under(by_text, sb_fields_fill(row, pattern, NULL), row);
        if (group->len == 1)
            g_ptr_array_add(groups, group);
    }
    return groups;
}

static int standing(const sb_result *result)
{
    return sb_result_ranked(result) + sb_result_trusted(result);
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

static void keep_fastest(GArray *rows, const char *pattern)
{
    g_autoptr(GPtrArray) groups = sb_rows_group(rows, pattern);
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
    GHashTable *contests; /* Arrays of the ranked rows that did the same work. */
    GHashTable *methods;  /* What each backend ran. */
} pairing;

static char *contest_key(const pairing *pairs, const sb_row *row)
{
    const sb_result *own = row->result;
    g_autofree char *workload = sb_fields_workload(own, pairs->differ);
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

/* Adds the row once for each backend that has a baseline for it, unless it is a baseline itself. */
static void add_pairs(const pairing *pairs, const GArray *filter, sb_row row, GArray *rows)
{
    g_autofree char *key = contest_key(pairs, &row);
    const GArray *contest = g_hash_table_lookup(pairs->contests, key);
    if (filter == NULL || filter_holds(filter, &row))
        return;
    g_autoptr(GArray) found = rows_new();
    for (guint i = 0; contest != NULL && i < contest->len; i++) {
        const sb_row *other = sb_rows_at(contest, i);
        if (filter_holds(filter, other) && comparable(pairs, row.result, other->result))
            g_array_append_vals(found, other, 1);
    }
    g_autoptr(GPtrArray) backends = sb_rows_group(found, "{backend}");
    for (guint i = 0; i < backends->len; i++) {
        const GArray *candidates = backends->pdata[i];
        const sb_row *best = sb_rows_at(candidates, 0);
        for (guint j = 1; j < candidates->len; j++) {
            const sb_row *other = sb_rows_at(candidates, j);
            int ahead = likeness(&row, other) - likeness(&row, best);
            if (ahead > 0 || (ahead == 0 && other->result->time_s < best->result->time_s))
                best = other;
        }
        row.baseline = best->result;
        g_array_append_val(rows, row);
    }
}

/* The first filter that holds for any case of the same run and family, or NULL. */
static const GArray *choose_filter(const GPtrArray *filters, const sb_row *row)
{
    const GPtrArray *cases = row->result->run->cases;
    for (guint i = 0; i < filters->len; i++) {
        for (guint j = 0; j < cases->len; j++) {
            sb_row other = {row->results, cases->pdata[j], NULL};
            if (strcmp(other.result->family, row->result->family) == 0 &&
                other.result->outcome != SB_UNSUPPORTED && filter_holds(filters->pdata[i], &other))
                return filters->pdata[i];
        }
    }
    return NULL;
}

static GArray *with_baselines(const sb_results *results, const sb_query *query, const GArray *alone)
{
    g_auto(GStrv) differ = words_of(query->differ);
    g_autoptr(GHashTable) contests =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_rows);
    g_autoptr(GHashTable) methods = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    pairing pairs = {query, (const char *const *)differ, contests, methods};
    for (guint i = 0; i < results->cases->len; i++) {
        sb_row row = {results, results->cases->pdata[i], NULL};
        if (row.result->outcome != SB_UNSUPPORTED)
            g_hash_table_add(methods, method_key(row.result, row.result->method));
        if (sb_result_ranked(row.result))
            file_under(contests, contest_key(&pairs, &row), &row);
    }
    g_auto(GStrv) choices = g_strsplit(query->baseline, "|", -1);
    g_autoptr(GPtrArray) filters = g_ptr_array_new_with_free_func(free_rows);
    for (size_t i = 0; choices[i] != NULL; i++)
        g_ptr_array_add(filters, filter_parse(choices[i]));

    GArray *rows = rows_new();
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
    g_autoptr(GArray) filter = filter_parse(query->cases);
    g_autoptr(GArray) alone = rows_new();
    for (guint i = 0; i < results->cases->len; i++) {
        sb_row row = {results, results->cases->pdata[i], NULL};
        if (row.result->outcome != SB_UNSUPPORTED && filter_holds(filter, &row))
            g_array_append_val(alone, row);
    }
    GArray *rows =
        query->baseline != NULL ? with_baselines(results, query, alone) : g_array_ref(alone);
    if (query->largest != NULL)
        keep_largest(rows, query->largest, query->baseline != NULL);
    if (query->fastest != NULL)
        keep_fastest(rows, query->fastest);
    return rows;
}
