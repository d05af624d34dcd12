/* Reading a problem file. */
#include "families/ode/ode.h"
#include "model/derive.h"

#include <float.h>
#include <math.h>

/* A field that is a positive number, and that -P may override. */
static sb_status read_setting(const sb_source *source, const char *name, double most, double *value,
                              sb_error *err)
{
    if (sb_script_type(source->script, name) != SB_FIELD_ABSENT) {
        if (sb_script_type(source->script, name) != SB_FIELD_NUMBER)
            return sb_script_fail(source->script, name, err, "%s must be a number", name);
        SB_TRY(sb_script_number(source->script, name, NULL, value, err));
        if (!(*value > 0 && *value <= most))
            return sb_script_fail(source->script, name, err,
                                  "%s must be positive and at most %.10g, not %g", name, most,
                                  *value);
    }
    return sb_options_real(source->options, name, DBL_MIN, most, value, err);
}

static sb_status read_settings(const sb_source *source, sb_ode_model *model, sb_error *err)
{
    model->rtol = 1e-6;
    model->atol = 1e-9;
    model->error_limit = 1000;
    model->max_steps = 1e5;
    SB_TRY(read_setting(source, "rtol", 1, &model->rtol, err));
    SB_TRY(read_setting(source, "atol", 1e30, &model->atol, err));
    SB_TRY(read_setting(source, "first_step", 1e30, &model->first_step, err));
    SB_TRY(read_setting(source, "fixed_step", 1e30, &model->fixed_step, err));
    SB_TRY(read_setting(source, "error_limit", 1e30, &model->error_limit, err));
    SB_TRY(read_setting(source, "max_steps", 1e9, &model->max_steps, err));
    if (model->max_steps != floor(model->max_steps))
        return sb_script_fail(source->script, "max_steps", err,
                              "max_steps must be a whole number, not %g", model->max_steps);
    SB_TRY(sb_options_integer(source->options, "verify", 1, INT32_MAX, &model->verify, err));
    return sb_script_boolean(source->script, "stiff", &model->stiff, err);
}

static sb_status trace(sb_ode_model *model, sb_error *err)
{
    g_autoptr(GArray) start = g_array_new(FALSE, FALSE, sizeof(double));
    SB_TRY(sb_script_numbers(model->script, "start", NULL, start, err));
    const unsigned most = model->stiff ? SB_ODE_MOST_STIFF_STATES : SB_ODE_MOST_STATES;
    if (start->len == 0 || start->len > most)
        return sb_script_fail(model->script, "start", err,
                              "start has %u states, and a %s model may have from 1 to %u",
                              start->len, model->stiff ? "stiff" : "non-stiff", most);
    const uint32_t n = model->states = start->len;
    g_array_prepend_vals(start, &(double){0}, 1);

    const sb_signature signature = {{{"t", SB_SCALAR}, {"y", n}}, n, (void *)start->data};
    g_autoptr(sb_graph) rhs = NULL;
    g_autoptr(sb_graph) jacobian = NULL;
    SB_TRY(sb_script_trace(model->script, "rhs", &signature, &rhs, err));
    SB_TRY(sb_graph_jacobian(rhs, (sb_range){0, n}, (sb_range){0, 1 + n}, false, &jacobian, err));
    model->rhs = sb_graph_fold(rhs);
    model->jacobian = sb_graph_fold(jacobian);
    return SB_OK;
}

static sb_status read_model(const sb_source *source, sb_ode_model *model, sb_problem *problem,
                            sb_error *err)
{
    static const char *const required[] = {"start", "rhs", "observe", NULL};
    static const char *const optional[] = {"doses",     "stiff",       "rtol",
                                           "atol",      "first_step",  "fixed_step",
                                           "max_steps", "error_limit", NULL};
    model->script = source->script;
    model->parameters = sb_script_parameters(source->script);
    SB_TRY(sb_script_check_fields(source->script, required, optional, err));
    SB_TRY(read_settings(source, model, err));
    SB_TRY(trace(model, err));

    g_autoptr(sb_ode_scheduler) scheduler = sb_ode_scheduler_new(model);
    int32_t first_event = 0;
    SB_TRY(sb_ode_schedule(scheduler, NULL, &first_event, &model->observations, err));

    g_auto(GStrv) columns = sb_numbered_names("y", model->states);
    return sb_inputs_open(source, (const char *const *)columns, problem, &model->inputs, err);
}

sb_status sb_ode_open(const sb_source *source, sb_problem *problem, sb_error *err)
{
    sb_ode_model *model = g_new0(sb_ode_model, 1);
    const sb_status status = read_model(source, model, problem, err);
    if (status != SB_OK) {
        sb_ode_close(model);
        return status;
    }
    problem->state = model;
    return SB_OK;
}

void sb_ode_close(void *state)
{
    sb_ode_model *model = state;
    if (model == NULL)
        return;
    sb_graph_free(model->rhs);
    sb_graph_free(model->jacobian);
    sb_inputs_free(model->inputs);
    g_free(model);
}
