/* The kit: a library for those who write backends. Valid as C11 and as C++.
 *
 *     cc -O2 -shared -fPIC mine.c $(pkg-config --cflags --libs solvebench-kit) -o mine.so
 *
 * A job owns everything that the kit makes for it, until sb_kit_release. Only the functions that
 * say so may be called from several threads. A plugin built against this header works with every
 * later kit: what the kit allocates grows only at its end. */
#ifndef SOLVEBENCH_KIT_H
#define SOLVEBENCH_KIT_H

#include <solvebench/nonlinear.h>
#include <solvebench/ode.h>
#include <solvebench/pinv.h>
#include <solvebench/plugin.h>

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SB_UNUSED __attribute__((unused))

/* ---- Devices and jobs ---- */

/* `open` and `close` for a backend on the CPU. It reports the processor and the C compiler, and
 * the device is the sb_host. */
sb_status sb_kit_open(const sb_host *host, const char *selector, void **device, sb_error *err);
void sb_kit_close(void *device);

/* The first member of a backend's own struct. */
typedef struct sb_kit_job {
    const sb_host *host;
    const sb_case *spec;
    unsigned threads; /* -P threads, or every processor that the process may use. */
    struct sb_kit_possession *possessions;
} sb_kit_job;

/* For `create`: makes a zeroed struct of that many bytes which starts with an sb_kit_job. Reports
 * the metric "threads", unless `host` is NULL. *job is set even if the call fails. */
sb_status sb_kit_job_new(const sb_host *host, const sb_case *spec, size_t bytes, void **job,
                         sb_error *err);
/* The slot `release`. */
void sb_kit_release(void *job);
/* The slot `flush_cache`: wakes the job's threads, gives each a processor of its own, and has them
 * evict the caches. */
sb_status sb_kit_flush_cache(void *job, sb_error *err);

/* What the tables of such backends have in common. */
#define SB_KIT_SLOTS                                                                               \
    .struct_size = sizeof(sb_backend), .abi_major = SB_ABI_MAJOR, .close = sb_kit_close,           \
    .release = sb_kit_release, .flush_cache = sb_kit_flush_cache

/* Zeroed memory that shares no cache line with any other, or NULL if there is none. */
void *sb_kit_alloc(sb_kit_job *job, size_t count, size_t size);
SB_PRINTF(2, 3) const char *sb_kit_format(sb_kit_job *job, const char *format, ...);
/* Has sb_kit_release call `destroy`. The last to be deferred is the first to be destroyed. */
void sb_kit_defer(sb_kit_job *job, void (*destroy)(void *), void *thing);

/* Calls `work` on ranges that cover [0, count) once, from threads numbered below job->threads. */
typedef void sb_kit_work(void *job, unsigned thread, uint64_t begin, uint64_t end);
void sb_kit_parallel(sb_kit_job *job, uint64_t count, sb_kit_work *work);

/* Calls `set_up` once on each of those threads, one at a time, until a call fails. It may use the
 * whole kit, and what it defers is destroyed on the same thread. Make each thread's solver here:
 * what a library allocates then comes from that thread's own heap. Made together, the solvers can
 * share cache lines, which may double the time. */
typedef sb_status sb_kit_set_up(void *job, unsigned thread, sb_error *err);
sb_status sb_kit_each_thread(sb_kit_job *job, sb_kit_set_up *set_up, sb_error *err);

/* Fills a struct of function pointers from a library that is loaded only now, and stays loaded. */
sb_status sb_kit_load(const char *file, const char *const *names, size_t count, void *slots,
                      sb_error *err);

/* ---- A graph as a compiled function ---- */

/* Sets every output, from any thread. The two arrays are distinct, and of the case's precision. */
typedef void sb_kit_function(const void *in, void *out);

/* functions[i] evaluates graphs[i]. Compiler, flags and cache are those of the openmp backend. */
sb_status sb_kit_compile(sb_kit_job *job, const sb_graph *const *graphs, size_t count,
                         sb_kit_function **functions, sb_error *err);

/* The same graph, but its outputs are `rows` x `cols` of the old ones: number r * cols + c is old
 * number first + r * row_step + c * col_step. It takes out a Jacobian, or transposes one. */
const sb_graph *sb_kit_block(sb_kit_job *job, const sb_graph *graph, uint32_t first, uint32_t rows,
                             uint32_t row_step, uint32_t cols, uint32_t col_step);

/* ---- A graph as source ---- */

typedef enum sb_kit_language {
    SB_KIT_C = 0,
    SB_KIT_CXX = 1,
    SB_KIT_CUDA = 2, /* A device function, for HIP too. */
    SB_KIT_OPENCL = 3
} sb_kit_language;

/* Defines `void name(const real *in, real *out)`, where real is double or float by the case's
 * precision. The text needs nothing else. */
const char *sb_kit_source(sb_kit_job *job, const sb_graph *graph, const char *name,
                          sb_kit_language language);

/* Compiles C or C++ for this processor, or finds it in the cache, and gives the function `name`, to
 * be cast to its type. `flags` follow the kit's own, and may name libraries. The compilers are
 * $SOLVEBENCH_CC and $SOLVEBENCH_CXX, or cc and c++. The cache does not see changes to headers. */
typedef void sb_kit_entry(void);
sb_status sb_kit_build(sb_kit_job *job, sb_kit_language language, const char *source,
                       const char *flags, const char *name, sb_kit_entry **entry, sb_error *err);

/* ---- A graph as a tape, for an interpreter ---- */

/* slot[to] = op(slot[a], slot[b], slot[c]), where an input's `a` is its number and `to` may be an
 * operand's slot. A step with no node is an output: out[to] = slot[a], or 0 for SB_ZERO_NODE. */
typedef struct sb_step {
    uint32_t op;
    uint32_t to;
    uint32_t a, b, c;
    const sb_node *node; /* For its constant or exponent. */
} sb_step;

/* The needed nodes in an order that lets few slots hold them. A constant or an input may occur more
 * than once. It borrows the graph's nodes. */
typedef struct sb_tape {
    sb_step *steps;
    uint32_t step_count, slot_count; /* There is at least one slot. */
} sb_tape;

const sb_tape *sb_kit_tape(sb_kit_job *job, const sb_graph *graph);
/* Evaluates in double precision, with no compiler. Each thread needs `slots` of its own. */
void sb_kit_interpret(const sb_tape *tape, const double *in, double *out, double *slots);

/* ---- The nonlinear family in f64, a system at a time on each thread ---- */

typedef struct sb_kit_nonlinear sb_kit_nonlinear;

typedef struct sb_kit_system {
    const sb_kit_nonlinear *batch;
    double *x;          /* The start, to be replaced by the answer; then the parameters. */
    int32_t iterations; /* From 0. */
    void *work;         /* The thread's, zeroed at first and kept from one system to the next. */
} sb_kit_system;

typedef sb_nonlinear_status sb_kit_search(sb_kit_system *system);

struct sb_kit_nonlinear {
    sb_kit_job job;
    sb_kit_search *search; /* These two are the backend's to set. */
    void *own;
    size_t n;
    double tolerance;
    int32_t max_iterations;
    sb_kit_system **systems; /* One for each thread. */
};

/* For `create`: makes an sb_kit_nonlinear. Then sb_kit_nonlinear_run is the slot `run`. */
sb_status sb_kit_nonlinear_new(const sb_host *host, const sb_case *spec, size_t work_bytes,
                               void **job, sb_error *err);
sb_status sb_kit_nonlinear_run(void *job, double *device_time_s, sb_error *err);

/* ---- The ode family in f64, a task at a time on each thread ---- */

typedef struct sb_kit_ode sb_kit_ode;

typedef struct sb_kit_task {
    const sb_kit_ode *ode;
    double t, h, *y;
    double *in; /* For the graphs: room for t and the states, and then the task's constants. */
    int64_t attempts, evaluations;
    bool restart; /* y is the start, or was changed by an event: no history of it holds. */
    void *work;   /* The thread's, zeroed at first and kept from one task to the next. */
} sb_kit_task;

/* Takes t and y to `stop`, which is later than t, and counts its attempts. */
typedef sb_ode_status sb_kit_advance(sb_kit_task *task, double stop);

struct sb_kit_ode {
    sb_kit_job job;
    sb_kit_advance *advance; /* These two are the backend's to set. */
    void *own;
    size_t n;
    double rtol, atol, fixed_step;
    int64_t max_steps;
    bool stiff;
    /* The case's graphs, but from t, the states and constants: whatever depends on the parameters
     * alone is computed once for each task. */
    const sb_graph *rhs, *jacobian;
    sb_kit_function *compiled_rhs;
    sb_kit_task **tasks; /* One for each thread. */
};

/* For `create`: makes an sb_kit_ode. Then sb_kit_ode_run is the slot `run`: it serves the events,
 * catches states that are not finite and attempts past the limit, and writes the outputs. */
sb_status sb_kit_ode_new(const sb_host *host, const sb_case *spec, size_t work_bytes, void **job,
                         sb_error *err);
sb_status sb_kit_ode_run(void *job, double *device_time_s, sb_error *err);

/* Returns task->in, with t and y. A wider load of y, such as memcpy makes, would stall on stores
 * of single values that have just been made. */
static inline const double *sb_kit_arguments(sb_kit_task *task, double t, const volatile double *y)
{
    task->in[0] = t;
    for (size_t i = 0; i < task->ode->n; i++)
        task->in[1 + i] = y[i];
    return task->in;
}

static inline void sb_kit_slope(sb_kit_task *task, double t, const double *y, double *dydt)
{
    task->evaluations++;
    task->ode->compiled_rhs(sb_kit_arguments(task, t, y), dydt);
}

/* ---- The pinv family: before and after a library's decomposition ---- */

/* Answers a matrix that is empty, zero or not finite, and returns false. Otherwise the library
 * should get 2^-exponent times the matrix, where the exponent is 0 unless the scale is extreme. */
bool sb_kit_pinv_screen(const sb_case *spec, int *exponent);
/* Copies an array's entries, times 2^exponent. */
void sb_kit_rescale(const sb_array *from, int exponent, void *to);
/* Scales the output back, and writes the status, or SB_PINV_OVERFLOW. */
void sb_kit_pinv_conclude(const sb_case *spec, int exponent, sb_pinv_status status);

#ifdef __cplusplus
}
#endif

#endif
