#include "device/session.h"

#include "kit/host.h"
#include "kit/peer.h"

enum { MOST_LANES = 32 };

typedef struct shared_program {
    char *text;
    sb_program *program;
    unsigned users;
} shared_program;

sb_status sb_session_open(const sb_host *host, const char *selector, sb_session **session,
                          sb_error *err)
{
    sb_session opened = {.host = host};
    const sb_status status = sb_device_open(host, selector, &opened.device, &opened.traits, err);
    if (status != SB_OK)
        return status;
    host->fact(host, "gpu", opened.traits.host_processor ? "0" : "1");
    opened.nvml = sb_nvml_open(host, sb_device_nvml_address(opened.device));
    opened.programs = g_ptr_array_new();
    *session = g_memdup2(&opened, sizeof opened);
    return SB_OK;
}

void sb_session_close(sb_session *session)
{
    if (!session)
        return;
    sb_job_free(session->settler);
    sb_nvml_close(session->nvml);
    sb_device_close(session->device);
    g_ptr_array_unref(session->programs);
    g_free(session);
}

size_t sb_session_uncached_bytes(const sb_session *session)
{
    /* GPU drivers under-report: NVIDIA's OpenCL gives its first level, and AMD's leave out an
     * Infinity Cache of up to 256 MiB. */
    const sb_traits *traits = &session->traits;
    const size_t least = traits->host_processor ? (size_t)1 << 20 : (size_t)512 << 20;
    const size_t most = MIN(traits->largest_buffer_bytes, traits->memory_bytes / 16);
    return MIN(MAX(2 * traits->cache_bytes, least), most) & ~(size_t)0xffff;
}

static void read_cpu_options(sb_job *job)
{
    job->lanes_given = sb_case_option(job->spec, "lanes") != NULL;
    job->status = sb_peer_threads(job->spec, &job->threads, &job->error);
    if (sb_job_ok(job))
        job->status =
            sb_host_count_option(job->spec, "lanes", MOST_LANES, &job->lanes, &job->error);
    if (job->lanes & (job->lanes - 1))
        sb_job_fail(job, SB_ERR_INPUT, "-P lanes=%u: expected a power of two", job->lanes);
}

sb_job *sb_job_new(sb_session *session, const sb_case *spec)
{
    const sb_traits *traits = &session->traits;
    sb_job *job = g_new(sb_job, 1);
    *job = (sb_job){
        .spec = spec,
        .traits = traits,
        .host = session->host,
        .device = session->device,
        .threads = 1,
        .lanes = spec->precision == SB_F64 ? traits->lanes_f64 : traits->lanes_f32,
        .source = g_string_new(NULL),
        .session = session,
        .tape_words = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
        .buffers = g_ptr_array_new(),
        .mirrors = g_hash_table_new(NULL, NULL),
        .groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
    if (traits->kind == SB_KIND_CPU)
        read_cpu_options(job);
    if (spec->precision == SB_F64 && !traits->f64)
        sb_job_fail(job, SB_ERR_UNSUPPORTED, "the device has no double precision");
    return job;
}

static void leave_program(sb_job *job)
{
    GPtrArray *programs = job->session->programs;
    for (guint i = 0; i < programs->len; i++) {
        shared_program *shared = programs->pdata[i];
        if (shared->program != job->program || --shared->users > 0)
            continue;
        sb_device_unload(job->device, shared->program);
        g_free(shared->text);
        g_free(g_ptr_array_steal_index_fast(programs, i));
        return;
    }
}

void sb_job_free(sb_job *job)
{
    if (!job)
        return;
    sb_error ignored;
    if (job->device)
        (void)sb_device_wait(job->device, &ignored);
    if (job->driver && job->driver->release)
        job->driver->release(job);
    while (job->buffers->len > 0)
        sb_job_discard(job, job->buffers->pdata[0]);
    if (job->program)
        leave_program(job);
    g_hash_table_unref(job->mirrors);
    g_hash_table_unref(job->groups);
    g_ptr_array_unref(job->buffers);
    g_array_unref(job->tape_words);
    g_string_free(job->source, TRUE);
    g_free(job->state);
    g_free(job);
}

void sb_job_compile(sb_job *job)
{
    if (!sb_job_ok(job) || job->source->len == 0)
        return;
    if (job->tape_words->len > 0)
        job->tape =
            sb_job_constant(job, job->tape_words->data, job->tape_words->len * sizeof(uint32_t));
    g_autofree char *text = sb_job_program_text(job);
    GPtrArray *programs = job->session->programs;
    for (guint i = 0; i < programs->len; i++) {
        shared_program *shared = programs->pdata[i];
        if (strcmp(shared->text, text) == 0) {
            shared->users++;
            job->program = shared->program;
            return;
        }
    }
    if (sb_job_ok(job))
        job->status = sb_device_compile(job->device, text, job->strict, &job->program, &job->error);
    if (sb_job_ok(job)) {
        const shared_program shared = {g_steal_pointer(&text), job->program, 1};
        g_ptr_array_add(programs, g_memdup2(&shared, sizeof shared));
    }
}
