/* The templates and the peers, built as an outsider builds them: on an installed prefix alone. */
#include "prefix.h"
#include "support/python.h"

static const char TEMPLATES[] = "\"$(pkg-config --variable=templatedir solvebench)\"";

static void the_released_recipe_needs_no_library(void **state)
{
    (void)state;
    need_backend("openmp");
    const ran *result =
        shell("%s; cp -r %s mine\n"
              "sed -i 's/\\.name = \"template\"/.name = \"mine\"/' mine/template.c\n"
              "cc -O2 -shared -fPIC $(pkg-config --cflags solvebench) mine/template.c -lm "
              "-o mine.so\n"
              "solvebench check --backend ./mine.so --junit junit.xml\n"
              "solvebench run wood --backend ./mine.so,openmp --size 256 --out first\n"
              "SOLVEBENCH_PLUGIN_PATH=$PWD solvebench solve wood --backend mine\n"
              "meson setup mine/build mine && ninja -C mine/build\n"
              "solvebench solve boggs --backend mine/build/template.so",
              in_prefix(), TEMPLATES);
    assert_exit(result, 0);
    assert_contains(result->out, "ok    nonlinear/newton/f64/");
    assert_contains(result->out, "item,status,iterations,residual,x1,x2,x3,x4\n1,ok,");
}

/* Commands that build a template as its first comment says. */
static const char *built_by_its_comment(const char *file)
{
    return text_of("%s; cp %s/%s .; sed -n '/^ \\*     /{s/^ \\*//; s,\\*/,,; p}' %s | sh -e",
                   in_prefix(), TEMPLATES, file, file);
}

/* The manual's walk-through checks runge-kutta.c. */
static void the_template_on_the_kit_passes_check(void **state)
{
    (void)state;
    const ran *result =
        shell("%s; solvebench check --backend ./newton.so", built_by_its_comment("newton.c"));
    assert_exit(result, 0);
    assert_contains(result->out, "ok    nonlinear/newton/f64/");
}

static void the_template_in_cuda_passes_check_on_a_simulated_card(void **state)
{
    (void)state;
    if (shell("command -v nvcc && ls %s", build_path("tests/simulator/libcuda.so.1"))->status) {
        print_message("skipped: the template in CUDA needs nvcc and the simulator\n");
        skip();
    }
    const ran *result = shell(
        "export LIBRARY_PATH=$(dirname $(realpath $(command -v nvcc)))/../lib64/stubs; %s\n"
        "SIMULATE_BUILD=%s SIMULATE_PROGRAM=solvebench %s check --backend ./gpu-newton.so",
        built_by_its_comment("gpu-newton.cu"), build_path(""), source_path("scripts/simulate"));
    assert_exit(result, 0);
    assert_contains(result->out, "ok    nonlinear/newton/f64/");
}

static void the_template_in_python_finds_the_installed_adapter(void **state)
{
    (void)state;
    const ran *result = python_shell("%s; solvebench solve wood --backend %s/numpy_newton.py",
                                     in_prefix(), TEMPLATES);
    assert_exit(result, 0);
    assert_string_equal(csv_cell(result->out, 0, "status"), "ok");
}

static void the_peers_build_on_the_installed_prefix_alone(void **state)
{
    (void)state;
    need_backend("minpack");
    const char *outside = scratch_path("outside");
    const char *options = text_of("$(sed -n 's/^sundials_root = /-Dsundials_root=/p' %s)",
                                  build_path("meson-private/cmd_line.txt"));
    assert_exit(shell("%s; cp -r %s %s; cp -r %s %s %s; cd %s; meson setup b %s; ninja -C b",
                      in_prefix(), source_path("tests/packaging/outside"), outside,
                      source_path("reference"), source_path("meson_options.txt"), outside, outside,
                      options),
                0);
    static const char listing[] = "cd %s; ls reference/*/*.so";
    const char *built = shell(listing, text_of("%s/b", outside))->out;
    assert_contains(built, "minpack.so");
    assert_string_equal(built, shell(listing, build_path(""))->out);

    /* The kit is no longer where it was when the plugin was linked. */
    const ran *result = shell("cd %s; mv %s gone; gone/bin/solvebench solve boggs --backend "
                              "b/reference/minpack/minpack.so; mv gone %s",
                              outside, prefix, prefix);
    assert_string_equal(csv_cell(result->out, 0, "status"), "ok");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_released_recipe_needs_no_library),
        cmocka_unit_test(the_template_on_the_kit_passes_check),
        cmocka_unit_test(the_template_in_cuda_passes_check_on_a_simulated_card),
        cmocka_unit_test(the_template_in_python_finds_the_installed_adapter),
        cmocka_unit_test(the_peers_build_on_the_installed_prefix_alone),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, install, NULL);
}
