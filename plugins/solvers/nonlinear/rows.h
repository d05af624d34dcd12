/* The residuals of a fit as loops. Tracing unrolls the loop over the readings, so a graph repeats
 * one formula hundreds of times. Finding that formula again makes a fit of any length quick to
 * compile.
 *
 * A row is a residual with its derivatives. What many rows use is computed once, before them: the
 * graph's inputs followed by those shared results are the values. Rows that differ only in the
 * constants and values that they read have one form. */
#ifndef SB_SOLVERS_NONLINEAR_ROWS_H
#define SB_SOLVERS_NONLINEAR_ROWS_H

#include <solvebench/plugin.h>

#include <glib.h>
#include <stdbool.h>

/* One input of a form. */
typedef struct sb_operand {
    bool constant;   /* Otherwise it is a value. */
    GArray *numbers; /* A double for each row: the constant, or the value's place among them. */
} sb_operand;

typedef struct sb_form {
    sb_graph graph; /* From the operands to the n derivatives, and then the residual. */
    uint32_t row_count;
    sb_operand *operands;
} sb_form;

typedef struct sb_rows {
    sb_graph shared; /* From the inputs to the other values. */
    GPtrArray *forms;
} sb_rows;

/* For the graph "jacobian" of n unknowns. */
sb_rows *sb_rows_new(const sb_graph *jacobian, uint32_t n);
void sb_rows_free(sb_rows *rows);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sb_rows, sb_rows_free)

#endif
