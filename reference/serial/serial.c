/* The baseline of finite element assembly: one core, a loop over the cells, and a slot map. */
#include <solvebench/fem.h>
#include <solvebench/kit.h>

#include <tgmath.h>

typedef struct job {
    sb_kit_job kit;
    const sb_case *spec;
    sb_fem fem;
    int32_t *slots;
    void *vectors; /* The solver's. */
} job;

enum { SOLVER_VECTORS = 4 };

/* Every size is a constant in its own copy of the loop, and that has the processor's vectors.
 * Under a sanitizer so many copies would take minutes to compile. */
#define INLINE static inline __attribute__((always_inline))
#if defined(__x86_64__) && !defined(__clang__) && __GNUC__ >= 12 && !defined(__SANITIZE_ADDRESS__)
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

static sb_status create(void *device, const sb_case *spec, void **created, sb_error *err)
{
    const sb_status status = sb_kit_job_new(device, spec, sizeof(job), created, err);
    job *j = *created;
    j->spec = spec;
    j->fem = sb_fem_of(spec);
    j->kit.threads = 1;
    j->kit.host->metric(j->kit.host, "threads", 1);
    return status;
}

static sb_status prepare(void *handle, sb_error *err)
{
    job *j = handle;
    const int32_t n = j->fem.cell_nodes;
    const size_t count = (size_t)j->fem.cell_count * (size_t)n * (size_t)n;
    const size_t rows = sb_case_output(j->spec, "solution") ? (size_t)j->fem.node_count : 1;
    int32_t *slots = j->slots = sb_kit_alloc(&j->kit, count, sizeof *slots);
    j->vectors = sb_kit_alloc(&j->kit, rows * SOLVER_VECTORS, sb_type_bytes(j->spec->precision));
    if (!slots || !j->vectors)
        return sb_fail(err, SB_ERR_MEMORY, "no memory for a map of %zu slots", count);
    for (int32_t cell = 0; cell < j->fem.cell_count; cell++)
        for (int32_t i = 0; i < n; i++, slots += n)
            sb_fem_slots(&j->fem, cell, i, slots);
    j->kit.host->metric(j->kit.host, "setup_bytes", (double)(count * sizeof *slots));
    return SB_OK;
}

static sb_status run(void *handle, SB_UNUSED double *device_time_s, SB_UNUSED sb_error *err)
{
    const job *j = handle;
    (j->spec->precision == SB_F64 ? assemble_f64 : assemble_f32)(j);
    return SB_OK;
}

static sb_status follow_up(void *handle, SB_UNUSED sb_error *err)
{
    const job *j = handle;
    int32_t *status = sb_case_output(j->spec, "status")->data;
    *status = (int32_t)(j->spec->precision == SB_F64 ? solve_f64 : solve_f32)(j);
    return SB_OK;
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
        SB_KIT_SLOTS,
        .name = "serial",
        .summary = "plain finite element assembly on one core",
        .flags = SB_BACKEND_PEER,
        .method_count = 1,
        .methods = &method,
        .open = sb_kit_open,
        .create = create,
        .run = run,
        .prepare = prepare,
        .follow_up = follow_up,
    };
    return &backend;
}
