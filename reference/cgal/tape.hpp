/* Interprets any program, a pack of boxes at each step, so that the dispatch costs little. */
#include "functions.hpp"

template <int OP>
__attribute__((flatten)) static void apply(const instruction &step, Pack *slots, Flag *sound)
{
    Interval *z = slots[step.to];
    const Interval *a = slots[step.a], *b = slots[step.b], *c = slots[step.c];
    const double lo = step.lo, hi = step.hi;
#pragma GCC unroll 4
    for (int k = 0; k < PACK; k++)
        z[k] = operate<OP>(a[k], b[k], c[k], lo, hi, sound[k]);
}

static void enclose_pack(const program &code, Pack *slots, uint64_t first, int count, Flag *sound)
{
    for (const instruction *step = code.steps; step < code.steps + code.step_count; step++) {
#define CASE(op)                                                                                   \
    case op:                                                                                       \
        apply<op>(*step, slots, sound);                                                            \
        break;
        switch (step->op) {
            /* clang-format off */
        CASE(CONST) CASE(ADD) CASE(SUB) CASE(MUL) CASE(SCALE) CASE(DIV) CASE(NEG) CASE(SQR)
        CASE(POWN) CASE(SQRT) CASE(ABS) CASE(MIN) CASE(MAX) CASE(LT) CASE(LE) CASE(EQ) CASE(GATE)
        CASE(KINK) CASE(WHERE)
                /* clang-format on */
                case INPUT : load(code, step->a, first, count, slots[step->to], sound);
            break;
        case OUTPUT:
            store(code, step->to, first, count, slots[step->a], sound);
            break;
        default:
            const CGAL::Protect_FPU_rounding<true> nearest(CGAL_FE_TONEAREST);
            apply_function(step->op, slots[step->to], slots[step->a], slots[step->b], sound);
        }
    }
}
