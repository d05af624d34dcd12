#include "run/plugin.h"

#include "base/text.h"
#include "run/catalogue.h"
#include "run/suite.h"

/* A cold driver on a large GPU node takes many seconds to start. */
static const double OPEN_LIMIT_S = 120;
/* Stolen time is counted in ticks, which can be longer than the measurement. */
static const double LEAST_RUNNING_SHARE = 0.02;

sb_plugin *sb_plugin_new(const char *path, const char *selector)
{
    sb_plugin *plugin = g_new0(sb_plugin, 1);
    plugin->path = g_canonicalize_filename(path, NULL);
    plugin->selector = g_strdup(selector);
    plugin->name = sb_path_stem(path);
    plugin->methods = g_array_new(FALSE, FALSE, sizeof(sb_method));
    plugin->features = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    plugin->facts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return plugin;
}

void sb_plugin_rest(sb_plugin *plugin)
{
    sb_worker_stop(g_steal_pointer(&plugin->worker));
    plugin->opened = plugin->used = false;
    plugin->generation++;
}

void sb_plugin_free(void *memory)
{
    sb_plugin *plugin = memory;
    if (plugin == NULL)
        return;
    sb_plugin_rest(plugin);
    g_free(plugin->path);
    g_free(plugin->selector);
    g_free(plugin->name);
    g_free(plugin->old_label);
    g_free(plugin->summary);
    g_free(plugin->unusable);
    g_array_unref(plugin->methods);
    g_ptr_array_unref(plugin->features);
    g_hash_table_unref(plugin->facts);
    g_free(plugin);
}

void sb_reply_clear(sb_reply *reply)
{
    g_clear_pointer(&reply->printed, g_free);
    g_clear_pointer(&reply->result, g_variant_unref);
}

bool sb_plugin_await(sb_plugin *plugin, double limit_s, sb_metrics *metrics, sb_reply *reply)
{
    sb_reply_clear(reply);
    g_autoptr(GVariant) message =
        sb_worker_await(plugin->worker, limit_s, &reply->outcome, &reply->err);
    if (message == NULL) {
        reply->status = SB_ERR_FAILED;
        sb_plugin_rest(plugin);
        return false;
    }
    guint32 status = 0;
    const char *text = NULL;
    g_autoptr(GVariantIter) numbers = NULL;
    g_autoptr(GVariantIter) facts = NULL;
    g_variant_get(message, "(u&sa{sd}a{ss}sv)", &status, &text, &numbers, &facts, &reply->printed,
                  &reply->result);
    sb_setting metric;
    while (metrics != NULL && g_variant_iter_next(numbers, "{&sd}", &metric.name, &metric.value))
        sb_metrics_set(metrics, metric.name, metric.value);
    for (char *key = NULL, *value = NULL; g_variant_iter_next(facts, "{ss}", &key, &value);)
        g_hash_table_insert(plugin->facts, key, value);

    sb_error_set(&reply->err, "%s", text);
    reply->status = (sb_status)status;
    reply->outcome = status == SB_OK                ? SB_PASS
                     : status == SB_ERR_UNSUPPORTED ? SB_UNSUPPORTED
                                                    : SB_ERROR;
    if (reply->outcome == SB_ERROR && status != SB_ERR_INPUT && !plugin->in_process)
        sb_plugin_rest(plugin);
    return status == SB_OK;
}

static sb_status give_up(sb_plugin *plugin, const char *reason, sb_error *err)
{
    if (plugin->unusable == NULL)
        plugin->unusable = g_strdup(reason);
    sb_plugin_rest(plugin);
    return sb_fail(err, SB_ERR_UNAVAILABLE, "the backend %s is unusable: %s", plugin->name,
                   plugin->unusable);
}

/* Leaves a method its -P keys, and returns its features. */
static GStrv take_features(sb_method *method)
{
    g_autoptr(GStrvBuilder) features = g_strv_builder_new();
    g_autoptr(GString) keys = g_string_new(NULL);
    g_auto(GStrv) words = sb_split_list(method->options);
    for (char **word = words; word != NULL && *word != NULL; word++) {
        if (**word == '+')
            g_strv_builder_add(features, *word + 1);
        else
            g_string_append_printf(keys, "%s%s", keys->len > 0 ? "," : "", *word);
    }
    method->options = g_intern_string(keys->str);
    return g_strv_builder_end(features);
}

/* ABI 1 as first released had no flag for the looser class. */
static bool loose_by_name(const sb_method *method)
{
    const sb_family *family = sb_family_find(method->family);
    return family != NULL && g_strcmp0(family->released_loose_method, method->name) == 0;
}

static void read_description(sb_plugin *plugin, GVariant *description)
{
    g_autoptr(GVariantIter) methods = NULL;
    g_free(plugin->name);
    g_variant_get(description, SB_DESCRIPTION_TYPE, &plugin->name, &plugin->summary, &plugin->flags,
                  &methods);
    sb_method method;
    while (g_variant_iter_next(methods, "(&s&suu&s&s)", &method.family, &method.name,
                               &method.precisions, &method.flags, &method.options,
                               &method.summary)) {
        method.family = g_intern_string(method.family);
        method.name = g_intern_string(method.name);
        method.flags |= loose_by_name(&method) ? SB_METHOD_LOOSE : 0U;
        g_ptr_array_add(plugin->features, take_features(&method));
        method.summary = g_intern_string(method.summary);
        g_array_append_val(plugin->methods, method);
    }
    plugin->described = true;
}

sb_status sb_plugin_load(sb_plugin *plugin, sb_error *err)
{
    if (plugin->unusable != NULL)
        return give_up(plugin, NULL, err);
    if (plugin->worker != NULL)
        return SB_OK;
    plugin->worker = sb_worker_start(plugin->path, plugin->in_process, err);
    if (plugin->worker == NULL)
        return give_up(plugin, err->message, err);
    g_auto(sb_reply) reply = {0};
    sb_worker_post(plugin->worker, SB_CALL_LOAD, 0, g_variant_new_bytestring(plugin->path), NULL);
    if (!sb_plugin_await(plugin, OPEN_LIMIT_S, NULL, &reply))
        return give_up(plugin, reply.err.message, err);
    if (!plugin->described)
        read_description(plugin, reply.result);
    return SB_OK;
}

static bool has_fact(const sb_plugin *plugin, const char *key, const char *value)
{
    return strcmp(sb_plugin_fact(plugin, key), value) == 0;
}

static bool may_hold_device(const sb_plugin *other)
{
    return other->opened && !has_fact(other, "gpu", "0");
}

/* Released plugins say nothing of exclusive-process mode, so any open GPU is a possible cause. */
static bool may_be_locked_out(const sb_plugin *plugin, const char *message)
{
    for (guint i = 0; plugin->company != NULL && i < plugin->company->len; i++) {
        const sb_plugin *other = plugin->company->pdata[i];
        if (may_hold_device(other) &&
            (has_fact(other, "gpu", "1") || has_fact(other, "exclusive", "1") ||
             strstr(message, "exclusive-process mode") != NULL))
            return true;
    }
    return false;
}

static void clear_device(const sb_plugin *plugin)
{
    for (guint i = 0; i < plugin->company->len; i++)
        if (may_hold_device(plugin->company->pdata[i]))
            sb_plugin_rest(plugin->company->pdata[i]);
}

static bool try_open(sb_plugin *plugin, sb_reply *reply)
{
    if (sb_plugin_load(plugin, &reply->err) != SB_OK)
        return false;
    sb_worker_post(plugin->worker, SB_CALL_OPEN, 0, g_variant_new_bytestring(plugin->selector),
                   NULL);
    plugin->opened = sb_plugin_await(plugin, OPEN_LIMIT_S, NULL, reply);
    plugin->ever_opened |= plugin->opened;
    return plugin->opened;
}

sb_status sb_plugin_open(sb_plugin *plugin, sb_error *err)
{
    if (plugin->opened)
        return SB_OK;
    SB_TRY(sb_plugin_load(plugin, err));
    if (plugin->takes_turns)
        clear_device(plugin);
    g_auto(sb_reply) reply = {0};
    if (try_open(plugin, &reply))
        return SB_OK;
    if (reply.outcome != SB_TIMEOUT && may_be_locked_out(plugin, reply.err.message)) {
        clear_device(plugin);
        try_open(plugin, &reply);
    }
    if (!plugin->opened)
        return give_up(plugin, reply.err.message, err);
    sb_notice("%s opens only while the other backends are closed, as on a card in "
              "exclusive-process mode, so rivals are measured one after another",
              sb_plugin_label(plugin));
    for (guint i = 0; i < plugin->company->len; i++)
        ((sb_plugin *)plugin->company->pdata[i])->takes_turns = true;
    return SB_OK;
}

const sb_method *sb_plugin_method(const sb_plugin *plugin, const char *family, const char *name)
{
    const sb_method *first = NULL;
    for (guint i = 0; i < plugin->methods->len; i++) {
        const sb_method *method = &g_array_index(plugin->methods, sb_method, i);
        if (strcmp(method->family, family) != 0)
            continue;
        if (name != NULL ? strcmp(method->name, name) == 0 : method->flags & SB_METHOD_DEFAULT)
            return method;
        if (name == NULL && first == NULL)
            first = method;
    }
    return first;
}

const char *const *sb_plugin_features(const sb_plugin *plugin, const sb_method *method)
{
    return plugin->features->pdata[method - &g_array_index(plugin->methods, sb_method, 0)];
}

const char *sb_plugin_fact(const sb_plugin *plugin, const char *key)
{
    const char *value = g_hash_table_lookup(plugin->facts, key);
    return value != NULL ? value : "";
}

static void measure_roofs(sb_plugin *plugin, sb_peaks *peaks)
{
    g_auto(sb_reply) reply = {0};
    if (sb_plugin_open(plugin, &reply.err) != SB_OK)
        return;
    peaks->struct_size = sizeof *peaks;
    sb_worker_post(plugin->worker, SB_CALL_PEAKS, 0, NULL, NULL);
    if (!sb_plugin_await(plugin, OPEN_LIMIT_S, NULL, &reply)) {
        sb_notice("%s: cannot measure the roofline: %s", plugin->name, reply.err.message);
        return;
    }
    double waiting = 0;
    g_variant_get(reply.result, "(dddd)", &peaks->copy_bytes_per_s, &peaks->f64_flops,
                  &peaks->f32_flops, &waiting);
    const double running = MAX(1 - waiting, LEAST_RUNNING_SHARE);
    sb_peaks *most = &plugin->ceilings;
    most->copy_bytes_per_s = MAX(most->copy_bytes_per_s, peaks->copy_bytes_per_s / running);
    most->f64_flops = MAX(most->f64_flops, peaks->f64_flops / running);
    most->f32_flops = MAX(most->f32_flops, peaks->f32_flops / running);
}

void sb_plugin_measure_peaks(sb_plugin *plugin)
{
    if (plugin->peaks.struct_size == 0)
        measure_roofs(plugin, &plugin->peaks);
}

void sb_plugin_raise_ceilings(sb_plugin *plugin)
{
    measure_roofs(plugin, &(sb_peaks){0});
}
