#include "report/fields.h"

#include "base/text.h"
#include "families/family.h"

#include <math.h>

/* Options that say how the work is done, and leave the work as it is. */
static const char *const tuning_keys[] = {"threads", "lanes", "stepper", NULL};
const char *const sb_tolerance_keys[] = {"rtol", "atol", "fixed_step", NULL};

static bool key_among(const char *pair, const char *const *keys)
{
    g_autofree char *key = g_strndup(pair, strcspn(pair, "="));
    return keys != NULL && g_strv_contains(keys, key);
}

static char *some_options(const sb_result *result, bool tuning, const char *const *left_out)
{
    g_auto(GStrv) pairs = g_strsplit(result->options, ";", -1);
    GString *text = g_string_new("");
    for (size_t i = 0; pairs[i] != NULL; i++)
        if (key_among(pairs[i], tuning_keys) == tuning && !key_among(pairs[i], left_out))
            g_string_append_printf(text, "%s%s", text->len > 0 ? " " : "", pairs[i]);
    return g_string_free(text, FALSE);
}

char *sb_fields_workload(const sb_result *result, const char *const *left_out)
{
    return some_options(result, false, left_out);
}

static char *option_text(const sb_result *result, const char *key)
{
    g_auto(GStrv) pairs = g_strsplit(result->options, ";", -1);
    for (size_t i = 0; pairs[i] != NULL; i++)
        if (g_str_has_prefix(pairs[i], key) && pairs[i][strlen(key)] == '=')
            return g_strdup(pairs[i] + strlen(key) + 1);
    return NULL;
}

static bool several_machines(const sb_row *row)
{
    for (guint i = 0; i < row->results->runs->len; i++)
        if (strcmp(((sb_run *)row->results->runs->pdata[i])->label, row->result->run->label) != 0)
            return true;
    return false;
}

static double threads_of(const sb_result *result)
{
    g_autofree char *asked = option_text(result, "threads");
    double threads = sb_metrics_get(result->metrics, "threads");
    if (isnan(threads))
        threads = sb_fact_number(asked);
    if (isnan(threads))
        threads = sb_fact_number(sb_run_backend_fact(result->run, result->backend, "threads"));
    return threads;
}

static bool flag_of(const sb_result *result, const char *key)
{
    return sb_fact_number(sb_run_backend_fact(result->run, result->backend, key)) > 0;
}

/* Fields of text. */

static char *machine(const sb_row *row)
{
    return g_strdup(row->result->run->label);
}

static char *folder(const sb_row *row)
{
    return g_strdup(row->result->run->folder);
}

static char *status(const sb_row *row)
{
    return g_strdup(sb_outcome_name(row->result->outcome));
}

static char *if_bound(const sb_row *row)
{
    return g_strdup(sb_metrics_get(row->result->metrics, "bound") > 0 ? "(bound)" : "");
}

static char *if_loose(const sb_row *row)
{
    return g_strdup(sb_result_loose(row->result) ? SB_LOOSE_MARK : "");
}

static char *tuning(const sb_row *row)
{
    return some_options(row->result, true, (const char *[]){row->swept, NULL});
}

static char *workload(const sb_row *row)
{
    return sb_fields_workload(row->result, (const char *[]){row->swept, NULL});
}

/* The backend, with as much as tells it from the others. */
static char *where(const sb_row *row)
{
    const sb_result *result = row->result;
    g_autofree char *options = tuning(row);
    bool several = several_machines(row);
    return g_strconcat(sb_result_simulated(result) ? "simulated " : "", result->backend,
                       *options != '\0' ? " " : "", options, several ? " on " : "",
                       several ? result->run->label : "", NULL);
}

static char *hardware(const sb_row *row)
{
    const sb_result *result = row->result;
    double threads = threads_of(result);
    if (flag_of(result, "gpu"))
        return g_strdup(*result->device != '\0' ? result->device : "GPU");
    if (isnan(threads))
        return g_strdup("CPU");
    return g_strdup_printf("%.0f CPU thread%s", threads, threads == 1 ? "" : "s");
}

/* What a case computes. In some families the method is part of that, as a Hessian is. */
static char *work(const sb_row *row)
{
    for (size_t i = 0; sb_families[i] != NULL; i++)
        if (sb_families[i]->workload_per_method &&
            strcmp(sb_families[i]->name, row->result->family) == 0)
            return sb_fields_fill(row, "{problem} {workload} {method}, size {size}", NULL);
    return sb_fields_fill(row, "{problem} {workload}, size {size}", NULL);
}

static char *errors(const sb_row *row)
{
    double own = sb_field_number(row, "metric.relative_error");
    double theirs = sb_field_number(row, "baseline.metric.relative_error");
    if (isnan(own) || isnan(theirs))
        return g_strdup("");
    if (row->to_equal_error > 0)
        return g_strdup("(equal error)");
    return g_strdup_printf("(error %.1e against %.1e)", own, theirs);
}

static char *sweep_work(const sb_row *row)
{
    g_autofree char *options = sb_fields_workload(row->result, sb_tolerance_keys);
    return g_strchomp(g_strjoin(" ", row->result->problem, options, NULL));
}

static char *sweep_curve(const sb_row *row)
{
    bool fixed = sb_field_number(row, "option.fixed_step") > 0;
    return sb_fields_fill(row, fixed ? "{where}, {method}, fixed steps" : "{where}, {method}",
                          NULL);
}

static const struct {
    const char *name;
    size_t offset;
} columns[] = {
    {"case", offsetof(sb_result, name)},           {"family", offsetof(sb_result, family)},
    {"problem", offsetof(sb_result, problem)},     {"method", offsetof(sb_result, method)},
    {"backend", offsetof(sb_result, backend)},     {"device", offsetof(sb_result, device)},
    {"precision", offsetof(sb_result, precision)}, {"options", offsetof(sb_result, options)},
    {"message", offsetof(sb_result, message)}};

static const struct {
    const char *name;
    char *(*of)(const sb_row *row);
} texts[] = {{"machine", machine},        {"folder", folder},
             {"status", status},          {"if_bound", if_bound},
             {"if_loose", if_loose},      {"tuning", tuning},
             {"workload", workload},      {"where", where},
             {"hardware", hardware},      {"work", work},
             {"errors", errors},          {"sweep.work", sweep_work},
             {"sweep.curve", sweep_curve}};

static char *own_text(const sb_row *row, const char *field)
{
    const sb_result *result = row->result;
    for (size_t i = 0; i < SB_COUNT(columns); i++)
        if (strcmp(field, columns[i].name) == 0)
            return g_strdup(G_STRUCT_MEMBER(const char *, result, columns[i].offset));
    for (size_t i = 0; i < SB_COUNT(texts); i++)
        if (strcmp(field, texts[i].name) == 0)
            return texts[i].of(row);
    if (row->swept != NULL && strcmp(field, "option.*") == 0)
        return option_text(result, row->swept);
    if (g_str_has_prefix(field, "option."))
        return option_text(result, field + strlen("option."));
    if (g_str_has_prefix(field, "fact."))
        return g_strdup(sb_run_backend_fact(result->run, result->backend, field + strlen("fact.")));
    return NULL;
}

/* Fields of numbers. */

static double gpu(const sb_row *row)
{
    return flag_of(row->result, "gpu");
}

static double peer(const sb_row *row)
{
    return flag_of(row->result, "peer");
}

static double threads(const sb_row *row)
{
    return threads_of(row->result);
}

static double loose(const sb_row *row)
{
    return sb_result_loose(row->result);
}

static double core_speedup(const sb_row *row)
{
    return sb_field_number(row, "speedup") * sb_field_number(row, "baseline.threads");
}

static const struct {
    const char *name;
    double (*of)(const sb_row *row);
} looked_up[] = {{"gpu", gpu},
                 {"peer", peer},
                 {"threads", threads},
                 {"loose", loose},
                 {"core_speedup", core_speedup}};

enum { MOST_COMPUTED = 32 };

/* Ended by one with no name. */
typedef struct computed {
    sb_setting all[MOST_COMPUTED];
} computed;

static computed compute(const sb_row *row)
{
    const sb_result *own = row->result;
    const sb_result *base = row->baseline != NULL ? row->baseline : own;
    const double timed = sb_result_trusted(own) ? 1 : (double)NAN;
    const double real = sb_result_simulated(own) ? (double)NAN : 1;
    const double scale = row->to_equal_error > 0 ? row->to_equal_error : 1;
    const double paired =
        base != own && sb_result_ranked(own) && sb_result_ranked(base) ? scale : (double)NAN;
    const double speedup = paired * base->time_s / own->time_s;
    const double speedup_lo = paired * base->time_lo_s / own->time_hi_s;
    const double speedup_hi = paired * base->time_hi_s / own->time_lo_s;
    return (computed){{
        {"size", own->size},
        {"error", own->error},
        {"limit", own->limit},
        {"error_share", own->error / own->limit},
        {"solved", own->solved},
        {"setup_s", own->setup_s},
        {"compile_s", own->compile_s},
        {"trusted", sb_result_trusted(own)},
        {"ranked", sb_result_ranked(own)},
        {"simulated", sb_result_simulated(own)},
        {"time_s", timed * own->time_s},
        {"time_lo_s", timed * own->time_lo_s},
        {"time_hi_s", timed * own->time_hi_s},
        {"total_s", timed * own->total_s},
        {"item_s", timed * own->time_s / own->size},
        {"item_lo_s", timed * own->time_lo_s / own->size},
        {"item_hi_s", timed * own->time_hi_s / own->size},
        {"sweep.time_s",
         sb_metrics_get(own->metrics, "relative_error") >= 0 ? own->time_s : (double)NAN},
        {"roofline_share", real * sb_metrics_get(own->metrics, "roofline_share")},
        {"speedup", speedup},
        {"speedup_lo", speedup_lo},
        {"speedup_hi", speedup_hi},
        {"total_speedup", paired * base->total_s / own->total_s},
        {"ratio", 1 / speedup},
        {"ratio_lo", 1 / speedup_hi},
        {"ratio_hi", 1 / speedup_lo},
        {"equal_error", row->to_equal_error > 0},
        {"saving", 1 - 1 / speedup},
    }};
}

static double own_number(const sb_row *row, const char *field)
{
    if (g_str_has_prefix(field, "metric."))
        return sb_metrics_get(row->result->metrics, field + strlen("metric."));
    for (size_t i = 0; i < SB_COUNT(looked_up); i++)
        if (strcmp(field, looked_up[i].name) == 0)
            return looked_up[i].of(row);
    const computed numbers = compute(row);
    for (const sb_setting *number = numbers.all; number->name != NULL; number++)
        if (strcmp(field, number->name) == 0)
            return number->value;
    return sb_metrics_get(row->result->metrics, field);
}

GPtrArray *sb_fields_built_in(bool with_texts)
{
    GPtrArray *names = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    for (size_t i = 0; with_texts && i < SB_COUNT(columns); i++)
        g_ptr_array_add(names, (char *)columns[i].name);
    for (size_t i = 0; with_texts && i < SB_COUNT(texts); i++)
        g_ptr_array_add(names, (char *)texts[i].name);
    for (size_t i = 0; i < SB_COUNT(looked_up); i++)
        g_ptr_array_add(names, (char *)looked_up[i].name);
    g_autoptr(GArray) metrics = sb_metrics_new();
    const sb_result blank = {.device = "", .metrics = metrics};
    const computed numbers = compute(&(sb_row){.result = &blank});
    for (const sb_setting *number = numbers.all; number->name != NULL; number++)
        g_ptr_array_add(names, (char *)number->name);
    return names;
}

/* Follows "baseline." to the other case. False if there is none. */
static bool resolve(sb_row *row, const char **field)
{
    if (g_str_has_prefix(*field, "baseline.")) {
        *row = (sb_row){.results = row->results, .result = row->baseline, .swept = row->swept};
        *field += strlen("baseline.");
    }
    return row->result != NULL;
}

double sb_field_number(const sb_row *row, const char *field)
{
    sb_row target = *row;
    if (!resolve(&target, &field))
        return (double)NAN;
    g_autofree char *text = own_text(&target, field);
    return text != NULL ? sb_fact_number(text) : own_number(&target, field);
}

char *sb_field_text(const sb_row *row, const char *field)
{
    sb_row target = *row;
    if (!resolve(&target, &field))
        return g_strdup("");
    char *text = own_text(&target, field);
    if (text != NULL)
        return text;
    double value = own_number(&target, field);
    if (isnan(value) || !g_str_has_suffix(field, "_s") || g_str_has_suffix(field, "_per_s"))
        return sb_format_number(value);
    return sb_format_seconds(value);
}
