#include "families/ode/extrapolation.h"

#include "families/ode/graphs.h"
#include "families/ode/lanes-lu.h"
#include "model/eval.h"

#include <math.h>

enum {
    COLUMNS = 6,
    TRACED_COLUMN = 3,      /* Its substeps stand for the path of the states. */
    LANE_DOUBLES = 1 << 17, /* A larger model gets fewer lanes, to stay in the cache. */
    FEWEST_LANES = 8
};

static const int explicit_counts[COLUMNS] = {2, 4, 6, 8, 10, 12};
static const int implicit_counts[COLUMNS] = {2, 6, 10, 14, 22, 34};

/* An implicit step that ends this many times less stiff than it began was held back. */
static const double STIFFNESS_DROP = 8;

typedef struct sb_ode_workspace {
    size_t n, inputs, stride, lanes;
    bool sharp;
    const int *counts;
    sb_evaluator *rhs, *jacobian;
    sb_graph *derivatives; /* n by time, and then n x n by the states. */
    sb_lanes_lu *lu;
    GPtrArray *arrays;
    double *in, *h, *slope, *delta, *x, *table, *path, *by_time, *by_state, *stiffness;
} workspace;

static double *new_rows(const workspace *w, size_t rows)
{
    double *array = g_aligned_alloc0(MAX(rows, 1) * w->stride, sizeof(double), 64);
    g_ptr_array_add(w->arrays, array);
    return array;
}

static void prepare_implicit(workspace *w, const sb_graph *jacobian, size_t all)
{
    const size_t n = w->n;
    g_autofree uint32_t *outputs = g_new(uint32_t, n * (1 + n));
    for (size_t i = 0; i < n; i++) {
        outputs[i] = jacobian->outputs[i * (1 + all)];
        memcpy(outputs + n + i * n, jacobian->outputs + i * (1 + all) + 1, n * sizeof *outputs);
    }
    sb_graph reordered = *jacobian;
    reordered.outputs = outputs;
    reordered.output_count = (uint32_t)(n * (1 + n));
    w->derivatives = sb_graph_fold(&reordered);
    w->jacobian = sb_evaluator_new(w->derivatives);
    w->lu = sb_lanes_lu_new(n, w->stride, w->derivatives->outputs + n);
    w->by_time = new_rows(w, n * (1 + n));
    w->by_state = w->by_time + n * w->stride;
    w->stiffness = new_rows(w, n);
}

sb_ode_extrapolation *sb_ode_extrapolation_new(const sb_ode_batch *batch)
{
    const sb_ode_model *model = batch->model;
    workspace *w = g_new0(workspace, 1);
    const size_t n = w->n = model->states;
    w->inputs = batch->exact_rhs->input_count;
    w->sharp = sb_ode_graph_traits(batch->exact_rhs, model->states) & SB_ODE_SHARP;
    w->counts = model->stiff ? implicit_counts : explicit_counts;
    w->stride = SB_ODE_MOST_LANES;
    while (w->stride > FEWEST_LANES &&
           w->stride * (16 * n + (model->stiff ? n * n : 0)) > LANE_DOUBLES)
        w->stride /= 2;
    w->arrays = g_ptr_array_new_with_free_func(g_aligned_free);
    g_autoptr(sb_graph) own = sb_graph_slice(batch->exact_rhs, 0, model->states);
    w->rhs = sb_evaluator_new(own);
    w->in = new_rows(w, w->inputs);
    w->h = new_rows(w, 1);
    w->slope = new_rows(w, n);
    w->delta = new_rows(w, n);
    w->x = new_rows(w, n);
    w->table = new_rows(w, COLUMNS * n);
    w->path = new_rows(w, w->sharp ? (size_t)w->counts[TRACED_COLUMN] * n : 0);
    if (model->stiff)
        prepare_implicit(w, batch->jacobian, batch->start->rows);
    const sb_ode_extrapolation step = {w->stride, new_rows(w, w->inputs), new_rows(w, 1),
                                       w->table,  new_rows(w, n),         new_rows(w, n),
                                       w};
    return g_memdup2(&step, sizeof step);
}

void sb_ode_extrapolation_free(sb_ode_extrapolation *step)
{
    if (step == NULL)
        return;
    sb_evaluator_free(step->work->rhs);
    sb_evaluator_free(step->work->jacobian);
    sb_graph_free(step->work->derivatives);
    sb_lanes_lu_free(step->work->lu);
    g_ptr_array_unref(step->work->arrays);
    g_free(step->work);
    g_free(step);
}

/* Every lane l of every state, with `at` its place in an array. No two arrays overlap. */
#define EACH_VALUE(w)                                                                              \
    for (size_t first = 0, busy = (w)->lanes, stride = (w)->stride, end = (w)->n * stride;         \
         first < end; first += stride)                                                             \
    _Pragma("GCC ivdep") for (size_t l = 0, at = first; l < busy; l++, at++)

static void evaluate(const workspace *w, sb_evaluator *graph, double *outputs)
{
    sb_evaluate_batch(graph, w->lanes, w->stride, w->in, outputs);
}

/* The change of the states in one column's substeps. The last one only smooths, and so samples the
 * end of the step. */
SB_WIDE_VECTORS static void midpoint(const sb_ode_extrapolation *step, int column, double *change)
{
    const workspace *w = step->work;
    const int count = w->counts[column];
    const double *t = step->arguments, *y = t + w->stride, *slope = w->slope, *by_time = w->by_time;
    double *h = w->h, *delta = w->delta, *x = w->x, *in_t = w->in, *in_y = in_t + w->stride;
    for (size_t l = 0; l < w->lanes; l++)
        h[l] = step->length[l] / count;
    EACH_VALUE(w) change[at] = 0;
    EACH_VALUE(w) delta[at] = h[l] * slope[at];
    if (w->lu != NULL) {
        EACH_VALUE(w) delta[at] += h[l] * h[l] * by_time[at];
        sb_lanes_lu_factorise(w->lu, w->lanes, h, w->by_state);
        sb_lanes_lu_solve(w->lu, delta);
    }
    for (int k = 1; k <= count; k++) {
        for (size_t l = 0; l < w->lanes; l++)
            in_t[l] = t[l] + k * h[l];
        EACH_VALUE(w) in_y[at] = y[at] + (change[at] += delta[at]);
        if (column == TRACED_COLUMN && w->sharp)
            memcpy(w->path + (size_t)(k - 1) * w->n * w->stride, change,
                   w->n * w->stride * sizeof *change);
        evaluate(w, w->rhs, x);
        double *next = k < count ? delta : change;
        const double weight = k < count ? 2 : 1;
        if (w->lu == NULL) {
            EACH_VALUE(w) next[at] += weight * (h[l] * x[at] - delta[at]);
            continue;
        }
        EACH_VALUE(w) x[at] = h[l] * x[at] - delta[at];
        sb_lanes_lu_solve(w->lu, x);
        EACH_VALUE(w) next[at] += weight * x[at];
    }
}

/* Aitken and Neville's scheme, which leaves the best value in the table's first row. */
SB_WIDE_VECTORS static void refine(const workspace *w, int column)
{
    for (int i = column; i-- > 0;) {
        const double ratio = (double)w->counts[column] / w->counts[i],
                     weight = 1 / (ratio * ratio - 1);
        double *coarse = w->table + (size_t)i * w->n * w->stride;
        const double *fine = coarse + w->n * w->stride;
        EACH_VALUE(w) coarse[at] = fine[at] + weight * (fine[at] - coarse[at]);
    }
}

/* The margin is for what lies between the substeps. */
SB_WIDE_VECTORS static void measure_detours(const sb_ode_extrapolation *step)
{
    const workspace *w = step->work;
    const int count = w->counts[TRACED_COLUMN];
    const double *change = step->change;
    double *detour = step->detour;
    EACH_VALUE(w) detour[at] = 0;
    for (int k = 1; k < count; k++) {
        const double *passed = w->path + (size_t)(k - 1) * w->n * w->stride,
                     part = (double)k / count;
        EACH_VALUE(w) detour[at] = MAX(detour[at], 1.25 * fabs(passed[at] - part * change[at]));
    }
}

static double diagonal(const workspace *w, size_t at, size_t lane)
{
    return fabs(w->by_state[(at - lane) * (w->n + 1) + lane]);
}

/* A Jacobian that is huge only at the start freezes its state in every column alike, and they agree
 * on that. What the state would have done with the Jacobian of the end then counts as error. */
static void doubt_frozen_states(const sb_ode_extrapolation *step)
{
    const workspace *w = step->work;
    const double *length = step->length;
    EACH_VALUE(w) w->stiffness[at] = 1 + length[l] * diagonal(w, at, l);
    EACH_VALUE(w) w->in[w->stride + at] = step->arguments[w->stride + at] + step->change[at];
    evaluate(w, w->jacobian, w->by_time);
    evaluate(w, w->rhs, w->x);
    EACH_VALUE(w)
    {
        const double damping = 1 + length[l] * diagonal(w, at, l);
        if (w->stiffness[at] > STIFFNESS_DROP * damping)
            step->error[at] += length[l] * fabs(w->x[at]) / damping;
    }
}

void sb_ode_extrapolate(sb_ode_extrapolation *step, size_t lanes)
{
    workspace *w = step->work;
    const size_t values = w->n * w->stride;
    w->lanes = lanes;
    memcpy(w->in, step->arguments, w->inputs * w->stride * sizeof *w->in);
    evaluate(w, w->rhs, w->slope);
    if (w->lu != NULL)
        evaluate(w, w->jacobian, w->by_time);
    for (int column = 0; column < COLUMNS; column++) {
        if (column == COLUMNS - 1)
            memcpy(step->error, step->change, values * sizeof *step->error);
        midpoint(step, column, w->table + (size_t)column * values);
        refine(w, column);
    }
    EACH_VALUE(w) step->error[at] = fabs(step->change[at] - step->error[at]);
    if (w->sharp)
        measure_detours(step);
    if (w->sharp && w->lu != NULL)
        doubt_frozen_states(step);
}
