#include "run/waiting.h"

#include <math.h>
#include <unistd.h>

/* A plugin's threads wait briefly for one another at each turn; other programs take far longer. */
static const double HANDOVER_S = 150e-6;
/* Just over that of LLVM's OpenMP, which spins longest. */
static const double LONGEST_SPIN_S = 0.25;

void sb_waiting_add_stolen(GHashTable *totals, const char *stat)
{
    enum { STEAL_FIELD = 8 };
    for (const char *line = strstr(stat, "\ncpu"); line != NULL; line = strstr(line + 1, "\ncpu")) {
        char *name = g_strndup(line + 1, strcspn(line + 1, " "));
        const char *field = line + 1 + strlen(name);
        double seconds = 0;
        for (int i = 0; i < STEAL_FIELD; i++) {
            char *end = NULL;
            seconds = g_ascii_strtod(field, &end) / (double)sysconf(_SC_CLK_TCK);
            field = end;
        }
        g_hash_table_insert(totals, name, g_memdup2(&seconds, sizeof seconds));
    }
}

GHashTable *sb_waiting_now(void)
{
    GHashTable *totals = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autofree char *stat = NULL;
    if (g_file_get_contents("/proc/stat", &stat, NULL, NULL))
        sb_waiting_add_stolen(totals, stat);
    g_autoptr(GDir) threads = g_dir_open("/proc/self/task", 0, NULL);
    for (const char *id = NULL; threads != NULL && (id = g_dir_read_name(threads)) != NULL;) {
        g_autofree char *path = g_build_filename("/proc/self/task", id, "schedstat", NULL);
        g_autofree char *text = NULL;
        /* Nanoseconds running, nanoseconds waiting, and turns on a processor. */
        if (!g_file_get_contents(path, &text, NULL, NULL) || strchr(text, ' ') == NULL)
            continue;
        char *turns = NULL;
        double seconds = 1e-9 * g_ascii_strtod(strchr(text, ' '), &turns);
        seconds -= HANDOVER_S * g_ascii_strtod(turns, NULL);
        g_hash_table_insert(totals, g_strdup(id), g_memdup2(&seconds, sizeof seconds));
    }
    return totals;
}

double sb_waiting_since(GHashTable *then)
{
    g_autoptr(GHashTable) now = sb_waiting_now();
    double longest = 0;
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, now);
    for (void *id = NULL, *total = NULL; g_hash_table_iter_next(&iter, &id, &total);) {
        const double *before = g_hash_table_lookup(then, id);
        longest = fmax(longest, *(const double *)total - (before != NULL ? *before : 0));
    }
    return longest;
}

static bool has_running_helper(GPid process)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d/task", process);
    g_autoptr(GDir) threads = g_dir_open(folder, 0, NULL);
    for (const char *id = NULL; threads != NULL && (id = g_dir_read_name(threads)) != NULL;) {
        g_autofree char *path = g_build_filename(folder, id, "stat", NULL);
        g_autofree char *text = NULL;
        if (g_ascii_strtoll(id, NULL, 10) == process ||
            !g_file_get_contents(path, &text, NULL, NULL))
            continue;
        const char *after_name = strrchr(text, ')');
        if (after_name != NULL && g_str_has_prefix(after_name, ") R"))
            return true;
    }
    return false;
}

void sb_waiting_for_sleep(GPid process, unsigned *misses)
{
    enum { MOST_MISSES = 3, POLL_US = 500 };
    if (*misses >= MOST_MISSES)
        return;
    const double end_s = sb_clock_s() + LONGEST_SPIN_S;
    while (has_running_helper(process)) {
        if (sb_clock_s() > end_s) {
            ++*misses;
            return;
        }
        g_usleep(POLL_US);
    }
    *misses = 0;
}

double sb_host_pace_s(void)
{
    enum { CHAINS = 8, ROUNDS = 40000 };
    uint64_t sums[CHAINS] = {0};
    double start_s = sb_clock_s();
    for (uint64_t round = 0; round < ROUNDS; round++) {
#pragma GCC unroll 8
        for (int chain = 0; chain < CHAINS; chain++) {
            sums[chain] += round;
            __asm__ volatile("" : "+r"(sums[chain]));
        }
    }
    return sb_clock_s() - start_s;
}
