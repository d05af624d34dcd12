/* CGAL's Interval_nt as a peer, with the rounding mode set once. A small algebraic graph is
 * inlined, and any other is interpreted. As in CGAL's own filtered predicates, a box that the quick
 * arithmetic cannot vouch for is done again by a slow one: here, that of the mpfi peer. */
#include "../mpfi/arithmetic.h"
#include "program.h"

#include <CGAL/version.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { MOST_INLINED_STEPS = 600 };

static const char operations_source[] = {
#include "operations.inc"
};
static const char tape_source[] = {
#include "tape.inc"
};
static const char inlined_source[] = {
#include "inlined.inc"
};

static const char flags[] = "-DNDEBUG -DCGAL_NDEBUG -DCGAL_DISABLE_GMP -frounding-math "
                            "-ffp-contract=off -fopenmp-simd -DRELEASE=" CGAL_VERSION_STR;

typedef struct workspace {
    void *packs;
    calculator *calculator;
    number *numbers; /* One for each slot, and one for a result. */
    uint64_t redone;
} workspace;

typedef struct job {
    sb_kit_job kit;
    const sb_graph *graph;
    const sb_tape *tape;
    program code;
    sb_kit_entry *enclose;
    workspace *workspaces;
} job;

static bool is_exact(const sb_node *node)
{
    return node->op == SB_OP_CONST && node->lo == node->hi && isfinite(node->lo);
}

static instruction translate(const sb_graph *graph, const sb_step *step)
{
    const sb_node *node = step->node;
    if (node == NULL)
        return (instruction){OUTPUT, step->to, .a = step->a};
    if (node->op == SB_OP_MUL && is_exact(&graph->nodes[node->a]))
        return (instruction){SCALE, step->to, .a = step->b, .lo = graph->nodes[node->a].lo};
    if (node->op == SB_OP_MUL && is_exact(&graph->nodes[node->b]))
        return (instruction){SCALE, step->to, .a = step->a, .lo = graph->nodes[node->b].lo};
    const double lo = node->op == SB_OP_POWN ? node->value : node->lo;
    return (instruction){node->op, step->to, step->a, step->b, step->c, lo, node->hi};
}

static bool can_inline(const program *code)
{
    for (const instruction *step = code->steps; step < code->steps + code->step_count; step++)
        if (step->op == POW || step->op == ATAN2 || (step->op >= EXP && step->op <= TANH) ||
            !isfinite(step->lo) || !isfinite(step->hi))
            return false;
    return code->step_count <= MOST_INLINED_STEPS;
}

static const char *straight_line(job *j)
{
    char *text = NULL;
    size_t bytes = 0;
    FILE *out = open_memstream(&text, &bytes);
    (void)fprintf(out,
                  "enum { INPUTS = %u, OUTPUTS = %u };\n__attribute__((flatten)) static Flag "
                  "straight_line(const Pack *in, Pack *out, int k)\n"
                  "{\nInterval s[%u];\nFlag sound = 1;\n",
                  j->graph->input_count, j->graph->output_count, j->tape->slot_count);
    for (const instruction *i = j->code.steps; i < j->code.steps + j->code.step_count; i++) {
        if (i->op == INPUT)
            (void)fprintf(out, "s[%u] = in[%u][k];\n", i->to, i->a);
        else if (i->op == OUTPUT)
            (void)fprintf(out, "out[%u][k] = s[%u];\n", i->to, i->a);
        else
            (void)fprintf(out, "s[%u] = operate<%u>(s[%u], s[%u], s[%u], %a, %a, sound);\n", i->to,
                          i->op, i->a, i->b, i->c, i->lo, i->hi);
    }
    (void)fputs("return sound;\n}\n", out);
    (void)fclose(out);
    sb_kit_defer(&j->kit, free, text);
    return text;
}

static sb_status create(void *device, const sb_case *spec, void **created, sb_error *err)
{
    if (!sb_case_input(spec, "box_lo"))
        return sb_fail(err, SB_ERR_UNSUPPORTED, "it has no point arithmetic");
    const sb_status status = sb_kit_job_new(device, spec, sizeof(job), created, err);
    if (status != SB_OK)
        return status;
    job *j = *created;
    j->graph = sb_case_graph(spec, "objective");
    j->tape = sb_kit_tape(&j->kit, j->graph);
    instruction *steps = sb_kit_alloc(&j->kit, j->tape->step_count, sizeof *steps);
    if (steps == NULL)
        return sb_fail(err, SB_ERR_MEMORY, "no memory for %u steps", j->tape->step_count);
    for (uint32_t i = 0; i < j->tape->step_count; i++)
        steps[i] = translate(j->graph, &j->tape->steps[i]);
    j->code = (program){
        .steps = steps,
        .step_count = j->tape->step_count,
        .size = spec->size,
        .box_lo = sb_case_input(spec, "box_lo")->data,
        .box_hi = sb_case_input(spec, "box_hi")->data,
        .lo = sb_case_output(spec, "lo")->data,
        .hi = sb_case_output(spec, "hi")->data,
        .smooth = sb_case_output(spec, "smooth")->data,
    };
    const bool inlined = can_inline(&j->code);
    j->kit.host->metric(j->kit.host, "tape", !inlined);
    const char *source =
        sb_kit_format(&j->kit, "%s%s%s", operations_source, inlined ? straight_line(j) : "",
                      inlined ? inlined_source : tape_source);
    return sb_kit_build(&j->kit, SB_KIT_CXX, source, flags, "enclose", &j->enclose, err);
}

static sb_status set_up(void *handle, unsigned thread, sb_error *err)
{
    job *j = handle;
    const size_t slots = j->tape->slot_count;
    const size_t packs = slots + j->graph->input_count + j->graph->output_count;
    workspace *own = &j->workspaces[thread];
    *own = (workspace){
        .packs = sb_kit_alloc(&j->kit, packs * PACK, INTERVAL_BYTES),
        .calculator = calculator_new(&j->kit, DBL_MANT_DIG),
        .numbers = numbers_new(&j->kit, slots + 1, DBL_MANT_DIG),
    };
    if (!own->packs || !own->calculator || !own->numbers)
        return sb_fail(err, SB_ERR_MEMORY, "no memory for %zu intervals", slots);
    return SB_OK;
}

static sb_status prepare(void *handle, sb_error *err)
{
    job *j = handle;
    j->workspaces = sb_kit_alloc(&j->kit, j->kit.threads, sizeof *j->workspaces);
    if (!j->workspaces)
        return sb_fail(err, SB_ERR_MEMORY, "no memory for %u workspaces", j->kit.threads);
    return sb_kit_each_thread(&j->kit, set_up, err);
}

static void redo(const job *j, workspace *own, uint64_t box)
{
    const program *code = &j->code;
    number *slots = own->numbers, *result = &slots[j->tape->slot_count];
    for (const sb_step *step = j->tape->steps; step < j->tape->steps + code->step_count; step++) {
        if (step->node == NULL) {
            code->lo[step->to * code->size + box] =
                mpfr_get_d(&slots[step->a].range->left, MPFR_RNDD);
            code->hi[step->to * code->size + box] =
                mpfr_get_d(&slots[step->a].range->right, MPFR_RNDU);
            if (step->to == 0)
                code->smooth[box] = slots[step->a].smooth;
            continue;
        }
        const size_t at = step->a * code->size + box;
        if (step->op == SB_OP_INPUT)
            number_set(result, code->box_lo[at], code->box_hi[at]);
        else if (step->op == SB_OP_CONST)
            number_set(result, step->node->lo, step->node->hi);
        else
            calculate(own->calculator, result, step->node, &slots[step->a], &slots[step->b],
                      &slots[step->c]);
        const number spare = slots[step->to];
        slots[step->to] = *result;
        *result = spare;
    }
    own->redone++;
}

static void enclose_packs(void *handle, unsigned thread, uint64_t first, uint64_t after)
{
    const job *j = handle;
    const uint64_t end = after * PACK < j->code.size ? after * PACK : j->code.size;
    ((enclosure *)j->enclose)(&j->code, j->workspaces[thread].packs, first * PACK, end);
    for (uint64_t box = first * PACK; box < end; box++)
        if (!j->code.smooth[box])
            redo(j, &j->workspaces[thread], box);
}

static sb_status run(void *handle, SB_UNUSED double *device_time_s, SB_UNUSED sb_error *err)
{
    job *j = handle;
    sb_kit_parallel(&j->kit, (j->code.size + PACK - 1) / PACK, enclose_packs);
    uint64_t redone = 0;
    for (unsigned thread = 0; thread < j->kit.threads; thread++) {
        redone += j->workspaces[thread].redone;
        j->workspaces[thread].redone = 0;
    }
    j->kit.host->metric(j->kit.host, "redone_boxes", (double)redone);
    return SB_OK;
}

static sb_status open_cgal(const sb_host *host, const char *selector, void **device, sb_error *err)
{
    host->fact(host, "library", "CGAL " CGAL_VERSION_STR);
    return sb_kit_open(host, selector, device, err);
}

const sb_backend *solvebench_backend(void)
{
    static const sb_method methods[] = {
        {"interval", "forward-gradient", SB_F64, 0, "threads", "the gradient, in forward mode"},
        {"interval", "reverse-gradient", SB_F64, 0, "threads", "the gradient, in reverse mode"},
        {"interval", "forward-hessian", SB_F64, 0, "threads", "the Hessian, in forward mode"},
        {"interval", "reverse-hessian", SB_F64, SB_METHOD_DEFAULT, "threads",
         "the Hessian, forward over reverse"},
    };
    static const sb_backend backend = {
        SB_KIT_SLOTS,
        .name = "cgal",
        .summary = "CGAL's Interval_nt, with libmvec's functions",
        .flags = SB_BACKEND_PEER,
        .method_count = SB_COUNT(methods),
        .methods = methods,
        .open = open_cgal,
        .create = create,
        .prepare = prepare,
        .run = run,
    };
    return &backend;
}
