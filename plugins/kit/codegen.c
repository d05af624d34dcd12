#include "kit/codegen.h"

#include <math.h>

/* What a call to the maths library costs a GPU compiler, which inlines it. */
enum { FUNCTION_WEIGHT = 12 };

void sb_codegen_literal(GString *out, double value, sb_type precision)
{
    if (precision == SB_F32)
        value = (double)(float)value;
    const char *sign = signbit(value) ? "-" : "";
    if (!isfinite(value)) {
        g_string_append_printf(out, "%s%s", sign, isnan(value) ? "NAN" : "INFINITY");
        return;
    }
    /* An integer significand needs no decimal point, which printf takes from the locale. */
    int exponent = 0;
    uint64_t significand = (uint64_t)ldexp(frexp(fabs(value), &exponent), 53);
    for (exponent = significand ? exponent - 53 : 0; significand && significand % 2 == 0;
         exponent++)
        significand /= 2;
    g_string_append_printf(out, "%s0x%" G_GINT64_MODIFIER "xp%d%s", sign, significand, exponent,
                           precision == SB_F32 ? "f" : "");
}

static void lane_constant(GString *out, const sb_node *node, sb_type precision)
{
    g_string_append(out, "splat(");
    sb_codegen_literal(out, node->value, precision);
    g_string_append_c(out, ')');
}

const sb_spelling sb_lane_spelling = {
    .value_type = "real",
    .condition_type = "mask",
    .ops =
        {
            [SB_OP_INPUT] = "in[$n]",
            [SB_OP_ADD] = "$a + $b",
            [SB_OP_SUB] = "$a - $b",
            [SB_OP_MUL] = "$a * $b",
            [SB_OP_DIV] = "$a / $b",
            [SB_OP_POW] = "r_pow($a, $b)",
            [SB_OP_ATAN2] = "r_atan2($a, $b)",
            [SB_OP_MIN] = "r_fmin($a, $b)",
            [SB_OP_MAX] = "r_fmax($a, $b)",
            [SB_OP_LT] = "lt($a, $b)",
            [SB_OP_LE] = "le($a, $b)",
            [SB_OP_EQ] = "eq($a, $b)",
            [SB_OP_GATE] = "r_gate($a, $b)",
            [SB_OP_NEG] = "-$a",
            [SB_OP_SQR] = "$a * $a",
            [SB_OP_SQRT] = "r_sqrt($a)",
            [SB_OP_EXP] = "r_exp($a)",
            [SB_OP_EXPM1] = "r_expm1($a)",
            [SB_OP_LOG] = "r_log($a)",
            [SB_OP_SIN] = "r_sin($a)",
            [SB_OP_COS] = "r_cos($a)",
            [SB_OP_TAN] = "r_tan($a)",
            [SB_OP_ATAN] = "r_atan($a)",
            [SB_OP_TANH] = "r_tanh($a)",
            [SB_OP_ABS] = "r_abs($a)",
            [SB_OP_KINK] = "splat(0)",
            [SB_OP_WHERE] = "where($a, $b, $c)",
        },
    .output = "out[$n] = $a",
    .constant = lane_constant,
};

bool *sb_graph_needed(const sb_graph *graph)
{
    bool *needed = g_new0(bool, (size_t)graph->node_count + 1);
    for (uint32_t i = 0; i < graph->output_count; i++)
        if (graph->outputs[i] != SB_ZERO_NODE)
            needed[graph->outputs[i]] = true;
    for (uint32_t i = graph->node_count; i-- > 0;) {
        const sb_node *node = &graph->nodes[i];
        for (unsigned k = 0; needed[i] && k < sb_op_arity(node->op); k++)
            needed[sb_node_operand(node, k)] = true;
    }
    return needed;
}

size_t sb_graph_weight(const sb_graph *graph)
{
    g_autofree bool *needed = sb_graph_needed(graph);
    size_t weight = graph->output_count / 2;
    for (uint32_t i = 0; i < graph->node_count; i++) {
        const sb_op op = graph->nodes[i].op;
        if (!needed[i] || op <= SB_OP_CONST)
            continue;
        const bool function =
            op == SB_OP_POW || op == SB_OP_ATAN2 || (op >= SB_OP_EXP && op <= SB_OP_TANH);
        weight += function ? FUNCTION_WEIGHT : 1;
    }
    return weight;
}

typedef struct writer {
    GString *out;
    const sb_spelling *spelling;
    sb_type precision;
    uint32_t next; /* The number of the next variable. */
} writer;

static void expand(const writer *w, const char *pattern, const uint32_t operands[3], int64_t number)
{
    for (const char *at = pattern; *at; at++) {
        if (*at != '$')
            g_string_append_c(w->out, *at);
        else if (*++at == 'n')
            g_string_append_printf(w->out, "%" G_GINT64_FORMAT, number);
        else
            g_string_append_printf(w->out, "v%u", operands[*at - 'a']);
    }
    g_string_append(w->out, ";\n");
}

static uint32_t declare(writer *w, sb_op op)
{
    const bool condition = op >= SB_OP_LT && op <= SB_OP_EQ;
    g_string_append_printf(w->out, "    const %s v%u = ",
                           condition ? w->spelling->condition_type : w->spelling->value_type,
                           w->next);
    return w->next++;
}

static uint32_t write_op(writer *w, sb_op op, const uint32_t operands[3], int64_t number)
{
    const uint32_t variable = declare(w, op);
    expand(w, w->spelling->ops[op], operands, number);
    return variable;
}

static uint32_t write_constant(writer *w, const sb_node *node)
{
    const uint32_t variable = declare(w, SB_OP_CONST);
    w->spelling->constant(w->out, node, w->precision);
    g_string_append(w->out, ";\n");
    return variable;
}

static uint32_t write_exact(writer *w, double value)
{
    return write_constant(w, &(sb_node){SB_OP_CONST, .value = value, .lo = value, .hi = value});
}

/* By squaring, from the highest bit down. The tape's interpreter rounds in the same order. */
static uint32_t write_power(writer *w, uint32_t base, int64_t exponent)
{
    if (exponent == 0)
        return write_exact(w, 1);
    const uint64_t n = (uint64_t)ABS(exponent);
    uint32_t power = base;
    for (unsigned bit = g_bit_storage(n) - 1; bit-- > 0;) {
        power = write_op(w, SB_OP_SQR, (uint32_t[3]){power}, 0);
        if (n >> bit & 1)
            power = write_op(w, SB_OP_MUL, (uint32_t[3]){power, base}, 0);
    }
    return exponent > 0 ? power
                        : write_op(w, SB_OP_DIV, (uint32_t[3]){write_exact(w, 1), power}, 0);
}

static uint32_t write_step(writer *w, const sb_step *step, const uint32_t *variables)
{
    const sb_node *node = step->node;
    if (node->op == SB_OP_CONST)
        return write_constant(w, node);
    if (node->op == SB_OP_INPUT)
        return write_op(w, SB_OP_INPUT, (uint32_t[3]){0}, node->a);
    const uint32_t operands[3] = {variables[step->a], variables[step->b], variables[step->c]};
    if (node->op != SB_OP_POWN)
        return write_op(w, node->op, operands, 0);
    if (w->spelling->ops[SB_OP_POWN])
        return write_op(w, SB_OP_POWN, operands, (int64_t)node->value);
    return write_power(w, operands[0], (int64_t)node->value);
}

/* The tape's order keeps few values alive, which suits a register allocator too. */
void sb_codegen_body(GString *out, const sb_graph *graph, const sb_spelling *spelling,
                     sb_type precision)
{
    writer w = {.out = out, .spelling = spelling, .precision = precision};
    g_autoptr(sb_tape) tape = spelling->lean ? sb_tape_new_lean(graph) : sb_tape_new(graph);
    g_autofree uint32_t *variables = g_new0(uint32_t, tape->slot_count); /* What each slot holds. */
    uint32_t zero = SB_ZERO_NODE;
    for (const sb_step *step = tape->steps; step < tape->steps + tape->step_count; step++) {
        if (step->op != SB_STEP_OUTPUT) {
            variables[step->to] = write_step(&w, step, variables);
            continue;
        }
        if (step->a == SB_ZERO_NODE && zero == SB_ZERO_NODE)
            zero = write_exact(&w, 0);
        g_string_append(out, "    ");
        expand(&w, spelling->output,
               (uint32_t[3]){step->a == SB_ZERO_NODE ? zero : variables[step->a]}, step->to);
    }
}
