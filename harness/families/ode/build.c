/* A batch of tasks as the arrays that every backend receives. */
#include "families/ode/ode.h"
#include "model/eval.h"

#include <float.h>
#include <math.h>

/* Single precision cannot reach a tighter tolerance. */
static const double F32_TOLERANCE = 1e-4;

typedef struct builder {
    const sb_ode_model *model;
    const sb_request *request;
    sb_workload *workload;
    sb_ode_batch *batch;
    sb_ode_scheduler *scheduler;
    GArray *start;
    int32_t *first_event, *first_row;
} builder;

static void free_batch(void *state)
{
    sb_ode_batch *batch = state;
    sb_ode_judge_free(batch->judge);
    g_free(batch);
}

/* atol rises with rtol, or a state that crosses zero would still be asked for every digit. */
static void choose_tolerances(sb_ode_batch *batch, sb_type precision)
{
    const sb_ode_model *model = batch->model;
    batch->rtol = model->rtol;
    batch->atol = model->atol;
    if (precision == SB_F64)
        return;
    batch->rtol = fmax(model->rtol, F32_TOLERANCE);
    const double raised = fmin(model->atol * (batch->rtol / model->rtol), F32_TOLERANCE);
    batch->atol = fmax(fmax(model->atol, raised), (double)FLT_MIN);
}

static sb_status add_input(const builder *self, const char *name, sb_type type, size_t rows,
                           size_t cols, const sb_array **array, sb_error *err)
{
    *array = sb_workload_input(self->workload, name, type, rows, cols, err);
    return *array != NULL ? SB_OK : SB_ERR_MEMORY;
}

static sb_status add_integers(const builder *self, const char *name, size_t count, int32_t **data,
                              sb_error *err)
{
    const sb_array *array = NULL;
    SB_TRY(add_input(self, name, SB_I32, 1, count, &array, err));
    *data = array->data;
    return SB_OK;
}

static sb_status read_start(const builder *self, size_t task, const double *p, sb_error *err)
{
    const sb_ode_model *model = self->model;
    if (task == 0 || sb_script_varies(model->script, "start"))
        SB_TRY(sb_script_numbers(model->script, "start", p, self->start, err));
    if (self->start->len != model->states)
        return sb_script_fail(model->script, "start", err,
                              "start has %u states, and %u with the nominal parameters",
                              self->start->len, model->states);
    double y[SB_ODE_MOST_STATES];
    memcpy(y, self->start->data, model->states * sizeof *y);
    sb_inputs_override(model->inputs, task, y);
    sb_item_set(self->batch->start, task, y);
    return SB_OK;
}

static sb_status add_task(const builder *self, size_t task, double *p, sb_error *err)
{
    sb_inputs_parameters(self->model->inputs, self->request, task, p);
    sb_item_set(self->batch->parameters, task, p);
    SB_TRY(read_start(self, task, p, err));

    size_t rows = 0;
    SB_TRY(sb_ode_schedule(self->scheduler, p, &self->first_event[task], &rows, err));
    rows += (size_t)self->first_row[task];
    if (rows > INT32_MAX)
        return sb_script_fail(self->model->script, "observe", err,
                              "a batch may hold at most %d observations", INT32_MAX);
    self->first_row[task + 1] = (int32_t)rows;
    return SB_OK;
}

static sb_status add_tasks(builder *self, sb_error *err)
{
    sb_ode_batch *batch = self->batch;
    const sb_type real = self->request->precision;
    const size_t count = self->model->parameters->count;
    SB_TRY(add_input(self, "start", real, self->model->states, batch->size, &batch->start, err));
    SB_TRY(add_input(self, "parameters", real, count, batch->size, &batch->parameters, err));
    SB_TRY(add_integers(self, "first_event", batch->size, &self->first_event, err));
    SB_TRY(add_integers(self, "first_row", batch->size + 1, &self->first_row, err));
    batch->first_event = self->first_event;
    batch->first_row = self->first_row;

    g_autofree double *p = g_new(double, count + 1);
    for (size_t task = 0; task < batch->size; task++) {
        const sb_status status = add_task(self, task, p, err);
        if (status != SB_OK) {
            sb_inputs_blame(self->model->inputs, task, err);
            return status;
        }
    }
    return SB_OK;
}

static sb_status add_events(const builder *self, sb_error *err)
{
    const GArray *events = sb_ode_scheduled(self->scheduler);
    const sb_type real = self->request->precision;
    sb_ode_batch *batch = self->batch;
    int32_t *actions = NULL;
    SB_TRY(add_input(self, "event_times", real, 1, events->len, &batch->event_times, err));
    SB_TRY(add_input(self, "event_amounts", real, 1, events->len, &batch->event_amounts, err));
    SB_TRY(add_integers(self, "event_actions", events->len, &actions, err));
    batch->event_actions = actions;
    for (size_t i = 0; i < events->len; i++) {
        const sb_ode_event *event = &g_array_index(events, sb_ode_event, i);
        sb_array_set(batch->event_times, i, event->time);
        sb_array_set(batch->event_amounts, i, event->amount);
        actions[i] = (int32_t)event->action;
        if (!isfinite(sb_array_get(batch->event_times, i)))
            return sb_script_fail(self->model->script, "observe", err,
                                  "observe: the time %g is beyond the range of f32", event->time);
    }
    return SB_OK;
}

/* The conformance suite's NaN: in the start of every seventh task, and a parameter of others. */
static void spoil(const sb_ode_batch *batch)
{
    for (size_t task = 0; task < batch->size; task++) {
        if (task % 7 == 1)
            sb_array_set(batch->start, task, (double)NAN);
        if (task % 7 == 4 && batch->parameters->rows > 0)
            sb_array_set(batch->parameters, task, (double)NAN);
    }
}

static sb_status add_scales(const builder *self, sb_error *err)
{
    const sb_array *values = self->batch->parameters;
    int32_t *scales = NULL;
    SB_TRY(add_integers(self, "parameter_scales", values->rows, &scales, err));
    for (size_t i = 0; i < values->rows; i++) {
        double least = HUGE_VAL, most = -HUGE_VAL;
        for (size_t task = 0; task < values->cols; task++) {
            least = fmin(least, sb_array_get(values, i * values->cols + task));
            most = fmax(most, sb_array_get(values, i * values->cols + task));
        }
        const bool linear =
            least <= 0 || sb_parameter_scale(&self->model->parameters->items[i]) == SB_SCALE_LINEAR;
        scales[i] = least >= most ? SB_ODE_CONSTANT : linear ? SB_ODE_LINEAR : SB_ODE_LOGARITHMIC;
    }
    return SB_OK;
}

void sb_ode_arguments(const sb_ode_batch *batch, size_t task, double *arguments)
{
    arguments[0] = 0;
    sb_item_get(batch->start, task, arguments + 1);
    sb_item_get(batch->parameters, task, arguments + 1 + batch->start->rows);
}

static double weighted_norm(const double *x, const double *weights, size_t n)
{
    double sum = 0;
    for (size_t j = 0; j < n; j++)
        sum += x[j] * weights[j] * x[j] * weights[j];
    return sqrt(sum / (double)n);
}

/* Hairer, Norsett and Wanner, Solving Ordinary Differential Equations I, section II.4. */
static double starting_step(const sb_ode_batch *batch, sb_evaluator *rhs, size_t task, double *in)
{
    const size_t n = batch->model->states;
    double weights[SB_ODE_MOST_STATES], slope[SB_ODE_MOST_STATES], change[SB_ODE_MOST_STATES];
    double *y = in + 1;
    sb_ode_arguments(batch, task, in);
    for (int32_t e = batch->first_event[task];
         batch->event_actions[e] != SB_ODE_END && sb_array_get(batch->event_times, (size_t)e) == 0;
         e++)
        if (batch->event_actions[e] >= 0)
            y[batch->event_actions[e]] += sb_array_get(batch->event_amounts, (size_t)e);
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

static sb_status add_first_steps(const builder *self, sb_error *err)
{
    const sb_ode_model *model = self->model;
    const double given = model->fixed_step > 0 ? model->fixed_step : model->first_step;
    const double least = self->request->precision == SB_F32 ? (double)FLT_MIN : DBL_MIN;
    g_autoptr(sb_evaluator) rhs = sb_evaluator_new(model->rhs);
    g_autofree double *in = g_new(double, model->rhs->input_count);
    const sb_array *steps = NULL;
    SB_TRY(
        add_input(self, "first_step", self->request->precision, 1, self->batch->size, &steps, err));
    for (size_t task = 0; task < self->batch->size; task++)
        sb_array_set(steps, task,
                     fmax(least, given > 0 ? given : starting_step(self->batch, rhs, task, in)));
    return SB_OK;
}

static void describe(const sb_ode_batch *batch, sb_workload *workload)
{
    const sb_ode_model *model = batch->model;
    sb_workload_graph(workload, "rhs", model->rhs);
    sb_workload_graph(workload, "jacobian", model->jacobian);
    sb_workload_setting(workload, "rtol", batch->rtol);
    sb_workload_setting(workload, "atol", batch->atol);
    sb_workload_setting(workload, "max_steps", model->max_steps);
    sb_workload_setting(workload, "fixed_step", model->fixed_step);
    sb_workload_setting(workload, "stiff", model->stiff);
    sb_workload_output(workload, "states", workload->precision,
                       (uint64_t)batch->first_row[batch->size], model->states);
    sb_workload_output(workload, "status", SB_I32, 1, batch->size);
    sb_workload_output(workload, "attempts", SB_I32, 1, batch->size);
}

sb_status sb_ode_build(const sb_problem *problem, const sb_request *request, sb_workload *workload,
                       sb_error *err)
{
    if (request->size > SB_ODE_MOST_TASKS)
        return sb_fail(err, SB_ERR_INPUT, "a batch may hold at most 2^30 tasks");
    const sb_ode_model *model = problem->state;
    sb_ode_batch *batch = g_new(sb_ode_batch, 1);
    *batch = (sb_ode_batch){.model = model, .size = request->size, .solving = request->solving};
    workload->state = batch;
    workload->free_state = free_batch;
    choose_tolerances(batch, request->precision);

    g_autoptr(sb_ode_scheduler) scheduler = sb_ode_scheduler_new(model);
    g_autoptr(GArray) start = g_array_new(FALSE, FALSE, sizeof(double));
    builder self = {model, request, workload, batch, scheduler, start, NULL, NULL};
    SB_TRY(add_tasks(&self, err));
    SB_TRY(add_events(&self, err));
    if (g_strcmp0(request->twist, "nan") == 0)
        spoil(batch);
    SB_TRY(add_scales(&self, err));
    SB_TRY(add_first_steps(&self, err));
    describe(batch, workload);
    return SB_OK;
}
