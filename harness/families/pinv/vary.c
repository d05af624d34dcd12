/* Other matrices that are just as hard: signs on the rows and columns, and a power of two. These
 * are exact, and keep the rank, the condition number and any symmetry. So the reference follows
 * the matrix, with no new SVD. */
#include "base/random.h"
#include "families/pinv/verify.h"

#include <float.h>

enum { MOST_DOUBLINGS = 7 };

static bool flipped(unsigned round, size_t index)
{
    return round > 0 && sb_random_bits(round, 0, index) % 2;
}

/* Multiplies entry (i, j) by the factor, and by the signs of i and j in both rounds. */
static void transform(const sb_array *a, unsigned last, unsigned round, double factor)
{
    g_autofree double *signs = g_new0(double, MAX(a->rows, a->cols) + 1);
    for (size_t i = 0; i < MAX(a->rows, a->cols); i++)
        signs[i] = flipped(last, i) == flipped(round, i) ? 1 : -1;
    for (size_t i = 0, at = 0; a->data != NULL && i < a->rows; i++)
        for (size_t j = 0; j < a->cols; j++, at++)
            sb_array_set(a, at, sb_array_get(a, at) * (factor * signs[i] * signs[j]));
}

static bool has_room_to_grow(const sb_array *a, int doublings_so_far)
{
    const double largest = a->type == SB_F64 ? DBL_MAX : (double)FLT_MAX;
    const double limit = ldexp(largest, doublings_so_far - MOST_DOUBLINGS);
    for (size_t at = 0; at < a->rows * a->cols; at++)
        if (fabs(sb_array_get(a, at)) > limit)
            return false;
    return true;
}

sb_status sb_pinv_vary(sb_workload *workload, unsigned round, G_GNUC_UNUSED sb_error *err)
{
    sb_pinv_judge *judge = workload->state;
    const sb_array *a = workload->inputs->pdata[0];
    const int doublings =
        has_room_to_grow(a, judge->doublings) ? (int)(round % (MOST_DOUBLINGS + 1)) : 0;
    const sb_array copy = {.type = SB_F64, .rows = a->rows, .cols = a->cols, .data = judge->a};
    const sb_array reference = {
        .type = SB_F64, .rows = a->cols, .cols = a->rows, .data = judge->reference};
    transform(a, judge->round, round, ldexp(1, doublings - judge->doublings));
    transform(&copy, judge->round, round, 1);
    transform(&reference, judge->round, round, 1);
    judge->exponent += doublings - judge->doublings;
    judge->doublings = doublings;
    judge->round = round;
    return SB_OK;
}
