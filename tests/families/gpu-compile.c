/* Every family's kernels compile for NVIDIA's and AMD's chips, with no device. */
#include "support/support.h"

typedef struct target {
    const char *backend, *arch;
    bool rocm_6; /* Debian's hipRTC does not know it. */
    bool tuned;  /* The kernels' registers are kept within this chip's. */
} target;

static const char *const cases[] = {
    "wood",
    "dose-response",
    "pk2",
    "robertson --precision f32",
    "square --size 200",
    "cube --size 200 -P order=2 -P solve=1 --precision f32",
    "uniform --size 96",
    "rosenbrock",
};

static void need_built(const char *backend)
{
    if (!g_file_test(build_path(text_of("plugins/%s/%s.so", backend, backend)),
                     G_FILE_TEST_EXISTS)) {
        print_message("skipped: the %s backend is not built\n", backend);
        skip();
    }
}

static void every_family_compiles(void **state)
{
    const target *chip = *state;
    const char *rocm = chip->rocm_6 ? g_getenv("SOLVEBENCH_TEST_ROCM") : NULL;
    need_built(chip->backend);
    if (chip->rocm_6 && rocm == NULL) {
        print_message("skipped: SOLVEBENCH_TEST_ROCM names no ROCm 6 for %s\n", chip->arch);
        skip();
    }
    const char *emit = text_of("%s%s solvebench emit --backend %s", rocm ? "ROCM_PATH=" : "",
                               rocm ? rocm : "", chip->backend);
    for (size_t i = 0; i < SB_COUNT(cases); i++) {
        const ran *result = shell("%s %s --compile %s", emit, cases[i], chip->arch);
        assert_exit(result, 0);
        assert_contains(result->out, text_of("compiled for %s", chip->arch));
        assert_contains(result->out, " registers");
        if (chip->tuned && g_regex_match_simple("[1-9][0-9]* bytes spilled", result->out, 0, 0))
            fail_msg("%s spills:\n%s", cases[i], result->out);
    }
    const ran *unknown = shell("%s wood --compile %s9", emit, chip->arch);
    assert_exit(unknown, 2);
    assert_contains(unknown->err, "knows no architecture");
}

/* A dense Jacobian, long sums that share their terms, and a fit of six unknowns. */
static void later_stages_leave_registers_to_spare(G_GNUC_UNUSED void **state)
{
    static const char *const kernels[][2] = {{"chandrasekhar", "levenberg_marquardt"},
                                             {"watson", "pivoted_newton"},
                                             {"gaussian-spot", "careful_fit"}};
    need_built("cuda");
    for (size_t i = 0; i < SB_COUNT(kernels); i++) {
        const ran *result =
            shell("solvebench emit %s --backend cuda --compile sm_90", kernels[i][0]);
        assert_exit(result, 0);
        const char *label = text_of("solve_by_%s: ", kernels[i][1]);
        assert_contains(result->out, label);
        const char *count = strstr(result->out, label) + strlen(label);
        assert_in_range(g_ascii_strtoull(count, NULL, 10), 1, 200);
    }
}

#define FOR(arch, backend, ...)                                                                    \
    {                                                                                              \
        .name = arch, .test_func = every_family_compiles,                                          \
        .initial_state = &(target){backend, arch, __VA_ARGS__},                                    \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOR("sm_80", "cuda", .tuned = false),
        FOR("sm_90", "cuda", .tuned = true),
        FOR("sm_120", "cuda", .tuned = false),
        FOR("gfx90a", "hip", .tuned = true),
        FOR("gfx942", "hip", .rocm_6 = true),
        FOR("gfx1100", "hip", .rocm_6 = true),
        cmocka_unit_test(later_stages_leave_registers_to_spare),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
