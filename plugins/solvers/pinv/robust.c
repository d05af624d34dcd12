/* Three tiers, of which the first to pass the certificate gives the answer: the quick routes, which
 * need symmetry or full rank; pivoted CholeskyQR in bands, at any rank; and an SVD on the host. A
 * skinny matrix has a route of its own. */
#include "solvers/pinv/solver.h"

#include <math.h>

enum { MOST_BANDS = 12 };

/* No kept singular value is near the cut. This also stops a huge X from loosening its own bound. */
static bool clear_of_the_cut(const sb_pinv_solver *s, double condition)
{
    return condition * s->cutoff <= 0.5;
}

/* It has the residuals of a backward-stable method. */
static bool as_good_as_an_svd(const sb_pinv_solver *s, const sb_residuals *r, double condition)
{
    const double bound = fmin(10 * s->dense.epsilon * (condition + sqrt((double)s->m)), 0.01);
    return clear_of_the_cut(s, condition) && r->axa <= bound && r->xax <= bound &&
           r->symmetry <= bound && r->identity <= bound;
}

static bool skinny_route(sb_pinv_solver *s)
{
    sb_skinny *k = &s->skinny;
    if (k->dense == NULL || !sb_skinny_invert(k, sb_pinv_matrix(s).buffer, s->output))
        return false;
    s->result.as_skinny = true;
    s->result.rank = k->rank;
    s->result.passes = k->passes;
    s->result.condition = k->condition;
    return true;
}

static bool symmetric_route(sb_pinv_solver *s)
{
    const size_t rank = sb_pinv_by_symmetry(s);
    s->result.by_symmetry = rank > 0 && sb_pinv_certify(s, rank, as_good_as_an_svd);
    return s->result.by_symmetry;
}

/* If one pass seemed enough for a block and was not, every block takes two. */
static bool full_rank_route(sb_pinv_solver *s)
{
    const sb_view q = sb_view_of(s->q, s->m, s->n), y = sb_view_of(s->y, s->n, s->n);
    for (unsigned least = 1; least <= 2; least++) {
        s->result.passes = sb_orthogonalise(&s->orthogonaliser, sb_pinv_matrix(s),
                                            s->cutoff * s->norm, least, q, y);
        if (s->result.passes == 0)
            return false;
        sb_product(&s->dense, sb_upper(y), sb_transposed(q), sb_pinv_inverse(s));
        if (sb_pinv_certify(s, s->n, as_good_as_an_svd))
            return true;
        if (!clear_of_the_cut(s, s->result.condition))
            break;
    }
    return false;
}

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

/* Moves the columns of W that its Gram matrix `h` resolves into the basis, and leaves in W what
 * the basis does not explain of the others. False on failure. */
static bool take_band(sb_pinv_solver *s, sb_view h, double least_pivot, double cut, sb_view *w,
                      size_t *rank)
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
    if (w->cols > 0 && sb_probe_remainder(&s->probes, band, *w) <= cut / 2)
        *w = sb_columns(*w, 0, 0);
    project_out(s, band, *w);
    project_out(s, sb_columns(q, 0, *rank), *w);
    return true;
}

/* Builds in s->q an orthonormal basis that leaves no more of A than the cut, in the 2-norm. A band
 * is about four decades of singular values in f64. Returns the rank, or 0 on failure. */
static size_t find_range(sb_pinv_solver *s)
{
    sb_view w = sb_pinv_matrix(s);
    const double cut = s->cutoff * sb_probe_norm(&s->probes, w, SB_FULL_STEPS), squared = cut * cut;
    size_t rank = 0;
    for (s->result.bands = 0; w.cols > 0; s->result.bands++) {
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
    return rank;
}

static bool prepare_any_rank_tier(sb_pinv_solver *s)
{
    if (s->z == NULL) {
        s->z = sb_dense_scratch(&s->dense, s->m * s->n);
        s->b = sb_dense_scratch(&s->dense, s->n * s->n);
        s->pivoting = sb_pivoting_new(&s->dense, s->n);
    }
    return sb_job_ok(s->dense.job);
}

/* A = Q B^T with B = A^T Q, so X = pinv(B)^T Q^T. */
static bool any_rank_tier(sb_pinv_solver *s)
{
    sb_dense *dense = &s->dense;
    const size_t rank = prepare_any_rank_tier(s) ? find_range(s) : 0;
    if (rank == 0)
        return false;
    const sb_view q = sb_columns(sb_view_of(s->q, s->m, s->n), 0, rank);
    const sb_view b = sb_view_of(s->b, s->n, rank), q_of_b = sb_view_of(s->z, s->n, rank);
    sb_product(dense, sb_transposed(sb_pinv_matrix(s)), q, b);
    const sb_view y = sb_view_of(s->y, rank, rank);
    if (sb_orthogonalise(&s->orthogonaliser, b, 0, 1, q_of_b, y) == 0)
        return false;
    sb_product(dense, q_of_b, sb_transposed(sb_upper(y)), b);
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
    if (skinny_route(s))
        return;
    sb_pinv_begin(s);
    if (symmetric_route(s) || full_rank_route(s))
        return;
    s->result.tier = 2;
    if (any_rank_tier(s))
        return;
    s->result.tier = 3;
    svd_tier(s);
}
