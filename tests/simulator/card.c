/* The simulated card's description, its contexts, and what it has refused. */
#include "simulator.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

sim_state sim;

static sim_status refused;
static char reason[512];
static int contexts, lock = -1;

/* The plugins keep what the compilers give them, under keys that a real device shares. So any
 * process that holds the simulator, however it came to, has its cache moved before it can use it.
 */
__attribute__((constructor)) static void set_cache_apart(void)
{
    const char *asked = g_getenv("SOLVEBENCH_CACHE");
    g_autofree char *cache = asked && *asked
                                 ? g_strdup(asked)
                                 : g_build_filename(g_get_user_cache_dir(), "solvebench", NULL);
    g_autofree char *apart = g_build_filename(cache, "simulated-kernels", NULL);
    if (!g_str_has_suffix(cache, "/simulated-kernels"))
        g_setenv("SOLVEBENCH_CACHE", apart, TRUE);
}

static int setting(const char *variable, int least, int otherwise)
{
    const char *text = g_getenv(variable);
    gint64 value = otherwise;
    if (text && *text && !g_ascii_string_to_signed(text, 10, least, 1 << 20, &value, NULL)) {
        fprintf(stderr, "simulator: %s is '%s', and must be a whole number from %d to %d\n",
                variable, text, least, 1 << 20);
        exit(2);
    }
    return (int)value;
}

bool sim_asked(const char *variable)
{
    return setting(variable, 0, 0) > 0;
}

/* Few and small units, so that a small batch fills the device several times over. */
sim_card sim_card_read(bool nvidia)
{
    const char *arch = g_getenv(nvidia ? "SIMULATE_CUDA" : "SIMULATE_HIP");
    if (!arch || !*arch)
        arch = nvidia ? "sm_90" : "gfx90a:sramecc+:xnack-";
    return (sim_card){
        .nvidia = nvidia,
        .exclusive = sim_asked("SIMULATE_EXCLUSIVE"),
        .arch = g_intern_string(arch),
        .capability = g_str_has_prefix(arch, "sm_") ? (int)strtol(arch + 3, NULL, 10) : 0,
        .count = setting("SIMULATE_DEVICES", 1, 1),
        .warp = nvidia || g_str_has_prefix(arch, "gfx1") ? 32 : 64,
        .units = setting("SIMULATE_UNITS", 1, 2),
        .threads_per_unit = setting("SIMULATE_THREADS", 32, 256),
        .shared_bytes = nvidia ? 48 << 10 : 64 << 10,
        .frame_bytes = nvidia ? 512 << 10 : 131056,
        .memory_bytes = (size_t)setting("SIMULATE_MEMORY_MIB", 1, 256) << 20,
    };
}

void sim_card_name(const sim_card *card, int index, char *name, size_t bytes)
{
    g_snprintf(name, bytes, "simulated %.*s #%d", (int)strcspn(card->arch, ":"), card->arch, index);
}

/* Processes that share a cache share the card. */
static bool take_exclusively(void)
{
    const char *folder = g_getenv("SOLVEBENCH_CACHE");
    g_autofree char *path = g_build_filename(folder, "exclusive.lock", NULL);
    g_mkdir_with_parents(folder, 0700);
    lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (flock(lock, LOCK_EX | LOCK_NB) == 0)
        return true;
    close(lock);
    lock = -1;
    return false;
}

sim_status sim_card_retain(const sim_card *card)
{
    SIM_TRY(sim.fault);
    if (card->exclusive && lock < 0 && !take_exclusively())
        return SIM_DEVICE_BUSY;
    contexts++;
    sim.live++;
    return SIM_OK;
}

void sim_card_release(void)
{
    sim.live--;
    if (--contexts == 0 && lock >= 0) {
        close(lock);
        lock = -1;
    }
}

sim_status sim_refuse(sim_status status, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_vsnprintf(reason, sizeof reason, format, values);
    va_end(values);
    fprintf(stderr, "simulator: %s\n", reason);
    refused = status;
    return status;
}

const char *sim_status_text(sim_status status)
{
    if (status == SIM_OK)
        return "no error";
    if (status == refused)
        return reason;
    switch (status) {
    case SIM_OUT_OF_MEMORY:
        return "out of memory";
    case SIM_DEVICE_BUSY:
        return "CUDA-capable device(s) is/are busy or unavailable";
    case SIM_NO_CONTEXT:
        return "invalid device context";
    case SIM_NOT_FOUND:
        return "named symbol not found";
    case SIM_NOT_READY:
        return "device not ready";
    default:
        return "invalid argument";
    }
}
