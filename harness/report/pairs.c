/* Which case of one run answers to which of another. */
#include "report/compare.h"

#include "base/statistics.h"
#include "base/text.h"

#include <math.h>

/* A row without its samples has at least its median, and perhaps that median's 95% interval. */
static sb_reading reading_of(const sb_result *result)
{
    const size_t count = result->samples->len;
    g_autofree double *logs = g_new(double, count + 1);
    for (size_t i = 0; i < count; i++)
        logs[i] = log(g_array_index(result->samples, double, i));
    if (count > 0)
        return sb_reading_of(logs, count);
    sb_reading reading = sb_reading_of(&(double){log(result->time_s)}, 1);
    if (result->time_hi_s >= result->time_lo_s)
        reading.error = log(result->time_hi_s / result->time_lo_s) / 4;
    return reading;
}

static void note_run(sb_result *into, const sb_result *of)
{
    const sb_reading reading = reading_of(of);
    if (into->readings == NULL)
        into->readings = g_array_new(FALSE, FALSE, sizeof reading);
    g_array_append_val(into->readings, reading);
    if (into->samples->len > 0)
        into->time_s = sb_summarise((const void *)into->samples->data, into->samples->len).median;
}

static void pool(sb_result *into, const sb_result *more)
{
    const double runs = into->readings->len;
    const double pace_s = sb_metrics_get(into->metrics, "host_pace_s");
    into->outcome = sb_outcome_worse(into->outcome, more->outcome);
    into->solved = fmin(into->solved, more->solved);
    g_array_append_vals(into->samples, more->samples->data, more->samples->len);
    sb_metrics_set(into->metrics, "disturbed_samples",
                   sb_metrics_get(into->metrics, "disturbed_samples") +
                       sb_metrics_get(more->metrics, "disturbed_samples"));
    sb_metrics_set(into->metrics, "host_pace_s",
                   (runs * pace_s + sb_metrics_get(more->metrics, "host_pace_s")) / (runs + 1));
}

static void pool_repeats(sb_results *results)
{
    g_autoptr(GHashTable) firsts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    guint kept = 0;
    for (guint i = 0; i < results->cases->len; i++) {
        sb_result *result = results->cases->pdata[i];
        g_autofree char *key = g_strjoin("\n", result->run->machine, result->name, NULL);
        sb_result *first = g_hash_table_lookup(firsts, key);
        if (first != NULL) {
            pool(first, result);
            g_hash_table_remove(result->run->by_name, result->name);
        } else {
            g_hash_table_insert(firsts, g_steal_pointer(&key), result);
            results->cases->pdata[kept++] = result;
        }
        note_run(first != NULL ? first : result, result);
    }
    g_ptr_array_set_size(results->cases, (int)kept);
    for (guint i = 0; i < results->runs->len; i++) {
        const GPtrArray *olds = ((const sb_run *)results->runs->pdata[i])->olds;
        for (guint j = 0; j < olds->len; j++)
            note_run(olds->pdata[j], olds->pdata[j]);
    }
}

static bool is_run(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, "results.csv", NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

static void add_runs_inside(GPtrArray *runs, const char *folder)
{
    g_autoptr(GPtrArray) inside = sb_folder_list(folder, "");
    for (guint i = 0; i < inside->len; i++)
        if (is_run(inside->pdata[i]))
            g_ptr_array_add(runs, g_strdup(inside->pdata[i]));
}

sb_status sb_pairs_read_side(const char *folder, sb_results **results, sb_error *err)
{
    g_autoptr(GPtrArray) runs = g_ptr_array_new_with_free_func(g_free);
    if (!is_run(folder))
        add_runs_inside(runs, folder);
    if (runs->len == 0)
        g_ptr_array_add(runs, g_strdup(folder));
    for (guint i = 0, count = runs->len; i < count; i++) {
        g_autofree char *again = g_build_filename(runs->pdata[i], SB_AGAIN_FOLDER, NULL);
        add_runs_inside(runs, again);
    }
    g_ptr_array_add(runs, NULL);
    SB_TRY(sb_results_read((const char *const *)runs->pdata, results, err));
    pool_repeats(*results);
    return SB_OK;
}

static bool is_repeated(const sb_results *results, const char *name)
{
    unsigned count = 0;
    for (guint i = 0; i < results->runs->len; i++)
        count += sb_run_case(results->runs->pdata[i], name) != NULL;
    return count > 1;
}

/* The machine counts only where a folder has the case from more than one. */
static char *key_of(const sb_result *result, const sb_results *before, const sb_results *after,
                    bool across)
{
    bool repeated = is_repeated(before, result->name) || is_repeated(after, result->name);
    const char *machine = repeated ? result->run->machine : "";
    if (!across)
        return g_strjoin("\n", machine, result->name, NULL);
    return g_strdup_printf("%s\n%s/%s/%s/%s/%.0f/%s", machine, result->family, result->problem,
                           result->method, result->precision, result->size, result->options);
}

GArray *sb_pairs_match(const sb_results *before, const sb_results *after,
                       const char *const backends[2])
{
    GArray *pairs = g_array_new(FALSE, FALSE, sizeof(sb_pair));
    g_autoptr(GHashTable) places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (int side = 0; side < 2; side++) {
        const GPtrArray *cases = side == 0 ? before->cases : after->cases;
        for (guint i = 0; i < cases->len; i++) {
            const sb_result *result = cases->pdata[i];
            if (backends != NULL && strcmp(result->backend, backends[side]) != 0)
                continue;
            g_autofree char *key = key_of(result, before, after, backends != NULL);
            void *place = NULL;
            if (side == 1 && g_hash_table_lookup_extended(places, key, NULL, &place)) {
                g_array_index(pairs, sb_pair, GPOINTER_TO_UINT(place)).after = result;
                continue;
            }
            sb_pair pair = {.before = side == 0 ? result : NULL,
                            .after = side == 1 ? result : NULL};
            g_hash_table_insert(places, g_steal_pointer(&key), GUINT_TO_POINTER(pairs->len));
            g_array_append_val(pairs, pair);
        }
    }
    return pairs;
}

GArray *sb_pairs_match_sides(const sb_results *results)
{
    GArray *pairs = g_array_new(FALSE, FALSE, sizeof(sb_pair));
    g_autoptr(GHashTable) answered = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < results->cases->len; i++) {
        sb_pair pair = {.after = results->cases->pdata[i]};
        char *name = g_strconcat(SB_OLD_CASE, pair.after->name, NULL);
        pair.before = sb_run_case(pair.after->run, name);
        const double rounds = sb_metrics_get(pair.after->metrics, SB_METRIC_VISIT_ROUNDS);
        const guint samples = pair.after->samples->len;
        pair.paired = pair.before != NULL && pair.before->samples->len == samples && rounds >= 1 &&
                      rounds <= samples;
        g_hash_table_add(answered, name);
        g_array_append_val(pairs, pair);
    }
    for (guint i = 0; i < results->runs->len; i++) {
        const GPtrArray *olds = ((const sb_run *)results->runs->pdata[i])->olds;
        for (guint j = 0; j < olds->len; j++) {
            const sb_pair pair = {.before = olds->pdata[j]};
            if (!g_hash_table_contains(answered, pair.before->name))
                g_array_append_val(pairs, pair);
        }
    }
    return pairs;
}

static bool has_backend(const sb_results *results, const char *backend)
{
    for (guint i = 0; results != NULL && i < results->cases->len; i++)
        if (strcmp(((const sb_result *)results->cases->pdata[i])->backend, backend) == 0)
            return true;
    return false;
}

/* The one backend that is no peer and that `other` lacks; NULL if there are none or several. */
static const char *sole_backend(const sb_results *results, const sb_results *other)
{
    const char *found = NULL;
    for (guint i = 0; i < results->cases->len; i++) {
        const sb_result *result = results->cases->pdata[i];
        if (g_strcmp0(found, result->backend) == 0 ||
            g_strcmp0(sb_run_backend_fact(result->run, result->backend, "peer"), "1") == 0 ||
            has_backend(other, result->backend))
            continue;
        if (found != NULL)
            return NULL;
        found = result->backend;
    }
    return found;
}

sb_status sb_pairs_guess_backends(const sb_results *before, const sb_results *after,
                                  const char *backends[2], sb_error *err)
{
    for (int side = 0; side < 2; side++) {
        const sb_results *own = side == 0 ? before : after;
        backends[side] = sole_backend(own, side == 0 ? after : before);
        if (backends[side] == NULL)
            backends[side] = sole_backend(own, NULL);
        if (backends[side] == NULL)
            return sb_fail(err, SB_ERR_INPUT,
                           "it is not clear which backends to pair; name them with --backend A,B");
    }
    return SB_OK;
}

static void note_difference(GPtrArray *notes, const char *what, const char *before,
                            const char *after)
{
    if (before == NULL || after == NULL || strcmp(before, after) == 0)
        return;
    char *note = g_strdup_printf("%s differs: %.80s, then %.80s", what, before, after);
    if (g_ptr_array_find_with_equal_func(notes, note, g_str_equal, NULL))
        g_free(note);
    else
        g_ptr_array_add(notes, note);
}

GPtrArray *sb_pairs_differences(const GArray *pairs)
{
    static const char *const facts[] = {"cpu", "cpu_threads", "os", "compiler", "seed"};
    GPtrArray *notes = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < pairs->len; i++) {
        const sb_result *a = g_array_index(pairs, sb_pair, i).before;
        const sb_result *b = g_array_index(pairs, sb_pair, i).after;
        if (a == NULL || b == NULL)
            continue;
        note_difference(notes, "the machine", a->run->machine, b->run->machine);
        note_difference(notes, "the device", a->device, b->device);
        note_difference(notes, "the driver", sb_run_backend_fact(a->run, a->backend, "driver"),
                        sb_run_backend_fact(b->run, b->backend, "driver"));
        for (size_t f = 0; f < SB_COUNT(facts); f++)
            note_difference(notes, facts[f], sb_run_fact(a->run, facts[f]),
                            sb_run_fact(b->run, facts[f]));
        g_autofree char *hash = g_strdup_printf("problem.%s.sha256", a->problem);
        note_difference(notes, hash, sb_run_fact(a->run, hash), sb_run_fact(b->run, hash));
    }
    return notes;
}
