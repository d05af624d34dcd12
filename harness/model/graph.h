/* Building expression graphs. Equal nodes are shared, and only identities that hold on intervals
 * are applied: 0 * u and u / u stay, because they carry the domain of u.
 *
 * One node is one number, which is why u * u may become a square. So a constant that no double
 * holds gets a new node each time it is built: another may lie between the same two doubles. */
#ifndef SB_MODEL_GRAPH_H
#define SB_MODEL_GRAPH_H

#include "base/base.h"

enum { SB_GRAPH_MAX_NODES = 2000000 };

/* The largest whole number that is not above operand a. No plugin knows it, so only a trace that
 * asks for it has it, and its family takes it out again. */
#define SB_OP_FLOOR ((sb_op)(SB_OP_WHERE + 1))

/* Frees a graph made by a function of this folder. */
void sb_graph_free(sb_graph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sb_graph, sb_graph_free)

/* The form for point arithmetic: every constant subgraph is one constant, KINK is gone, and an
 * output that is the constant 0 is SB_ZERO_NODE. Division by a constant is left alone. */
sb_graph *sb_graph_fold(const sb_graph *graph);

/* Outputs first to first + count - 1 alone, with the same inputs. */
sb_graph *sb_graph_slice(const sb_graph *graph, uint32_t first, uint32_t count);

/* Nodes that are neither inputs nor constants. */
uint32_t sb_graph_operations(const sb_graph *graph);

/* Operand k of a node, for k below sb_op_arity. */
static inline uint32_t sb_node_operand(const sb_node *node, unsigned k)
{
    return k == 0 ? node->a : k == 1 ? node->b : node->c;
}

/* The node with each operand k replaced by map[k]. */
sb_node sb_node_renumbered(sb_node node, const uint32_t *map);

static inline bool sb_op_compares(sb_op op)
{
    return op == SB_OP_LT || op == SB_OP_LE || op == SB_OP_EQ;
}

typedef struct sb_builder sb_builder;

sb_builder *sb_builder_new(void);
void sb_builder_free(sb_builder *builder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sb_builder, sb_builder_free)

/* These return a node's number. As an operand, SB_ZERO_NODE is the constant 0. Past
 * SB_GRAPH_MAX_NODES they return some valid node, and sb_builder_check and _finish fail. */
uint32_t sb_build_input(sb_builder *builder, uint32_t index);
uint32_t sb_build_number(sb_builder *builder, double value);
uint32_t sb_build_unary(sb_builder *builder, sb_op op, uint32_t a);
uint32_t sb_build_binary(sb_builder *builder, sb_op op, uint32_t a, uint32_t b);
uint32_t sb_build_pown(sb_builder *builder, uint32_t a, double exponent);
uint32_t sb_build_where(sb_builder *builder, uint32_t condition, uint32_t then, uint32_t otherwise);
uint32_t sb_build_node(sb_builder *builder, sb_node node);

/* Copies a graph in, and stores the nodes of its outputs, which may be SB_ZERO_NODE. Its input i
 * becomes node inputs[i], or stays input i if `inputs` is NULL. */
void sb_builder_import(sb_builder *builder, const sb_graph *graph, const uint32_t *inputs,
                       uint32_t *outputs);

uint32_t sb_builder_count(const sb_builder *builder);
sb_node sb_builder_node(const sb_builder *builder, uint32_t id);
/* Whether a node is exactly this constant. */
bool sb_builder_equals(const sb_builder *builder, uint32_t id, double value);
/* A flag for each node, set if the outputs depend on it. Free it with g_free. */
bool *sb_builder_reach(const sb_builder *builder, const uint32_t *outputs, size_t count);

/* SB_ERR_INPUT if the limit on nodes was passed. */
sb_status sb_builder_check(const sb_builder *builder, sb_error *err);
/* A graph of the nodes that the outputs need. The builder stays usable. */
sb_status sb_builder_finish(const sb_builder *builder, uint32_t input_count,
                            const uint32_t *outputs, uint32_t output_count, sb_graph **graph,
                            sb_error *err);

#endif
