/* Decimal numbers that stand for their exact values. */
#ifndef SB_MODEL_DECIMAL_H
#define SB_MODEL_DECIMAL_H

#include "base/base.h"

/* The nearest doubles at or below, and at or above, the number that the whole of text writes. */
bool sb_parse_outward(const char *text, double *lo, double *hi);
/* Appends 17 digits that are not above the value or, if `upward`, not below it. */
void sb_append_outward(GString *text, double value, bool upward);

#endif
