/* Three tiers, of which the first to pass the certificate gives the answer: CholeskyQR at full
 * rank, pivoted CholeskyQR in bands at any rank, and an SVD on the host. */
#include "solvers/pinv/solver.h"

#include <math.h>

enum { MOST_BANDS = 12, POWER_STEPS = 6 };

/* The residuals of a backward-stable method, with no kept singular value near the cut. The second
 * condition also stops a huge X from loosening its own bound. */
static bool as_good_as_an_svd(const sb_pinv_solver *s, const sb_residuals *r, double condition)
{
    const double bound = fmin(10 * s->dense.epsilon * (condition + sqrt((double)s->m)), 0.01);
    return condition * s->cutoff <= 0.5 && r->axa <= bound && r->xax <= bound &&
           r->symmetry <= bound && r->identity <= bound;
}

/* The inverse Y of the Cholesky factor of A^T A, so that A Y is nearly orthonormal. It is in the
 * buffer `y`, and has no rows if a pivot was lost to rounding. */
static sb_view inverse_factor(sb_dense *dense, sb_view a, sb_buffer *scratch, sb_buffer *y)
{
    const sb_view gram = sb_view_of(scratch, a.cols, a.cols);
    const sb_view factor = sb_view_of(y, a.cols, a.cols);
    sb_product(dense, sb_transposed(a), a, sb_upper(gram));
    if (sb_cholesky(dense, gram, dense->epsilon, 0, false, factor) < a.cols)
        return (sb_view){0};
    return sb_upper(factor);
}

/* Given Q = A Y, with Y in s->y, replaces Y by the T for which T Q^T is the pseudoinverse of A:
 * T = Y inv(Q^T Q). It has no rows on failure. */
static sb_view second_pass(sb_pinv_solver *s, sb_view q, sb_view y)
{
    sb_dense *dense = &s->dense;
    const sb_view y2 = inverse_factor(dense, q, s->output, sb_pinv_borrow_w(s));
    if (y2.rows == 0)
        return y2;
    const sb_view both = sb_view_of(s->output, y.rows, y.rows),
                  t = sb_view_of(s->y, y.rows, y.rows);
    sb_product(dense, y, y2, both);
    sb_product(dense, sb_upper(both), sb_transposed(y2), t);
    return t;
}

static bool full_rank_tier(sb_pinv_solver *s)
{
    sb_dense *dense = &s->dense;
    const sb_view a = sb_pinv_matrix(s), q = sb_view_of(s->q, s->m, s->n);
    const sb_view y = inverse_factor(dense, a, s->output, s->y);
    if (y.rows == 0)
        return false;
    sb_product(dense, a, y, q);

    /* A second pass only makes Q orthonormal. If it is so already, to rounding, X is Y Q^T. */
    s->result.passes = 1;
    if (sb_probe_orthogonality(&s->probes, q) <= 2 * dense->epsilon * sqrt((double)s->m)) {
        sb_product(dense, y, sb_transposed(q), sb_pinv_inverse(s));
        if (sb_pinv_certify(s, s->n, as_good_as_an_svd))
            return true;
    }
    s->result.passes = 2;
    const sb_view t = second_pass(s, q, y);
    if (t.rows == 0)
        return false;
    sb_product(dense, t, sb_transposed(q), sb_pinv_inverse(s));
    return sb_pinv_certify(s, s->n, as_good_as_an_svd);
}

/* W = W - Q (Q^T W) */
static void project_out(sb_pinv_solver *s, sb_view q, sb_view w)
{
    const sb_view coefficients = sb_view_of(s->output, q.cols, w.cols);
    sb_product(&s->dense, sb_transposed(q), w, coefficients);
    sb_multiply(&s->dense, -1, q, coefficients, 1, w);
}

static bool orthonormalise(sb_pinv_solver *s, sb_view from, sb_view to)
{
    const sb_view y = inverse_factor(&s->dense, from, s->output, s->y);
    if (y.rows > 0)
        sb_product(&s->dense, from, y, to);
    return y.rows > 0;
}

/* Moves the columns of W that its Gram matrix `h` resolves into the basis, and leaves in W what
 * the basis does not explain of the others. False on failure. */
static bool take_band(sb_pinv_solver *s, sb_view h, double least_pivot, sb_view *w, size_t *rank)
{
    const size_t taken = sb_choose_pivots(&s->dense, &s->pivoting, h, least_pivot, s->host_order);
    sb_job_write(s->dense.job, s->order, 0, w->cols * sizeof(int32_t), s->host_order);
    const bool in_z = w->buffer == s->z;
    const sb_view sorted = sb_view_of(in_z ? s->w : s->z, s->m, w->cols);
    sb_gather(&s->dense, *w, s->order, sorted);
    (void)sb_pinv_borrow_w(s);

    const sb_view q = sb_view_of(s->q, s->m, s->n), band = sb_columns(q, *rank, taken);
    const sb_view rough = sb_view_of(in_z ? s->z : s->w, s->m, taken);
    if (taken == 0 || !orthonormalise(s, sb_columns(sorted, 0, taken), rough))
        return false;
    project_out(s, sb_columns(q, 0, *rank), rough);
    if (!orthonormalise(s, rough, band))
        return false;
    *rank += taken;
    *w = sb_columns(sorted, taken, w->cols - taken);
    project_out(s, band, *w);
    project_out(s, sb_columns(q, 0, *rank), *w);
    return true;
}

/* Builds in s->q an orthonormal basis that leaves no more of A than the cut, in the 2-norm. A band
 * is about four decades of singular values in f64. Returns the rank, or 0 on failure. */
static size_t find_range(sb_pinv_solver *s)
{
    sb_view w = sb_pinv_matrix(s);
    const double cut = s->cutoff * sb_probe_norm(&s->probes, w, POWER_STEPS), squared = cut * cut;
    size_t rank = 0;
    for (s->result.bands = 0; w.cols > 0; s->result.bands++) {
        const sb_view h = sb_view_of(s->output, w.cols, w.cols);
        sb_product(&s->dense, sb_transposed(w), w, sb_upper(h));
        const sb_trace trace = sb_trace_of(&s->dense, h);
        if (trace.sum <= squared ||
            (trace.largest <= squared && sb_probe_norm(&s->probes, w, POWER_STEPS) <= cut))
            break;
        const double least_pivot = fmax(sqrt(s->dense.epsilon) * trace.largest,
                                        fmin(squared / (double)s->n, trace.largest / 2));
        if (s->result.bands == MOST_BANDS || !take_band(s, h, least_pivot, &w, &rank))
            return 0;
    }
    return rank;
}

static bool prepare_any_rank_tier(sb_pinv_solver *s)
{
    if (s->host_order == NULL) {
        s->host_order = g_new(int32_t, s->n);
        s->order = sb_job_scratch(s->dense.job, s->n * sizeof(int32_t));
        s->z = sb_dense_scratch(&s->dense, s->m * s->n);
        s->b = sb_dense_scratch(&s->dense, s->n * s->n);
        s->pivoting = sb_pivoting_new(&s->dense, s->n);
    }
    return sb_job_ok(s->dense.job);
}

/* A = Q B^T with B = A^T Q, so X = pinv(B)^T Q^T. Pivoting leaves B well conditioned but for the
 * lengths of its columns, and those do not matter to Cholesky. */
static bool any_rank_tier(sb_pinv_solver *s)
{
    sb_dense *dense = &s->dense;
    const size_t rank = prepare_any_rank_tier(s) ? find_range(s) : 0;
    if (rank == 0)
        return false;
    const sb_view q = sb_columns(sb_view_of(s->q, s->m, s->n), 0, rank);
    const sb_view b = sb_view_of(s->b, s->n, rank), q_of_b = sb_view_of(s->z, s->n, rank);
    sb_product(dense, sb_transposed(sb_pinv_matrix(s)), q, b);
    if (!orthonormalise(s, b, q_of_b))
        return false;
    const sb_view t = second_pass(s, q_of_b, sb_upper(sb_view_of(s->y, rank, rank)));
    if (t.rows == 0)
        return false;
    sb_product(dense, q_of_b, sb_transposed(t), b);
    sb_product(dense, b, sb_transposed(q), sb_pinv_inverse(s));
    return sb_pinv_certify(s, rank, as_good_as_an_svd);
}

static void svd_tier(sb_pinv_solver *s)
{
    sb_job *job = s->dense.job;
    const size_t bytes = s->m * s->n * s->dense.entry_bytes;
    if (s->svd == NULL && sb_job_ok(job)) {
        job->status = sb_svd_new(job->spec->precision, s->wide ? s->n : s->m, s->wide ? s->m : s->n,
                                 &s->svd, &job->error);
        s->host_x = g_try_malloc(bytes);
        if (s->host_x == NULL)
            sb_job_fail(job, SB_ERR_MEMORY, "no memory for an SVD on the host");
    }
    if (!sb_job_ok(job))
        return;
    size_t rank = 0;
    sb_job_read(job, sb_pinv_matrix(s).buffer, 0, bytes, sb_svd_matrix(s->svd));
    if (sb_job_ok(job))
        job->status = sb_svd_invert(s->svd, s->cutoff, s->host_x, &rank, &job->error);
    sb_job_write(job, s->output, 0, bytes, s->host_x);
    /* The SVD is the last word, so this only records the estimates. */
    (void)sb_pinv_certify(s, rank, as_good_as_an_svd);
}

void sb_pinv_robust(sb_pinv_solver *s)
{
    s->result.status = SB_PINV_SOLVED;
    s->result.tier = 1;
    if (full_rank_tier(s))
        return;
    s->result.tier = 2;
    if (any_rank_tier(s))
        return;
    s->result.tier = 3;
    svd_tier(s);
}
