/* The route for a symmetric matrix that is semidefinite with a small null space, as a graph's
 * Laplacian is. It factors A itself and not A^T A, at a third of the work.
 *
 * Generalized Cholesky gives a Y for which G = Y Y^T has A G A = A, and the columns of I - G A at
 * its rejected pivots span the null space. With P the projector off that, X = (P Y)(P Y)^T. */
#include "solvers/pinv/solver.h"

#include <math.h>

/* The null space may be this share of the order, and four such blocks of columns fit in s->q. */
enum { NULL_SHARE = 4 };

/* Lists the rejected pivots in s->order, from the diagonal of Y that sb_cholesky has left. */
static void list_rejected(sb_pinv_solver *s)
{
    g_autofree double *diagonal = g_new(double, s->n);
    sb_read(&s->dense, s->dense.vector, s->n, diagonal);
    size_t count = 0;
    for (size_t i = 0; i < s->n; i++)
        if (!(diagonal[i] > 0))
            s->host_order[count++] = (int32_t)i;
    sb_job_write(s->dense.job, s->order, 0, count * sizeof(int32_t), s->host_order);
}

/* Replaces Y by P Y. False unless what P drops of A lies below the cut. */
static bool project_off_null_space(sb_pinv_solver *s, double sign, size_t nullity)
{
    sb_dense *dense = &s->dense;
    const size_t n = s->n;
    const sb_view a = sb_pinv_matrix(s), y = sb_view_of(s->y, n, n);
    /* Each vector lies along a row of memory, where a few of them have kernels of their own. */
    const sb_view room = sb_transposed(sb_view_of(s->q, NULL_SHARE * nullity, n));
    const sb_view span = sb_columns(room, 0, nullity), basis = sb_columns(room, nullity, nullity);
    const sb_view image = sb_columns(room, 2 * nullity, nullity);
    const sb_view between = sb_columns(room, 3 * nullity, nullity);
    list_rejected(s);
    const sb_view units = sb_view_of(s->output, n, nullity);
    sb_unit_columns(dense, s->order, units);
    sb_copy(dense, sb_transposed(units), sb_transposed(span));
    /* The second round removes what the rounding of Y leaves. */
    for (int round = 0; round < 2; round++) {
        sb_product(dense, a, span, image);
        sb_product(dense, sb_transposed(y), image, between);
        sb_multiply(dense, -sign, y, between, 1, span);
    }
    if (!sb_orthogonalise(&s->orthogonaliser, span, basis,
                          sb_block(sb_transposed(between), 0, 0, nullity, nullity)))
        return false;
    sb_product(dense, a, basis, image);
    if (!(sb_probe_norm(&s->probes, image, SB_FULL_STEPS) <= s->cutoff * s->norm))
        return false;
    sb_product(dense, sb_transposed(y), basis, between);
    sb_multiply(dense, -1, basis, sb_transposed(between), 1, y);
    return true;
}

size_t sb_pinv_by_symmetry(sb_pinv_solver *s)
{
    sb_dense *dense = &s->dense;
    const size_t n = s->n;
    const sb_view a = sb_pinv_matrix(s), g = sb_view_of(s->output, n, n);
    if (s->m != n || !(sb_probe_asymmetry(&s->probes, a) <= 4 * dense->epsilon * sqrt((double)n)))
        return 0;
    const double sign = sb_trace_of(dense, a).sum < 0 ? -1 : 1;
    sb_scale(dense, a.buffer, n * n, sign, 0, s->output);

    /* A column whose diagonal entry is not positive cannot be a pivot. */
    const sb_trace trace = sb_trace_of(dense, g);
    if (n - trace.positive > n / NULL_SHARE)
        return 0;

    /* A pivot is at least the least eigenvalue, and rounding leaves a zero one below this. */
    const double least_pivot = 8 * s->cutoff * trace.largest;
    sb_view y = sb_view_of(s->y, n, n);
    const size_t rank = least_pivot > 0 ? sb_cholesky(dense, g, 0, least_pivot, NULL, y) : 0;
    if (rank == n)
        y = sb_upper(y);
    else if (n - rank > n / NULL_SHARE || !project_off_null_space(s, sign, n - rank))
        return 0;
    sb_multiply(dense, sign, y, sb_transposed(y), 0, sb_upper(g));
    sb_mirror(dense, g, 0);
    return rank;
}
