/* The set-based operations of IEEE 1788 on MPFI's intervals, each as tight as its precision allows.
 */
#ifndef SB_FAMILIES_INTERVAL_SETS_H
#define SB_FAMILIES_INTERVAL_SETS_H

#include <solvebench/plugin.h>

#include <mpfi.h>
#include <stdbool.h>

/* A comparison is [1, 1], [0, 0] or, if its operands overlap or touch, [0, 1]. */
typedef struct sb_set {
    mpfi_t range; /* Means nothing if the set is empty. */
    bool empty;
    bool smooth; /* The value is twice continuously differentiable on the whole box. */
} sb_set;

/* NULL if memory runs out. Each set starts as [0, 0]. */
sb_set *sb_sets_new(size_t count, mpfr_prec_t bits);
void sb_sets_free(sb_set *sets, size_t count);

/* NaN is the empty set, both ways. Reading rounds outward. */
void sb_set_assign(sb_set *set, double lo, double hi);
void sb_set_read(const sb_set *set, sb_type precision, double *lo, double *hi);

/* An operation of a graph. Operands that it lacks are ignored, and none of them may be `result`.
 * A bound beyond the range of a double is moved outward, to the edge of that range or past it. */
void sb_set_apply(sb_set *result, const sb_node *node, const sb_set *a, const sb_set *b,
                  const sb_set *c);

#endif
