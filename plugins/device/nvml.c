/* The toolkit does not always have nvml.h, so the few names in use are declared here. */
#include "device/nvml.h"

#include "device/session.h"

#include <dlfcn.h>

enum { NVML_CLOCK_SM = 1, NVML_CLOCK_MEM = 2, NVML_REASON_IDLE = 1 };

/* The energy counter moves in steps, 20 to 100 ms apart. */
static const double burst_s = 0.005, window_s = 0.25, longest_step_s = 0.25;

/* Each function returns 0 for success. */
struct sb_nvml {
    void *library, *device;
    int (*shutdown)(void);
    int (*clock)(void *device, int domain, unsigned *mhz);
    int (*reasons)(void *device, unsigned long long *bits);
    int (*energy)(void *device, unsigned long long *millijoules);
};

#define FIND(library, pointer, name)                                                               \
    ((pointer) = G_GNUC_EXTENSION(__typeof__(pointer)) dlsym((library), (name)))

sb_nvml *sb_nvml_open(const sb_host *host, const char *address)
{
    void *library = *address ? dlopen("libnvidia-ml.so.1", RTLD_NOW) : NULL;
    if (!library)
        return NULL;
    sb_nvml nvml = {.library = library};
    int (*init)(void) = NULL;
    int (*find)(const char *address, void **device) = NULL;
    int (*release)(char *text, unsigned bytes) = NULL;
    if (!FIND(library, init, "nvmlInit_v2") || !FIND(library, nvml.shutdown, "nvmlShutdown") ||
        !FIND(library, find, "nvmlDeviceGetHandleByPciBusId_v2") ||
        !FIND(library, nvml.clock, "nvmlDeviceGetClockInfo") || init() != 0) {
        dlclose(library);
        return NULL;
    }
    if (!FIND(library, nvml.reasons, "nvmlDeviceGetCurrentClocksEventReasons"))
        FIND(library, nvml.reasons, "nvmlDeviceGetCurrentClocksThrottleReasons");
    FIND(library, nvml.energy, "nvmlDeviceGetTotalEnergyConsumption");

    char text[80] = "";
    if (FIND(library, release, "nvmlSystemGetDriverVersion") && release(text, sizeof text) == 0)
        host->fact(host, "driver_release", text);
    sb_nvml *opened = g_memdup2(&nvml, sizeof nvml);
    if (find(address, &opened->device) != 0)
        g_clear_pointer(&opened, sb_nvml_close);
    return opened;
}

void sb_nvml_close(sb_nvml *nvml)
{
    if (!nvml)
        return;
    (void)nvml->shutdown();
    dlclose(nvml->library);
    g_free(nvml);
}

static void sample_clock(const sb_nvml *nvml, sb_job *job, int domain, const char *name,
                         unsigned *lowest)
{
    unsigned mhz = 0;
    if (nvml->clock(nvml->device, domain, &mhz) != 0)
        return;
    *lowest = *lowest ? MIN(*lowest, mhz) : mhz;
    sb_job_metric(job, name, *lowest);
}

void sb_nvml_sample(const sb_nvml *nvml, sb_job *job)
{
    sample_clock(nvml, job, NVML_CLOCK_SM, "sm_clock_mhz", &job->seen.sm_clock_mhz);
    sample_clock(nvml, job, NVML_CLOCK_MEM, "memory_clock_mhz", &job->seen.memory_clock_mhz);
    unsigned long long bits = 0;
    if (nvml->reasons && nvml->reasons(nvml->device, &bits) == 0) {
        job->seen.throttle_reasons |= bits & ~(uint64_t)NVML_REASON_IDLE;
        sb_job_metric(job, "throttle_reasons", (double)job->seen.throttle_reasons);
    }
}

/* Returns the number of runs, which is at least 1. */
static unsigned run_for(sb_job *job, double seconds)
{
    unsigned runs = 0;
    const double end = sb_monotonic_s() + seconds;
    do {
        job->driver->run(job);
        sb_job_wait(job);
        runs++;
    } while (sb_job_ok(job) && sb_monotonic_s() < end);
    return runs;
}

/* Keeps the device busy until the counter moves, so that the reading is fresh. */
static bool run_to_step(const sb_nvml *nvml, sb_job *job, unsigned long long *reading,
                        unsigned *runs)
{
    unsigned long long before = 0;
    if (nvml->energy(nvml->device, &before) != 0)
        return false;
    const double end = sb_monotonic_s() + longest_step_s;
    do {
        *runs += run_for(job, burst_s);
        if (!sb_job_ok(job) || nvml->energy(nvml->device, reading) != 0)
            return false;
    } while (*reading == before && sb_monotonic_s() < end);
    return *reading != before;
}

void sb_nvml_measure_energy(const sb_nvml *nvml, sb_job *job)
{
    unsigned long long first = 0;
    unsigned long long last = 0;
    unsigned runs = 0;
    if (!nvml->energy || !run_to_step(nvml, job, &first, &runs))
        return;
    const double started = sb_monotonic_s();
    runs = run_for(job, window_s);
    if (!run_to_step(nvml, job, &last, &runs))
        return;
    const double joules = (double)(last - first) * 1e-3;
    sb_job_metric(job, "energy_j", joules / runs);
    sb_job_metric(job, "power_w", joules / (sb_monotonic_s() - started));
}
