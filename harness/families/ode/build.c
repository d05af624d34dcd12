/* A batch of tasks as the arrays that every backend receives. */
#include "families/ode/graphs.h"
#include "families/ode/schedule.h"
#include "families/ode/subjects.h"
#include "families/ode/switches.h"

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
    double *p; /* The parameters of the task at hand, and room for t0. */
    int32_t *first_event, *first_row;
} builder;

static void free_batch(void *state)
{
    sb_ode_batch *batch = state;
    sb_ode_judge_free(batch->judge);
    g_array_unref(batch->events);
    sb_graph_free(batch->rhs);
    sb_graph_free(batch->jacobian);
    sb_graph_free(batch->exact_rhs);
    g_free(batch->built_start);
    g_free(batch->built_parameters);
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

static void draw_parameters(const builder *self, size_t task)
{
    const sb_ode_model *model = self->model;
    if (model->subjects != NULL)
        sb_ode_subject_parameters(model->subjects, task, self->p);
    else
        sb_inputs_parameters(model->inputs, self->request, task, self->p);
}

static sb_status schedule_task(const builder *self, size_t task, sb_error *err)
{
    sb_ode_scheduled scheduled;
    SB_TRY(sb_ode_schedule(self->scheduler, task, self->p, &scheduled, err));
    self->p[self->model->parameters->count] = scheduled.t0;
    sb_item_set(self->batch->parameters, task, self->p);
    const size_t rows = (size_t)self->first_row[task] + scheduled.observations;
    if (rows > INT32_MAX)
        return sb_script_fail(self->model->script, "observe", err,
                              "a batch may hold at most %d observations", INT32_MAX);
    self->first_event[task] = scheduled.first_event;
    self->first_row[task + 1] = (int32_t)rows;
    return SB_OK;
}

/* Held states start at 0. */
static sb_status start_task(const builder *self, size_t task, sb_error *err)
{
    const sb_ode_model *model = self->model;
    if (task == 0 || sb_script_varies(model->script, "start"))
        SB_TRY(sb_script_numbers(model->script, "start", self->p, self->start, err));
    if (self->start->len != model->states)
        return sb_script_fail(model->script, "start", err,
                              "start has %u states, and %u with the nominal parameters",
                              self->start->len, model->states);
    double y[SB_ODE_MOST_STATES];
    memcpy(y, self->start->data, model->states * sizeof *y);
    if (model->subjects != NULL)
        sb_ode_subject_start(model->subjects, task, y);
    else
        sb_inputs_override(model->inputs, task, y);
    for (size_t j = 0; j < model->states; j++)
        sb_array_set(self->batch->start, j * self->batch->size + task, y[j]);
    return SB_OK;
}

static sb_status each_task(const builder *self,
                           sb_status (*add)(const builder *, size_t, sb_error *), sb_error *err)
{
    for (size_t task = 0; task < self->batch->size; task++) {
        draw_parameters(self, task);
        const sb_status status = add(self, task, err);
        if (status == SB_OK)
            continue;
        if (self->model->subjects != NULL)
            sb_ode_subject_blame(self->model->subjects, task, err);
        else
            sb_inputs_blame(self->model->inputs, task, err);
        return status;
    }
    return SB_OK;
}

/* The schedules come first, since they decide the held states. */
static sb_status add_tasks(builder *self, sb_error *err)
{
    sb_ode_batch *batch = self->batch;
    const sb_type real = self->request->precision;
    const size_t count = self->model->parameters->count + self->model->shifted;
    SB_TRY(add_input(self, "parameters", real, count, batch->size, &batch->parameters, err));
    SB_TRY(add_integers(self, "first_event", batch->size, &self->first_event, err));
    SB_TRY(add_integers(self, "first_row", batch->size + 1, &self->first_row, err));
    batch->first_event = self->first_event;
    batch->first_row = self->first_row;
    SB_TRY(each_task(self, schedule_task, err));

    const size_t states = self->model->states + batch->layout.held;
    SB_TRY(add_input(self, "start", real, states, batch->size, &batch->start, err));
    return each_task(self, start_task, err);
}

static sb_status add_events(const builder *self, sb_error *err)
{
    const GArray *events = self->batch->events;
    const sb_type real = self->request->precision;
    const sb_array *times = NULL, *amounts = NULL;
    int32_t *actions = NULL;
    SB_TRY(add_input(self, "event_times", real, 1, events->len, &times, err));
    SB_TRY(add_input(self, "event_amounts", real, 1, events->len, &amounts, err));
    SB_TRY(add_integers(self, "event_actions", events->len, &actions, err));
    for (size_t i = 0; i < events->len; i++) {
        const sb_ode_event *event = &g_array_index(events, sb_ode_event, i);
        sb_array_set(times, i, event->time);
        sb_array_set(amounts, i, event->action >= 0 ? event->amount : 0);
        actions[i] = (int32_t)event->action;
        if (!isfinite(sb_array_get(times, i)))
            return sb_script_fail(self->model->script, "observe", err,
                                  "observe: the time %g is beyond the range of %s", event->time,
                                  sb_type_name(real));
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
            least <= 0 || i == self->model->parameters->count ||
            sb_parameter_scale(&self->model->parameters->items[i]) == SB_SCALE_LINEAR;
        scales[i] = least >= most ? SB_ODE_CONSTANT : linear ? SB_ODE_LINEAR : SB_ODE_LOGARITHMIC;
    }
    return SB_OK;
}

static void describe(const sb_ode_batch *batch, sb_workload *workload)
{
    const sb_ode_model *model = batch->model;
    sb_workload_graph(workload, "rhs", batch->rhs);
    sb_workload_graph(workload, "jacobian", batch->jacobian);
    sb_workload_setting(workload, "rtol", batch->rtol);
    sb_workload_setting(workload, "atol", batch->atol);
    sb_workload_setting(workload, "max_steps", model->max_steps);
    sb_workload_setting(workload, "fixed_step", model->fixed_step);
    sb_workload_setting(workload, "stiff", model->stiff);
    sb_workload_output(workload, "states", workload->precision,
                       (uint64_t)batch->first_row[batch->size], batch->start->rows);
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
    *batch = (sb_ode_batch){.model = model,
                            .size = request->size,
                            .events = g_array_new(FALSE, FALSE, sizeof(sb_ode_event))};
    workload->state = batch;
    workload->free_state = free_batch;
    choose_tolerances(batch, request->precision);

    g_autoptr(sb_ode_scheduler) scheduler =
        sb_ode_scheduler_new(model, request->precision, batch->events, &batch->layout);
    g_autoptr(GArray) start = g_array_new(FALSE, FALSE, sizeof(double));
    g_autofree double *p = g_new(double, model->parameters->count + 1);
    builder self = {model, request, workload, batch, scheduler, start, p, NULL, NULL};
    SB_TRY(add_tasks(&self, err));
    SB_TRY(add_events(&self, err));
    if (g_strcmp0(request->twist, "nan") == 0)
        spoil(batch);
    SB_TRY(add_scales(&self, err));
    SB_TRY(sb_ode_make_graphs(batch, err));
    const sb_array *steps = NULL;
    SB_TRY(add_input(&self, "first_step", request->precision, 1, batch->size, &steps, err));
    sb_ode_first_steps(batch, steps);
    describe(batch, workload);
    return SB_OK;
}

/* Puts back an array as it was built, which `built` holds from the first call on. */
static void restore(const sb_array *array, void **built)
{
    const size_t bytes = sb_array_bytes(array);
    if (*built == NULL)
        *built = g_memdup2(array->data, bytes);
    else
        memcpy(array->data, *built, bytes);
}

/* By a factor from 0.8 to 0.95, which the golden ratio keeps apart from round to round. */
static void shrink_row(const sb_array *array, size_t row, unsigned round)
{
    const double factor = 0.95 - 0.15 * fmod(0.6180339887498949 * round + 0.3 * (double)row, 1);
    for (size_t i = row * array->cols; i < (row + 1) * array->cols; i++)
        sb_array_set(array, i, factor * sb_array_get(array, i));
}

/* The schedules stay, and so must whatever placed a switch in them. */
sb_status sb_ode_vary(sb_workload *workload, unsigned round, G_GNUC_UNUSED sb_error *err)
{
    sb_ode_batch *batch = workload->state;
    const sb_ode_model *model = batch->model;
    g_clear_pointer(&batch->judge, sb_ode_judge_free);
    restore(batch->start, &batch->built_start);
    restore(batch->parameters, &batch->built_parameters);
    for (uint32_t j = 0; round > 0 && j < model->states; j++)
        shrink_row(batch->start, j, round);
    for (uint32_t i = 0; round > 0 && i < model->parameters->count; i++)
        if (!sb_ode_switches_read(model->switches, i))
            shrink_row(batch->parameters, i, round);
    return SB_OK;
}
