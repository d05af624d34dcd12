#include "run/roster.h"

#include "base/paths.h"
#include "base/text.h"
#include "run/python.h"

static int by_name(const void *a, const void *b)
{
    return strcmp((*(sb_plugin *const *)a)->name, (*(sb_plugin *const *)b)->name);
}

static const sb_plugin *find(const GPtrArray *plugins, const char *name)
{
    for (guint i = 0; i < plugins->len; i++)
        if (strcmp(((const sb_plugin *)plugins->pdata[i])->name, name) == 0)
            return plugins->pdata[i];
    return NULL;
}

bool sb_roster_on_request(const char *path)
{
    const char *dot = strrchr(path, '.');
    g_autofree char *marker = g_strdup_printf("%.*s.on-request", dot ? (int)(dot - path) : 0, path);
    return g_file_test(marker, G_FILE_TEST_EXISTS);
}

GPtrArray *sb_roster_installed(void)
{
    GPtrArray *plugins = g_ptr_array_new_with_free_func(sb_plugin_free);
    g_autoptr(GPtrArray) folders = sb_plugin_folders();
    for (guint i = 0; i < folders->len; i++) {
        g_autoptr(GPtrArray) paths = sb_folder_list(folders->pdata[i], ".so");
        g_ptr_array_extend_and_steal(paths, sb_folder_list(folders->pdata[i], ".py"));
        for (guint j = 0; j < paths->len; j++) {
            /* Any other script that lies there is no backend, and must not be run. */
            if (sb_is_python(paths->pdata[j]) && !sb_roster_on_request(paths->pdata[j]))
                continue;
            g_autofree char *name = sb_path_stem(paths->pdata[j]);
            if (find(plugins, name) == NULL)
                g_ptr_array_add(plugins, sb_plugin_new(paths->pdata[j], ""));
        }
    }
    g_ptr_array_sort(plugins, by_name);
    return plugins;
}

static bool is_file_name(const char *name)
{
    return g_str_has_suffix(name, ".so") || sb_is_python(name);
}

static sb_status resolve(const GPtrArray *installed, const char *label, GPtrArray *chosen,
                         sb_error *err)
{
    g_autofree char *name = g_strdup(label);
    char *colon = strrchr(name, ':');
    const char *selector = "";
    if (colon != NULL && !is_file_name(name)) {
        *colon = '\0';
        selector = colon + 1;
    }
    const char *path = name;
    if (is_file_name(name) || strchr(name, '/') != NULL) {
        if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return sb_fail(err, SB_ERR_INPUT, "%s: no such plugin file", path);
    } else if (find(installed, name) != NULL) {
        path = find(installed, name)->path;
    } else {
        g_autofree const char **known = g_new0(const char *, installed->len + 1);
        for (guint i = 0; i < installed->len; i++)
            known[i] = ((const sb_plugin *)installed->pdata[i])->name;
        return sb_fail_unknown(err, "backend", name, known);
    }
    sb_plugin *plugin = sb_plugin_new(path, selector);
    plugin->named = true;
    g_ptr_array_add(chosen, plugin);
    return SB_OK;
}

sb_status sb_roster_choose(char *const *labels, GPtrArray **plugins, sb_error *err)
{
    g_autoptr(GPtrArray) installed = sb_roster_installed();
    if (labels == NULL) {
        for (guint i = installed->len; i-- > 0;)
            if (sb_roster_on_request(((const sb_plugin *)installed->pdata[i])->path))
                g_ptr_array_remove_index(installed, i);
        *plugins = g_steal_pointer(&installed);
        return SB_OK;
    }
    g_autoptr(GPtrArray) chosen = g_ptr_array_new_with_free_func(sb_plugin_free);
    for (size_t i = 0; labels[i] != NULL; i++)
        SB_TRY(resolve(installed, labels[i], chosen, err));
    *plugins = g_steal_pointer(&chosen);
    return SB_OK;
}

bool sb_roster_listed(const sb_plugin *plugin, char *const *names)
{
    for (size_t i = 0; names != NULL && names[i] != NULL; i++) {
        g_autofree char *path =
            is_file_name(names[i]) ? g_canonicalize_filename(names[i], NULL) : NULL;
        if (strcmp(plugin->name, names[i]) == 0 || g_strcmp0(plugin->path, path) == 0)
            return true;
    }
    return false;
}

bool sb_roster_has(const GPtrArray *plugins, const char *name)
{
    for (guint i = 0; i < plugins->len; i++)
        if (sb_roster_listed(plugins->pdata[i], (char *[]){(char *)name, NULL}))
            return true;
    return false;
}

sb_status sb_roster_invite(GPtrArray *plugins, char *const *names, sb_error *err)
{
    g_autoptr(GPtrArray) installed = names != NULL ? sb_roster_installed() : NULL;
    for (size_t i = 0; installed != NULL && names[i] != NULL; i++) {
        if (sb_roster_has(plugins, names[i]) ||
            !(is_file_name(names[i]) || find(installed, names[i]) != NULL))
            continue;
        SB_TRY(resolve(installed, names[i], plugins, err));
        /* A suite may be meant for other machines too, so it demands no backend. */
        ((sb_plugin *)plugins->pdata[plugins->len - 1])->named = false;
    }
    return SB_OK;
}
