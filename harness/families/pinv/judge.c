#include "families/pinv/judge.h"

#include "base/random.h"
#include "families/pinv/algebra.h"

#include <float.h>
#include <solvebench/pinv.h>

/* A residual with a side above EXACT_SIDE is measured on PROBES secret Gaussian vectors. */
enum { EXACT_SIDE = 256, PROBES = 64, POWER_STEPS = 20 };

void sb_pinv_judge_clear(sb_pinv_judge *judge)
{
    g_free(judge->a);
    g_free(judge->reference);
}

static size_t count_above(const double *values, size_t count, double cut)
{
    size_t above = 0;
    while (above < count && values[above] > cut)
        above++;
    return above;
}

static sb_pinv_truth truth_of_spectrum(const double *s, size_t count, double cutoff)
{
    const double cut = cutoff * s[0];
    sb_pinv_truth t = {.rank = count_above(s, count, cut),
                       .least_rank = count_above(s, count, 2 * cut),
                       .most_rank = count_above(s, count, cut / 2)};
    t.condition = s[0] / s[t.rank - 1];
    t.most_condition = s[0] / s[t.most_rank - 1];
    t.sensitivity = s[0] / (s[t.rank - 1] - (t.rank < count ? s[t.rank] : 0));
    t.dropped = sb_algebra_distance(s + t.least_rank, NULL, count - t.least_rank) /
                sb_algebra_distance(s, NULL, count);
    return t;
}

static sb_status solve_by_svd(sb_pinv_judge *judge, size_t m, size_t n, sb_error *err)
{
    const size_t k = MIN(m, n);
    g_autofree double *u = sb_algebra_new(m * k, err), *vt = sb_algebra_new(k * n, err);
    g_autofree double *values = sb_algebra_new(k, err), *x = sb_algebra_new(m * n, err);
    if (u == NULL || vt == NULL || values == NULL || x == NULL)
        return SB_ERR_MEMORY;
    memcpy(x, judge->a, m * n * sizeof(double));
    SB_TRY(sb_algebra_svd(x, m, n, u, values, vt, err));
    judge->truth = truth_of_spectrum(values, k, judge->cutoff);
    for (size_t i = 0; i < k; i++)
        for (size_t j = 0; j < n; j++)
            vt[i * n + j] = i < judge->truth.rank ? vt[i * n + j] / values[i] : 0;
    sb_algebra_product((sb_factor){vt, n, k, true}, (sb_factor){u, k, m, true}, x);
    judge->reference = g_steal_pointer(&x);
    return SB_OK;
}

static double *scaled_copy(const sb_array *array, int exponent, sb_error *err)
{
    double *copy = sb_algebra_new(array->rows * array->cols, err);
    for (size_t i = 0; copy != NULL && i < array->rows * array->cols; i++) {
        const double value = sb_array_get(array, i);
        copy[i] = exponent == 0 ? value : ldexp(value, exponent);
    }
    return copy;
}

/* Leaves judge->a NULL if the matrix is zero or not finite. */
static sb_status get_ready(sb_pinv_judge *judge, const sb_array *a, sb_error *err)
{
    double largest = 0;
    judge->finite = true;
    for (size_t i = 0; i < a->rows * a->cols; i++) {
        largest = MAX(largest, fabs(sb_array_get(a, i)));
        judge->finite = judge->finite && isfinite(sb_array_get(a, i));
    }
    if (judge->finite && largest > 0) {
        SB_TRY(sb_algebra_load(err));
        (void)frexp(largest, &judge->exponent);
        g_free(judge->a);
        judge->a = scaled_copy(a, -judge->exponent, err);
        if (judge->a == NULL)
            return SB_ERR_MEMORY;
        if (judge->use_svd)
            SB_TRY(solve_by_svd(judge, a->rows, a->cols, err));
    }
    judge->ready = true;
    return SB_OK;
}

/* Fills `omega` so that ||E omega||_F is ||E||_F, exactly or on average. */
static sb_factor test_vectors(size_t length, uint64_t secret, double *omega)
{
    const size_t count = length <= EXACT_SIDE ? length : PROBES;
    for (size_t i = 0; i < length * count; i++)
        omega[i] = count == length ? i / count == i % count
                                   : sb_random_normal(secret, length, i) / sqrt(PROBES);
    return (sb_factor){omega, length, count, false};
}

static double apart(sb_factor u, sb_factor v)
{
    return sb_algebra_distance(u.values, v.values, u.rows * u.cols);
}

static double norm_of(sb_factor a)
{
    return sb_algebra_distance(a.values, NULL, a.rows * a.cols);
}

/* ||PQP - P|| / ||P|| and ||QP - (QP)^T||. */
static sb_status measure_side(sb_factor p, sb_factor q, uint64_t secret, double *reproduces,
                              double *asymmetry, sb_error *err)
{
    const size_t block = MAX(p.rows, p.cols) * (p.cols <= EXACT_SIDE ? p.cols : PROBES);
    g_autofree double *room = sb_algebra_new(4 * block, err);
    if (room == NULL)
        return SB_ERR_MEMORY;
    double *const b0 = room, *const b1 = b0 + block, *const b2 = b1 + block, *const b3 = b2 + block;
    const sb_factor omega = test_vectors(p.cols, secret, b0);
    const sb_factor once = sb_algebra_product(p, omega, b1), qp = sb_algebra_product(q, once, b2);
    *reproduces = apart(sb_algebra_product(p, qp, b3), once) / norm_of(p);
    const sb_factor half = sb_algebra_product(sb_factor_transposed(q), omega, b1);
    *asymmetry = apart(sb_algebra_product(sb_factor_transposed(p), half, b3), qp);
    return SB_OK;
}

static sb_status measure(sb_pinv_judge *judge, sb_factor a, sb_factor x, uint64_t secret,
                         sb_error *err)
{
    sb_pinv_measures *found = &judge->measures;
    double trace = 0;
    for (size_t i = 0; i < x.rows; i++)
        for (size_t j = 0; j < x.cols; j++)
            trace += x.values[i * x.cols + j] * a.values[j * a.cols + i];
    found->rank = round(trace);
    SB_TRY(measure_side(a, x, secret, &found->penrose[0], &found->penrose[3], err));
    SB_TRY(measure_side(x, a, secret, &found->penrose[1], &found->penrose[2], err));
    const double rank = judge->use_svd ? (double)judge->truth.rank : found->rank;
    found->penrose[2] /= sqrt(fmax(1, fmin(rank, (double)MIN(a.rows, a.cols))));
    found->penrose[3] /= sqrt(fmax(1, fmin(rank, (double)MIN(a.rows, a.cols))));
    const sb_factor reference = {judge->reference, x.rows, x.cols, false};
    found->forward_error = judge->use_svd ? apart(x, reference) / norm_of(reference) : (double)NAN;
    return SB_OK;
}

/* By the power method. */
static double spectral_norm(sb_factor a, uint64_t secret)
{
    g_autofree double *v = g_new(double, a.cols), *u = g_new(double, a.rows);
    for (size_t i = 0; i < a.cols; i++)
        v[i] = sb_random_normal(secret, 0, i);
    const sb_factor vector = {v, a.cols, 1, false};
    for (int step = 0; step < POWER_STEPS; step++) {
        const double length = norm_of(vector);
        for (size_t i = 0; i < a.cols; i++)
            v[i] /= length;
        sb_algebra_product(sb_factor_transposed(a), sb_algebra_product(a, vector, u), v);
    }
    return sqrt(norm_of(vector));
}

/* With no SVD, the answer's own norm gives the condition number. No right answer has one above the
 * reciprocal of the cut, so a huge X gains nothing by it. */
static sb_pinv_truth truth_of_answer(const sb_pinv_judge *judge, sb_factor a, sb_factor x,
                                     uint64_t secret)
{
    const double norm = spectral_norm(a, secret), order = (double)MIN(a.rows, a.cols);
    const double condition = fmin(fmax(norm * spectral_norm(x, secret), 1), 2 / judge->cutoff);
    const double rank = fmax(1, fmin(judge->measures.rank, order));
    return (sb_pinv_truth){.rank = (size_t)rank,
                           .least_rank = (size_t)rank - (condition * judge->cutoff > 0.5),
                           .most_rank = (size_t)rank,
                           .condition = condition,
                           .most_condition = condition,
                           .sensitivity = condition,
                           .dropped = sqrt(order - rank) * judge->cutoff * norm / norm_of(a)};
}

typedef struct bounds {
    double forward_error, residual;
} bounds;

/* A backward-stable method moves X by a multiple of epsilon times the sensitivity (Wedin, 1973).
 * The loose class is held to what the normal equations can reach. */
static bounds bounds_for(const sb_pinv_truth *t, bool loose, double epsilon, double side)
{
    const double k = t->most_condition;
    if (loose)
        return (bounds){10 * epsilon * (k * k + sqrt(side)),
                        10 * epsilon * (k * k * k + sqrt(side))};
    return (bounds){100 * epsilon * (t->sensitivity + sqrt(side)),
                    100 * epsilon * (k + sqrt(side))};
}

/* Keeps in the verdict the measure that comes nearest to its limit, or passes it furthest. */
static void weigh(sb_verdict *verdict, const char *name, double value, double limit)
{
    value = isnan(value) ? (double)INFINITY : value;
    if (value / limit <= verdict->error / verdict->limit)
        return;
    verdict->error = value;
    verdict->limit = limit;
    g_snprintf(verdict->message, sizeof verdict->message, "%s is %.3g, and the limit is %.3g", name,
               value, limit);
}

static void conclude(sb_verdict *verdict, sb_outcome outcome, const char *message)
{
    g_autofree char *copy = g_strdup(message);
    verdict->outcome = outcome;
    verdict->solved = outcome <= SB_INCONCLUSIVE;
    g_strlcpy(verdict->message, copy, sizeof verdict->message);
}

static void decide(const sb_pinv_judge *judge, bounds allowed, sb_verdict *verdict)
{
    static const char *const names[] = {"the residual of AXA = A", "the residual of XAX = X",
                                        "the asymmetry of AX", "the asymmetry of XA"};
    const sb_pinv_truth *t = &judge->truth;
    const sb_pinv_measures *found = &judge->measures;
    const bool ambiguous = t->least_rank != t->most_rank;
    verdict->error = 0;
    verdict->limit = allowed.residual;
    for (size_t i = 0; i < SB_COUNT(names); i++)
        weigh(verdict, names[i], found->penrose[i], allowed.residual + (i == 0 ? t->dropped : 0));
    if (judge->use_svd && !ambiguous)
        weigh(verdict, "the distance from the SVD's answer", found->forward_error,
              allowed.forward_error);

    const bool vague = fmax(allowed.residual, ambiguous ? 0 : allowed.forward_error) > 0.1;
    g_autofree char *other_rank =
        g_strdup_printf("its rank is %.6g, and the matrix's is %zu", found->rank, t->rank);
    if (!vague && !(found->rank >= (double)t->least_rank && found->rank <= (double)t->most_rank))
        conclude(verdict, SB_WRONG, other_rank);
    else if (verdict->error > verdict->limit)
        conclude(verdict, SB_WRONG, verdict->message);
    else if (ambiguous)
        conclude(verdict, SB_INCONCLUSIVE,
                 "the rank is ambiguous: a singular value lies within a factor 2 of the cut, which "
                 "-P cutoff moves");
    else if (vague)
        conclude(
            verdict, SB_INCONCLUSIVE,
            "the matrix is so ill-conditioned that rounding alone could cause an error of 10%");
    else
        conclude(verdict, SB_PASS,
                 judge->use_svd ? "" : "checked by the Penrose conditions alone, with no SVD");
}

/* The precision's epsilon, or what is left of it if the entries of X are subnormal. */
static double epsilon_at(const sb_pinv_judge *judge, sb_type precision, sb_factor x)
{
    const double epsilon = precision == SB_F64 ? DBL_EPSILON : (double)FLT_EPSILON;
    const double spacing = precision == SB_F64 ? DBL_TRUE_MIN : (double)FLT_TRUE_MIN;
    x.values = judge->use_svd ? judge->reference : x.values;
    const double typical = norm_of(x) / sqrt((double)(x.rows * x.cols));
    return fmin(fmax(epsilon, ldexp(spacing, judge->exponent) / fmax(typical, 1e-12)), 1);
}

static sb_status judge_inverse(sb_pinv_judge *judge, const sb_pinv_claim *claim,
                               sb_verdict *verdict, sb_error *err)
{
    const sb_array *output = claim->x;
    const sb_answer *answer = claim->answer;
    g_autofree double *values = scaled_copy(output, judge->exponent, err);
    if (values == NULL)
        return SB_ERR_MEMORY;
    const sb_factor a = {judge->a, output->cols, output->rows, false};
    const sb_factor x = {values, output->rows, output->cols, false};
    if (judge->a == NULL) {
        verdict->error = verdict->limit = judge->measures.rank = 0;
        for (size_t i = 0; i < x.rows * x.cols; i++)
            verdict->error += fabs(values[i]);
        conclude(verdict, verdict->error == 0 ? SB_PASS : SB_WRONG,
                 verdict->error == 0 ? "" : "the pseudoinverse of a zero matrix is zero");
        return SB_OK;
    }
    SB_TRY(measure(judge, a, x, answer->secret, err));
    if (!judge->use_svd)
        judge->truth = truth_of_answer(judge, a, x, answer->secret);
    decide(judge,
           bounds_for(&judge->truth, answer->loose, epsilon_at(judge, output->type, x),
                      (double)MAX(a.rows, a.cols)),
           verdict);
    judge->measured = true;
    return SB_OK;
}

static bool may_overflow(const sb_pinv_judge *judge, const sb_array *x)
{
    if (judge->a == NULL)
        return false;
    /* The scaled matrix has a singular value of at least 1/2. */
    const double bound = judge->use_svd
                             ? sb_algebra_distance(judge->reference, NULL, x->rows * x->cols)
                             : 2 / judge->cutoff;
    return ldexp(2 * bound, -judge->exponent) > (x->type == SB_F64 ? DBL_MAX : (double)FLT_MAX);
}

static void record_rejection(const sb_pinv_judge *judge, const sb_pinv_claim *claim,
                             sb_verdict *verdict)
{
    g_autofree char *message = g_strdup_printf(
        "the result failed the method's own certificate: its worst Penrose residual is %.3g",
        sb_pinv_worst(judge->measures.penrose));
    conclude(verdict, judge->demanding && !claim->answer->loose ? SB_WRONG : SB_UNSOLVED, message);
}

static sb_status judge_answer(sb_pinv_judge *judge, const sb_pinv_claim *claim, sb_verdict *verdict,
                              sb_error *err)
{
    const int status = (int)claim->status;
    if (status < SB_PINV_SOLVED || status > SB_PINV_OVERFLOW) {
        conclude(verdict, SB_WRONG, "the status was not written, or is not a known one");
    } else if (!judge->finite) {
        conclude(verdict, status == SB_PINV_NOT_FINITE ? SB_UNSOLVED : SB_WRONG,
                 status == SB_PINV_NOT_FINITE ? "the matrix holds NaN or infinity"
                                              : "the matrix holds NaN, and the status ignores it");
    } else if (status == SB_PINV_OVERFLOW && may_overflow(judge, claim->x)) {
        conclude(verdict, SB_UNSOLVED, "the pseudoinverse is too large for this precision");
    } else if (status >= SB_PINV_NOT_FINITE) {
        conclude(verdict, SB_WRONG,
                 "the status says not finite, of a matrix and an answer that are");
    } else {
        SB_TRY(judge_inverse(judge, claim, verdict, err));
        if (verdict->outcome == SB_PASS && fabs(claim->rank - judge->measures.rank) > 0)
            conclude(verdict, SB_WRONG, "the rank that it gives is not that of its result");
        if (status == SB_PINV_REJECTED)
            record_rejection(judge, claim, verdict);
        else if (status == SB_PINV_UNCLAIMED && verdict->outcome == SB_WRONG)
            conclude(verdict, SB_UNSOLVED, verdict->message);
    }
    return SB_OK;
}

/* The least work known for a dense matrix of this rank: A^T A, its inverse factor and two
 * triangular products, or for a symmetric one an inverse by Cholesky. Zero entries may cost
 * nothing. */
static double least_work(const sb_pinv_judge *judge, const sb_array *a)
{
    if (judge->a == NULL)
        return 0;
    bool symmetric = a->rows == a->cols;
    double nonzeros = 0;
    for (size_t i = 0; i < a->rows; i++)
        for (size_t j = 0; j < a->cols; j++) {
            nonzeros += judge->a[i * a->cols + j] != 0;
            symmetric = symmetric && judge->a[i * a->cols + j] == judge->a[j * a->cols + i];
        }
    const double rank = (double)judge->truth.rank, entries = (double)(a->rows * a->cols);
    return nonzeros * rank * (symmetric ? 1 : 3 + 2 * rank * rank / (3 * entries));
}

sb_status sb_pinv_judge_claim(sb_pinv_judge *judge, const sb_pinv_claim *claim, sb_verdict *verdict,
                              sb_error *err)
{
    judge->measured = false;
    if (!judge->ready)
        SB_TRY(get_ready(judge, claim->a, err));
    SB_TRY(judge_answer(judge, claim, verdict, err));
    judge->least_work = least_work(judge, claim->a);
    return SB_OK;
}
