/* Ensembles of initial value problems. */
#include "families/ode/subjects.h"
#include "formats/table.h"

static double bytes(const sb_problem *problem, const sb_request *request)
{
    const sb_ode_model *model = problem->state;
    const double size = (double)request->size, observed = model->observations * model->states;
    const double reals = observed + model->states + model->parameters->count + 1;
    const double reference = MIN(size, SB_ODE_SAMPLE) * observed * sizeof(double);
    return size * (reals * (double)sb_type_bytes(request->precision) + 16) + reference;
}

static void print_header(const sb_ode_model *model, GString *csv, FILE *out)
{
    if (model->subjects != NULL)
        g_string_append(csv, "item,id,");
    else
        sb_inputs_header(model->inputs, csv);
    g_string_append(csv, "status,steps,t,");
    for (uint32_t j = 1; j <= model->states; j++)
        g_string_append_printf(csv, "y%u,", j);
    for (uint32_t i = 0; model->prints_parameters && i < model->parameters->count; i++)
        sb_csv_text(csv, model->parameters->names[i]);
    sb_answer_end(csv, out);
}

static void label(const sb_ode_model *model, size_t task, GString *csv)
{
    if (model->subjects == NULL) {
        sb_inputs_label(model->inputs, task, csv);
        return;
    }
    g_string_append_printf(csv, "%zu,", task + 1);
    sb_csv_text(csv, sb_ode_subject_id(model->subjects, task));
}

static void print_task(const sb_ode_batch *batch, const sb_case *spec, size_t task, GString *csv,
                       FILE *out)
{
    const sb_ode_model *model = batch->model;
    const sb_array *states = sb_case_output(spec, "states");
    const int32_t *status = sb_case_output(spec, "status")->data;
    const int32_t *attempts = sb_case_output(spec, "attempts")->data;
    size_t row = (size_t)batch->first_row[task];
    for (const sb_ode_event *event = sb_ode_events(batch, task); event->action != SB_ODE_END;
         event++) {
        if (event->action != SB_ODE_OBSERVE)
            continue;
        label(model, task, csv);
        sb_csv_text(csv, sb_ode_status_name(status[task]));
        sb_csv_number(csv, attempts[task]);
        sb_csv_number(csv, event->amount);
        for (size_t j = 0; j < model->states; j++)
            sb_answer_number(csv, sb_array_get(states, row * states->cols + j));
        for (size_t i = 0; model->prints_parameters && i < model->parameters->count; i++)
            sb_answer_number(csv, sb_array_get(batch->parameters, i * batch->size + task));
        sb_answer_end(csv, out);
        row++;
    }
}

static sb_status print(sb_workload *workload, const sb_answer *answer, FILE *out, sb_error *err)
{
    (void)err;
    const sb_ode_batch *batch = workload->state;
    g_autoptr(GString) csv = g_string_new("");
    print_header(batch->model, csv, out);
    for (size_t task = 0; task < batch->size; task++)
        print_task(batch, answer->spec, task, csv, out);
    return SB_OK;
}

/* Few models, so that a backend compiles little. 300 tasks are enough for `sorted` to sort. */
static const sb_trial trials[] = {
    {"empty", "infusion", 0, NULL, NULL, 1},
    {"one-task", "infusion", 1, NULL, NULL, 1},
    {"ragged-schedules", "infusion", 300, NULL, NULL, 1},
    {"nan", "infusion", 37, NULL, "nan", 0.7},
    {"attempt-limit", "infusion", 37, "max_steps=3", NULL, 0},
    {"blow-up", "blow-up", 67, NULL, NULL, 0.3},
    {"stiff", "forced-stiff", 261, NULL, NULL, 1},
    {"stiff-nan", "forced-stiff", 13, NULL, "nan", 0.65},
    {"fixed-step", "infusion", 33, "fixed_step=0.01", NULL, 1},
    {"switches-and-infusions", "pulses", 41, NULL, NULL, 1},
    {"backward", "pulses", 9, "backward=1", NULL, 1},
    {"event-table", "dosing-records", 5, NULL, NULL, 1},
    {0},
};

const sb_family sb_ode_family = {
    .name = "ode",
    .summary = "ensembles of initial value problems, each with its own adaptive step",
    .constructor = "ode",
    .trials = trials,
    .open = sb_ode_open,
    .close = sb_ode_close,
    .bytes = bytes,
    .build = sb_ode_build,
    .vary = sb_ode_vary,
    .verify = sb_ode_verify,
    .print = print,
    .relate = sb_ode_relate,
};
