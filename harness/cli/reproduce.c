#include "cli/flags.h"
#include "report/claims.h"
#include "run/roster.h"
#include "run/session.h"

/* The backends of this run, as the names that stand in for them in a figure's cases. */
typedef struct cast {
    GPtrArray *own; /* All that are not peers. */
    GPtrArray *gpu; /* Those of them that have a GPU. */
    GPtrArray *plugins;
} cast;

static void cast_clear(cast *self)
{
    g_ptr_array_unref(self->own);
    g_ptr_array_unref(self->gpu);
    g_clear_pointer(&self->plugins, g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(cast, cast_clear)

static sb_status cast_find(char *const *labels, cast *found, sb_error *err)
{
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

static void expand_backends(sb_selection *row, const cast *present)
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
            g_strv_builder_add(names, name);
        for (guint j = 0; group != NULL && j < group->len; j++)
            g_strv_builder_add(names, group->pdata[j]);
    }
    g_strfreev(row->backends);
    row->backends = g_strv_builder_end(names);
}

static sb_status read_cases(const sb_figure *figure, const cast *present, GPtrArray **rows,
                            sb_error *err)
{
    g_autofree char *always = g_build_filename(figure->folder, "cases.csv", NULL);
    g_autofree char *large = g_build_filename(figure->folder, "gpu.csv", NULL);
    SB_TRY(sb_suite_read(always, rows, err));
    if (present->gpu->len > 0 && g_file_test(large, G_FILE_TEST_EXISTS)) {
        GPtrArray *more = NULL;
        SB_TRY(sb_suite_read(large, &more, err));
        g_ptr_array_extend_and_steal(*rows, more);
    }
    for (guint i = 0; i < (*rows)->len; i++)
        expand_backends((*rows)->pdata[i], present);
    return SB_OK;
}

/* Of the backends that the user named, those that the figure has a use for. */
static GStrv backends_for(const GPtrArray *rows, char *const *labels, const cast *present)
{
    g_autoptr(GStrvBuilder) used = g_strv_builder_new();
    for (guint i = 0; labels[i] != NULL; i++) {
        const char *name = ((const sb_plugin *)present->plugins->pdata[i])->name;
        bool wanted = false;
        for (guint j = 0; j < rows->len && !wanted; j++) {
            GStrv backends = ((const sb_selection *)rows->pdata[j])->backends;
            wanted = backends == NULL || g_strv_contains((const char *const *)backends, name);
        }
        if (wanted)
            g_strv_builder_add(used, labels[i]);
    }
    return g_strv_builder_end(used);
}

static sb_status run_figure(const sb_figure *figure, sb_session session, const cast *present,
                            sb_error *err)
{
    g_autoptr(GPtrArray) rows = NULL;
    SB_TRY(read_cases(figure, present, &rows, err));
    char *const *labels = session.plan.flags.backends;
    g_auto(GStrv) backends = labels != NULL ? backends_for(rows, labels, present) : NULL;
    if (backends != NULL && backends[0] == NULL)
        return SB_OK;
    g_autofree char *folder = g_build_filename(session.folder, figure->name, NULL);
    g_autofree char *facts = g_build_filename(folder, "machine.csv", NULL);
    g_autoptr(sb_store) earlier = NULL;
    if (g_file_test(facts, G_FILE_TEST_EXISTS)) {
        SB_TRY(sb_store_resume(folder, &earlier, err));
        sb_notice("keeping the cases that %s has already", folder);
    }
    session.resumed = earlier;
    session.folder = folder;
    session.policy.samples = (unsigned)figure->samples;
    session.plan.rows = rows;
    session.plan.flags = (sb_selection){.backends = backends};
    return sb_session_run(&session, err);
}

/* A figure that fails does not stop the others. *worst receives the gravest of their statuses. */
static sb_status run_figures(const GPtrArray *figures, const sb_session *session, sb_status *worst,
                             sb_error *err)
{
    g_auto(cast) present = {g_ptr_array_new(), g_ptr_array_new(), NULL};
    SB_TRY(cast_find(session->plan.flags.backends, &present, err));
    for (guint i = 0; i < figures->len; i++) {
        const sb_figure *figure = figures->pdata[i];
        sb_notice("figure %u of %u: %s", i + 1, figures->len, figure->name);
        sb_status status = run_figure(figure, *session, &present, err);
        if (status == SB_OK)
            continue;
        sb_notice("%s: %s", figure->name, err->message);
        *worst = *worst == SB_ERR_FAILED ? *worst : status;
    }
    return SB_OK;
}

static char *default_folder(char *const *from)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    return from != NULL ? g_strdup(from[0])
                        : g_date_time_format(now, "results/figures-%Y-%m-%d-%H%M%S");
}

static sb_status reproduce(const sb_command *command, char **argv, sb_error *err)
{
    g_autofree char *out = NULL;
    g_autofree char *machine = NULL;
    gboolean no_draw = FALSE;
    g_auto(GStrv) from = NULL;
    g_auto(GStrv) backends = NULL;
    const GOptionArg list = G_OPTION_ARG_FILENAME_ARRAY;
    const GOptionEntry own[] = {
        {"out", 0, 0, G_OPTION_ARG_FILENAME, &out, "Where to write (results/figures-TIMESTAMP)",
         "DIR"},
        {"from", 0, 0, list, &from, "Run nothing: draw what this earlier --out holds; repeatable",
         "DIR"},
        {"no-draw", 0, 0, G_OPTION_ARG_NONE, &no_draw, "Only run; draw later with --from", NULL},
        {"backend", 0, 0, list, &backends, "Only these, peers included (all that are usable)",
         "A,B"},
        {"machine", 0, 0, G_OPTION_ARG_FILENAME, &machine, "The name to record (the host's)",
         "NAME"},
        G_OPTION_ENTRY_NULL};
    g_auto(sb_flags) flags = {0};
    SB_TRY(sb_flags_parse(command, SB_FLAGS_LIMITS, own, argv, &flags, err));
    if (flags.plan.flags.what == NULL)
        return sb_fail(err, SB_ERR_INPUT, "name a figure, or all; see 'solvebench list figures'");
    if (from != NULL && (backends != NULL || machine != NULL || no_draw))
        return sb_fail(err, SB_ERR_INPUT,
                       "--from runs nothing, so it takes no --backend, --machine or --no-draw");
    g_autoptr(GPtrArray) figures = sb_figures_new();
    for (size_t i = 0; flags.plan.flags.what[i] != NULL; i++)
        SB_TRY(sb_figures_read("plots", flags.plan.flags.what[i], figures, err));
    if (backends != NULL) {
        g_autofree char *joined = g_strjoinv(",", backends);
        flags.plan.flags.backends = g_strsplit(joined, ",", -1);
    }
    if (out == NULL)
        out = default_folder(from);

    g_autoptr(GPtrArray) sources = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; from != NULL && from[i] != NULL; i++) {
        g_ptr_array_add(sources, g_build_filename(from[i], "runs", NULL));
        if (!g_file_test(sources->pdata[i], G_FILE_TEST_IS_DIR))
            return sb_fail(err, SB_ERR_INPUT,
                           "%s was not made by 'solvebench reproduce': it has no runs folder",
                           from[i]);
    }
    sb_status worst = SB_OK;
    if (from == NULL) {
        g_ptr_array_add(sources, g_build_filename(out, "runs", NULL));
        sb_session session = {.plan = flags.plan,
                              .policy = flags.policy,
                              .folder = sources->pdata[0],
                              .machine = machine,
                              .argv = argv};
        session.policy.roofline = false;
        SB_TRY(run_figures(figures, &session, &worst, err));
    }
    if (!no_draw)
        SB_TRY(sb_claims_write(figures, sources, out, err));
    return worst == SB_OK ? SB_OK : sb_fail(err, worst, "some cases failed or could not run");
}

static int reproduce_main(const sb_command *command, char **argv)
{
    sb_error err;
    return sb_command_exit(reproduce(command, argv, &err), &err);
}

const sb_command sb_reproduce_command = {"reproduce", "FIGURE...|all",
                                         "Run, draw and judge the papers' figures", reproduce_main};
