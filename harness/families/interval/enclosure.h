/* A graph evaluated on MPFI's intervals. */
#ifndef SB_FAMILIES_INTERVAL_ENCLOSURE_H
#define SB_FAMILIES_INTERVAL_ENCLOSURE_H

#include "families/interval/sets.h"
#include "model/graph.h"

typedef struct sb_enclosure sb_enclosure;

/* It borrows the graph. */
sb_enclosure *sb_enclosure_new(const sb_graph *graph, mpfr_prec_t bits);
void sb_enclosure_free(sb_enclosure *enclosure);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sb_enclosure, sb_enclosure_free)

/* From now on every step is widened by all that a sound backend may lose in this precision. */
void sb_enclosure_allow(sb_enclosure *enclosure, sb_type precision);
/* That loss for one step, whose first operand is given. */
void sb_enclosure_widen(sb_set *result, const sb_node *node, const sb_set *operand,
                        sb_type precision);

/* A bound t may be passed by relative |t| + absolute, unless |t| is above `limit`. */
typedef struct sb_slack {
    double relative, absolute, limit;
} sb_slack;

/* The loss as numbers, for any step but a constant or the sine, cosine or tangent of over 2^26. */
sb_slack sb_enclosure_slack(const sb_node *node, sb_type precision);

void sb_enclosure_run(sb_enclosure *enclosure, const double *lo, const double *hi);
/* Valid until the next run. */
const sb_set *sb_enclosure_output(const sb_enclosure *enclosure, uint32_t output);

#endif
