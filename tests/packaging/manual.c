/* Runs the examples of the manual. In each page, in order and in one empty folder, a block after
 * `<!-- file: NAME -->` is written to that file, and a block marked `sh` must succeed. */
#include "support/support.h"

static unsigned run_page(const char *page)
{
    const char *folder = scratch_path("");
    g_autoptr(GRegex) blocks = g_regex_new("^(?:<!-- file: (\\S+) -->\\n+)?```(\\w*)\\n(.*?)^```$",
                                           G_REGEX_MULTILINE | G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    unsigned scripts = 0;
    for (g_regex_match(blocks, file_text(page), 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_auto(GStrv) parts = g_match_info_fetch_all(match);
        if (parts[1][0] != '\0') {
            assert_true(
                g_file_set_contents(text_of("%s/%s", folder, parts[1]), parts[3], -1, NULL));
        } else if (strcmp(parts[2], "sh") == 0) {
            assert_exit(shell("echo %s >&2; cd %s; set -ex\n%s", page, folder, parts[3]), 0);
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
    g_auto(GStrv) pages = g_strsplit(
        shell("find %s %s -name '*.md'", source_path("README.md"), source_path("docs"))->out, "\n",
        -1);
    unsigned scripts = 0;
    for (size_t i = 0; pages[i][0] != '\0'; i++) {
        scripts += run_page(pages[i]);
        check_links(pages[i]);
    }
    assert_true(scripts >= 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_example_runs_and_every_link_leads_somewhere),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
