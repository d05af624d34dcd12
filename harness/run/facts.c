#include "run/facts.h"

#include "config.h"
#include "model/script.h"
#include "run/commit.h"

#include <sys/utsname.h>
#include <unistd.h>

enum { HOST_ID_DIGITS = 16 };

static char *processor_name(void)
{
    g_autofree char *text = NULL;
    g_autoptr(GRegex) pattern = g_regex_new("^model name\\s*: (.*)$", G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (g_file_get_contents("/proc/cpuinfo", &text, NULL, NULL) &&
        g_regex_match(pattern, text, 0, &match))
        return g_match_info_fetch(match, 1);
    return g_strdup("unknown");
}

static sb_status pin(sb_store *store, const char *key, const char *value, const char *what,
                     sb_error *err)
{
    if (!sb_store_pin(store, key, value))
        return sb_fail(err, SB_ERR_INPUT, "%s has changed since the run in %s began", what,
                       sb_store_folder(store));
    return SB_OK;
}

static sb_status fail_other_machine(const sb_store *store, const char *what, const char *before,
                                    const char *now, sb_error *err)
{
    return sb_fail(err, SB_ERR_INPUT,
                   "the %s has changed since the run in %s began: it was '%s', and is '%s'. A run "
                   "stays on one machine, so start a new one",
                   what, sb_store_folder(store), before, now);
}

static sb_status pin_hardware(sb_store *store, const char *key, const char *value, sb_error *err)
{
    if (sb_store_pin(store, key, value))
        return SB_OK;
    return fail_other_machine(store, key, sb_store_get(store, key), value, err);
}

/* --machine may be meant to keep the host's name private, so only a hash of it is stored. */
static sb_status pin_host(sb_store *store, const char *machine, sb_error *err)
{
    g_autofree char *id = g_compute_checksum_for_string(G_CHECKSUM_SHA256, g_get_host_name(), -1);
    id[HOST_ID_DIGITS] = '\0';
    const char *before = sb_store_machine_name(store);
    if (!sb_store_pin(store, "host_id", id) ||
        (machine == NULL && strcmp(before, g_get_host_name()) != 0))
        return fail_other_machine(store, "host", before, g_get_host_name(), err);
    return SB_OK;
}

sb_status sb_facts_of_machine(sb_store *store, const char *machine, sb_error *err)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *started = g_date_time_format(now, "%Y-%m-%dT%H:%M:%SZ");
    g_autofree char *cpu = processor_name();
    g_autofree char *threads = g_strdup_printf("%u", g_get_num_processors());
    g_autofree char *system = g_get_os_info(G_OS_INFO_KEY_PRETTY_NAME);
    struct utsname kernel = {0};
    uname(&kernel);
    sb_store_fact(store, "version", SB_VERSION);
    sb_store_fact(store, "commit", SB_COMMIT);
    sb_store_fact(store, "started", "%s", started);
    SB_TRY(pin_host(store, machine, err));
    SB_TRY(pin_hardware(store, "cpu", cpu, err));
    SB_TRY(pin_hardware(store, "cpu_threads", threads, err));
    sb_store_fact(store, "memory_bytes", "%ld", sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    sb_store_fact(store, "os", "%s, %s", system != NULL ? system : kernel.sysname, kernel.machine);
    sb_store_fact(store, "compiler", SB_COMPILER ", " SB_BUILD_TYPE);
    return SB_OK;
}

static sb_status pin_file(sb_store *store, const char *kind, const char *name, const char *path,
                          sb_error *err)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, &error);
    if (file == NULL)
        return sb_fail(err, SB_ERR_INPUT, "%s", error->message);
    g_autoptr(GBytes) bytes = g_mapped_file_get_bytes(file);
    g_autofree char *hash = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, bytes);
    g_autofree char *key = g_strjoin(".", kind, name, "sha256", NULL);
    return pin(store, key, hash, path, err);
}

static sb_status pin_problem(sb_store *store, const sb_opened *problem, GHashTable *pinned,
                             sb_error *err)
{
    if (g_hash_table_add(pinned, (char *)g_intern_string(problem->path)))
        SB_TRY(pin_file(store, "problem", problem->name, problem->path, err));
    const char *const *named = problem->script != NULL ? sb_script_located(problem->script) : NULL;
    for (; named != NULL && *named != NULL; named++) {
        g_autofree char *place = g_uri_escape_string(*named, "/", FALSE);
        if (g_hash_table_add(pinned, (char *)g_intern_string(*named)))
            SB_TRY(pin_file(store, "data", place, *named, err));
    }
    return SB_OK;
}

static sb_status pin_backend(sb_store *store, const sb_plugin *plugin, sb_error *err)
{
    static const char *const facts[] = {"device", "driver", "driver_release", "compiler",
                                        "threads"};
    SB_TRY(pin_file(store, "backend", sb_plugin_label(plugin), plugin->path, err));
    for (size_t i = 0; i < SB_COUNT(facts); i++) {
        g_autofree char *key = g_strjoin(".", "backend", sb_plugin_label(plugin), facts[i], NULL);
        if (*sb_plugin_fact(plugin, facts[i]) != '\0')
            SB_TRY(pin_hardware(store, key, sb_plugin_fact(plugin, facts[i]), err));
    }
    return SB_OK;
}

sb_status sb_facts_of_plan(sb_store *store, const sb_plan *plan, const char *inputs, sb_error *err)
{
    g_autoptr(GChecksum) names = g_checksum_new(G_CHECKSUM_SHA256);
    g_autoptr(GHashTable) pinned = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < plan->groups->len; i++) {
        const sb_group *group = plan->groups->pdata[i];
        SB_TRY(pin_problem(store, group->problem, pinned, err));
        for (guint j = 0; j < group->cases->len; j++) {
            const sb_planned *planned = group->cases->pdata[j];
            g_checksum_update(names, (const guchar *)planned->name, -1);
            if (g_hash_table_add(pinned, planned->plugin))
                SB_TRY(pin_backend(store, planned->plugin, err));
        }
    }
    if (inputs != NULL && g_file_test(inputs, G_FILE_TEST_IS_REGULAR))
        SB_TRY(pin_file(store, "inputs", "file", inputs, err));
    return pin(store, "plan", g_checksum_get_string(names), "the list of cases", err);
}

static void backend_fact(sb_store *store, const sb_plugin *plugin, const char *name,
                         const char *value)
{
    g_autofree char *key = g_strjoin(".", "backend", sb_plugin_label(plugin), name, NULL);
    sb_store_fact(store, key, "%s", value);
}

static void roof_fact(sb_store *store, const sb_plugin *plugin, const char *name, double value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    if (value > 0)
        backend_fact(store, plugin, name, g_ascii_formatd(text, sizeof text, "%.4g", value));
}

void sb_facts_of_backends(sb_store *store, const sb_plan *plan)
{
    for (guint i = 0; i < plan->plugins->len; i++) {
        const sb_plugin *plugin = plan->plugins->pdata[i];
        if (!plugin->ever_opened) {
            if (plugin->unusable != NULL)
                backend_fact(store, plugin, "skipped", plugin->unusable);
            continue;
        }
        backend_fact(store, plugin, "peer", plugin->flags & SB_BACKEND_PEER ? "1" : "0");
        if (plugin->takes_turns)
            backend_fact(store, plugin, "takes_turns", "1");
        g_autoptr(GList) keys =
            g_list_sort(g_hash_table_get_keys(plugin->facts), (GCompareFunc)g_strcmp0);
        for (const GList *key = keys; key != NULL; key = key->next)
            backend_fact(store, plugin, key->data, sb_plugin_fact(plugin, key->data));
        roof_fact(store, plugin, "copy_bytes_per_s", plugin->peaks.copy_bytes_per_s);
        roof_fact(store, plugin, "f64_flops", plugin->peaks.f64_flops);
        roof_fact(store, plugin, "f32_flops", plugin->peaks.f32_flops);
    }
}
