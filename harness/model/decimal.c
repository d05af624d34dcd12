#include "model/decimal.h"

#include "base/text.h"

#include <fenv.h>

/* C11 F.5 has strtod honour the rounding direction. */
bool sb_parse_outward(const char *text, double *lo, double *hi)
{
    (void)fesetround(FE_DOWNWARD);
    bool parsed = sb_parse_real(text, lo);
    (void)fesetround(FE_UPWARD);
    parsed = sb_parse_real(text, hi) && parsed;
    (void)fesetround(FE_TONEAREST);
    return parsed;
}
