/* The private device interface of the built-in backends. Each of them implements it once, and
 * links it with the rest of this folder. Families' drivers use it through driver.h. */
#ifndef SB_DEVICE_DEVICE_H
#define SB_DEVICE_DEVICE_H

#include <solvebench/plugin.h>

#include <glib.h>
#include <stdbool.h>

typedef enum sb_kind {
    SB_KIND_CPU = 1, /* A work item is a SIMD vector of lanes, and there are no work-groups. */
    SB_KIND_GPU = 2, /* A work item is one lane in a work-group. All OpenCL devices are these. */
    SB_KIND_ANY = 3
} sb_kind;

typedef struct sb_traits {
    sb_kind kind;
    char name[256];                /* Of a GPU. */
    bool host_processor;           /* openmp, or OpenCL on a CPU. */
    unsigned lanes_f64, lanes_f32; /* Of one hardware vector. 1 on a GPU. */
    unsigned warp;                 /* Work items in lock step. 1 on the host's processor. */
    unsigned units;                /* Threads, multiprocessors or compute units. */
    unsigned resident;             /* Work items that fill the device. */
    unsigned group, largest_group; /* The default size of a work-group, and its limit. */
    unsigned most_live_values;     /* Past this the compiler is too slow. 0 if there is no limit. */
    size_t shared_bytes;           /* What one work-group may declare. */
    size_t private_bytes; /* On a GPU, the most that a work item's arrays and spills may take. */
    size_t cache_bytes;   /* The last level. */
    size_t memory_bytes, largest_buffer_bytes;
    bool f64;
    bool atomics_f64;        /* atomic_add_scalar exists in f64. It always does in f32. */
    bool directed_rounding;  /* At the hardware's width, the prelude sets DIRECTED_ROUNDING. */
    bool exact_f32_division; /* Strict programs round f32 division and square root correctly. */
    bool f32_subnormals;
} sb_traits;

/* A typical GPU: what `emit` assumes, and what a real one then corrects. */
static inline sb_traits sb_traits_of_gpu(unsigned warp)
{
    return (sb_traits){
        .kind = SB_KIND_GPU,
        .lanes_f64 = 1,
        .lanes_f32 = 1,
        .warp = warp,
        .units = 128,
        .resident = 128 * 2048,
        .group = 128,
        .largest_group = 1024,
        .shared_bytes = (size_t)48 << 10,
        .private_bytes = (size_t)64 << 10,
        .cache_bytes = (size_t)48 << 20,
        .memory_bytes = (size_t)64 << 30,
        .largest_buffer_bytes = (size_t)64 << 30,
        .f64 = true,
        .atomics_f64 = true,
        .exact_f32_division = true,
        .f32_subnormals = true,
    };
}

/* A work item's private memory has a limit by vendor. The driver also sets it aside for all that
 * can be resident, and a quarter of the device's memory is as much as that may cost. */
static inline size_t sb_private_bytes(const sb_traits *traits, bool nvidia)
{
    const size_t most = nvidia ? (size_t)512 << 10 : 131056;
    return MIN(most, traits->memory_bytes / 4 / MAX(traits->resident, 1));
}

typedef struct sb_device sb_device;
typedef struct sb_program sb_program;

typedef struct sb_buffer {
    void *native; /* A host pointer, a device pointer or a cl_mem. */
    size_t bytes;
    void *pinned;  /* The host's array, if the device can copy to and from it directly. */
    bool in_place; /* It is the host's own array, so copies to and from that do nothing. */
    bool packed;   /* The memory that it takes matters more than how its pages are aligned. */
} sb_buffer;

/* A kernel's argument. Make it with the sb_arg functions of driver.h. */
typedef struct sb_arg {
    union {
        void *native;
        int32_t i32;
        int64_t i64;
        float f32;
        double f64;
    } value;
    size_t bytes;
} sb_arg;

enum { SB_MAX_ARGS = 24 };

/* A larger work-group needs a GROUP_KERNEL, whose size the compiler knows. */
#define SB_LARGEST_PLAIN_GROUP 256

typedef struct sb_launch {
    const char *kernel;
    uint64_t work_items; /* Not 0. A GPU rounds it up to whole groups. */
    unsigned group;      /* The size of a work-group, or on the CPU the number of threads. */
    const sb_arg *args;
    size_t arg_count;
} sb_launch;

/* For a library that works on the device's buffers. OpenCL has a cl_context, a cl_command_queue
 * and a cl_device_id; CUDA and HIP have a stream as the queue, and their context is current. */
typedef struct sb_native {
    void *context, *queue, *device;
} sb_native;

typedef struct sb_platform {
    const char *name, *summary;
    sb_kind kind;
    const char *const *prelude; /* Embedded files, ended by NULL. */
} sb_platform;

extern const sb_platform sb_this_platform;

/* ---- With no device ---- */

/* The traits of a typical device of the architecture, which may be NULL. */
void sb_device_nominal(const char *arch, sb_traits *traits);
/* Compiles for an architecture, and appends what the compiler says of each kernel. */
sb_status sb_device_inspect(const char *source, bool strict, const char *arch, GString *report,
                            sb_error *err);

/* ---- With one ---- */

/* Reports the device's facts. */
sb_status sb_device_open(const sb_host *host, const char *selector, sb_device **out,
                         sb_traits *traits, sb_error *err);
void sb_device_close(sb_device *device);
sb_native sb_device_native(const sb_device *device);

/* A strict program has no contraction, keeps subnormals, and rounds / and sqrt correctly. */
sb_status sb_device_compile(sb_device *device, const char *source, bool strict,
                            sb_program **program, sb_error *err);
void sb_device_unload(sb_device *device, sb_program *program);

/* Sets native for a buffer whose bytes are given, and may be 0. If `host` is not NULL, a device
 * that shares the host's memory uses it in place, and another may pin it. */
sb_status sb_device_alloc(sb_device *device, sb_buffer *buffer, void *host, sb_error *err);
void sb_device_free(sb_device *device, sb_buffer *buffer);

/* Pinned memory of the host, which lasts until the device is closed. It is asked for once. */
sb_status sb_device_staging(sb_device *device, size_t bytes, void **memory, sb_error *err);

/* Commands take effect in order, and may only have been queued when they return: write and read use
 * the host's memory until the next wait. Offsets are in bytes, and `bytes` is not 0. */
sb_status sb_device_fill(sb_device *device, const sb_buffer *to, size_t offset, size_t bytes,
                         uint8_t byte, sb_error *err);
sb_status sb_device_write(sb_device *device, const sb_buffer *to, size_t offset, size_t bytes,
                          const void *from, sb_error *err);
sb_status sb_device_read(sb_device *device, const sb_buffer *from, size_t offset, size_t bytes,
                         void *to, sb_error *err);
sb_status sb_device_copy(sb_device *device, const sb_buffer *to, size_t to_offset,
                         const sb_buffer *from, size_t from_offset, size_t bytes, sb_error *err);
sb_status sb_device_launch(sb_device *device, sb_program *program, const sb_launch *launch,
                           sb_error *err);
sb_status sb_device_wait(sb_device *device, sb_error *err);

/* The device's timer. Stopping waits, and leaves `seconds` alone on a device that has none. */
sb_status sb_device_timer_start(sb_device *device, sb_error *err);
sb_status sb_device_timer_stop(sb_device *device, double *seconds, sb_error *err);

/* The PCI address by which NVML knows the device, or "". */
const char *sb_device_nvml_address(const sb_device *device);

#endif
