#include "run/against.h"

#include "base/text.h"
#include "run/roster.h"
#include "store/results.h"

static void add_old(sb_plan *plan, const char *path, const char *selector, sb_plugin *successor)
{
    sb_plugin *old = sb_plugin_new(path, selector[0] != '\0' ? selector : successor->selector);
    sb_error ignored;
    sb_plugin_load(old, &ignored);
    g_free(old->name);
    old->name = g_strdup(successor->name);
    old->old_label = g_strconcat(successor->name, SB_OLD_BACKEND, NULL);
    old->successor = successor;
    old->company = plan->plugins;
    g_ptr_array_add(plan->plugins, old);
}

static sb_status add_single(sb_plan *plan, const char *label, sb_error *err)
{
    g_autoptr(GPtrArray) chosen = NULL;
    SB_TRY(sb_roster_choose((char *[]){(char *)label, NULL}, &chosen, err));
    sb_plugin *old = chosen->pdata[0];
    SB_TRY(sb_plugin_load(old, err));
    GPtrArray *plugins = plan->plugins;
    sb_plugin *successor = NULL;
    for (guint i = plugins->len; i-- > 0;) {
        sb_plugin *plugin = plugins->pdata[i];
        if (strcmp(plugin->name, old->name) == 0 || (plugin->named && plugins->len == 1))
            successor = plugin;
        else if (!plugin->named)
            g_ptr_array_remove_index(plugins, i);
    }
    if (successor == NULL)
        return sb_fail(err, SB_ERR_INPUT,
                       "--against %s: no new backend is named %s; give its successor as the one "
                       "--backend",
                       label, old->name);
    add_old(plan, old->path, old->selector, successor);
    return SB_OK;
}

static void add_inside(GPtrArray *folders, const char *root, const char *parent, const char *leaf)
{
    g_autofree char *path = g_build_filename(root, parent, NULL);
    g_autoptr(GPtrArray) inside = sb_folder_list(path, "");
    for (guint i = 0; i < inside->len; i++)
        g_ptr_array_add(folders, g_build_filename(inside->pdata[i], leaf, NULL));
}

/* Where an installation or a build keeps its plugins. */
static GPtrArray *plugin_folders(const char *root)
{
    GPtrArray *folders = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(folders, g_strdup(root));
    add_inside(folders, root, "", "solvebench");
    add_inside(folders, root, "lib", "solvebench");
    add_inside(folders, root, "plugins", "");
    add_inside(folders, root, "reference", "");
    return folders;
}

static char *find_old(const GPtrArray *folders, const sb_plugin *successor)
{
    g_autofree char *same_file = g_path_get_basename(successor->path);
    g_autofree char *same_name = g_strconcat(successor->name, ".so", NULL);
    const char *const names[] = {same_file, same_name};
    for (size_t n = 0; n < SB_COUNT(names); n++) {
        for (guint i = 0; i < folders->len; i++) {
            g_autofree char *path = g_build_filename(folders->pdata[i], names[n], NULL);
            if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
                return g_steal_pointer(&path);
        }
    }
    return NULL;
}

sb_status sb_against_add_backends(sb_plan *plan, const char *old, sb_error *err)
{
    if (!g_file_test(old, G_FILE_TEST_IS_DIR))
        return add_single(plan, old, err);
    g_autoptr(GPtrArray) folders = plugin_folders(old);
    const guint count = plan->plugins->len;
    for (guint i = 0; i < count; i++) {
        sb_plugin *plugin = plan->plugins->pdata[i];
        g_autofree char *path = find_old(folders, plugin);
        if (path != NULL)
            add_old(plan, path, "", plugin);
    }
    if (plan->plugins->len == count)
        return sb_fail(err, SB_ERR_INPUT,
                       "--against %s: it holds none of the backends; give a plugin, an installed "
                       "prefix or a build folder. For stored results, use --baseline",
                       old);
    return SB_OK;
}

static bool is_default(const sb_planned *planned)
{
    return planned->claim != NULL &&
           planned->claim == sb_plugin_method(planned->plugin, planned->claim->family, NULL);
}

/* Users of the default feel its change to another method, so two defaults may be a pair too. */
static bool answers_to(const sb_planned *old, const sb_planned *later, bool as_defaults)
{
    return old->plugin->successor == later->plugin && old->partner == NULL &&
           later->partner == NULL && strcmp(old->options, later->options) == 0 &&
           (as_defaults ? is_default(old) && is_default(later) : old->method == later->method);
}

static void find_partner(const GPtrArray *cases, sb_planned *old, bool as_defaults)
{
    for (guint i = 0; i < cases->len; i++) {
        sb_planned *later = cases->pdata[i];
        if (!answers_to(old, later, as_defaults))
            continue;
        old->partner = later;
        later->partner = old;
        g_free(old->name);
        old->name = g_strconcat(SB_OLD_CASE, later->name, NULL);
    }
}

static size_t pair_group(GPtrArray *cases)
{
    for (int as_defaults = 0; as_defaults <= 1; as_defaults++)
        for (guint i = 0; i < cases->len; i++)
            find_partner(cases, cases->pdata[i], as_defaults);
    size_t pairs = 0;
    for (guint i = 0; i < cases->len; i++) {
        const sb_planned *planned = cases->pdata[i];
        guint at = 0;
        if (planned->plugin->successor != NULL || !g_ptr_array_find(cases, planned->partner, &at))
            continue;
        void *old = g_ptr_array_steal_index(cases, at);
        i -= at < i;
        g_ptr_array_insert(cases, (int)i++, old);
        pairs++;
    }
    return pairs;
}

static bool has_predecessor(const sb_plan *plan, const sb_plugin *plugin)
{
    for (guint i = 0; i < plan->plugins->len; i++)
        if (((const sb_plugin *)plan->plugins->pdata[i])->successor == plugin)
            return true;
    return false;
}

sb_status sb_against_pair_cases(sb_plan *plan, sb_error *err)
{
    for (guint i = 0; i < plan->plugins->len; i++) {
        sb_plugin *plugin = plan->plugins->pdata[i];
        if (plugin->successor == NULL && plugin->ever_opened && !has_predecessor(plan, plugin))
            sb_notice("--against has no %s, so its cases are new", plugin->name);
        if (plugin->successor != NULL && plugin->successor->named && plugin->unusable != NULL)
            return sb_fail(err, SB_ERR_UNAVAILABLE, "the old %s is unusable: %s", plugin->name,
                           plugin->unusable);
    }
    for (guint i = 0; i < plan->groups->len; i++)
        plan->pairs += pair_group(((sb_group *)plan->groups->pdata[i])->cases);
    if (plan->pairs == 0)
        return sb_fail(err, SB_ERR_INPUT, "--against: no case is on both the old and the new side");
    return SB_OK;
}
