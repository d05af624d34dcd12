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
    char target[256]; /* What the compiler is asked for. */
    size_t private_bytes;
    void *staging;
    char nvml_address[32];
};

/* ---- By API ---- */

/* Comes before any call of the compiler. */
sb_status sb_gpu_load_compiler(sb_error *err);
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

/* Sets the device's target, or says why the compiler cannot serve the device. */
sb_status sb_gpu_choose_target(sb_device *device, sb_error *err);
/* What the compiler made for a target. */
rtc_result sb_gpu_read_code(rtc_program program, const char *target, GBytes **code);
/* Whether the name may be handed to the compiler, which may still refuse it. */
bool sb_gpu_arch_plausible(const char *arch);
/* Appends a line for each kernel, from the compiler's log or from its code. */
void sb_gpu_report(const char *log, GBytes *code, GString *report);

/* ---- Shared ---- */

typedef struct sb_gpu_symbol {
    const char *name;
    void *member; /* Where its address goes. */
} sb_gpu_symbol;

/* Looks them up in a loaded library. Returns the name of one that is missing, or NULL. */
const char *sb_gpu_find(void *library, const sb_gpu_symbol *symbols, size_t count);

/* Free it with g_free. */
char *sb_gpu_compiler(void);
/* Whether the compiler takes the name, which is found by compiling an empty kernel. */
bool sb_gpu_knows_architecture(const char *arch);
/* Compiles, or finds the code in the cache. */
sb_status sb_gpu_compile(const char *source, bool strict, const char *arch, GBytes **code,
                         sb_error *err);

#endif
