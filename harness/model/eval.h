/* The verifier's interpreter: graphs in double precision, with no plugin code.
 * Comparisons are 1 or 0, and min and max ignore a NaN operand, as fmin and fmax do. */
#ifndef SB_MODEL_EVAL_H
#define SB_MODEL_EVAL_H

#include "model/graph.h"

/* Before a function whose loops gain from wider vectors than every x86-64 processor has. Each copy
 * gives the same digits, since the harness is built without fused operations. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define SB_WIDE_VECTORS __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define SB_WIDE_VECTORS
#endif

/* It keeps its own copy of the graph and a workspace, so each thread needs its own. */
typedef struct sb_evaluator sb_evaluator;

sb_evaluator *sb_evaluator_new(const sb_graph *graph);
void sb_evaluator_free(sb_evaluator *evaluator);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sb_evaluator, sb_evaluator_free)

/* One item. */
void sb_evaluate(sb_evaluator *evaluator, const double *inputs, double *outputs);

/* Any number of items: input i of item k is inputs[i * stride + k], and outputs likewise. */
void sb_evaluate_batch(sb_evaluator *evaluator, size_t count, size_t stride, const double *inputs,
                       double *outputs);

/* Also bounds, to first order, how far each output can be from its exact value when constants and
 * operations are rounded with this unit roundoff (2^-24 in f32). Inputs count as exact, and
 * library functions may be as far off as OpenCL allows. `bounds` is laid out as `outputs` is. */
void sb_evaluate_bounded(sb_evaluator *evaluator, size_t count, size_t stride, const double *inputs,
                         double roundoff, double *outputs, double *bounds);

/* Gives each node a slot that is reused after its last reader, and is none of its operands'. Slot 0
 * is left free. Returns the number of slots. */
uint32_t sb_graph_slots(const sb_graph *graph, uint32_t *slots);

/* The value of an operation on plain numbers. Operands that it lacks are ignored. */
double sb_node_apply(const sb_node *node, double a, double b, double c);

typedef struct sb_bounded {
    double value, bound;
} sb_bounded;

/* The same for an operation with one or two operands, and with the bound of sb_evaluate_bounded. */
sb_bounded sb_node_apply_bounded(const sb_node *node, sb_bounded a, sb_bounded b, double roundoff);

#endif
