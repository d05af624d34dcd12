/* The route for a matrix of any rank. Pivoting on the Gram matrix of what remains to be factored
 * picks the columns that it can resolve, a band of about four decades of singular values in f64.
 * They are factored in turn, until what is left of the others is below the cut. */
#include "solvers/pinv/solver.h"

#include <math.h>

enum { MOST_BANDS = 12 };
/* Where the unpivoted columns gave out, the first band takes this many blocks out of that many. */
enum { BLOCKS_TAKEN = 2, BLOCKS_OFFERED = 3 };
/* What rounding leaves in a product with A, in units of epsilon ||A||_F. */
enum { ROUNDING_OF_ROWS = 6 };
/* Projecting out a null space shortens Y, and does not lessen its errors as much. */
#define SLACK_BEFORE_PROJECTION 0.1

/* Factors up to `most` of the columns that `h` resolves, which is the Gram matrix of the
 * remainder's first columns. `places` lists where each column of the factorization stands in A. */
static bool take_band(sb_pinv_solver *s, sb_qr *qr, sb_view h, double least_pivot, size_t most,
                      int32_t *places)
{
    int32_t *order = s->host_order;
    const size_t taken = sb_choose_pivots(&s->dense, &s->pivoting, h, least_pivot, order);
    sb_job_write(s->dense.job, s->order, 0, h.cols * sizeof *order, order);
    sb_qr_reorder(qr, s->order, h.cols);
    for (size_t j = 0; j < h.cols; j++)
        order[j] = places[qr->done + (size_t)order[j]];
    memcpy(places + qr->done, order, h.cols * sizeof *order);
    return taken > 0 && sb_qr_extend(qr, qr->done + MIN(taken, most), 0);
}

/* Settles the remainder, unless it is plainly below the cut. */
static bool anything_remains(sb_pinv_solver *s, sb_qr *qr, double cut)
{
    const double size = sb_qr_remainder_size(qr);
    if (size <= cut / 2)
        return false;
    sb_qr_settle(qr);
    /* Rounding along Q could pass for a part of so small a remainder. */
    if (size <= sqrt(s->dense.epsilon) * s->norm || qr->careful)
        sb_qr_clean_remainder(qr, s->b);
    return true;
}

static bool find_range(sb_pinv_solver *s, sb_qr *qr, int32_t *places)
{
    const size_t width = s->orthogonaliser.width;
    double cut = s->cutoff * s->norm;
    for (s->result.bands = 0; qr->done < s->n; s->result.bands++) {
        if (s->result.bands > 0 && !anything_remains(s, qr, cut))
            break;
        /* A cut that is too low does the first band no harm, but would let rounding form a second.
         */
        if (s->result.bands == 1)
            cut = s->cutoff * sb_probe_norm(&s->probes, sb_pinv_matrix(s), SB_FULL_STEPS);
        /* The rank most likely ends within the two blocks that were given back. */
        sb_view w = sb_qr_remainder(qr);
        const bool nearby = s->result.bands == 0 && qr->done > 0 && w.cols > BLOCKS_OFFERED * width;
        if (nearby)
            w = sb_columns(w, 0, BLOCKS_OFFERED * width);
        const sb_view h = sb_view_of(s->b, w.cols, w.cols);
        sb_product(&s->dense, sb_transposed(w), w, sb_upper(h));
        const sb_trace trace = sb_trace_of(&s->dense, h);
        const double squared = cut * cut;
        if (!nearby &&
            (trace.sum <= squared ||
             (trace.largest <= squared && sb_probe_norm(&s->probes, w, SB_FULL_STEPS) <= cut)))
            break;
        const double least_pivot = fmax(sqrt(s->dense.epsilon) * trace.largest,
                                        fmin(squared / (double)s->n, trace.largest / 2));
        if (s->result.bands == MOST_BANDS ||
            !take_band(s, qr, h, least_pivot, nearby ? BLOCKS_TAKEN * width : s->n, places))
            return false;
    }
    return qr->done > 0;
}

/* Column places[j] of `to` is column j of `from`. */
static void undo_pivoting(sb_pinv_solver *s, sb_view from, const int32_t *places, sb_view to)
{
    for (size_t j = 0; j < s->n; j++)
        s->host_order[places[j]] = (int32_t)j;
    sb_job_write(s->dense.job, s->order, 0, s->n * sizeof(int32_t), s->host_order);
    sb_gather(&s->dense, from, s->order, to);
}

/* For any basis Q of A's range, X = pinv(B) Q^T with B = Q^T A. So Q needs no polish: as far as it
 * is orthonormal, B is R, and the other rows of B are multiplied out. */
static bool invert_by_rows(sb_pinv_solver *s, const sb_qr *qr, const int32_t *places)
{
    sb_dense *dense = &s->dense;
    const size_t n = s->n, rank = qr->done;
    const sb_view q = sb_columns(qr->q, 0, rank), b = sb_view_of(s->b, rank, n);
    const sb_view known = sb_block(b, 0, 0, qr->held, n);
    size_t sound = 0;
    if (known.rows > 0 && !qr->careful) {
        undo_pivoting(s, sb_block(qr->r, 0, 0, known.rows, n), places, known);
        sound = sb_probe_right_rows(&s->probes, sb_columns(q, 0, known.rows), sb_pinv_matrix(s),
                                    known, ROUNDING_OF_ROWS * dense->epsilon);
    }
    sb_product(dense, sb_transposed(sb_columns(q, sound, rank - sound)), sb_pinv_matrix(s),
               sb_block(b, sound, 0, rank - sound, n));

    const sb_view v = sb_view_of(s->z, n, rank), y = sb_view_of(s->y, rank, rank);
    if (!sb_orthogonalise(&s->orthogonaliser, sb_transposed(b), v, y))
        return false;
    const sb_view inverse_of_b = sb_view_of(s->b, n, rank);
    sb_product(dense, v, sb_transposed(sb_upper(y)), inverse_of_b);
    sb_product(dense, inverse_of_b, sb_transposed(q), sb_pinv_inverse(s));
    return true;
}

/* In the order of the pivots, A = Q [R1 R2] and Y = inv(R1), so the columns of [-Y R2; I] span the
 * null space. With N an orthonormal basis of that, X = (I - N N^T) [Y; 0] Q^T. */
static bool invert_by_null_space(sb_pinv_solver *s, sb_qr *qr, const int32_t *places)
{
    sb_dense *dense = &s->dense;
    const size_t m = s->m, n = s->n, rank = qr->done, nullity = n - rank;
    const sb_view y = sb_upper(sb_block(qr->y, 0, 0, rank, rank));
    const sb_view q_transposed = sb_transposed(sb_columns(qr->q, 0, rank));
    const sb_view r2 = sb_block(qr->r, 0, rank, rank, nullity);
    /* What the remainder still has along Q is only rounding, but Y would magnify it. */
    sb_qr_settle(qr);
    sb_multiply(dense, 1, q_transposed, sb_qr_remainder(qr), 1, r2);

    const sb_view span = sb_view_of(s->z, n, nullity),
                  room = sb_view_of(s->b, n + nullity, nullity);
    const sb_view basis = sb_block(room, 0, 0, n, nullity);
    sb_multiply(dense, -1, y, r2, 0, sb_block(span, 0, 0, rank, nullity));
    sb_unit_columns(dense, NULL, sb_block(span, rank, 0, nullity, nullity));
    if (!sb_qr_polish(qr, SLACK_BEFORE_PROJECTION) ||
        !sb_orthogonalise(&s->orthogonaliser, span, basis, sb_block(room, n, 0, nullity, nullity)))
        return false;

    sb_view pivoted = sb_pinv_inverse(s);
    pivoted.buffer = sb_pinv_borrow_w(s);
    const sb_view upper = sb_block(pivoted, 0, 0, rank, m),
                  shares = sb_view_of(s->output, nullity, m);
    const sb_view basis_upper = sb_block(basis, 0, 0, rank, nullity);
    sb_product(dense, y, q_transposed, upper);
    sb_product(dense, sb_transposed(basis_upper), upper, shares);
    sb_multiply(dense, -1, basis_upper, shares, 1, upper);
    sb_multiply(dense, -1, sb_block(basis, rank, 0, nullity, nullity), shares, 0,
                sb_block(pivoted, rank, 0, nullity, m));
    undo_pivoting(s, sb_transposed(pivoted), places, sb_transposed(sb_pinv_inverse(s)));
    return true;
}

size_t sb_pinv_by_bands(sb_pinv_solver *s, sb_qr *qr)
{
    const size_t n = s->n;
    if (s->z == NULL) {
        s->z = sb_dense_scratch(&s->dense, n * n);
        s->b = sb_dense_scratch(&s->dense, n * n);
        s->pivoting = sb_pivoting_new(&s->dense, n);
    }
    g_autofree int32_t *places = g_new(int32_t, n);
    for (size_t j = 0; j < n; j++)
        places[j] = (int32_t)j;
    const sb_view unpivoted = sb_block(qr->y, 0, 0, qr->done, qr->done);
    const double longest = qr->done > 0 ? sb_probe_longest_column(&s->probes, unpivoted) : 0;
    if (!sb_job_ok(s->dense.job) || !find_range(s, qr, places))
        return 0;
    /* A small null space is the quicker way, and the rows are the more accurate. */
    s->result.by_null_space = !qr->careful && qr->done < n && n - qr->done <= n / 3;
    const bool formed = s->result.by_null_space ? invert_by_null_space(s, qr, places)
                                                : invert_by_rows(s, qr, places);
    /* If a column of Y is longer than all of X, the columns that were taken as they came were
     * nearly dependent where others were not. That has cost digits which pivoting would keep. */
    const bool poor_start = longest > 0 && longest > sb_probe_size(&s->probes, sb_pinv_inverse(s));
    return formed && !poor_start ? qr->done : 0;
}
