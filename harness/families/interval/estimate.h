/* An enclosure's bounds estimated in hardware arithmetic, a few boxes at a time. They are rounded
 * to nearest and so prove nothing, but they are good to 2^-11 of a double's rounding. */
#ifndef SB_FAMILIES_INTERVAL_ESTIMATE_H
#define SB_FAMILIES_INTERVAL_ESTIMATE_H

#include "model/graph.h"

enum { SB_ESTIMATE_BLOCK = 16 }; /* The most boxes in one run. */

/* As an sb_set. The empty set is NaN. */
typedef struct sb_span {
    long double lo, hi;
    bool smooth;
} sb_span;

/* It borrows the graph, and each thread needs its own. */
typedef struct sb_estimate sb_estimate;

/* `allowance` is as for sb_enclosure_allow, or 0. */
sb_estimate *sb_estimate_new(const sb_graph *graph, sb_type allowance);
void sb_estimate_free(sb_estimate *estimate);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sb_estimate, sb_estimate_free)

/* The boxes are these columns of the two arrays. */
void sb_estimate_run(sb_estimate *estimate, const sb_array *lo, const sb_array *hi,
                     const uint64_t *items, size_t count);
/* For the box items[k] of the last run. */
sb_span sb_estimate_output(const sb_estimate *estimate, uint32_t output, size_t k);

#endif
