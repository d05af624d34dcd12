/* Clocks, throttling and energy of an NVIDIA GPU, as metrics of a case. */
#ifndef SB_DEVICE_NVML_H
#define SB_DEVICE_NVML_H

#include "device/driver.h"

typedef struct sb_nvml sb_nvml;

/* Reports the driver's release. NULL if the library, or the device at the PCI address, is absent.
 */
sb_nvml *sb_nvml_open(const sb_host *host, const char *address);
void sb_nvml_close(sb_nvml *nvml);

/* Records sm_clock_mhz and memory_clock_mhz, the lowest that the job has seen, and
 * throttle_reasons, all that it has seen. */
void sb_nvml_sample(const sb_nvml *nvml, sb_job *job);
/* Repeats the job's run for a third of a second or so, and records energy_j and power_w. */
void sb_nvml_measure_energy(const sb_nvml *nvml, sb_job *job);

#endif
