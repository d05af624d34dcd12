#include "cli/figure-cases.h"

#include "base/text.h"
#include "run/roster.h"

void sb_cast_clear(sb_cast *self)
{
    g_clear_pointer(&self->own, g_ptr_array_unref);
    g_clear_pointer(&self->gpu, g_ptr_array_unref);
    g_clear_pointer(&self->plugins, g_ptr_array_unref);
}

sb_status sb_cast_find(char *const *labels, sb_cast *found, sb_error *err)
{
    *found = (sb_cast){.labels = labels, .own = g_ptr_array_new(), .gpu = g_ptr_array_new()};
    SB_TRY(sb_roster_choose(labels, &found->plugins, err));
    for (guint i = 0; i < found->plugins->len; i++) {
        sb_plugin *plugin = found->plugins->pdata[i];
        bool usable = sb_plugin_open(plugin, err) == SB_OK;
        sb_plugin_rest(plugin);
        if (!usable && plugin->named)
            return SB_ERR_UNAVAILABLE;
        if (!usable || (plugin->flags & SB_BACKEND_PEER) != 0)
            continue;
        g_ptr_array_add(found->own, plugin->name);
        if (strcmp(sb_plugin_fact(plugin, "gpu"), "1") == 0)
            g_ptr_array_add(found->gpu, plugin->name);
    }
    return SB_OK;
}

/* A plugin's file may lie beside the figure, or where its path leads from here. */
static void add_backend(GStrvBuilder *names, const char *name, const sb_figure *figure,
                        const sb_cast *present)
{
    g_autofree char *beside = g_build_filename(figure->folder, name, NULL);
    const bool file = strchr(name, '.') != NULL;
    const char *found = file && g_file_test(beside, G_FILE_TEST_IS_REGULAR) ? beside : name;
    if (file && present->labels != NULL && !sb_roster_has(present->plugins, found))
        sb_notice("%s: leaving out %s, which --backend does not name", figure->name, name);
    g_strv_builder_add(names, found);
}

static void expand_backends(sb_selection *row, const sb_figure *figure, const sb_cast *present)
{
    if (row->backends == NULL)
        return;
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (size_t i = 0; row->backends[i] != NULL; i++) {
        const char *name = row->backends[i];
        const GPtrArray *group = strcmp(name, "own") == 0   ? present->own
                                 : strcmp(name, "gpu") == 0 ? present->gpu
                                                            : NULL;
        if (group == NULL)
            add_backend(names, name, figure, present);
        for (guint j = 0; group != NULL && j < group->len; j++)
            g_strv_builder_add(names, group->pdata[j]);
    }
    g_strfreev(row->backends);
    row->backends = g_strv_builder_end(names);
}

static sb_status read_cases(const sb_figure *figure, bool with_gpu, GPtrArray **rows, sb_error *err)
{
    g_autofree char *always = g_build_filename(figure->folder, "cases.csv", NULL);
    g_autofree char *large = g_build_filename(figure->folder, "gpu.csv", NULL);
    SB_TRY(sb_suite_read(always, rows, err));
    if (with_gpu && g_file_test(large, G_FILE_TEST_EXISTS)) {
        GPtrArray *more = NULL;
        SB_TRY(sb_suite_read(large, &more, err));
        g_ptr_array_extend_and_steal(*rows, more);
    }
    return SB_OK;
}

/* Of the backends that the user named, those that the figure has a use for. */
static GStrv backends_for(const GPtrArray *rows, const sb_cast *present)
{
    g_autoptr(GStrvBuilder) used = g_strv_builder_new();
    for (guint i = 0; present->labels[i] != NULL; i++) {
        const sb_plugin *plugin = present->plugins->pdata[i];
        bool wanted = false;
        for (guint j = 0; j < rows->len && !wanted; j++) {
            GStrv backends = ((const sb_selection *)rows->pdata[j])->backends;
            wanted = backends == NULL || sb_roster_listed(plugin, backends);
        }
        if (wanted)
            g_strv_builder_add(used, present->labels[i]);
    }
    return g_strv_builder_end(used);
}

sb_status sb_figure_cases_read(const sb_figure *figure, const sb_cast *present,
                               sb_figure_cases *cases, sb_error *err)
{
    SB_TRY(read_cases(figure, present->gpu->len > 0, &cases->rows, err));
    for (guint i = 0; i < cases->rows->len; i++)
        expand_backends(cases->rows->pdata[i], figure, present);
    if (present->labels != NULL)
        cases->backends = backends_for(cases->rows, present);
    return SB_OK;
}

void sb_figure_cases_clear(sb_figure_cases *cases)
{
    g_clear_pointer(&cases->rows, g_ptr_array_unref);
    g_clear_pointer(&cases->backends, g_strfreev);
}

/* Checking a figure's fields before its run. */

static sb_status check_options(const sb_figure *figure, sb_error *err)
{
    g_autoptr(GPtrArray) rows = NULL;
    g_autoptr(GPtrArray) keys = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    SB_TRY(read_cases(figure, true, &rows, err));
    for (guint i = 0; i < rows->len; i++)
        for (char **pair = ((sb_selection *)rows->pdata[i])->options; pair && *pair; pair++)
            g_ptr_array_add(keys, g_strstrip(g_strndup(*pair, strcspn(*pair, "="))));
    for (guint i = 0; i < figure->options->len; i++) {
        const char *key = figure->options->pdata[i];
        if (g_ptr_array_find_with_equal_func(keys, key, g_str_equal, NULL))
            continue;
        (void)sb_fail_unknown(err, "option", key, (const char *const *)keys->pdata);
        sb_error_prefix(err, "%s/figure.ini: its cases have ", figure->folder);
        return SB_ERR_INPUT;
    }
    return SB_OK;
}

static int smaller_first(const void *a, const void *b)
{
    const uint64_t first = (*(sb_group *const *)a)->request.size;
    const uint64_t second = (*(sb_group *const *)b)->request.size;
    return (first > second) - (first < second);
}

/* Whether the group has a backend's method, or a switch such as solve=1, that was not yet tried. */
static bool has_news(const sb_group *group, GHashTable *tried)
{
    bool news = false;
    for (guint i = 0; i < group->cases->len; i++) {
        const sb_planned *planned = group->cases->pdata[i];
        g_auto(GStrv) pairs = g_strsplit(planned->options, ";", -1);
        news |= g_hash_table_add(tried, g_strjoin("/", group->problem->family->name,
                                                  planned->plugin->name, planned->method, NULL));
        for (char **pair = pairs; *pair != NULL; pair++)
            if (g_str_has_suffix(*pair, "=1"))
                news |= g_hash_table_add(tried, g_strdup(*pair));
    }
    return news;
}

static void note_metrics(const sb_group *group, sb_policy policy, GHashTable *recorded)
{
    policy.samples = 1;
    sb_contest *contest = sb_contest_new(group);
    sb_measure(contest, &policy);
    for (guint i = 0; i < contest->entries->len; i++) {
        const sb_metrics *metrics = ((const sb_entry *)contest->entries->pdata[i])->verdict.metrics;
        for (guint j = 0; j < metrics->len; j++)
            g_hash_table_add(recorded, (char *)g_array_index(metrics, sb_setting, j).name);
    }
    sb_contest_free(contest);
}

/* A backend may record any metric, so only running it tells a metric from a slip of the pen. */
static sb_status check_metrics(const sb_figure *figure, const sb_cast *present, sb_session session,
                               sb_error *err)
{
    g_auto(sb_figure_cases) cases = {0};
    SB_TRY(sb_figure_cases_read(figure, present, &cases, err));
    if (!sb_figure_cases_give(&cases, &session))
        return SB_OK;
    g_autoptr(sb_plan) plan = NULL;
    SB_TRY(sb_plan_make(&session.plan, &plan, err));
    g_ptr_array_sort(plan->groups, smaller_first);
    g_autoptr(GHashTable) recorded = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) tried = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < plan->groups->len; i++)
        if (sb_figure_check_metrics(figure, recorded, err) != SB_OK &&
            has_news(plan->groups->pdata[i], tried))
            note_metrics(plan->groups->pdata[i], session.policy, recorded);
    return sb_figure_check_metrics(figure, recorded, err);
}

sb_status sb_figure_cases_check(const sb_figure *figure, const sb_cast *present,
                                const sb_session *session, sb_error *err)
{
    if (figure->options->len > 0)
        SB_TRY(check_options(figure, err));
    return figure->metrics->len > 0 ? check_metrics(figure, present, *session, err) : SB_OK;
}

bool sb_figure_cases_give(const sb_figure_cases *cases, sb_session *session)
{
    session->plan.rows = cases->rows;
    session->plan.flags = (sb_selection){.backends = cases->backends};
    return cases->backends == NULL || cases->backends[0] != NULL;
}
