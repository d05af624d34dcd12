#include "kit/host.h"

#include "kit/peer.h"

#include <omp.h>
#include <stdatomic.h>

enum { MOST_THREADS = 1024, CHUNKS_PER_THREAD = 16 };

char *sb_host_cpuinfo(const char *key)
{
    g_autofree char *text = NULL;
    g_autofree char *pattern = g_strdup_printf("^%s\\s*: *(.*)$", key);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (g_file_get_contents("/proc/cpuinfo", &text, NULL, NULL) &&
        g_regex_match(regex, text, 0, &match))
        return g_match_info_fetch(match, 1);
    return g_strdup("");
}

sb_status sb_host_select(const sb_host *host, const char *selector, sb_error *err)
{
    if (*selector && strcmp(selector, "0") != 0 && strcmp(selector, "cpu") != 0)
        return sb_fail(err, SB_ERR_UNAVAILABLE, "no device '%s': the only one is 0, the CPU",
                       selector);
    g_autofree char *model = sb_host_cpuinfo("model name");
    host->fact(host, "device", *model ? model : "CPU");
    return SB_OK;
}

unsigned sb_host_threads(void)
{
    /* Read once: a library that is told how many threads to use changes OpenMP's setting. */
    static unsigned threads;
    if (threads == 0)
        threads = (unsigned)omp_get_max_threads();
    return threads;
}

sb_status sb_host_count_option(const sb_case *spec, const char *key, unsigned most, unsigned *value,
                               sb_error *err)
{
    const char *text = sb_case_option(spec, key);
    guint64 number = *value;
    if (text && !g_ascii_string_to_unsigned(text, 10, 1, most, &number, NULL))
        return sb_fail(err, SB_ERR_INPUT, "-P %s=%s: expected a whole number from 1 to %u", key,
                       text, most);
    *value = (unsigned)number;
    return SB_OK;
}

sb_status sb_peer_threads(const sb_case *spec, unsigned *threads, sb_error *err)
{
    *threads = sb_host_threads();
    return sb_host_count_option(spec, "threads", MOST_THREADS, threads, err);
}

/* Unlike OpenMP's guided schedule, whose first chunk is a thread's whole share, this stays balanced
 * when the costly items come first. Chunks shrink near the end, so that threads finish together. */
void sb_peer_batch(unsigned threads, uint64_t count, sb_kit_work *work, void *context)
{
    const uint64_t team = MIN(threads, count);
    if (team <= 1) {
        if (count > 0)
            work(context, 0, 0, count);
        return;
    }
    _Alignas(64) atomic_uint_fast64_t next = 0;
    const uint64_t largest = count / (team * CHUNKS_PER_THREAD);
#pragma omp parallel num_threads((int)threads)
    for (uint64_t end = 0; end < count;) {
        const uint64_t chunk = MAX(1, MIN(largest, (count - end) / (4 * team)));
        const uint64_t begin = atomic_fetch_add_explicit(&next, chunk, memory_order_relaxed);
        end = MIN(begin + chunk, count);
        if (begin < end)
            work(context, (unsigned)omp_get_thread_num(), begin, end);
    }
}
