#include "families/interval/factors.h"

#include "families/interval/sets.h"
#include "model/chain.h"
#include "model/eval.h"

#include <math.h>

enum { BITS = 128 };

/* A factor that moves also moves the point of overflow, so only those this near to 1 may. */
#define LARGEST_FACTOR 0x1p12
#define NO_NODE (SB_ZERO_NODE - 1)

/* A constant node of the new graph, or its negative. */
typedef struct factor {
    uint32_t node;
    bool negative;
} factor;

/* A node's value as a constant factor times a node of the new graph, or as the factor alone. */
typedef struct term {
    factor factor;
    uint32_t core;
    uint32_t built; /* The new node that has this value, once there is one. */
} term;

typedef struct gatherer {
    sb_builder *builder;
    uint32_t one;
    GHashTable *enclosures; /* For each operation on constants, the constant that holds it. */
    sb_set *sets;           /* Two operands and a result. */
} gatherer;

static factor negated(factor k)
{
    return (factor){k.node, !k.negative};
}

/* Builds an old node on new operands. */
static uint32_t rebuild(sb_builder *builder, sb_node node, const uint32_t operands[3])
{
    if (sb_op_arity(node.op) > 0) {
        node.a = operands[0];
        node.b = operands[1];
        node.c = operands[2];
    }
    return sb_build_node(builder, node);
}

static bool may_move(sb_node k)
{
    const bool negative = k.hi < 0;
    return (negative ? -k.hi : k.lo) >= 1 / LARGEST_FACTOR &&
           (negative ? -k.lo : k.hi) <= LARGEST_FACTOR;
}

/* Encloses an operation on constants, once. NO_NODE unless it is smooth and bounded there. */
static uint32_t enclose(const gatherer *g, sb_node node, uint32_t first, uint32_t second)
{
    const uint32_t id = rebuild(g->builder, node, (uint32_t[]){first, second, 0});
    void *known = NULL;
    if (sb_builder_node(g->builder, id).op == SB_OP_CONST)
        return id;
    if (g_hash_table_lookup_extended(g->enclosures, GUINT_TO_POINTER(id), NULL, &known))
        return GPOINTER_TO_UINT(known);
    const sb_node a = sb_builder_node(g->builder, first), b = sb_builder_node(g->builder, second);
    sb_set_assign(&g->sets[0], a.lo, a.hi);
    sb_set_assign(&g->sets[1], b.lo, b.hi);
    sb_set_apply(&g->sets[2], &node, &g->sets[0], &g->sets[1], NULL);
    sb_node result = {.op = SB_OP_CONST};
    sb_set_read(&g->sets[2], SB_F64, &result.lo, &result.hi);
    result.value = fmin(fmax(sb_node_apply(&node, a.value, b.value, 0), result.lo), result.hi);
    if (!g->sets[2].smooth || !isfinite(result.hi - result.lo))
        return NO_NODE;
    const uint32_t constant = sb_build_node(g->builder, result);
    g_hash_table_insert(g->enclosures, GUINT_TO_POINTER(id), GUINT_TO_POINTER(constant));
    return constant;
}

static uint32_t opposite(const gatherer *g, uint32_t constant)
{
    return enclose(g, (sb_node){.op = SB_OP_NEG}, constant, constant);
}

/* Combines the sizes of two factors. Returns whether the result may move. */
static bool combine(const gatherer *g, sb_op op, factor a, factor b, factor *result)
{
    result->node = enclose(g, (sb_node){.op = op}, a.node, b.node);
    return result->node != NO_NODE && may_move(sb_builder_node(g->builder, result->node));
}

/* A sign stays outermost, where a sum can absorb it. */
static uint32_t build(const gatherer *g, term *t)
{
    if (t->built == NO_NODE && t->core == NO_NODE)
        t->built = t->factor.negative ? opposite(g, t->factor.node) : t->factor.node;
    if (t->built == NO_NODE) {
        const uint32_t product = sb_build_binary(g->builder, SB_OP_MUL, t->factor.node, t->core);
        t->built = t->factor.negative ? sb_build_unary(g->builder, SB_OP_NEG, product) : product;
    }
    return t->built;
}

static term term_of(const gatherer *g, uint32_t id)
{
    const sb_node node = sb_builder_node(g->builder, id);
    if (node.op == SB_OP_CONST) {
        const bool negative = node.hi < 0 && isfinite(node.lo);
        return (term){{negative ? opposite(g, id) : id, negative}, NO_NODE, id};
    }
    return (term){{g->one, node.op == SB_OP_NEG}, node.op == SB_OP_NEG ? node.a : id, id};
}

static uint32_t build_as_written(const gatherer *g, sb_node node, term *terms)
{
    uint32_t operands[3] = {0};
    for (unsigned k = 0; k < sb_op_arity(node.op); k++)
        operands[k] = build(g, &terms[sb_node_operand(&node, k)]);
    return rebuild(g->builder, node, operands);
}

static bool gather_product(const gatherer *g, sb_op op, const term *a, const term *b, term *result)
{
    if ((op == SB_OP_DIV && b->core != NO_NODE) ||
        !combine(g, op, a->factor, b->factor, &result->factor))
        return false;
    result->factor.negative = a->factor.negative != b->factor.negative;
    if (a->core == NO_NODE || b->core == NO_NODE)
        result->core = a->core == NO_NODE ? b->core : a->core;
    else
        result->core = sb_build_binary(g->builder, SB_OP_MUL, a->core, b->core);
    return true;
}

/* j x + k x is (j + k) x if the signs agree, and k x + k y is k (x + y). */
static bool gather_sum(const gatherer *g, const term *a, const term *b, bool minus, term *result)
{
    const bool agree = (a->factor.negative == b->factor.negative) != minus;
    if (a->core == NO_NODE || b->core == NO_NODE)
        return false;
    result->factor = a->factor;
    if (a->core == b->core && agree) {
        result->core = a->core;
        return combine(g, SB_OP_ADD, a->factor, b->factor, &result->factor);
    }
    if (a->factor.node != b->factor.node)
        return false;
    result->core = sb_build_binary(g->builder, agree ? SB_OP_ADD : SB_OP_SUB, a->core, b->core);
    return true;
}

/* Returns false if the node has no factor to pass on. */
static bool gather(const gatherer *g, const sb_node *node, term *terms, term *result)
{
    if (sb_op_arity(node->op) == 0 || sb_op_arity(node->op) == 3 || sb_op_compares(node->op))
        return false;
    term *a = &terms[node->a], *b = sb_op_arity(node->op) == 2 ? &terms[node->b] : a;
    *result = (term){.core = NO_NODE, .built = NO_NODE};
    if (node->op == SB_OP_NEG) {
        *result = (term){negated(a->factor), a->core, NO_NODE};
        return true;
    }
    if (a->core == NO_NODE && b->core == NO_NODE) {
        const uint32_t first = build(g, a), constant = enclose(g, *node, first, build(g, b));
        if (constant != NO_NODE)
            *result = term_of(g, constant);
        return constant != NO_NODE;
    }
    switch (node->op) {
    case SB_OP_SQR:
        return gather_product(g, SB_OP_MUL, a, a, result);
    case SB_OP_MUL:
    case SB_OP_DIV:
        return gather_product(g, node->op, a, b, result);
    case SB_OP_ADD:
    case SB_OP_SUB:
        return gather_sum(g, a, b, node->op == SB_OP_SUB, result);
    default:
        return false;
    }
}

static term rewrite(const gatherer *g, const sb_node *node, term *terms, bool in_value)
{
    term t;
    if (gather(g, node, terms, &t)) {
        if (in_value && t.core != NO_NODE)
            t.built = build_as_written(g, *node, terms);
        return t;
    }
    if (in_value || (node->op != SB_OP_ADD && node->op != SB_OP_SUB))
        return term_of(g, build_as_written(g, *node, terms));
    const uint32_t a = build(g, &terms[node->a]);
    uint32_t b = build(g, &terms[node->b]);
    if (node->op == SB_OP_SUB)
        b = sb_build_unary(g->builder, SB_OP_NEG, b);
    return term_of(g, sb_chain_add(g->builder, a, b));
}

static bool *mark_value(const sb_graph *graph)
{
    bool *in_value = g_new0(bool, graph->node_count);
    in_value[graph->outputs[0]] = true;
    for (uint32_t id = graph->node_count; id-- > 0;)
        for (unsigned k = 0; in_value[id] && k < sb_op_arity(graph->nodes[id].op); k++)
            in_value[sb_node_operand(&graph->nodes[id], k)] = true;
    return in_value;
}

/* NULL if the builder is full. */
static sb_graph *finish(const sb_builder *builder, const sb_graph *old, const uint32_t *outputs)
{
    sb_graph *graph = NULL;
    sb_error ignored;
    (void)sb_builder_finish(builder, old->input_count, outputs, old->output_count, &graph,
                            &ignored);
    return graph;
}

/* Carries each factor outward, until a sum or a function needs it. */
static sb_graph *carry_outward(const sb_graph *graph)
{
    g_autoptr(sb_builder) builder = sb_builder_new();
    g_autoptr(GHashTable) enclosures = g_hash_table_new(NULL, NULL);
    const gatherer g = {builder, sb_build_number(builder, 1), enclosures, sb_sets_new(3, BITS)};
    g_autofree bool *in_value = mark_value(graph);
    g_autofree term *terms = g_new0(term, graph->node_count);
    g_autofree uint32_t *outputs = g_new(uint32_t, graph->output_count);
    for (uint32_t id = 0; id < graph->node_count; id++)
        terms[id] = rewrite(&g, &graph->nodes[id], terms, in_value[id]);
    for (uint32_t row = 0; row < graph->output_count; row++)
        outputs[row] = build(&g, &terms[graph->outputs[row]]);
    sb_sets_free(g.sets, 3);
    return finish(builder, graph, outputs);
}

static uint32_t *count_readers(const sb_graph *graph)
{
    uint32_t *readers = g_new0(uint32_t, graph->node_count);
    for (uint32_t id = 0; id < graph->node_count; id++)
        for (unsigned k = 0; k < sb_op_arity(graph->nodes[id].op); k++)
            readers[sb_node_operand(&graph->nodes[id], k)]++;
    for (uint32_t row = 0; row < graph->output_count; row++)
        readers[graph->outputs[row]]++;
    return readers;
}

/* Turns k (x y) into (k x) y, where x has more readers. A row of a Hessian then shares one k x. */
static sb_graph *share_factors(const sb_graph *graph)
{
    g_autoptr(sb_builder) builder = sb_builder_new();
    g_autofree bool *in_value = mark_value(graph);
    g_autofree uint32_t *readers = count_readers(graph);
    g_autofree uint32_t *moved = g_new0(uint32_t, graph->node_count);
    g_autofree uint32_t *outputs = g_new(uint32_t, graph->output_count);
    const sb_node *nodes = graph->nodes;
    for (uint32_t id = 0; id < graph->node_count; id++) {
        const sb_node node = nodes[id];
        uint32_t operands[3] = {0};
        for (unsigned k = 0; k < sb_op_arity(node.op); k++)
            operands[k] = moved[sb_node_operand(&node, k)];
        for (unsigned k = 0; node.op == SB_OP_MUL && !in_value[id] && k < 2; k++) {
            const uint32_t constant = sb_node_operand(&nodes[id], k);
            const uint32_t product = sb_node_operand(&nodes[id], 1 - k);
            if (nodes[constant].op != SB_OP_CONST || !may_move(nodes[constant]) ||
                nodes[product].op != SB_OP_MUL || readers[product] > 1)
                continue;
            const unsigned busier = readers[nodes[product].b] > readers[nodes[product].a];
            operands[0] = sb_build_binary(builder, SB_OP_MUL, moved[constant],
                                          moved[sb_node_operand(&nodes[product], busier)]);
            operands[1] = moved[sb_node_operand(&nodes[product], 1 - busier)];
        }
        moved[id] = rebuild(builder, node, operands);
    }
    for (uint32_t row = 0; row < graph->output_count; row++)
        outputs[row] = moved[graph->outputs[row]];
    return finish(builder, graph, outputs);
}

void sb_gather_factors(sb_graph **graph)
{
    g_autoptr(sb_graph) carried = carry_outward(*graph);
    g_autoptr(sb_graph) shared = carried ? share_factors(carried) : NULL;
    if (shared && sb_graph_operations(shared) < sb_graph_operations(*graph)) {
        sb_graph_free(*graph);
        *graph = g_steal_pointer(&shared);
    }
}
