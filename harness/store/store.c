#include "store/store.h"

#include "formats/table.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FORMAT = 1 };

/* In the order of writing: a case counts as done only once its samples and metrics are there. */
enum { MACHINE, SAMPLES, METRICS, RESULTS, FILE_COUNT };

static const struct {
    const char *name, *header;
} layout[FILE_COUNT] = {
    {"machine.csv", "machine,key,value"},
    {"samples.csv", "machine,case,round,time_s"},
    {"metrics.csv", "machine,case,name,value"},
    {"results.csv", "machine,case,family,problem,method,backend,device,precision,size,options,"
                    "status,time_s,time_lo_s,time_hi_s,total_s,setup_s,compile_s,error,limit,"
                    "solved,message"},
};

struct sb_store {
    char *folder, *machine;
    int lock;
    bool replacing; /* What is pending is the whole of each file. */
    char *paths[FILE_COUNT];
    GString *pending[FILE_COUNT];
    GHashTable *facts, *outcomes;
};

/* The lock on the folder keeps two runs, or a run and its resumption, apart. */
static sb_status open_folder(const char *folder, sb_store **out, sb_error *err)
{
    sb_store *store = g_new0(sb_store, 1);
    *out = store;
    store->folder = g_strdup(folder);
    store->facts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    store->outcomes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < FILE_COUNT; i++) {
        store->paths[i] = g_build_filename(folder, layout[i].name, NULL);
        store->pending[i] = g_string_append_c(g_string_new(layout[i].header), '\n');
    }
    store->lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (store->lock < 0)
        return sb_fail(err, SB_ERR_INPUT, "%s: %s", folder, g_strerror(errno));
    if (flock(store->lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return sb_fail(err, SB_ERR_INPUT, "%s: another run is writing here", folder);
    return SB_OK;
}

void sb_store_free(sb_store *store)
{
    if (store == NULL)
        return;
    if (store->lock >= 0)
        close(store->lock);
    for (size_t i = 0; i < FILE_COUNT; i++) {
        g_free(store->paths[i]);
        g_string_free(store->pending[i], TRUE);
    }
    g_hash_table_unref(store->facts);
    g_hash_table_unref(store->outcomes);
    g_free(store->folder);
    g_free(store->machine);
    g_free(store);
}

/* An empty machine.csv is all that a run leaves if it could not record its command. */
bool sb_store_begun(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, layout[MACHINE].name, NULL);
    struct stat status;
    return stat(path, &status) == 0 && status.st_size > 0;
}

static bool is_unused(const sb_store *store)
{
    g_autoptr(GDir) dir = g_dir_open(store->folder, 0, NULL);
    for (const char *name = NULL; dir != NULL && (name = g_dir_read_name(dir)) != NULL;)
        if (strcmp(name, layout[MACHINE].name) != 0)
            return false;
    return dir != NULL && !sb_store_begun(store->folder);
}

sb_status sb_store_create(const char *folder, sb_store **out, sb_error *err)
{
    if (g_mkdir_with_parents(folder, 0777) != 0)
        return sb_fail(err, SB_ERR_INPUT, "cannot make the folder %s: %s", folder,
                       g_strerror(errno));
    g_autoptr(sb_store) store = NULL;
    SB_TRY(open_folder(folder, &store, err));
    if (!is_unused(store))
        return sb_fail(err, SB_ERR_INPUT,
                       "%s is not empty; choose another --out, or finish its run with --resume",
                       folder);
    *out = g_steal_pointer(&store);
    return SB_OK;
}

sb_status sb_store_resume(const char *folder, sb_store **out, sb_error *err)
{
    g_autoptr(sb_store) store = NULL;
    g_autoptr(sb_results) results = NULL;
    SB_TRY(open_folder(folder, &store, err));
    if (is_unused(store))
        return sb_fail(err, SB_ERR_INPUT, "%s holds no run yet; repeat the run's own command",
                       folder);
    SB_TRY(sb_results_read((const char *[]){folder, NULL}, &results, err));
    if (results->runs->len != 1)
        return sb_fail(err, SB_ERR_INPUT, "%s is not one machine's run", folder);
    const sb_run *run = results->runs->pdata[0];
    sb_store_machine(store, run->machine);
    for (guint i = 0; i < run->keys->len; i++)
        sb_store_fact(store, run->keys->pdata[i], "%s", sb_run_fact(run, run->keys->pdata[i]));
    sb_store_results(store, run);
    store->replacing = true;
    *out = g_steal_pointer(&store);
    return SB_OK;
}

void sb_store_machine(sb_store *store, const char *machine)
{
    g_free(store->machine);
    store->machine = g_strdup(machine);
    g_hash_table_remove_all(store->facts);
    g_hash_table_remove_all(store->outcomes);
    sb_store_fact(store, "format", "%d", FORMAT);
}

const char *sb_store_folder(const sb_store *store)
{
    return store->folder;
}

const char *sb_store_machine_name(const sb_store *store)
{
    return store->machine;
}

bool sb_store_outcome(const sb_store *store, const char *name, sb_outcome *outcome)
{
    void *value = NULL;
    bool found = g_hash_table_lookup_extended(store->outcomes, name, NULL, &value);
    *outcome = (sb_outcome)GPOINTER_TO_UINT(value);
    return found;
}

const char *sb_store_get(const sb_store *store, const char *key)
{
    return g_hash_table_lookup(store->facts, key);
}

static GString *start_row(sb_store *store, size_t file, const char *key)
{
    sb_csv_text(store->pending[file], store->machine);
    sb_csv_text(store->pending[file], key);
    return store->pending[file];
}

/* Free text stays on one line, so that line-based tools can read the files too. */
static char *as_line(const char *text)
{
    return g_strdelimit(g_utf8_make_valid(text, -1), "\r\n", ' ');
}

static void add_line(GString *row, const char *text)
{
    g_autofree char *line = as_line(text);
    sb_csv_text(row, line);
}

void sb_store_fact(sb_store *store, const char *key, const char *format, ...)
{
    if (sb_store_get(store, key) != NULL)
        return;
    va_list arguments;
    va_start(arguments, format);
    char *value = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_hash_table_insert(store->facts, g_strdup(key), value);
    GString *row = start_row(store, MACHINE, key);
    add_line(row, value);
    sb_csv_end(row);
}

bool sb_store_pin(sb_store *store, const char *key, const char *value)
{
    sb_store_fact(store, key, "%s", value);
    g_autofree char *known = as_line(sb_store_get(store, key));
    g_autofree char *given = as_line(value);
    return strcmp(g_strstrip(known), g_strstrip(given)) == 0;
}

static void add_result(sb_store *store, const sb_result *result)
{
    GString *row = start_row(store, RESULTS, result->name);
    g_autofree char *size = g_strdup_printf("%.0f", result->size);
    const char *texts[] = {result->family,
                           result->problem,
                           result->method,
                           result->backend,
                           result->device,
                           result->precision,
                           size,
                           result->options,
                           sb_outcome_name(result->outcome)};
    for (size_t i = 0; i < SB_COUNT(texts); i++)
        add_line(row, texts[i]);
    const double numbers[] = {result->time_s,  result->time_lo_s, result->time_hi_s,
                              result->total_s, result->setup_s,   result->compile_s,
                              result->error,   result->limit,     result->solved};
    for (size_t i = 0; i < SB_COUNT(numbers); i++)
        sb_csv_number(row, numbers[i]);
    add_line(row, result->message);
    sb_csv_end(row);
}

void sb_store_result(sb_store *store, const sb_result *result)
{
    for (guint i = 0; i < result->samples->len; i++) {
        GString *row = start_row(store, SAMPLES, result->name);
        sb_csv_number(row, i + 1);
        sb_csv_number(row, g_array_index(result->samples, double, i));
        sb_csv_end(row);
    }
    for (guint i = 0; i < result->metrics->len; i++) {
        const sb_setting *metric = &g_array_index(result->metrics, sb_setting, i);
        GString *row = start_row(store, METRICS, result->name);
        add_line(row, metric->name);
        sb_csv_number(row, metric->value);
        sb_csv_end(row);
    }
    add_result(store, result);
    g_hash_table_insert(store->outcomes, g_strdup(result->name), GUINT_TO_POINTER(result->outcome));
}

/* One side of a pair is no use without the other, so it is left to be measured again. */
static bool lost_its_partner(const sb_result *result)
{
    g_autofree char *partner = g_str_has_prefix(result->name, SB_OLD_CASE)
                                   ? g_strdup(result->name + strlen(SB_OLD_CASE))
                                   : g_strconcat(SB_OLD_CASE, result->name, NULL);
    return sb_metrics_get(result->metrics, SB_METRIC_VISIT_ROUNDS) >= 1 &&
           sb_run_case(result->run, partner) == NULL;
}

void sb_store_results(sb_store *store, const sb_run *run)
{
    const GPtrArray *const sides[] = {run->cases, run->olds};
    for (size_t side = 0; side < SB_COUNT(sides); side++)
        for (guint i = 0; i < sides[side]->len; i++)
            if (!lost_its_partner(sides[side]->pdata[i]))
                sb_store_result(store, sides[side]->pdata[i]);
}

/* Appends all of the text or, on a full disk, none of it. Returns errno, or 0. */
static int append(const char *path, const GString *text)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (fd < 0)
        return errno;
    off_t before = lseek(fd, 0, SEEK_END);
    int problem = 0;
    for (size_t done = 0; done < text->len && problem == 0;) {
        ssize_t written = write(fd, text->str + done, text->len - done);
        if (written < 0)
            problem = errno;
        else
            done += (size_t)written;
    }
    if (problem != 0 && ftruncate(fd, before) != 0)
        sb_notice("%s may end in a torn row, which readers skip", path);
    return close(fd) != 0 && problem == 0 ? errno : problem;
}

static sb_status fail_writing(const sb_store *store, size_t file, const char *cause, sb_error *err)
{
    if (!sb_store_begun(store->folder))
        return sb_fail(err, SB_ERR_FAILED, "cannot write %s: %s; make room, and repeat the command",
                       store->paths[file], cause);
    return sb_fail(err, SB_ERR_FAILED,
                   "cannot write %s: %s; 'solvebench run --resume %s' finishes the run",
                   store->paths[file], cause, store->folder);
}

sb_status sb_store_commit(sb_store *store, sb_error *err)
{
    for (size_t i = 0; i < FILE_COUNT; i++) {
        const GString *text = store->pending[i];
        g_autoptr(GError) error = NULL;
        if (store->replacing &&
            !g_file_set_contents(store->paths[i], text->str, (gssize)text->len, &error))
            return fail_writing(store, i, error->message, err);
        int problem = store->replacing ? 0 : append(store->paths[i], text);
        if (problem != 0)
            return fail_writing(store, i, g_strerror(problem), err);
        g_string_truncate(store->pending[i], 0);
    }
    store->replacing = false;
    return SB_OK;
}
