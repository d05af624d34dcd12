/* The multigrid solve of the built-in backends, and the file that `solve` writes for ParaView. */
#include "support/support.h"

#define SOLVE "-P solve=1 -P mesh=unstructured --samples 1 --no-roofline"

/* Returns the most iterations of any case. All must pass. */
static double iterations(const char *arguments)
{
    need_backend("openmp");
    const char *folder = run_folder(0, "%s --backend openmp " SOLVE, arguments);
    const char *results = folder_text(folder, "results.csv");
    const char *metrics = folder_text(folder, "metrics.csv");
    for (size_t row = 0; row < csv_rows(results); row++)
        assert_string_equal(csv_cell(results, row, "status"), "pass");
    double most = 0;
    for (const char *at = metrics; (at = strstr(at, ",iterations,")); at++)
        most = fmax(most, g_ascii_strtod(at + strlen(",iterations,"), NULL));
    assert_true(most > 0);
    return most;
}

static void iterations_do_not_grow_with_the_mesh(G_GNUC_UNUSED void **state)
{
    const double coarse = iterations("square cube --size 2000 -P threads=1");
    assert_true(coarse <= 20);
    assert_true(iterations("square cube --size 200000 -P threads=1") <= coarse + 3);
    assert_true(iterations("square --size 2,8,5000 -P order=3 -P threads=1 -P ordering=random") <=
                40);
}

static void islands_of_any_conductivity_and_any_units_are_solved(G_GNUC_UNUSED void **state)
{
    const char *problem = scratch_file(
        "islands.lua",
        "local unit, contrast = option('unit', 1), option('contrast', 1)\n"
        "return fem { mesh = 'square', source = unit, boundary = function(x) return x end,\n"
        "  conductivity = function(x, y)\n"
        "    return unit * where(lt(sin(17 * x) * sin(13 * y), 0.3), 1, contrast) end }");
    assert_true(
        iterations(text_of("'%s' --size 20000 -P threads=1 -P unit=1e-60,1e60 -P contrast=1e-9,1e9",
                           problem)) <= 40);
    assert_true(
        iterations(text_of(
            "'%s' --size 20000 -P threads=1 --precision f32 -P unit=1e-7,1e7 -P contrast=1e-4,1e4",
            problem)) <= 40);
    /* Beyond the range of the 16-bit values, unless each row has its own scale. */
    assert_true(iterations(text_of("'%s' --size 20000 -P threads=1 -P contrast=1e-90", problem)) <=
                40);
}

static void a_fine_mesh_is_solved_accurately_in_f32(G_GNUC_UNUSED void **state)
{
    need_backend("openmp");
    const char *folder =
        run_folder(0, "square --size 2^19 --precision f32 --backend openmp -P threads=1 " SOLVE);
    assert_near(folder_metric(folder, "fem/", "solution_error"), 0, 1e-4);
    assert_near(folder_metric(folder, "fem/", "l2_error"), 0, 1e-4);
}

/* Neighbours then lie too far apart for the levels' 16-bit columns. */
static void a_large_mesh_in_random_order_is_solved(G_GNUC_UNUSED void **state)
{
    assert_true(iterations("square --size 150000 -P ordering=random -P threads=1") <= 20);
}

static void vectors_narrower_than_a_slice_solve_too(G_GNUC_UNUSED void **state)
{
    assert_true(iterations("square --size 2000 -P threads=1 -P lanes=2") <= 20);
}

/* One thread takes the rows in four bands, and three threads in two. */
static void threads_do_not_change_the_solution(G_GNUC_UNUSED void **state)
{
    need_backend("openmp");
    const ran *one = shell("solvebench solve square --size 60000 --backend openmp -P threads=1");
    assert_exit(one, 0);
    assert_true(
        strcmp(one->out,
               shell("solvebench solve square --size 60000 --backend openmp -P threads=3")->out) ==
        0);
}

/* VTK's own gradient, from its own idea of the order of a cell's points, must give our flux. */
static void vtk_reads_the_groups_and_the_flux(G_GNUC_UNUSED void **state)
{
    static const char *const problems[] = {"wall -P order=2", "wall -P order=4", "bar -P merge=1",
                                           "bar -P merge=1 -P order=2"};
    need_backend("serial");
    const ran *tools =
        shell("printf %%s \"$(%s pip vtk --no-deps vtk==9.5.2)\"", source_path("scripts/tools"));
    if (tools->out[0] == '\0') {
        print_message("skipped: VTK could not be installed\n");
        skip();
    }
    for (size_t i = 0; i < SB_COUNT(problems); i++) {
        const char *grid = scratch_path("u.vtu");
        assert_exit(shell("solvebench solve %s --backend serial -P tolerance=1e-14 --vtu '%s'",
                          problems[i], grid),
                    0);
        const ran *r = shell("'%s/bin/python' '%s' '%s'", tools->out,
                             source_path("tests/families/fem-vtk.py"), grid);
        assert_exit(r, 0);
        assert_string_equal(r->err, "");
        assert_int_equal(csv_rows(r->out), i < 2 ? 86 : 24);
        for (size_t row = 0; row < csv_rows(r->out); row++) {
            const double x = csv_number(r->out, row, "x");
            assert_near(csv_number(r->out, row, "group"), x < 1 ? 1 : 2, 0);
            assert_near(csv_number(r->out, row, "flux_x"), i < 2 ? 50 + 20 * fmin(x, 1) : -4, 1e-7);
            assert_near(csv_number(r->out, row, "mismatch"), 0, 1e-7);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(iterations_do_not_grow_with_the_mesh),
        cmocka_unit_test(islands_of_any_conductivity_and_any_units_are_solved),
        cmocka_unit_test(a_fine_mesh_is_solved_accurately_in_f32),
        cmocka_unit_test(a_large_mesh_in_random_order_is_solved),
        cmocka_unit_test(vectors_narrower_than_a_slice_solve_too),
        cmocka_unit_test(threads_do_not_change_the_solution),
        cmocka_unit_test(vtk_reads_the_groups_and_the_flux),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
