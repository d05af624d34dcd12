#include "run/server.h"

#include "base/caches.h"
#include "run/loader.h"
#include "run/protocol.h"
#include "run/scratch.h"
#include "run/waiting.h"
#include "run/wire.h"

#include <malloc.h>
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

struct sb_server {
    sb_host host; /* First, so that the services find the server. */
    sb_backend backend;
    bool opened;
    void *device;
    GHashTable *jobs; /* By number. */
    unsigned char *eviction;
    void *heap_shift;
    /* Gathered for the next reply. */
    GVariantBuilder metrics, facts;
    GString *printed;
};

typedef struct served_job {
    const sb_backend *backend;
    sb_wired_case *wired;
    void *handle;
} served_job;

static GVariant *text_variant(const char *text)
{
    return g_variant_new_take_string(g_utf8_make_valid(text != NULL ? text : "", -1));
}

static void note_metric(const sb_host *host, const char *name, double value)
{
    g_variant_builder_add(&((sb_server *)host)->metrics, "{@sd}", text_variant(name), value);
}

static void note_fact(const sb_host *host, const char *key, const char *value)
{
    g_variant_builder_add(&((sb_server *)host)->facts, "{@s@s}", text_variant(key),
                          text_variant(value));
}

static void note_text(const sb_host *host, const char *text)
{
    g_string_append(((const sb_server *)host)->printed, text);
}

static void start_reply(sb_server *server)
{
    g_variant_builder_init(&server->metrics, G_VARIANT_TYPE("a{sd}"));
    g_variant_builder_init(&server->facts, G_VARIANT_TYPE("a{ss}"));
    g_string_truncate(server->printed, 0);
}

static void release_job(void *memory)
{
    served_job *job = memory;
    job->backend->release(job->handle);
    sb_wired_case_free(job->wired);
    g_free(job);
}

/* Left alone, malloc moves these limits with what has been freed so far. Whether a library's
 * temporaries cost page faults in every run would then depend on the cases before it. */
static void fix_heap_limits(void)
{
    mallopt(M_MMAP_THRESHOLD, 32 << 20); /* The most that it takes. */
    mallopt(M_TRIM_THRESHOLD, 256 << 20);
}

/* Where arrays fall within cache lines and pages moves some times by a tenth. The system places the
 * heap at random only by whole pages, so the same luck would favour one side of a gate in every
 * process. This block shifts all that follows it. */
static void *shift_heap(void)
{
    enum { PAGE_BYTES = 4096 };
    return g_malloc((size_t)g_random_int_range(16 * PAGE_BYTES, 17 * PAGE_BYTES));
}

sb_server *sb_server_new(void)
{
    fix_heap_limits();
    sb_server *server = g_new0(sb_server, 1);
    server->heap_shift = shift_heap();
    server->host = (sb_host){sizeof(sb_host), note_metric, note_fact, note_text};
    server->jobs = g_hash_table_new_full(NULL, NULL, NULL, release_job);
    server->printed = g_string_new("");
    start_reply(server);
    return server;
}

void sb_server_free(sb_server *server)
{
    if (server == NULL)
        return;
    g_hash_table_unref(server->jobs);
    if (server->opened)
        server->backend.close(server->device);
    g_variant_builder_clear(&server->metrics);
    g_variant_builder_clear(&server->facts);
    g_string_free(server->printed, TRUE);
    g_aligned_free(server->eviction);
    g_free(server->heap_shift);
    g_free(server);
}

static GVariant *describe(const sb_backend *backend)
{
    GVariantBuilder methods = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(ssuuss)"));
    for (uint32_t i = 0; i < backend->method_count; i++) {
        const sb_method *method = &backend->methods[i];
        g_variant_builder_add(&methods, "(ssuu@s@s)", method->family, method->name,
                              method->precisions, method->flags, text_variant(method->options),
                              text_variant(method->summary));
    }
    return g_variant_new("(s@sua(ssuuss))", backend->name, text_variant(backend->summary),
                         backend->flags, &methods);
}

/* Reads every line of a buffer twice the size of the last-level cache. */
static void evict_host_cache(sb_server *server)
{
    static size_t bytes;
    if (server->eviction == NULL) {
        bytes = 2 * sb_cache_bytes(NULL);
        server->eviction = g_aligned_alloc(1, bytes, 2 << 20);
        madvise(server->eviction, bytes, MADV_HUGEPAGE);
        memset(server->eviction, 1, bytes);
    }
    const volatile unsigned char *buffer = server->eviction;
    for (size_t at = 0; at < bytes; at += 64)
        (void)buffer[at];
}

/* Calls an optional slot, and adds its duration to *seconds. */
static sb_status timed(sb_status (*slot)(void *, sb_error *), const served_job *job,
                       double *seconds, sb_error *err)
{
    if (slot == NULL)
        return SB_OK;
    double start = sb_clock_s();
    sb_status status = slot(job->handle, err);
    *seconds += sb_clock_s() - start;
    return status;
}

/* Mixes bytes from all over the outputs: few enough to leave the caches and the clock alone. */
static uint64_t glance_at_outputs(const sb_case *spec)
{
    enum { PLACES = 256 };
    uint64_t mixed = 0;
    for (uint32_t i = 0; i < spec->output_count; i++) {
        const volatile unsigned char *data = spec->outputs[i]->data;
        const size_t bytes = sb_array_bytes(spec->outputs[i]);
        for (size_t at = 0; at < bytes; at += bytes / PLACES + 1)
            mixed = 257 * mixed + data[at];
    }
    return mixed;
}

static sb_status timed_run(const served_job *job, sb_sample *sample, sb_error *err)
{
    g_autoptr(GHashTable) waited = sb_waiting_now();
    double start = sb_clock_s();
    SB_TRY(job->backend->run(job->handle, &sample->device_s, err));
    sample->step_s[SB_STEP_RUN] = sb_clock_s() - start;
    const uint64_t on_return = glance_at_outputs(&job->wired->spec);
    sample->pace_s = sb_host_pace_s();
    sample->waiting_s = sb_waiting_since(waited);
    sample->wrote_late = glance_at_outputs(&job->wired->spec) != on_return;
    return SB_OK;
}

static sb_status take_step(sb_server *server, const served_job *job, sb_step step,
                           sb_sample *sample, sb_error *err)
{
    const sb_backend *backend = job->backend;
    double *seconds = &sample->step_s[step];
    switch (step) {
    case SB_STEP_CLEAR:
        for (guint i = 0; i < job->wired->outputs->len; i++)
            sb_shared_poison(job->wired->outputs->pdata[i]);
        return timed(backend->clear, job, seconds, err);
    case SB_STEP_UPLOAD:
        return timed(backend->upload, job, seconds, err);
    case SB_STEP_FLUSH:
        if (backend->flush_cache == NULL)
            evict_host_cache(server);
        return timed(backend->flush_cache, job, seconds, err);
    case SB_STEP_RUN:
        return timed_run(job, sample, err);
    default:
        return timed(backend->download, job, seconds, err);
    }
}

static sb_status take_sample(sb_server *server, const served_job *job, unsigned steps,
                             GVariant **result, sb_error *err)
{
    sb_sample sample = {.device_s = (double)NAN};
    g_autoptr(GHashTable) waited = steps == 1U << SB_STEP_DOWNLOAD ? sb_waiting_now() : NULL;
    for (sb_step step = 0; step < SB_STEPS; step++)
        if (steps & 1U << step)
            SB_TRY(take_step(server, job, step, &sample, err));
    if (waited != NULL)
        sample.waiting_s = sb_waiting_since(waited);
    *result = g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, &sample, sizeof sample, 1);
    return SB_OK;
}

static sb_status create_job(sb_server *server, guint32 number, GVariant *packed, const sb_fds *fds,
                            double *seconds, sb_error *err)
{
    sb_wired_case *wired = sb_wire_unpack(packed, fds, err);
    if (wired == NULL)
        return SB_ERR_MEMORY;
    void *handle = NULL;
    double start = sb_clock_s();
    sb_status status = server->backend.create(server->device, &wired->spec, &handle, err);
    *seconds = sb_clock_s() - start;
    if (status != SB_OK && handle == NULL) {
        sb_wired_case_free(wired);
        return status;
    }
    served_job job = {&server->backend, wired, handle};
    g_hash_table_insert(server->jobs, GUINT_TO_POINTER(number), g_memdup2(&job, sizeof job));
    return status;
}

static sb_status emit(sb_server *server, GVariant *argument, const sb_fds *fds, sb_error *err)
{
    if (server->backend.emit == NULL)
        return sb_fail(err, SB_ERR_UNSUPPORTED, "it generates no source");
    g_autoptr(GVariant) packed = NULL;
    const char *arch = NULL;
    g_variant_get(argument, "(v^&ay)", &packed, &arch);
    g_autoptr(sb_wired_case) wired = sb_wire_unpack(packed, fds, err);
    if (wired == NULL)
        return SB_ERR_MEMORY;
    return server->backend.emit(&server->host, &wired->spec, arch[0] != '\0' ? arch : NULL, err);
}

static sb_status measure_peaks(sb_server *server, GVariant **result, sb_error *err)
{
    sb_peaks peaks = {.struct_size = sizeof peaks};
    const double start = sb_clock_s();
    g_autoptr(GHashTable) waited = sb_waiting_now();
    if (server->backend.measure_peaks != NULL)
        SB_TRY(server->backend.measure_peaks(server->device, &peaks, err));
    const double waiting_s = sb_waiting_since(waited);
    *result = g_variant_new("(dddd)", peaks.copy_bytes_per_s, peaks.f64_flops, peaks.f32_flops,
                            waiting_s / (sb_clock_s() - start));
    return SB_OK;
}

/* A call that sets no result has its duration as the result. */
static sb_status dispatch(sb_server *server, sb_call call, guint32 number, GVariant *argument,
                          const sb_fds *fds, double *seconds, GVariant **result, sb_error *err)
{
    sb_backend *backend = &server->backend;
    const served_job *job = g_hash_table_lookup(server->jobs, GUINT_TO_POINTER(number));
    switch (call) {
    case SB_CALL_LOAD:
        SB_TRY(sb_loader_load(g_variant_get_bytestring(argument), backend, err));
        *result = describe(backend);
        return SB_OK;
    case SB_CALL_OPEN:
        SB_TRY(
            backend->open(&server->host, g_variant_get_bytestring(argument), &server->device, err));
        server->opened = true;
        return SB_OK;
    case SB_CALL_CREATE:
        return create_job(server, number, argument, fds, seconds, err);
    case SB_CALL_PREPARE:
        return timed(backend->prepare, job, seconds, err);
    case SB_CALL_SAMPLE:
        return take_sample(server, job, g_variant_get_uint32(argument), result, err);
    case SB_CALL_FOLLOW_UP:
        if (backend->follow_up == NULL)
            return sb_fail(err, SB_ERR_UNSUPPORTED, "the backend has no second stage");
        return timed(backend->follow_up, job, seconds, err);
    case SB_CALL_RELEASE:
        g_hash_table_remove(server->jobs, GUINT_TO_POINTER(number));
        return SB_OK;
    case SB_CALL_EMIT:
        return emit(server, argument, fds, err);
    case SB_CALL_PEAKS:
        return measure_peaks(server, result, err);
    }
    g_assert_not_reached();
}

GVariant *sb_server_handle(sb_server *server, GVariant *request, const sb_fds *fds)
{
    guint32 call = 0;
    guint32 number = 0;
    g_autoptr(GVariant) argument = NULL;
    g_variant_get(request, SB_REQUEST_TYPE, &call, &number, &argument);

    sb_error err = {"the plugin gave no reason"};
    double seconds = 0;
    GVariant *result = NULL;
    sb_status status =
        dispatch(server, (sb_call)call, number, argument, fds, &seconds, &result, &err);
    err.message[sizeof err.message - 1] = '\0';
    fflush(stdout);

    GVariant *reply =
        g_variant_new("(u@sa{sd}a{ss}@sv)", status, text_variant(err.message), &server->metrics,
                      &server->facts, text_variant(server->printed->str),
                      result != NULL ? result : g_variant_new_double(seconds));
    start_reply(server);
    return g_variant_ref_sink(reply);
}

void sb_server_serve(int socket)
{
    const char *scratch = sb_scratch_adopt();
    sb_server *server = sb_server_new();
    for (bool connected = true; connected;) {
        sb_fds fds;
        g_autoptr(GVariant) request = sb_channel_receive(socket, SB_REQUEST_TYPE, &fds);
        if (request == NULL)
            break;
        g_autoptr(GVariant) reply = sb_server_handle(server, request, &fds);
        for (size_t i = 0; i < fds.count; i++)
            close(fds.fds[i]);
        connected = sb_channel_send(socket, reply, NULL);
    }
    sb_server_free(server);
    sb_scratch_remove(scratch);
}
