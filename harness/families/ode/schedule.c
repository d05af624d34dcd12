#include "families/ode/schedule.h"

#include "families/ode/agenda.h"
#include "families/ode/switches.h"

#include <float.h>
#include <math.h>

enum {
    MOST_REMEMBERED = 4096, /* With more kinds of schedule than this, few are the same. */
    MOST_EVENTS = 1 << 27
};

/* Relative to its time, an infusion this short has no length that a step could resolve. */
static const double INSTANT = 1024 * DBL_EPSILON;

typedef enum moment_kind {
    OBSERVE,
    BOLUS,
    INFUSION_START,
    INFUSION_END,
    SWITCH,
    PAUSE
} moment_kind;

/* Something that happens at a time elapsed. */
typedef struct moment {
    double time;
    double value;  /* The model's time of an observation, an amount, or a rate. */
    int32_t index; /* Of a state, or of the stretch that a switch begins. */
    uint8_t kind;
    bool computed;
} moment;

/* The infusions that are running into a state. */
typedef struct inflow {
    long double rate;
    int32_t count;
} inflow;

struct sb_ode_scheduler {
    const sb_ode_model *model;
    sb_type precision;
    sb_ode_layout *layout;
    sb_ode_agenda *agenda;
    bool varies, started;
    sb_ode_scheduled last;
    double *rounded; /* The parameters as a backend gets them. */

    /* Of the task at hand. */
    double length, now;
    GArray *ordered, *loose; /* Moments. */
    const GArray *switches;
    double held[SB_ODE_MOST_HELD];
    inflow inflows[SB_ODE_MOST_STATES];

    GArray *task, *all;    /* Events. */
    GHashTable *known;     /* From a task's events to where they start, plus 1. */
    size_t checked_events; /* Memory was found for this many. */
};

static uint32_t floor_count(const sb_ode_model *model)
{
    return model->floorless->input_count - model->rhs->input_count;
}

sb_ode_scheduler *sb_ode_scheduler_new(const sb_ode_model *model, sb_type precision, GArray *events,
                                       sb_ode_layout *layout)
{
    sb_ode_scheduler scheduler = {
        .model = model,
        .precision = precision,
        .layout = layout,
        .agenda = sb_ode_agenda_new(model),
        .rounded = g_new(double, model->parameters->count + 1),
        .ordered = g_array_new(FALSE, FALSE, sizeof(moment)),
        .loose = g_array_new(FALSE, FALSE, sizeof(moment)),
        .task = g_array_new(FALSE, FALSE, sizeof(sb_ode_event)),
        .all = events,
        .known =
            g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL),
        .checked_events = 1 << 16,
    };
    scheduler.varies = scheduler.agenda->varies;
    for (uint32_t i = 0; i < model->parameters->count; i++)
        scheduler.varies |= sb_ode_switches_read(model->switches, i);
    layout->held = model->switches != NULL ? SB_ODE_FIRST_FLOOR + floor_count(model) : 0;
    return g_memdup2(&scheduler, sizeof scheduler);
}

void sb_ode_scheduler_free(sb_ode_scheduler *scheduler)
{
    if (scheduler == NULL)
        return;
    sb_ode_agenda_free(scheduler->agenda);
    g_free(scheduler->rounded);
    g_array_unref(scheduler->ordered);
    g_array_unref(scheduler->loose);
    g_array_unref(scheduler->task);
    g_hash_table_unref(scheduler->known);
    g_free(scheduler);
}

/* ---- A task's moments ---- */

static void add_moment(GArray *to, moment added)
{
    g_array_append_val(to, added);
}

static void add_entry(sb_ode_scheduler *self, const sb_ode_entry *entry, GArray *to)
{
    const double time = fabs(entry->time - self->agenda->t0), end = time + entry->duration;
    if (entry->state == SB_ODE_OBSERVE) {
        add_moment(to, (moment){time, entry->time, 0, OBSERVE, false});
        self->length = time;
    } else if (entry->duration <= INSTANT * (time + fabs(self->agenda->t0))) {
        add_moment(to, (moment){time, entry->amount, entry->state, BOLUS, entry->computed});
    } else {
        const double rate = entry->amount / (end - time);
        add_moment(to, (moment){time, rate, entry->state, INFUSION_START, entry->computed});
        add_moment(self->loose, (moment){end, -rate, entry->state, INFUSION_END, true});
    }
}

static sb_status add_switches(sb_ode_scheduler *self, const double *p, sb_error *err)
{
    const sb_ode_model *model = self->model;
    const bool single = self->precision == SB_F32;
    for (uint32_t i = 0; i < model->parameters->count; i++)
        self->rounded[i] = single ? (double)(float)p[i] : p[i];
    const double t0 = single ? (double)(float)self->agenda->t0 : self->agenda->t0;
    const sb_ode_course course = {self->rounded, t0, self->length,
                                  single ? (double)FLT_EPSILON : DBL_EPSILON};
    self->switches = sb_ode_switches_find(model->switches, &course);
    if (self->switches == NULL)
        return sb_script_fail(model->script, "rhs", err,
                              "rhs switches more often than max_steps = %.0f allows, or than %d "
                              "times: each switch takes a step",
                              model->max_steps, SB_ODE_MOST_ENTRIES);
    for (guint i = 0; i < self->switches->len; i++) {
        const double time = g_array_index(self->switches, sb_ode_switch, i).time;
        add_moment(self->loose, (moment){time, 0, (int32_t)i + 1, SWITCH, true});
    }
    return SB_OK;
}

static sb_status add_pauses(const sb_ode_scheduler *self, sb_error *err)
{
    const sb_ode_model *model = self->model;
    const double count = floor(self->length / model->max_step);
    if (count > MIN(model->max_steps, SB_ODE_MOST_ENTRIES))
        return sb_script_fail(
            model->script, "max_step", err,
            "max_step = %g asks for %.3g steps; max_steps is %.0f, and the limit %d",
            model->max_step, count, model->max_steps, SB_ODE_MOST_ENTRIES);
    for (int32_t k = 1; k <= count; k++)
        add_moment(self->loose, (moment){k * model->max_step, 0, 0, PAUSE, true});
    return SB_OK;
}

static int earliest_first(const void *a, const void *b)
{
    const double x = ((const moment *)a)->time, y = ((const moment *)b)->time;
    return (x > y) - (x < y);
}

static sb_status gather_moments(sb_ode_scheduler *self, const double *p, sb_error *err)
{
    const sb_ode_agenda *agenda = self->agenda;
    g_array_set_size(self->ordered, 0);
    g_array_set_size(self->loose, 0);
    self->length = 0;
    for (guint i = 0; i < agenda->ordered->len; i++)
        add_entry(self, &g_array_index(agenda->ordered, sb_ode_entry, i), self->ordered);
    for (guint i = 0; i < agenda->loose->len; i++)
        add_entry(self, &g_array_index(agenda->loose, sb_ode_entry, i), self->loose);
    if (self->model->switches != NULL)
        SB_TRY(add_switches(self, p, err));
    if (self->model->max_step > 0)
        SB_TRY(add_pauses(self, err));
    g_array_sort(self->loose, earliest_first);
    return SB_OK;
}

/* ---- Its events ---- */

static void emit(const sb_ode_scheduler *self, int64_t action, double amount)
{
    const sb_ode_event event = {self->now, amount, action};
    g_array_append_val(self->task, event);
}

/* A dose can only add. Taking the old value out first leaves no rounding error behind. */
static void hold(sb_ode_scheduler *self, uint32_t index, double value)
{
    const double old = self->held[index];
    if (old != value && old != 0)
        emit(self, self->model->states + index, -old);
    if (old != value && value != 0)
        emit(self, self->model->states + index, value);
    self->held[index] = value;
}

/* Stretch k lies between switches k - 1 and k. */
static void enter_stretch(sb_ode_scheduler *self, guint k)
{
    const sb_ode_switch *switches = (const void *)self->switches->data;
    const bool last = k == self->switches->len;
    double earliest = k > 0 ? switches[k - 1].after : 0;
    double latest = last ? self->length : switches[k].before;
    const double middle =
        ((k > 0 ? switches[k - 1].time : 0) + (last ? latest : switches[k].time)) / 2;
    if (earliest > latest)
        earliest = latest = middle;
    hold(self, SB_ODE_EARLIEST, earliest);
    hold(self, SB_ODE_LATEST, latest);

    /* A floor that is not finite may lie in a branch that is not taken, and a state may not. */
    double floors[SB_ODE_MOST_FLOORS] = {0};
    sb_ode_switches_floors(self->model->switches, middle, floors);
    for (uint32_t i = 0; i < floor_count(self->model); i++)
        hold(self, SB_ODE_FIRST_FLOOR + i, isfinite(floors[i]) ? floors[i] : 0);
}

static void change_inflow(sb_ode_scheduler *self, const moment *change)
{
    sb_ode_layout *layout = self->layout;
    inflow *into = &self->inflows[change->index];
    into->count += change->kind == INFUSION_START ? 1 : -1;
    into->rate = into->count != 0 ? into->rate + change->value : 0;
    if (layout->rates[change->index] == 0)
        layout->rates[change->index] = self->model->states + layout->held++;
    hold(self, layout->rates[change->index] - self->model->states, (double)into->rate);
}

/* A computed time is the same as another that is this near. */
static double slack(const sb_ode_scheduler *self, const moment *at)
{
    return at->computed ? 4 * DBL_EPSILON * (at->time + fabs(self->agenda->t0)) : 0;
}

static void pass(sb_ode_scheduler *self, const moment *at)
{
    const bool later = at->time > self->now + slack(self, at);
    if (later)
        self->now = at->time;
    if (at->kind == OBSERVE)
        emit(self, SB_ODE_OBSERVE, at->value);
    else if (at->kind == BOLUS)
        emit(self, at->index, at->value);
    else if (at->kind == SWITCH)
        enter_stretch(self, (guint)at->index);
    else if (at->kind != PAUSE)
        change_inflow(self, at);
    else if (later)
        emit(self, 0, 0);
}

/* What comes after the last observation changes nothing. */
static void emit_events(sb_ode_scheduler *self)
{
    const moment *ordered = (const void *)self->ordered->data;
    const moment *loose = (const void *)self->loose->data;
    memset(self->held, 0, self->layout->held * sizeof *self->held);
    memset(self->inflows, 0, self->model->states * sizeof *self->inflows);
    g_array_set_size(self->task, 0);
    self->now = 0;
    if (self->model->switches != NULL)
        enter_stretch(self, 0);
    guint next = 0;
    for (size_t left = self->agenda->observations; left > 0; ordered++) {
        while (next < self->loose->len &&
               loose[next].time + slack(self, &loose[next]) < ordered->time)
            pass(self, &loose[next++]);
        pass(self, ordered);
        left -= ordered->kind == OBSERVE;
    }
    emit(self, SB_ODE_END, 0);
}

static sb_status find_or_add(sb_ode_scheduler *self, int32_t *first_event, sb_error *err)
{
    g_autoptr(GBytes) key = g_bytes_new(self->task->data, self->task->len * sizeof(sb_ode_event));
    *first_event = GPOINTER_TO_INT(g_hash_table_lookup(self->known, key)) - 1;
    if (*first_event >= 0)
        return SB_OK;
    const size_t total = (size_t)self->all->len + self->task->len;
    if (total > MOST_EVENTS)
        return sb_script_fail(self->model->script, "doses", err,
                              "the batch's distinct schedules hold more than %d events",
                              MOST_EVENTS);
    if (total > self->checked_events) {
        self->checked_events = 2 * total;
        SB_TRY(sb_memory_check(4.0 * (double)total * sizeof(sb_ode_event), "the schedules", err));
    }
    *first_event = (int32_t)self->all->len;
    g_array_append_vals(self->all, self->task->data, self->task->len);
    if (g_hash_table_size(self->known) < MOST_REMEMBERED)
        g_hash_table_insert(self->known, g_steal_pointer(&key), GINT_TO_POINTER(*first_event + 1));
    return SB_OK;
}

sb_status sb_ode_schedule(sb_ode_scheduler *scheduler, size_t task, const double *p,
                          sb_ode_scheduled *scheduled, sb_error *err)
{
    if (!scheduler->started || scheduler->agenda->varies)
        SB_TRY(sb_ode_agenda_read(scheduler->agenda, task, p, err));
    if (!scheduler->started || scheduler->varies) {
        SB_TRY(gather_moments(scheduler, p, err));
        emit_events(scheduler);
        SB_TRY(find_or_add(scheduler, &scheduler->last.first_event, err));
        scheduler->last.observations = scheduler->agenda->observations;
        scheduler->last.t0 = scheduler->agenda->t0;
    }
    scheduler->started = true;
    *scheduled = scheduler->last;
    return SB_OK;
}
