/* First each nest of multiplications is flattened to a list of factors, and sums give up the
 * factors that their terms have in common. In that flat graph a list is a stand-in: an input beyond
 * the real ones. Then pairing.c chooses the groups, and the stand-ins become multiplications again.
 */
#include "families/interval/products.h"

#include "families/interval/pairing.h"
#include "model/chain.h"

#include <math.h>

/* A larger graph would take seconds. */
enum { MOST_NODES = 250000 };

#define LARGEST_CONSTANT 0x1p12
#define UNBUILT (SB_ZERO_NODE - 1)

/* An old node's value, in factors of the flat graph. */
typedef struct term {
    sb_product product;
    bool negative;
    uint32_t node; /* The flat node that has this value, once there is one. */
} term;

typedef struct flat_graph {
    sb_builder *builder;
    uint32_t input_count;
    bool gather_constants;
    GPtrArray *products;   /* For each stand-in. */
    GHashTable *stand_ins; /* For each of those products. */
} flat_graph;

/* ---- Lists of factors ---- */

static guint hash_product(const void *key)
{
    const sb_product *product = key;
    guint hash = 0;
    for (uint32_t k = 0; k < product->count; k++)
        hash = hash * UINT32_C(0x9e3779b1) + product->factors[k];
    return hash;
}

static gboolean same_product(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(sb_product)) == 0;
}

/* A factor that comes twice becomes a square, which is tighter. */
static void put_in(const flat_graph *flat, sb_product *product, uint32_t factor)
{
    while (sb_product_take_out(product, factor))
        factor = sb_build_unary(flat->builder, SB_OP_SQR, factor);
    uint32_t place = product->count++;
    for (; place > 0 && product->factors[place - 1] > factor; place--)
        product->factors[place] = product->factors[place - 1];
    product->factors[place] = factor;
}

/* ---- Flattening ---- */

static uint32_t stand_in(const flat_graph *flat, const sb_product *product)
{
    if (product->count < 2)
        return product->count == 1 ? product->factors[0] : sb_build_number(flat->builder, 1);
    void *known = NULL;
    if (g_hash_table_lookup_extended(flat->stand_ins, product, NULL, &known))
        return GPOINTER_TO_UINT(known);
    const uint32_t node = sb_build_input(flat->builder, flat->input_count + flat->products->len);
    sb_product *kept = g_memdup2(product, sizeof *product);
    g_ptr_array_add(flat->products, kept);
    g_hash_table_insert(flat->stand_ins, kept, GUINT_TO_POINTER(node));
    return node;
}

static uint32_t node_of(const flat_graph *flat, term *t)
{
    if (t->node == UNBUILT) {
        const uint32_t size = stand_in(flat, &t->product);
        t->node = t->negative ? sb_build_unary(flat->builder, SB_OP_NEG, size) : size;
    }
    return t->node;
}

static term single_factor(const flat_graph *flat, uint32_t id)
{
    if (id == SB_ZERO_NODE)
        id = sb_build_number(flat->builder, 0);
    const sb_node node = sb_builder_node(flat->builder, id);
    const bool negative = node.op == SB_OP_NEG;
    return (term){{1, {negative ? node.a : id}}, negative, id};
}

static term multiply(const flat_graph *flat, term a, term b)
{
    while (a.product.count + b.product.count > SB_MOST_FACTORS) {
        term *longer = a.product.count > b.product.count ? &a : &b;
        *longer = single_factor(flat, node_of(flat, longer));
    }
    for (uint32_t k = 0; k < b.product.count; k++)
        put_in(flat, &a.product, b.product.factors[k]);
    return (term){a.product, a.negative != b.negative, UNBUILT};
}

static bool is_constant(const flat_graph *flat, uint32_t id)
{
    return sb_builder_node(flat->builder, id).op == SB_OP_CONST;
}

static sb_product take_constants(const flat_graph *flat, sb_product *product)
{
    sb_product constants = {0};
    for (uint32_t k = 0; k < product->count; k++)
        if (is_constant(flat, product->factors[k]))
            constants.factors[constants.count++] = product->factors[k];
    for (uint32_t k = 0; k < constants.count; k++)
        sb_product_take_out(product, constants.factors[k]);
    return constants;
}

static term add(const flat_graph *flat, term a, term b)
{
    const sb_product first = a.product;
    term common = {.node = UNBUILT};
    for (uint32_t k = 0; k < first.count; k++)
        if ((flat->gather_constants || !is_constant(flat, first.factors[k])) &&
            sb_product_take_out(&b.product, first.factors[k])) {
            sb_product_take_out(&a.product, first.factors[k]);
            put_in(flat, &common.product, first.factors[k]);
            a.node = b.node = UNBUILT;
        }
    const uint32_t left = node_of(flat, &a);
    const uint32_t sum = sb_chain_add(flat->builder, left, node_of(flat, &b));
    return multiply(flat, common, single_factor(flat, sum));
}

static term negated(term t)
{
    return (term){t.product, !t.negative, UNBUILT};
}

static uint32_t as_written(const flat_graph *flat, sb_node node, term *terms)
{
    uint32_t *const operands[] = {&node.a, &node.b, &node.c};
    for (unsigned k = 0; k < SB_COUNT(operands) && k < sb_op_arity(node.op); k++)
        *operands[k] = node_of(flat, &terms[*operands[k]]);
    return sb_build_node(flat->builder, node);
}

/* Regrouping also moves the point of overflow, so a constant far from 1 stays where it is. */
static bool may_move(const flat_graph *flat, const term *t)
{
    const sb_node node = sb_builder_node(flat->builder, t->product.factors[0]);
    return t->product.count > 1 || node.op != SB_OP_CONST ||
           (fabs(node.value) >= 1 / LARGEST_CONSTANT && fabs(node.value) <= LARGEST_CONSTANT);
}

static bool has_exponential(const flat_graph *flat, const term *t)
{
    for (uint32_t k = 0; k < t->product.count; k++) {
        const sb_op op = sb_builder_node(flat->builder, t->product.factors[k]).op;
        if (op == SB_OP_EXP || op == SB_OP_EXPM1 || op == SB_OP_POW)
            return true;
    }
    return false;
}

/* Nor do two exponentials meet in one list: e^x e^x may overflow where e^x (e^x y) does not. Only
 * the constants of such a product stay free to move. */
static term multiply_safely(const flat_graph *flat, term a, term b)
{
    if (!has_exponential(flat, &a) || !has_exponential(flat, &b))
        return multiply(flat, a, b);
    const term of_a = {take_constants(flat, &a.product), a.negative, UNBUILT};
    const term of_b = {take_constants(flat, &b.product), b.negative, UNBUILT};
    const uint32_t first = stand_in(flat, &a.product);
    const uint32_t rest =
        sb_build_binary(flat->builder, SB_OP_MUL, first, stand_in(flat, &b.product));
    return multiply(flat, multiply(flat, of_a, of_b), single_factor(flat, rest));
}

static term flatten(const flat_graph *flat, sb_node node, term *terms, bool in_value)
{
    term t;
    if (node.op == SB_OP_MUL && may_move(flat, &terms[node.a]) && may_move(flat, &terms[node.b]))
        t = multiply_safely(flat, terms[node.a], terms[node.b]);
    else if (node.op == SB_OP_NEG)
        t = negated(terms[node.a]);
    else if (node.op == SB_OP_ADD && !in_value)
        t = add(flat, terms[node.a], terms[node.b]);
    else if (node.op == SB_OP_SUB && !in_value)
        t = add(flat, terms[node.a], negated(terms[node.b]));
    else
        return single_factor(flat, as_written(flat, node, terms));
    if (in_value)
        t.node = as_written(flat, node, terms);
    return t;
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

/* ---- Grouping ---- */

/* The place of the product for which a flat node stands, or -1. */
static int64_t product_at(const flat_graph *flat, sb_node node)
{
    return node.op == SB_OP_INPUT && node.a >= flat->input_count
               ? (int64_t)(node.a - flat->input_count)
               : -1;
}

/* A copy of the products, in which those that no output needs are empty. */
static sb_product *needed_products(const flat_graph *flat, const uint32_t *outputs, uint32_t count)
{
    sb_product *products = g_new0(sb_product, flat->products->len + 1);
    g_autofree bool *needed = g_new0(bool, sb_builder_count(flat->builder) + 1);
    for (uint32_t row = 0; row < count; row++)
        needed[outputs[row]] = true;
    for (uint32_t id = sb_builder_count(flat->builder); id-- > 0;) {
        const sb_node node = sb_builder_node(flat->builder, id);
        const int64_t at = product_at(flat, node);
        for (unsigned k = 0; needed[id] && k < sb_op_arity(node.op); k++)
            needed[sb_node_operand(&node, k)] = true;
        if (!needed[id] || at < 0)
            continue;
        products[at] = *(const sb_product *)flat->products->pdata[at];
        for (uint32_t k = 0; k < products[at].count; k++)
            needed[products[at].factors[k]] = true;
    }
    return products;
}

/* Takes the constants out of a product that has several. */
static sb_product set_constants_aside(const flat_graph *flat, sb_product *product)
{
    sb_product rest = *product;
    const sb_product constants = take_constants(flat, &rest);
    if (constants.count < 2)
        return (sb_product){0};
    *product = rest;
    return constants;
}

typedef struct grouping {
    sb_builder *builder;
    const GArray *pairs;
    uint32_t flat_count;
    uint32_t *moved; /* The new node for each flat one. */
} grouping;

/* Pairs nest no deeper than a product has factors. NOLINTNEXTLINE(misc-no-recursion) */
static uint32_t build_factor(const grouping *g, uint32_t name)
{
    if (name < g->flat_count)
        return g->moved[name];
    const sb_pair pair = g_array_index(g->pairs, sb_pair, name - g->flat_count);
    const uint32_t first = build_factor(g, pair.first);
    return sb_build_binary(g->builder, SB_OP_MUL, first, build_factor(g, pair.second));
}

/* The constants go first, so that they become one. Those set aside go last, after the product that
 * others may share. */
static uint32_t build_product(const grouping *g, const sb_product *product, const sb_product *aside)
{
    uint32_t node = sb_build_number(g->builder, 1), scale = node;
    for (int constants = 1; constants >= 0; constants--)
        for (uint32_t k = 0; k < product->count; k++) {
            const uint32_t factor = build_factor(g, product->factors[k]);
            if ((sb_builder_node(g->builder, factor).op == SB_OP_CONST) == constants)
                node = sb_build_binary(g->builder, SB_OP_MUL, node, factor);
        }
    for (uint32_t k = 0; k < aside->count; k++)
        scale = sb_build_binary(g->builder, SB_OP_MUL, scale, g->moved[aside->factors[k]]);
    return sb_build_binary(g->builder, SB_OP_MUL, scale, node);
}

static sb_graph *group(const flat_graph *flat, uint32_t *outputs, uint32_t output_count)
{
    const uint32_t flat_count = sb_builder_count(flat->builder);
    g_autofree sb_product *products = needed_products(flat, outputs, output_count);
    g_autofree sb_product *aside = g_new0(sb_product, flat->products->len + 1);
    for (uint32_t at = 0; flat->gather_constants && at < flat->products->len; at++)
        aside[at] = set_constants_aside(flat, &products[at]);
    g_autoptr(GArray) pairs = sb_pair_factors(products, flat->products->len, flat_count);
    g_autoptr(sb_builder) builder = sb_builder_new();
    g_autofree uint32_t *moved = g_new0(uint32_t, flat_count + 1);
    const grouping g = {builder, pairs, flat_count, moved};
    for (uint32_t id = 0; id < flat_count; id++) {
        const sb_node node = sb_builder_node(flat->builder, id);
        const int64_t at = product_at(flat, node);
        moved[id] = at >= 0 ? build_product(&g, &products[at], &aside[at])
                            : sb_build_node(builder, sb_node_renumbered(node, moved));
    }
    for (uint32_t row = 0; row < output_count; row++)
        outputs[row] = moved[outputs[row]];
    sb_graph *graph = NULL;
    sb_error ignored;
    (void)sb_builder_finish(builder, flat->input_count, outputs, output_count, &graph, &ignored);
    return graph;
}

sb_graph *sb_regroup_products(const sb_graph *graph, bool gather_constants)
{
    if (graph->node_count > MOST_NODES)
        return NULL;
    g_autoptr(sb_builder) builder = sb_builder_new();
    g_autoptr(GPtrArray) products = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) stand_ins = g_hash_table_new(hash_product, same_product);
    const flat_graph flat = {builder, graph->input_count, gather_constants, products, stand_ins};
    g_autofree bool *in_value = mark_value(graph);
    g_autofree term *terms = g_new0(term, graph->node_count);
    g_autofree uint32_t *outputs = g_new(uint32_t, graph->output_count);
    for (uint32_t id = 0; id < graph->node_count; id++)
        terms[id] = flatten(&flat, graph->nodes[id], terms, in_value[id]);
    for (uint32_t row = 0; row < graph->output_count; row++)
        outputs[row] = node_of(&flat, &terms[graph->outputs[row]]);
    sb_error ignored;
    if (sb_builder_check(builder, &ignored) != SB_OK)
        return NULL;
    return group(&flat, outputs, graph->output_count);
}
