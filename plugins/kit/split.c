#include "kit/split.h"

/* Nodes, each held once: the two graphs have much in common. */
typedef struct pool {
    GArray *nodes;
    GHashTable *known;
} pool;

typedef struct splitter {
    pool early, late;
    GArray *kept;
    GHashTable *crossed; /* The late node that reads an early one. */
    uint32_t varying;    /* The number of inputs that vary: t and the states. */
} splitter;

static pool pool_new(void)
{
    return (pool){
        g_array_new(FALSE, FALSE, sizeof(sb_node)),
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL)};
}

static uint32_t add(pool *to, sb_node node)
{
    GBytes *key = g_bytes_new(&node, sizeof node);
    const uint32_t after = GPOINTER_TO_UINT(g_hash_table_lookup(to->known, key));
    if (after > 0) {
        g_bytes_unref(key);
        return after - 1;
    }
    g_array_append_val(to->nodes, node);
    g_hash_table_insert(to->known, key, GUINT_TO_POINTER(to->nodes->len));
    return to->nodes->len - 1;
}

static uint32_t add_number(pool *to, double value)
{
    return add(to, (sb_node){SB_OP_CONST, .value = value, .lo = value, .hi = value});
}

/* The late node that has the value of an early one. */
static uint32_t cross_value(splitter *s, uint32_t id)
{
    const sb_node node = g_array_index(s->early.nodes, sb_node, id);
    if (node.op == SB_OP_CONST)
        return add(&s->late, node);
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(s->crossed, GUINT_TO_POINTER(id)));
    if (number == 0) {
        number = s->varying + s->kept->len;
        g_array_append_val(s->kept, id);
        g_hash_table_insert(s->crossed, GUINT_TO_POINTER(id), GUINT_TO_POINTER(number));
    }
    return add(&s->late, (sb_node){SB_OP_INPUT, .a = number});
}

/* A comparison is no value, so its operands cross in its place. */
static uint32_t cross(splitter *s, uint32_t id)
{
    sb_node node = g_array_index(s->early.nodes, sb_node, id);
    if (node.op < SB_OP_LT || node.op > SB_OP_EQ)
        return cross_value(s, id);
    node.a = cross_value(s, node.a);
    node.b = cross_value(s, node.b);
    return add(&s->late, node);
}

static uint32_t reciprocal(pool *early, uint32_t id)
{
    const sb_node node = g_array_index(early->nodes, sb_node, id);
    if (node.op == SB_OP_CONST)
        return add_number(early, 1 / node.value);
    return add(early, (sb_node){SB_OP_DIV, .a = add_number(early, 1), .b = id});
}

typedef struct place {
    bool late;
    uint32_t id;
} place;

static place split_node(splitter *s, sb_node node, const place *places)
{
    if (node.op == SB_OP_INPUT && node.a < s->varying)
        return (place){true, add(&s->late, node)};
    if (node.op == SB_OP_INPUT)
        node.a -= s->varying;

    const unsigned arity = sb_op_arity(node.op);
    place from[3] = {{0}};
    bool late = false;
    for (unsigned k = 0; k < arity; k++) {
        from[k] = places[sb_node_operand(&node, k)];
        late |= from[k].late;
    }
    if (late && node.op == SB_OP_DIV && !from[1].late) {
        node.op = SB_OP_MUL;
        from[1].id = reciprocal(&s->early, from[1].id);
    }
    uint32_t *const operands[3] = {&node.a, &node.b, &node.c};
    for (unsigned k = 0; k < arity; k++)
        *operands[k] = late && !from[k].late ? cross(s, from[k].id) : from[k].id;
    return (place){late, add(late ? &s->late : &s->early, node)};
}

static void split_graph(splitter *s, const sb_graph *graph, uint32_t *outputs)
{
    g_autofree bool *needed = sb_graph_needed(graph);
    g_autofree place *places = g_new0(place, (size_t)graph->node_count + 1);
    for (uint32_t i = 0; i < graph->node_count; i++)
        if (needed[i])
            places[i] = split_node(s, graph->nodes[i], places);
    for (uint32_t i = 0; i < graph->output_count; i++) {
        outputs[i] = graph->outputs[i];
        if (outputs[i] != SB_ZERO_NODE) {
            const place at = places[outputs[i]];
            outputs[i] = at.late ? at.id : cross(s, at.id);
        }
    }
}

static sb_graph graph_of(const GArray *nodes, uint32_t input_count, const void *outputs,
                         uint32_t output_count)
{
    return (sb_graph){
        .struct_size = sizeof(sb_graph),
        .input_count = input_count,
        .node_count = nodes->len,
        .output_count = output_count,
        .nodes = (const void *)nodes->data,
        .outputs = outputs,
    };
}

sb_ode_split *sb_ode_split_new(const sb_graph *rhs, const sb_graph *jacobian)
{
    const uint32_t n = rhs->output_count, entries = jacobian ? jacobian->output_count : 0;
    splitter s = {pool_new(), pool_new(), g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                  g_hash_table_new(NULL, NULL), 1 + n};
    uint32_t *outputs = g_new(uint32_t, (size_t)n + entries);
    split_graph(&s, rhs, outputs);
    if (jacobian)
        split_graph(&s, jacobian, outputs + n);
    g_hash_table_unref(s.early.known);
    g_hash_table_unref(s.late.known);
    g_hash_table_unref(s.crossed);

    const uint32_t inputs = s.varying + s.kept->len;
    const sb_ode_split split = {
        graph_of(s.early.nodes, rhs->input_count - s.varying, s.kept->data, s.kept->len),
        graph_of(s.late.nodes, inputs, outputs, n),
        graph_of(s.late.nodes, inputs, outputs + n, entries),
        s.early.nodes,
        s.late.nodes,
        s.kept,
        outputs,
    };
    return g_memdup2(&split, sizeof split);
}

void sb_ode_split_free(sb_ode_split *split)
{
    if (!split)
        return;
    g_array_unref(split->early);
    g_array_unref(split->late);
    g_array_unref(split->kept);
    g_free(split->outputs);
    g_free(split);
}
