/* The state of the host's threads and caches at the start of a timed run. */
#include "kit/peer.h"

#include "../../harness/base/caches.h"

#include <omp.h>
#include <sched.h>
#include <sys/mman.h>

enum { LINE_BYTES = 64, HUGE_PAGE_BYTES = 2 << 20 };

size_t sb_peer_cache_bytes(void)
{
    /* OMP_PROC_BIND has already narrowed this thread to one of the team's processors. */
    cpu_set_t all;
    memset(&all, 0xff, sizeof all);
    return sb_cache_bytes(omp_get_proc_bind() == omp_proc_bind_false ? NULL : &all);
}

/* Binds the calling thread to the allowed processor that lies `steps` after `from`. */
static void bind_after(const cpu_set_t *allowed, size_t from, int steps)
{
    static _Thread_local size_t bound = SIZE_MAX;
    size_t cpu = from;
    while (steps > 0) {
        cpu = (cpu + 1) % CPU_SETSIZE;
        steps -= CPU_ISSET(cpu, allowed) != 0;
    }
    if (cpu == bound)
        return;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    if (sched_setaffinity(0, sizeof one, &one) == 0)
        bound = cpu;
}

/* A scheduler that packs short bursts of work onto one processor makes a team slower than one
 * thread. OMP_PROC_BIND would cure that, but it also binds the first thread, and with it every
 * compiler that the plugin starts; so the others are bound around wherever the first one is. */
void sb_peer_settle(unsigned threads)
{
    static volatile unsigned char *buffer;
    static size_t bytes;
    if (!buffer) {
        bytes = 2 * sb_peer_cache_bytes();
        unsigned char *memory = g_aligned_alloc(1, bytes, HUGE_PAGE_BYTES);
        (void)madvise(memory, bytes, MADV_HUGEPAGE);
        buffer = memset(memory, 1, bytes);
    }
    cpu_set_t allowed;
    const int first = sched_getcpu();
    const bool binding = omp_get_proc_bind() == omp_proc_bind_false && first >= 0 &&
                         sched_getaffinity(0, sizeof allowed, &allowed) == 0;
#pragma omp parallel num_threads((int)threads)
    {
        if (binding && omp_get_thread_num() > 0)
            bind_after(&allowed, (size_t)first, omp_get_thread_num());
#pragma omp for schedule(static) nowait
        for (size_t at = 0; at < bytes; at += LINE_BYTES)
            (void)buffer[at]; /* Only read, so that the run has no dirty lines to write back. */
    }
}
