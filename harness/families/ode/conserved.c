#include "families/ode/conserved.h"

#include "base/random.h"
#include "model/eval.h"

#include <math.h>

enum { SPARE_POINTS = 16 };

/* Row j gets state j's slope at each point, with each point scaled to a largest slope of 1. */
static void sample_slopes(const sb_ode_batch *batch, size_t points, size_t stride, double *rows)
{
    const sb_ode_model *model = batch->model;
    g_autoptr(sb_evaluator) rhs = sb_evaluator_new(batch->rhs);
    g_autofree double *in = g_new(double, batch->rhs->input_count);
    double slope[SB_ODE_MOST_STATES + SB_ODE_MOST_HELD];
    for (size_t k = 0; k < points; k++) {
        sb_ode_arguments(batch, k * batch->size / points, in);
        for (size_t j = 0; j <= batch->start->rows; j++)
            in[j] = sb_random_unit(0, j, k);
        sb_evaluate(rhs, in, slope);
        double largest = 0;
        for (size_t j = 0; j < model->states; j++)
            largest = isfinite(slope[j]) ? fmax(largest, fabs(slope[j])) : HUGE_VAL;
        for (size_t j = 0; largest > 0 && isfinite(largest) && j < model->states; j++)
            rows[j * stride + k] = slope[j] / largest;
    }
}

static size_t largest_at(const double *row, size_t count)
{
    size_t at = 0;
    for (size_t k = 1; k < count; k++)
        if (fabs(row[k]) > fabs(row[at]))
            at = k;
    return at;
}

/* Gaussian elimination beside an identity matrix, which records what each row is made of. */
bool sb_ode_find_conserved(const sb_ode_batch *batch, double *weights)
{
    const size_t n = batch->model->states, points = n + SPARE_POINTS, stride = points + n;
    g_autofree double *rows = g_new0(double, n *stride);
    double sizes[SB_ODE_MOST_STATES];
    if (batch->size == 0)
        return false;
    sample_slopes(batch, points, stride, rows);
    for (size_t i = 0; i < n; i++) {
        double *row = rows + i * stride;
        sizes[i] = fabs(row[largest_at(row, points)]);
        row[points + i] = 1;
        weights[i] = 0;
    }
    bool found = false;
    for (size_t i = 0; i < n; i++) {
        const double *row = rows + i * stride;
        const size_t pivot = largest_at(row, points);
        if (fabs(row[pivot]) <= 1e-10 * sizes[i]) {
            for (size_t j = 0; j < n; j++)
                weights[j] += (1 + sb_random_unit(1, 0, i)) * row[points + j];
            found = true;
            continue;
        }
        for (double *below = rows + (i + 1) * stride; below < rows + n * stride; below += stride) {
            const double multiplier = below[pivot] / row[pivot];
            for (size_t k = 0; k < stride; k++)
                below[k] -= multiplier * row[k];
        }
    }
    return found;
}

double sb_ode_drift(const sb_ode_batch *batch, const double *weights, const sb_array *states,
                    size_t task, size_t rows)
{
    const size_t n = batch->model->states;
    double expected = 0, worst = 0;
    for (size_t j = 0; j < n; j++)
        expected += weights[j] * sb_array_get(batch->start, j * batch->size + task);
    size_t at = (size_t)batch->first_row[task] * states->cols;
    for (const sb_ode_event *event = sb_ode_events(batch, task); rows > 0; event++) {
        if (event->action >= 0) {
            expected += (size_t)event->action < n ? weights[event->action] * event->amount : 0;
            continue;
        }
        double sum = 0, tolerance = 0;
        for (size_t j = 0; j < n; j++) {
            const double term = weights[j] * sb_array_get(states, at + j);
            sum += term;
            tolerance += batch->atol * fabs(weights[j]) + batch->rtol * fabs(term);
        }
        worst = fmax(worst, fabs(sum - expected) / tolerance);
        at += states->cols;
        rows--;
    }
    return worst;
}
