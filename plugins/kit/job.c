/* The kit's jobs, and what they own. */
#include "kit/host.h"
#include "kit/peer.h"

#include <dlfcn.h>
#include <stdlib.h>

/* Two lines, since processors fetch them in pairs. */
enum { ALIGNMENT = 128 };

struct sb_kit_possession {
    void (*destroy)(void *);
    void *thing;
    struct sb_kit_possession *earlier;
};

sb_status sb_kit_open(const sb_host *host, const char *selector, void **device, sb_error *err)
{
    const sb_status status = sb_host_select(host, selector, err);
    if (status != SB_OK)
        return status;
    /* A backend that compiles nothing needs no compiler, and one that does finds out later. */
    sb_error ignored;
    (void)sb_host_report_compiler(host, &ignored);
    *device = (void *)host;
    return SB_OK;
}

void sb_kit_close(SB_UNUSED void *device)
{
}

sb_status sb_kit_job_new(const sb_host *host, const sb_case *spec, size_t bytes, void **job,
                         sb_error *err)
{
    sb_kit_job *made = *job = g_malloc0(MAX(bytes, sizeof *made));
    made->host = host;
    made->spec = spec;
    const sb_status status = sb_peer_threads(spec, &made->threads, err);
    if (status == SB_OK && host != NULL)
        host->metric(host, "threads", made->threads);
    return status;
}

static void destroy_all(struct sb_kit_possession *next)
{
    while (next != NULL) {
        g_autofree struct sb_kit_possession *last = next;
        last->destroy(last->thing);
        next = last->earlier;
    }
}

void sb_kit_release(void *job)
{
    if (job != NULL)
        destroy_all(((sb_kit_job *)job)->possessions);
    g_free(job);
}

sb_status sb_kit_flush_cache(void *job, SB_UNUSED sb_error *err)
{
    sb_peer_settle(((const sb_kit_job *)job)->threads);
    return SB_OK;
}

void sb_kit_defer(sb_kit_job *job, void (*destroy)(void *), void *thing)
{
    const struct sb_kit_possession latest = {destroy, thing, job->possessions};
    job->possessions = g_memdup2(&latest, sizeof latest);
}

void *sb_kit_alloc(sb_kit_job *job, size_t count, size_t size)
{
    size_t bytes = 0;
    if (!g_size_checked_mul(&bytes, count, size) ||
        !g_size_checked_add(&bytes, bytes, 2 * ALIGNMENT))
        return NULL;
    char *memory = calloc(1, bytes);
    if (memory == NULL)
        return NULL;
    sb_kit_defer(job, free, memory);
    return memory + (ALIGNMENT - (uintptr_t)memory % ALIGNMENT);
}

const char *sb_kit_format(sb_kit_job *job, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    sb_kit_defer(job, g_free, text);
    return text;
}

void sb_kit_parallel(sb_kit_job *job, uint64_t count, sb_kit_work *work)
{
    sb_peer_batch(job->threads, count, work, job);
}

/* What each thread has deferred. Freed by another, its memory would go to that thread's cache of
 * blocks, and from there into the next job's solver. */
typedef struct team {
    unsigned threads;
    struct sb_kit_possession *possessions[];
} team;

static void release_team(void *memory)
{
    g_autofree team *own = memory;
#pragma omp parallel for schedule(static, 1) num_threads((int)own->threads)
    for (unsigned thread = 0; thread < own->threads; thread++) {
#pragma omp critical(sb_kit_team)
        destroy_all(own->possessions[thread]);
    }
}

sb_status sb_kit_each_thread(sb_kit_job *job, sb_kit_set_up *set_up, sb_error *err)
{
    team *own = g_malloc0(sizeof *own + job->threads * sizeof(struct sb_kit_possession *));
    own->threads = job->threads;
    sb_kit_defer(job, release_team, own);
    struct sb_kit_possession *shared = job->possessions;
    sb_status status = SB_OK;
#pragma omp parallel for schedule(static, 1) num_threads((int)own->threads)
    for (unsigned thread = 0; thread < own->threads; thread++) {
#pragma omp critical(sb_kit_team)
        if (status == SB_OK) {
            job->possessions = NULL;
            status = set_up(job, thread, err);
            own->possessions[thread] = job->possessions;
        }
    }
    job->possessions = shared;
    return status;
}

sb_status sb_kit_load(const char *file, const char *const *names, size_t count, void *slots,
                      sb_error *err)
{
    void *library = dlopen(file, RTLD_NOW | RTLD_NODELETE);
    for (size_t i = 0; i < count; i++) {
        void *function = library ? dlsym(library, names[i]) : NULL;
        if (function == NULL)
            return sb_fail(err, SB_ERR_UNAVAILABLE, "%s", dlerror());
        memcpy((char *)slots + i * sizeof function, &function, sizeof function);
    }
    return SB_OK;
}
