/* The size of the host's caches. The kit includes this too, so it needs only the C library. */
#ifndef SB_BASE_CACHES_H
#define SB_BASE_CACHES_H

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The number that starts a file about a processor's third-level cache, or -1. */
static inline long sb_cache_fact(size_t cpu, const char *name)
{
    char path[128];
    char text[32];
    (void)snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%zu/cache/index3/%s", cpu, name);
    FILE *file = fopen(path, "re");
    if (file == NULL)
        return -1;
    const long number = fgets(text, sizeof text, file) != NULL ? strtol(text, NULL, 10) : -1;
    (void)fclose(file);
    return number;
}

/* All the last-level caches that the processors in `among` use, or with NULL those of this thread's
 * processors. The C library's figure is for AMD's whole socket, of which a job may have a tenth. */
static inline size_t sb_cache_bytes(const cpu_set_t *among)
{
    enum { LEAST_BYTES = 16 << 20 };
    cpu_set_t allowed;
    cpu_set_t counted; /* The first processor of each cache. */
    CPU_ZERO(&allowed);
    CPU_ZERO(&counted);
    if (among != NULL)
        allowed = *among;
    else
        (void)sched_getaffinity(0, sizeof allowed, &allowed);
    long bytes = 0;
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        const long first = CPU_ISSET(cpu, &allowed) ? sb_cache_fact(cpu, "shared_cpu_list") : -1;
        if (first >= 0 && !CPU_ISSET((size_t)first, &counted)) {
            CPU_SET((size_t)first, &counted);
            bytes += 1024 * sb_cache_fact(cpu, "size");
        }
    }
    if (bytes <= 0)
        bytes = sysconf(_SC_LEVEL3_CACHE_SIZE);
    return bytes > LEAST_BYTES ? (size_t)bytes : LEAST_BYTES;
}

#endif
