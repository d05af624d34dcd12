#include "report/compare.h"
#include "base/statistics.h"
#include "base/text.h"
#include "cli/command.h"
#include "run/suite.h"

#include <math.h>

enum { COLUMNS = 6 };
static const double NOTABLE_HOST = 0.02;

static char *side_text(const sb_result *result, double compared_s)
{
    if (result == NULL)
        return g_strdup("-");
    if (!sb_outcome_timed(result->outcome))
        return g_strdup(sb_outcome_name(result->outcome));
    double quickest = sb_summarise((const void *)result->samples->data, result->samples->len).least;
    g_autofree char *time =
        sb_format_seconds(compared_s > 0 ? compared_s : fmin(quickest, result->time_s));
    if (result->outcome == SB_PASS)
        return g_steal_pointer(&time);
    if (result->outcome == SB_INCONCLUSIVE)
        return g_strdup_printf("%s, inconclusive", time);
    return g_strdup_printf("%s, %.6g%% solved", time, 100 * result->solved);
}

static char *change_text(const sb_pair *pair)
{
    const double percent = 100 * expm1(pair->log_ratio);
    if (fabs(pair->host) < NOTABLE_HOST)
        return g_strdup_printf("%+.0f%%", percent);
    return g_strdup_printf("%+.0f%% (%+.0f%% at like load)", percent,
                           100 * expm1(pair->log_ratio - pair->host));
}

static void add_row(GPtrArray *cells, const sb_pair *pair)
{
    bool timed = isfinite(pair->log_ratio);
    g_ptr_array_add(cells, g_strdup(sb_change_name(pair->change)));
    g_ptr_array_add(cells, g_strdup((pair->after != NULL ? pair->after : pair->before)->name));
    g_ptr_array_add(cells, side_text(pair->before, pair->before_s));
    g_ptr_array_add(cells, side_text(pair->after, pair->after_s));
    g_ptr_array_add(cells, timed ? change_text(pair) : g_strdup("-"));
    g_ptr_array_add(cells, timed ? g_strdup_printf("%.0f%%", 100 * pair->noise) : g_strdup("-"));
}

static void print_text(const GPtrArray *cells)
{
    int widths[COLUMNS] = {0};
    for (guint i = 0; i < cells->len; i++)
        widths[i % COLUMNS] = MAX(widths[i % COLUMNS], (int)strlen(cells->pdata[i]));
    for (guint i = 0; i < cells->len; i++) {
        guint column = i % COLUMNS;
        printf("%*s%s", column < 2 ? -widths[column] : widths[column], (char *)cells->pdata[i],
               column == COLUMNS - 1 ? "\n" : "  ");
    }
}

static void print_markdown(const GPtrArray *cells)
{
    for (guint i = 0; i < cells->len; i++) {
        g_autofree char *text = sb_markdown_text(cells->pdata[i]);
        printf("| %s %s", text, i % COLUMNS == COLUMNS - 1 ? "|\n" : "");
        if (i == COLUMNS - 1)
            puts("|---|---|--:|--:|--:|--:|");
    }
}

static void print_pairs(const GArray *pairs, bool all, bool markdown)
{
    static const char *const titles[COLUMNS] = {"verdict", "case", "old", "new", "change", "noise"};
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < COLUMNS; i++)
        g_ptr_array_add(cells, g_strdup(titles[i]));
    for (guint i = 0; i < pairs->len; i++)
        if (all || g_array_index(pairs, sb_pair, i).change != SB_CHANGE_SAME)
            add_row(cells, &g_array_index(pairs, sb_pair, i));
    if (cells->len == COLUMNS)
        return;
    (markdown ? print_markdown : print_text)(cells);
    putchar('\n');
}

static void warn_of_differences(const GArray *pairs, bool markdown)
{
    g_autoptr(GPtrArray) notes = sb_pairs_differences(pairs);
    for (guint i = 0; i < notes->len; i++) {
        sb_notice("warning: %s", (char *)notes->pdata[i]);
        g_autofree char *text = sb_markdown_text(notes->pdata[i]);
        if (markdown)
            printf("> Warning: %s\n\n", text);
    }
}

static sb_status conclude(const GArray *pairs, bool strict, sb_error *err)
{
    size_t counts[SB_CHANGE_COUNT] = {0};
    size_t regressions = 0;
    for (guint i = 0; i < pairs->len; i++) {
        counts[g_array_index(pairs, sb_pair, i).change]++;
        regressions += sb_change_regresses(g_array_index(pairs, sb_pair, i).change);
    }
    printf("%u cases", pairs->len);
    for (sb_change change = 0; change < SB_CHANGE_COUNT; change++)
        if (counts[change] > 0)
            printf(", %zu %s", counts[change], sb_change_name(change));
    putchar('\n');
    fflush(stdout);
    if (regressions > 0)
        return sb_fail(err, SB_ERR_FAILED, "%zu of %u cases regressed", regressions, pairs->len);
    if (strict && counts[SB_CHANGE_NOISY] > 0)
        return sb_fail(err, SB_ERR_FAILED, "%zu of %u cases are too noisy to tell",
                       counts[SB_CHANGE_NOISY], pairs->len);
    return SB_OK;
}

static sb_status match(const sb_results *before, const sb_results *after, bool across,
                       const char *chosen, GArray **pairs, sb_error *err)
{
    g_auto(GStrv) named = sb_split_list(chosen != NULL ? chosen : "");
    const char *backends[2] = {NULL, NULL};
    if (chosen != NULL && (!across || named == NULL || g_strv_length(named) != 2))
        return sb_fail(err, SB_ERR_INPUT, "--backend A,B goes with --across backend");
    if (chosen != NULL)
        memcpy(backends, named, sizeof backends);
    else if (across)
        SB_TRY(sb_pairs_guess_backends(before, after, backends, err));
    *pairs = sb_pairs_match(before, after, across ? backends : NULL);
    for (guint i = 0; i < (*pairs)->len; i++)
        if (g_array_index(*pairs, sb_pair, i).before != NULL)
            return SB_OK;
    return sb_fail(err, SB_ERR_INPUT, "the old run has no case to compare with");
}

static sb_status compare(const sb_command *command, char **argv, sb_error *err)
{
    g_autofree char *threshold_text = NULL;
    g_autofree char *across = NULL;
    g_autofree char *backends = NULL;
    gboolean strict = FALSE;
    gboolean markdown = FALSE;
    gboolean all = FALSE;
    const GOptionArg one = G_OPTION_ARG_FILENAME;
    const GOptionEntry entries[] = {
        {"threshold", 0, 0, one, &threshold_text, "The slow-down to allow (10)", "PERCENT"},
        {"across", 0, 0, one, &across, "Pair one backend's cases with another's", "backend"},
        {"backend", 0, 0, one, &backends, "Which two, where that is not clear", "A,B"},
        {"strict", 0, 0, G_OPTION_ARG_NONE, &strict, "Fail when it is too noisy to tell", NULL},
        {"markdown", 0, 0, G_OPTION_ARG_NONE, &markdown, "Print Markdown", NULL},
        {"all", 0, 0, G_OPTION_ARG_NONE, &all, "List the unchanged cases too", NULL},
        G_OPTION_ENTRY_NULL};
    g_auto(GStrv) folders = NULL;
    SB_TRY(sb_command_parse(command, entries, argv, &folders, err));
    if (g_strv_length(folders) != 2)
        return sb_fail(err, SB_ERR_INPUT, "compare takes two folders, OLD and NEW");
    double percent = 100 * SB_DEFAULT_THRESHOLD;
    if (threshold_text != NULL &&
        !(sb_parse_real(g_strchomp(g_strdelimit(threshold_text, "%", ' ')), &percent) &&
          percent >= 0))
        return sb_fail(err, SB_ERR_INPUT, "--threshold %s: give a percentage", threshold_text);
    if (across != NULL && strcmp(across, "backend") != 0)
        return sb_fail(err, SB_ERR_INPUT, "--across %s: only 'backend' is known", across);

    g_autoptr(sb_results) before = NULL;
    g_autoptr(sb_results) after = NULL;
    g_autoptr(GArray) pairs = NULL;
    SB_TRY(sb_pairs_read_side(folders[0], &before, err));
    SB_TRY(sb_pairs_read_side(folders[1], &after, err));
    SB_TRY(match(before, after, across != NULL, backends, &pairs, err));
    sb_pairs_judge(pairs, percent / 100);
    warn_of_differences(pairs, markdown);
    print_pairs(pairs, all, markdown);
    return conclude(pairs, strict, err);
}

static int compare_main(const sb_command *command, char **argv)
{
    sb_error err;
    return sb_command_exit(compare(command, argv, &err), &err);
}

const sb_command sb_compare_command = {"compare", "OLD NEW", "Fail if a case got wrong or slower",
                                       compare_main};
