/* Quotients, powers and library functions of intervals in long double, rounded to nearest. */
#ifndef SB_FAMILIES_INTERVAL_ENDS_H
#define SB_FAMILIES_INTERVAL_ENDS_H

#include "base/base.h"

typedef struct sb_ends {
    long double lo, hi;
} sb_ends;

/* For bounded operands. NaN for any other operation, and where this one is not smooth. */
sb_ends sb_ends_apply(const sb_node *node, sb_ends a, sb_ends b);

#endif
