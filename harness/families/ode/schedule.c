/* A task's observations and doses as one list of events. Tasks with equal lists share one. */
#include "families/ode/ode.h"

#include <math.h>

enum {
    MOST_REMEMBERED = 4096, /* With more kinds of schedule than this, few are the same. */
    MOST_EVENTS = 1 << 27
};

typedef struct dose {
    double time, state, amount;
} dose;

struct sb_ode_scheduler {
    const sb_ode_model *model;
    bool observe_varies, doses_vary;
    GArray *observe, *doses; /* The fields as they were last read. */
    GArray *task, *all;      /* Events. */
    GHashTable *known;       /* From a task's events to where they start, plus 1. */
    size_t checked_events;   /* Memory was found for this many. */
};

sb_ode_scheduler *sb_ode_scheduler_new(const sb_ode_model *model)
{
    const sb_ode_scheduler scheduler = {
        .model = model,
        .observe_varies = sb_script_varies(model->script, "observe"),
        .doses_vary = sb_script_varies(model->script, "doses"),
        .observe = g_array_new(FALSE, FALSE, sizeof(double)),
        .doses = g_array_new(FALSE, FALSE, sizeof(double)),
        .task = g_array_new(FALSE, FALSE, sizeof(sb_ode_event)),
        .all = g_array_new(FALSE, FALSE, sizeof(sb_ode_event)),
        .known =
            g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL),
        .checked_events = 1 << 16,
    };
    return g_memdup2(&scheduler, sizeof scheduler);
}

void sb_ode_scheduler_free(sb_ode_scheduler *scheduler)
{
    if (scheduler == NULL)
        return;
    g_array_unref(scheduler->observe);
    g_array_unref(scheduler->doses);
    g_array_unref(scheduler->task);
    g_array_unref(scheduler->all);
    g_hash_table_unref(scheduler->known);
    g_free(scheduler);
}

const GArray *sb_ode_scheduled(const sb_ode_scheduler *scheduler)
{
    return scheduler->all;
}

/* The times are every `stride`-th of the values. */
static sb_status check_times(sb_script *script, const char *field, const GArray *values,
                             guint stride, sb_error *err)
{
    const double *times = (const void *)values->data;
    double before = 0;
    for (guint i = 0, number = 1; i < values->len; i += stride, number++) {
        if (!(times[i] >= 0 && isfinite(times[i])))
            return sb_script_fail(script, field, err,
                                  "%s[%u] has the time %g: times must be finite and not negative",
                                  field, number, times[i]);
        if (times[i] < before)
            return sb_script_fail(script, field, err,
                                  "%s must be sorted by time, but %s[%u] at %.15g follows %.15g",
                                  field, field, number, times[i], before);
        before = times[i];
    }
    return SB_OK;
}

static sb_status read_observe(sb_ode_scheduler *self, const double *p, sb_error *err)
{
    sb_script *script = self->model->script;
    SB_TRY(sb_script_numbers(script, "observe", p, self->observe, err));
    if (self->observe->len == 0)
        return sb_script_fail(script, "observe", err, "observe needs at least one time");
    return check_times(script, "observe", self->observe, 1, err);
}

static sb_status read_doses(sb_ode_scheduler *self, const double *p, sb_error *err)
{
    static const char *const keys[] = {"time", "state", "amount", NULL};
    sb_script *script = self->model->script;
    SB_TRY(sb_script_records(script, "doses", p, keys, self->doses, err));
    const dose *doses = (const void *)self->doses->data;
    for (guint i = 0; i < self->doses->len / 3; i++) {
        const double state = doses[i].state;
        if (!(state >= 1 && state <= self->model->states && state == floor(state)))
            return sb_script_fail(script, "doses", err,
                                  "doses[%u] goes into state %g, but the states are 1 to %u", i + 1,
                                  state, self->model->states);
    }
    return check_times(script, "doses", self->doses, 3, err);
}

/* An observation comes before a dose at the same time. Doses after the last one change nothing. */
static void merge(sb_ode_scheduler *self)
{
    const dose *next = (const void *)self->doses->data;
    guint left = self->doses->len / 3;
    sb_ode_event observation = {.action = SB_ODE_OBSERVE};
    g_array_set_size(self->task, 0);
    for (guint i = 0; i < self->observe->len; i++) {
        observation.time = g_array_index(self->observe, double, i);
        for (; left > 0 && next->time < observation.time; next++, left--) {
            const sb_ode_event event = {next->time, next->amount, (int64_t)next->state - 1};
            g_array_append_val(self->task, event);
        }
        g_array_append_val(self->task, observation);
    }
    observation.action = SB_ODE_END;
    g_array_append_val(self->task, observation);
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

sb_status sb_ode_schedule(sb_ode_scheduler *scheduler, const double *p, int32_t *first_event,
                          size_t *observations, sb_error *err)
{
    const bool first = scheduler->all->len == 0;
    if (first || scheduler->observe_varies)
        SB_TRY(read_observe(scheduler, p, err));
    if (first || scheduler->doses_vary)
        SB_TRY(read_doses(scheduler, p, err));
    *observations = scheduler->observe->len;
    *first_event = 0;
    if (!first && !scheduler->observe_varies && !scheduler->doses_vary)
        return SB_OK;
    merge(scheduler);
    return find_or_add(scheduler, first_event, err);
}
