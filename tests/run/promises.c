/* What was released keeps working: plugins, problem files and stored results. */
#include "support/support.h"

static void a_plugin_of_abi_1_works_through_every_slot(void **state)
{
    (void)state;
    const char *plugin = scratch_path("released.so");
    const char *folder = scratch_path("run");
    const char *problem = source_path("tests/fixtures/abi-1/shift.lua");
    assert_exit(
        shell("cc -shared -fPIC %s -o %s", source_path("tests/fixtures/abi-1/plugin.c"), plugin),
        0);
    assert_exit(
        shell("solvebench run %s --backend %s:card --size 9,99 -P knob=7 -P slope=4 --out %s",
              problem, plugin, folder),
        0);
    const char *results = folder_text(folder, "results.csv");
    assert_string_equal(csv_cell(results, 0, "case"),
                        "nonlinear/shift/secant/released/f64/9/knob=7;slope=4");
    assert_string_equal(csv_cell(results, 0, "status"), "pass");
    assert_string_equal(csv_cell(results, 0, "device"), "card");
    assert_string_equal(csv_cell(results, 1, "status"), "unsupported");
    assert_near(folder_metric(folder, "/9/", "steps"), 12345, 0);
    assert_near(folder_metric(folder, "/9/", "knob"), 7, 0);
    assert_near(folder_metric(folder, "/9/", "tolerance"), 1e-10, 0);
    assert_contains(folder_text(folder, "machine.csv"), "backend.released.peer,1\n");
    assert_contains(folder_text(folder, "machine.csv"), "backend.released.f32_flops,3000\n");
    assert_string_equal(shell("solvebench emit %s --backend %s --compile x", problem, plugin)->out,
                        "nonlinearsecantx");
}

static void a_run_of_format_1_opens_whole(void **state)
{
    (void)state;
    static const char *const files[] = {"results.csv", "samples.csv", "metrics.csv"};
    const char *stored = source_path("tests/fixtures/format-1");
    const char *copy = scratch_path("copy");
    assert_exit(shell("solvebench merge %s --out %s", stored, copy), 0);
    for (size_t i = 0; i < SB_COUNT(files); i++)
        assert_string_equal(folder_text(copy, files[i]), folder_text(stored, files[i]));
    assert_string_equal(shell("grep -vxFf %s/machine.csv %s/machine.csv", copy, stored)->out, "");

    const ran *same = shell("solvebench compare %s %s", stored, copy);
    assert_exit(same, 0);
    assert_contains(same->out, "10 cases");
    assert_exit(shell("solvebench report %s", copy), 0);
    assert_contains(folder_text(copy, "report/summary.md"), "10 pass");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plugin_of_abi_1_works_through_every_slot),
        cmocka_unit_test(a_run_of_format_1_opens_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
