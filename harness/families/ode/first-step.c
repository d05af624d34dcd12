/* The step that each task tries first, which is the same on every backend. */
#include "families/ode/ode.h"
#include "model/eval.h"

#include <float.h>
#include <math.h>

enum { MOST = SB_ODE_MOST_STATES + SB_ODE_MOST_HELD };

void sb_ode_arguments(const sb_ode_batch *batch, size_t task, double *arguments)
{
    arguments[0] = 0;
    sb_item_get(batch->start, task, arguments + 1);
    sb_item_get(batch->parameters, task, arguments + 1 + batch->start->rows);
}

static double weighted_norm(const double *x, const double *weights, size_t n)
{
    double norm = 0;
    for (size_t j = 0; j < n; j++)
        norm = hypot(norm, x[j] * weights[j]);
    return norm / sqrt((double)n);
}

/* Hairer, Norsett and Wanner, Solving Ordinary Differential Equations I, section II.4. */
static double starting_step(const sb_ode_batch *batch, sb_evaluator *rhs, size_t task, double *in)
{
    const size_t n = batch->model->states;
    double weights[MOST], slope[MOST], change[MOST];
    double *y = in + 1;
    sb_ode_arguments(batch, task, in);
    for (const sb_ode_event *event = sb_ode_events(batch, task);
         event->action != SB_ODE_END && event->time == 0; event++)
        if (event->action >= 0)
            y[event->action] += event->amount;
    for (size_t j = 0; j < n; j++)
        weights[j] = 1 / (batch->atol + batch->rtol * fabs(y[j]));
    sb_evaluate(rhs, in, slope);
    const double size = weighted_norm(y, weights, n), speed = weighted_norm(slope, weights, n);
    const double probe = size > 1e-5 && speed > 1e-5 ? 0.01 * size / speed : 1e-6;

    in[0] = probe;
    for (size_t j = 0; j < n; j++)
        y[j] += probe * slope[j];
    sb_evaluate(rhs, in, change);
    for (size_t j = 0; j < n; j++)
        change[j] -= slope[j];
    const double rate = fmax(speed, weighted_norm(change, weights, n) / probe);
    const double step = fmin(100 * probe, pow(0.01 / rate, batch->model->stiff ? 1.0 / 3 : 0.2));
    return step > 0 && isfinite(step) ? step : 1e-6;
}

void sb_ode_first_steps(const sb_ode_batch *batch, const sb_array *steps)
{
    const sb_ode_model *model = batch->model;
    const double given = model->fixed_step > 0 ? model->fixed_step : model->first_step;
    const double least = steps->type == SB_F32 ? (double)FLT_MIN : DBL_MIN;
    g_autoptr(sb_evaluator) rhs = sb_evaluator_new(batch->rhs);
    g_autofree double *in = g_new(double, batch->rhs->input_count);
    for (size_t task = 0; task < batch->size; task++)
        sb_array_set(steps, task,
                     fmax(least, given > 0 ? given : starting_step(batch, rhs, task, in)));
}
