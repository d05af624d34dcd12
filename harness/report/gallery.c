#include "report/gallery.h"

#include "report/claims.h"
#include "report/summary.h"

typedef struct exhibit {
    const sb_figure *figure;
    sb_results *results;
    sb_picture picture;
    sb_ruling ruling;
} exhibit;

struct sb_gallery {
    const GPtrArray *sources;
    const char *folder;
    GArray *exhibits;
    GPtrArray *runs; /* The folders of all of them. */
};

static void clear_exhibit(void *memory)
{
    sb_results_free(((exhibit *)memory)->results);
    sb_picture_clear(&((exhibit *)memory)->picture);
}

sb_gallery *sb_gallery_new(const GPtrArray *sources, const char *folder)
{
    sb_gallery *gallery = g_new(sb_gallery, 1);
    *gallery = (sb_gallery){sources, folder, g_array_new(FALSE, FALSE, sizeof(exhibit)),
                            g_ptr_array_new_null_terminated(1, g_free, TRUE)};
    g_array_set_clear_func(gallery->exhibits, clear_exhibit);
    return gallery;
}

void sb_gallery_free(sb_gallery *gallery)
{
    if (gallery == NULL)
        return;
    g_array_unref(gallery->exhibits);
    g_ptr_array_unref(gallery->runs);
    g_free(gallery);
}

static sb_tone tone_of(sb_ruling ruling)
{
    return ruling == SB_REPRODUCED ? SB_GOOD : ruling == SB_NOT_REPRODUCED ? SB_BAD : SB_PLAIN;
}

static void add_checks(sb_page *page, const sb_figure *figure, const sb_results *results)
{
    sb_page_table(page, (const char *[]){"Test", "Measured here", "Verdict", NULL});
    for (guint i = 0; i < figure->checks->len; i++) {
        const sb_section *check = figure->checks->pdata[i];
        g_autoptr(GString) measured = g_string_new("");
        sb_ruling ruling = sb_check_judge(check, results, measured);
        if (measured->len == 0)
            continue;
        const char *claim = sb_section_get(check, "claim");
        sb_page_cell(page, SB_PLAIN, "%s", claim != NULL ? claim : check->name);
        sb_page_cell(page, SB_PLAIN, "%s", measured->str);
        sb_page_cell(page, claim != NULL ? tone_of(ruling) : SB_FAINT, "%s",
                     claim != NULL ? sb_ruling_name(ruling) : "not part of the verdict");
    }
    sb_page_table_end(page);
}

static void add_devices(sb_page *page, const sb_results *results)
{
    g_autoptr(GArray) rows = sb_query_rows(results, &(sb_query){0});
    g_autoptr(GPtrArray) devices = sb_rows_group(rows, "{machine}\n{device}");
    g_autoptr(GString) text = g_string_new("");
    for (guint i = 0; i < devices->len; i++) {
        g_autofree char *names = sb_rows_list(devices->pdata[i], "{backend}", ", ");
        const sb_result *first = sb_rows_at(devices->pdata[i], 0)->result;
        g_string_append_printf(text, "%s%s (%s) in %s", i > 0 ? "; " : "", first->device, names,
                               first->run->label);
    }
    sb_page_text(page, SB_PLAIN, "Measured on:", "%s.", devices->len > 0 ? text->str : "nothing");
}

static void add_note(sb_page *page, const sb_figure *figure, const char *lead, const char *key)
{
    if (sb_figure_get(figure, key) != NULL)
        sb_page_text(page, SB_PLAIN, lead, "%s", sb_figure_get(figure, key));
}

static sb_status add_figure(sb_page *page, const exhibit *shown, sb_error *err)
{
    const sb_figure *figure = shown->figure;
    sb_page_heading(page, 2, figure->name);
    add_note(page, figure, "Claim:", "claim");
    add_note(page, figure, "Source:", "citation");
    sb_page_text(page, tone_of(shown->ruling), "Verdict:", "%s.", sb_ruling_name(shown->ruling));
    if (shown->picture.name == NULL)
        sb_page_text(page, SB_FAINT, NULL, "No case has the values for a picture.");
    SB_TRY(sb_page_picture(page, figure, &shown->picture, err));
    if (figure->checks->len > 0)
        add_checks(page, figure, shown->results);
    add_devices(page, shown->results);
    add_note(page, figure, "Our reconstruction:", "reconstruction");
    return SB_OK;
}

static void add_verdicts(sb_page *page, const GArray *exhibits)
{
    sb_page_table(page, (const char *[]){"Figure", "Shows", "Verdict", NULL});
    for (guint i = 0; i < exhibits->len; i++) {
        const exhibit *shown = &g_array_index(exhibits, exhibit, i);
        sb_page_cell(page, SB_PLAIN, "%s", shown->figure->name);
        sb_page_cell(page, SB_PLAIN, "%s", sb_figure_get(shown->figure, "title"));
        sb_page_cell(page, tone_of(shown->ruling), "%s", sb_ruling_name(shown->ruling));
    }
    sb_page_table_end(page);
    sb_page_text(page, SB_FAINT, NULL,
                 "Verdicts are computed from the data, and a CPU never stands in for a GPU. A time "
                 "is shown only for a case that passed, or that made no false claim and solved at "
                 "least %g%% of its items. Times leave out transfers unless they say otherwise.",
                 100 * SB_LEAST_SOLVED);
}

static sb_status write_page(const sb_gallery *gallery, sb_error *err)
{
    g_autoptr(sb_results) all = NULL;
    SB_TRY(sb_results_read((const char *const *)gallery->runs->pdata, &all, err));
    /* Figures may well share a case. That does not make their machines different ones. */
    for (guint i = 0; i < all->runs->len; i++)
        ((sb_run *)all->runs->pdata[i])->label = ((sb_run *)all->runs->pdata[i])->machine;

    g_autoptr(sb_page) page = NULL;
    SB_TRY(
        sb_page_begin(gallery->folder, "The papers' figures, measured by solvebench", &page, err));
    sb_summary_failures(page, all);
    add_verdicts(page, gallery->exhibits);
    for (guint i = 0; i < gallery->exhibits->len; i++)
        SB_TRY(add_figure(page, &g_array_index(gallery->exhibits, exhibit, i), err));
    sb_summary_machines(page, all);
    return sb_page_end(page, err);
}

/* Cases that all failed have no metrics to tell a wrong name by. */
static sb_status check_metrics(const exhibit *shown, sb_error *err)
{
    g_autoptr(GHashTable) recorded = g_hash_table_new(g_str_hash, g_str_equal);
    bool any_right = false;
    for (guint i = 0; i < shown->results->cases->len; i++) {
        const sb_result *result = shown->results->cases->pdata[i];
        any_right = any_right || sb_result_trusted(result);
        for (guint j = 0; j < result->metrics->len; j++)
            g_hash_table_add(recorded, (char *)g_array_index(result->metrics, sb_setting, j).name);
    }
    return any_right ? sb_figure_check_metrics(shown->figure, recorded, err) : SB_OK;
}

static void judge(exhibit *shown)
{
    g_autoptr(GString) measured = g_string_new("\n");
    shown->ruling = sb_figure_judge(shown->figure, shown->results, measured);
    g_string_replace(g_string_truncate(measured, measured->len - 1), "\n", "\n    ", 0);
    printf("%s: %s%s\n", shown->figure->name, sb_ruling_name(shown->ruling), measured->str);
    fflush(stdout);
}

static sb_status prepare(const sb_gallery *gallery, const GPtrArray *runs, exhibit *shown,
                         sb_error *err)
{
    SB_TRY(sb_results_read((const char *const *)runs->pdata, &shown->results, err));
    SB_TRY(check_metrics(shown, err));
    judge(shown);
    SB_TRY(sb_picture_make(shown->figure, shown->results, NULL, gallery->folder, &shown->picture,
                           err));
    if (shown->picture.name == NULL)
        sb_notice("%s has no picture: no case has the values that its charts name",
                  shown->figure->name);
    return SB_OK;
}

sb_status sb_gallery_add(sb_gallery *gallery, const sb_figure *figure, sb_error *err)
{
    g_autoptr(GPtrArray) runs = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    for (guint i = 0; i < gallery->sources->len; i++) {
        g_autofree char *folder = g_build_filename(gallery->sources->pdata[i], figure->name, NULL);
        g_autofree char *file = g_build_filename(folder, "results.csv", NULL);
        if (g_file_test(file, G_FILE_TEST_EXISTS))
            g_ptr_array_add(runs, g_steal_pointer(&folder));
    }
    if (runs->len == 0) {
        sb_notice("%s has no run, and is left out", figure->name);
        return SB_OK;
    }
    SB_TRY(sb_page_folder(gallery->folder, err));
    exhibit shown = {.figure = figure};
    const sb_status status = prepare(gallery, runs, &shown, err);
    if (status != SB_OK) {
        clear_exhibit(&shown);
        return status;
    }
    g_array_append_val(gallery->exhibits, shown);
    for (guint i = 0; i < runs->len; i++)
        g_ptr_array_add(gallery->runs, g_strdup(runs->pdata[i]));
    return write_page(gallery, err);
}

bool sb_gallery_empty(const sb_gallery *gallery)
{
    return gallery->exhibits->len == 0;
}
