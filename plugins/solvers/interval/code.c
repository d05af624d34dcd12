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
    } else if (step->kind >= SB_PLAN_SIN_OF && step->kind <= SB_PLAN_TAN_OF) {
        g_string_append_printf(out, "%s(v%u.each[%d], &ok", name, operands[0], step->number);
    } else {
        g_string_append_printf(out, "fast_%s(v%u, v%u, v%u, %d, &ok", name, operands[0],
                               operands[arity > 1 ? 1 : 0], operands[arity - 1], step->number);
    }
    g_string_append_c(out, ')');
}

void sb_plan_write_code(const sb_plan *plan, sb_type precision, GString *out)
{
    g_string_append(out, "BEGIN_COMPILED\n");
    for (uint32_t i = 0; i < plan->count; i++) {
        const sb_plan_step *step = &plan->steps[i];
        if (step->kind == SB_PLAN_OUTPUT) {
            g_string_append_printf(out, "    RESULT(%d, v%u)", step->number, step->operands[0]);
        } else if (step->kind == SB_PLAN_PARK) {
            g_string_append_printf(out, "    PARK(%d, v%u)", step->number, step->operands[0]);
        } else if (step->kind == SB_PLAN_GUARD) {
            g_string_append_printf(out, "    fast_guard(v%u, &ok)", step->operands[0]);
        } else {
            const char *type = step->kind == SB_PLAN_ARCS ? "arcs" : "value";
            g_string_append_printf(out, "    const %s v%u = ", type, i);
            write_expression(out, step, precision);
        }
        g_string_append(out, ";\n");
    }
    g_string_append(out, "END_COMPILED\n");
}
