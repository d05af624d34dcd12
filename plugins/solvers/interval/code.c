/* A plan as straight-line code, in the terms of kernels/batch.h and kernels/fast.h. */
#include "solvers/interval/plan.h"

static void write_splat(GString *out, double value, sb_type precision)
{
    g_string_append(out, "splat(");
    sb_codegen_literal(out, value, precision);
    g_string_append_c(out, ')');
}

static void write_expression(GString *out, const sb_plan_step *step, sb_type precision)
{
    const char *name = sb_plan_name(step->kind);
    const uint32_t *operands = step->operands;
    const unsigned arity = sb_plan_arity(step->kind);
    if (step->kind == SB_OP_INPUT) {
        g_string_append_printf(out, "INPUT(%d", step->number);
    } else if (step->kind == SB_PLAN_FETCH) {
        g_string_append_printf(out, "FETCH(%d", step->number);
    } else if (step->kind == SB_OP_CONST) {
        g_string_append(out, "fast_of(");
        write_splat(out, step->lo, precision);
        g_string_append(out, ", ");
        write_splat(out, step->hi, precision);
    } else if (sb_plan_has_factor(step->kind)) {
        g_string_append_printf(out, "fast_%s(v%u, v%u, ", name, operands[0], operands[arity - 1]);
        write_splat(out, step->lo, precision);
    } else if (step->kind == SB_PLAN_SIN_OF || step->kind == SB_PLAN_COS_OF) {
        g_string_append_printf(out, "(v%u.%s[%d]", operands[0],
                               step->kind == SB_PLAN_SIN_OF ? "sin" : "cos", step->number);
    } else {
        g_string_append_printf(out, "fast_%s(v%u, v%u, v%u, %d, &ok", name, operands[0],
                               operands[arity > 1 ? 1 : 0], operands[arity - 1], step->number);
    }
    g_string_append_c(out, ')');
}

/* Roughly, a step's instructions. */
static uint64_t effort(uint32_t kind)
{
    enum { SLIGHT = 4, PRODUCT = 10, FUNCTION = 100 };
    if (kind == SB_OP_MUL || kind == SB_PLAN_ADD_MUL || kind == SB_PLAN_SUB_MUL)
        return PRODUCT;
    const bool function = kind == SB_OP_POW || kind == SB_OP_ATAN2 || kind == SB_PLAN_WAVES ||
                          (kind >= SB_OP_EXP && kind <= SB_OP_TANH);
    return function ? FUNCTION : SLIGHT;
}

void sb_plan_write_code(const sb_plan *plan, sb_type precision, GString *out)
{
    uint64_t all_effort = 0, spent = 0, rows = 0, sent = 0;
    for (uint32_t i = 0; i < plan->count; i++) {
        all_effort += effort(plan->steps[i].kind);
        rows += plan->steps[i].kind == SB_PLAN_OUTPUT;
    }
    g_string_append(out, "BEGIN_COMPILED\n");
    for (uint32_t i = 0; i < plan->count; i++) {
        const sb_plan_step *step = &plan->steps[i];
        /* The rows' SENDs keep pace with the effort. */
        for (spent += effort(step->kind); sent * all_effort < spent * rows; sent++)
            g_string_append_printf(out, "    SEND(%u);\n", (unsigned)sent);
        if (step->kind == SB_PLAN_OUTPUT) {
            g_string_append_printf(out, "    RESULT(%d, v%u)", step->number, step->operands[0]);
        } else if (step->kind == SB_PLAN_PARK) {
            g_string_append_printf(out, "    PARK(%d, v%u)", step->number, step->operands[0]);
        } else if (step->kind == SB_PLAN_GUARD) {
            g_string_append_printf(out, "    fast_guard(v%u, &ok)", step->operands[0]);
        } else {
            const char *type = step->kind == SB_PLAN_WAVES ? "waves" : "value";
            g_string_append_printf(out, "    const %s v%u = ", type, i);
            write_expression(out, step, precision);
        }
        g_string_append(out, ";\n");
    }
    g_string_append(out, "END_COMPILED\n");
}
