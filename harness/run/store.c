#include "run/store.h"

#include "formats/table.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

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
    char *paths[FILE_COUNT];
    GString *pending[FILE_COUNT];
    GHashTable *facts, *statuses;
};

/* The lock on the folder keeps two runs, or a run and its resumption, apart. */
static sb_status open_folder(const char *folder, sb_store **out, sb_error *err)
{
    sb_store *store = g_new0(sb_store, 1);
    *out = store;
    store->folder = g_strdup(folder);
    store->facts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    store->statuses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (size_t i = 0; i < FILE_COUNT; i++) {
        store->paths[i] = g_build_filename(folder, layout[i].name, NULL);
        store->pending[i] = g_string_new("");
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
    g_hash_table_unref(store->statuses);
    g_free(store->folder);
    g_free(store->machine);
    g_free(store);
}

sb_status sb_store_create(const char *folder, const char *machine, sb_store **out, sb_error *err)
{
    if (g_mkdir_with_parents(folder, 0777) != 0)
        return sb_fail(err, SB_ERR_INPUT, "cannot make the folder %s: %s", folder,
                       g_strerror(errno));
    g_autoptr(sb_store) store = NULL;
    SB_TRY(open_folder(folder, &store, err));
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    if (dir == NULL || g_dir_read_name(dir) != NULL)
        return sb_fail(err, SB_ERR_INPUT,
                       "%s is not empty; choose another --out, or finish its run with --resume",
                       folder);
    store->machine = g_strdup(machine);
    for (size_t i = 0; i < FILE_COUNT; i++)
        g_string_printf(store->pending[i], "%s\n", layout[i].header);
    sb_store_fact(store, "format", SB_RESULTS_FORMAT);
    *out = g_steal_pointer(&store);
    return SB_OK;
}

/* Rewrites one file with its whole rows, less those of cases that have no result. */
static sb_status reload(sb_store *store, size_t file, sb_error *err)
{
    g_auto(GStrv) columns = g_strsplit(layout[file].header, ",", -1);
    g_autoptr(sb_table) table = NULL;
    g_autofree size_t *at = g_new(size_t, g_strv_length(columns));
    SB_TRY(sb_table_read(store->paths[file], SB_TABLE_LOG, (const char **)columns, &table, err));
    SB_TRY(sb_table_only(table, (const char **)columns, err));
    for (size_t c = 0; columns[c] != NULL; c++)
        SB_TRY(sb_table_need(table, columns[c], &at[c], err));

    g_autoptr(GString) text = g_string_new(layout[file].header);
    g_string_append_c(text, '\n');
    for (size_t row = 0; row < sb_table_rows(table); row++) {
        const char *machine = sb_table_text(table, row, sb_table_find(table, "machine"));
        const char *key = sb_table_text(table, row, sb_table_find(table, columns[1]));
        if (store->machine == NULL)
            store->machine = g_strdup(machine);
        if (file == MACHINE || file == RESULTS) {
            size_t value = sb_table_find(table, file == MACHINE ? "value" : "status");
            g_hash_table_insert(file == MACHINE ? store->facts : store->statuses, g_strdup(key),
                                g_strdup(sb_table_text(table, row, value)));
        } else if (!g_hash_table_contains(store->statuses, key)) {
            continue;
        }
        for (size_t c = 0; columns[c] != NULL; c++)
            sb_csv_text(text, sb_table_text(table, row, at[c]));
        sb_csv_end(text);
    }
    g_autoptr(GError) error = NULL;
    if (!g_file_set_contents(store->paths[file], text->str, (gssize)text->len, &error))
        return sb_fail(err, SB_ERR_FAILED, "%s", error->message);
    return SB_OK;
}

sb_status sb_store_resume(const char *folder, sb_store **out, sb_error *err)
{
    g_autoptr(sb_store) store = NULL;
    SB_TRY(open_folder(folder, &store, err));
    SB_TRY(reload(store, MACHINE, err));
    if (g_strcmp0(sb_store_get(store, "format"), SB_RESULTS_FORMAT) != 0)
        return sb_fail(err, SB_ERR_INPUT, "%s is not a run in format " SB_RESULTS_FORMAT, folder);
    for (size_t file = RESULTS; file > MACHINE; file--)
        SB_TRY(reload(store, file, err));
    *out = g_steal_pointer(&store);
    return SB_OK;
}

const char *sb_store_folder(const sb_store *store)
{
    return store->folder;
}

const char *sb_store_status(const sb_store *store, const char *name)
{
    return g_hash_table_lookup(store->statuses, name);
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
static void add_line(GString *row, const char *text)
{
    g_autofree char *line = g_utf8_make_valid(text, -1);
    sb_csv_text(row, g_strdelimit(line, "\r\n", ' '));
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

static void add_result(sb_store *store, const sb_entry *entry)
{
    const sb_planned *planned = entry->planned;
    const sb_group *group = entry->group;
    const sb_verdict *verdict = &entry->verdict;
    GString *row = start_row(store, RESULTS, planned->name);
    g_autofree char *size = g_strdup_printf("%" PRIu64, group->request.size);
    const char *texts[] = {group->problem->family->name,
                           group->problem->name,
                           planned->method,
                           planned->plugin->name,
                           sb_plugin_fact(planned->plugin, "device"),
                           sb_type_name(group->request.precision),
                           size,
                           planned->options,
                           sb_outcome_name(verdict->outcome)};
    for (size_t i = 0; i < SB_COUNT(texts); i++)
        add_line(row, texts[i]);
    sb_summary time = sb_entry_summary(entry, entry->times_s);
    double total_s = sb_entry_summary(entry, entry->totals_s).median;
    const double numbers[] = {time.median,    time.lo,        time.hi,
                              total_s,        entry->setup_s, entry->compile_s,
                              verdict->error, verdict->limit, verdict->solved};
    for (size_t i = 0; i < SB_COUNT(numbers); i++)
        sb_csv_number(row, numbers[i]);
    add_line(row, verdict->message);
    sb_csv_end(row);
}

void sb_store_entry(sb_store *store, const sb_entry *entry)
{
    const char *name = entry->planned->name;
    for (guint i = 0; i < entry->times_s->len; i++) {
        GString *row = start_row(store, SAMPLES, name);
        sb_csv_number(row, i + 1);
        sb_csv_number(row, g_array_index(entry->times_s, double, i));
        sb_csv_end(row);
    }
    for (guint i = 0; i < entry->verdict.metrics->len; i++) {
        const sb_setting *metric = &g_array_index(entry->verdict.metrics, sb_setting, i);
        GString *row = start_row(store, METRICS, name);
        add_line(row, metric->name);
        sb_csv_number(row, metric->value);
        sb_csv_end(row);
    }
    add_result(store, entry);
    g_hash_table_insert(store->statuses, g_strdup(name),
                        g_strdup(sb_outcome_name(entry->verdict.outcome)));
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

sb_status sb_store_commit(sb_store *store, sb_error *err)
{
    for (size_t i = 0; i < FILE_COUNT; i++) {
        int problem = append(store->paths[i], store->pending[i]);
        if (problem != 0)
            return sb_fail(err, SB_ERR_FAILED,
                           "cannot write %s: %s; 'solvebench run --resume %s' finishes the run",
                           store->paths[i], g_strerror(problem), store->folder);
        g_string_truncate(store->pending[i], 0);
    }
    return SB_OK;
}
