/* Expression graphs as source code, and as tapes for an interpreter. */
#ifndef SB_KIT_CODEGEN_H
#define SB_KIT_CODEGEN_H

#include <solvebench/kit.h>

#include <glib.h>
#include <stdbool.h>

enum { SB_OP_COUNT = SB_OP_WHERE + 1 };

static inline uint32_t sb_node_operand(const sb_node *node, unsigned k)
{
    return k == 0 ? node->a : k == 1 ? node->b : node->c;
}

/* How a kind of arithmetic is written. In a pattern, $a, $b and $c are the operands and $n is a
 * number: that of the input or output, or the exponent of POWN. */
typedef struct sb_spelling {
    const char *value_type, *condition_type;
    /* SB_OP_CONST has none. If SB_OP_POWN has none, it becomes squares, products and a quotient. */
    const char *ops[SB_OP_COUNT];
    const char *output; /* A statement, without its semicolon. */
    /* Appends a constant. Zero outputs and the 1 of a negative power come here too. */
    void (*constant)(GString *out, const sb_node *node, sb_type precision);
    bool lean; /* Statements follow sb_tape_new_lean, for a processor that is short of registers. */
} sb_spelling;

/* The prelude's lane style, from in[] to out[]. */
extern const sb_spelling sb_lane_spelling;

/* Appends a function's statements, for the nodes that the outputs need. */
void sb_codegen_body(GString *out, const sb_graph *graph, const sb_spelling *spelling,
                     sb_type precision);
/* Appends the value, rounded to the precision, as a hex float, INFINITY or NAN. */
void sb_codegen_literal(GString *out, double value, sb_type precision);
/* Which nodes the outputs need. Free it with g_free. */
bool *sb_graph_needed(const sb_graph *graph);
/* The cost of compiling the graph as straight-line code, in arithmetic operations. */
size_t sb_graph_weight(const sb_graph *graph);

/* The op of a step that is an output. */
enum { SB_STEP_OUTPUT = SB_OP_COUNT };

sb_tape *sb_tape_new(const sb_graph *graph);
/* A tape finishes one output before it starts the next. Where long sums share their terms, that
 * holds every term until the last sum. This one goes by terms instead, if that needs fewer slots.
 */
sb_tape *sb_tape_new_lean(const sb_graph *graph);
void sb_tape_free(sb_tape *tape);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sb_tape, sb_tape_free)

/* Appends the tape to an array of uint32_t, as plugins/device/kernels/tape.h reads it. */
void sb_tape_encode(const sb_tape *tape, sb_type precision, GArray *words);

#endif
