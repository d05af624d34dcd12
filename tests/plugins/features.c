/* A case that needs a feature reaches only a method that declares it. */
#include "support/python.h"

/* Claims the pinv family, and fails every case that it is given. */
static const char PLUGIN[] =
    "#include <solvebench/plugin.h>\n"
    "static sb_status open(const sb_host *h, const char *s, void **d, sb_error *e) { return 0; }\n"
    "static sb_status create(void *d, const sb_case *spec, void **job, sb_error *err)\n"
    "{ return sb_fail(err, SB_ERR_FAILED, \"reached\"); }\n"
    "static sb_status run(void *job, double *time_s, sb_error *err) { return SB_OK; }\n"
    "static void end(void *handle) {}\n"
    "const sb_backend *solvebench_backend(void) {\n"
    "  static const sb_method method = {\"pinv\", \"m\", SB_F64, 0, OPTIONS, \"\"};\n"
    "  static const sb_backend table = {sizeof table, SB_ABI_MAJOR, \"old\", \"\", 0, 1, &method,\n"
    "                                   open, end, create, run, end};\n"
    "  return &table; }\n";

static const char BATCH[] = "-P batch=4";
static const char UNDECLARED[] = "needs the feature 'batch', which old does not declare for m";

static const char *results_of(const char *backend, const char *flags)
{
    const char *folder = scratch_path("run");
    shell("solvebench run uniform --size 3 --no-roofline --backend %s %s --out %s", backend, flags,
          folder);
    return folder_text(folder, "results.csv");
}

/* Built on the header as it was released, before there were features. */
static const char *released_plugin(const char *options)
{
    const char *path = scratch_path("old.so");
    assert_exit(shell("cc -shared -fPIC -I%s -DOPTIONS='%s' %s -o %s",
                      source_path("tests/fixtures/abi-1"), options, scratch_file("old.c", PLUGIN),
                      path),
                0);
    return path;
}

static void an_old_plugin_is_unsupported_and_never_wrong(G_GNUC_UNUSED void **state)
{
    const char *plugin = released_plugin("NULL");
    const char *results = results_of(plugin, BATCH);
    assert_string_equal(csv_cell(results, 0, "status"), "unsupported");
    assert_contains(csv_cell(results, 0, "message"), UNDECLARED);
    assert_contains(csv_cell(results_of(plugin, ""), 0, "message"), "reached");
}

static void only_the_features_own_name_declares_it(G_GNUC_UNUSED void **state)
{
    assert_contains(results_of(released_plugin("\"batch,+batches\""), BATCH), UNDECLARED);
    assert_contains(results_of(released_plugin("\"threads,+later,+batch\""), BATCH), "reached");
}

static void a_method_in_python_declares_features_too(G_GNUC_UNUSED void **state)
{
    const char *path =
        scratch_file("old.py", "import solvebench as sb\n"
                               "backend = sb.Backend('old', '', [sb.Method('pinv', 'm', sb.Job),\n"
                               "    sb.Method('pinv', 'new', sb.Job, features=['batch'])])\n");
    const char *folder = scratch_path("run");
    python_shell("solvebench run uniform --size 3 %s --method m,new --backend %s --out %s", BATCH,
                 path, folder);
    const char *results = folder_text(folder, "results.csv");
    assert_contains(csv_cell(results, 0, "message"), UNDECLARED);
    assert_contains(csv_cell(results, 1, "message"), "a Job must define run");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_old_plugin_is_unsupported_and_never_wrong),
        cmocka_unit_test(only_the_features_own_name_declares_it),
        cmocka_unit_test(a_method_in_python_declares_features_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
