/* Finds which pairs of blocks of Q must be made more orthogonal for a pseudoinverse.
 *
 * With E = Q^T Q - I, the inverse X = Y Q^T has X A - I = Y E R. So the overlap of blocks j and k
 * counts by the size of Y's columns in j and of R's rows in k. Modified Gram-Schmidt leaves an
 * overlap of epsilon times that same product, and storing X already costs epsilon
 * times the condition number. Hence only pairs whose singular values lie further apart than its
 * square root do harm, and those are half of the pairs at most.
 *
 * One probe vector for each k measures all the pairs. The columns of A count as if they had length
 * 1, so that their units do not matter. */
#include "solvers/pinv/qr.h"

#include <math.h>

enum { PROBES = SB_THIN };
/* The error may be what rounding X this many times would cause, plus the rounding of Q's own long
 * sums. */
enum { ROUNDINGS_OF_X = 4 };

/* Applies `m` to Gaussian vectors whose entries have these variances, or 1. `images` gets the
 * results, and `squares` the mean square of each of their entries. */
static void sample(sb_probes *probes, sb_view m, const double *variances, double *images,
                   double *squares)
{
    const size_t n = m.cols;
    sb_read(probes->dense, probes->gaussian, PROBES * n, images);
    for (size_t i = 0; variances != NULL && i < n; i++) {
        const double deviation = sqrt(variances[i]);
        for (size_t p = 0; p < PROBES; p++)
            images[p * n + i] *= deviation;
    }
    sb_probe_apply(probes, m, NULL, images);
    for (size_t i = 0; i < n; i++) {
        squares[i] = 0;
        for (size_t p = 0; p < PROBES; p++)
            squares[i] += images[p * n + i] * images[p * n + i] / PROBES;
    }
}

/* Squares of Frobenius norms. */
typedef struct errors {
    double of_pair[PROBES][PROBES]; /* What blocks j and k add to Y E R. */
    double of_y;
} errors;

static errors measure(const sb_qr *qr)
{
    sb_probes *probes = qr->o->probes;
    const size_t n = qr->done, width = qr->o->width;
    const sb_view r = sb_block(qr->r, 0, 0, n, n), y = sb_block(qr->y, 0, 0, n, n);
    const sb_view q = sb_columns(qr->q, 0, n), q_transposed = sb_transposed(q);
    g_autofree double *vectors = g_new(double, PROBES *n), *sent = g_new(double, PROBES *n);
    g_autofree double *of_a = g_new(double, n), *of_y = g_new(double, n);
    sample(probes, sb_transposed(r), NULL, vectors, of_a);
    sample(probes, sb_transposed(y), of_a, vectors, of_y);
    for (size_t i = 0; i < n; i++)
        of_a[i] = 1 / of_a[i];
    sample(probes, r, of_a, sent, vectors);

    /* Vector p keeps only its entries in block p % blocks, and comes back with E times those added.
     */
    const size_t blocks = sb_pieces(n, width), rounds = PROBES / blocks;
    for (size_t p = 0; p < PROBES; p++)
        for (size_t i = 0; i < n; i++)
            sent[p * n + i] = vectors[p * n + i] = i / width == p % blocks ? sent[p * n + i] : 0;
    sb_probe_apply(probes, q, &q_transposed, vectors);
    errors found = {0};
    for (size_t i = 0; i < n; i++) {
        found.of_y += of_y[i];
        for (size_t p = 0; p < rounds * blocks; p++) {
            const double added = vectors[p * n + i] - sent[p * n + i];
            found.of_pair[i / width][p % blocks] += of_y[i] * added * added / (double)rounds;
        }
    }
    return found;
}

sb_qr_survey sb_qr_survey_of(const sb_qr *qr, double slack)
{
    const size_t n = qr->done, width = qr->o->width, blocks = sb_pieces(n, width);
    sb_qr_survey survey = {0};
    if (qr->orthonormal == n)
        return survey;
    const errors found = measure(qr);
    const double rounding = pow(ROUNDINGS_OF_X, 2) * found.of_y + (double)qr->q.rows * (double)n;
    const double share = pow(slack * qr->o->dense->epsilon, 2) * rounding / (double)blocks;
    double spare = 0;
    for (size_t j = 0; j < blocks; j++) {
        spare += share;
        survey.askew[j] = !(found.of_pair[j][j] <= spare);
        spare -= survey.askew[j] ? 0 : found.of_pair[j][j];
        size_t reach = j;
        for (; reach > 0 && found.of_pair[j][reach - 1] <= spare; reach--)
            spare -= found.of_pair[j][reach - 1];
        survey.reach[j] = reach * width;
        for (size_t k = 0; k <= j; k++)
            survey.excess = hypot(survey.excess, sqrt(found.of_pair[j][k] / share));
    }
    return survey;
}
