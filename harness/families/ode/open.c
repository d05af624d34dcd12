/* Reading a problem file. */
#include "families/ode/agenda.h"
#include "families/ode/graphs.h"
#include "families/ode/subjects.h"
#include "families/ode/switches.h"

#include <float.h>
#include <math.h>

/* A field that is a positive number. */
static sb_status read_field(sb_script *script, const char *name, double most, double *value,
                            sb_error *err)
{
    if (sb_script_type(script, name) == SB_FIELD_ABSENT)
        return SB_OK;
    if (sb_script_type(script, name) != SB_FIELD_NUMBER)
        return sb_script_fail(script, name, err, "%s must be a number", name);
    SB_TRY(sb_script_number(script, name, NULL, value, err));
    if (!(*value > 0 && *value <= most))
        return sb_script_fail(script, name, err, "%s must be positive and at most %.10g, not %g",
                              name, most, *value);
    return SB_OK;
}

/* The same, where -P may override it. */
static sb_status read_setting(const sb_source *source, const char *name, double most, double *value,
                              sb_error *err)
{
    SB_TRY(read_field(source->script, name, most, value, err));
    return sb_options_real(source->options, name, DBL_MIN, most, value, err);
}

static sb_status read_tolerances(const sb_source *source, sb_ode_model *model, sb_error *err)
{
    model->rtol = 1e-6;
    model->atol = 1e-9;
    SB_TRY(read_field(source->script, "rtol", 1, &model->rtol, err));
    SB_TRY(read_field(source->script, "atol", 1e30, &model->atol, err));
    const double own_rtol = model->rtol;
    model->negligible = model->atol / own_rtol;
    SB_TRY(sb_options_real(source->options, "rtol", DBL_MIN, 1, &model->rtol, err));
    model->coarse = sb_options_swept(source->options, "fixed_step") ||
                    (sb_options_swept(source->options, "rtol") && model->rtol > own_rtol);
    if (g_strcmp0(sb_options_get(source->options, "atol"), "follow") != 0)
        return sb_options_real(source->options, "atol", DBL_MIN, 1e30, &model->atol, err);
    model->atol *= model->rtol / own_rtol;
    return SB_OK;
}

/* A problem's parameter keeps its -P key. */
static bool is_free(const sb_ode_model *model, const char *key)
{
    return !g_strv_contains(model->parameters->names, key);
}

static sb_status read_settings(const sb_source *source, sb_ode_model *model, sb_error *err)
{
    model->error_limit = 1000;
    model->max_steps = 1e5;
    SB_TRY(read_tolerances(source, model, err));
    SB_TRY(read_setting(source, "first_step", 1e30, &model->first_step, err));
    SB_TRY(read_setting(source, "fixed_step", 1e30, &model->fixed_step, err));
    SB_TRY(read_field(source->script, "max_step", 1e30, &model->max_step, err));
    if (is_free(model, "max_step"))
        SB_TRY(sb_options_real(source->options, "max_step", DBL_MIN, 1e30, &model->max_step, err));
    SB_TRY(read_setting(source, "error_limit", 1e30, &model->error_limit, err));
    SB_TRY(read_setting(source, "max_steps", 1e9, &model->max_steps, err));
    if (model->max_steps != floor(model->max_steps))
        return sb_script_fail(source->script, "max_steps", err,
                              "max_steps must be a whole number, not %g", model->max_steps);
    SB_TRY(sb_options_integer(source->options, "verify", 1, INT32_MAX, &model->verify, err));
    static const char *const printed[] = {"states", "parameters", NULL};
    int choice = 0;
    if (is_free(model, "print"))
        SB_TRY(sb_options_choice(source->options, "print", printed, &choice, err));
    model->prints_parameters = choice == 1;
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
    double t0 = 0;
    SB_TRY(sb_script_number(model->script, "t0", NULL, &t0, err));
    g_array_prepend_val(start, t0);

    const sb_signature signature = {.arguments = {{"t", SB_SCALAR}, {"y", n}},
                                    .results = n,
                                    .start = (void *)start->data,
                                    .floors = true};
    g_autoptr(sb_graph) rhs = NULL;
    SB_TRY(sb_script_trace(model->script, "rhs", &signature, &rhs, err));
    model->rhs = sb_graph_fold(rhs);
    SB_TRY(sb_ode_differentiate(model, err));
    return sb_ode_switches_new(model, &model->switches, err);
}

/* Tasks with the problem's own schedule: the rows of --inputs, or draws. */
static sb_status open_tasks(const sb_source *source, sb_ode_model *model, sb_problem *problem,
                            sb_error *err)
{
    if (sb_script_type(source->script, "records") != SB_FIELD_ABSENT)
        return sb_script_fail(source->script, "records", err, "give observe or records, not both");
    SB_TRY(sb_ode_direction(model, &model->direction, err));
    g_autoptr(sb_ode_agenda) agenda = sb_ode_agenda_new(model);
    SB_TRY(sb_ode_agenda_read(agenda, 0, NULL, err));
    model->observations = (double)agenda->observations;
    g_auto(GStrv) columns = sb_numbered_names("y", model->states);
    return sb_inputs_open(source, (const char *const *)columns, problem, &model->inputs, err);
}

static sb_status open_subjects(const sb_source *source, sb_ode_model *model, sb_problem *problem,
                               sb_error *err)
{
    const char *named = NULL;
    SB_TRY(sb_script_string(source->script, "records", &named, err));
    if (source->inputs == NULL && named == NULL)
        return sb_script_fail(source->script, NULL, err,
                              "ode needs the field 'observe', or an event table from --inputs");
    const char *path =
        source->inputs != NULL ? source->inputs : sb_script_locate(source->script, named);
    model->direction = 1;
    SB_TRY(sb_ode_subjects_read(path, model, &model->subjects, err));
    problem->sized = true;
    problem->size = sb_ode_subjects_count(model->subjects);
    model->observations =
        sb_ode_subjects_observations(model->subjects) / MAX(1, (double)problem->size);
    return SB_OK;
}

static sb_status read_model(const sb_source *source, sb_ode_model *model, sb_problem *problem,
                            sb_error *err)
{
    static const char *const required[] = {"start", "rhs", NULL};
    static const char *const optional[] = {
        "observe", "records",    "t0",         "doses",    "lag",       "stiff",       "rtol",
        "atol",    "first_step", "fixed_step", "max_step", "max_steps", "error_limit", NULL};
    model->script = source->script;
    model->parameters = sb_script_parameters(source->script);
    SB_TRY(sb_script_check_fields(source->script, required, optional, err));
    SB_TRY(read_settings(source, model, err));
    SB_TRY(trace(model, err));
    SB_TRY(sb_script_type(source->script, "observe") != SB_FIELD_ABSENT
               ? open_tasks(source, model, problem, err)
               : open_subjects(source, model, problem, err));
    const bool has_t0 = sb_script_type(source->script, "t0") != SB_FIELD_ABSENT ||
                        (model->subjects != NULL && sb_ode_subjects_start_early(model->subjects));
    model->shifted = has_t0 && sb_ode_graph_traits(model->rhs, model->states) & SB_ODE_READS_TIME;
    return SB_OK;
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
    sb_graph_free(model->floorless);
    sb_graph_free(model->jacobian);
    sb_ode_switches_free(model->switches);
    sb_ode_subjects_free(model->subjects);
    sb_inputs_free(model->inputs);
    g_free(model);
}
