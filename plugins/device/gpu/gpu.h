/* CUDA's driver API and HIP's module API differ in little but their prefixes, so this folder
 * implements the device interface for both. Each backend has an api.h, which defines GPU(Name),
 * RTC(Name) and the gpu_ types, and an api.c with the first group of functions below. */
#ifndef SB_DEVICE_GPU_GPU_H
#define SB_DEVICE_GPU_GPU_H

#include "device/device.h"

#include "api.h"

struct sb_device {
    gpu_device id;
    bool entered;
    gpu_stream stream;
    gpu_event started, stopped;
    char arch[256];
    char nvml_address[32];
};

/* ---- By API ---- */

/* Finds the driver and counts the devices, or says why it cannot. */
sb_status sb_gpu_start(int *count, sb_error *err);
const char *sb_gpu_error_text(gpu_result result);
/* Makes the device current, and reads its architecture. */
gpu_result sb_gpu_enter(sb_device *device);
void sb_gpu_leave(sb_device *device);
gpu_result sb_gpu_alloc(void **pointer, size_t bytes);
void sb_gpu_free(void *pointer);
/* 0 if the device does not say. */
unsigned sb_gpu_attribute(const sb_device *device, gpu_attribute attribute);

/* ---- By vendor: nvidia.c or amd.c ---- */

typedef struct sb_gpu_vendor {
    const char *name;
    const char *arch_example;
    /* Compiler options, separated by spaces. */
    const char *flags, *strict_flags, *report_flags;
    bool nvidia;
} sb_gpu_vendor;

extern const sb_gpu_vendor sb_this_vendor;

/* Whether the name may be handed to the compiler, which may still refuse it. */
bool sb_gpu_arch_plausible(const char *arch);
/* Appends a line for each kernel, from the compiler's log or from its code. */
void sb_gpu_report(const char *log, GBytes *code, GString *report);

/* ---- Shared ---- */

/* Free it with g_free. */
char *sb_gpu_compiler(void);
/* Compiles, or finds the code in the cache. */
sb_status sb_gpu_compile(const char *source, bool strict, const char *arch, GBytes **code,
                         sb_error *err);

#endif
