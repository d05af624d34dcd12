#include "report/sweep.h"

#include <float.h>
#include <math.h>

static const char *const CURVE = "{sweep.curve}\n{precision}";

/* An exact answer still has a place on a logarithmic axis. */
static double floored(double error)
{
    return error < DBL_EPSILON ? DBL_EPSILON : error;
}

/* NaN for a case that may not be ranked. */
static double error_of(const sb_result *result)
{
    if (!sb_result_ranked(result))
        return (double)NAN;
    return floored(sb_metrics_get(result->metrics, "relative_error"));
}

/* A method of fixed order has a time that is a power of its error, so the curve is taken to be
 * straight in logarithms. Noise can make a coarser case the slower one, which is then passed over.
 */
static sb_cost curve_cost(const GArray *curve, double error)
{
    sb_cost cost = {.time_s = (double)INFINITY};
    for (guint i = 0; i < curve->len; i++) {
        const sb_result *point = sb_rows_at(curve, i)->result;
        cost.equal = cost.equal || error_of(point) >= error;
        if (error_of(point) <= error && point->time_s < cost.time_s) {
            cost.result = point;
            cost.time_s = point->time_s;
        }
    }
    const sb_result *coarser = NULL;
    for (guint i = 0; cost.result != NULL && i < curve->len; i++) {
        const sb_result *point = sb_rows_at(curve, i)->result;
        if (error_of(point) > error && point->time_s < cost.time_s &&
            (coarser == NULL || error_of(point) < error_of(coarser)))
            coarser = point;
    }
    if (coarser != NULL) {
        double along =
            log(error / error_of(cost.result)) / log(error_of(coarser) / error_of(cost.result));
        cost.time_s *= pow(coarser->time_s / cost.time_s, along);
    }
    return cost;
}

sb_cost sb_sweep_cost(const GArray *rows, double error)
{
    sb_cost best = {.time_s = (double)INFINITY};
    if (isnan(error))
        return best;
    g_autoptr(GPtrArray) curves = sb_rows_group(rows, CURVE);
    for (guint i = 0; i < curves->len; i++) {
        const sb_cost cost = curve_cost(curves->pdata[i], floored(error));
        if (cost.time_s < best.time_s)
            best = cost;
    }
    return best;
}

bool sb_sweep_among(const GArray *rows)
{
    g_autoptr(GPtrArray) curves = sb_rows_group(rows, CURVE);
    return curves->len < rows->len;
}
