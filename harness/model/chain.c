#include "model/chain.h"

static uint32_t negate(sb_builder *builder, uint32_t a)
{
    return a == SB_ZERO_NODE ? a : sb_build_unary(builder, SB_OP_NEG, a);
}

/* Signs are carried outward, where a sum absorbs them. That is exact, on intervals too. */
static bool strip_sign(const sb_builder *builder, uint32_t *id)
{
    sb_node node = sb_builder_node(builder, *id);
    if (node.op == SB_OP_NEG)
        *id = node.a;
    return node.op == SB_OP_NEG;
}

static uint32_t multiply(sb_builder *builder, uint32_t seed, uint32_t partial, bool guarded)
{
    if (sb_builder_equals(builder, seed, 0) || sb_builder_equals(builder, partial, 0))
        return SB_ZERO_NODE;
    bool negative = strip_sign(builder, &seed) != strip_sign(builder, &partial);
    bool gate = guarded && sb_builder_node(builder, partial).op != SB_OP_CONST;
    uint32_t product = sb_build_binary(builder, gate ? SB_OP_GATE : SB_OP_MUL, seed, partial);
    return negative ? negate(builder, product) : product;
}

uint32_t sb_chain_add(sb_builder *builder, uint32_t a, uint32_t b)
{
    if (a == SB_ZERO_NODE || b == SB_ZERO_NODE)
        return a == SB_ZERO_NODE ? b : a;
    bool minus_a = strip_sign(builder, &a);
    bool minus_b = strip_sign(builder, &b);
    uint32_t sum = 0;
    if (minus_a == minus_b)
        sum = sb_build_binary(builder, SB_OP_ADD, a, b);
    else
        sum = sb_build_binary(builder, SB_OP_SUB, minus_a ? b : a, minus_a ? a : b);
    if (sb_builder_equals(builder, sum, 0))
        return SB_ZERO_NODE;
    return minus_a && minus_b ? negate(builder, sum) : sum;
}

bool sb_chain_branch(sb_builder *builder, uint32_t id, sb_branch *branch)
{
    sb_node node = sb_builder_node(builder, id);
    if (node.op == SB_OP_WHERE)
        *branch = (sb_branch){node.a, node.b, node.c, node.value != 0};
    else if (node.op == SB_OP_MIN || node.op == SB_OP_MAX)
        /* Asking whether the result is the first operand would follow fmin past a NaN, but on
         * intervals it could never be decided. */
        *branch =
            (sb_branch){node.op == SB_OP_MIN ? sb_build_binary(builder, SB_OP_LE, node.a, node.b)
                                             : sb_build_binary(builder, SB_OP_LE, node.b, node.a),
                        node.a, node.b, true};
    else
        return false;
    return true;
}

uint32_t sb_chain_pick(sb_builder *builder, const sb_branch *branch, uint32_t then,
                       uint32_t otherwise)
{
    if (then == otherwise)
        return then;
    return sb_build_node(builder, (sb_node){.op = SB_OP_WHERE,
                                            .a = branch->condition,
                                            .b = then,
                                            .c = otherwise,
                                            .value = branch->corner});
}

static uint32_t reciprocal(sb_builder *builder, uint32_t a)
{
    return sb_build_binary(builder, SB_OP_DIV, sb_build_number(builder, 1), a);
}

static uint32_t square(sb_builder *builder, uint32_t a)
{
    return sb_build_unary(builder, SB_OP_SQR, a);
}

static uint32_t binary_partial(sb_builder *builder, uint32_t w, unsigned k)
{
    sb_node node = sb_builder_node(builder, w);
    uint32_t u = node.a;
    uint32_t v = node.b;
    uint32_t one = sb_build_number(builder, 1);
    switch (node.op) {
    case SB_OP_ADD:
        return one;
    case SB_OP_SUB:
        return k == 0 ? one : negate(builder, one);
    case SB_OP_MUL:
        return k == 0 ? v : u;
    case SB_OP_DIV:
        if (k == 0)
            return reciprocal(builder, v);
        return negate(builder, multiply(builder, w, reciprocal(builder, v), false));
    case SB_OP_POW:
        if (k == 1) /* Guarded, because 0^v is 0 for every positive v. */
            return multiply(builder, w, sb_build_unary(builder, SB_OP_LOG, u), true);
        return multiply(
            builder, v,
            sb_build_binary(builder, SB_OP_POW, u, sb_build_binary(builder, SB_OP_SUB, v, one)),
            false);
    case SB_OP_ATAN2: {
        uint32_t ordinate = square(builder, u);
        uint32_t norm = sb_build_binary(builder, SB_OP_ADD, ordinate, square(builder, v));
        uint32_t ratio = sb_build_binary(builder, SB_OP_DIV, k == 0 ? v : u, norm);
        return k == 0 ? ratio : negate(builder, ratio);
    }
    default:
        return SB_ZERO_NODE;
    }
}

static uint32_t unary_partial(sb_builder *builder, uint32_t w)
{
    sb_node node = sb_builder_node(builder, w);
    uint32_t u = node.a;
    uint32_t one = sb_build_number(builder, 1);
    switch (node.op) {
    case SB_OP_NEG:
        return negate(builder, one);
    case SB_OP_SQR:
        return sb_build_binary(builder, SB_OP_ADD, u, u);
    case SB_OP_POWN: {
        uint32_t power = sb_build_pown(builder, u, node.value - 1);
        return multiply(builder, sb_build_number(builder, node.value), power, false);
    }
    case SB_OP_SQRT:
        return sb_build_binary(builder, SB_OP_DIV, sb_build_number(builder, 0.5), w);
    case SB_OP_EXP:
        return w;
    case SB_OP_EXPM1:
        return sb_build_unary(builder, SB_OP_EXP, u);
    case SB_OP_LOG:
        return reciprocal(builder, u);
    case SB_OP_SIN:
        return sb_build_unary(builder, SB_OP_COS, u);
    case SB_OP_COS:
        return negate(builder, sb_build_unary(builder, SB_OP_SIN, u));
    case SB_OP_TAN:
        return sb_build_binary(builder, SB_OP_ADD, one, square(builder, w));
    case SB_OP_TANH:
        return sb_build_binary(builder, SB_OP_SUB, one, square(builder, w));
    case SB_OP_ATAN:
        return reciprocal(builder, sb_build_binary(builder, SB_OP_ADD, one, square(builder, u)));
    default:
        return SB_ZERO_NODE;
    }
}

uint32_t sb_chain_scale(sb_builder *builder, uint32_t id, unsigned k, uint32_t seed, bool guarded)
{
    if (seed == SB_ZERO_NODE)
        return seed;
    sb_node node = sb_builder_node(builder, id);
    if (node.op == SB_OP_ABS) {
        sb_branch sign = {.condition = sb_build_binary(builder, SB_OP_LT, node.a, SB_ZERO_NODE),
                          .corner = true};
        return sb_chain_pick(builder, &sign, negate(builder, seed), seed);
    }
    if (node.op == SB_OP_GATE)
        return multiply(builder, k == 0 ? seed : node.a, k == 0 ? node.b : seed, true);
    uint32_t partial =
        sb_op_arity(node.op) == 2 ? binary_partial(builder, id, k) : unary_partial(builder, id);
    return multiply(builder, seed, partial, guarded);
}
