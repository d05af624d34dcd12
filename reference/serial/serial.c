/* The baseline of finite element assembly: one core, a loop over the cells, and a slot map. */
#include "kit/peer.h"

#include <solvebench/fem.h>

#include <tgmath.h>

typedef struct job {
    const sb_host *host;
    const sb_case *spec;
    sb_fem fem;
    int32_t *slots;
    void *vectors; /* The solver's. */
} job;

enum { SOLVER_VECTORS = 4 };

/* Every size is a constant in its own copy of the loop, and that has the processor's vectors. */
#define INLINE static inline __attribute__((always_inline))
#if defined(__x86_64__) && !defined(__clang__) && __GNUC__ >= 12
#define TUNED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define TUNED
#endif

#define real double
#define NAME(name) name##_f64
#include "assemble.h"
#include "solve.h"
#undef real
#undef NAME
#define real float
#define NAME(name) name##_f32
#include "assemble.h" /* NOLINT(readability-duplicate-include) */
#include "solve.h"    /* NOLINT(readability-duplicate-include) */

static sb_status open_peer(const sb_host *host, const char *selector, void **device, sb_error *err)
{
    return sb_peer_open(host, selector, NULL, device, err);
}

static sb_status create(void *device, const sb_case *spec, void **created,
                        G_GNUC_UNUSED sb_error *err)
{
    job *j = *created = g_new(job, 1);
    *j = (job){.host = device, .spec = spec, .fem = sb_fem_of(spec)};
    j->host->metric(j->host, "threads", 1);
    return SB_OK;
}

static sb_status prepare(void *handle, sb_error *err)
{
    job *j = handle;
    const int32_t n = j->fem.cell_nodes;
    const size_t count = (size_t)j->fem.cell_count * (size_t)n * (size_t)n;
    const size_t rows = sb_case_output(j->spec, "solution") ? (size_t)j->fem.node_count : 1;
    int32_t *slots = j->slots = g_try_new(int32_t, count);
    j->vectors = g_try_malloc_n(rows * SOLVER_VECTORS, sb_type_bytes(j->spec->precision));
    if (!slots || !j->vectors)
        return sb_fail(err, SB_ERR_MEMORY, "no memory for a map of %zu slots", count);
    for (int32_t cell = 0; cell < j->fem.cell_count; cell++)
        for (int32_t i = 0; i < n; i++, slots += n)
            sb_fem_slots(&j->fem, cell, i, slots);
    j->host->metric(j->host, "setup_bytes", (double)(count * sizeof *slots));
    return SB_OK;
}

static sb_status run(void *handle, G_GNUC_UNUSED double *device_time_s, G_GNUC_UNUSED sb_error *err)
{
    const job *j = handle;
    (j->spec->precision == SB_F64 ? assemble_f64 : assemble_f32)(j);
    return SB_OK;
}

static sb_status follow_up(void *handle, G_GNUC_UNUSED sb_error *err)
{
    const job *j = handle;
    int32_t *status = sb_case_output(j->spec, "status")->data;
    *status = (int32_t)(j->spec->precision == SB_F64 ? solve_f64 : solve_f32)(j);
    return SB_OK;
}

static void release(void *handle)
{
    job *j = handle;
    g_free(j->slots);
    g_free(j->vectors);
    g_free(j);
}

const sb_backend *solvebench_backend(void)
{
    static const sb_method method = {"fem",
                                     "slot-map",
                                     SB_F64 | SB_F32,
                                     SB_METHOD_DEFAULT,
                                     NULL,
                                     "a loop over the cells, with a slot map"};
    static const sb_backend backend = {
        .struct_size = sizeof backend,
        .abi_major = SB_ABI_MAJOR,
        .name = "serial",
        .summary = "plain finite element assembly on one core",
        .flags = SB_BACKEND_PEER,
        .method_count = 1,
        .methods = &method,
        .open = open_peer,
        .close = sb_peer_close,
        .create = create,
        .run = run,
        .release = release,
        .prepare = prepare,
        .follow_up = follow_up,
    };
    return &backend;
}
