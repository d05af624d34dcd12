#include "cli/figure-cases.h"
#include "cli/flags.h"
#include "report/gallery.h"
#include "report/page.h"

static sb_status run_figure(const sb_figure *figure, sb_session session, const sb_cast *present,
                            sb_error *err)
{
    g_auto(sb_figure_cases) cases = {0};
    SB_TRY(sb_figure_cases_read(figure, present, &cases, err));
    if (!sb_figure_cases_give(&cases, &session))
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
    return sb_session_run(&session, err);
}

static void note_failure(const sb_figure *figure, sb_status status, const sb_error *err,
                         sb_status *worst)
{
    if (status == SB_OK)
        return;
    sb_notice("%s: %s", figure->name, err->message);
    *worst = *worst == SB_ERR_FAILED ? *worst : status;
}

/* Runs each figure unless `session` is NULL, and draws it unless `gallery` is. One that fails does
 * not stop the others. *worst receives the gravest of their statuses. */
static sb_status make_figures(const GPtrArray *figures, const sb_session *session,
                              sb_gallery *gallery, sb_status *worst, sb_error *err)
{
    g_auto(sb_cast) present = {0};
    if (session != NULL)
        SB_TRY(sb_cast_find(session->plan.flags.backends, &present, err));
    for (guint i = 0; session != NULL && i < figures->len; i++)
        SB_TRY(sb_figure_cases_check(figures->pdata[i], &present, session, err));
    for (guint i = 0; i < figures->len; i++) {
        const sb_figure *figure = figures->pdata[i];
        if (session != NULL) {
            sb_notice("figure %u of %u: %s", i + 1, figures->len, figure->name);
            note_failure(figure, run_figure(figure, *session, &present, err), err, worst);
        }
        if (gallery != NULL)
            note_failure(figure, sb_gallery_add(gallery, figure, err), err, worst);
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
    if (from == NULL)
        g_ptr_array_add(sources, g_build_filename(out, "runs", NULL));
    sb_session session = {.plan = flags.plan,
                          .policy = flags.policy,
                          .folder = sources->pdata[0],
                          .machine = machine,
                          .argv = argv};
    session.policy.roofline = false;
    g_autoptr(sb_gallery) gallery = no_draw ? NULL : sb_gallery_new(sources, out);
    sb_status worst = SB_OK;
    SB_TRY(make_figures(figures, from == NULL ? &session : NULL, gallery, &worst, err));
    if (gallery != NULL && !sb_gallery_empty(gallery))
        sb_page_announce(out);
    else if (gallery != NULL && worst == SB_OK)
        return sb_fail(err, SB_ERR_INPUT, "%s has no run of these figures", session.folder);
    return worst == SB_OK ? SB_OK : sb_fail(err, worst, "some cases or figures failed");
}

static int reproduce_main(const sb_command *command, char **argv)
{
    sb_error err;
    return sb_command_exit(reproduce(command, argv, &err), &err);
}

const sb_command sb_reproduce_command = {"reproduce", "FIGURE...|all",
                                         "Run, draw and judge the papers' figures", reproduce_main};
