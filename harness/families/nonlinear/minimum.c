#include "families/nonlinear/minimum.h"

#include "families/nonlinear/columns.h"

#include <math.h>

/* In tolerances, as parts of |r|: how near a minimum must be, and the slope that is surely false.
 */
enum { NEAR_TOLERANCES = 100, FALSE_TOLERANCES = 200 };

/* A probe moves r by this part of itself, or by so many times its noise. */
#define PROBE_PART 1e-5
#define PROBE_NOISES 64
/* The least pivot of the Hessian, where that of the linear model has a diagonal of 1. */
#define LEAST_CURVATURE 1e-5

typedef struct accuracy {
    double near;       /* Of an unknown: an error that is allowed however small r is. */
    double wide;       /* Of an unknown: the most that rounding may hide. */
    double tiny;       /* Of the model's terms: a change in r that never matters. */
    double coarseness; /* The backend's rounding over the verifier's. */
} accuracy;

static const accuracy in_f64 = {1e-7, 1e-3, 1e-9, 1}, in_f32 = {1e-3, 5e-2, 1e-4, 0x1p29};

struct sb_minimum_finder {
    const sb_equations *equations;
    const accuracy *accuracy;
    double tolerance;
    size_t m, n;
    sb_point point;
    const double *start;
    double size, noise; /* The lengths of r and of its noise. */
    double terms;       /* The sum of |x| times the length of its column. */
    sb_columns basis;
    double *hessian, *slopes, *work; /* In that basis. */
    double *probes, *probed;         /* Inputs and outputs of J's graph, a row of n each. */
};

sb_minimum_finder *sb_minimum_finder_new(const sb_equations *equations, sb_type precision,
                                         double tolerance)
{
    const size_t m = equations->m, n = equations->n;
    sb_minimum_finder *f = g_new(sb_minimum_finder, 1);
    *f =
        (sb_minimum_finder){.equations = equations,
                            .accuracy = precision == SB_F64 ? &in_f64 : &in_f32,
                            .tolerance = tolerance,
                            .m = m,
                            .n = n,
                            .point = sb_point_new(equations),
                            .basis = sb_columns_new(m, n),
                            .hessian = g_new0(double, (n * (n + 2))),
                            .probes = g_new0(double, (n * (equations->input_count + m * (n + 1))))};
    f->slopes = f->hessian + n * n;
    f->work = f->slopes + n;
    f->probed = f->probes + n * equations->input_count;
    return f;
}

void sb_minimum_finder_free(sb_minimum_finder *f)
{
    if (!f)
        return;
    sb_point_clear(&f->point);
    sb_columns_clear(&f->basis);
    g_free(f->hessian);
    g_free(f->probes);
    g_free(f);
}

/* Returns the largest. */
static double measure_slopes(sb_minimum_finder *f)
{
    double largest = 0;
    for (size_t k = 0; k < f->n; k++) {
        f->slopes[k] = sb_inner(f->basis.images + k * f->m, f->point.f, f->m);
        largest = fmax(largest, fabs(f->slopes[k]));
    }
    return largest;
}

static double allowed_slope(const sb_minimum_finder *f, double tolerances)
{
    return tolerances * f->tolerance * f->size + f->accuracy->tiny * f->terms +
           4 * f->accuracy->coarseness * f->noise;
}

/* ---- The Hessian ---- */

static void evaluate_probes(sb_minimum_finder *f, double reach)
{
    const size_t n = f->n;
    for (size_t i = 0; i < f->equations->input_count; i++)
        for (size_t k = 0; k < n; k++)
            f->probes[i * n + k] =
                f->point.x[i] + (i < n ? reach * f->basis.directions[k * n + i] : 0);
    sb_evaluate_batch(f->equations->jacobian, n, n, f->probes, f->probed);
}

/* It does not on a plateau, where a direction is so long that it leaves the neighbourhood. */
static bool follows_model(const sb_minimum_finder *f, size_t k, double reach)
{
    double squares = 0;
    for (size_t i = 0; i < f->m; i++) {
        const double slope = (f->probed[i * f->n + k] - f->point.f[i]) / reach;
        const double miss = slope - f->basis.images[k * f->m + i];
        squares += miss * miss;
    }
    return squares <= 1.0 / 16;
}

/* Row k of J' J plus the residuals times their second derivatives. */
static void fill_hessian_row(sb_minimum_finder *f, size_t k, double reach)
{
    const size_t m = f->m, n = f->n;
    double *bend = memset(f->work, 0, n * sizeof(double));
    for (size_t i = 0; i < m; i++) {
        const double weight = f->point.f[i] / reach;
        for (size_t j = 0; j < n; j++) {
            const double there = f->probed[(m + i * n + j) * n + k];
            bend[j] += weight * ((isfinite(there) ? there : 0) - f->point.jacobian[i * n + j]);
        }
    }
    for (size_t j = 0; j <= k; j++)
        f->hessian[k * n + j] = sb_inner(f->basis.images + k * m, f->basis.images + j * m, m) +
                                sb_inner(f->basis.directions + j * n, bend, n);
}

/* Cholesky's factor replaces the lower triangle. False unless it is clearly positive definite. */
static bool factor_hessian(sb_minimum_finder *f)
{
    const double reach = fmax(PROBE_PART * f->size, PROBE_NOISES * f->noise);
    /* With no residual and no rounding, every term is 0. Nothing is lower than that. */
    const bool probed = reach > 0;
    evaluate_probes(f, reach);
    for (size_t k = 0; k < f->n; k++) {
        if (probed && !follows_model(f, k, reach))
            return false;
        fill_hessian_row(f, k, probed ? reach : 1);
        double *row = f->hessian + k * f->n;
        for (size_t j = 0; j < k; j++) {
            const double *above = f->hessian + j * f->n;
            row[j] = (row[j] - sb_inner(row, above, j)) / above[j];
        }
        const double pivot = row[k] - sb_inner(row, row, k);
        if (!(pivot > LEAST_CURVATURE))
            return false;
        row[k] = sqrt(pivot);
    }
    return true;
}

static void solve_hessian(const sb_minimum_finder *f, double *v)
{
    const size_t n = f->n;
    for (size_t k = 0; k < n; k++)
        v[k] = (v[k] - sb_inner(f->hessian + k * n, v, k)) / f->hessian[k * n + k];
    for (size_t k = n; k-- > 0;) {
        v[k] /= f->hessian[k * n + k];
        for (size_t j = 0; j < k; j++)
            v[j] -= f->hessian[k * n + j] * v[k];
    }
}

/* ---- The distance from the minimum ---- */

/* Rounding may hide a small part of an unknown's size or of its standard error. One that started at
 * 0 may well end there, and is then measured against the other terms. */
static double hidden_range(const sb_minimum_finder *f, size_t k, double spread)
{
    const double first = isfinite(f->start[k]) ? fabs(f->start[k]) : 0;
    const double range = f->accuracy->wide * fmax(fmax(fabs(f->point.x[k]), first), spread);
    if (first > 0)
        return range;
    if (f->terms == 0)
        return (double)INFINITY;
    return fmax(range, f->accuracy->tiny * f->terms / f->basis.lengths[k]);
}

/* Beside the floor of a curved valley the Hessian is far too large, and Newton's step too short. So
 * with orthonormal images, the step of the linear model must be short as well. */
static sb_minimum_finding weigh_unknown(sb_minimum_finder *f, size_t k, bool orthonormal)
{
    for (size_t j = 0; j < f->n; j++)
        f->work[j] = f->basis.directions[j * f->n + k];
    const double spread = f->size * sb_length(f->work, f->n);
    const double linear_step = orthonormal ? sb_inner(f->work, f->slopes, f->n) : 0;
    solve_hessian(f, f->work);
    const double distance = fmax(fabs(linear_step), fabs(sb_inner(f->work, f->slopes, f->n)));
    const double doubt = f->noise * sb_length(f->work, f->n), range = hidden_range(f, k, spread);
    if (!(doubt <= range))
        return SB_MINIMUM_HIDDEN;
    const double allowed = NEAR_TOLERANCES * f->tolerance * spread +
                           f->accuracy->near * fabs(f->point.x[k]) +
                           fmin(4 * f->accuracy->coarseness * doubt, range);
    return distance <= allowed ? SB_MINIMUM_NEAR : SB_MINIMUM_FAR;
}

static sb_minimum_finding weigh_in_basis(sb_minimum_finder *f, bool orthonormal)
{
    if (!factor_hessian(f))
        return SB_MINIMUM_FLAT;
    if (measure_slopes(f) > allowed_slope(f, NEAR_TOLERANCES))
        return SB_MINIMUM_FAR;
    sb_minimum_finding worst = SB_MINIMUM_NEAR;
    for (size_t k = 0; k < f->n; k++) {
        const sb_minimum_finding finding = weigh_unknown(f, k, orthonormal);
        worst = MAX(worst, finding);
    }
    return worst;
}

sb_minimum_finding sb_minimum_find(sb_minimum_finder *f, const double *x, const double *start,
                                   double *cosine, double *limit)
{
    memcpy(f->point.x, x, f->equations->input_count * sizeof *x);
    f->start = start;
    const bool finite = sb_point_examine(f->equations, &f->point);
    const bool moves = sb_columns_normalise(&f->basis, f->point.jacobian);
    f->size = sb_length(f->point.f, f->m);
    f->noise = sb_length(f->point.noise, f->m);
    f->terms = 0;
    for (size_t k = 0; k < f->n; k++)
        f->terms += fabs(x[k]) * f->basis.lengths[k];
    *cosine = finite ? 0 : (double)NAN;
    *limit = FALSE_TOLERANCES * f->tolerance;
    if (finite && f->size > 0) {
        *cosine = measure_slopes(f) / f->size;
        *limit = allowed_slope(f, FALSE_TOLERANCES) / f->size;
    }
    if (!(*cosine <= *limit))
        return SB_MINIMUM_SLOPED;
    if (!moves)
        return SB_MINIMUM_FLAT;

    /* Orthonormal images suit an ill-conditioned J. Where J loses rank at the minimum, only the
     * second derivatives hold x in place, and J's own columns show that. */
    const sb_minimum_finding first =
        sb_columns_orthogonalise(&f->basis) ? weigh_in_basis(f, true) : SB_MINIMUM_FLAT;
    if (first <= SB_MINIMUM_HIDDEN)
        return first;
    sb_columns_normalise(&f->basis, f->point.jacobian);
    const sb_minimum_finding second = weigh_in_basis(f, false);
    return MIN(first, second);
}

void sb_minimum_standard_errors(sb_minimum_finder *f, double *errors)
{
    const bool regular =
        sb_columns_normalise(&f->basis, f->point.jacobian) && sb_columns_orthogonalise(&f->basis);
    const double deviation = f->m > f->n ? f->size / sqrt((double)(f->m - f->n)) : (double)NAN;
    for (size_t k = 0; k < f->n; k++)
        errors[k] = deviation * (regular ? sb_columns_reach(&f->basis, k) : (double)INFINITY);
}
