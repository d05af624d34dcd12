/* Extrapolation of the linearly implicit midpoint rule (Bader and Deuflhard, 1983). With no
 * Jacobian it is Gragg's explicit rule. Its smoothing step samples the end of the interval, so the
 * error estimate sees a jump in the right-hand side wherever that lies. */
#include "families/ode/reference.h"

#include "model/eval.h"

#include <float.h>
#include <math.h>

enum { COLUMNS = 6, MOST = SB_ODE_MOST_STATES, SPARE_STEPS = 100000 };

static const int explicit_counts[COLUMNS] = {2, 4, 6, 8, 10, 12};
static const int implicit_counts[COLUMNS] = {2, 6, 10, 14, 22, 34};

struct sb_ode_reference {
    const sb_ode_batch *batch;
    size_t n;
    bool stiff, may_jump;
    sb_evaluator *rhs, *jacobian;
    double *in; /* The right-hand side's arguments. */
    double *derivatives, *lu;
    size_t pivots[MOST];
    double t, h, y[MOST], slope[MOST];
    double table[COLUMNS][MOST]; /* Changes of y, which keep digits that y itself would lose. */
    double rtol, atol, steps_left, step_work;
};

sb_ode_reference *sb_ode_reference_new(const sb_ode_batch *batch)
{
    const sb_ode_model *model = batch->model;
    sb_ode_reference *self = g_new0(sb_ode_reference, 1);
    const size_t n = self->n = model->states;
    self->batch = batch;
    self->stiff = model->stiff;
    self->rhs = sb_evaluator_new(model->rhs);
    self->in = g_new(double, model->rhs->input_count);
    const double evaluation = 20 + model->rhs->node_count + 4 * (double)n;
    self->step_work = 43 * evaluation;
    if (self->stiff) {
        for (uint32_t i = 0; i < model->rhs->node_count; i++)
            self->may_jump |=
                model->rhs->nodes[i].op == SB_OP_WHERE || model->rhs->nodes[i].op == SB_OP_ATAN2;
        self->jacobian = sb_evaluator_new(model->jacobian);
        self->derivatives = g_new(double, (n + 1) * n);
        self->lu = g_new(double, n *n);
        self->step_work = 89 * (evaluation + (double)(n * n)) + 2 * (double)(n * n * n);
    }
    return self;
}

void sb_ode_reference_free(sb_ode_reference *reference)
{
    if (reference == NULL)
        return;
    sb_evaluator_free(reference->rhs);
    sb_evaluator_free(reference->jacobian);
    g_free(reference->in);
    g_free(reference->derivatives);
    g_free(reference->lu);
    g_free(reference);
}

/* Of I - h J, with partial pivoting. */
static void factorise(sb_ode_reference *self, double h)
{
    const size_t n = self->n;
    double *a = self->lu;
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < n; j++)
            a[i * n + j] = (i == j) - h * self->derivatives[i * (n + 1) + 1 + j];
    for (size_t k = 0; k < n; k++) {
        size_t pivot = k;
        for (size_t i = k + 1; i < n; i++)
            if (fabs(a[i * n + k]) > fabs(a[pivot * n + k]))
                pivot = i;
        self->pivots[k] = pivot;
        for (size_t j = k; j < n; j++) {
            const double old = a[k * n + j];
            a[k * n + j] = a[pivot * n + j];
            a[pivot * n + j] = old;
        }
        for (size_t i = k + 1; i < n; i++) {
            const double multiplier = a[i * n + k] /= a[k * n + k];
            for (size_t j = k + 1; multiplier != 0 && j < n; j++)
                a[i * n + j] -= multiplier * a[k * n + j];
        }
    }
}

static void substitute(const sb_ode_reference *self, double *x)
{
    const size_t n = self->stiff ? self->n : 0;
    for (size_t k = 0; k < n; k++) {
        const double chosen = x[self->pivots[k]];
        x[self->pivots[k]] = x[k];
        x[k] = chosen;
        for (size_t i = k + 1; i < n; i++)
            x[i] -= self->lu[i * n + k] * chosen;
    }
    for (size_t i = n; i-- > 0;) {
        for (size_t j = i + 1; j < n; j++)
            x[i] -= self->lu[i * n + j] * x[j];
        x[i] /= self->lu[i * n + i];
    }
}

/* The change of y over `length`, in `count` substeps. */
static void midpoint(sb_ode_reference *self, double length, int count, double *change)
{
    const size_t n = self->n;
    const double h = length / count;
    double delta[MOST], x[MOST];
    if (self->stiff)
        factorise(self, h);
    for (size_t j = 0; j < n; j++) {
        change[j] = 0;
        delta[j] = h * (self->slope[j] + (self->stiff ? h * self->derivatives[j * (n + 1)] : 0));
    }
    substitute(self, delta);
    for (int k = 1; k <= count; k++) {
        self->in[0] = self->t + length * k / count;
        for (size_t j = 0; j < n; j++) {
            change[j] += delta[j];
            self->in[1 + j] = self->y[j] + change[j];
        }
        sb_evaluate(self->rhs, self->in, x);
        for (size_t j = 0; j < n; j++)
            x[j] = h * x[j] - delta[j];
        substitute(self, x);
        for (size_t j = 0; j < n; j++) {
            if (k < count)
                delta[j] += 2 * x[j];
            else
                change[j] += x[j];
        }
    }
}

/* Leaves the extrapolated change in table[0], and returns its error over the tolerance. That is
 * judged by the whole gain of the last column, which errs on the safe side. */
static double extrapolate(sb_ode_reference *self, double length)
{
    const int *counts = self->stiff ? implicit_counts : explicit_counts;
    const size_t n = self->n;
    double before[MOST];
    self->in[0] = self->t;
    memcpy(self->in + 1, self->y, n * sizeof(double));
    sb_evaluate(self->rhs, self->in, self->slope);
    if (self->stiff)
        sb_evaluate(self->jacobian, self->in, self->derivatives);
    for (int k = 0; k < COLUMNS; k++) {
        memcpy(before, self->table[0], n * sizeof(double));
        midpoint(self, length, counts[k], self->table[k]);
        for (int i = k; i-- > 0;) {
            const double ratio = (double)counts[k] / counts[i], weight = 1 / (ratio * ratio - 1);
            for (size_t j = 0; j < n; j++)
                self->table[i][j] =
                    self->table[i + 1][j] + weight * (self->table[i + 1][j] - self->table[i][j]);
        }
    }
    double worst = 0;
    for (size_t j = 0; j < n; j++) {
        const double size = fmax(fabs(self->y[j]), fabs(self->y[j] + self->table[0][j]));
        const double error = fabs(self->table[0][j] - before[j]) / (self->atol + self->rtol * size);
        worst = isnan(error) ? HUGE_VAL : fmax(worst, error);
    }
    return worst;
}

static bool advance(sb_ode_reference *self, double stop, double *work)
{
    while (self->t < stop) {
        if (--self->steps_left < 0)
            return false;
        /* A jump in the right-hand side is located as well as the time can be written. */
        const double shortest = fmax(4 * DBL_EPSILON * self->t, DBL_MIN);
        const bool forced = self->h <= shortest;
        self->h = fmax(self->h, shortest);
        const double end = 1.01 * self->h >= stop - self->t ? stop : self->t + self->h;
        const double length = end - self->t;
        /* The implicit counts all agree on a jump a quarter of the way along, so look twice. */
        const double doubt = self->may_jump ? extrapolate(self, 0.8 * length) : 0;
        const double error = fmax(doubt, extrapolate(self, length));
        const double next = length * CLAMP(0.8 * pow(error, -1.0 / (2 * COLUMNS - 1)), 0.2, 5);
        *work += self->step_work;
        if (error > 1 && !forced) {
            self->h = next;
            continue;
        }
        if (error * self->rtol > self->batch->rtol)
            return false;
        self->h = end == stop ? fmax(self->h, next) : forced ? 2 * shortest : next;
        self->t = end;
        for (size_t j = 0; j < self->n; j++)
            self->y[j] += self->table[0][j];
    }
    return true;
}

size_t sb_ode_reference_solve(sb_ode_reference *reference, size_t task, size_t rows,
                              double tightening, double *states, double *work)
{
    sb_ode_reference *self = reference;
    const sb_ode_batch *batch = self->batch;
    const size_t n = self->n;
    self->rtol = fmax(tightening * batch->rtol, 1e-14);
    self->atol = batch->atol * fmin(1, self->rtol / batch->rtol);
    self->steps_left = 2 * batch->model->max_steps + SPARE_STEPS;
    self->t = self->h = 0;
    sb_ode_arguments(batch, task, self->in);
    memcpy(self->y, self->in + 1, n * sizeof(double));

    size_t row = 0;
    for (size_t event = (size_t)batch->first_event[task]; row < rows; event++) {
        const double stop = sb_array_get(batch->event_times, event);
        const int32_t action = batch->event_actions[event];
        if (self->h == 0)
            self->h = 1e-4 * stop;
        if (action == SB_ODE_END || !advance(self, stop, work))
            break;
        if (action == SB_ODE_OBSERVE)
            memcpy(states + n * row++, self->y, n * sizeof(double));
        else
            self->y[action] += sb_array_get(batch->event_amounts, event);
    }
    return row;
}
