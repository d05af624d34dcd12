/* A backend as the harness knows it: what it claims, and the worker that serves it. */
#ifndef SB_RUN_PLUGIN_H
#define SB_RUN_PLUGIN_H

#include "base/metrics.h"
#include "run/worker.h"

typedef struct sb_plugin {
    char *path, *selector;
    char *name, *summary; /* The name is the file's until the plugin has been described. */
    uint32_t flags;
    GArray *methods;     /* sb_method, with interned strings that are never NULL */
    GPtrArray *features; /* GStrv for each method, whose `options` then has only its -P keys */
    bool named;          /* The user asked for it, so it may not be skipped. */
    bool in_process;
    bool described;
    char *unusable;    /* Why it cannot be loaded or opened, or NULL. */
    GHashTable *facts; /* What it has said of its device. */
    sb_peaks peaks;    /* struct_size is 0 until they are measured. */
    sb_peaks ceilings; /* The best of all measurements, as if they had never waited. */

    /* On the old side of --against: the new backend, and the name under which this one is shown. */
    struct sb_plugin *successor;
    char *old_label;

    const GPtrArray *company; /* The backends of its plan, itself included; or NULL. */
    bool takes_turns;         /* Their device serves one process at a time. */
    bool ever_opened;

    sb_worker *worker; /* NULL after a failed call, until the next sb_plugin_open. */
    bool opened;
    bool used;           /* The worker has released a job. */
    unsigned generation; /* Changes when the worker is lost, and its jobs with it. */
} sb_plugin;

sb_plugin *sb_plugin_new(const char *path, const char *selector);
void sb_plugin_free(void *memory);

static inline const char *sb_plugin_label(const sb_plugin *plugin)
{
    return plugin->successor != NULL ? plugin->old_label : plugin->name;
}

/* Loading fills in the claims, and opening the facts. Each starts a worker if there is none, does
 * nothing if it has been done, and sets `unusable` when it fails. Opening stops the workers of its
 * company if they hold the device. */
sb_status sb_plugin_load(sb_plugin *plugin, sb_error *err);
sb_status sb_plugin_open(sb_plugin *plugin, sb_error *err);
/* Stops the worker, and keeps what is known. */
void sb_plugin_rest(sb_plugin *plugin);

/* NULL if it has no such method. With no name, the family's default. */
const sb_method *sb_plugin_method(const sb_plugin *plugin, const char *family, const char *name);
/* The features that one of its methods declares, NULL-terminated. */
const char *const *sb_plugin_features(const sb_plugin *plugin, const sb_method *method);
/* "" for a fact that it has not given. */
const char *sb_plugin_fact(const sb_plugin *plugin, const char *key);

typedef struct sb_reply {
    sb_outcome outcome; /* SB_PASS, SB_UNSUPPORTED, SB_ERROR, SB_CRASH or SB_TIMEOUT. */
    sb_status status;
    sb_error err;
    char *printed;
    GVariant *result;
} sb_reply;

void sb_reply_clear(sb_reply *reply);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(sb_reply, sb_reply_clear)

/* Waits for the call posted to plugin->worker. metrics may be NULL. True for SB_PASS.
 * A fault of a device lasts as long as its process, so any failure but a refusal ends the worker.
 */
bool sb_plugin_await(sb_plugin *plugin, double limit_s, sb_metrics *metrics, sb_reply *reply);

/* Measures the device's roofs once. They stay 0, with a notice, if that fails. */
void sb_plugin_measure_peaks(sb_plugin *plugin);
/* Measures them again, for the ceilings only. */
void sb_plugin_raise_ceilings(sb_plugin *plugin);

#endif
