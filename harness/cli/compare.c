#include "report/compare.h"
#include "base/text.h"
#include "cli/command.h"
#include "run/suite.h"

#include <math.h>

enum { COLUMNS = 7, FIRST_NUMBER = 2, REASON = 6 };

static char *side_text(const sb_result *result)
{
    if (result == NULL)
        return g_strdup("-");
    if (!sb_outcome_timed(result->outcome))
        return g_strdup(sb_outcome_name(result->outcome));
    g_autofree char *time = sb_format_seconds(result->time_s);
    GString *text = g_string_new(time);
    if (result->outcome == SB_INCONCLUSIVE)
        g_string_append(text, ", inconclusive");
    if (result->outcome == SB_UNSOLVED || result->solved < 1)
        g_string_append_printf(text, ", %.6g%% solved", 100 * result->solved);
    if (sb_result_loose(result))
        g_string_append(text, ", looser accuracy");
    return g_string_free(text, FALSE);
}

static void add_row(GPtrArray *cells, const sb_pair *pair, double threshold)
{
    const char *name = (pair->after != NULL ? pair->after : pair->before)->name;
    name += g_str_has_prefix(name, SB_OLD_CASE) ? strlen(SB_OLD_CASE) : 0;
    g_ptr_array_add(cells, g_strdup(sb_change_name(pair->change)));
    g_ptr_array_add(cells, g_strdup(name));
    g_ptr_array_add(cells, side_text(pair->before));
    g_ptr_array_add(cells, side_text(pair->after));
    g_ptr_array_add(cells, pair->timed ? g_strdup_printf("%+.0f%%", 100 * expm1(pair->times.change))
                                       : g_strdup("-"));
    g_ptr_array_add(cells, pair->timed ? g_strdup_printf("%.1f%%", 100 * pair->times.error)
                                       : g_strdup("-"));
    g_ptr_array_add(cells, sb_pair_reason(pair, threshold));
}

static void print_text(const GPtrArray *cells)
{
    int widths[COLUMNS] = {0};
    for (guint i = 0; i < cells->len; i++)
        widths[i % COLUMNS] = MAX(widths[i % COLUMNS], (int)strlen(cells->pdata[i]));
    for (guint i = 0; i < cells->len; i++) {
        const guint column = i % COLUMNS;
        const char *text = cells->pdata[i];
        if (column == REASON)
            printf("%s%s\n", *text != '\0' ? "  " : "", text);
        else
            printf("%s%*s", column > 0 ? "  " : "",
                   column < FIRST_NUMBER ? -widths[column] : widths[column], text);
    }
}

static void print_markdown(const GPtrArray *cells)
{
    for (guint i = 0; i < cells->len; i++) {
        g_autofree char *text = sb_markdown_text(cells->pdata[i]);
        printf("| %s %s", text, i % COLUMNS == COLUMNS - 1 ? "|\n" : "");
        if (i == COLUMNS - 1)
            puts("|---|---|--:|--:|--:|--:|---|");
    }
}

typedef struct view {
    bool all, markdown, paired;
    double threshold;
} view;

static void print_pairs(const GArray *pairs, view how)
{
    const char *const titles[COLUMNS] = {"verdict",
                                         "case",
                                         "old median",
                                         "new median",
                                         how.paired ? "paired change" : "change of median",
                                         "std. error",
                                         "reason"};
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < COLUMNS; i++)
        g_ptr_array_add(cells, g_strdup(titles[i]));
    for (guint i = 0; i < pairs->len; i++)
        if (how.all || g_array_index(pairs, sb_pair, i).change != SB_CHANGE_SAME)
            add_row(cells, &g_array_index(pairs, sb_pair, i), how.threshold);
    if (cells->len == COLUMNS)
        return;
    (how.markdown ? print_markdown : print_text)(cells);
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

static sb_status match_sides(const sb_results *results, const char *folder, GArray **pairs,
                             sb_error *err)
{
    for (guint i = 0; i < results->runs->len; i++) {
        const sb_run *run = results->runs->pdata[i];
        if (run->keys->len > 0 && sb_run_fact(run, "complete") == NULL)
            return sb_fail(err, SB_ERR_INPUT,
                           "%s did not finish; use 'solvebench run --resume' on it", run->folder);
    }
    *pairs = sb_pairs_match_sides(results);
    for (guint i = 0; i < (*pairs)->len; i++)
        if (g_array_index(*pairs, sb_pair, i).before != NULL)
            return SB_OK;
    return sb_fail(err, SB_ERR_INPUT,
                   "%s was not made by 'run --against'; to compare stored runs, give two folders, "
                   "OLD and NEW",
                   folder);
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
    const bool paired = g_strv_length(folders) == 1 && across == NULL && backends == NULL;
    if (!paired && g_strv_length(folders) != 2)
        return sb_fail(err, SB_ERR_INPUT,
                       "compare takes the folder of 'run --against', or two folders, OLD and NEW");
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
    if (paired) {
        SB_TRY(match_sides(before, folders[0], &pairs, err));
    } else {
        SB_TRY(sb_pairs_read_side(folders[1], &after, err));
        SB_TRY(match(before, after, across != NULL, backends, &pairs, err));
    }
    sb_pairs_judge(pairs, percent / 100);
    warn_of_differences(pairs, markdown);
    print_pairs(pairs, (view){all, markdown, paired, percent / 100});
    return conclude(pairs, strict, err);
}

static int compare_main(const sb_command *command, char **argv)
{
    sb_error err;
    return sb_command_exit(compare(command, argv, &err), &err);
}

const sb_command sb_compare_command = {"compare", "DIR | OLD NEW",
                                       "Fail if a case got wrong or slower", compare_main};
