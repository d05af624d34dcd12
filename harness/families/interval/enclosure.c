#include "families/interval/enclosure.h"

#include "model/eval.h"

#include <float.h>
#include <math.h>

struct sb_enclosure {
    const sb_graph *graph;
    uint32_t *slots, slot_count;
    sb_set *sets;
    sb_type allowance; /* Or 0. */
};

sb_enclosure *sb_enclosure_new(const sb_graph *graph, mpfr_prec_t bits)
{
    sb_enclosure *enclosure = g_new0(sb_enclosure, 1);
    enclosure->graph = graph;
    enclosure->slots = g_new0(uint32_t, graph->node_count + 1);
    enclosure->slot_count = sb_graph_slots(graph, enclosure->slots);
    enclosure->sets = sb_sets_new(enclosure->slot_count, bits);
    return enclosure;
}

void sb_enclosure_free(sb_enclosure *enclosure)
{
    if (!enclosure)
        return;
    sb_sets_free(enclosure->sets, enclosure->slot_count);
    g_free(enclosure->slots);
    g_free(enclosure);
}

void sb_enclosure_allow(sb_enclosure *enclosure, sb_type precision)
{
    enclosure->allowance = precision;
}

/* The largest error in ulps that any supported library admits to, or -1 for an exact operation. */
static double allowed_ulps(const sb_node *node, sb_type precision)
{
    static const double library[SB_OP_WHERE + 1] = {
        [SB_OP_EXP] = 4, [SB_OP_EXPM1] = 4, [SB_OP_LOG] = 4,  [SB_OP_SIN] = 4,   [SB_OP_COS] = 4,
        [SB_OP_TAN] = 5, [SB_OP_ATAN] = 5,  [SB_OP_TANH] = 5, [SB_OP_ATAN2] = 6, [SB_OP_POW] = 16};
    const double division = precision == SB_F32 ? 3 : 0;
    switch (node->op) {
    case SB_OP_ADD:
    case SB_OP_SUB:
    case SB_OP_MUL:
    case SB_OP_GATE:
    case SB_OP_SQR:
        return 0;
    case SB_OP_DIV:
    case SB_OP_SQRT:
        return division;
    case SB_OP_POWN:
        return node->value < 0 ? -node->value * (2 + 2 * division) : node->value;
    default:
        return library[node->op] > 0 ? library[node->op] : -1;
    }
}

static sb_slack slack_of(double ulps, sb_type precision)
{
    const bool f64 = precision == SB_F64;
    const double limit = (f64 ? DBL_MAX : (double)FLT_MAX) / 4;
    if (ulps < 0)
        return (sb_slack){0, 0, limit};
    return (sb_slack){(2 * ulps + 4) * (f64 ? DBL_EPSILON : (double)FLT_EPSILON),
                      4 * (f64 ? DBL_MIN : (double)FLT_MIN), limit};
}

sb_slack sb_enclosure_slack(const sb_node *node, sb_type precision)
{
    return slack_of(allowed_ulps(node, precision), precision);
}

/* Near overflow only containment counts. */
static void widen(mpfr_ptr t, int outward, sb_slack slack)
{
    const mpfr_rnd_t away = outward > 0 ? MPFR_RNDU : MPFR_RNDD;
    const double size = mpfr_get_d(t, MPFR_RNDA);
    if (fabs(size) > slack.limit)
        mpfr_set_d(t, size * outward > 0 ? outward * HUGE_VAL : -outward * slack.limit / 2, away);
    else
        mpfr_add_d(t, t, outward * (slack.relative * fabs(size) + slack.absolute), away);
}

static bool takes_large_angle(const sb_node *node, const sb_set *operand)
{
    return node->op >= SB_OP_SIN && node->op <= SB_OP_TAN &&
           (mpfr_cmp_d(&operand->range->left, -0x1p26) < 0 ||
            mpfr_cmp_d(&operand->range->right, 0x1p26) > 0);
}

void sb_enclosure_widen(sb_set *result, const sb_node *node, const sb_set *operand,
                        sb_type precision)
{
    if (node->op == SB_OP_CONST) {
        double lo = 0, hi = 0;
        sb_set_read(result, precision, &lo, &hi);
        sb_set_assign(result, lo, hi);
        return;
    }
    if (result->empty)
        return;
    const sb_slack slack = precision == SB_F64 && takes_large_angle(node, operand)
                               ? slack_of(0x1p20, precision)
                               : sb_enclosure_slack(node, precision);
    if (slack.relative > 0) {
        widen(&result->range->left, -1, slack);
        widen(&result->range->right, 1, slack);
    }
}

void sb_enclosure_run(sb_enclosure *enclosure, const double *lo, const double *hi)
{
    const uint32_t *slots = enclosure->slots;
    for (uint32_t id = 0; id < enclosure->graph->node_count; id++) {
        const sb_node *node = &enclosure->graph->nodes[id];
        sb_set *result = &enclosure->sets[slots[id]];
        if (node->op == SB_OP_INPUT) {
            sb_set_assign(result, lo[node->a], hi[node->a]);
            continue;
        }
        const sb_set *a = &enclosure->sets[slots[node->a]];
        sb_set_apply(result, node, a, &enclosure->sets[slots[node->b]],
                     &enclosure->sets[slots[node->c]]);
        if (enclosure->allowance)
            sb_enclosure_widen(result, node, a, enclosure->allowance);
    }
}

const sb_set *sb_enclosure_output(const sb_enclosure *enclosure, uint32_t output)
{
    const uint32_t node = enclosure->graph->outputs[output];
    return &enclosure->sets[node == SB_ZERO_NODE ? 0 : enclosure->slots[node]];
}
