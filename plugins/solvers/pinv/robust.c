/* Three tiers, of which the first to pass the certificate gives the answer: the quick routes, which
 * need symmetry or full rank; QR with pivoting in bands, at any rank; and an SVD on the host. A
 * skinny matrix has a route of its own. */
#include "solvers/pinv/solver.h"

#include <math.h>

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

static sb_qr begin_qr(sb_pinv_solver *s, bool careful)
{
    return sb_qr_begin(&s->orthogonaliser, sb_pinv_matrix(s), careful, sb_view_of(s->q, s->m, s->n),
                       sb_view_of(s->y, s->n, s->n));
}

/* On failure, `qr` has the columns that pivoting may start from. */
static bool full_rank_route(sb_pinv_solver *s, sb_qr *qr)
{
    if (!sb_qr_extend(qr, s->n, s->cutoff * s->norm) || !sb_qr_polish(qr, 1))
        return false;
    s->result.passes = qr->passes;
    sb_product(&s->dense, sb_upper(qr->y), sb_transposed(qr->q), sb_pinv_inverse(s));
    return sb_pinv_certify(s, s->n, as_good_as_an_svd);
}

static bool any_rank_route(sb_pinv_solver *s, sb_qr *qr)
{
    s->result.tier = 2;
    s->result.by_null_space = false;
    const size_t rank = sb_pinv_by_bands(s, qr);
    return rank > 0 && sb_pinv_certify(s, rank, as_good_as_an_svd);
}

/* The first attempt wastes little if the rank is not full: pivoting starts where the columns gave
 * out. The second takes no short cut. */
static bool qr_routes(sb_pinv_solver *s)
{
    sb_qr qr = begin_qr(s, false);
    if (full_rank_route(s, &qr) || (qr.done < s->n && any_rank_route(s, &qr)))
        return true;
    qr = begin_qr(s, true);
    return any_rank_route(s, &qr);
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
    if (symmetric_route(s) || qr_routes(s))
        return;
    s->result.tier = 3;
    svd_tier(s);
}
