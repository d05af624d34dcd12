/* The route for a matrix of any rank. Pivoting on a Gram matrix picks the columns that it can
 * resolve, a band of about four decades of singular values in f64. They join an orthonormal basis Q
 * and are projected out of the other columns, until what is left of those is below the cut. */
#include "solvers/pinv/solver.h"

#include <math.h>

enum { MOST_BANDS = 12 };

/* W = W - Q (Q^T W) */
static void project_out(sb_pinv_solver *s, sb_view q, sb_view w)
{
    const sb_view coefficients = sb_view_of(s->output, q.cols, w.cols);
    sb_product(&s->dense, sb_transposed(q), w, coefficients);
    sb_multiply(&s->dense, -1, q, coefficients, 1, w);
}

/* One pass of CholeskyQR. False if a pivot was lost to rounding. */
static bool orthonormalise(sb_pinv_solver *s, sb_view from, sb_view to)
{
    sb_dense *dense = &s->dense;
    const sb_view gram = sb_view_of(s->output, from.cols, from.cols);
    const sb_view factor = sb_view_of(s->y, from.cols, from.cols);
    sb_product(dense, sb_transposed(from), from, sb_upper(gram));
    if (sb_cholesky(dense, gram, dense->epsilon, 0, false, factor) < from.cols)
        return false;
    sb_product(dense, from, sb_upper(factor), to);
    return true;
}

/* Extends the basis by these columns, which lie in one of s->w and s->z. The first band leaves in
 * s->y the triangle that turns it into Q. */
static bool extend_basis(sb_pinv_solver *s, sb_view columns, sb_view basis, sb_view band)
{
    if (basis.cols == 0)
        return sb_orthogonalise(&s->orthogonaliser, columns, 0, 2, band,
                                sb_view_of(s->y, band.cols, band.cols)) > 0;
    const sb_view rough =
        sb_view_of(columns.buffer == s->z ? sb_pinv_borrow_w(s) : s->z, s->m, band.cols);
    if (!orthonormalise(s, columns, rough))
        return false;
    project_out(s, basis, rough);
    return orthonormalise(s, rough, band);
}

/* Moves the columns of W that its Gram matrix `h` resolves into the basis, and leaves in W what
 * the basis does not explain of the others. False on failure. */
static bool take_band(sb_pinv_solver *s, sb_view h, double least_pivot, double cut, sb_view *w,
                      size_t *rank)
{
    const size_t taken = sb_choose_pivots(&s->dense, &s->pivoting, h, least_pivot, s->host_order);
    sb_job_write(s->dense.job, s->order, 0, w->cols * sizeof(int32_t), s->host_order);
    const sb_view sorted =
        sb_view_of(w->buffer == s->z ? sb_pinv_borrow_w(s) : s->z, s->m, w->cols);
    sb_gather(&s->dense, *w, s->order, sorted);

    const sb_view q = sb_view_of(s->q, s->m, s->n), band = sb_columns(q, *rank, taken);
    if (taken == 0 || !extend_basis(s, sb_columns(sorted, 0, taken), sb_columns(q, 0, *rank), band))
        return false;
    *rank += taken;
    *w = sb_columns(sorted, taken, w->cols - taken);
    if (w->cols > 0 && sb_probe_remainder(&s->probes, band, *w) <= cut / 2)
        *w = sb_columns(*w, 0, 0);
    project_out(s, band, *w);
    project_out(s, sb_columns(q, 0, *rank), *w);
    return true;
}

size_t sb_pinv_find_range(sb_pinv_solver *s, bool *in_one_step)
{
    if (s->z == NULL) {
        s->z = sb_dense_scratch(&s->dense, s->m * s->n);
        s->b = sb_dense_scratch(&s->dense, s->n * s->n);
        s->pivoting = sb_pivoting_new(&s->dense, s->n);
    }
    if (!sb_job_ok(s->dense.job))
        return 0;
    sb_view w = sb_pinv_matrix(s);
    double cut = s->cutoff * s->norm;
    size_t rank = 0;
    for (s->result.bands = 0; w.cols > 0; s->result.bands++) {
        /* A cut that is too low does the first band no harm, but would let rounding form a second.
         */
        if (s->result.bands == 1)
            cut = s->cutoff * sb_probe_norm(&s->probes, sb_pinv_matrix(s), SB_FULL_STEPS);
        const double squared = cut * cut;
        const sb_view h = sb_view_of(s->output, w.cols, w.cols);
        sb_product(&s->dense, sb_transposed(w), w, sb_upper(h));
        const sb_trace trace = sb_trace_of(&s->dense, h);
        if (trace.sum <= squared ||
            (trace.largest <= squared && sb_probe_norm(&s->probes, w, SB_FULL_STEPS) <= cut))
            break;
        const double least_pivot = fmax(sqrt(s->dense.epsilon) * trace.largest,
                                        fmin(squared / (double)s->n, trace.largest / 2));
        if (s->result.bands == MOST_BANDS || !take_band(s, h, least_pivot, cut, &w, &rank))
            return 0;
    }
    *in_one_step = s->result.bands == 1 && w.cols == 0;
    return rank;
}

static sb_view range_of(const sb_pinv_solver *s, size_t rank)
{
    return sb_columns(sb_view_of(s->q, s->m, s->n), 0, rank);
}

/* A = Q B^T with B = A^T Q, so X = pinv(B)^T Q^T. */
bool sb_pinv_by_rows(sb_pinv_solver *s, size_t rank)
{
    sb_dense *dense = &s->dense;
    const sb_view q = range_of(s, rank);
    const sb_view b = sb_view_of(s->b, s->n, rank), q_of_b = sb_view_of(s->z, s->n, rank);
    sb_product(dense, sb_transposed(sb_pinv_matrix(s)), q, b);
    const sb_view y = sb_view_of(s->y, rank, rank);
    if (sb_orthogonalise(&s->orthogonaliser, b, 0, 1, q_of_b, y) == 0)
        return false;
    sb_product(dense, q_of_b, sb_transposed(sb_upper(y)), b);
    sb_product(dense, b, sb_transposed(q), sb_pinv_inverse(s));
    return true;
}

/* Column j of `to` is the one of `from` that the pivoting took from place j. */
static void undo_pivoting(sb_pinv_solver *s, sb_view from, sb_view to)
{
    g_autofree int32_t *places = g_new(int32_t, s->n);
    for (size_t j = 0; j < s->n; j++)
        places[s->host_order[j]] = (int32_t)j;
    sb_job_write(s->dense.job, s->order, 0, s->n * sizeof(int32_t), places);
    sb_gather(&s->dense, from, s->order, to);
}

/* In the order of the pivots, A = [Q inv(Y), W], so the columns of [-Y Q^T W; I] span its null
 * space. With N an orthonormal basis of that, X = Z Q^T, where Z = (I - N N^T) [Y; 0]. */
bool sb_pinv_by_null_space(sb_pinv_solver *s, size_t rank)
{
    sb_dense *dense = &s->dense;
    const size_t n = s->n, nullity = n - rank;
    const sb_view q = range_of(s, rank), y = sb_upper(sb_view_of(s->y, rank, rank));
    const sb_view w = sb_columns(sb_view_of(s->z, s->m, n), rank, nullity);
    const sb_view shares = sb_view_of(s->output, rank, nullity),
                  span = sb_view_of(s->b, n, nullity);
    sb_product(dense, sb_transposed(q), w, shares);
    sb_multiply(dense, -1, y, shares, 0, sb_block(span, 0, 0, rank, nullity));
    sb_unit_columns(dense, NULL, sb_block(span, rank, 0, nullity, nullity));

    const sb_view room = sb_view_of(s->z, n + nullity, nullity);
    if (!sb_orthogonalise(&s->orthogonaliser, span, 0, 1, sb_block(room, 0, 0, n, nullity),
                          sb_block(room, n, 0, nullity, nullity)))
        return false;
    const sb_view upper = sb_block(room, 0, 0, rank, nullity),
                  lower = sb_block(room, rank, 0, nullity, nullity);
    const sb_view pivoted = sb_view_of(s->b, rank, n), z_transposed = sb_view_of(s->z, rank, n);
    sb_product(dense, sb_transposed(y), upper, shares);
    sb_copy(dense, sb_transposed(y), sb_columns(pivoted, 0, rank));
    sb_multiply(dense, -1, shares, sb_transposed(upper), 1, sb_columns(pivoted, 0, rank));
    sb_multiply(dense, -1, shares, sb_transposed(lower), 0, sb_columns(pivoted, rank, nullity));
    undo_pivoting(s, pivoted, z_transposed);
    sb_product(dense, sb_transposed(z_transposed), sb_transposed(q), sb_pinv_inverse(s));
    return true;
}
