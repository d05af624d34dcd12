/* NVML for the mock GPU. It has only the older name of the call that gives throttle reasons. */
#include "mock-gpu.h"

#include <glib.h>
#include <string.h>

enum { NOT_FOUND = 6, IDLE = 1, POWER_CAP = 4, THERMAL = 0x20 };

int nvmlInit_v2(void)
{
    mock.live++;
    return 0;
}

int nvmlShutdown(void)
{
    mock.live--;
    return 0;
}

int nvmlSystemGetDriverVersion(char *text, unsigned bytes)
{
    g_strlcpy(text, "999.1", bytes);
    return 0;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *address, void **device)
{
    *device = &mock;
    return strcmp(address, "0000:00:00.0") == 0 ? 0 : NOT_FOUND;
}

/* The multiprocessors' clock dips once. */
int nvmlDeviceGetClockInfo(G_GNUC_UNUSED void *device, int domain, unsigned *mhz)
{
    static unsigned calls;
    *mhz = domain == 2 ? 2600 : calls++ == 1 ? 1200 : 1900;
    return 0;
}

int nvmlDeviceGetCurrentClocksThrottleReasons(G_GNUC_UNUSED void *device, unsigned long long *bits)
{
    static unsigned calls;
    *bits = calls++ == 0 ? IDLE | POWER_CAP : THERMAL;
    return 0;
}

int nvmlDeviceGetTotalEnergyConsumption(G_GNUC_UNUSED void *device, unsigned long long *millijoules)
{
    *millijoules = 5000 + (unsigned long long)mock.launches * MOCK_MILLIJOULES_PER_LAUNCH;
    return 0;
}
