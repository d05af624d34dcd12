#include "model/decimal.h"

#include "base/text.h"

#include <fenv.h>
#include <math.h>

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

/* And printf. */
void sb_append_outward(GString *text, double value, bool upward)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE] = "nan";
    if (value == 0)
        value = 0; /* The sign of a zero bound means nothing. */
    (void)fesetround(upward ? FE_UPWARD : FE_DOWNWARD);
    if (!isnan(value))
        g_ascii_formatd(digits, sizeof digits, "%.17g", value);
    (void)fesetround(FE_TONEAREST);
    g_string_append(text, digits);
}
