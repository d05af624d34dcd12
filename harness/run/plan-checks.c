#include "base/text.h"
#include "run/axes.h"
#include "run/planner.h"
#include "run/roster.h"

const GPtrArray *sb_planner_installed(planner *self)
{
    if (self->installed == NULL) {
        self->installed = sb_roster_installed();
        for (guint i = 0; i < self->installed->len; i++) {
            sb_error ignored;
            sb_plugin_load(self->installed->pdata[i], &ignored);
            sb_plugin_rest(self->installed->pdata[i]);
        }
    }
    return self->installed;
}

static sb_status fail_method(planner *self, const char *name, sb_error *err)
{
    g_autoptr(GPtrArray) known = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    for (guint i = 0; i < self->plan->problems->len; i++) {
        const char *family = ((const sb_opened *)self->plan->problems->pdata[i])->family->name;
        for (guint j = 0; j < self->plan->plugins->len; j++) {
            const GArray *methods = ((const sb_plugin *)self->plan->plugins->pdata[j])->methods;
            for (guint k = 0; k < methods->len; k++)
                if (strcmp(g_array_index(methods, sb_method, k).family, family) == 0)
                    remember(known, g_array_index(methods, sb_method, k).name);
        }
    }
    if (known->len == 0)
        return sb_fail(err, SB_ERR_INPUT, "no chosen backend has the family of these problems");
    return sb_fail_unknown(err, "method", name, (const char *const *)known->pdata);
}

static sb_status check_flags_applied(planner *self, sb_error *err)
{
    const sb_selection *flags = &self->spec->flags;
    for (size_t i = 0; flags->methods != NULL && flags->methods[i] != NULL; i++)
        if (!holds((char **)self->methods->pdata, flags->methods[i]))
            return fail_method(self, flags->methods[i], err);
    if (flags->what == NULL && self->spec->rows != NULL && self->spec->rows->len == 0)
        return sb_fail(err, SB_ERR_INPUT, "the suite has no rows");
    if (self->plan->groups->len == 0)
        return sb_fail(err, SB_ERR_INPUT,
                       "no usable backend has a case to run; see 'solvebench list backends'");
    g_auto(sb_axes) axes = {0};
    SB_TRY(sb_axes_read(&(sb_selection){0}, flags, &axes, err));
    for (guint i = 0; i < axes.keys->len; i++)
        if (!holds((char **)self->keys->pdata, axes.keys->pdata[i]))
            return sb_fail_unknown(err, "option", axes.keys->pdata[i],
                                   (const char *const *)self->keys->pdata);
    if (flags->sizes != NULL && !self->size_applied)
        return sb_fail(err, SB_ERR_INPUT,
                       "--size applies nowhere: the problem or its inputs decide the size");
    return SB_OK;
}

/* Whether an installed backend has this name, or a method or an option of this name. */
static bool is_installed(planner *self, const char *word)
{
    for (guint i = 0; i < sb_planner_installed(self)->len; i++) {
        const sb_plugin *plugin = sb_planner_installed(self)->pdata[i];
        if (strcmp(plugin->name, word) == 0)
            return true;
        for (guint m = 0; m < plugin->methods->len; m++) {
            const sb_method *method = &g_array_index(plugin->methods, sb_method, m);
            g_auto(GStrv) keys = sb_split_list(method->options);
            if (strcmp(method->name, word) == 0 || holds(keys, word))
                return true;
        }
    }
    return false;
}

/* False if it does apply. */
static bool warn_if_unknown(planner *self, const sb_selection *row, const GPtrArray *applied,
                            const char *noun, const char *word)
{
    if (holds((char **)applied->pdata, word) || is_installed(self, word))
        return false;
    sb_notice("%s: the %s '%s' applies nowhere", row->place, noun, word);
    return true;
}

static bool is_known_backend(const planner *self, const GPtrArray *installed, const char *name)
{
    const GPtrArray *const lists[] = {self->plan->plugins, installed};
    for (size_t list = 0; list < SB_COUNT(lists); list++)
        for (guint i = 0; i < lists[list]->len; i++)
            if (strcmp(((const sb_plugin *)lists[list]->pdata[i])->name, name) == 0)
                return true;
    return false;
}

/* Unlike a flag, a suite may be meant for backends that this machine lacks, so it only warns. */
static void warn_of_idle_words(planner *self, const GPtrArray *installed, const sb_selection *row)
{
    const sb_selection *flags = &self->spec->flags;
    const bool fruitful = g_hash_table_contains(self->fruitful, row);
    bool warned = false;
    for (size_t i = 0; row->backends != NULL && row->backends[i] != NULL; i++) {
        if (is_known_backend(self, installed, row->backends[i]))
            continue;
        sb_notice("%s: the backend '%s' is not installed", row->place, row->backends[i]);
        warned = true;
    }
    for (size_t i = 0; !flags->methods && row->methods && row->methods[i]; i++)
        if (strcmp(row->methods[i], "all") != 0 && strcmp(row->methods[i], "default") != 0)
            warned |= warn_if_unknown(self, row, self->methods, "method", row->methods[i]);
    for (size_t i = 0; fruitful && row->options != NULL && row->options[i] != NULL; i++) {
        g_autofree char *key = g_strndup(row->options[i], strcspn(row->options[i], "= "));
        warn_if_unknown(self, row, self->keys, "option", key);
    }
    if (!fruitful && !warned && flags->what == NULL && flags->methods == NULL &&
        (flags->backends == NULL || row->backends == NULL))
        sb_notice("%s: the row gives no case: no usable backend has its family and method, or "
                  "other rows name all its problems",
                  row->place);
}

/* The program's own suites name backends and methods that only some builds have. */
static void warn_of_idle_rows(planner *self)
{
    const GPtrArray *rows = self->spec->rows;
    g_autoptr(GPtrArray) installed = sb_roster_installed();
    for (guint i = 0; rows != NULL && i < rows->len; i++) {
        const sb_selection *row = rows->pdata[i];
        if (row->place != NULL && !row->built_in)
            warn_of_idle_words(self, installed, row);
        else if (row->backends != NULL && self->spec->flags.backends == NULL &&
                 self->spec->flags.what == NULL && !g_hash_table_contains(self->fruitful, row) &&
                 row->backends[0] != NULL && !is_known_backend(self, installed, row->backends[0]))
            sb_notice("a row of the suite is for %s, which is not installed", row->backends[0]);
    }
}

/* Each backend holds outputs of its own, and may hold a copy of the inputs. */
static sb_status check_memory(const sb_group *group, sb_error *err)
{
    g_autoptr(GHashTable) plugins = g_hash_table_new(NULL, NULL);
    double bytes = 0;
    const sb_family *family = group->problem->family;
    for (guint i = 0; i < group->cases->len; i++) {
        const sb_planned *planned = group->cases->pdata[i];
        sb_request request = group->request;
        request.method = family->workload_per_method ? planned->method : NULL;
        g_hash_table_add(plugins, planned->plugin);
        double own = family->bytes(&group->problem->problem, &request);
        bytes = MAX(bytes, own);
    }
    g_autofree char *what =
        g_strdup_printf("%s at size %" PRIu64, group->problem->name, group->request.size);
    return sb_memory_check(bytes * (1 + g_hash_table_size(plugins)), what, err);
}

static bool has_case(const sb_plan *plan, const sb_plugin *plugin)
{
    for (guint i = 0; i < plan->groups->len; i++) {
        const sb_group *group = plan->groups->pdata[i];
        for (guint j = 0; j < group->cases->len; j++)
            if (((const sb_planned *)group->cases->pdata[j])->plugin == plugin)
                return true;
    }
    return false;
}

static sb_status dismiss_idle_backends(const sb_plan *plan, sb_error *err)
{
    for (guint i = 0; i < plan->plugins->len; i++) {
        sb_plugin *plugin = plan->plugins->pdata[i];
        if (has_case(plan, plugin))
            continue;
        if (plugin->named)
            return sb_fail(err, SB_ERR_INPUT,
                           "the backend %s has no case to run; see 'solvebench list methods'",
                           plugin->name);
        sb_plugin_rest(plugin);
    }
    return SB_OK;
}

sb_status sb_planner_check(planner *self, sb_error *err)
{
    warn_of_idle_rows(self);
    SB_TRY(check_flags_applied(self, err));
    SB_TRY(dismiss_idle_backends(self->plan, err));
    for (guint i = 0; i < self->plan->groups->len; i++)
        SB_TRY(check_memory(self->plan->groups->pdata[i], err));
    return SB_OK;
}
