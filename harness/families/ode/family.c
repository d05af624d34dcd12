/* Ensembles of initial value problems. */
#include "families/ode/ode.h"
#include "formats/table.h"

static double bytes(const sb_problem *problem, const sb_request *request)
{
    const sb_ode_model *model = problem->state;
    const double reals =
        (double)(model->observations + 1) * model->states + model->parameters->count + 1;
    return (double)request->size * (reals * (double)sb_type_bytes(request->precision) + 16);
}

static void print_task(const sb_ode_batch *batch, const sb_case *spec, size_t task, GString *csv,
                       FILE *out)
{
    const sb_array *states = sb_case_output(spec, "states");
    const int32_t *status = sb_case_output(spec, "status")->data;
    const int32_t *attempts = sb_case_output(spec, "attempts")->data;
    size_t at = (size_t)batch->first_row[task] * states->cols;
    for (size_t e = (size_t)batch->first_event[task]; batch->event_actions[e] != SB_ODE_END; e++) {
        if (batch->event_actions[e] != SB_ODE_OBSERVE)
            continue;
        sb_inputs_label(batch->model->inputs, task, csv);
        sb_csv_text(csv, sb_ode_status_name(status[task]));
        sb_csv_number(csv, attempts[task]);
        sb_csv_number(csv, sb_array_get(batch->event_times, e));
        for (size_t j = 0; j < states->cols; j++)
            sb_answer_number(csv, sb_array_get(states, at++));
        sb_answer_end(csv, out);
    }
}

static sb_status print(sb_workload *workload, const sb_answer *answer, FILE *out, sb_error *err)
{
    (void)err;
    const sb_ode_batch *batch = workload->state;
    g_autoptr(GString) csv = g_string_new("");
    sb_inputs_header(batch->model->inputs, csv);
    g_string_append(csv, "status,steps,t,");
    for (uint32_t j = 1; j <= batch->model->states; j++)
        g_string_append_printf(csv, "y%u,", j);
    sb_answer_end(csv, out);
    for (size_t task = 0; task < batch->size; task++)
        print_task(batch, answer->spec, task, csv, out);
    return SB_OK;
}

/* Three models, so that a backend compiles little. 300 tasks are enough for `sorted` to sort. */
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
    .verify = sb_ode_verify,
    .print = print,
    .relate = sb_ode_relate,
};
