/* What a family's driver gives to the built-in backends, and what it gets from them.
 *
 * Errors are sticky: the first failure is kept in the job, every later sb_job call does nothing,
 * and the backend reports it when the hook returns. A driver tests sb_job_ok only before it uses
 * what it has read back, or a buffer's fields. */
#ifndef SB_DEVICE_DRIVER_H
#define SB_DEVICE_DRIVER_H

#include "device/device.h"

typedef struct sb_driver sb_driver;
typedef struct sb_session sb_session;

typedef struct sb_job {
    const sb_case *spec;
    const sb_traits *traits;
    const sb_host *host;
    sb_device *device; /* NULL under `emit`. */
    void *state;       /* The driver's own: state_bytes, zeroed. */
    unsigned method;   /* The row of the driver's table. */
    unsigned threads;  /* On the CPU, -P threads. */

    /* The `source` hook may change these two, before it adds a graph. */
    unsigned lanes;   /* LANES in the kernels. */
    bool strict;      /* See sb_device_compile. */
    bool lanes_given; /* The user chose them, with -P lanes. */

    GString *source; /* What follows the prelude. If it stays empty, nothing is compiled. */
    sb_buffer *tape; /* The kernels' TAPE argument, from `create` on. */

    /* The backend's own. */
    sb_status status;
    sb_error error;
    const sb_driver *driver;
    sb_session *session;
    sb_program *program;
    bool interpreted;
    size_t compiled_weight;
    GArray *tape_words;
    GPtrArray *buffers;
    GHashTable *mirrors;
    GHashTable *groups; /* For each kernel that is tuned. */
    unsigned trial;     /* While tuning, the candidate's number from 1. */
    struct {
        unsigned runs, sm_clock_mhz, memory_clock_mhz;
        uint64_t throttle_reasons;
    } seen;
} sb_job;

typedef struct sb_driver_method {
    sb_kind kinds;      /* The devices that have it. */
    sb_kind default_on; /* Those on which it is the default, or 0. */
    /* With no family. The backend adds the default flag, and the options threads and lanes. */
    sb_method method;
} sb_driver_method;

/* Only `source` and `run` are required. */
struct sb_driver {
    const char *family;
    const sb_driver_method *methods;
    size_t method_count;
    size_t state_bytes;
    bool no_lanes; /* -P lanes does not apply. */

    /* Checks the case and writes the program. There may be no device. Jobs that write the same
     * text share a program, so leave the batch's size out of it. */
    void (*source)(sb_job *job);
    /* After compiling, and within compile_s: start libraries here. */
    void (*create)(sb_job *job);
    /* Takes mirrors and scratch, and builds what depends on the case's structure: setup_s. */
    void (*prepare)(sb_job *job);
    /* After the mirrors have been cleared, after they have been uploaded, and after they have been
     * downloaded. `download` is the place for metrics that are read from the device. */
    void (*clear)(sb_job *job);
    void (*upload)(sb_job *job);
    void (*download)(sb_job *job);
    /* Queues the work. The backend times it and waits for it. To measure energy it is repeated
     * with no other hook between, so it resets its own counters and leaves the inputs alone. */
    void (*run)(sb_job *job);
    /* The second stage. The backend downloads every output mirror again after it. */
    void (*follow_up)(sb_job *job);
    /* Frees what the state owns, apart from buffers. It follows `source`, whatever has failed. */
    void (*release)(sb_job *job);
};

/* NULL-terminated, in drivers.c. */
extern const sb_driver *const sb_drivers[];

/* ---- Errors and metrics ---- */

SB_PRINTF(3, 4) void sb_job_fail(sb_job *job, sb_status status, const char *format, ...);
void sb_job_metric(sb_job *job, const char *name, double value);

static inline bool sb_job_ok(const sb_job *job)
{
    return job->status == SB_OK;
}

/* ---- Writing the program ---- */

/* Appends an embedded file, named as in embedded.h ("nonlinear/newton.h"), with the files that it
 * includes. One that is there already is not appended again. */
void sb_job_include(sb_job *job, const char *file);
/* Appends it again, for a file whose functions take their names from macros. */
void sb_job_instantiate(sb_job *job, const char *file);
void sb_job_define(sb_job *job, const char *name, int64_t value);
/* Defines an exact literal of type `scalar`. */
void sb_job_define_scalar(sb_job *job, const char *name, double value);
/* Appends `void NAME(TAPE tape, const real *in, real *out)`, as straight-line code or, for a large
 * graph, as a call to the interpreter. The arrays are private and distinct. It sets every output,
 * SB_ZERO_NODE ones to 0. Returns whether it is a tape, as the metric `tape` records. */
bool sb_job_graph(sb_job *job, const char *name, const sb_graph *graph);
/* The same, in a form of the driver's choice. */
void sb_job_graph_as(sb_job *job, const char *name, const sb_graph *graph, bool tape);

/* ---- Buffers, all freed with the job. After a failure these return NULL. ---- */

/* The device's mirror of one of the case's arrays, made at the first call. From then on the backend
 * uploads it, or clears and downloads it. On openmp it is the array itself. */
sb_buffer *sb_job_input(sb_job *job, const char *name);
sb_buffer *sb_job_output(sb_job *job, const char *name);
/* Not initialised. On openmp, `native` is a host pointer aligned to 64 bytes. */
sb_buffer *sb_job_scratch(sb_job *job, size_t bytes);
/* The same for work that is done once, where touching fresh memory is a large part of the time. */
sb_buffer *sb_job_packed_scratch(sb_job *job, size_t bytes);
/* Scratch that holds a copy of the host's data. */
sb_buffer *sb_job_constant(sb_job *job, const void *data, size_t bytes);
/* The same for an array that kernels only read. On openmp it is the array itself. */
sb_buffer *sb_job_view(sb_job *job, const sb_array *array);
/* Frees scratch early. */
void sb_job_discard(sb_job *job, sb_buffer *buffer);

/* Offsets and lengths are in bytes, and are checked. */
void sb_job_fill(sb_job *job, const sb_buffer *to, size_t offset, size_t bytes, uint8_t byte);
void sb_job_write(sb_job *job, const sb_buffer *to, size_t offset, size_t bytes, const void *from);
void sb_job_read(sb_job *job, const sb_buffer *from, size_t offset, size_t bytes, void *to);
void sb_job_copy(sb_job *job, const sb_buffer *to, size_t to_offset, const sb_buffer *from,
                 size_t from_offset, size_t bytes);
void sb_job_wait(sb_job *job);

/* ---- Launching ---- */

/* A NULL buffer is a null pointer. */
static inline sb_arg sb_arg_buffer(const sb_buffer *buffer)
{
    return (sb_arg){.value.native = buffer ? buffer->native : NULL, .bytes = sizeof(void *)};
}

static inline sb_arg sb_arg_i32(int32_t value)
{
    return (sb_arg){.value.i32 = value, .bytes = 4};
}

static inline sb_arg sb_arg_i64(int64_t value)
{
    return (sb_arg){.value.i64 = value, .bytes = 8};
}

static inline sb_arg sb_arg_scalar(const sb_job *job, double value)
{
    if (job->spec->precision == SB_F32)
        return (sb_arg){.value.f32 = (float)value, .bytes = 4};
    return (sb_arg){.value.f64 = value, .bytes = 8};
}

/* The work items that cover a batch, at LANES items each. */
static inline uint64_t sb_job_work_items(const sb_job *job, uint64_t items)
{
    return (items + job->lanes - 1) / job->lanes;
}

/* The work items that fill the device: a whole number of default groups, or the job's threads. */
static inline uint64_t sb_job_resident(const sb_job *job)
{
    return job->traits->kind == SB_KIND_CPU ? job->threads : job->traits->resident;
}

/* `group` is 0 for a kernel that works in groups of any size, and the device then chooses. It means
 * nothing on the CPU, where threads take work items as they fall idle. No work items is no launch.
 */
void sb_job_launch(sb_job *job, const char *kernel, uint64_t work_items, unsigned group,
                   const sb_arg *args, size_t arg_count);

/* SB_LAUNCH(job, "axpy", sb_job_work_items(job, n), 0, sb_arg_i64(n), sb_arg_buffer(x)); */
#define SB_LAUNCH(job, kernel, work_items, group, ...)                                             \
    sb_job_launch((job), (kernel), (work_items), (group), (const sb_arg[]){__VA_ARGS__},           \
                  sizeof((const sb_arg[]){__VA_ARGS__}) / sizeof(sb_arg))

#endif
