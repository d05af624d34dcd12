/* Krawczyk's test. With Y near the inverse of the Jacobian at x, and D = [-r, r]^n, let
 *
 *     E = -Y F(x) + (I - Y J(x + D)) D.
 *
 * If F is smooth on x + D and E lies strictly inside D, then x + D holds exactly one root, and it
 * is in x + E. F and J are enclosed by MPFI. The products with Y are in midpoint-radius form, with
 * the classical bound on the rounding of a dot product. */
#include "families/interval/krawczyk.h"

#include "families/interval/enclosure.h"
#include "families/nonlinear/lu.h"
#include "model/derive.h"
#include "model/eval.h"

#include <float.h>
#include <math.h>

enum { ROUNDS = 10, RESIDUAL_BITS = 128, JACOBIAN_BITS = 63 };

struct sb_prover {
    size_t n;
    sb_graph *residual, *both; /* F; and F followed by J. */
    sb_evaluator *evaluator;
    sb_enclosure *at_point, *over_box;
    sb_lu *lu;
    double *middle, *radius; /* Of the outputs of `both`. */
    double *inverse, *lo, *hi;
    double *row, *spread; /* Room for n numbers each. */
};

sb_status sb_prover_new(const sb_graph *residual, sb_prover **prover, sb_error *err)
{
    const sb_range x = {0, residual->output_count};
    sb_graph *both = NULL;
    SB_TRY(sb_graph_jacobian(residual, x, x, true, &both, err));
    const size_t n = x.count;
    sb_graph *own = sb_graph_slice(residual, 0, x.count);
    *prover = g_new(sb_prover, 1);
    **prover = (sb_prover){.n = n,
                           .residual = own,
                           .both = both,
                           .evaluator = sb_evaluator_new(both),
                           .at_point = sb_enclosure_new(own, RESIDUAL_BITS),
                           .over_box = sb_enclosure_new(both, JACOBIAN_BITS),
                           .lu = sb_lu_new(n),
                           .middle = g_new(double, both->output_count),
                           .radius = g_new(double, both->output_count),
                           .inverse = g_new(double, (n * n)),
                           .lo = g_new(double, both->input_count),
                           .hi = g_new(double, both->input_count),
                           .row = g_new(double, n),
                           .spread = g_new(double, n)};
    for (size_t i = 0; i < n; i++)
        (*prover)->lu->row_scales[i] = (*prover)->lu->column_scales[i] = 1;
    return SB_OK;
}

void sb_prover_free(sb_prover *prover)
{
    if (!prover)
        return;
    sb_evaluator_free(prover->evaluator);
    sb_enclosure_free(prover->at_point);
    sb_enclosure_free(prover->over_box);
    sb_lu_free(prover->lu);
    sb_graph_free(prover->residual);
    sb_graph_free(prover->both);
    double *const arrays[] = {prover->middle, prover->radius, prover->inverse, prover->lo,
                              prover->hi,     prover->row,    prover->spread};
    for (size_t i = 0; i < SB_COUNT(arrays); i++)
        g_free(arrays[i]);
    g_free(prover);
}

/* Any result is valid as Y. That of a singular matrix then fails the test. */
static void invert(sb_prover *p, const double *jacobian)
{
    const size_t n = p->n;
    sb_lu_factor(p->lu, jacobian, 0, false);
    for (size_t j = 0; j < n; j++) {
        for (size_t i = 0; i < n; i++)
            p->row[i] = i == j;
        sb_lu_solve(p->lu, p->row, p->spread, NULL);
        for (size_t i = 0; i < n; i++)
            p->inverse[i * n + j] = p->spread[i];
    }
}

/* More than the relative error of any sum of products here. */
static double rounding(size_t n)
{
    return (double)(4 * n + 16) * DBL_EPSILON;
}

/* The radius takes in the error that a dot product with the midpoint will have. */
static bool read_outputs(sb_prover *p, const sb_enclosure *enclosure, size_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        const sb_set *set = sb_enclosure_output(enclosure, i);
        double lo = 0, hi = 0;
        sb_set_read(set, SB_F64, &lo, &hi);
        if ((i < p->n && !set->smooth) || !isfinite(hi - lo))
            return false;
        p->middle[i] = lo + (hi - lo) / 2;
        p->radius[i] =
            fmax(hi - p->middle[i], p->middle[i] - lo) + rounding(p->n) * fabs(p->middle[i]);
    }
    return true;
}

/* Keeps a NaN, which then fails the test. */
static double larger(double a, double b)
{
    return a > b || isnan(a) ? a : b;
}

static double above(double sum, size_t n)
{
    return sum * (1 + rounding(n)) + DBL_MIN;
}

/* A bound on the largest component of Y F(x). */
static double newton_step(const sb_prover *p)
{
    double largest = 0;
    for (size_t i = 0; i < p->n; i++) {
        double centre = 0, spread = 0;
        for (size_t k = 0; k < p->n; k++) {
            centre += p->inverse[i * p->n + k] * p->middle[k];
            spread += fabs(p->inverse[i * p->n + k]) * (p->radius[k] + DBL_TRUE_MIN);
        }
        largest = larger(largest, fabs(centre) + spread);
    }
    return above(largest, p->n);
}

/* A bound on the largest row sum of |I - Y J|. */
static double contraction(const sb_prover *p)
{
    const size_t n = p->n;
    const double *middle = p->middle + n, *radius = p->radius + n;
    for (size_t k = 0; k < n; k++) {
        p->spread[k] = DBL_MIN;
        for (size_t j = 0; j < n; j++)
            p->spread[k] += radius[k * n + j];
    }
    double largest = 0;
    for (size_t i = 0; i < n; i++) {
        double sum = rounding(n);
        for (size_t j = 0; j < n; j++)
            p->row[j] = i == j;
        for (size_t k = 0; k < n; k++) {
            const double y = p->inverse[i * n + k];
            sum += fabs(y) * p->spread[k];
            for (size_t j = 0; j < n; j++)
                p->row[j] -= y * middle[k * n + j];
        }
        for (size_t j = 0; j < n; j++)
            sum += fabs(p->row[j]);
        largest = larger(largest, sum);
    }
    return above(largest, n);
}

double sb_prove_root(sb_prover *prover, const double *inputs)
{
    sb_prover *p = prover;
    double printing = 0; /* More than 17 digits move any component of x. */
    for (size_t k = 0; k < p->both->input_count; k++) {
        if (!isfinite(inputs[k]))
            return (double)NAN;
        p->lo[k] = p->hi[k] = inputs[k];
        printing = k < p->n ? fmax(printing, DBL_EPSILON / 2 * fabs(inputs[k])) : printing;
    }
    sb_evaluate(p->evaluator, inputs, p->middle);
    invert(p, p->middle + p->n);
    sb_enclosure_run(p->at_point, inputs, inputs);
    if (!read_outputs(p, p->at_point, p->n))
        return (double)NAN;

    const double step = newton_step(p);
    double error = step; /* Bounds every component of E. */
    for (int attempt = 0; attempt < ROUNDS; attempt++) {
        const double reach = 1.125 * error + 4 * printing + DBL_MIN;
        if (!isfinite(reach))
            break;
        for (size_t k = 0; k < p->n; k++) {
            p->lo[k] = nextafter(inputs[k] - reach, -HUGE_VAL);
            p->hi[k] = nextafter(inputs[k] + reach, HUGE_VAL);
        }
        sb_enclosure_run(p->over_box, p->lo, p->hi);
        if (!read_outputs(p, p->over_box, p->both->output_count))
            break;
        const double factor = contraction(p);
        if (!(factor < 1)) /* A larger box cannot do better. */
            break;
        error = above(step + factor * reach, 0);
        const double radius = above(error + printing, 0);
        if (above(radius + printing, 0) < reach)
            return radius;
        error = radius + 4 * DBL_MIN;
    }
    return (double)NAN;
}
