#include "solvers/nonlinear/eliminate.h"

#include "kit/codegen.h"

#define ZERO SB_ZERO_NODE
#define NONE UINT32_MAX

/* Beyond the n^2 that loops spend on storing the matrix, the operations worth writing out. */
enum { MOST_OPERATIONS = 2500 };

/* ---- Adding nodes ---- */

typedef struct builder {
    GArray *nodes;
    GHashTable *known; /* From the bytes of an added node to its number. */
} builder;

static const sb_node *node_at(const builder *b, uint32_t id)
{
    return &g_array_index(b->nodes, sb_node, id);
}

static uint32_t intern(builder *b, sb_node node)
{
    g_autoptr(GBytes) key = g_bytes_new(&node, sizeof node);
    gpointer id = NULL;
    if (g_hash_table_lookup_extended(b->known, key, NULL, &id))
        return GPOINTER_TO_UINT(id);
    g_hash_table_insert(b->known, g_steal_pointer(&key), GUINT_TO_POINTER(b->nodes->len));
    g_array_append_val(b->nodes, node);
    return b->nodes->len - 1;
}

static uint32_t number(builder *b, double value)
{
    return intern(b, (sb_node){SB_OP_CONST, .value = value, .lo = value, .hi = value});
}

static bool is_constant(const builder *b, uint32_t id)
{
    return node_at(b, id)->op == SB_OP_CONST;
}

static bool equals(const builder *b, uint32_t id, double value)
{
    return is_constant(b, id) && node_at(b, id)->value == value;
}

static uint32_t arithmetic(builder *b, sb_op op, uint32_t x, uint32_t y)
{
    if (!is_constant(b, x) || !is_constant(b, y))
        return intern(b, (sb_node){op, .a = x, .b = y});
    const double u = node_at(b, x)->value, v = node_at(b, y)->value;
    if (op == SB_OP_ADD || op == SB_OP_SUB)
        return number(b, op == SB_OP_ADD ? u + v : u - v);
    return number(b, op == SB_OP_MUL ? u * v : u / v);
}

static uint32_t times(builder *b, uint32_t x, uint32_t y)
{
    if (x == ZERO || y == ZERO || equals(b, x, 0) || equals(b, y, 0))
        return ZERO;
    if (equals(b, x, 1) || equals(b, y, 1))
        return equals(b, x, 1) ? y : x;
    return arithmetic(b, SB_OP_MUL, MIN(x, y), MAX(x, y));
}

static uint32_t plus(builder *b, uint32_t x, uint32_t y)
{
    if (x == ZERO || y == ZERO)
        return x == ZERO ? y : x;
    return arithmetic(b, SB_OP_ADD, x, y);
}

/* from - x y */
static uint32_t less_product(builder *b, uint32_t from, uint32_t x, uint32_t y)
{
    const uint32_t product = times(b, x, y);
    if (product == ZERO)
        return from;
    if (from == ZERO)
        return times(b, number(b, -1), product);
    return arithmetic(b, SB_OP_SUB, from, product);
}

/* ---- Choosing the pivots ---- */

/* The augmented matrix [J f], whose entries are nodes. Row k has its pivot in column k. */
typedef struct matrix {
    uint32_t n;
    uint32_t *entries;
    bool *eliminated;
    uint32_t *order; /* The pivots, as they were taken. */
    uint32_t growth;
    GArray *finished; /* The entries of each pivot's row, and the growth so far. */
    bool triangular;  /* So far, no pivot has updated an entry. */
} matrix;

static uint32_t *entry(const matrix *m, uint32_t row, uint32_t column)
{
    return &m->entries[(size_t)row * (m->n + 1) + column];
}

/* Finds a column for a row, moving other rows along an augmenting path (Duff, 1981). */
static bool match_row(const uint32_t *j, uint32_t n, uint32_t row, uint32_t *row_of, bool *seen)
{
    for (uint32_t column = 0; column < n; column++) {
        if (j[row * n + column] == ZERO || seen[column])
            continue;
        seen[column] = true;
        if (row_of[column] == NONE || match_row(j, n, row_of[column], row_of, seen)) {
            row_of[column] = row;
            return true;
        }
    }
    return false;
}

/* Orders the equations so that no diagonal entry is absent. The author's order comes first, as
 * equation k is most often the one that governs unknown k. */
static bool place_rows(matrix *m, const sb_graph *jacobian)
{
    const uint32_t n = m->n, *j = jacobian->outputs + n;
    g_autofree uint32_t *row_of = g_new(uint32_t, n);
    g_autofree bool *seen = g_new(bool, n);
    for (uint32_t k = 0; k < n; k++)
        row_of[k] = j[k * n + k] == ZERO ? NONE : k;
    for (uint32_t k = 0; k < n; k++) {
        memset(seen, 0, n * sizeof *seen);
        if (j[k * n + k] == ZERO && !match_row(j, n, k, row_of, seen))
            return false;
    }
    for (uint32_t k = 0; k < n; k++) {
        memcpy(entry(m, k, 0), j + (size_t)row_of[k] * n, n * sizeof *j);
        *entry(m, k, n) = jacobian->outputs[row_of[k]];
    }
    return true;
}

/* The entries that pivot k would update (Markowitz, 1957). A triangular matrix always has a pivot
 * that costs nothing, and a banded one keeps its band. */
static uint32_t pivot_cost(const matrix *m, uint32_t k)
{
    uint32_t in_row = 0, in_column = 0;
    for (uint32_t i = 0; i < m->n; i++) {
        if (i == k || m->eliminated[i])
            continue;
        in_row += *entry(m, k, i) != ZERO;
        in_column += *entry(m, i, k) != ZERO;
    }
    return in_row * in_column;
}

static uint32_t cheapest_pivot(const matrix *m)
{
    uint32_t best = NONE, least = NONE;
    for (uint32_t k = 0; k < m->n && least > 0; k++) {
        const uint32_t cost = m->eliminated[k] ? NONE : pivot_cost(m, k);
        if (cost < least) {
            best = k;
            least = cost;
        }
    }
    return best;
}

/* ---- Eliminating ---- */

static bool remains(const matrix *m, uint32_t column)
{
    return column == m->n || !m->eliminated[column];
}

/* Divides row k by its pivot, and clears the pivot's column in the rows that remain. */
static void eliminate_pivot(builder *b, matrix *m, uint32_t k)
{
    const bool updates = pivot_cost(m, k) > 0;
    const uint32_t reciprocal = arithmetic(b, SB_OP_DIV, number(b, 1), *entry(m, k, k));
    m->eliminated[k] = true;
    *entry(m, k, k) = ZERO;
    for (uint32_t j = 0; j <= m->n; j++) {
        const uint32_t ratio = *entry(m, k, j) = times(b, *entry(m, k, j), reciprocal);
        if (updates && j < m->n)
            m->growth = plus(b, m->growth, times(b, ratio, ratio));
        if (updates && ratio != ZERO)
            g_array_append_val(m->finished, ratio);
    }
    if (updates)
        g_array_append_val(m->finished, m->growth);
    for (uint32_t i = 0; i < m->n; i++) {
        if (!remains(m, i) || *entry(m, i, k) == ZERO)
            continue;
        for (uint32_t j = 0; j <= m->n; j++)
            *entry(m, i, j) = less_product(b, *entry(m, i, j), *entry(m, i, k), *entry(m, k, j));
        *entry(m, i, k) = ZERO;
    }
}

/* Cramer's rule is as accurate as pivoting on two unknowns, and waits for one division only. */
static void eliminate_pair(builder *b, matrix *m, uint32_t p, uint32_t q)
{
    const uint32_t pp = *entry(m, p, p), pq = *entry(m, p, q), pf = *entry(m, p, m->n);
    const uint32_t qp = *entry(m, q, p), qq = *entry(m, q, q), qf = *entry(m, q, m->n);
    const uint32_t determinant = less_product(b, times(b, pp, qq), pq, qp);
    const uint32_t reciprocal =
        arithmetic(b, SB_OP_DIV, number(b, 1), determinant == ZERO ? number(b, 0) : determinant);
    *entry(m, p, m->n) = times(b, less_product(b, times(b, pf, qq), pq, qf), reciprocal);
    *entry(m, q, m->n) = times(b, less_product(b, times(b, pp, qf), pf, qp), reciprocal);
    *entry(m, p, p) = *entry(m, p, q) = *entry(m, q, p) = *entry(m, q, q) = ZERO;
    /* This is 1, unless the determinant has overflowed and made the correction 0. */
    m->growth = plus(b, m->growth, times(b, determinant, reciprocal));
}

static bool eliminate_all(builder *b, matrix *m)
{
    const size_t most_nodes = b->nodes->len + (size_t)m->n * m->n + MOST_OPERATIONS;
    for (uint32_t taken = 0; taken < m->n; taken++) {
        const uint32_t k = m->order[taken] = cheapest_pivot(m);
        m->triangular = m->triangular && pivot_cost(m, k) == 0;
        if (taken + 2 == m->n && pivot_cost(m, k) > 0) {
            m->eliminated[k] = true;
            m->order[taken + 1] = cheapest_pivot(m);
            eliminate_pair(b, m, k, m->order[taken + 1]);
            return true;
        }
        if (equals(b, *entry(m, k, k), 0) || b->nodes->len > most_nodes)
            return false;
        eliminate_pivot(b, m, k);
    }
    return true;
}

/* Each row takes the unknown that was found last at the end, which keeps the chain short. */
static void substitute(builder *b, const matrix *m, uint32_t *solution)
{
    for (uint32_t taken = m->n; taken-- > 0;) {
        const uint32_t k = m->order[taken];
        solution[k] = *entry(m, k, m->n);
        for (uint32_t later = m->n - 1; later > taken; later--) {
            const uint32_t j = m->order[later];
            solution[k] = less_product(b, solution[k], *entry(m, k, j), solution[j]);
        }
    }
}

/* ---- Sweeping a triangular system ---- */

/* Replaces each of the graph's outputs by a node that computes it from the unknowns `x`. */
static void evaluate_at(builder *b, const sb_graph *graph, const uint32_t *x, uint32_t n,
                        uint32_t *outputs)
{
    g_autofree bool *needed = sb_graph_needed(graph);
    g_autofree uint32_t *copies = g_new0(uint32_t, graph->node_count);
    for (uint32_t id = 0; id < graph->node_count; id++) {
        sb_node node = graph->nodes[id];
        const unsigned arity = sb_op_arity(node.op);
        const bool moved = node.op == SB_OP_INPUT && node.a < n && x[node.a] != NONE;
        copies[id] = moved ? x[node.a] : id;
        if (!needed[id] || arity == 0)
            continue;
        node.a = copies[node.a];
        node.b = arity > 1 ? copies[node.b] : 0;
        node.c = arity > 2 ? copies[node.c] : 0;
        copies[id] = intern(b, node);
    }
    for (uint32_t i = 0; i < graph->output_count; i++)
        outputs[i] = copies[graph->outputs[i]];
}

/* The place in J of an entry that is the only one of its row whose unknown has not moved. */
static size_t next_lone_entry(const uint32_t *j, const uint32_t *x, size_t n)
{
    size_t lone = 0;
    for (size_t row = 0, open = 0; row < n && open != 1; row++) {
        open = 0;
        for (size_t k = 0; k < n; k++)
            if (j[row * n + k] != ZERO && x[k] == NONE) {
                lone = row * n + k;
                open++;
            }
    }
    return lone;
}

/* A step of Newton's method in one unknown after another (Ortega and Rheinboldt, 1970, section
 * 7.4). An error is then not passed down the chain, which takes Newton's method n steps to undo. */
static bool sweep(builder *b, const sb_graph *jacobian, uint32_t n, uint32_t *correction)
{
    const size_t most_nodes = b->nodes->len + jacobian->node_count + MOST_OPERATIONS;
    g_autofree uint32_t *x = g_new(uint32_t, n);
    memset(x, 0xff, n * sizeof *x);
    for (uint32_t done = 0; done < n && b->nodes->len <= most_nodes; done++) {
        const size_t at = next_lone_entry(jacobian->outputs + n, x, n);
        const uint32_t k = (uint32_t)(at % n);
        const uint32_t wanted[] = {jacobian->outputs[at / n], jacobian->outputs[n + at]};
        sb_graph equation = *jacobian;
        equation.outputs = wanted;
        equation.output_count = SB_COUNT(wanted);
        uint32_t found[SB_COUNT(wanted)] = {0};
        evaluate_at(b, &equation, x, n, found);
        correction[k] = times(b, found[0], arithmetic(b, SB_OP_DIV, number(b, 1), found[1]));
        const uint32_t before = intern(b, (sb_node){SB_OP_INPUT, .a = k});
        x[k] = less_product(b, before, number(b, 1), correction[k]);
    }
    return b->nodes->len <= most_nodes;
}

static sb_elimination *finish(builder *b, const matrix *m, const sb_graph *jacobian, bool may_sweep)
{
    const uint32_t output_count = 2 * m->n + 1;
    const uint32_t leading = m->finished->len;
    uint32_t *all = g_array_steal(g_array_set_size(m->finished, leading + output_count), NULL);
    uint32_t *outputs = all + leading;
    memcpy(outputs, jacobian->outputs, m->n * sizeof *outputs);
    if (!may_sweep || !m->triangular || !sweep(b, jacobian, m->n, outputs + m->n))
        substitute(b, m, outputs + m->n);
    outputs[output_count - 1] = m->growth;

    sb_elimination *elimination = g_new(sb_elimination, 1);
    elimination->graph = (sb_graph){.struct_size = sizeof(sb_graph),
                                    .input_count = jacobian->input_count,
                                    .node_count = b->nodes->len,
                                    .output_count = output_count,
                                    .name = "eliminate",
                                    .outputs = outputs};
    elimination->graph.nodes = g_array_steal(b->nodes, NULL);
    elimination->by_rows = elimination->graph;
    elimination->by_rows.outputs = all;
    elimination->by_rows.output_count += leading;
    elimination->triangular = m->triangular;
    return elimination;
}

sb_elimination *sb_elimination_new(const sb_graph *jacobian, uint32_t n, bool may_sweep)
{
    g_autoptr(GArray) nodes = g_array_new(FALSE, FALSE, sizeof(sb_node));
    g_autoptr(GHashTable) known =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    g_autofree uint32_t *entries = g_new(uint32_t, (size_t)n * (n + 1));
    g_autofree uint32_t *order = g_new(uint32_t, n);
    g_autofree bool *eliminated = g_new0(bool, n);
    builder b = {g_array_append_vals(nodes, jacobian->nodes, jacobian->node_count), known};
    g_autoptr(GArray) finished = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    matrix m = {n, entries, eliminated, order, ZERO, finished, true};
    return place_rows(&m, jacobian) && eliminate_all(&b, &m) ? finish(&b, &m, jacobian, may_sweep)
                                                             : NULL;
}

void sb_elimination_free(sb_elimination *elimination)
{
    if (!elimination)
        return;
    g_free((void *)elimination->graph.nodes);
    g_free((void *)elimination->by_rows.outputs);
    g_free(elimination);
}
