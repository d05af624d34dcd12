/* Quick looks at many boxes of an answer. Each covers a batch of up to 8192 whole. Of a larger one
 * it takes that many or more, chosen by the answer's secret, and so meets one of 0.1% wrong boxes
 * 9997 times in 10,000. Each returns how many it covered. */
#ifndef SB_FAMILIES_INTERVAL_SCREEN_H
#define SB_FAMILIES_INTERVAL_SCREEN_H

#include "families/interval/interval.h"

/* Sets the flag of each box whose answer seems not to lie between the tightest and the widest
 * evaluation of the graph. */
uint64_t sb_screen_bounds(const sb_derivatives *derivatives, const sb_answer *answer,
                          bool *outside);

/* `bound` is how far rounding may move `value`. */
typedef void sb_centre_visit(void *context, uint32_t row, uint64_t item, double value,
                             double bound);

/* Evaluates the graph at the centres of boxes. Row 0, the value, is visited for every box. */
uint64_t sb_screen_centres(const sb_derivatives *derivatives, const sb_answer *answer,
                           double roundoff, sb_centre_visit *visit, void *context);

#endif
