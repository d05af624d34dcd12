/* NVML. Its readings are made up, so it gives them only if asked. It has
 * only the older name of the call that gives the reasons for throttling. */
#include "simulator.h"

enum { NOT_SUPPORTED = 3, NOT_FOUND = 6, MEMORY_CLOCK = 2 };
enum { IDLE = 1, POWER_CAP = 4, THERMAL = 0x20 };

int nvmlInit_v2(void)
{
    sim.live++;
    return 0;
}

int nvmlShutdown(void)
{
    sim.live--;
    return 0;
}

int nvmlSystemGetDriverVersion(char *text, unsigned bytes)
{
    g_strlcpy(text, "simulated", bytes);
    return 0;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *address, void **device)
{
    *device = &sim;
    return g_pattern_match_simple("0000:?\?:00.0", address) ? 0 : NOT_FOUND;
}

static bool has_sensors(void)
{
    return sim_asked("SIMULATE_SENSORS");
}

/* The units' clock dips at the second reading. */
int nvmlDeviceGetClockInfo(G_GNUC_UNUSED void *device, int domain, unsigned *mhz)
{
    static unsigned readings;
    *mhz = domain == MEMORY_CLOCK ? 2600 : readings++ == 1 ? 1200 : 1900;
    return has_sensors() ? 0 : NOT_SUPPORTED;
}

int nvmlDeviceGetCurrentClocksThrottleReasons(G_GNUC_UNUSED void *device, unsigned long long *bits)
{
    static unsigned readings;
    *bits = readings++ == 0 ? IDLE | POWER_CAP : THERMAL;
    return has_sensors() ? 0 : NOT_SUPPORTED;
}

int nvmlDeviceGetTotalEnergyConsumption(G_GNUC_UNUSED void *device, unsigned long long *millijoules)
{
    *millijoules = 5000 + sim.launches * SIM_MILLIJOULES_PER_LAUNCH;
    return has_sensors() ? 0 : NOT_SUPPORTED;
}
