/* The fast pass's own steps. They rest on what can be known of each result before any box is seen:
 * its sign, and how large it can be. */
#include "solvers/interval/plan.h"

#include <float.h>
#include <math.h>

enum { MANY_READERS = 6 };

double sb_plan_guard(sb_type precision)
{
    return precision == SB_F64 ? 0x1p100 : 0x1p40;
}

static uint32_t *count_readers(const sb_plan *plan)
{
    uint32_t *readers = g_new0(uint32_t, plan->count + 1);
    for (uint32_t i = 0; i < plan->count; i++)
        for (unsigned k = 0; k < sb_plan_arity(plan->steps[i].kind); k++)
            readers[plan->steps[i].operands[k]]++;
    return readers;
}

/* Removes the constants and products that other steps have taken in. */
static void drop_unread(sb_plan *plan)
{
    g_autofree uint32_t *readers = count_readers(plan);
    g_autofree uint32_t *moved_to = g_new0(uint32_t, plan->count + 1);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < plan->count; i++) {
        const sb_plan_step step = sb_plan_renumbered(plan->steps[i], moved_to);
        if (readers[i] == 0 && step.kind != SB_PLAN_OUTPUT && step.kind != SB_PLAN_GUARD)
            continue;
        moved_to[i] = kept;
        plan->steps[kept++] = step;
    }
    plan->count = kept;
}

/* ---- Signs and sizes ---- */

/* What is known of a step's result in every box that the fast pass finishes. */
typedef struct knowledge {
    double size; /* No bound has a larger magnitude. */
    bool not_negative;
} knowledge;

static knowledge infer(const sb_plan_step *step, const knowledge *known, double guard)
{
    const knowledge a = known[step->operands[0]];
    const knowledge b = known[step->operands[1]];
    const knowledge c = known[step->operands[2]];
    const bool both = a.not_negative && b.not_negative;
    switch (step->kind) {
    case SB_OP_CONST:
        return (knowledge){fabs(step->lo) + fabs(step->hi), step->lo >= 0};
    case SB_OP_ADD:
    case SB_OP_SUB:
        return (knowledge){a.size + b.size, both && step->kind == SB_OP_ADD};
    case SB_OP_MUL:
    case SB_OP_GATE:
        return (knowledge){a.size * b.size, both};
    case SB_OP_DIV:
        return (knowledge){a.size * guard, both};
    case SB_OP_SQR:
        return (knowledge){a.size * a.size, true};
    case SB_OP_POWN:
        return (knowledge){step->number < 0 ? guard : pow(2 * a.size + 1, step->number),
                           a.not_negative || step->number % 2 == 0};
    case SB_OP_NEG:
    case SB_OP_ABS:
        return (knowledge){a.size, step->kind == SB_OP_ABS};
    case SB_OP_SQRT:
        return (knowledge){sqrt(a.size) + 1, true};
    case SB_OP_MIN:
    case SB_OP_MAX:
        return (knowledge){fmax(a.size, b.size), both};
    case SB_OP_WHERE:
        return (knowledge){fmax(b.size, c.size), b.not_negative && c.not_negative};
    case SB_OP_LOG:
        return (knowledge){1024, false};
    case SB_OP_EXP:
    case SB_OP_POW:
        return (knowledge){(double)INFINITY, true};
    case SB_OP_INPUT:
    case SB_OP_EXPM1:
    case SB_OP_TAN:
        return (knowledge){(double)INFINITY, false};
    default:
        return (knowledge){4, false};
    }
}

/* The fast pass finishes no box in which the operand of a root or a logarithm, or the base of a
 * power, reaches 0. */
static bool *mark_positive(const sb_plan *plan)
{
    bool *positive = g_new0(bool, plan->count + 1);
    for (const sb_plan_step *step = plan->steps; step < plan->steps + plan->count; step++)
        if (step->kind == SB_OP_SQRT || step->kind == SB_OP_LOG || step->kind == SB_OP_POW)
            positive[step->operands[0]] = true;
    return positive;
}

static void make_product(sb_plan_step *step, uint32_t kind, unsigned factor)
{
    *step = (sb_plan_step){.kind = kind,
                           .operands = {step->operands[1 - factor], step->operands[factor]}};
}

/* A general product takes four multiplications, and one whose factor has a known sign takes two. */
static void specialise_product(sb_plan_step *step, const sb_plan_step *steps,
                               const knowledge *known)
{
    for (unsigned k = 0; k < 2; k++) {
        const sb_plan_step *factor = &steps[step->operands[k]];
        if (factor->kind == SB_OP_CONST && factor->lo == factor->hi) {
            make_product(step, factor->lo < 0 ? SB_PLAN_FLIP : SB_PLAN_SCALE, k);
            step->lo = factor->lo;
            return;
        }
    }
    for (unsigned k = 0; k < 2 && step->kind == SB_OP_MUL; k++)
        if (known[step->operands[k]].not_negative)
            make_product(step, SB_PLAN_STRETCH, k);
}

static void use_knowledge(sb_plan *plan, sb_type precision, bool guarded_sums)
{
    const size_t most = 2 * (size_t)plan->count + 1;
    sb_plan_step *steps = g_new0(sb_plan_step, most);
    g_autofree knowledge *known = g_new0(knowledge, most);
    g_autofree uint32_t *readers = count_readers(plan);
    g_autofree uint32_t *moved_to = g_new0(uint32_t, plan->count + 1);
    g_autofree bool *positive = mark_positive(plan);
    const double guard = sb_plan_guard(precision);
    const double largest = (precision == SB_F64 ? DBL_MAX : (double)FLT_MAX) / 4;
    uint32_t count = 0;
    for (uint32_t i = 0; i < plan->count; i++) {
        const uint32_t at = moved_to[i] = count++;
        sb_plan_step *step = &steps[at];
        *step = sb_plan_renumbered(plan->steps[i], moved_to);
        if (step->kind == SB_PLAN_OUTPUT)
            continue;
        known[at] = infer(step, known, guard);
        known[at].size = known[at].size * 1.0001 + 0x1p-100; /* For the step's own rounding. */
        if (guarded_sums && (step->kind == SB_OP_ADD || step->kind == SB_OP_SUB))
            known[at].size = fmin(known[at].size, guard);
        known[at].not_negative |= positive[i];
        /* A gate differs from a product only on the empty set. */
        if (step->kind == SB_OP_GATE)
            step->kind = SB_OP_MUL;
        if (step->kind == SB_OP_MUL)
            specialise_product(step, steps, known);
        /* One guard on a result with many readers saves a guard after each of them. */
        if (!(known[at].size <= (readers[i] >= MANY_READERS ? 256 * guard : largest))) {
            steps[count++] = (sb_plan_step){.kind = SB_PLAN_GUARD, .operands = {at}};
            known[at].size = guard;
        }
    }
    g_free(plan->steps);
    *plan = (sb_plan){.steps = steps, .count = count};
    drop_unread(plan);
}

/* ---- Products within sums ---- */

/* Returns false if the step is no product. */
static bool accumulate(sb_plan_step *step, uint32_t onto, bool minus)
{
    const unsigned arity = sb_plan_arity(step->kind);
    if (step->kind == SB_PLAN_SCALE || step->kind == SB_PLAN_FLIP) {
        step->lo = minus ? -step->lo : step->lo;
        step->kind = step->lo < 0 ? SB_PLAN_ADD_FLIP : SB_PLAN_ADD_SCALE;
    } else if (step->kind == SB_PLAN_STRETCH) {
        step->kind = minus ? SB_PLAN_SUB_STRETCH : SB_PLAN_ADD_STRETCH;
    } else if (step->kind == SB_OP_MUL) {
        step->kind = minus ? SB_PLAN_SUB_MUL : SB_PLAN_ADD_MUL;
    } else {
        return false;
    }
    step->operands[arity] = onto;
    return true;
}

static void fuse(sb_plan *plan)
{
    g_autofree uint32_t *readers = count_readers(plan);
    for (sb_plan_step *sum = plan->steps; sum < plan->steps + plan->count; sum++) {
        const unsigned choices = sum->kind == SB_OP_ADD ? 2 : sum->kind == SB_OP_SUB ? 1 : 0;
        for (unsigned choice = 0; choice < choices; choice++) {
            const uint32_t term = sum->operands[1 - choice];
            sb_plan_step fused = plan->steps[term];
            if (readers[term] == 1 &&
                accumulate(&fused, sum->operands[choice], sum->kind == SB_OP_SUB)) {
                *sum = fused;
                break;
            }
        }
    }
    drop_unread(plan);
}

void sb_plan_specialise(sb_plan *plan, sb_type precision, bool guarded_sums)
{
    use_knowledge(plan, precision, guarded_sums);
    fuse(plan);
}

/* a + b is a + 1 b, and a - b is a + -1 b. */
void sb_plan_make_sums_products(sb_plan *plan)
{
    for (sb_plan_step *step = plan->steps; step < plan->steps + plan->count; step++)
        if (step->kind == SB_OP_ADD || step->kind == SB_OP_SUB)
            *step = (sb_plan_step){.kind = step->kind == SB_OP_ADD ? SB_PLAN_ADD_SCALE
                                                                   : SB_PLAN_ADD_FLIP,
                                   .operands = {step->operands[1], step->operands[0]},
                                   .lo = step->kind == SB_OP_ADD ? 1 : -1};
}
