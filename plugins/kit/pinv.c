#include <solvebench/kit.h>

#include <math.h>
#include <stdlib.h>

enum { HARMLESS_EXPONENT = 30 };

/* Infinity if an entry is NaN. */
static double largest_entry(const sb_array *a)
{
    double largest = 0;
    for (size_t i = 0; i < a->rows * a->cols; i++) {
        const double size = a->type == SB_F64 ? fabs(((const double *)a->data)[i])
                                              : (double)fabsf(((const float *)a->data)[i]);
        if (!(size <= largest))
            largest = isnan(size) ? (double)INFINITY : size;
    }
    return largest;
}

bool sb_kit_pinv_screen(const sb_case *spec, int *exponent)
{
    const double largest = largest_entry(sb_case_input(spec, "a"));
    if (largest == 0 || isinf(largest)) {
        const sb_array *x = sb_case_output(spec, "x");
        memset(x->data, 0, sb_array_bytes(x));
        sb_kit_pinv_conclude(spec, 0, largest == 0 ? SB_PINV_SOLVED : SB_PINV_NOT_FINITE);
        return false;
    }
    (void)frexp(largest, exponent);
    if (abs(*exponent) <= HARMLESS_EXPONENT)
        *exponent = 0;
    return true;
}

void sb_kit_rescale(const sb_array *from, int exponent, void *to)
{
    if (exponent == 0) {
        memmove(to, from->data, sb_array_bytes(from));
        return;
    }
    for (size_t i = 0; i < from->rows * from->cols; i++) {
        if (from->type == SB_F64)
            ((double *)to)[i] = ldexp(((const double *)from->data)[i], exponent);
        else
            ((float *)to)[i] = ldexpf(((const float *)from->data)[i], exponent);
    }
}

void sb_kit_pinv_conclude(const sb_case *spec, int exponent, sb_pinv_status status)
{
    if (exponent != 0) {
        const sb_array *x = sb_case_output(spec, "x");
        const bool was_finite = isfinite(largest_entry(x));
        sb_kit_rescale(x, -exponent, x->data);
        if (was_finite && isinf(largest_entry(x)))
            status = SB_PINV_OVERFLOW;
    }
    *(int32_t *)sb_case_output(spec, "status")->data = (int32_t)status;
}
