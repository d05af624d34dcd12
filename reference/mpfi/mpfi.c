/* The interval family's peer: the case's graph in MPFI, at 53 or 24 bits. Nothing is allocated or
 * converted twice: each thread keeps its intervals, and constants are converted once. */
#include "kit/codegen.h"
#include "kit/peer.h"
#include "sets.h"

#include <float.h>

typedef struct workspace {
    sb_set *storage;       /* One for each slot, and one for a result. */
    const sb_set **values; /* What each slot holds: its storage or a constant. */
} workspace;

typedef struct job {
    const sb_case *spec;
    const sb_array *box_lo, *box_hi, *lo, *hi, *smooth;
    unsigned threads;
    sb_tape *tape;
    sb_set *constants; /* In the order of the tape. */
    size_t constant_count;
    workspace *workspaces;
} job;

static double get(const sb_array *array, size_t at)
{
    return array->type == SB_F64 ? ((const double *)array->data)[at]
                                 : (double)((const float *)array->data)[at];
}

static void put(const sb_array *array, size_t at, double value)
{
    if (array->type == SB_F64)
        ((double *)array->data)[at] = value;
    else
        ((float *)array->data)[at] = (float)value;
}

static void write_output(const job *j, const sb_set *set, size_t row, uint64_t item)
{
    double lo = 0, hi = 0;
    sb_set_read(set, j->spec->precision, &lo, &hi);
    put(j->lo, row * j->spec->size + item, lo);
    put(j->hi, row * j->spec->size + item, hi);
    if (row == 0)
        ((int32_t *)j->smooth->data)[item] = set->smooth;
}

static void enclose(const job *j, const workspace *own, uint64_t item)
{
    const sb_set *constant = j->constants;
    sb_set *result = &own->storage[j->tape->slot_count];
    for (const sb_step *step = j->tape->steps; step < j->tape->steps + j->tape->step_count;
         step++) {
        if (step->op == SB_STEP_OUTPUT) {
            write_output(j, own->values[step->a], step->to, item);
            continue;
        }
        if (step->op == SB_OP_CONST) {
            own->values[step->to] = constant++;
            continue;
        }
        const size_t at = step->a * j->spec->size + item;
        if (step->op == SB_OP_INPUT)
            sb_set_assign(result, get(j->box_lo, at), get(j->box_hi, at));
        else
            sb_set_apply(result, step->node, own->values[step->a], own->values[step->b],
                         own->values[step->c]);
        const sb_set replaced = own->storage[step->to];
        own->storage[step->to] = *result;
        own->values[step->to] = &own->storage[step->to];
        *result = replaced;
    }
}

static void enclose_range(void *context, unsigned thread, uint64_t begin, uint64_t end)
{
    const job *j = context;
    for (uint64_t item = begin; item < end; item++)
        enclose(j, &j->workspaces[thread], item);
}

static void release(void *state)
{
    job *j = state;
    for (unsigned t = 0; j->workspaces && t < j->threads; t++) {
        sb_sets_free(j->workspaces[t].storage, j->tape->slot_count + 1);
        g_free(j->workspaces[t].values);
    }
    g_free(j->workspaces);
    sb_sets_free(j->constants, j->constant_count);
    sb_tape_free(j->tape);
    g_free(j);
}

static sb_status create(void *device, const sb_case *spec, void **state, sb_error *err)
{
    if (!sb_case_input(spec, "box_lo"))
        return sb_fail(err, SB_ERR_UNSUPPORTED, "MPFI has no point arithmetic");
    unsigned threads = 0;
    const sb_status status = sb_peer_threads(spec, &threads, err);
    if (status != SB_OK)
        return status;
    const sb_host *host = device;
    host->metric(host, "threads", threads);
    job *j = *state = g_new(job, 1);
    *j = (job){.spec = spec,
               .box_lo = sb_case_input(spec, "box_lo"),
               .box_hi = sb_case_input(spec, "box_hi"),
               .lo = sb_case_output(spec, "lo"),
               .hi = sb_case_output(spec, "hi"),
               .smooth = sb_case_output(spec, "smooth"),
               .threads = threads,
               .tape = sb_tape_new(sb_case_graph(spec, "objective"))};
    return SB_OK;
}

static sb_status prepare(void *state, sb_error *err)
{
    job *j = state;
    const mpfr_prec_t bits = j->spec->precision == SB_F64 ? DBL_MANT_DIG : FLT_MANT_DIG;
    const sb_step *steps = j->tape->steps;
    for (uint32_t i = 0; i < j->tape->step_count; i++)
        j->constant_count += steps[i].op == SB_OP_CONST;
    sb_set *constant = j->constants = sb_sets_new(j->constant_count, bits);
    for (uint32_t i = 0; constant && i < j->tape->step_count; i++)
        if (steps[i].op == SB_OP_CONST)
            sb_set_assign(constant++, steps[i].node->lo, steps[i].node->hi);
    j->workspaces = g_new0(workspace, j->threads);
    for (unsigned t = 0; t < j->threads; t++) {
        j->workspaces[t] = (workspace){sb_sets_new(j->tape->slot_count + 1, bits),
                                       g_new0(const sb_set *, j->tape->slot_count)};
        if (!constant || !j->workspaces[t].storage)
            return sb_fail(err, SB_ERR_MEMORY, "no memory for %u intervals", j->tape->slot_count);
    }
    return SB_OK;
}

static sb_status flush_cache(void *state, G_GNUC_UNUSED sb_error *err)
{
    sb_peer_settle(((const job *)state)->threads);
    return SB_OK;
}

static sb_status run(void *state, G_GNUC_UNUSED double *device_time_s, G_GNUC_UNUSED sb_error *err)
{
    job *j = state;
    sb_peer_batch(j->threads, j->spec->size, enclose_range, j);
    return SB_OK;
}

static sb_status open_host(const sb_host *host, const char *selector, void **device, sb_error *err)
{
    g_autofree char *library =
        g_strdup_printf("MPFI %s, MPFR %s", MPFI_VERSION_STRING, mpfr_get_version());
    return sb_peer_open(host, selector, library, device, err);
}

#define BOTH (SB_F64 | SB_F32)

static const sb_method methods[] = {
    {"interval", "forward-gradient", BOTH, 0, "threads", "value and gradient, in forward mode"},
    {"interval", "reverse-gradient", BOTH, 0, "threads", "value and gradient, in reverse mode"},
    {"interval", "forward-hessian", BOTH, 0, "threads",
     "value, gradient and Hessian, in forward mode"},
    {"interval", "reverse-hessian", BOTH, SB_METHOD_DEFAULT, "threads",
     "value, gradient and Hessian, forward over reverse"},
};

const sb_backend *solvebench_backend(void)
{
    static const sb_backend backend = {
        .struct_size = sizeof backend,
        .abi_major = SB_ABI_MAJOR,
        .name = "mpfi",
        .summary = "MPFI on the same graph",
        .flags = SB_BACKEND_PEER,
        .method_count = SB_COUNT(methods),
        .methods = methods,
        .open = open_host,
        .close = sb_peer_close,
        .create = create,
        .run = run,
        .release = release,
        .prepare = prepare,
        .flush_cache = flush_cache,
    };
    return &backend;
}
