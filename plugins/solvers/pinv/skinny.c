/* A skinny matrix costs what it costs to read, so this route reads it as few times as it can, and
 * leaves all else to the host, on n x n matrices in f64.
 *
 * A pass sums the Gram matrix G of Q = A inv(R) without storing Q. R starts as the identity. While
 * G = U^T U is ill conditioned, R becomes U R and the pass is repeated. Then Q inv(U) is
 * orthonormal, U R has the singular values of A, and X = pinv(U R) inv(U)^T Q^T, where an SVD gives
 * pinv(U R). Those are the steps of LAPACK's own SVD of such a matrix, so there is no certificate.
 *
 * The host adds the rows of delta I to A, with delta at the level of rounding and below the cut.
 * That gives every matrix full rank, and so an R. */
#include "solvers/pinv/skinny.h"

#include <math.h>

/* A GPU keeps the Gram matrix in registers, and a CPU in its first cache. */
enum { MOST_COLUMNS = 32, MOST_ON_GPU = 12, MOST_UNROLLED = 12, LEAST_ROWS = 512 };
enum { MOST_PASSES = 6, DELTA_EPSILONS = 8 };
enum { CPU_PARTS = 256, CPU_ROWS = 1024, GPU_PARTS = 1 << 15, GPU_ROWS = 8, GPU_SHARES = 128 };

typedef struct square {
    double at[MOST_COLUMNS][MOST_COLUMNS];
} square;

void sb_skinny_source(sb_skinny *k, sb_dense *dense, size_t m, size_t n, bool wide, double cutoff)
{
    sb_job *job = dense->job;
    const bool cpu = job->traits->kind == SB_KIND_CPU;
    if (n == 0 || n > (cpu ? MOST_COLUMNS : MOST_ON_GPU) || m < LEAST_ROWS ||
        cutoff < 8 * DELTA_EPSILONS * dense->epsilon)
        return;
    *k = (sb_skinny){dense, m, n, .cutoff = cutoff};
    k->parts = cpu ? MIN(sb_pieces(m, CPU_ROWS), CPU_PARTS) : MIN(m / GPU_ROWS, GPU_PARTS);
    k->shares = cpu ? 1 : MIN(k->parts, GPU_SHARES);
    sb_job_define(job, "COLUMNS", (int64_t)n);
    sb_job_define(job, "WIDE", wide);
    sb_job_define(job, "UNROLLED", n <= MOST_UNROLLED);
    sb_job_include(job, "pinv/skinny.h");
}

static size_t pairs(const sb_skinny *k)
{
    return k->n * (k->n + 1) / 2;
}

void sb_skinny_prepare(sb_skinny *k)
{
    sb_job *job = k->dense->job;
    k->factors = sb_dense_scratch(k->dense, 2 * k->n * k->n);
    k->sums = sb_dense_scratch(k->dense, pairs(k) * k->parts);
    k->totals = sb_dense_scratch(k->dense, pairs(k) * k->shares);
    if (sb_job_ok(job))
        job->status = sb_svd_new(SB_F64, k->n, k->n, &k->svd, &job->error);
}

void sb_skinny_release(sb_skinny *k)
{
    sb_svd_free(k->svd);
}

/* ---- On the host. All but G and T are upper triangles. ---- */

static square inverse_of(size_t n, const square *u)
{
    square y = {0};
    for (size_t j = 0; j < n; j++)
        for (size_t i = j + 1; i-- > 0;) {
            double sum = i == j;
            for (size_t l = i + 1; l <= j; l++)
                sum -= u->at[i][l] * y.at[l][j];
            y.at[i][j] = sum / u->at[i][i];
        }
    return y;
}

static square product_of(size_t n, const square *u, const square *r)
{
    square both = {0};
    for (size_t i = 0; i < n; i++)
        for (size_t l = i; l < n; l++)
            for (size_t j = l; j < n; j++)
                both.at[i][j] += u->at[i][l] * r->at[l][j];
    return both;
}

/* Of G with its diagonal times 1 + shift. A lost pivot leaves NaN or infinity. */
static square cholesky_of(size_t n, const square *g, double shift)
{
    square u = {0};
    for (size_t i = 0; i < n; i++)
        for (size_t j = i; j < n; j++) {
            double sum = g->at[i][j] * (i == j ? 1 + shift : 1);
            for (size_t l = 0; l < i; l++)
                sum -= u.at[l][i] * u.at[l][j];
            u.at[i][j] = i == j ? sqrt(sum) : sum / u.at[i][i];
        }
    return u;
}

/* The trace of inv(G) once its diagonal is scaled to ones: n if the columns are orthogonal. */
static double dependence(size_t n, const square *g, const square *u)
{
    const square y = inverse_of(n, u);
    double trace = 0;
    for (size_t i = 0; i < n; i++)
        for (size_t j = i; j < n; j++)
            trace += g->at[i][i] * y.at[i][j] * y.at[i][j];
    return trace;
}

static void add_rows_of_delta(size_t n, const square *r, double delta, square *g)
{
    const square y = inverse_of(n, r);
    for (size_t i = 0; i < n; i++)
        for (size_t j = i; j < n; j++)
            for (size_t l = 0; l <= i; l++)
                g->at[i][j] += (delta * y.at[l][i]) * (delta * y.at[l][j]);
}

/* ---- With the device ---- */

static square sum_gram(sb_skinny *k, const sb_buffer *a)
{
    sb_job *job = k->dense->job;
    SB_LAUNCH(job, "skinny_gram", k->parts, 0, sb_arg_size(k->m), sb_arg_buffer(a),
              sb_arg_buffer(k->factors), sb_arg_i32(k->passes > 1), sb_arg_size(k->parts),
              sb_arg_buffer(k->sums));
    SB_LAUNCH(job, "skinny_totals", pairs(k) * k->shares, 0, sb_arg_size(k->parts),
              sb_arg_buffer(k->sums), sb_arg_size(k->shares), sb_arg_buffer(k->totals));
    double totals[MOST_ON_GPU * MOST_ON_GPU * GPU_SHARES];
    sb_read(k->dense, k->totals, pairs(k) * k->shares, totals);
    square g = {0};
    for (size_t i = 0, at = 0; i < k->n; i++)
        for (size_t j = i; j < k->n; j++)
            for (size_t share = 0; share < k->shares; share++)
                g.at[i][j] += totals[at++];
    return g;
}

static void send_r(const sb_skinny *k, const square *r)
{
    double packed[MOST_COLUMNS * MOST_COLUMNS];
    for (size_t i = 0; i < k->n; i++)
        for (size_t j = 0; j < k->n; j++)
            packed[i * k->n + j] = i == j ? 1 / r->at[i][j] : r->at[i][j];
    sb_write(k->dense, packed, k->n * k->n, k->factors, 0);
}

/* T = pinv(U R) inv(U)^T */
static void send_t(sb_skinny *k, const square *u, const square *r)
{
    sb_job *job = k->dense->job;
    const size_t n = k->n;
    const square both = product_of(n, u, r), y = inverse_of(n, u);
    for (size_t i = 0; i < n; i++)
        memcpy((double *)sb_svd_matrix(k->svd) + i * n, both.at[i], n * sizeof(double));
    double inverse[MOST_COLUMNS * MOST_COLUMNS], t[MOST_COLUMNS * MOST_COLUMNS] = {0};
    job->status = sb_svd_invert(k->svd, k->cutoff, inverse, &k->rank, &job->error);
    if (!sb_job_ok(job))
        return;
    k->condition = sb_svd_condition(k->svd, k->rank);
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < n; j++)
            for (size_t l = j; l < n; l++)
                t[i * n + j] += inverse[i * n + l] * y.at[j][l];
    sb_write(k->dense, t, n * n, k->factors, n * n);
}

bool sb_skinny_invert(sb_skinny *k, const sb_buffer *a, sb_buffer *x)
{
    sb_job *job = k->dense->job;
    const size_t n = k->n;
    const double epsilon = k->dense->epsilon;
    square r = {0};
    for (size_t i = 0; i < n; i++)
        r.at[i][i] = 1;
    double delta = 0;
    for (k->passes = 1; k->passes <= MOST_PASSES && sb_job_ok(job); k->passes++) {
        square g = sum_gram(k, a);
        for (size_t i = 0; k->passes == 1 && i < n; i++)
            delta = fmax(delta, DELTA_EPSILONS * epsilon * sqrt(g.at[i][i]));
        add_rows_of_delta(n, &r, delta, &g);
        square u = cholesky_of(n, &g, 0);
        if (dependence(n, &g, &u) <= 2 * (double)n + 2) {
            send_t(k, &u, &r);
            SB_LAUNCH(job, "skinny_invert", sb_dense_runs(k->dense, k->m), 0, sb_arg_size(k->m),
                      sb_arg_buffer(a), sb_arg_buffer(k->factors), sb_arg_i32(k->passes > 1),
                      sb_arg_buffer(x));
            return true;
        }
        /* The shift covers the rounding of the sums. */
        u = cholesky_of(n, &g, 16 * (double)n * epsilon);
        r = product_of(n, &u, &r);
        send_r(k, &r);
    }
    return false;
}
