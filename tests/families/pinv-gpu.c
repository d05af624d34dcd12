/* The kernels that cuda and hip run too, and CLBlast, on whatever OpenCL device there is. */
#include "families/case-rig.h"

static rig_backend opencl(const char *gemm)
{
    static rig_backend opened;
    if (opened.table == NULL)
        opened = rig_open("plugins/opencl/opencl.so", "gemm", gemm);
    opened.option.value = gemm;
    return opened;
}

static void the_tiled_kernels_serve_every_tier(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *problem, *options, *method;
        uint64_t size;
        double tier;
    } cases[] = {
        {"uniform", "columns=257", "robust", 391, 1},
        {"uniform", "columns=301 scale=1e200", "paper", 263, 0},
        {"spectrum", "columns=131 condition=1e5", "robust", 70, 1},
        {"spectrum", "columns=97 condition=1e11 rank_fraction=0.9", "robust", 101, 2},
        {"low-rank", "columns=330 rank_fraction=0.95", "robust", 290, 2},
        {"low-rank", "columns=530 rank_fraction=0.15", "robust", 520, 2},
        {"laplacian", "components=3", "robust", 100, 1},
        {"low-rank", "columns=2051 rank_fraction=0.7", "robust", 3, 1},
        {"low-rank", "batch=37", "robust", 5, 0},
        {"spectrum", "condition=10 rank_fraction=0.5 noise=1e-6 cutoff=1e-4", "robust", 40, 3},
    };
    const rig_backend tiled = opencl("tiled");
    for (size_t i = 0; i < SB_COUNT(cases); i++) {
        g_auto(rig) r;
        rig_build(&r, cases[i].problem, cases[i].size, SB_F64, cases[i].options, 1);
        rig_expect(&r, &tiled, cases[i].method, SB_PASS, SB_PASS);
        assert_near(fmax(rig_value(&r, "tier"), 0), cases[i].tier, 0);
    }
}

static void clblast_multiplies_in_strips(G_GNUC_UNUSED void **state)
{
    const rig_backend library = opencl("library");
    g_auto(rig) r;
    rig_build(&r, "uniform", 400, SB_F32, "columns=259", 1);
    rig_expect(&r, &library, "robust", SB_PASS, SB_PASS);
    assert_near(rig_value(&r, "tier"), 1, 0);
}

static void oclgrind_finds_no_race_and_no_stray_access(G_GNUC_UNUSED void **state)
{
    g_autofree char *oclgrind = g_find_program_in_path("oclgrind");
    if (oclgrind == NULL || !backend_usable("opencl")) {
        print_message("skipped: it needs oclgrind and the opencl backend\n");
        skip();
    }
    const char *const cases[] = {"low-rank --size 5", "uniform --size 5 --method paper"};
    for (size_t i = 0; i < SB_COUNT(cases); i++) {
        const ran *r =
            shell("oclgrind --data-races solvebench solve %s --backend opencl", cases[i]);
        assert_exit(r, 0);
        if (!g_str_has_prefix(r->err, "solvebench: rank"))
            fail_msg("%.2000s", r->err);
    }
}

static void the_gpu_kernels_compile_with_no_spills(G_GNUC_UNUSED void **state)
{
    static const char *const targets[][2] = {{"cuda", "sm_90"}, {"hip", "gfx90a"}};
    for (size_t i = 0; i < SB_COUNT(targets); i++) {
        const char *name = targets[i][0];
        if (!g_file_test(build_path(text_of("plugins/%s/%s.so", name, name)), G_FILE_TEST_EXISTS)) {
            print_message("%s is not built\n", name);
            continue;
        }
        const ran *r =
            shell("solvebench emit uniform --backend %s --compile %s", name, targets[i][1]);
        assert_exit(r, 0);
        assert_contains(r->out, "product_large: ");
        assert_false(g_regex_match_simple("[1-9][0-9]* bytes (spilled|local)", r->out, 0, 0));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tiled_kernels_serve_every_tier),
        cmocka_unit_test(clblast_multiplies_in_strips),
        cmocka_unit_test(oclgrind_finds_no_race_and_no_stray_access),
        cmocka_unit_test(the_gpu_kernels_compile_with_no_spills),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
