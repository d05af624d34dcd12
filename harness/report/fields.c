#include "report/fields.h"

#include "base/text.h"

#include <math.h>

/* Options that narrow a device, and leave the work as it is. */
static const char *const tuning_keys[] = {"threads", "lanes", NULL};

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

/* The backend, with as much as tells it from the others. */
static char *where(const sb_row *row)
{
    const sb_result *result = row->result;
    g_autofree char *tuning = some_options(result, true, NULL);
    bool several = several_machines(row);
    return g_strconcat(result->backend, *tuning != '\0' ? " " : "", tuning, several ? " on " : "",
                       several ? result->run->label : "", NULL);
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

static char *hardware(const sb_result *result)
{
    double threads = threads_of(result);
    if (flag_of(result, "gpu"))
        return g_strdup(*result->device != '\0' ? result->device : "GPU");
    if (isnan(threads))
        return g_strdup("CPU");
    return g_strdup_printf("%.0f CPU thread%s", threads, threads == 1 ? "" : "s");
}

static char *own_text(const sb_row *row, const char *field)
{
    const sb_result *result = row->result;
    const char *const columns[][2] = {
        {"machine", result->run->label},
        {"case", result->name},
        {"family", result->family},
        {"problem", result->problem},
        {"method", result->method},
        {"backend", result->backend},
        {"device", result->device},
        {"precision", result->precision},
        {"options", result->options},
        {"status", sb_outcome_name(result->outcome)},
        {"message", result->message},
        {"if_bound", sb_metrics_get(result->metrics, "bound") > 0 ? "(bound)" : ""}};
    for (size_t i = 0; i < SB_COUNT(columns); i++)
        if (strcmp(field, columns[i][0]) == 0)
            return g_strdup(columns[i][1]);
    if (strcmp(field, "where") == 0)
        return where(row);
    if (strcmp(field, "hardware") == 0)
        return hardware(result);
    if (strcmp(field, "workload") == 0)
        return sb_fields_workload(result, NULL);
    if (g_str_has_prefix(field, "option."))
        return option_text(result, field + strlen("option."));
    if (g_str_has_prefix(field, "fact."))
        return g_strdup(sb_run_backend_fact(result->run, result->backend, field + strlen("fact.")));
    return NULL;
}

static double own_number(const sb_row *row, const char *field)
{
    const sb_result *own = row->result;
    const sb_result *base = row->baseline != NULL ? row->baseline : own;
    double timed = sb_result_trusted(own) ? 1 : (double)NAN;
    double paired = base != own && sb_result_ranked(own) ? 1 : (double)NAN;
    const sb_setting numbers[] = {
        {"size", own->size},
        {"error", own->error},
        {"limit", own->limit},
        {"error_share", own->error / own->limit},
        {"solved", own->solved},
        {"setup_s", own->setup_s},
        {"compile_s", own->compile_s},
        {"trusted", sb_result_trusted(own)},
        {"ranked", sb_result_ranked(own)},
        {"time_s", timed * own->time_s},
        {"time_lo_s", timed * own->time_lo_s},
        {"time_hi_s", timed * own->time_hi_s},
        {"total_s", timed * own->total_s},
        {"item_s", timed * own->time_s / own->size},
        {"item_lo_s", timed * own->time_lo_s / own->size},
        {"item_hi_s", timed * own->time_hi_s / own->size},
        {"speedup", paired * base->time_s / own->time_s},
        {"speedup_lo", paired * base->time_lo_s / own->time_hi_s},
        {"speedup_hi", paired * base->time_hi_s / own->time_lo_s},
        {"total_speedup", paired * base->total_s / own->total_s},
        {"saving", paired * (1 - own->time_s / base->time_s)},
    };
    for (size_t i = 0; i < SB_COUNT(numbers); i++)
        if (strcmp(field, numbers[i].name) == 0)
            return numbers[i].value;
    if (strcmp(field, "gpu") == 0 || strcmp(field, "peer") == 0)
        return flag_of(own, field);
    if (strcmp(field, "threads") == 0)
        return threads_of(own);
    if (strcmp(field, "core_speedup") == 0)
        return paired * threads_of(base) * base->time_s / own->time_s;
    return sb_metrics_get(own->metrics, field);
}

/* Follows "baseline." to the other case. False if there is none. */
static bool resolve(sb_row *row, const char **field)
{
    if (g_str_has_prefix(*field, "baseline.")) {
        *row = (sb_row){row->results, row->baseline, NULL};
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

char *sb_format_percent(double share)
{
    if (isnan(share))
        return g_strdup("");
    double percent = share > 0.999 && share < 1 ? 99.9 : 100 * share;
    return g_strdup_printf(fabs(percent) >= 100 ? "%.0f%%" : "%.3g%%", percent);
}

static char *placeholder(const sb_row *row, char *name, GHashTable *extra)
{
    if (extra != NULL && g_hash_table_contains(extra, name))
        return g_strdup(g_hash_table_lookup(extra, name));
    if (!g_str_has_suffix(name, "%"))
        return sb_field_text(row, name);
    name[strlen(name) - 1] = '\0';
    return sb_format_percent(sb_field_number(row, name));
}

char *sb_fields_fill(const sb_row *row, const char *pattern, GHashTable *extra)
{
    GString *text = g_string_new("");
    for (const char *at = pattern; at != NULL && *at != '\0'; at++) {
        const char *end = *at == '{' ? strchr(at, '}') : NULL;
        if (end != NULL) {
            g_autofree char *name = g_strndup(at + 1, (size_t)(end - at - 1));
            g_autofree char *value = placeholder(row, name, extra);
            g_string_append(text, value);
            at = end;
            continue;
        }
        if ((*at == ' ' || *at == ',') && g_str_has_suffix(text->str, " "))
            g_string_truncate(text, text->len - 1);
        g_string_append_c(text, *at);
    }
    return g_strstrip(g_string_free(text, FALSE));
}
