#include "solvers/nonlinear/rows.h"

#include "kit/codegen.h"

#include <math.h>

#define NONE UINT32_MAX

/* A form gets a loop if it has at least this share of the rows. The rest are computed as values. */
enum { MOST_FORMS = 32 };

typedef enum role { OWN, CONSTANT, VALUE } role;

typedef struct fact {
    uint32_t users;     /* Rows, counted only until it is shared. */
    uint32_t visit;     /* The last walk that met it, from 1. */
    uint32_t copy;      /* Its number in that walk's form. */
    uint32_t signature; /* A hash of its formula, down to the operands. */
    uint32_t place;     /* Among the values, from 1. */
    role role;
} fact;

typedef struct finder {
    uint32_t input_count, row_count, width;
    GArray *nodes;
    uint32_t *outputs; /* Row by row. */
    fact *facts;
    uint32_t visit;
    GArray *stack, *shared;
} finder;

/* The rows of one form, before it is known to deserve a loop. */
typedef struct group {
    GArray *nodes, *outputs; /* Of the form. */
    GArray *rows;
    GArray *operands; /* For each row in turn, the nodes that it reads. */
} group;

static GArray *new_numbers(void)
{
    return g_array_new(FALSE, FALSE, sizeof(uint32_t));
}

static sb_node *node_at(const GArray *nodes, uint32_t id)
{
    return &g_array_index(nodes, sb_node, id);
}

static uint32_t append_node(GArray *nodes, sb_node node)
{
    g_array_append_val(nodes, node);
    return nodes->len - 1;
}

static uint32_t append_constant(GArray *nodes, double value)
{
    return append_node(nodes, (sb_node){SB_OP_CONST, .value = value, .lo = value, .hi = value});
}

/* ---- The graph, row by row ---- */

static uint32_t append_reciprocal(GArray *nodes, uint32_t id)
{
    if (node_at(nodes, id)->op == SB_OP_CONST)
        return append_constant(nodes, 1 / node_at(nodes, id)->value);
    return append_node(nodes, (sb_node){SB_OP_DIV, .a = append_constant(nodes, 1), .b = id});
}

/* A quotient becomes a product with a reciprocal, which its derivatives need anyway, and which is
 * often the same in every row. */
static void import_graph(finder *f, const sb_graph *jacobian)
{
    g_autofree uint32_t *copies = g_new0(uint32_t, (size_t)jacobian->node_count + 1);
    g_autofree uint32_t *reciprocals = g_new0(uint32_t, (size_t)jacobian->node_count + 1);
    const uint32_t zero = append_constant(f->nodes, 0);
    for (uint32_t id = 0; id < jacobian->node_count; id++) {
        sb_node node = jacobian->nodes[id];
        const uint32_t divisor = node.b;
        uint32_t *operands[] = {&node.a, &node.b, &node.c};
        for (unsigned k = 0; k < SB_COUNT(operands) && k < sb_op_arity(node.op); k++)
            *operands[k] = copies[*operands[k]];
        if (node.op == SB_OP_DIV) {
            if (reciprocals[divisor] == zero)
                reciprocals[divisor] = append_reciprocal(f->nodes, node.b);
            node = (sb_node){SB_OP_MUL, .a = node.a, .b = reciprocals[divisor]};
        }
        const bool times_one = node.op == SB_OP_MUL &&
                               node_at(f->nodes, node.a)->op == SB_OP_CONST &&
                               node_at(f->nodes, node.a)->value == 1;
        copies[id] = times_one ? node.b : append_node(f->nodes, node);
    }
    const size_t n = f->width - 1;
    for (size_t row = 0; row < f->row_count; row++)
        for (size_t k = 0; k <= n; k++) {
            const uint32_t id = jacobian->outputs[k < n ? f->row_count + row * n + k : row];
            f->outputs[row * f->width + k] = id == SB_ZERO_NODE ? zero : copies[id];
        }
}

static uint32_t top_of(const GArray *stack)
{
    return g_array_index(stack, uint32_t, stack->len - 1);
}

static void count_users(finder *f, uint32_t row, uint32_t enough)
{
    f->visit++;
    g_array_append_vals(f->stack, f->outputs + (size_t)row * f->width, f->width);
    while (f->stack->len > 0) {
        const uint32_t id = top_of(f->stack);
        g_array_set_size(f->stack, f->stack->len - 1);
        fact *known = &f->facts[id];
        if (known->visit == f->visit || known->users == enough)
            continue;
        known->visit = f->visit;
        known->users++;
        for (unsigned k = 0; k < sb_op_arity(node_at(f->nodes, id)->op); k++) {
            const uint32_t operand = sb_node_operand(node_at(f->nodes, id), k);
            g_array_append_val(f->stack, operand);
        }
    }
}

/* The builder ordered the operands of a sum or a product by age, which differs between rows. */
static void sign_node(const finder *f, sb_node *node, fact *known)
{
    const bool commutes = node->op == SB_OP_ADD || node->op == SB_OP_MUL;
    if (commutes && f->facts[node->a].signature > f->facts[node->b].signature)
        *node = (sb_node){node->op, .a = node->b, .b = node->a};
    known->signature = node->op;
    for (unsigned k = 0; k < sb_op_arity(node->op); k++)
        known->signature =
            (known->signature ^ f->facts[sb_node_operand(node, k)].signature) * 0x9e3779b1U + k;
}

/* What only a few rows have in common, as repeated readings do, is computed again in each. That
 * keeps the values few. A comparison is no number, and is never a value. */
static void assign_roles(finder *f)
{
    const uint32_t enough = MAX(2, (uint32_t)(sqrt(f->row_count) / 2));
    for (uint32_t row = 0; row < f->row_count; row++)
        count_users(f, row, enough);
    for (uint32_t id = 0; id < f->nodes->len; id++) {
        sb_node *node = node_at(f->nodes, id);
        fact *known = &f->facts[id];
        const bool compares = node->op >= SB_OP_LT && node->op <= SB_OP_EQ;
        if (node->op == SB_OP_CONST)
            known->role = CONSTANT;
        else if (node->op == SB_OP_INPUT || (known->users == enough && !compares))
            known->role = VALUE;
        known->signature = known->role;
        if (known->role == OWN)
            sign_node(f, node, known);
    }
}

/* ---- Grouping rows by form ---- */

static group *group_new(void)
{
    group *g = g_new(group, 1);
    *g = (group){g_array_new(FALSE, FALSE, sizeof(sb_node)), new_numbers(), new_numbers(),
                 new_numbers()};
    return g;
}

static void group_free(void *memory)
{
    group *g = memory;
    g_array_unref(g->nodes);
    g_array_unref(g->outputs);
    g_array_unref(g->rows);
    g_array_unref(g->operands);
    g_free(g);
}

/* Each mention of a constant or a value is an operand of its own, since two that are equal in one
 * row may differ in the next. The input's `b` tells which it is. */
static uint32_t mention(const finder *f, group *g, uint32_t id, role how)
{
    if (how == OWN)
        return f->facts[id].copy;
    g_array_append_val(g->operands, id);
    return append_node(g->nodes, (sb_node){SB_OP_INPUT, .a = g->operands->len - 1, .b = how});
}

static bool is_pending(const finder *f, uint32_t id)
{
    return f->facts[id].role == OWN && f->facts[id].visit != f->visit;
}

static void copy_formula(finder *f, group *g, uint32_t root)
{
    if (is_pending(f, root))
        g_array_append_val(f->stack, root);
    while (f->stack->len > 0) {
        const uint32_t id = top_of(f->stack);
        const sb_node *node = node_at(f->nodes, id);
        uint32_t pending = NONE, operands[3] = {0};
        for (unsigned k = sb_op_arity(node->op); k-- > 0;)
            if (is_pending(f, sb_node_operand(node, k)))
                pending = sb_node_operand(node, k);
        if (pending != NONE) {
            g_array_append_val(f->stack, pending);
            continue;
        }
        for (unsigned k = 0; k < SB_COUNT(operands) && k < sb_op_arity(node->op); k++) {
            const uint32_t operand = sb_node_operand(node, k);
            operands[k] = mention(f, g, operand, f->facts[operand].role);
        }
        f->facts[id].visit = f->visit;
        f->facts[id].copy = append_node(g->nodes, (sb_node){node->op, operands[0], operands[1],
                                                            operands[2], .value = node->value});
        g_array_set_size(f->stack, f->stack->len - 1);
    }
}

/* A group of one row. With `ready_made`, its form only copies values. */
static group *describe_row(finder *f, uint32_t row, bool ready_made)
{
    group *g = group_new();
    g_array_append_val(g->rows, row);
    f->visit++;
    for (size_t k = 0; k < f->width; k++) {
        const uint32_t id = f->outputs[(size_t)row * f->width + k];
        if (!ready_made)
            copy_formula(f, g, id);
        const uint32_t output = mention(f, g, id, ready_made ? VALUE : f->facts[id].role);
        g_array_append_val(g->outputs, output);
    }
    return g;
}

static void add_row(finder *f, GPtrArray *groups, GHashTable *by_form, uint32_t row,
                    bool ready_made)
{
    group *one = describe_row(f, row, ready_made);
    GByteArray *bytes = g_byte_array_new();
    g_byte_array_append(bytes, (guint8 *)one->nodes->data, one->nodes->len * sizeof(sb_node));
    g_byte_array_append(bytes, (guint8 *)one->outputs->data, f->width * sizeof(uint32_t));
    g_autoptr(GBytes) form = g_byte_array_free_to_bytes(bytes);
    group *same = g_hash_table_lookup(by_form, form);
    if (!same) {
        g_hash_table_insert(by_form, g_steal_pointer(&form), one);
        g_ptr_array_add(groups, one);
        return;
    }
    g_array_append_val(same->rows, row);
    g_array_append_vals(same->operands, one->operands->data, one->operands->len);
    group_free(one);
}

static GPtrArray *group_rows(finder *f, const bool *ready_made)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func(group_free);
    g_autoptr(GHashTable) by_form =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    for (uint32_t row = 0; row < f->row_count; row++)
        add_row(f, groups, by_form, row, ready_made[row]);
    return groups;
}

static GPtrArray *choose_groups(finder *f)
{
    g_autofree bool *rare = g_new0(bool, f->row_count);
    g_autoptr(GPtrArray) all = group_rows(f, rare);
    for (guint i = 0; i < all->len; i++) {
        const GArray *rows = ((const group *)all->pdata[i])->rows;
        for (guint k = 0; k < rows->len; k++)
            rare[g_array_index(rows, uint32_t, k)] = rows->len * MOST_FORMS < f->row_count;
    }
    return group_rows(f, rare);
}

/* ---- The result ---- */

static uint32_t place_of(finder *f, uint32_t id)
{
    if (node_at(f->nodes, id)->op == SB_OP_INPUT)
        return node_at(f->nodes, id)->a;
    if (f->facts[id].place == 0) {
        g_array_append_val(f->shared, id);
        f->facts[id].place = f->input_count + f->shared->len;
    }
    return f->facts[id].place - 1;
}

/* Takes the contents of both arrays. */
static sb_graph steal_graph(GArray *nodes, GArray *outputs, uint32_t input_count)
{
    sb_graph graph = {.struct_size = sizeof graph,
                      .input_count = input_count,
                      .node_count = nodes->len,
                      .output_count = outputs->len};
    graph.nodes = g_array_steal(nodes, NULL);
    graph.outputs = g_array_steal(outputs, NULL);
    return graph;
}

static void clear_graph(sb_graph *graph)
{
    g_free((void *)graph->nodes);
    g_free((void *)graph->outputs);
}

static sb_form *make_form(finder *f, group *g)
{
    const uint32_t operand_count = g->operands->len / g->rows->len;
    sb_form *form = g_new(sb_form, 1);
    *form = (sb_form){.row_count = g->rows->len, .operands = g_new0(sb_operand, operand_count)};
    for (guint id = 0; id < g->nodes->len; id++) {
        const sb_node *input = node_at(g->nodes, id);
        if (input->op != SB_OP_INPUT)
            continue;
        const sb_operand operand = {input->b == CONSTANT,
                                    g_array_new(FALSE, FALSE, sizeof(double))};
        for (size_t at = input->a; at < g->operands->len; at += operand_count) {
            const uint32_t read = g_array_index(g->operands, uint32_t, at);
            const double number =
                operand.constant ? node_at(f->nodes, read)->value : place_of(f, read);
            g_array_append_val(operand.numbers, number);
        }
        form->operands[input->a] = operand;
    }
    form->graph = steal_graph(g->nodes, g->outputs, operand_count);
    return form;
}

static void form_free(void *memory)
{
    sb_form *form = memory;
    for (uint32_t k = 0; k < form->graph.input_count; k++)
        g_array_unref(form->operands[k].numbers);
    g_free(form->operands);
    clear_graph(&form->graph);
    g_free(form);
}

sb_rows *sb_rows_new(const sb_graph *jacobian, uint32_t n)
{
    g_autoptr(GArray) nodes = g_array_new(FALSE, FALSE, sizeof(sb_node));
    g_autoptr(GArray) stack = new_numbers();
    g_autoptr(GArray) shared = new_numbers();
    g_autofree uint32_t *outputs = g_new0(uint32_t, jacobian->output_count);
    finder f = {.input_count = jacobian->input_count,
                .row_count = jacobian->output_count / (n + 1),
                .width = n + 1,
                .nodes = nodes,
                .outputs = outputs,
                .stack = stack,
                .shared = shared};
    import_graph(&f, jacobian);
    g_autofree fact *facts = g_new0(fact, nodes->len);
    f.facts = facts;
    assign_roles(&f);

    g_autoptr(GPtrArray) groups = choose_groups(&f);
    sb_rows *rows = g_new(sb_rows, 1);
    rows->forms = g_ptr_array_new_with_free_func(form_free);
    for (guint i = 0; i < groups->len; i++)
        g_ptr_array_add(rows->forms, make_form(&f, groups->pdata[i]));
    rows->shared = steal_graph(nodes, shared, f.input_count);
    return rows;
}

void sb_rows_free(sb_rows *rows)
{
    if (!rows)
        return;
    clear_graph(&rows->shared);
    g_ptr_array_unref(rows->forms);
    g_free(rows);
}
