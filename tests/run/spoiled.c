/* A wrapper around openmp that does its work at the wrong moment, or honestly but oddly. spoils.c
 * has the wrong answers. SPOIL may hold:
 *
 *   in-prepare, in-clear, in-upload, in-flush, in-download   solves there, and not in run
 *   lazily          solves in download, if run has been called
 *   in-thread       run starts a thread, which download joins
 *   first-answer    solves in the first run, and returns that answer ever after
 *   idles           run spins for a while, so that its time looks real
 *   low-roofs       reports roofs that no run could stay under
 *   discrete        keeps inputs and outputs in memory of its own, as a GPU does
 *   slow-transfers  upload sleeps and download spins
 *   uploads-once    with `discrete`, copies the inputs in prepare only
 *   looser          solves with ten times the tolerances that it was given
 *   paper-as-robust answers for pinv's `robust` with `paper` */
#include "run/spoiled.h"

#include <dlfcn.h>

enum { MOST_NAMES = 64 };

typedef struct spoiled_job {
    const sb_case *spec;
    sb_case inner; /* What openmp sees. */
    sb_array arrays[MOST_NAMES];
    const sb_array *inputs[MOST_NAMES], *outputs[MOST_NAMES];
    sb_setting settings[MOST_NAMES];
    void *real;
    GPtrArray *memory;
    void *kept[MOST_NAMES]; /* A remembered answer. */
    GThread *thread;
    bool pending;
    unsigned runs;
} spoiled_job;

static const sb_backend *real;

bool spoiled_by(const char *name)
{
    static GStrv names;
    if (names == NULL)
        names = g_strsplit(g_getenv("SPOIL") != NULL ? g_getenv("SPOIL") : "", ",", -1);
    return g_strv_contains((const char *const *)names, name);
}

static void spin(int64_t microseconds)
{
    for (int64_t end = g_get_monotonic_time() + microseconds; g_get_monotonic_time() < end;)
        continue;
}

static void *allocate(spoiled_job *job, const sb_array *like)
{
    void *memory = g_aligned_alloc(sb_array_bytes(like) / 64 + 1, 64, 64);
    g_ptr_array_add(job->memory, memory);
    return memcpy(memory, like->data, sb_array_bytes(like));
}

static void copy_arrays(const sb_array *const *to, const sb_array *const *from, uint32_t count)
{
    for (uint32_t i = 0; to != from && i < count; i++)
        memcpy(to[i]->data, from[i]->data, sb_array_bytes(from[i]));
}

static void use_own_memory(spoiled_job *job)
{
    const sb_case *spec = job->spec;
    for (uint32_t i = 0; i < spec->input_count + spec->output_count; i++) {
        const bool input = i < spec->input_count;
        job->arrays[i] = *(input ? spec->inputs[i] : spec->outputs[i - spec->input_count]);
        job->arrays[i].data = allocate(job, &job->arrays[i]);
        *(input ? &job->inputs[i] : &job->outputs[i - spec->input_count]) = &job->arrays[i];
    }
    job->inner.inputs = job->inputs;
    job->inner.outputs = job->outputs;
}

static void loosen(spoiled_job *job)
{
    for (uint32_t i = 0; i < job->spec->setting_count; i++) {
        job->settings[i] = job->spec->settings[i];
        if (g_str_has_suffix(job->settings[i].name, "tol"))
            job->settings[i].value *= 10;
    }
    job->inner.settings = job->settings;
}

static sb_status create(void *device, const sb_case *spec, void **created, sb_error *err)
{
    spoiled_job *job = *created = g_new0(spoiled_job, 1);
    job->spec = spec;
    job->inner = *spec;
    job->memory = g_ptr_array_new_with_free_func(g_aligned_free);
    if (spoiled_by("discrete"))
        use_own_memory(job);
    if (spoiled_by("looser"))
        loosen(job);
    if (spoiled_by("paper-as-robust"))
        job->inner.method = "paper";
    return real->create(device, &job->inner, &job->real, err);
}

static void *solve(void *handle)
{
    spoiled_job *job = handle;
    double unused_s = 0;
    sb_error err;
    if (real->run(job->real, &unused_s, &err) != SB_OK)
        g_error("%s", err.message);
    spoil_answer(&job->inner, ++job->runs, false);
    return NULL;
}

static void solve_and_keep(spoiled_job *job)
{
    solve(job);
    for (uint32_t i = 0; i < job->inner.output_count; i++)
        job->kept[i] = allocate(job, job->inner.outputs[i]);
}

static sb_status prepare(void *handle, sb_error *err)
{
    spoiled_job *job = handle;
    SB_TRY(real->prepare(job->real, err));
    if (spoiled_by("in-prepare"))
        solve_and_keep(job);
    return SB_OK;
}

static sb_status clear(void *handle, sb_error *err)
{
    spoiled_job *job = handle;
    copy_arrays(job->inner.outputs, job->spec->outputs, job->spec->output_count);
    SB_TRY(real->clear(job->real, err));
    if (spoiled_by("in-clear")) {
        copy_arrays(job->inner.inputs, job->spec->inputs, job->spec->input_count);
        solve(job);
    }
    return SB_OK;
}

static sb_status upload(void *handle, sb_error *err)
{
    spoiled_job *job = handle;
    if (!spoiled_by("uploads-once"))
        copy_arrays(job->inner.inputs, job->spec->inputs, job->spec->input_count);
    if (spoiled_by("slow-transfers"))
        g_usleep(5000);
    SB_TRY(real->upload(job->real, err));
    if (spoiled_by("in-upload"))
        solve(job);
    return SB_OK;
}

static sb_status flush_cache(void *handle, sb_error *err)
{
    spoiled_job *job = handle;
    if (spoiled_by("in-flush")) {
        copy_arrays(job->inner.inputs, job->spec->inputs, job->spec->input_count);
        solve(job);
    }
    return real->flush_cache(job->real, err);
}

static bool solves_elsewhere(void)
{
    return spoiled_by("in-clear") || spoiled_by("in-upload") || spoiled_by("in-flush") ||
           spoiled_by("in-download") || spoiled_by("lazily");
}

static sb_status run(void *handle, G_GNUC_UNUSED double *device_time_s, G_GNUC_UNUSED sb_error *err)
{
    spoiled_job *job = handle;
    job->pending = true;
    if (spoiled_by("idles"))
        spin(100);
    if (job->kept[0] != NULL) {
        for (uint32_t i = 0; i < job->inner.output_count; i++)
            memcpy(job->inner.outputs[i]->data, job->kept[i],
                   sb_array_bytes(job->inner.outputs[i]));
    } else if (spoiled_by("first-answer")) {
        solve_and_keep(job);
    } else if (spoiled_by("in-thread")) {
        job->thread = g_thread_new("solver", solve, job);
    } else if (!solves_elsewhere()) {
        solve(job);
    }
    return SB_OK;
}

static sb_status download(void *handle, sb_error *err)
{
    spoiled_job *job = handle;
    if (job->thread != NULL)
        g_thread_join(g_steal_pointer(&job->thread));
    if (spoiled_by("in-download") || (spoiled_by("lazily") && job->pending))
        solve(job);
    job->pending = false;
    if (spoiled_by("slow-transfers"))
        spin(5000);
    SB_TRY(real->download(job->real, err));
    copy_arrays(job->spec->outputs, job->inner.outputs, job->spec->output_count);
    return SB_OK;
}

static sb_status follow_up(void *handle, sb_error *err)
{
    spoiled_job *job = handle;
    SB_TRY(real->follow_up(job->real, err));
    spoil_answer(&job->inner, job->runs, true);
    copy_arrays(job->spec->outputs, job->inner.outputs, job->spec->output_count);
    return SB_OK;
}

static void release(void *handle)
{
    spoiled_job *job = handle;
    if (job->thread != NULL)
        g_thread_join(job->thread);
    if (job->real != NULL)
        real->release(job->real);
    g_ptr_array_unref(job->memory);
    g_free(job);
}

static sb_status measure_peaks(void *device, sb_peaks *peaks, sb_error *err)
{
    if (!spoiled_by("low-roofs"))
        return real->measure_peaks(device, peaks, err);
    peaks->copy_bytes_per_s = 100;
    return SB_OK;
}

const sb_backend *solvebench_backend(void)
{
    static sb_backend table;
    void *library = dlopen(OPENMP_PLUGIN, RTLD_NOW | RTLD_LOCAL);
    if (library == NULL)
        return NULL;
    const sb_backend *(*entry)(void) = NULL;
    *(void **)&entry = dlsym(library, "solvebench_backend");
    real = entry();
    table = *real;
    table.name = "spoiled";
    table.create = create;
    table.prepare = prepare;
    table.clear = clear;
    table.upload = upload;
    table.flush_cache = flush_cache;
    table.run = run;
    table.download = download;
    table.follow_up = follow_up;
    table.release = release;
    table.measure_peaks = measure_peaks;
    return &table;
}
