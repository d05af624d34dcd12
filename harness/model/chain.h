/* The local rules of differentiation, which forward and reverse mode share. In both, a `seed` is a
 * tangent or an adjoint, and SB_ZERO_NODE is a structural zero. */
#ifndef SB_MODEL_CHAIN_H
#define SB_MODEL_CHAIN_H

#include "model/graph.h"

/* How WHERE, MIN and MAX choose between two operands. */
typedef struct sb_branch {
    uint32_t condition, then, otherwise;
    /* The derivatives of the two sides meet in a corner, so the next derivative is unbounded there.
     * A WHERE node that picks such derivatives has the value 1. */
    bool corner;
} sb_branch;

/* False for any other operation. */
bool sb_chain_branch(sb_builder *builder, uint32_t id, sb_branch *branch);
/* The seed of the side that the branch takes. */
uint32_t sb_chain_pick(sb_builder *builder, const sb_branch *branch, uint32_t then,
                       uint32_t otherwise);

/* The seed times the partial derivative of a node that is not a branch, by its operand k. If
 * `guarded`, a seed that is 0 at run time gives 0 even where the partial is not finite. */
uint32_t sb_chain_scale(sb_builder *builder, uint32_t id, unsigned k, uint32_t seed, bool guarded);
uint32_t sb_chain_add(sb_builder *builder, uint32_t a, uint32_t b);

#endif
