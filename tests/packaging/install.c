/* What users get in an installed prefix. */
#include "prefix.h"

static void the_kit_exports_its_header_and_nothing_else(void **state)
{
    (void)state;
    const char *exported =
        shell("nm -D --defined-only -j %s/lib/libsolvebench-kit.so | sort", prefix)->out;
    const char *declared = shell("grep -vE '^(typedef|static| )' %s/include/solvebench/kit.h | "
                                 "grep -oP 'sb_kit_\\w+(?=\\()' | sort",
                                 prefix)
                               ->out;
    assert_contains(exported, "sb_kit_compile\n");
    assert_string_equal(exported, declared);
    assert_exit(shell("grep -rE 'glib|G_GNUC' %s/include", prefix), 1);
}

static void the_installed_program_uses_only_its_prefix(void **state)
{
    (void)state;
    need_backend("openmp");
    const ran *result = shell("%s; mv %s/share/solvebench/problems/nonlinear/wood.lua "
                              "%s/share/solvebench/problems/nonlinear/oak.lua\n"
                              "solvebench run oak --backend openmp --size 8 --out run\n"
                              "solvebench report run; cat run/results.csv",
                              in_prefix(), prefix, prefix);
    assert_exit(result, 0);
    assert_contains(result->out, "nonlinear/oak/auto/openmp/f64/8/");
    /* The sundials peer names its library's folder, which may be under build/. */
    assert_string_equal(
        shell("grep -rlF --exclude=sundials.so %s %s", source_path(""), prefix)->out, "");
}

static void the_headers_are_valid_cplusplus(void **state)
{
    (void)state;
    assert_exit(shell("for header in %s/include/solvebench/*.h; do c++ -std=c++11 -Wall -Wextra "
                      "-Wpedantic -Werror -fsyntax-only -I%s/include -x c++ $header || exit; done",
                      prefix, prefix),
                0);
}

static void the_man_page_has_every_command_and_flag(void **state)
{
    (void)state;
    const ran *absent = shell(
        "%s; sed 's/\\\\-/-/g' %s/share/man/man1/solvebench.1 > page\n"
        "for command in $(solvebench --help | awk '/^  [a-z]/ { print $1 }'); do\n"
        "  for word in $command $(solvebench $command --help | grep -oE -- ' --[a-z-]+'); do\n"
        "    grep -qw -e $word page && echo found >&2 || echo $word; done; done",
        in_prefix(), prefix);
    assert_string_equal(absent->out, "");
    assert_contains(absent->err, "found");
}

static void bash_completes_commands_flags_and_names(void **state)
{
    (void)state;
    static const char *const cases[][3] = {{"", "comp", "compare\n"},
                                           {"run", "--prec", "--precision\n"},
                                           {"solve", "bog", "boggs\n"},
                                           {"run --precision", "f64,f3", "f64,f32\n"}};
    for (size_t i = 0; i < SB_COUNT(cases); i++) {
        const ran *result =
            shell("%s; bash -c '. %s/share/bash-completion/completions/solvebench; "
                  "COMP_WORDS=(solvebench %s %s); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); "
                  "_solvebench solvebench %s ${COMP_WORDS[-2]}; echo ${COMPREPLY[*]}'",
                  in_prefix(), prefix, cases[i][0], cases[i][1], cases[i][1]);
        assert_string_equal(result->out, cases[i][2]);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_kit_exports_its_header_and_nothing_else),
        cmocka_unit_test(the_installed_program_uses_only_its_prefix),
        cmocka_unit_test(the_headers_are_valid_cplusplus),
        cmocka_unit_test(the_man_page_has_every_command_and_flag),
        cmocka_unit_test(bash_completes_commands_flags_and_names),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, install, NULL);
}
