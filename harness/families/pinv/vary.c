/* Other matrices that are just as hard: signs on the rows and columns, and a power of two. These
 * are exact, and keep the rank, the condition number and any symmetry. So the reference follows
 * the matrix, with no new SVD. */
#include "base/random.h"
#include "families/pinv/pinv.h"

#include <float.h>

enum { MOST_DOUBLINGS = 7 };

static bool flipped(unsigned round, size_t index)
{
    return round > 0 && sb_random_bits(round, 0, index) % 2;
}

/* Multiplies entry (i, j) of each matrix by the factor, and by the signs of i and j in both rounds.
 */
static void transform(const sb_array *a, size_t rows, size_t cols, const double *signs,
                      double factor)
{
    if (a->data == NULL || rows * cols == 0)
        return;
    const size_t matrices = a->rows * a->cols / (rows * cols);
    for (size_t i = 0, at = 0; i < rows; i++)
        for (size_t j = 0; j < cols; j++)
            for (size_t k = 0; k < matrices; k++, at++)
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
    sb_pinv_case *c = workload->state;
    const sb_array *a = workload->inputs->pdata[0];
    const size_t m = c->rows, n = c->cols;
    g_autofree double *signs = g_new0(double, MAX(m, n) + 1);
    for (size_t i = 0; i < MAX(m, n); i++)
        signs[i] = flipped(c->round, i) == flipped(round, i) ? 1 : -1;
    const int doublings =
        has_room_to_grow(a, c->doublings) ? (int)(round % (MOST_DOUBLINGS + 1)) : 0;
    transform(a, m, n, signs, ldexp(1, doublings - c->doublings));
    transform(&(sb_array){.type = SB_F64, .rows = m, .cols = n, .data = c->judge.a}, m, n, signs,
              1);
    transform(&(sb_array){.type = SB_F64, .rows = n, .cols = m, .data = c->judge.reference}, n, m,
              signs, 1);
    c->judge.exponent += doublings - c->doublings;
    c->doublings = doublings;
    c->round = round;
    return SB_OK;
}
