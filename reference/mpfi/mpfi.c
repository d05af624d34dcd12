/* The interval family's peer: the case's graph in MPFI, at 53 or 24 bits. Nothing is allocated or
 * converted twice: each thread keeps its intervals, and constants are converted once. */
#include "arithmetic.h"

#include <solvebench/kit.h>

#include <float.h>

typedef struct workspace {
    calculator *calculator;
    number *storage;       /* One for each slot, and one for a result. */
    const number **values; /* What each slot holds: its storage or a constant. */
} workspace;

typedef struct job {
    sb_kit_job kit;
    const sb_array *box_lo, *box_hi, *lo, *hi, *smooth;
    const sb_tape *tape;
    number *constants; /* In the order of the tape. */
    workspace *workspaces;
} job;

static double get(const sb_array *array, size_t at)
{
    return array->type == SB_F64 ? ((const double *)array->data)[at]
                                 : (double)((const float *)array->data)[at];
}

static void put(const sb_array *array, size_t at, mpfr_srcptr bound, mpfr_rnd_t rounding)
{
    if (array->type == SB_F64)
        ((double *)array->data)[at] = mpfr_get_d(bound, rounding);
    else
        ((float *)array->data)[at] = mpfr_get_flt(bound, rounding);
}

static void write_output(const job *j, const number *x, size_t row, uint64_t item)
{
    put(j->lo, row * j->lo->cols + item, &x->range->left, MPFR_RNDD);
    put(j->hi, row * j->hi->cols + item, &x->range->right, MPFR_RNDU);
    if (row == 0)
        ((int32_t *)j->smooth->data)[item] = x->smooth;
}

static void enclose(const job *j, const workspace *own, uint64_t item)
{
    const number *constant = j->constants;
    number *result = &own->storage[j->tape->slot_count];
    for (const sb_step *step = j->tape->steps; step < j->tape->steps + j->tape->step_count;
         step++) {
        if (step->node == NULL) {
            write_output(j, own->values[step->a], step->to, item);
            continue;
        }
        if (step->op == SB_OP_CONST) {
            own->values[step->to] = constant++;
            continue;
        }
        const size_t at = step->a * j->box_lo->cols + item;
        if (step->op == SB_OP_INPUT)
            number_set(result, get(j->box_lo, at), get(j->box_hi, at));
        else
            calculate(own->calculator, result, step->node, own->values[step->a],
                      own->values[step->b], own->values[step->c]);
        const number replaced = own->storage[step->to];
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

static sb_status create(void *device, const sb_case *spec, void **state, sb_error *err)
{
    if (!sb_case_input(spec, "box_lo"))
        return sb_fail(err, SB_ERR_UNSUPPORTED, "MPFI has no point arithmetic");
    const sb_status status = sb_kit_job_new(device, spec, sizeof(job), state, err);
    job *j = *state;
    j->box_lo = sb_case_input(spec, "box_lo");
    j->box_hi = sb_case_input(spec, "box_hi");
    j->lo = sb_case_output(spec, "lo");
    j->hi = sb_case_output(spec, "hi");
    j->smooth = sb_case_output(spec, "smooth");
    j->tape = sb_kit_tape(&j->kit, sb_case_graph(spec, "objective"));
    return status;
}

static bool convert_constants(job *j, mpfr_prec_t bits)
{
    const sb_step *steps = j->tape->steps;
    size_t count = 0;
    for (uint32_t i = 0; i < j->tape->step_count; i++)
        count += steps[i].op == SB_OP_CONST;
    number *constant = j->constants = numbers_new(&j->kit, count, bits);
    for (uint32_t i = 0; constant && i < j->tape->step_count; i++)
        if (steps[i].op == SB_OP_CONST)
            number_set(constant++, steps[i].node->lo, steps[i].node->hi);
    return constant != NULL;
}

static mpfr_prec_t bits_of(const job *j)
{
    return j->kit.spec->precision == SB_F64 ? DBL_MANT_DIG : FLT_MANT_DIG;
}

static sb_status set_up(void *state, unsigned thread, sb_error *err)
{
    job *j = state;
    const uint32_t slots = j->tape->slot_count;
    workspace *own = &j->workspaces[thread];
    *own = (workspace){calculator_new(&j->kit, bits_of(j)),
                       numbers_new(&j->kit, slots + 1, bits_of(j)),
                       sb_kit_alloc(&j->kit, slots, sizeof *own->values)};
    if (!own->calculator || !own->storage || !own->values)
        return sb_fail(err, SB_ERR_MEMORY, "no memory for %u intervals", slots);
    return SB_OK;
}

static sb_status prepare(void *state, sb_error *err)
{
    job *j = state;
    j->workspaces = sb_kit_alloc(&j->kit, j->kit.threads, sizeof *j->workspaces);
    if (!j->workspaces || !convert_constants(j, bits_of(j)))
        return sb_fail(err, SB_ERR_MEMORY, "no memory for the function's constants");
    return sb_kit_each_thread(&j->kit, set_up, err);
}

static sb_status run(void *state, SB_UNUSED double *device_time_s, SB_UNUSED sb_error *err)
{
    job *j = state;
    sb_kit_parallel(&j->kit, j->kit.spec->size, enclose_range);
    return SB_OK;
}

static sb_status open_host(const sb_host *host, const char *selector, void **device, sb_error *err)
{
    char library[64];
    (void)snprintf(library, sizeof library, "MPFI %s, MPFR %s", MPFI_VERSION_STRING,
                   mpfr_get_version());
    host->fact(host, "library", library);
    return sb_kit_open(host, selector, device, err);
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
        SB_KIT_SLOTS,
        .name = "mpfi",
        .summary = "MPFI on the same graph",
        .flags = SB_BACKEND_PEER,
        .method_count = SB_COUNT(methods),
        .methods = methods,
        .open = open_host,
        .create = create,
        .run = run,
        .prepare = prepare,
    };
    return &backend;
}
