/* The ode and fem kernels compile for NVIDIA's and AMD's chips, with no device. */
#include "support/support.h"

static void compile_for(const char *backend, const char *arch)
{
    static const char *const cases[] = {"pk2 --method all", "robertson --precision f32",
                                        "square --size 200 --method all",
                                        "cube --size 200 -P order=2 -P solve=1 --precision f32"};
    if (!g_file_test(build_path(text_of("plugins/%s/%s.so", backend, backend)),
                     G_FILE_TEST_EXISTS)) {
        print_message("skipped: the %s backend is not built\n", backend);
        skip();
    }
    for (size_t i = 0; i < SB_COUNT(cases); i++) {
        const ran *result =
            shell("solvebench emit %s --backend %s --compile %s", cases[i], backend, arch);
        assert_exit(result, 0);
        assert_contains(result->out, " registers");
        assert_false(g_regex_match_simple("[1-9][0-9]* bytes spilled", result->out, 0, 0));
    }
}

static void for_sm_90(void **state)
{
    (void)state;
    compile_for("cuda", "sm_90");
}

static void for_gfx90a(void **state)
{
    (void)state;
    compile_for("hip", "gfx90a");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(for_sm_90), cmocka_unit_test(for_gfx90a)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
