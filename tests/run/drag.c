/* Makes some cases of a real backend slower, for scripts/calibrate.
 *
 * A copy named NAME.so stands in for the plugin that the link NAME.so.real beside it leads to. If
 * DRAG_SEED is set, it picks one case in three, which takes 15% longer over every run and gets the
 * metric `dragged`. A plugin is not told a case's name, so the choice goes by its contents. */
#include <dlfcn.h>
#include <glib.h>
#include <solvebench/plugin.h>
#include <stdbool.h>
#include <time.h>

static const double SLOW_DOWN = 1.15;
enum { ONE_IN = 3, INPUT_BYTES = 4096 };

static const sb_backend *real;
static const sb_host *harness;
static GHashTable *dragged_jobs;

static void add_text(GChecksum *sum, const char *text)
{
    g_checksum_update(sum, (const guchar *)text, (gssize)strlen(text) + 1);
}

static bool is_picked(const sb_case *spec, const char *seed)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_MD5);
    g_autofree char *name = g_strdup_printf("%s/%s/%s/%d/%zu", real->name, spec->family,
                                            spec->method, spec->precision, (size_t)spec->size);
    add_text(sum, seed);
    add_text(sum, name);
    for (uint32_t i = 0; i < spec->option_count; i++) {
        add_text(sum, spec->options[i].key);
        add_text(sum, spec->options[i].value);
    }
    for (uint32_t i = 0; i < spec->graph_count; i++)
        g_checksum_update(sum, (const guchar *)spec->graphs[i]->nodes,
                          (gssize)(spec->graphs[i]->node_count * sizeof(sb_node)));
    for (uint32_t i = 0; i < spec->input_count; i++)
        g_checksum_update(sum, spec->inputs[i]->data,
                          (gssize)MIN(sb_array_bytes(spec->inputs[i]), INPUT_BYTES));
    return g_str_hash(g_checksum_get_string(sum)) % ONE_IN == 0;
}

static sb_status open_device(const sb_host *host, const char *selector, void **device,
                             sb_error *err)
{
    harness = host;
    dragged_jobs = g_hash_table_new(NULL, NULL);
    return real->open(host, selector, device, err);
}

static sb_status create(void *device, const sb_case *spec, void **job, sb_error *err)
{
    const char *seed = g_getenv("DRAG_SEED");
    sb_status status = real->create(device, spec, job, err);
    if (status == SB_OK && seed != NULL && is_picked(spec, seed)) {
        harness->metric(harness, "dragged", 1);
        g_hash_table_add(dragged_jobs, *job);
    }
    return status;
}

static void release(void *job)
{
    g_hash_table_remove(dragged_jobs, job);
    real->release(job);
}

static double now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static sb_status run(void *job, double *device_time_s, sb_error *err)
{
    double start_s = now_s();
    sb_status status = real->run(job, device_time_s, err);
    if (!g_hash_table_contains(dragged_jobs, job))
        return status;
    double end_s = start_s + SLOW_DOWN * (now_s() - start_s);
    while (now_s() < end_s)
        continue;
    *device_time_s *= SLOW_DOWN;
    return status;
}

const sb_backend *solvebench_backend(void)
{
    static sb_backend table;
    Dl_info self;
    if (!dladdr(&table, &self))
        return NULL;
    g_autofree char *link = g_strconcat(self.dli_fname, ".real", NULL);
    g_autofree char *path = g_file_read_link(link, NULL);
    void *library = path != NULL ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
    if (library == NULL)
        return NULL;
    const sb_backend *(*entry)(void) = NULL;
    *(void **)&entry = dlsym(library, "solvebench_backend");
    real = entry();
    memcpy(&table, real, MIN(real->struct_size, sizeof table));
    table.open = open_device;
    table.create = create;
    table.run = run;
    table.release = release;
    return &table;
}
