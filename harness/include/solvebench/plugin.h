/* The solvebench plugin ABI. Valid as C11 and as C++.
 *
 * A plugin is a shared object that exports one function, solvebench_backend(). It receives cases
 * made of named graphs, arrays and settings, so a new family adds names and no types. The page of
 * each family in the manual lists its names.
 *
 * Compatibility: a struct that starts with struct_size only grows at its end, and enumerations
 * only gain values. Other structs never change. Pointers are borrowed, and calls come from one
 * thread. */
#ifndef SOLVEBENCH_PLUGIN_H
#define SOLVEBENCH_PLUGIN_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SB_ABI_MAJOR 1U

#define SB_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define SB_PRINTF(string, first) __attribute__((format(printf, string, first)))

/* ---- Errors ---- */

typedef enum sb_status {
    SB_OK = 0,
    SB_ERR_INPUT = 1,       /* The user asked for something that makes no sense. */
    SB_ERR_UNSUPPORTED = 2, /* A valid case that this backend or device cannot do. */
    SB_ERR_UNAVAILABLE = 3, /* No driver, or no such device. */
    SB_ERR_MEMORY = 4,
    SB_ERR_FAILED = 5
} sb_status;

typedef struct sb_error {
    char message[2048];
} sb_error;

SB_PRINTF(2, 3) static inline void sb_error_set(sb_error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(err->message, sizeof err->message, format, arguments);
    va_end(arguments);
}

/* Formats a message into err and yields status: `return sb_fail(err, SB_ERR_INPUT, "...")`. */
#define sb_fail(err, status, ...) (sb_error_set((err), __VA_ARGS__), (status))

/* ---- Arrays ---- */

typedef enum sb_type { SB_F64 = 1, SB_F32 = 2, SB_I32 = 4 } sb_type;

static inline size_t sb_type_bytes(sb_type type)
{
    return type == SB_F64 ? 8U : 4U;
}

/* Dense and row-major: element (r, c) is data[r * cols + c]. In a batch, a column is an item.
 * data is aligned to 64 bytes and is never NULL, even when the array is empty. */
typedef struct sb_array {
    uint32_t struct_size;
    sb_type type;
    const char *name;
    uint64_t rows, cols;
    void *data;
} sb_array;

static inline size_t sb_array_bytes(const sb_array *array)
{
    return array->rows * array->cols * sb_type_bytes(array->type);
}

/* ---- Expression graphs ---- */

typedef enum sb_op {
    SB_OP_INPUT = 0, /* Input number a. */
    SB_OP_CONST = 1, /* The exact constant lies in [lo, hi]; value is the nearest double. */
    SB_OP_ADD = 2,
    SB_OP_SUB = 3,
    SB_OP_MUL = 4,
    SB_OP_DIV = 5,
    SB_OP_POW = 6,
    SB_OP_ATAN2 = 7, /* Ordinate a, abscissa b. */
    SB_OP_MIN = 8,
    SB_OP_MAX = 9,
    SB_OP_LT = 10, /* The three comparisons are read only by WHERE and KINK, as operand a. */
    SB_OP_LE = 11,
    SB_OP_EQ = 12,
    SB_OP_GATE = 13, /* 0 where a is exactly 0, whatever b is; otherwise a * b. */
    SB_OP_NEG = 14,
    SB_OP_SQR = 15,
    SB_OP_POWN = 16, /* a to the integer power held in value. */
    SB_OP_SQRT = 17,
    SB_OP_EXP = 18,
    SB_OP_EXPM1 = 19,
    SB_OP_LOG = 20,
    SB_OP_SIN = 21,
    SB_OP_COS = 22,
    SB_OP_TAN = 23,
    SB_OP_ATAN = 24,
    SB_OP_TANH = 25,
    SB_OP_ABS = 26,
    SB_OP_KINK = 27, /* 0; on intervals, the whole line if comparison a is undecided. */
    SB_OP_WHERE = 28 /* b if comparison a holds, otherwise c. */
} sb_op;

/* How many of a, b and c name operand nodes. */
static inline unsigned sb_op_arity(sb_op op)
{
    if (op <= SB_OP_CONST)
        return 0;
    if (op <= SB_OP_GATE)
        return 2;
    return op == SB_OP_WHERE ? 3U : 1U;
}

typedef struct sb_node {
    sb_op op;
    uint32_t a, b, c; /* Operands are earlier nodes. */
    double value, lo, hi;
} sb_node;

/* An output that is zero whatever the inputs are, such as an absent entry of a Jacobian. */
#define SB_ZERO_NODE UINT32_MAX

typedef struct sb_graph {
    uint32_t struct_size;
    uint32_t input_count, node_count, output_count;
    const char *name;
    const sb_node *nodes;
    const uint32_t *outputs; /* Node numbers, or SB_ZERO_NODE. */
} sb_graph;

/* ---- Cases ---- */

/* A number that belongs to the problem, such as a tolerance. */
typedef struct sb_setting {
    const char *name;
    double value;
} sb_setting;

/* A -P pair whose key the method declares. */
typedef struct sb_option {
    const char *key, *value;
} sb_option;

/* A setting of every case whose times are recorded. It lets `release` repeat the run for a second
 * or so, and report the metrics energy_j, for one run, and power_w. */
#define SB_SETTING_MEASURE_ENERGY "measure_energy"

/* Everything here stays valid, and in place, until the job is released. Inputs are read-only.
 * Every byte of the outputs is 0xff before each run: NaN for reals and -1 for integers.
 *
 * Between two calls, `check` and `run` may change the data in the inputs: starts, parameters,
 * coefficients, entries and boxes. So read those anew in each `upload` or `run`, and let no other
 * call's reading of them decide the answer. Integer arrays, tables, schedules and a mesh stay. */
typedef struct sb_case {
    uint32_t struct_size;
    sb_type precision; /* SB_F64 or SB_F32: the type of every real array. */
    const char *family, *method;
    uint64_t size; /* Items in the batch, cells or rows. It may be 0. */
    uint32_t graph_count, input_count, output_count, setting_count, option_count;
    const sb_graph *const *graphs;
    const sb_array *const *inputs;
    const sb_array *const *outputs;
    const sb_setting *settings;
    const sb_option *options;
} sb_case;

/* The lookups return NULL, or the fallback, for a name that the case lacks. */
static inline const sb_graph *sb_case_graph(const sb_case *spec, const char *name)
{
    for (uint32_t i = 0; i < spec->graph_count; i++)
        if (strcmp(spec->graphs[i]->name, name) == 0)
            return spec->graphs[i];
    return NULL;
}

static inline const sb_array *sb_array_find(const sb_array *const *arrays, uint32_t count,
                                            const char *name)
{
    for (uint32_t i = 0; i < count; i++)
        if (strcmp(arrays[i]->name, name) == 0)
            return arrays[i];
    return NULL;
}

static inline const sb_array *sb_case_input(const sb_case *spec, const char *name)
{
    return sb_array_find(spec->inputs, spec->input_count, name);
}

static inline const sb_array *sb_case_output(const sb_case *spec, const char *name)
{
    return sb_array_find(spec->outputs, spec->output_count, name);
}

static inline double sb_case_setting(const sb_case *spec, const char *name, double fallback)
{
    for (uint32_t i = 0; i < spec->setting_count; i++)
        if (strcmp(spec->settings[i].name, name) == 0)
            return spec->settings[i].value;
    return fallback;
}

static inline const char *sb_case_option(const sb_case *spec, const char *key)
{
    for (uint32_t i = 0; i < spec->option_count; i++)
        if (strcmp(spec->options[i].key, key) == 0)
            return spec->options[i].value;
    return NULL;
}

/* ---- Services of the harness ---- */

/* Valid for as long as the plugin is loaded. Strings are copied. */
typedef struct sb_host sb_host;
struct sb_host {
    uint32_t struct_size;
    /* A row of metrics.csv for the case being served. The last value of a name is kept. */
    void (*metric)(const sb_host *host, const char *name, double value);
    /* A row of machine.csv. The key "device" fills the device column of results.csv. */
    void (*fact)(const sb_host *host, const char *key, const char *value);
    /* Appends to what the emit command prints. */
    void (*print)(const sb_host *host, const char *text);
};

/* ---- The backend ---- */

enum {
    SB_METHOD_DEFAULT = 1, /* The family's method when the user names none. */
    SB_METHOD_BOUND = 2,   /* Uses knowledge that no user has: recorded, and never ranked. */
    SB_METHOD_VARIES = 4,  /* May round differently from run to run, as atomic sums do. */
    SB_METHOD_LOOSE = 8    /* Is held to its family's looser accuracy, and is shown as such. */
};

typedef struct sb_method {
    const char *family, *name;
    uint32_t precisions; /* SB_F64 | SB_F32 */
    uint32_t flags;
    /* The -P keys that it reads and, each after a '+', the features that it handles, separated by
     * commas: "threads,+batch". It may be NULL. A feature is what some cases need beyond their
     * family's basic contract, and the family's page names them. A case that needs one that is
     * not listed here is `unsupported`, and never reaches the plugin. */
    const char *options;
    const char *summary;
} sb_method;

typedef struct sb_peaks {
    uint32_t struct_size;
    double copy_bytes_per_s; /* Bytes read plus bytes written. */
    double f64_flops, f32_flops;
} sb_peaks;

enum {
    SB_BACKEND_PEER = 1 /* An established library or plain code that serves as a baseline. */
};

/* The harness calls open; then for each case create, prepare, any number of samples, and release;
 * then close. Several jobs may be alive at once. A sample is clear, upload, flush_cache, run and
 * download, and does the whole job from the inputs. All solving belongs in `run`: the other calls
 * may move data and change its layout, and a case that is solved in one of them, or after `run` has
 * returned, is an `error`. To find out, the harness may leave `run` out of an untimed sample whose
 * transfers are very slow; a failure there costs the case nothing. After a failed call only release
 * follows, and after a failed create not even that unless it has set *job; the process then ends,
 * unless the call only refused the case. `device` and `job` are the plugin's own pointers, and may
 * be NULL. */
typedef struct sb_backend {
    uint32_t struct_size, abi_major;
    const char *name; /* Letters, digits, '-' and '_'. */
    const char *summary;
    uint32_t flags;
    uint32_t method_count;
    const sb_method *methods;

    /* selector is what follows ':' in the backend's name, or "". Report the fact "device". */
    sb_status (*open)(const sb_host *host, const char *selector, void **device, sb_error *err);
    void (*close)(void *device);
    /* Makes a job and compiles its code: compile_s. Other backends may be busy meanwhile. */
    sb_status (*create)(void *device, const sb_case *spec, void **job, sb_error *err);
    /* Solves the case: time_s. Returns only when the device is idle. A device with its own timer
     * stores its reading in device_time_s; otherwise the harness's clock counts. */
    sb_status (*run)(void *job, double *device_time_s, sb_error *err);
    void (*release)(void *job);

    /* Optional from here on. */

    /* Allocates, and builds whatever depends only on the structure of the case: setup_s. */
    sb_status (*prepare)(void *job, sb_error *err);
    /* Sets every byte of the device's copies of the outputs to 0xff. Not timed. */
    sb_status (*clear)(void *job, sb_error *err);
    /* Copy the inputs to the device and the outputs back. total_s includes both. */
    sb_status (*upload)(void *job, sb_error *err);
    sb_status (*download)(void *job, sb_error *err);
    /* Evicts the device's caches. Without it the harness evicts the host's. Not timed. */
    sb_status (*flush_cache)(void *job, sb_error *err);
    /* The second stage of a family that has one. It follows the last sample, writes its outputs
     * to the host itself, and is timed apart. */
    sb_status (*follow_up)(void *job, sb_error *err);
    /* Prints the case's source, with no device open. Unless arch is NULL, compiles it for that
     * architecture, and prints what the compiler says of the result instead. */
    sb_status (*emit)(const sb_host *host, const sb_case *spec, const char *arch, sb_error *err);
    /* Measures the roofs that cases are compared with. A field left at 0 is unknown. */
    sb_status (*measure_peaks)(void *device, sb_peaks *peaks, sb_error *err);
} sb_backend;

#define SB_HAS(table, slot)                                                                        \
    ((table)->struct_size >= offsetof(sb_backend, slot) + sizeof(table)->slot && (table)->slot)

/* The one exported symbol. It must succeed on a machine with no device. */
__attribute__((visibility("default"))) const sb_backend *solvebench_backend(void);

#ifdef __cplusplus
}
#endif

#endif
