/* The kernel cache, seen through a compiler that counts its calls. */
#include "support/support.h"

#include "kit/cache.h"
#include "kit/host.h"

#include <sys/wait.h>
#include <unistd.h>

static const char *calls, *folder;

static int set_up(G_GNUC_UNUSED void **state)
{
    calls = scratch_file("calls", "");
    folder = scratch_path("cache");
    const char *script = scratch_file(
        "compiler", text_of("[ \"$1\" = --version ] || printf x >> '%s'\nexec cc \"$@\"\n", calls));
    g_setenv("SOLVEBENCH_CC", text_of("sh '%s'", script), TRUE);
    g_setenv("SOLVEBENCH_CACHE", folder, TRUE);
    return 0;
}

/* Compiles a function that returns the number, and calls it. -1 on failure. */
static int through_compiler(int number, bool strict)
{
    sb_host_library *library = NULL;
    sb_error err;
    if (sb_host_compile(text_of("int f(void) { return %d; }", number), strict, &library, &err))
        return -1;
    const int result = ((int (*)(void))sb_host_library_find(library, "f"))();
    sb_host_library_free(library);
    return result;
}

static void check_compiles(int number, bool strict, size_t calls_so_far)
{
    assert_int_equal(through_compiler(number, strict), number);
    assert_int_equal(strlen(file_text(calls)), calls_so_far);
}

static void source_and_options_are_the_key(G_GNUC_UNUSED void **state)
{
    check_compiles(1, false, 1);
    check_compiles(1, false, 1);
    check_compiles(2, false, 2);
    check_compiles(1, true, 3);
    check_compiles(2, false, 3);
}

static void a_damaged_entry_is_rebuilt(G_GNUC_UNUSED void **state)
{
    static const char *const damage[] = {": >", "truncate -s 3000", "echo more >>",
                                         "sed -i s/ELF/FLE/"};
    check_compiles(1, false, 1);
    for (size_t i = 0; i < SB_COUNT(damage); i++) {
        assert_exit(shell("for entry in '%s'/*; do %s \"$entry\"; done", folder, damage[i]), 0);
        check_compiles(1, false, i + 2);
        check_compiles(1, false, i + 2);
    }
}

static void entries_cannot_stand_in_for_each_other(G_GNUC_UNUSED void **state)
{
    check_compiles(1, false, 1);
    check_compiles(2, false, 2);
    assert_exit(shell("cd '%s' && set -- * && mv $1 x && mv $2 $1 && mv x $2", folder), 0);
    check_compiles(1, false, 3);
    check_compiles(2, false, 4);
}

static void an_unwritable_cache_still_works(G_GNUC_UNUSED void **state)
{
    g_setenv("SOLVEBENCH_CACHE", text_of("%s/below", scratch_file("file", "")), TRUE);
    check_compiles(1, false, 1);
    check_compiles(2, false, 2);
    check_compiles(1, false, 3);
}

static void processes_may_race_for_an_entry(G_GNUC_UNUSED void **state)
{
    enum { PROCESSES = 4 };
    for (int i = 0; i < PROCESSES; i++)
        if (fork() == 0)
            _exit(through_compiler(7, false));
    for (int i = 0; i < PROCESSES; i++) {
        int status = 0;
        assert_true(wait(&status) > 0 && WIFEXITED(status));
        assert_int_equal(WEXITSTATUS(status), 7);
    }
    check_compiles(7, false, strlen(file_text(calls)));
    assert_string_equal(shell("ls '%s' | wc -l", folder)->out, "1\n");
}

static void the_entries_used_longest_ago_make_room(G_GNUC_UNUSED void **state)
{
    enum { BYTES = 400 << 10 };
    g_setenv("SOLVEBENCH_CACHE_MB", "1", TRUE);
    g_autoptr(GBytes) payload = g_bytes_new_take(g_malloc0(BYTES), BYTES);
    g_autofree char *read_again = sb_cache_path("a", NULL);
    g_autofree char *idle = sb_cache_path("b", NULL);
    g_autofree char *latest = sb_cache_path("c", NULL);
    sb_cache_write(read_again, payload);
    sb_cache_write(idle, payload);
    assert_exit(
        shell("cd %s; truncate -s 2M notes; touch -d 2001-01-01 notes %s; touch -d 2002-01-01 %s",
              folder, read_again, idle),
        0);
    g_bytes_unref(sb_cache_read(read_again));
    sb_cache_write(latest, payload);
    g_unsetenv("SOLVEBENCH_CACHE_MB");
    assert_exit(shell("cd %s; ls notes %s %s && test ! -e %s", folder, read_again, latest, idle),
                0);
}

static void a_missing_compiler_is_named(G_GNUC_UNUSED void **state)
{
    g_setenv("SOLVEBENCH_CC", "no-such-compiler", TRUE);
    sb_host_library *library = NULL;
    sb_error err;
    assert_int_equal(sb_host_compile("int x;", false, &library, &err), SB_ERR_UNAVAILABLE);
    assert_contains(err.message, "no-such-compiler");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(source_and_options_are_the_key, set_up),
        cmocka_unit_test_setup(a_damaged_entry_is_rebuilt, set_up),
        cmocka_unit_test_setup(entries_cannot_stand_in_for_each_other, set_up),
        cmocka_unit_test_setup(an_unwritable_cache_still_works, set_up),
        cmocka_unit_test_setup(processes_may_race_for_an_entry, set_up),
        cmocka_unit_test_setup(the_entries_used_longest_ago_make_room, set_up),
        cmocka_unit_test_setup(a_missing_compiler_is_named, set_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
