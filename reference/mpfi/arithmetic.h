/* A graph's operations on MPFI's intervals. MPFI gives NaN where an operand leaves a function's
 * domain, and the family wants the values on the part that is inside; it also lacks powers. */
#ifndef SB_REFERENCE_MPFI_ARITHMETIC_H
#define SB_REFERENCE_MPFI_ARITHMETIC_H

#include <solvebench/kit.h>

#include <mpfi.h>

/* The empty set is NaN in both bounds. A comparison is 1, 0 or, while undecided, [0, 1]. */
typedef struct number {
    mpfi_t range;
    bool smooth;
} number;

/* One thread's temporaries. */
typedef struct calculator calculator;

/* The job owns what these two return. They return NULL if there is no memory. */
number *numbers_new(sb_kit_job *job, size_t count, mpfr_prec_t bits);
calculator *calculator_new(sb_kit_job *job, mpfr_prec_t bits);

void number_set(number *x, double lo, double hi);
/* Operands that the operation lacks are ignored. `z` is none of the others. */
void calculate(calculator *own, number *z, const sb_node *node, const number *a, const number *b,
               const number *c);

#endif
