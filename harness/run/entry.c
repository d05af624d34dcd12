#include "run/entry.h"

#include "run/wire.h"

#include <math.h>

static GArray *new_times(void)
{
    return g_array_new(FALSE, FALSE, sizeof(double));
}

static sb_verdict blank_verdict(sb_metrics *metrics)
{
    const double none = (double)NAN;
    return (sb_verdict){.error = none, .limit = none, .solved = none, .metrics = metrics};
}

sb_entry *sb_entry_new(const sb_group *group, const sb_planned *planned)
{
    sb_entry *entry = g_new0(sb_entry, 1);
    entry->group = group;
    entry->planned = planned;
    entry->verdict = blank_verdict(sb_metrics_new());
    entry->compile_s = entry->setup_s = (double)NAN;
    entry->times_s = new_times();
    entry->totals_s = new_times();
    entry->paces_s = new_times();
    for (sb_step step = 0; step < SB_STEPS; step++)
        entry->quickest_s[step] = (double)NAN;
    return entry;
}

void sb_entry_free(void *memory)
{
    sb_entry *entry = memory;
    g_array_unref(entry->verdict.metrics);
    g_array_unref(entry->times_s);
    g_array_unref(entry->totals_s);
    g_array_unref(entry->paces_s);
    g_free(entry);
}

void sb_entry_bind(sb_entry *entry, sb_workload *workload, GPtrArray *outputs)
{
    entry->workload = workload;
    entry->outputs = outputs;
    entry->spec = (sb_case){.precision = workload->precision,
                            .family = entry->group->problem->family->name,
                            .method = entry->planned->method,
                            .size = workload->size};
    sb_case_bind(&entry->spec, workload->graphs, workload->inputs, outputs, workload->settings,
                 entry->planned->method_options);
}

void sb_entry_fail(sb_entry *entry, sb_outcome outcome, const char *format, ...)
{
    if (!sb_entry_alive(entry))
        return;
    entry->verdict = blank_verdict(entry->verdict.metrics);
    entry->verdict.outcome = outcome;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(entry->verdict.message, sizeof entry->verdict.message, format, arguments);
    va_end(arguments);
}

void sb_entry_refuse(sb_entry *entry, sb_status status, const sb_error *err)
{
    entry->failure = status;
    sb_entry_fail(entry, status == SB_ERR_UNSUPPORTED ? SB_UNSUPPORTED : SB_ERROR, "%s",
                  err->message);
}

sb_answer sb_entry_answer(const sb_entry *entry)
{
    return (sb_answer){&entry->spec, entry->followed_up,
                       (uint64_t)g_random_int() << 32 | g_random_int(),
                       (entry->planned->claim->flags & SB_METHOD_LOOSE) != 0};
}

uint64_t sb_entry_hash(const sb_entry *entry)
{
    uint64_t hash = 0;
    for (guint i = 0; i < entry->outputs->len; i++)
        hash = sb_shared_hash(entry->outputs->pdata[i], hash);
    return hash;
}

sb_status sb_entry_judge(const sb_entry *entry, sb_verdict *verdict, sb_error *err)
{
    const sb_answer answer = sb_entry_answer(entry);
    *verdict = blank_verdict(entry->verdict.metrics);
    return entry->group->problem->family->verify(entry->workload, &answer, verdict, err);
}

static bool is_worse(const sb_verdict *next, const sb_verdict *worst)
{
    if (next->outcome != worst->outcome)
        return sb_outcome_worse(next->outcome, worst->outcome) == next->outcome;
    if (next->solved != worst->solved)
        return next->solved < worst->solved;
    return next->error > worst->error;
}

static sb_verdict worst_of(const sb_verdict *a, const sb_verdict *b)
{
    sb_verdict worst = is_worse(b, a) ? *b : *a;
    worst.solved = fmin(a->solved, b->solved);
    /* A second stage has a limit of its own, to which its error belongs. */
    if (a->limit == b->limit)
        worst.error = fmax(a->error, b->error);
    return worst;
}

void sb_entry_verify(sb_entry *entry)
{
    for (guint i = 0; i < entry->outputs->len; i++) {
        const sb_shared_array *output = entry->outputs->pdata[i];
        if (!sb_shared_guards_intact(output)) {
            sb_entry_fail(entry, SB_WRONG, "it wrote outside the output '%s'", output->array.name);
            return;
        }
    }
    const bool first = entry->answers == 0;
    if (!entry->followed_up) {
        const uint64_t hash = sb_entry_hash(entry);
        if (!first && hash == entry->sample_hash)
            return;
        entry->sample_hash = hash;
        entry->answers++;
    }
    sb_error err;
    sb_verdict verdict;
    const sb_status status = sb_entry_judge(entry, &verdict, &err);
    if (status != SB_OK)
        sb_entry_refuse(entry, status, &err);
    else
        entry->verdict = first ? verdict : worst_of(&entry->verdict, &verdict);
}

sb_contrast sb_entry_contrast(const sb_entry *entry)
{
    return sb_contrast_paired((const void *)entry->partner->times_s->data,
                              (const void *)entry->times_s->data, entry->times_s->len,
                              entry->visit_rounds);
}

sb_summary sb_entry_summary(const sb_entry *entry, const GArray *seconds)
{
    return sb_summarise((const void *)seconds->data, sb_entry_alive(entry) ? seconds->len : 0);
}

sb_result sb_entry_result(const sb_entry *entry)
{
    const sb_planned *planned = entry->planned;
    const sb_verdict *verdict = &entry->verdict;
    sb_summary time = sb_entry_summary(entry, entry->times_s);
    return (sb_result){
        .name = planned->name,
        .family = entry->group->problem->family->name,
        .problem = entry->group->problem->name,
        .method = planned->method,
        .backend = sb_plugin_label(planned->plugin),
        .device = sb_plugin_fact(planned->plugin, "device"),
        .precision = sb_type_name(entry->group->request.precision),
        .options = planned->options,
        .message = verdict->message,
        .outcome = verdict->outcome,
        .size = (double)entry->group->request.size,
        .time_s = time.median,
        .time_lo_s = time.lo,
        .time_hi_s = time.hi,
        .total_s = sb_entry_summary(entry, entry->totals_s).median,
        .setup_s = entry->setup_s,
        .compile_s = entry->compile_s,
        .error = verdict->error,
        .limit = verdict->limit,
        .solved = verdict->solved,
        .samples = entry->times_s,
        .metrics = verdict->metrics,
    };
}
