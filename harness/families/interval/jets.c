#include "families/interval/jets.h"

enum { BITS = 256 };

/* For w = g(u, v), each node has: w; the partials of g; and w's derivatives by i, j and both. */
enum { VALUE, G_U, G_V, G_UU, G_UV, G_VV, BY_I, BY_J, BY_BOTH, FIELDS };

struct sb_jets {
    const sb_graph *graph;
    sb_set *sets;
    sb_set *spare; /* Two. */
};

sb_jets *sb_jets_new(const sb_graph *graph)
{
    sb_jets *jets = g_new(sb_jets, 1);
    *jets = (sb_jets){graph, sb_sets_new((size_t)graph->node_count * FIELDS, BITS),
                      sb_sets_new(2, BITS)};
    return jets;
}

void sb_jets_free(sb_jets *jets)
{
    if (!jets)
        return;
    sb_sets_free(jets->sets, (size_t)jets->graph->node_count * FIELDS);
    sb_sets_free(jets->spare, 2);
    g_free(jets);
}

static sb_set *fields_of(const sb_jets *jets, uint32_t id)
{
    return jets->sets + (size_t)id * FIELDS;
}

/* The two operands that a node's derivative depends on. */
static void find_operands(const sb_jets *jets, const sb_node *node, sb_set **u, sb_set **v)
{
    const bool where = node->op == SB_OP_WHERE;
    *u = fields_of(jets, where ? node->b : node->a);
    *v = fields_of(jets, where ? node->c : sb_op_arity(node->op) == 2 ? node->b : node->a);
}

static void falling_power(sb_set *result, const sb_set *u, double n, int order)
{
    const double coefficient = order == 1 ? n : n - 1;
    if (n == 0 || coefficient == 0)
        return;
    sb_set_apply(result, &(sb_node){SB_OP_POWN, .value = n - order}, u, u, u);
    mpfi_mul_d(result->range, result->range, n);
    if (order == 2)
        mpfi_mul_d(result->range, result->range, coefficient);
}

static void unary_partials(sb_set *g, const sb_node *node, const sb_set *operand)
{
    mpfi_srcptr u = operand->range, w = g[VALUE].range;
    mpfi_ptr first = g[G_U].range, second = g[G_UU].range;
    switch (node->op) {
    case SB_OP_NEG:
    case SB_OP_ABS:
        mpfi_set_si(first, node->op == SB_OP_ABS && mpfi_is_strictly_pos(u) ? 1 : -1);
        break;
    case SB_OP_SQR:
    case SB_OP_POWN:
        for (int order = 1; order <= 2; order++)
            falling_power(&g[order == 1 ? G_U : G_UU], operand,
                          node->op == SB_OP_SQR ? 2 : node->value, order);
        break;
    case SB_OP_SQRT: /* w / 2u and -w / 4u^2 */
        mpfi_div(first, w, u);
        mpfi_div_si(first, first, 2);
        mpfi_div(second, first, u);
        mpfi_div_si(second, second, -2);
        break;
    case SB_OP_EXP:
    case SB_OP_EXPM1:
        mpfi_add_si(first, w, node->op == SB_OP_EXPM1);
        mpfi_set(second, first);
        break;
    case SB_OP_LOG:
        mpfi_inv(first, u);
        mpfi_div(second, first, u);
        mpfi_neg(second, second);
        break;
    case SB_OP_SIN:
    case SB_OP_COS:
        (node->op == SB_OP_SIN ? mpfi_cos : mpfi_sin)(first, u);
        mpfi_mul_si(first, first, node->op == SB_OP_SIN ? 1 : -1);
        mpfi_neg(second, w);
        break;
    case SB_OP_TAN:
    case SB_OP_TANH: /* 1 / cos^2 and 1 / cosh^2 */
        (node->op == SB_OP_TAN ? mpfi_cos : mpfi_cosh)(first, u);
        mpfi_sqr(first, first);
        mpfi_inv(first, first);
        mpfi_mul(second, first, w);
        mpfi_mul_si(second, second, node->op == SB_OP_TAN ? 2 : -2);
        break;
    case SB_OP_ATAN:
        mpfi_sqr(first, u);
        mpfi_add_si(first, first, 1);
        mpfi_inv(first, first);
        mpfi_sqr(second, first);
        mpfi_mul(second, second, u);
        mpfi_mul_si(second, second, -2);
        break;
    default:
        break;
    }
}

static void power_partials(sb_set *g, mpfi_srcptr u, mpfi_srcptr v, mpfi_ptr log_u)
{
    mpfi_srcptr w = g[VALUE].range;
    mpfi_log(log_u, u);
    mpfi_mul(g[G_U].range, w, v);
    mpfi_div(g[G_U].range, g[G_U].range, u);
    mpfi_mul(g[G_V].range, w, log_u);
    mpfi_sub_si(g[G_UU].range, v, 1);
    mpfi_mul(g[G_UU].range, g[G_UU].range, g[G_U].range);
    mpfi_div(g[G_UU].range, g[G_UU].range, u);
    mpfi_mul(g[G_UV].range, g[G_V].range, v);
    mpfi_add(g[G_UV].range, g[G_UV].range, w);
    mpfi_div(g[G_UV].range, g[G_UV].range, u);
    mpfi_mul(g[G_VV].range, g[G_V].range, log_u);
}

static void angle_partials(sb_set *g, mpfi_srcptr u, mpfi_srcptr v, mpfi_ptr t)
{
    mpfi_sqr(t, u);
    mpfi_sqr(g[G_U].range, v);
    mpfi_add(t, t, g[G_U].range);
    mpfi_div(g[G_U].range, v, t);
    mpfi_div(g[G_V].range, u, t);
    mpfi_neg(g[G_V].range, g[G_V].range);
    mpfi_mul(t, g[G_U].range, g[G_V].range);
    mpfi_mul_si(g[G_UU].range, t, 2);
    mpfi_mul_si(g[G_VV].range, t, -2);
    mpfi_sqr(t, g[G_U].range);
    mpfi_sqr(g[G_UV].range, g[G_V].range);
    mpfi_sub(g[G_UV].range, g[G_UV].range, t);
}

static void find_partials(const sb_jets *jets, const sb_node *node, sb_set *g)
{
    sb_set *first = NULL, *second = NULL;
    find_operands(jets, node, &first, &second);
    mpfi_srcptr u = first->range, v = second->range;
    const bool less = mpfr_less_p(&u->right, &v->left);
    switch (node->op) {
    case SB_OP_ADD:
    case SB_OP_SUB:
        mpfi_set_si(g[G_U].range, 1);
        mpfi_set_si(g[G_V].range, node->op == SB_OP_ADD ? 1 : -1);
        break;
    case SB_OP_MUL:
        mpfi_set(g[G_U].range, v);
        mpfi_set(g[G_V].range, u);
        mpfi_set_si(g[G_UV].range, 1);
        break;
    case SB_OP_DIV:
        mpfi_inv(g[G_U].range, v);
        mpfi_sqr(g[G_UV].range, g[G_U].range);
        mpfi_neg(g[G_UV].range, g[G_UV].range);
        mpfi_mul(g[G_V].range, g[G_UV].range, u);
        mpfi_div(g[G_VV].range, g[G_V].range, v);
        mpfi_mul_si(g[G_VV].range, g[G_VV].range, -2);
        break;
    case SB_OP_POW:
        power_partials(g, u, v, jets->spare->range);
        break;
    case SB_OP_ATAN2:
        angle_partials(g, u, v, jets->spare->range);
        break;
    case SB_OP_MIN:
    case SB_OP_MAX:
        mpfi_set_si(g[less == (node->op == SB_OP_MIN) ? G_U : G_V].range, 1);
        break;
    case SB_OP_WHERE:
        mpfi_set_si(g[mpfi_is_zero(fields_of(jets, node->a)->range) ? G_V : G_U].range, 1);
        break;
    default:
        unary_partials(g, node, first);
    }
}

const sb_set *sb_jets_move(sb_jets *jets, const double *point)
{
    for (uint32_t id = 0; id < jets->graph->node_count; id++) {
        const sb_node *node = &jets->graph->nodes[id];
        sb_set *g = fields_of(jets, id);
        for (int field = G_U; field <= G_VV; field++)
            sb_set_assign(&g[field], 0, 0);
        if (node->op == SB_OP_INPUT)
            sb_set_assign(g, point[node->a], point[node->a]);
        else
            sb_set_apply(g, node, fields_of(jets, node->a), fields_of(jets, node->b),
                         fields_of(jets, node->c));
        if (g->smooth && sb_op_arity(node->op) > 0)
            find_partials(jets, node, g);
    }
    return fields_of(jets, jets->graph->outputs[0]);
}

/* sum += partial * x * y, where y may be NULL. */
static void add_term(const sb_jets *jets, sb_set *sum, const sb_set *partial, const sb_set *x,
                     const sb_set *y)
{
    if (mpfi_is_zero(partial->range) || mpfi_is_zero(x->range) || (y && mpfi_is_zero(y->range)))
        return;
    mpfi_ptr term = jets->spare[1].range;
    mpfi_mul(term, partial->range, x->range);
    if (y)
        mpfi_mul(term, term, y->range);
    mpfi_add(sum->range, sum->range, term);
}

void sb_jets_derive(sb_jets *jets, uint32_t i, uint32_t j, const sb_set *results[3])
{
    for (uint32_t id = 0; id < jets->graph->node_count; id++) {
        const sb_node *node = &jets->graph->nodes[id];
        sb_set *w = fields_of(jets, id);
        mpfi_set_si(w[BY_I].range, node->op == SB_OP_INPUT && node->a == i);
        mpfi_set_si(w[BY_J].range, node->op == SB_OP_INPUT && node->a == j);
        mpfi_set_si(w[BY_BOTH].range, 0);
        if (sb_op_arity(node->op) == 0)
            continue;
        sb_set *u = NULL, *v = NULL;
        find_operands(jets, node, &u, &v);
        for (int field = BY_I; field <= BY_BOTH; field++) {
            add_term(jets, &w[field], &w[G_U], &u[field], NULL);
            add_term(jets, &w[field], &w[G_V], &v[field], NULL);
        }
        add_term(jets, &w[BY_BOTH], &w[G_UU], &u[BY_I], &u[BY_J]);
        add_term(jets, &w[BY_BOTH], &w[G_UV], &u[BY_I], &v[BY_J]);
        add_term(jets, &w[BY_BOTH], &w[G_UV], &v[BY_I], &u[BY_J]);
        add_term(jets, &w[BY_BOTH], &w[G_VV], &v[BY_I], &v[BY_J]);
    }
    for (int k = 0; k < 3; k++)
        results[k] = fields_of(jets, jets->graph->outputs[0]) + BY_I + k;
}
