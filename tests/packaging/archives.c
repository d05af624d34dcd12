/* The two ways to carry the product to another machine: a source archive and a bundle. */
#include "support/support.h"

static void a_source_archive_installs_and_runs_with_the_source_gone(void **state)
{
    (void)state;
    if (!g_file_test(source_path(".git"), G_FILE_TEST_EXISTS)) {
        print_message("skipped: this is a source archive already\n");
        skip();
    }
    const ran *result =
        shell("set -e; cd %s; meson dist -C %s --no-tests --allow-dirty --formats gztar >&2\n"
              "tar -xf %s/meson-dist/solvebench-*.tar.gz; cd solvebench-*\n"
              "meson setup b --prefix $PWD/../p -Dbuildtype=plain -Dauto_features=disabled "
              "-Dopenmp=enabled >&2\n"
              "meson install -C b >&2; cd ..; rm -r solvebench-*; p/bin/solvebench solve boggs",
              scratch_path(""), build_path(""), build_path(""));
    assert_exit(result, 0);
    assert_string_equal(csv_cell(result->out, 0, "status"), "ok");
}

static void the_bundle_is_small_whole_and_free_of_vendors_libraries(void **state)
{
    (void)state;
    need_backend("openmp");
    const char *archive = scratch_path("bundle.tar.gz");
    const char *node = scratch_path("");
    assert_exit(shell("%s %s %s && tar -C %s -xf %s", source_path("scripts/bundle"), archive,
                      build_path(""), node, archive),
                0);
    assert_exit(shell("test $(stat -c %%s %s) -lt 40000000", archive), 0);
    assert_string_equal(shell("tar -tf %s | grep -E 'lib(cu|nv|amd|hip|hsa)'", archive)->out, "");

    /* All that a run loads from outside the bundle is the C library and the compiler's. */
    const ran *loaded = shell(
        "cd %s; for problem in boggs 'uniform --size 12' 'square --size 8 --backend serial'; do "
        "LD_DEBUG=files LD_DEBUG_OUTPUT=log "
        "solvebench/bin/solvebench solve $problem >&2 || exit; done\n"
        "grep -l 'file=libglib' log.* | xargs sed -n 's/.*calling init: //p' | grep "
        "'^/\\(usr/\\)\\?lib' "
        "| grep -vE '/(ld-linux|lib(c|m|mvec|gcc_s|stdc..)\\.so)' | sort -u",
        node);
    assert_exit(loaded, 0);
    assert_string_equal(loaded->out, "");

    const char *record =
        text_of("cd %s; RECORD_CHECK= RECORD_FIGURES= RECORD_SUITE=%s solvebench/record out", node,
                scratch_file("suite.csv", "what,backend,size\nboggs,openmp,8\n"));
    assert_exit(shell("%s 0", record), 3);
    assert_exit(shell("%s", record), 0);
    assert_int_equal(csv_rows(file_text(text_of("%s/out/full/results.csv", node))), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_source_archive_installs_and_runs_with_the_source_gone),
        cmocka_unit_test(the_bundle_is_small_whole_and_free_of_vendors_libraries),
    };
    g_unsetenv("LD_LIBRARY_PATH"); /* Meson points it at the build folder's kit. */
    return cmocka_run_group_tests(tests, NULL, NULL);
}
