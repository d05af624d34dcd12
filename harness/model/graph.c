#include "model/graph.h"

#include "model/eval.h"

#include <math.h>

/* Below this, the error of a product may itself underflow, and fma cannot show exactness. */
#define EXACT_FLOOR 0x1p-968
#define LARGEST_POWN 0x1p30

struct sb_builder {
    sb_node *nodes;
    uint32_t count;
    uint32_t *table; /* Open addressing: a node's number plus 1, or 0. */
    uint32_t table_size;
    bool full;
    bool rounds; /* Constants are folded even when that is inexact. */
};

sb_builder *sb_builder_new(void)
{
    sb_builder *builder = g_new0(sb_builder, 1);
    builder->table_size = 256;
    builder->table = g_new0(uint32_t, builder->table_size);
    builder->nodes = g_new(sb_node, builder->table_size / 2);
    return builder;
}

void sb_builder_free(sb_builder *builder)
{
    if (builder == NULL)
        return;
    g_free(builder->nodes);
    g_free(builder->table);
    g_free(builder);
}

uint32_t sb_builder_count(const sb_builder *builder)
{
    return builder->count;
}

sb_node sb_builder_node(const sb_builder *builder, uint32_t id)
{
    return id == SB_ZERO_NODE ? (sb_node){.op = SB_OP_CONST} : builder->nodes[id];
}

static bool is_exact(const sb_node *node)
{
    return node->op == SB_OP_CONST && node->lo == node->hi;
}

bool sb_builder_equals(const sb_builder *builder, uint32_t id, double value)
{
    sb_node node = sb_builder_node(builder, id);
    return is_exact(&node) && node.value == value;
}

/* ---- Sharing ---- */

enum { NODE_WORDS = sizeof(sb_node) / sizeof(uint64_t) };

static uint32_t *find_place(const sb_builder *builder, const sb_node *node)
{
    uint64_t words[NODE_WORDS];
    memcpy(words, node, sizeof words);
    uint64_t hash = 0;
    for (size_t i = 0; i < NODE_WORDS; i++) {
        hash = (hash ^ words[i]) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 32;
    }
    hash = (hash * UINT64_C(0x9e3779b97f4a7c15)) >> 32;
    for (;; hash++) {
        uint32_t *place = &builder->table[hash & (builder->table_size - 1)];
        if (*place == 0 ||
            memcmp(words, (const void *)&builder->nodes[*place - 1], sizeof words) == 0)
            return place;
    }
}

/* Equal bounds do not make two constants the same number, so the table holds only exact ones. */
static bool is_shared(const sb_node *node)
{
    return node->op != SB_OP_CONST || !(node->lo < node->hi);
}

static void grow(sb_builder *builder)
{
    builder->table_size *= 2;
    builder->nodes = g_renew(sb_node, builder->nodes, builder->table_size / 2);
    g_free(builder->table);
    builder->table = g_new0(uint32_t, builder->table_size);
    for (uint32_t id = 0; id < builder->count; id++)
        if (is_shared(&builder->nodes[id]))
            *find_place(builder, &builder->nodes[id]) = id + 1;
}

static uint32_t share(sb_builder *builder, sb_node node)
{
    if (builder->count == builder->table_size / 2)
        grow(builder);
    uint32_t *place = find_place(builder, &node);
    if (*place != 0)
        return *place - 1;
    if (builder->count == SB_GRAPH_MAX_NODES) {
        builder->full = true;
        return 0;
    }
    builder->nodes[builder->count++] = node;
    if (is_shared(&node))
        *place = builder->count;
    return builder->count - 1;
}

/* ---- Simplifying ---- */

static bool is_exact_product(double a, double b, double product)
{
    return a == 0 || b == 0 || (fabs(product) >= EXACT_FLOOR && fma(a, b, -product) == 0);
}

static bool is_exact_sum(double a, double b, double sum)
{
    return sum - a == b && sum - b == a;
}

static bool is_exact_power(double a, double exponent)
{
    if (fabs(exponent) > 1024)
        return false;
    double power = 1;
    for (int i = 0; i < (int)fabs(exponent); i++) {
        if (!is_exact_product(power, a, power * a))
            return false;
        power *= a;
    }
    return exponent >= 0 || is_exact_product(1 / power, power, 1);
}

static bool is_exact_result(const sb_node *node, double a, double b, double result)
{
    switch (node->op) {
    case SB_OP_ADD:
        return is_exact_sum(a, b, result);
    case SB_OP_SUB:
        return is_exact_sum(a, -b, result);
    case SB_OP_MUL:
        return is_exact_product(a, b, result);
    case SB_OP_SQR:
        return is_exact_product(a, a, result);
    case SB_OP_DIV:
        return a == 0 || (result != 0 && is_exact_product(result, b, a));
    case SB_OP_SQRT:
        return is_exact_product(result, result, a);
    case SB_OP_POWN:
        return is_exact_power(a, node->value);
    case SB_OP_LOG:
        return a == 1;
    case SB_OP_POW:
        return a == 1 || a == 0;
    case SB_OP_ATAN2:
        return a == 0 && b > 0;
    case SB_OP_NEG:
    case SB_OP_ABS:
    case SB_OP_MIN:
    case SB_OP_MAX:
        return true;
    default: /* The other functions are rational only at 0. */
        return a == 0;
    }
}

/* 1 or 0 for a comparison of constants, and -1 if it depends on the inputs or on rounding. */
static int decide(const sb_builder *builder, uint32_t id)
{
    const sb_node *test = &builder->nodes[id];
    if (!sb_op_compares(test->op))
        return -1;
    const sb_node *a = &builder->nodes[test->a];
    const sb_node *b = &builder->nodes[test->b];
    if (!is_exact(a) || !is_exact(b))
        return -1;
    return sb_node_apply(test, a->value, b->value, 0) != 0;
}

static bool fold_constants(sb_builder *builder, const sb_node *node, uint32_t *id)
{
    sb_node a = builder->nodes[node->a];
    sb_node b = sb_op_arity(node->op) == 2 ? builder->nodes[node->b] : a;
    if (a.op != SB_OP_CONST || b.op != SB_OP_CONST || sb_op_compares(node->op))
        return false;
    double result = sb_node_apply(node, a.value, b.value, 0);
    if (!builder->rounds && !(is_exact(&a) && is_exact(&b) && isfinite(a.value + b.value) &&
                              isfinite(result) && is_exact_result(node, a.value, b.value, result)))
        return false;
    *id = sb_build_number(builder, result);
    return true;
}

static uint32_t build_product(sb_builder *builder, uint32_t a, uint32_t b)
{
    if (a == b)
        return sb_build_unary(builder, SB_OP_SQR, a);
    for (int side = 0; side < 2; side++) {
        uint32_t factor = side == 0 ? a : b;
        uint32_t other = side == 0 ? b : a;
        if (sb_builder_equals(builder, factor, 1))
            return other;
        if (sb_builder_equals(builder, factor, -1))
            return sb_build_unary(builder, SB_OP_NEG, other);
    }
    return share(builder, (sb_node){.op = SB_OP_MUL, .a = MIN(a, b), .b = MAX(a, b)});
}

static uint32_t build_operation(sb_builder *builder, sb_node node)
{
    sb_node a = builder->nodes[node.a];
    sb_node b = builder->nodes[node.b];
    switch (node.op) {
    case SB_OP_ADD:
        if (sb_builder_equals(builder, node.a, 0))
            return node.b;
        if (sb_builder_equals(builder, node.b, 0))
            return node.a;
        return share(
            builder,
            (sb_node){.op = SB_OP_ADD, .a = MIN(node.a, node.b), .b = MAX(node.a, node.b)});
    case SB_OP_SUB:
        return sb_builder_equals(builder, node.b, 0) ? node.a : share(builder, node);
    case SB_OP_MUL:
        return build_product(builder, node.a, node.b);
    case SB_OP_DIV:
        return sb_builder_equals(builder, node.b, 1) ? node.a : share(builder, node);
    case SB_OP_NEG:
        return a.op == SB_OP_NEG ? a.a : share(builder, node);
    case SB_OP_POW:
        if (is_exact(&b) && b.value == floor(b.value) && fabs(b.value) <= LARGEST_POWN)
            return sb_build_pown(builder, node.a, b.value);
        return share(builder, node);
    case SB_OP_POWN:
        if (node.value == 2)
            return sb_build_unary(builder, SB_OP_SQR, node.a);
        return node.value == 1 ? node.a : share(builder, node);
    case SB_OP_GATE:
        if (is_exact(&a))
            return a.value == 0 ? node.a : sb_build_binary(builder, SB_OP_MUL, node.a, node.b);
        return sb_builder_equals(builder, node.b, 1) ? node.a : share(builder, node);
    case SB_OP_KINK:
        return decide(builder, node.a) >= 0 ? sb_build_number(builder, 0) : share(builder, node);
    case SB_OP_WHERE: {
        int holds = decide(builder, node.a);
        return holds < 0 ? share(builder, node) : holds ? node.b : node.c;
    }
    default:
        return share(builder, node);
    }
}

uint32_t sb_build_node(sb_builder *builder, sb_node node)
{
    if (node.op == SB_OP_CONST && builder->rounds)
        node.lo = node.hi = node.value;
    unsigned arity = sb_op_arity(node.op);
    if (arity == 0)
        return share(builder, node);
    uint32_t *operands[] = {&node.a, &node.b, &node.c};
    for (unsigned k = 0; k < 3; k++)
        if (k >= arity)
            *operands[k] = 0;
        else if (*operands[k] == SB_ZERO_NODE)
            *operands[k] = sb_build_number(builder, 0);
    uint32_t id = 0;
    if (builder->full || (node.op != SB_OP_GATE && fold_constants(builder, &node, &id)))
        return id;
    return build_operation(builder, node);
}

uint32_t sb_build_input(sb_builder *builder, uint32_t index)
{
    return share(builder, (sb_node){.op = SB_OP_INPUT, .a = index});
}

uint32_t sb_build_number(sb_builder *builder, double value)
{
    return share(builder, (sb_node){.op = SB_OP_CONST, .value = value, .lo = value, .hi = value});
}

uint32_t sb_build_unary(sb_builder *builder, sb_op op, uint32_t a)
{
    return sb_build_node(builder, (sb_node){.op = op, .a = a});
}

uint32_t sb_build_binary(sb_builder *builder, sb_op op, uint32_t a, uint32_t b)
{
    return sb_build_node(builder, (sb_node){.op = op, .a = a, .b = b});
}

uint32_t sb_build_pown(sb_builder *builder, uint32_t a, double exponent)
{
    return sb_build_node(builder, (sb_node){.op = SB_OP_POWN, .a = a, .value = exponent});
}

uint32_t sb_build_where(sb_builder *builder, uint32_t condition, uint32_t then, uint32_t otherwise)
{
    return sb_build_node(builder,
                         (sb_node){.op = SB_OP_WHERE, .a = condition, .b = then, .c = otherwise});
}

/* ---- Whole graphs ---- */

sb_node sb_node_renumbered(sb_node node, const uint32_t *map)
{
    unsigned arity = sb_op_arity(node.op);
    if (arity > 0)
        node.a = map[node.a];
    if (arity > 1)
        node.b = map[node.b];
    if (arity > 2)
        node.c = map[node.c];
    return node;
}

/* In point arithmetic a KINK is a structural zero, and so are its multiples. */
static bool vanishes(const sb_node *node)
{
    if (node->op == SB_OP_MUL || node->op == SB_OP_GATE)
        return node->a == SB_ZERO_NODE || node->b == SB_ZERO_NODE;
    if (node->op == SB_OP_WHERE)
        return node->b == SB_ZERO_NODE && node->c == SB_ZERO_NODE;
    return node->op == SB_OP_KINK || (node->op == SB_OP_NEG && node->a == SB_ZERO_NODE);
}

void sb_builder_import(sb_builder *builder, const sb_graph *graph, const uint32_t *inputs,
                       uint32_t *outputs)
{
    g_autofree uint32_t *map = g_new0(uint32_t, graph->node_count + 1);
    for (uint32_t id = 0; id < graph->node_count; id++) {
        sb_node node = sb_node_renumbered(graph->nodes[id], map);
        if (node.op == SB_OP_INPUT && inputs != NULL)
            map[id] = inputs[node.a];
        else
            map[id] =
                builder->rounds && vanishes(&node) ? SB_ZERO_NODE : sb_build_node(builder, node);
    }
    for (uint32_t i = 0; i < graph->output_count; i++)
        outputs[i] = graph->outputs[i] == SB_ZERO_NODE ? SB_ZERO_NODE : map[graph->outputs[i]];
}

bool *sb_builder_reach(const sb_builder *builder, const uint32_t *outputs, size_t count)
{
    bool *needed = g_new0(bool, builder->count + 1);
    for (size_t i = 0; i < count; i++)
        if (outputs[i] != SB_ZERO_NODE)
            needed[outputs[i]] = true;
    for (uint32_t id = builder->count; id-- > 0;)
        for (unsigned k = 0; needed[id] && k < sb_op_arity(builder->nodes[id].op); k++)
            needed[sb_node_operand(&builder->nodes[id], k)] = true;
    return needed;
}

static sb_graph *extract(const sb_builder *builder, uint32_t input_count, const uint32_t *outputs,
                         uint32_t output_count)
{
    g_autofree bool *needed = sb_builder_reach(builder, outputs, output_count);
    g_autofree uint32_t *map = g_new0(uint32_t, builder->count + 1);
    uint32_t count = 0;
    for (uint32_t id = 0; id < builder->count; id++)
        if (needed[id])
            map[id] = count++;

    /* One block: the struct, its nodes, its outputs. */
    sb_graph *graph =
        g_malloc(sizeof(sb_graph) + count * sizeof(sb_node) + output_count * sizeof(uint32_t));
    sb_node *nodes = (sb_node *)(graph + 1);
    uint32_t *results = (uint32_t *)(nodes + count);
    for (uint32_t id = 0; id < builder->count; id++)
        if (needed[id])
            nodes[map[id]] = sb_node_renumbered(builder->nodes[id], map);
    for (uint32_t i = 0; i < output_count; i++)
        results[i] = outputs[i] == SB_ZERO_NODE ? SB_ZERO_NODE : map[outputs[i]];
    *graph = (sb_graph){sizeof(sb_graph), input_count, count, output_count, "", nodes, results};
    return graph;
}

sb_status sb_builder_check(const sb_builder *builder, sb_error *err)
{
    if (builder->full)
        return sb_fail(err, SB_ERR_INPUT,
                       "the problem is too large: it and its derivatives may have %d nodes",
                       SB_GRAPH_MAX_NODES);
    return SB_OK;
}

sb_status sb_builder_finish(const sb_builder *builder, uint32_t input_count,
                            const uint32_t *outputs, uint32_t output_count, sb_graph **graph,
                            sb_error *err)
{
    *graph = NULL;
    SB_TRY(sb_builder_check(builder, err));
    *graph = extract(builder, input_count, outputs, output_count);
    return SB_OK;
}

void sb_graph_free(sb_graph *graph)
{
    g_free(graph);
}

/* Each node gives at most one, so the builder cannot fill up. */
sb_graph *sb_graph_fold(const sb_graph *graph)
{
    g_autoptr(sb_builder) builder = sb_builder_new();
    builder->rounds = true;
    g_autofree uint32_t *outputs = g_new0(uint32_t, graph->output_count + 1);
    sb_builder_import(builder, graph, NULL, outputs);
    for (uint32_t i = 0; i < graph->output_count; i++)
        if (sb_builder_equals(builder, outputs[i], 0))
            outputs[i] = SB_ZERO_NODE;
    return extract(builder, graph->input_count, outputs, graph->output_count);
}

sb_graph *sb_graph_slice(const sb_graph *graph, uint32_t first, uint32_t count)
{
    g_autoptr(sb_builder) builder = sb_builder_new();
    g_autofree uint32_t *outputs = g_new0(uint32_t, graph->output_count + 1);
    sb_builder_import(builder, graph, NULL, outputs);
    return extract(builder, graph->input_count, outputs + first, count);
}

uint32_t sb_graph_operations(const sb_graph *graph)
{
    uint32_t count = 0;
    for (uint32_t id = 0; id < graph->node_count; id++)
        count += sb_op_arity(graph->nodes[id].op) > 0;
    return count;
}
