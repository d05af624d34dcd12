#include "store/results.h"

#include "base/text.h"
#include "families/family.h"
#include "formats/table.h"

#include <math.h>
#include <sys/stat.h>

enum { NEWEST_FORMAT = 1 };

typedef struct member {
    const char *column;
    size_t offset;
} member;

#define MEMBER(name)                                                                               \
    {                                                                                              \
#name, offsetof(sb_result, name)                                                           \
    }
static const member texts[] = {{"case", offsetof(sb_result, name)},
                               MEMBER(family),
                               MEMBER(problem),
                               MEMBER(method),
                               MEMBER(backend),
                               MEMBER(device),
                               MEMBER(precision),
                               MEMBER(options),
                               MEMBER(message)};
static const member numbers[] = {
    MEMBER(size),    MEMBER(time_s),    MEMBER(time_lo_s), MEMBER(time_hi_s), MEMBER(total_s),
    MEMBER(setup_s), MEMBER(compile_s), MEMBER(error),     MEMBER(limit),     MEMBER(solved)};

/* One folder, while it is read. */
typedef struct reader {
    sb_results *results;
    const char *folder;
    GHashTable *runs; /* By machine. */
    const sb_table *table;
    size_t row;
    bool *warned;
} reader;

static void free_result(void *memory)
{
    sb_result *result = memory;
    g_array_unref(result->samples);
    g_clear_pointer(&result->readings, g_array_unref);
    g_array_unref(result->metrics);
    g_free(result);
}

static void free_run(void *memory)
{
    sb_run *run = memory;
    g_ptr_array_unref(run->keys);
    g_hash_table_unref(run->facts);
    g_ptr_array_unref(run->cases);
    g_ptr_array_unref(run->olds);
    g_hash_table_unref(run->by_name);
    g_free(run);
}

void sb_results_free(sb_results *results)
{
    if (results == NULL)
        return;
    g_ptr_array_unref(results->cases);
    g_ptr_array_unref(results->runs);
    g_string_chunk_free(results->strings);
    g_free(results);
}

static char *keep(sb_results *results, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return g_string_chunk_insert_const(results->strings, valid);
}

static char *text_in(const reader *in, const char *column)
{
    return keep(in->results, sb_table_text(in->table, in->row, sb_table_find(in->table, column)));
}

static sb_status number_in(const reader *in, const char *name, double *value, sb_error *err)
{
    size_t column = sb_table_find(in->table, name);
    *value = (double)NAN;
    if (*sb_table_text(in->table, in->row, column) == '\0')
        return SB_OK;
    return sb_table_number(in->table, in->row, column, value, err);
}

static sb_run *run_in(const reader *in)
{
    char *machine = text_in(in, "machine");
    sb_run *run = g_hash_table_lookup(in->runs, machine);
    if (run == NULL) {
        run = g_new(sb_run, 1);
        *run = (sb_run){.folder = keep(in->results, in->folder),
                        .machine = machine,
                        .label = machine,
                        .keys = g_ptr_array_new(),
                        .facts = g_hash_table_new(g_str_hash, g_str_equal),
                        .cases = g_ptr_array_new_with_free_func(free_result),
                        .olds = g_ptr_array_new_with_free_func(free_result),
                        .by_name = g_hash_table_new(g_str_hash, g_str_equal)};
        g_hash_table_insert(in->runs, machine, run);
        g_ptr_array_add(in->results->runs, run);
    }
    return run;
}

static sb_status read_fact(const reader *in, sb_error *err)
{
    sb_run *run = run_in(in);
    char *key = text_in(in, "key");
    char *value = text_in(in, "value");
    if (strcmp(key, "format") == 0 && !(sb_fact_number(value) <= NEWEST_FORMAT))
        return sb_table_fail(in->table, in->row, SB_TABLE_ABSENT, err,
                             "the run is in format %s, and this solvebench reads up to %d; use a "
                             "newer one",
                             value, NEWEST_FORMAT);
    if (g_hash_table_insert(run->facts, key, value))
        g_ptr_array_add(run->keys, key);
    return SB_OK;
}

static sb_status read_result(const reader *in, sb_error *err)
{
    sb_run *run = run_in(in);
    sb_result *result = g_new(sb_result, 1);
    *result = (sb_result){.run = run,
                          .samples = g_array_new(FALSE, FALSE, sizeof(double)),
                          .metrics = sb_metrics_new()};
    const bool old = g_str_has_prefix(text_in(in, "case"), SB_OLD_CASE);
    g_ptr_array_add(old ? run->olds : run->cases, result);
    if (!old)
        g_ptr_array_add(in->results->cases, result);
    for (size_t i = 0; i < SB_COUNT(texts); i++)
        G_STRUCT_MEMBER(const char *, result, texts[i].offset) = text_in(in, texts[i].column);
    for (size_t i = 0; i < SB_COUNT(numbers); i++)
        SB_TRY(number_in(in, numbers[i].column, G_STRUCT_MEMBER_P(result, numbers[i].offset), err));

    const char *status = text_in(in, "status");
    while (result->outcome < SB_OUTCOME_COUNT &&
           g_ascii_strcasecmp(status, sb_outcome_name(result->outcome)) != 0)
        result->outcome++;
    if (result->outcome == SB_OUTCOME_COUNT)
        return sb_table_fail(in->table, in->row, sb_table_find(in->table, "status"), err,
                             "'%s' is not a status", status);
    if (!g_hash_table_insert(run->by_name, (char *)result->name, result))
        return sb_table_fail(in->table, in->row, SB_TABLE_ABSENT, err,
                             "a second row for the case %s on %s", result->name, run->machine);
    return SB_OK;
}

static sb_result *result_in(const reader *in)
{
    const sb_run *run = g_hash_table_lookup(in->runs, text_in(in, "machine"));
    return run != NULL ? g_hash_table_lookup(run->by_name, text_in(in, "case")) : NULL;
}

/* An interrupted run may have written a case's samples and not yet its row. A finished one has been
 * edited. */
static void warn_of_stray_sample(const reader *in)
{
    const sb_run *run = g_hash_table_lookup(in->runs, text_in(in, "machine"));
    if (*in->warned || (run != NULL && sb_run_fact(run, "complete") == NULL))
        return;
    sb_error stray;
    (void)sb_table_fail(in->table, in->row, SB_TABLE_ABSENT, &stray,
                        "results.csv has no row for this machine and case");
    sb_notice("warning: %s, so such samples are left out", stray.message);
    *in->warned = true;
}

static sb_status read_sample(const reader *in, sb_error *err)
{
    sb_result *result = result_in(in);
    double time_s = 0;
    if (result == NULL) {
        warn_of_stray_sample(in);
        return SB_OK;
    }
    SB_TRY(number_in(in, "time_s", &time_s, err));
    if (!isnan(time_s))
        g_array_append_val(result->samples, time_s);
    return SB_OK;
}

static sb_status read_metric(const reader *in, sb_error *err)
{
    sb_result *result = result_in(in);
    double value = 0;
    if (result == NULL)
        return SB_OK;
    SB_TRY(number_in(in, "value", &value, err));
    sb_metrics_set(result->metrics, text_in(in, "name"), value);
    return SB_OK;
}

/* The format is checked first, and results come before what belongs to them. */
static const struct layout {
    const char *file;
    const char *columns; /* The first `needed` of them must be there. */
    size_t needed;
    sb_status (*read_row)(const reader *in, sb_error *err);
} layouts[] = {
    {"machine.csv", "machine,key,value", 3, read_fact},
    {"results.csv",
     "machine,case,family,problem,method,backend,precision,size,options,status,time_s,device,"
     "time_lo_s,time_hi_s,total_s,setup_s,compile_s,error,limit,solved,message",
     11, read_result},
    {"samples.csv", "machine,case,time_s,round", 3, read_sample},
    {"metrics.csv", "machine,case,name,value", 4, read_metric},
};

static sb_status read_file(reader in, const struct layout *layout, sb_error *err)
{
    g_autofree char *path = g_build_filename(in.folder, layout->file, NULL);
    struct stat status;
    /* A run that was stopped as it began has only its machine.csv. */
    if (stat(path, &status) != 0 || status.st_size == 0)
        return layout->read_row != read_result || g_hash_table_size(in.runs) > 0
                   ? SB_OK
                   : sb_fail(err, SB_ERR_INPUT, "%s is not a run's folder: it has no results.csv",
                             in.folder);
    g_auto(GStrv) columns = g_strsplit(layout->columns, ",", -1);
    g_autoptr(sb_table) table = NULL;
    SB_TRY(sb_table_read(path, SB_TABLE_LOG, (const char *const *)columns, &table, err));
    for (size_t i = 0, column = 0; i < layout->needed; i++)
        SB_TRY(sb_table_need(table, columns[i], &column, err));
    bool warned = false;
    in.warned = &warned;
    in.table = table;
    for (in.row = 0; in.row < sb_table_rows(table); in.row++)
        SB_TRY(layout->read_row(&in, err));
    return SB_OK;
}

static bool repeats(const sb_run *run, const sb_run *other)
{
    if (run == other || strcmp(run->machine, other->machine) != 0)
        return false;
    for (guint i = 0; i < run->cases->len; i++)
        if (sb_run_case(other, ((const sb_result *)run->cases->pdata[i])->name) != NULL)
            return true;
    return false;
}

/* Shards of one run keep one label; a run made twice gets two. */
static void label_runs(sb_results *results)
{
    for (guint i = 0; i < results->runs->len; i++) {
        sb_run *run = results->runs->pdata[i];
        bool repeated = false;
        for (guint j = 0; j < results->runs->len && !repeated; j++)
            repeated = repeats(run, results->runs->pdata[j]);
        g_autofree char *label = g_strdup_printf("%s (%s)", run->machine, run->folder);
        if (repeated)
            run->label = keep(results, label);
    }
}

sb_status sb_results_read(const char *const *folders, sb_results **out, sb_error *err)
{
    g_autoptr(sb_results) results = g_new(sb_results, 1);
    *results = (sb_results){g_ptr_array_new_with_free_func(free_run), g_ptr_array_new(),
                            g_string_chunk_new(1 << 12)};
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; folders[i] != NULL; i++) {
        if (!g_hash_table_add(seen, g_canonicalize_filename(folders[i], NULL)))
            continue;
        g_autoptr(GHashTable) runs = g_hash_table_new(g_str_hash, g_str_equal);
        for (size_t j = 0; j < SB_COUNT(layouts); j++)
            SB_TRY(read_file((reader){.results = results, .folder = folders[i], .runs = runs},
                             &layouts[j], err));
    }
    label_runs(results);
    *out = g_steal_pointer(&results);
    return SB_OK;
}

const sb_result *sb_run_case(const sb_run *run, const char *name)
{
    return g_hash_table_lookup(run->by_name, name);
}

const char *sb_run_fact(const sb_run *run, const char *key)
{
    return g_hash_table_lookup(run->facts, key);
}

const char *sb_run_backend_fact(const sb_run *run, const char *backend, const char *key)
{
    g_autofree char *whole = g_strjoin(".", "backend", backend, key, NULL);
    return sb_run_fact(run, whole);
}

double sb_fact_number(const char *text)
{
    g_autofree char *pointed = g_strdelimit(g_strdup(text != NULL ? text : ""), ",", '.');
    double value = 0;
    return sb_parse_real(pointed, &value) ? value : (double)NAN;
}

bool sb_result_trusted(const sb_result *result)
{
    bool right = result->outcome == SB_PASS ||
                 (result->outcome == SB_UNSOLVED && result->solved >= SB_LEAST_SOLVED);
    return right && result->time_s > 0 && isfinite(result->time_s);
}

bool sb_result_simulated(const sb_result *result)
{
    return strstr(result->device, "simulated") != NULL;
}

bool sb_result_loose(const sb_result *result)
{
    /* The first release recorded no class, and knew its loose method by name. */
    for (size_t i = 0; sb_families[i] != NULL; i++)
        if (g_strcmp0(sb_families[i]->name, result->family) == 0 &&
            g_strcmp0(sb_families[i]->released_loose_method, result->method) == 0)
            return true;
    return sb_metrics_get(result->metrics, "loose") > 0;
}

bool sb_result_ranked(const sb_result *result)
{
    return sb_result_trusted(result) && !sb_result_simulated(result) &&
           !(sb_metrics_get(result->metrics, "bound") > 0);
}
