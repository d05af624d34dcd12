/* Runs the examples of the manual, with an installed prefix on the paths. In each page, in order
 * and in one empty folder:
 *   - a block marked `sh` must succeed;
 *   - a block after `<!-- file: NAME -->` is written to that file;
 *   - `<!-- setup: COMMAND -->` is run, and may name the source tree as $SOURCE;
 *   - a block after `<!-- output -->` has lines that the last `sh` block printed, in that order.
 *     Numbers, units of time and spacing may differ, and "..." stands for any text;
 *   - `<!-- picture: PATH -->` names the file that the picture after it was copied from.
 * An argument, such as "walkthroughs/", keeps to the pages whose path holds it. */
#include "prefix.h"

static const char *wanted = "";

static const char *replaced(const char *text, const char *pattern, const char *with)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);
    g_autofree char *result = g_regex_replace_literal(regex, text, -1, 0, with, 0, NULL);
    return text_of("%s", result);
}

/* Without what changes from one run to the next. */
static const char *outline(const char *text)
{
    text = replaced(text, "[-+]?\\d+(\\.\\d+)?(e[-+]?\\d+)?( [mnu]?s\\b)?", "0");
    return replaced(replaced(text, "^ +| +$", ""), " +", " ");
}

static void check_output(const char *page, const char *shown, const ran *last)
{
    assert_non_null(last);
    g_auto(GStrv) lines = g_strsplit(outline(shown), "\n", -1);
    g_auto(GStrv) printed = g_strsplit(outline(last->out), "\n", -1);
    char **next = printed;
    for (char **line = lines; *line != NULL; line++) {
        const char *pattern = replaced(*line, " ?\\.\\.\\. ?", "*");
        if (strspn(pattern, "*") == strlen(pattern))
            continue;
        while (*next != NULL && !g_pattern_match_simple(pattern, *next))
            next++;
        if (*next++ == NULL)
            fail_msg("%s shows '%s', but its commands printed:\n%s", page, *line, last->out);
    }
}

static unsigned run_page(const char *page)
{
    const char *enter = in_prefix();
    g_autoptr(GRegex) parts =
        g_regex_new("^<!-- (setup|picture): (.*?) -->$|"
                    "^(?:<!-- (file|output):? (\\S*?) ?-->\\n+)?```(\\w*)\\n(.*?)^```$",
                    G_REGEX_MULTILINE | G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    const ran *last = NULL;
    unsigned scripts = 0;
    for (g_regex_match(parts, file_text(page), 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_auto(GStrv) part = g_match_info_fetch_all(match);
        if (strcmp(part[1], "setup") == 0) {
            assert_exit(shell("%s; SOURCE=%s; %s", enter, source_path(""), part[2]), 0);
        } else if (strcmp(part[1], "picture") == 0) {
            assert_exit(shell("%s; ls %s", enter, part[2]), 0);
        } else if (strcmp(part[3], "file") == 0) {
            assert_exit(shell("%s; cp %s %s", enter, scratch_file("text", part[6]), part[4]), 0);
        } else if (strcmp(part[3], "output") == 0) {
            check_output(page, part[6], last);
        } else if (strcmp(part[5], "sh") == 0) {
            last = shell("exec 2>&1; echo %s; %s\n%s", page, enter, part[6]);
            assert_exit(last, 0);
            scripts++;
        }
    }
    return scripts;
}

static void check_links(const char *page)
{
    g_autofree char *folder = g_path_get_dirname(page);
    g_autoptr(GRegex) links = g_regex_new("\\]\\(([\\w./-]+\\.\\w+|[\\w./-]+/)[#)]", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(links, file_text(page), 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *target = g_match_info_fetch(match, 1);
        if (!g_file_test(text_of("%s/%s", folder, target), G_FILE_TEST_EXISTS))
            fail_msg("%s links to %s, which does not exist", page, target);
    }
}

static void every_example_runs_and_every_link_leads_somewhere(void **state)
{
    (void)state;
    need_backend("openmp");
    need_backend("gsl");
    g_auto(GStrv) pages = g_strsplit(shell("find %s %s -name '*.md' | grep -F -- '%s'",
                                           source_path("README.md"), source_path("docs"), wanted)
                                         ->out,
                                     "\n", -1);
    assert_non_null(pages[0]);
    unsigned scripts = 0;
    for (size_t i = 0; pages[i][0] != '\0'; i++) {
        scripts += run_page(pages[i]);
        check_links(pages[i]);
    }
    assert_true(scripts >= 10 || *wanted != '\0');
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_example_runs_and_every_link_leads_somewhere),
    };
    if (argc > 1)
        wanted = argv[1];
    return cmocka_run_group_tests(tests, install, NULL);
}
