/* A step takes the quickest of three ways that suits it. Sums and products, which are most of a
 * derivative's graph, go across the block in pairs of doubles, which the compiler vectorises.
 * Other smooth steps go box by box in long double. The rest go through MPFI at 64 bits, so that
 * the edges of domains keep their one definition, in sets.c. */
#include "families/interval/estimate.h"

#include "families/interval/enclosure.h"
#include "families/interval/ends.h"
#include "model/eval.h"

#include <float.h>
#include <math.h>

#if defined(__x86_64__) && !defined(__clang__)
#define WITH_FMA __attribute__((target_clones("fma", "default"), optimize("no-trapping-math")))
#else
#define WITH_FMA
#endif
#define INLINE static inline __attribute__((always_inline))

enum { BLOCK = SB_ESTIMATE_BLOCK, BITS = 64, OPERANDS = 3 };

/* A bound for each box, as the nearest double and what that leaves out. */
typedef struct bounds {
    double head[BLOCK], tail[BLOCK];
} bounds;

typedef struct slot {
    bounds lo, hi;
    uint32_t smooth, plain; /* A bit for each box. Plain is not empty, and far from overflow. */
} slot;

struct sb_estimate {
    const sb_graph *graph;
    sb_type allowance;
    uint32_t *places; /* Each node's slot. */
    slot *slots;
    sb_set *sets; /* The operands, and a result. */
};

sb_estimate *sb_estimate_new(const sb_graph *graph, sb_type allowance)
{
    sb_estimate *e = g_new(sb_estimate, 1);
    *e = (sb_estimate){graph, allowance, .places = g_new0(uint32_t, graph->node_count + 1),
                       .sets = sb_sets_new(OPERANDS + 1, BITS)};
    const size_t slot_count = sb_graph_slots(graph, e->places);
    e->slots = g_new0(slot, slot_count);
    return e;
}

void sb_estimate_free(sb_estimate *estimate)
{
    if (!estimate)
        return;
    sb_sets_free(estimate->sets, OPERANDS + 1);
    g_free(estimate->slots);
    g_free(estimate->places);
    g_free(estimate);
}

/* ---- Across the block ---- */

typedef struct pair {
    double head, tail;
} pair;

INLINE pair pair_at(const bounds *x, size_t k, double sign)
{
    return (pair){sign * x->head[k], sign * x->tail[k]};
}

/* Knuth's sum with its rounding error. */
INLINE pair exact_sum(double x, double y)
{
    const double sum = x + y, of_y = sum - x;
    return (pair){sum, (x - (sum - of_y)) + (y - of_y)};
}

INLINE pair sum_of(pair x, pair y)
{
    const pair sum = exact_sum(x.head, y.head);
    return (pair){sum.head, sum.tail + (x.tail + y.tail)};
}

INLINE pair product_of(pair x, pair y)
{
    const double product = x.head * y.head;
    return (pair){product, fma(x.head, y.head, -product) + (x.head * y.tail + x.tail * y.head)};
}

/* The greater of the two if `side` is 1, and the lesser if it is -1. */
INLINE pair outer_of(pair x, pair y, double side)
{
    const bool first = side * ((x.head - y.head) + (x.tail - y.tail)) > 0;
    return (pair){first ? x.head : y.head, first ? x.tail : y.tail};
}

INLINE void put_widened(bounds *to, size_t k, pair x, double side, sb_slack slack)
{
    x = exact_sum(x.head, x.tail + side * (slack.relative * fabs(x.head) + slack.absolute));
    to->head[k] = x.head;
    to->tail[k] = x.tail;
}

WITH_FMA static void add_blocks(const slot *a, const slot *b, double sign, sb_slack slack,
                                slot *restrict to)
{
    const bounds *lower = sign > 0 ? &b->lo : &b->hi, *upper = sign > 0 ? &b->hi : &b->lo;
    for (size_t k = 0; k < BLOCK; k++) {
        put_widened(&to->lo, k, sum_of(pair_at(&a->lo, k, 1), pair_at(lower, k, sign)), -1, slack);
        put_widened(&to->hi, k, sum_of(pair_at(&a->hi, k, 1), pair_at(upper, k, sign)), 1, slack);
    }
}

WITH_FMA static void multiply_blocks(const slot *a, const slot *b, sb_slack slack,
                                     slot *restrict to)
{
    for (size_t k = 0; k < BLOCK; k++) {
        const pair a_lo = pair_at(&a->lo, k, 1), a_hi = pair_at(&a->hi, k, 1);
        const pair b_lo = pair_at(&b->lo, k, 1), b_hi = pair_at(&b->hi, k, 1);
        const pair w = product_of(a_lo, b_lo), x = product_of(a_lo, b_hi);
        const pair y = product_of(a_hi, b_lo), z = product_of(a_hi, b_hi);
        put_widened(&to->lo, k, outer_of(outer_of(w, x, -1), outer_of(y, z, -1), -1), -1, slack);
        put_widened(&to->hi, k, outer_of(outer_of(w, x, 1), outer_of(y, z, 1), 1), 1, slack);
    }
}

static uint32_t within(const slot *x, double limit)
{
    uint32_t boxes = 0;
    for (size_t k = 0; k < BLOCK; k++)
        boxes |= (uint32_t)((x->lo.head[k] >= -limit) & (x->hi.head[k] <= limit)) << k;
    return boxes;
}

/* Returns the boxes that it has done. */
static uint32_t step_across(sb_op op, const slot *a, const slot *b, sb_slack slack, slot *to)
{
    static const slot zero;
    if (op == SB_OP_MUL || op == SB_OP_GATE)
        multiply_blocks(a, b, slack, to);
    else if (op == SB_OP_ADD || op == SB_OP_SUB || op == SB_OP_NEG)
        add_blocks(op == SB_OP_NEG ? &zero : a, b, op == SB_OP_ADD ? 1 : -1, slack, to);
    else
        return 0;
    to->smooth = a->smooth & b->smooth;
    to->plain = a->plain & b->plain & within(to, slack.limit);
    /* A shut gate is smooth whatever is behind it. */
    return op == SB_OP_GATE ? to->plain & b->smooth : to->plain;
}

/* ---- Box by box ---- */

static sb_span get_span(const slot *x, size_t k)
{
    return (sb_span){(long double)x->lo.head[k] + (long double)x->lo.tail[k],
                     (long double)x->hi.head[k] + (long double)x->hi.tail[k], x->smooth >> k & 1};
}

static void put_bound(bounds *to, size_t k, long double x)
{
    /* What underflows keeps its sign, on which a domain may depend. */
    const double head = (double)x == 0 && x != 0 ? copysign(DBL_TRUE_MIN, (double)x) : (double)x;
    to->head[k] = head;
    to->tail[k] = isfinite(head) ? (double)(x - (long double)head) : 0;
}

/* Returns whether it is plain. */
static bool put_span(slot *to, size_t k, sb_span x, sb_slack slack)
{
    put_bound(&to->lo, k, x.lo);
    put_bound(&to->hi, k, x.hi);
    const bool plain = to->lo.head[k] >= -slack.limit && to->hi.head[k] <= slack.limit;
    to->smooth = (to->smooth & ~(1U << k)) | (uint32_t)x.smooth << k;
    to->plain = (to->plain & ~(1U << k)) | (uint32_t)plain << k;
    return plain;
}

static sb_span step_in_long_double(const sb_node *node, sb_span a, sb_span b, sb_slack slack)
{
    const long double relative = (long double)slack.relative;
    const long double absolute = (long double)slack.absolute;
    const sb_ends x = sb_ends_apply(node, (sb_ends){a.lo, a.hi}, (sb_ends){b.lo, b.hi});
    return (sb_span){x.lo - (relative * fabsl(x.lo) + absolute),
                     x.hi + (relative * fabsl(x.hi) + absolute), a.smooth && b.smooth};
}

static sb_span step_in_sets(const sb_estimate *e, const sb_node *node, const slot *const *operands,
                            size_t k)
{
    sb_set *sets = e->sets, *result = sets + OPERANDS;
    for (unsigned i = 0; i < sb_op_arity(node->op); i++) {
        const sb_span x = get_span(operands[i], k);
        sets[i].empty = isnan(x.lo);
        sets[i].smooth = x.smooth;
        /* MPFI wants +0 as a lower bound and -0 as an upper one. */
        mpfr_set_ld(&sets[i].range->left, x.lo == 0 ? 0.0L : x.lo, MPFR_RNDD);
        mpfr_set_ld(&sets[i].range->right, x.hi == 0 ? -0.0L : x.hi, MPFR_RNDU);
    }
    sb_set_apply(result, node, &sets[0], &sets[1], &sets[2]);
    if (e->allowance)
        sb_enclosure_widen(result, node, &sets[0], e->allowance);
    if (result->empty)
        return (sb_span){(long double)NAN, (long double)NAN, result->smooth};
    return (sb_span){mpfr_get_ld(&result->range->left, MPFR_RNDD),
                     mpfr_get_ld(&result->range->right, MPFR_RNDU), result->smooth};
}

/* ---- The graph ---- */

static slot *slot_of(const sb_estimate *e, uint32_t node)
{
    return &e->slots[e->places[node]];
}

static void step(const sb_estimate *e, const sb_node *node, sb_slack slack, size_t count, slot *to)
{
    const unsigned arity = sb_op_arity(node->op);
    const slot *a = slot_of(e, node->a), *b = arity > 1 ? slot_of(e, node->b) : a;
    const slot *const operands[OPERANDS] = {a, b, arity > 2 ? slot_of(e, node->c) : a};
    const uint32_t left = ~step_across(node->op, a, b, slack, to) & ((1U << count) - 1);
    for (size_t k = 0; left >> k != 0; k++) {
        if ((left >> k & 1) == 0)
            continue;
        const bool plain = (a->plain & b->plain) >> k & 1;
        if (!plain ||
            !put_span(to, k, step_in_long_double(node, get_span(a, k), get_span(b, k), slack),
                      slack))
            put_span(to, k, step_in_sets(e, node, operands, k), slack);
    }
}

void sb_estimate_run(sb_estimate *estimate, const sb_array *lo, const sb_array *hi,
                     const uint64_t *items, size_t count)
{
    const sb_slack none = {.limit = DBL_MAX / 4};
    for (uint32_t id = 0; id < estimate->graph->node_count; id++) {
        const sb_node *node = &estimate->graph->nodes[id];
        const sb_slack slack =
            estimate->allowance ? sb_enclosure_slack(node, estimate->allowance) : none;
        slot *to = slot_of(estimate, id);
        if (node->op == SB_OP_INPUT) {
            for (size_t k = 0; k < count; k++) {
                const size_t at = node->a * lo->cols + items[k];
                const sb_span x = {(long double)sb_array_get(lo, at),
                                   (long double)sb_array_get(hi, at), true};
                put_span(to, k, x, slack);
            }
        } else if (node->op == SB_OP_CONST) {
            const sb_span constant = step_in_sets(estimate, node, NULL, 0);
            for (size_t k = 0; k < count; k++)
                put_span(to, k, constant, slack);
        } else {
            step(estimate, node, slack, count, to);
        }
    }
}

sb_span sb_estimate_output(const sb_estimate *estimate, uint32_t output, size_t k)
{
    return get_span(slot_of(estimate, estimate->graph->outputs[output]), k);
}
