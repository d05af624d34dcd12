#include "families/ode/agenda.h"

#include "families/ode/subjects.h"

#include <math.h>

typedef struct dose {
    double time, state, amount, duration, lag;
} dose;

enum { DOSE_NUMBERS = sizeof(dose) / sizeof(double), REQUIRED_OF_A_DOSE = 3 };

sb_ode_agenda *sb_ode_agenda_new(const sb_ode_model *model)
{
    static const char *const fields[] = {"t0", "observe", "doses", "lag"};
    sb_ode_agenda agenda = {
        .ordered = g_array_new(FALSE, FALSE, sizeof(sb_ode_entry)),
        .loose = g_array_new(FALSE, FALSE, sizeof(sb_ode_entry)),
        .model = model,
        .varies = model->subjects != NULL,
        .observe = g_array_new(FALSE, FALSE, sizeof(double)),
        .doses = g_array_new(FALSE, FALSE, sizeof(double)),
        .lags = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(double)), model->states),
    };
    for (size_t i = 0; i < SB_COUNT(fields); i++)
        agenda.varies |= sb_script_varies(model->script, fields[i]);
    return g_memdup2(&agenda, sizeof agenda);
}

void sb_ode_agenda_free(sb_ode_agenda *agenda)
{
    if (agenda == NULL)
        return;
    g_array_unref(agenda->ordered);
    g_array_unref(agenda->loose);
    g_array_unref(agenda->observe);
    g_array_unref(agenda->doses);
    g_array_unref(agenda->lags);
    g_free(agenda);
}

sb_status sb_ode_direction(const sb_ode_model *model, double *direction, sb_error *err)
{
    g_autoptr(GArray) times = g_array_new(FALSE, FALSE, sizeof(double));
    double t0 = 0;
    SB_TRY(sb_script_number(model->script, "t0", NULL, &t0, err));
    SB_TRY(sb_script_numbers(model->script, "observe", NULL, times, err));
    *direction = times->len > 0 && g_array_index(times, double, times->len - 1) < t0 ? -1 : 1;
    return SB_OK;
}

/* The times are every `stride`-th of the values. */
static sb_status check_times(const sb_ode_agenda *self, const char *field, const GArray *values,
                             guint stride, sb_error *err)
{
    sb_script *script = self->model->script;
    const double *times = (const void *)values->data, direction = self->model->direction;
    double before = self->t0;
    for (guint i = 0, number = 1; i < values->len; i += stride, number++) {
        if (!(direction * (times[i] - self->t0) >= 0 && isfinite(times[i])))
            return sb_script_fail(
                script, field, err,
                "%s[%u] has the time %g: times must be finite, and on the side of "
                "t0 = %g that the last observation is on",
                field, number, times[i], self->t0);
        if (direction * (times[i] - before) < 0)
            return sb_script_fail(script, field, err,
                                  "%s must be sorted by time%s, but %s[%u] at %.15g follows %.15g",
                                  field, direction < 0 ? ", backward from t0" : "", field, number,
                                  times[i], before);
        before = times[i];
    }
    return SB_OK;
}

static bool is_length(double time)
{
    return time >= 0 && isfinite(time);
}

static sb_status read_lags(const sb_ode_agenda *self, const double *p, sb_error *err)
{
    sb_script *script = self->model->script;
    SB_TRY(sb_script_sparse_numbers(script, "lag", p, self->lags, err));
    for (guint j = 0; j < self->lags->len; j++)
        if (!is_length(g_array_index(self->lags, double, j)))
            return sb_script_fail(script, "lag", err,
                                  "lag[%u] is %g: it must be finite and not negative", j + 1,
                                  g_array_index(self->lags, double, j));
    return SB_OK;
}

static sb_status read_observations(sb_ode_agenda *self, const double *p, sb_error *err)
{
    sb_script *script = self->model->script;
    SB_TRY(sb_script_numbers(script, "observe", p, self->observe, err));
    if (self->observe->len == 0)
        return sb_script_fail(script, "observe", err, "observe needs at least one time");
    SB_TRY(check_times(self, "observe", self->observe, 1, err));
    self->observations = self->observe->len;
    for (guint i = 0; i < self->observe->len; i++) {
        const sb_ode_entry entry = {.time = g_array_index(self->observe, double, i),
                                    .state = SB_ODE_OBSERVE};
        g_array_append_val(self->ordered, entry);
    }
    return SB_OK;
}

static sb_status check_dose(const sb_ode_model *model, const dose *given, guint number,
                            sb_error *err)
{
    if (model->direction < 0)
        return sb_script_fail(model->script, "doses", err,
                              "doses cannot be given while time runs backward from t0");
    if (!(given->state >= 1 && given->state <= model->states &&
          given->state == floor(given->state)))
        return sb_script_fail(model->script, "doses", err,
                              "doses[%u] goes into state %g, but the states are 1 to %u", number,
                              given->state, model->states);
    if (!is_length(given->duration) || !is_length(given->lag))
        return sb_script_fail(model->script, "doses", err,
                              "doses[%u].%s must be finite and not negative", number,
                              is_length(given->lag) ? "duration" : "lag");
    return SB_OK;
}

static sb_status read_doses(const sb_ode_agenda *self, const double *p, sb_error *err)
{
    static const char *const keys[] = {"time", "state", "amount", "duration", "lag", NULL};
    SB_TRY(sb_script_loose_records(self->model->script, "doses", p, keys, REQUIRED_OF_A_DOSE,
                                   self->doses, err));
    const dose *doses = (const void *)self->doses->data;
    for (guint i = 0; i < self->doses->len / DOSE_NUMBERS; i++) {
        SB_TRY(check_dose(self->model, &doses[i], i + 1, err));
        const int32_t state = (int32_t)doses[i].state - 1;
        const double lag = doses[i].lag + g_array_index(self->lags, double, state);
        const sb_ode_entry entry = {doses[i].time + lag, state, doses[i].amount, doses[i].duration,
                                    lag > 0};
        g_array_append_val(self->loose, entry);
    }
    return check_times(self, "doses", self->doses, DOSE_NUMBERS, err);
}

/* A record's first dose keeps its place in the file, unless it lags. */
static sb_status add_record(sb_ode_agenda *self, const sb_ode_record *record, double end,
                            sb_error *err)
{
    sb_ode_entry entry = {record->time, record->state, record->amount, record->duration, false};
    if (record->state == SB_ODE_OBSERVE) {
        self->observations++;
        g_array_append_val(self->ordered, entry);
        return SB_OK;
    }
    const double lag = g_array_index(self->lags, double, record->state);
    const double in_time =
        record->interval > 0 ? floor((end - record->time) / record->interval) : 0;
    const double repeats = MIN(record->repeats, in_time);
    if (self->loose->len + repeats > SB_ODE_MOST_ENTRIES)
        return sb_fail(err, SB_ERR_INPUT, "ADDL on line %u gives the subject more than %d doses",
                       record->line, SB_ODE_MOST_ENTRIES);
    for (int32_t k = 0; k <= repeats; k++) {
        entry.time = record->time + k * record->interval + lag;
        entry.computed = k > 0 || lag > 0;
        g_array_append_val(entry.computed ? self->loose : self->ordered, entry);
    }
    return SB_OK;
}

static sb_status read_records(sb_ode_agenda *self, size_t task, sb_error *err)
{
    size_t count = 0;
    const sb_ode_record *records = sb_ode_subject_records(self->model->subjects, task, &count);
    if (count == 0)
        return SB_OK;
    if (sb_script_type(self->model->script, "t0") == SB_FIELD_ABSENT)
        self->t0 = MIN(0, records[0].time);
    if (records[0].time < self->t0)
        return sb_fail(err, SB_ERR_INPUT, "TIME is %g, which is before the model's t0 = %g",
                       records[0].time, self->t0);
    for (size_t i = 0; i < count; i++)
        SB_TRY(add_record(self, &records[i], records[count - 1].time, err));
    return SB_OK;
}

sb_status sb_ode_agenda_read(sb_ode_agenda *agenda, size_t task, const double *p, sb_error *err)
{
    sb_script *script = agenda->model->script;
    g_array_set_size(agenda->ordered, 0);
    g_array_set_size(agenda->loose, 0);
    agenda->observations = 0;
    agenda->t0 = 0;
    SB_TRY(sb_script_number(script, "t0", p, &agenda->t0, err));
    if (!isfinite(agenda->t0))
        return sb_script_fail(script, "t0", err, "t0 must be finite, not %g", agenda->t0);
    SB_TRY(read_lags(agenda, p, err));
    SB_TRY(agenda->model->subjects != NULL ? read_records(agenda, task, err)
                                           : read_observations(agenda, p, err));
    return read_doses(agenda, p, err);
}
