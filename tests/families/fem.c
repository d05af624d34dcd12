#include "support/support.h"

#define ONCE "--samples 1 --no-roofline"

static const char *all_pass(const char *arguments)
{
    const char *folder = run_folder(0, "%s " ONCE, arguments);
    const char *results = folder_text(folder, "results.csv");
    assert_true(csv_rows(results) > 0);
    for (size_t row = 0; row < csv_rows(results); row++)
        assert_string_equal(csv_cell(results, row, "status"), "pass");
    return folder;
}

static void check_meshes(bool public)
{
    static const char *const figures[][2] = {
        {"dimension", "dimension"},   {"vertices", "vertices_used"}, {"cells", "cells"},
        {"measure", "measure"},       {"nonzeros", "nnz_p1"},        {"trace", "trace_p1"},
        {"frobenius", "frobenius_p1"}};
    const char *expected = file_text(source_path("tests/data/meshes/expected.csv"));
    need_backend("openmp");
    for (size_t row = 0; row < csv_rows(expected); row++) {
        const char *name = csv_cell(expected, row, "file");
        if ((strstr(name, "fem_") != NULL) != public)
            continue;
        const char *path = public ? extra_data_path(text_of("meshes/%s", name))
                                  : source_path(text_of("tests/data/meshes/%s", name));
        const char *folder = all_pass(text_of("'%s' --backend openmp", path));
        for (size_t i = 0; i < SB_COUNT(figures); i++) {
            const double value = csv_number(expected, row, figures[i][1]);
            assert_near(folder_metric(folder, "fem/", figures[i][0]), value, 1e-12 * value);
        }
    }
}

static void our_meshes_give_the_expected_matrices(G_GNUC_UNUSED void **state)
{
    check_meshes(false);
}

static void public_meshes_give_the_expected_matrices(G_GNUC_UNUSED void **state)
{
    check_meshes(true);
}

static void each_element_converges_and_passes_the_patch_test(G_GNUC_UNUSED void **state)
{
    need_backend("serial");
    for (int k = 0; k < 7; k++) {
        const int d = k < 5 ? 2 : 3, p = k % 5 + 1, coarse = d == 2 ? 128 : 3072,
                  fine = d == 2 ? 512 : 10368;
        const char *options =
            text_of("--backend serial -P solve=1 -P tolerance=1e-14 -P order=%d", p);
        const char *folder = all_pass(
            text_of("%s --size %d,%d %s", d == 2 ? "square" : "cube", coarse, fine, options));
        const double fall = folder_metric(folder, text_of("/%d/", coarse), "l2_error") /
                            folder_metric(folder, text_of("/%d/", fine), "l2_error");
        assert_true(d * log(fall) / log((double)fine / coarse) >= p + 0.75);
        folder = all_pass(text_of("'%s' --size 162 -P dimension=%d %s",
                                  source_path("problems/fem/extra/patch.lua"), d, options));
        assert_near(folder_metric(folder, "fem/", "l2_error"), 0, 1e-12);
    }
}

static void one_cell_lost_in_a_million_is_caught(G_GNUC_UNUSED void **state)
{
    const char *folder = run_folder(1, "square --size 2^20 --backend '%s' " ONCE,
                                    build_path("tests/families/fem-faulty.so"));
    assert_string_equal(csv_cell(folder_text(folder, "results.csv"), 0, "status"), "wrong");
}

static void a_skipped_or_half_done_solve_in_f32_does_not_pass(G_GNUC_UNUSED void **state)
{
    const char *folder = run_folder(1,
                                    "square --size 2^20 --precision f32 -P solve=1 --method "
                                    "skip-solve,stop-early --backend '%s' " ONCE,
                                    build_path("tests/families/fem-faulty.so"));
    const char *results = folder_text(folder, "results.csv");
    assert_string_equal(csv_cell(results, 0, "status"), "wrong");
    assert_string_equal(csv_cell(results, 1, "status"), "inconclusive");
    assert_near(folder_metric(folder, "stop-early", "solution_error"), 0.05 / 1.55, 1e-3);
}

static void the_cpu_strategies_pass(G_GNUC_UNUSED void **state)
{
    need_backend("openmp");
    all_pass("square --size 3000 --backend openmp --method all --precision f32 -P order=1,3 -P "
             "threads=3");
    all_pass(
        "square --size 2^18 --backend openmp -P ordering=random -P lanes=1,8"); /* Wide tables. */
    /* Regular slices, over several tiles, with and without shuffles. */
    all_pass("square --size 2^14 --backend openmp --precision f64,f32 -P lanes=1,4,16");
    all_pass("cube --size 500 --backend openmp -P order=2 -P solve=1");
}

static void row_owner_passes_however_the_mesh_is_shared_and_numbered(G_GNUC_UNUSED void **state)
{
    need_backend("openmp");
    /* The workspace is used again and again: it holds a band of the mesh, not all of it. */
    const char *banded =
        all_pass("square --size 2^17 --backend openmp -P mesh=unstructured -P threads=1");
    const char *quadratic = all_pass("square --size 2^16 --backend openmp -P mesh=unstructured -P "
                                     "threads=1 -P order=2 -P lanes=2");
    assert_true(folder_metric(banded, "fem/", "workspace_bytes") <
                folder_metric(banded, "fem/", "nonzeros"));
    assert_true(folder_metric(quadratic, "fem/", "workspace_bytes") <
                folder_metric(quadratic, "fem/", "nonzeros"));
    assert_true(folder_metric(banded, "fem/", "chain_cells") > 3);
    /* The sizes are less than a vector, and several blocks and a part. */
    all_pass("square cube --size 6,6000 --backend openmp --precision f64,f32 -P threads=1,7 -P "
             "mesh=unstructured -P ordering=banded,random");
    /* Each thread's rings would hold the whole mesh, so the sweep serves in place of chains. */
    const char *swept = all_pass("square cube --size 30000 --backend openmp -P threads=7 -P "
                                 "mesh=unstructured -P ordering=random --precision f64,f32");
    assert_null(strstr(folder_text(swept, "metrics.csv"), "chain_cells"));
    all_pass("cube --size 2^17 --backend openmp -P mesh=unstructured -P ordering=random -P "
             "threads=1 -P lanes=4"); /* Wide tables. */
    all_pass("square --size 2,900 --backend openmp -P order=2,5 -P threads=1,5 -P lanes=2 -P "
             "mesh=unstructured -P ordering=banded,random");
}

/* A crumpled sheet with holes, islands, and fins that make three cells share an edge. */
static const char *ragged_mesh(guint32 seed)
{
    enum { SIDE = 70, POINTS = SIDE * SIDE };
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GString) nodes = g_string_new(NULL);
    g_autoptr(GString) cells = g_string_new(NULL);
    int count = 0;
    for (int k = 0; k < 2 * POINTS; k++) {
        const int column = k % SIDE, row = k % POINTS / SIDE, layer = k / POINTS;
        g_string_append_printf(nodes, "%d %d %d %f\n", k + 1, column, row,
                               layer + g_rand_double(random) / 2);
    }
    for (int k = 1; k < POINTS - SIDE; k++) {
        const int shapes[3][3] = {
            {k, k + 1, k + SIDE}, {k + 1, k + SIDE, k + SIDE + 1}, {k, k + 1, k + POINTS}};
        for (int shape = 0; shape < 3 && k % SIDE != 0; shape++)
            if (g_rand_double(random) < (shape < 2 ? 0.75 : 0.2))
                g_string_append_printf(cells, "%d 2 0 %d %d %d\n", ++count, shapes[shape][0],
                                       shapes[shape][1], shapes[shape][2]);
    }
    return scratch_file("ragged.msh", text_of("$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n%d\n%s"
                                              "$EndNodes\n$Elements\n%d\n%s$EndElements\n",
                                              2 * POINTS, nodes->str, count, cells->str));
}

static void chains_pass_on_ragged_surfaces(G_GNUC_UNUSED void **state)
{
    need_backend("openmp");
    for (guint32 seed = 1; seed <= 3; seed++) {
        const char *folder = all_pass(text_of(
            "'%s' --backend openmp -P threads=1,3 -P ordering=banded,given", ragged_mesh(seed)));
        assert_true(folder_metric(folder, "fem/", "chain_cells") > 1);
    }
}

static void the_number_of_threads_does_not_change_the_matrix(G_GNUC_UNUSED void **state)
{
    need_backend("openmp");
    const char *matrices[2];
    for (int k = 0; k < 2; k++) {
        const char *path = scratch_path(text_of("k%d.mtx", k));
        assert_exit(
            shell("solvebench solve square --size 9000 --backend openmp -P mesh=unstructured "
                  "-P ordering=banded -P threads=%d --matrix '%s'",
                  1 + 2 * k, path),
            0);
        matrices[k] = file_text(path);
    }
    assert_true(strcmp(matrices[0], matrices[1]) == 0);
}

/* Too many cells for a fan, and at order 2 a row too long for offsets of one byte. */
static void a_wheel_of_many_cells_passes(G_GNUC_UNUSED void **state)
{
    need_backend("openmp");
    g_autoptr(GString) text =
        g_string_new("$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n101\n101 0 0 0\n");
    for (int k = 1; k <= 100; k++)
        g_string_append_printf(text, "%d %f %f 0\n", k, cos(k * G_PI / 50), sin(k * G_PI / 50));
    g_string_append(text, "$EndNodes\n$Elements\n100\n");
    for (int k = 1; k <= 100; k++)
        g_string_append_printf(text, "%d 2 0 101 %d %d\n", k, k, k % 100 + 1);
    g_string_append(text, "$EndElements\n");
    all_pass(text_of("'%s' -P order=1,2", scratch_file("wheel.msh", text->str)));
}

static void solve_writes_the_solution_the_matrix_and_a_grid(G_GNUC_UNUSED void **state)
{
    need_backend("openmp");
    const char *matrix = scratch_path("k.mtx"), *grid = scratch_path("u.vtu");
    const char *problem =
        scratch_file("ramp.lua", text_of("return fem { mesh = '%s', source = 0, boundary = "
                                         "function(x, y) return x + 2 * y end }",
                                         source_path("tests/data/meshes/plate_v41_binary.msh")));
    const ran *r = shell("solvebench solve '%s' --matrix '%s' --vtu '%s'", problem, matrix, grid);
    assert_exit(r, 0);
    assert_int_equal(csv_rows(r->out), 190);
    for (size_t row = 0; row < 190; row += 7)
        assert_near(csv_number(r->out, row, "u"),
                    csv_number(r->out, row, "x") + 2 * csv_number(r->out, row, "y"), 1e-8);
    assert_contains(file_text(matrix), "general\n190 190 1210\n");
    assert_contains(file_text(grid), "NumberOfPoints=\"190\" NumberOfCells=\"320\"");
    assert_exit(shell("solvebench solve '%s' -P max_iterations=2", problem), 1);
    assert_exit(shell("solvebench solve cube -P order=3"), 2);
    assert_exit(
        shell("solvebench solve '%s'",
              scratch_file("cold.lua", "return fem { mesh = 'square', conductivity = -1 }")),
        2);
}

static void oclgrind_finds_no_race_and_no_stray_access(G_GNUC_UNUSED void **state)
{
    if (shell("command -v oclgrind")->status != 0 || !backend_usable("opencl")) {
        print_message("skipped: it needs oclgrind and the opencl backend\n");
        skip();
    }
    static const char *const cases[] = {"square --size 300",
                                        "square --size 8 -P order=2",
                                        "cube --size 48 --method local-elem",
                                        "square --size 300 --method global-nz",
                                        "cube --size 162 --method shared-nz",
                                        "square --size 8 -P order=3 --method shared-elem",
                                        "square --size 8 -P order=3 --method atomic"};
    for (size_t i = 0; i < SB_COUNT(cases); i++) {
        /* Only the second solves: the others would spend their time in the same five kernels. */
        const ran *r =
            shell("oclgrind --data-races solvebench run %s -P solve=%d --backend opencl " ONCE
                  " --out '%s'",
                  cases[i], i == 1, scratch_path("out"));
        assert_exit(r, 0);
        assert_contains(r->out, " pass ");
        if (strstr(r->err, "Kernel:"))
            fail_msg("%.2000s", r->err);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(our_meshes_give_the_expected_matrices),
        cmocka_unit_test(public_meshes_give_the_expected_matrices),
        cmocka_unit_test(each_element_converges_and_passes_the_patch_test),
        cmocka_unit_test(one_cell_lost_in_a_million_is_caught),
        cmocka_unit_test(a_skipped_or_half_done_solve_in_f32_does_not_pass),
        cmocka_unit_test(the_cpu_strategies_pass),
        cmocka_unit_test(row_owner_passes_however_the_mesh_is_shared_and_numbered),
        cmocka_unit_test(chains_pass_on_ragged_surfaces),
        cmocka_unit_test(the_number_of_threads_does_not_change_the_matrix),
        cmocka_unit_test(a_wheel_of_many_cells_passes),
        cmocka_unit_test(solve_writes_the_solution_the_matrix_and_a_grid),
        cmocka_unit_test(oclgrind_finds_no_race_and_no_stray_access),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
