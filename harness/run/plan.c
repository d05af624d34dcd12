#include "run/plan.h"

#include "base/text.h"
#include "model/script.h"
#include "run/against.h"
#include "run/axes.h"
#include "run/planner.h"
#include "run/roster.h"
#include "store/results.h"

/* For a batch that neither the flags nor the suite give a size. */
enum { DEFAULT_BATCH = 1024 };

static void planner_clear(planner *self)
{
    sb_plan_free(self->plan);
    g_clear_pointer(&self->installed, g_ptr_array_unref);
    g_hash_table_unref(self->groups);
    g_hash_table_unref(self->cases);
    g_ptr_array_unref(self->kinds);
    g_hash_table_unref(self->opened);
    g_hash_table_unref(self->fruitful);
    g_ptr_array_unref(self->keys);
    g_ptr_array_unref(self->methods);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(planner, planner_clear)

static void free_planned(void *memory)
{
    sb_planned *planned = memory;
    g_free(planned->name);
    g_free(planned->options);
    g_array_unref(planned->method_options);
    g_free(planned);
}

static void free_group(void *memory)
{
    sb_group *group = memory;
    g_ptr_array_unref(group->cases);
    g_free(group);
}

static void free_opened(void *opened)
{
    sb_opened_free(opened);
}

void sb_plan_free(sb_plan *plan)
{
    if (plan == NULL)
        return;
    g_ptr_array_unref(plan->groups);
    g_ptr_array_unref(plan->problems);
    g_clear_pointer(&plan->plugins, g_ptr_array_unref);
    g_free(plan);
}

static bool any_has(const GPtrArray *plugins, const char *family, const char *method)
{
    for (guint i = 0; i < plugins->len; i++)
        if (sb_plugin_method(plugins->pdata[i], family, method) != NULL)
            return true;
    return false;
}

static sb_group *group_for(planner *self, const sb_opened *problem, const sb_request *request,
                           const sb_trial *trial)
{
    g_autofree char *key = g_strdup_printf("%p %d %" PRIu64 " %p", (const void *)problem,
                                           request->precision, request->size, (const void *)trial);
    sb_group *group = g_hash_table_lookup(self->groups, key);
    if (group == NULL) {
        group = g_new(sb_group, 1);
        *group = (sb_group){problem, *request, trial, g_ptr_array_new_with_free_func(free_planned)};
        g_ptr_array_add(self->plan->groups, group);
        g_hash_table_insert(self->groups, g_steal_pointer(&key), group);
    }
    return group;
}

static void add_case(planner *self, sb_group *group, sb_plugin *plugin, const char *method,
                     sb_options *options)
{
    const sb_opened *problem = group->problem;
    sb_planned *planned = g_new0(sb_planned, 1);
    planned->plugin = plugin;
    planned->method = g_intern_string(method);
    planned->claim = sb_plugin_method(plugin, problem->family->name, method);
    planned->method_options = g_array_new(FALSE, FALSE, sizeof(sb_option));

    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_addv(builder, (const char **)problem->keys);
    g_auto(GStrv) own = sb_split_list(planned->claim != NULL ? planned->claim->options : "");
    for (size_t i = 0; own != NULL && own[i] != NULL; i++) {
        remember(self->keys, own[i]);
        g_strv_builder_add(builder, own[i]);
        sb_option pair = {g_intern_string(own[i]),
                          g_intern_string(sb_options_get(options, own[i]))};
        if (pair.value != NULL)
            g_array_append_val(planned->method_options, pair);
    }
    g_auto(GStrv) keys = g_strv_builder_end(builder);
    planned->options = sb_options_format(options, (const char *const *)keys);
    planned->name = g_strdup_printf(
        "%s%s/%s/%s/%s/%s/%" PRIu64 "/%s", plugin->successor != NULL ? SB_OLD_CASE : "",
        problem->family->name, problem->name, method, plugin->name,
        sb_type_name(group->request.precision), group->request.size, planned->options);

    if (g_hash_table_add(self->cases, g_strdup_printf("%p %s", (void *)group, planned->name)))
        g_ptr_array_add(group->cases, planned);
    else
        free_planned(planned);
}

/* The methods that these names stand for on one backend that has the family. */
static const sb_method *default_method(const sb_plugin *plugin, const sb_opened *problem)
{
    const char *family = problem->family->name, *feature = problem->problem.feature;
    const sb_method *usual = sb_plugin_method(plugin, family, NULL);
    if (feature == NULL || g_strv_contains(sb_plugin_features(plugin, usual), feature))
        return usual;
    for (guint i = 0; i < plugin->methods->len; i++) {
        const sb_method *other = &g_array_index(plugin->methods, sb_method, i);
        if (strcmp(other->family, family) == 0 &&
            g_strv_contains(sb_plugin_features(plugin, other), feature))
            return other;
    }
    return usual;
}

static GPtrArray *methods_for(planner *self, const sb_plugin *plugin, const sb_opened *problem,
                              char *const *names)
{
    const char *family = problem->family->name;
    GPtrArray *methods = g_ptr_array_new();
    if (names == NULL || holds(names, "default"))
        remember(methods, default_method(plugin, problem)->name);
    for (guint i = 0; holds(names, "all") && i < plugin->methods->len; i++)
        if (strcmp(g_array_index(plugin->methods, sb_method, i).family, family) == 0)
            remember(methods, g_array_index(plugin->methods, sb_method, i).name);
    for (size_t i = 0; names != NULL && names[i] != NULL; i++) {
        if (strcmp(names[i], "all") == 0 || strcmp(names[i], "default") == 0) {
            remember(self->methods, names[i]);
        } else if (any_has(self->plan->plugins, family, names[i]) ||
                   any_has(sb_planner_installed(self), family, names[i])) {
            remember(self->methods, names[i]);
            remember(methods, names[i]);
        }
    }
    return methods;
}

static sb_status add_rivals(planner *self, const sb_selection *row, const sb_axes *axes,
                            const sb_opened *problem, const sb_request *request,
                            sb_options *options, sb_error *err)
{
    const char *family = problem->family->name;
    for (guint i = 0; i < self->plan->plugins->len; i++) {
        sb_plugin *plugin = self->plan->plugins->pdata[i];
        if (sb_plugin_method(plugin, family, NULL) == NULL ||
            (row->backends != NULL && !sb_roster_listed(plugin, row->backends)))
            continue;
        const sb_plugin *chosen = plugin->successor != NULL ? plugin->successor : plugin;
        if (row->backends == NULL && !chosen->named && sb_roster_on_request(chosen->path))
            continue;
        if (!self->spec->no_device && !plugin->ever_opened &&
            sb_plugin_open(plugin, err) != SB_OK) {
            if (plugin->named)
                return SB_ERR_UNAVAILABLE;
            continue;
        }
        g_autoptr(GPtrArray) methods = methods_for(self, plugin, problem, axes->methods);
        if (methods->len > 0)
            g_hash_table_add(self->fruitful, (void *)row);
        for (guint m = 0; m < methods->len; m++)
            add_case(self, group_for(self, problem, request, row->trial), plugin, methods->pdata[m],
                     options);
    }
    return SB_OK;
}

static char *opened_key(const sb_opened *kind, const sb_options *options)
{
    g_autofree char *pairs = sb_options_format(options, (const char *const *)kind->keys);
    return g_strdup_printf("%p %s", (const void *)kind, pairs);
}

static sb_status file_opened(planner *self, sb_opened *opened, sb_error *err)
{
    const sb_opened *kind = opened;
    g_ptr_array_add(self->plan->problems, opened);
    for (size_t i = 0; opened->keys[i] != NULL; i++)
        remember(self->keys, opened->keys[i]);
    for (guint i = 0; i < self->kinds->len; i++) {
        const sb_opened *other = self->kinds->pdata[i];
        const bool same_file = strcmp(other->path, opened->path) == 0;
        if (!same_file && other->family == opened->family && strcmp(other->name, opened->name) == 0)
            return sb_fail(err, SB_ERR_INPUT, "%s and %s are both named '%s'; rename one",
                           other->path, opened->path, opened->name);
        if (same_file &&
            g_strv_equal((const char *const *)other->keys, (const char *const *)opened->keys))
            kind = other;
    }
    if (kind == opened)
        g_ptr_array_add(self->kinds, opened);
    g_hash_table_insert(self->opened, opened_key(kind, opened->given), opened);
    return SB_OK;
}

/* Opens the file, unless it is open already with the same values for the keys that it reads. */
static sb_status open_problem(planner *self, const char *path, const sb_axes *axes, size_t index,
                              const sb_opened **problem, sb_error *err)
{
    g_autoptr(sb_options) options = sb_axes_combination(axes, index);
    for (guint i = 0; i < self->kinds->len; i++) {
        const sb_opened *kind = self->kinds->pdata[i];
        g_autofree char *key = strcmp(kind->path, path) == 0 ? opened_key(kind, options) : NULL;
        *problem = key != NULL ? g_hash_table_lookup(self->opened, key) : NULL;
        if (*problem != NULL)
            return SB_OK;
    }
    sb_opened *opened = NULL;
    SB_TRY(sb_catalogue_open(path, g_steal_pointer(&options), self->spec->inputs, &opened, err));
    *problem = opened;
    return file_opened(self, opened, err);
}

static sb_request request_for(planner *self, const sb_problem *problem, const sb_axes *axes,
                              guint size_index)
{
    sb_request request = {.seed = self->spec->seed, .solving = self->spec->solving};
    if (problem->sized) {
        request.size = problem->size;
    } else if (axes->sizes->len > 0) {
        request.size = g_array_index(axes->sizes, uint64_t, size_index);
        self->size_applied = true;
    } else if (problem->solve_size > 0) {
        request.size = problem->solve_size;
    } else {
        request.nominal = request.solving;
        request.size = request.nominal ? 1 : DEFAULT_BATCH;
    }
    return request;
}

static sb_status add_row(planner *self, const sb_selection *row, const char *path, sb_error *err)
{
    g_auto(sb_axes) axes = {0};
    SB_TRY(sb_axes_read(row, &self->spec->flags, &axes, err));
    for (size_t c = 0; c < axes.combinations; c++) {
        const sb_opened *problem = NULL;
        const sb_status status = open_problem(self, path, &axes, c, &problem, err);
        if (status != SB_OK && row->options != NULL && row->place != NULL && !row->built_in)
            sb_error_prefix(err, "%s: ", row->place);
        SB_TRY(status);
        g_autoptr(sb_options) options = sb_axes_combination(&axes, c);
        for (guint p = 0; p < axes.precisions->len; p++) {
            for (guint s = 0; s < MAX(axes.sizes->len, 1); s++) {
                sb_request request = request_for(self, &problem->problem, &axes, s);
                request.precision = g_array_index(axes.precisions, sb_type, p);
                request.twist = row->trial != NULL ? row->trial->twist : NULL;
                SB_TRY(add_rivals(self, row, &axes, problem, &request, options, err));
            }
        }
    }
    return SB_OK;
}

static sb_status family_of(const planner *self, const char *path, const sb_family **family,
                           sb_error *err)
{
    g_auto(sb_axes) axes = {0};
    SB_TRY(sb_axes_read(&(sb_selection){0}, &self->spec->flags, &axes, err));
    g_autoptr(sb_options) options = sb_axes_combination(&axes, 0);
    sb_script *script = NULL;
    sb_status status = sb_catalogue_family(path, options, family, &script, err);
    sb_script_free(script);
    return status;
}

/* A problem takes the rows that name it; failing those, its family's; failing those, defaults. */
static sb_status add_problem(planner *self, const char *path, sb_error *err)
{
    const GPtrArray *rows = self->spec->rows;
    g_autofree char *name = sb_path_stem(path);
    g_autoptr(GPtrArray) built_in = g_ptr_array_new_with_free_func(g_free);
    bool is_built_in = sb_catalogue_resolve(name, built_in, err) == SB_OK && built_in->len == 1 &&
                       strcmp(built_in->pdata[0], path) == 0;
    const char *wanted = is_built_in ? name : path;
    for (int pass = 0; rows != NULL && pass < 2; pass++) {
        if (pass == 1) {
            const sb_family *family = NULL;
            SB_TRY(family_of(self, path, &family, err));
            wanted = family->name;
        }
        bool matched = false;
        for (guint i = 0; i < rows->len; i++) {
            const sb_selection *row = rows->pdata[i];
            if (holds(row->what, wanted)) {
                SB_TRY(add_row(self, row, path, err));
                matched = true;
            }
        }
        if (matched)
            return SB_OK;
    }
    return add_row(self, &(sb_selection){0}, path, err);
}

static sb_status resolve_all(char *const *what, GPtrArray *paths, sb_error *err)
{
    for (size_t i = 0; what != NULL && what[i] != NULL; i++)
        SB_TRY(sb_catalogue_resolve(what[i], paths, err));
    return SB_OK;
}

static sb_status add_problems(planner *self, sb_error *err)
{
    const sb_plan_spec *spec = self->spec;
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    SB_TRY(resolve_all(spec->flags.what, paths, err));
    for (guint i = 0; spec->flags.what == NULL && spec->rows != NULL && i < spec->rows->len; i++)
        SB_TRY(resolve_all(((const sb_selection *)spec->rows->pdata[i])->what, paths, err));
    for (guint i = 0; i < paths->len; i++) {
        guint first = 0;
        g_ptr_array_find_with_equal_func(paths, paths->pdata[i], g_str_equal, &first);
        if (first == i)
            SB_TRY(add_problem(self, paths->pdata[i], err));
    }
    return SB_OK;
}

static sb_status load_backends(planner *self, sb_error *err)
{
    SB_TRY(sb_roster_choose(self->spec->flags.backends, &self->plan->plugins, err));
    const GPtrArray *plugins = self->plan->plugins, *rows = self->spec->rows;
    for (guint i = 0; self->spec->flags.backends == NULL && rows != NULL && i < rows->len; i++)
        SB_TRY(sb_roster_invite(self->plan->plugins,
                                ((const sb_selection *)rows->pdata[i])->backends, err));
    if (self->spec->in_process && (self->spec->flags.backends == NULL || plugins->len != 1))
        return sb_fail(err, SB_ERR_INPUT, "--in-process needs exactly one --backend");
    for (guint i = 0; i < plugins->len; i++) {
        sb_plugin *plugin = plugins->pdata[i];
        plugin->in_process = self->spec->in_process;
        plugin->company = plugins;
        if (sb_plugin_load(plugin, err) != SB_OK && plugin->named)
            return SB_ERR_UNAVAILABLE;
        for (guint j = 0; j < i; j++)
            if (strcmp(((sb_plugin *)plugins->pdata[j])->name, plugin->name) == 0)
                return sb_fail(err, SB_ERR_INPUT,
                               "two backends are named %s, so their cases would be too; run each "
                               "into its own folder, with its own --machine",
                               plugin->name);
    }
    return SB_OK;
}

sb_status sb_plan_make(const sb_plan_spec *spec, sb_plan **plan, sb_error *err)
{
    g_auto(planner) self = {
        .spec = spec,
        .plan = g_new0(sb_plan, 1),
        .groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .cases = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .kinds = g_ptr_array_new(),
        .opened = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .fruitful = g_hash_table_new(NULL, NULL),
        .keys = g_ptr_array_new_null_terminated(1, NULL, TRUE),
        .methods = g_ptr_array_new_null_terminated(1, NULL, TRUE),
    };
    self.plan->problems = g_ptr_array_new_with_free_func(free_opened);
    self.plan->groups = g_ptr_array_new_with_free_func(free_group);
    SB_TRY(load_backends(&self, err));
    if (spec->against != NULL)
        SB_TRY(sb_against_add_backends(self.plan, spec->against, err));
    SB_TRY(add_problems(&self, err));
    SB_TRY(sb_planner_check(&self, err));
    if (spec->against != NULL)
        SB_TRY(sb_against_pair_cases(self.plan, err));
    *plan = g_steal_pointer(&self.plan);
    return SB_OK;
}
