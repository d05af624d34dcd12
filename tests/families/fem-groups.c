/* Materials, boundaries, other shapes and merging, against solutions that are known exactly. */
#include "support/support.h"

#include "base/random.h"
#include "formats/shapes.h"

static const char *mesh_path(const char *name)
{
    const char *ours = source_path(text_of("problems/fem/extra/%s", name));
    return g_file_test(ours, G_FILE_TEST_EXISTS)
               ? ours
               : source_path(text_of("tests/data/meshes/%s", name));
}

static const ran *solve(const char *mesh, const char *fields, const char *flags)
{
    need_backend("serial");
    const char *problem =
        scratch_file("p.lua", text_of("return fem { mesh = '%s',\n%s }", mesh, fields));
    return shell("solvebench solve '%s' --backend serial -P tolerance=1e-14 %s", problem, flags);
}

static void assert_solution(const ran *r, double (*exact)(double x, double y), double tolerance)
{
    assert_exit(r, 0);
    const size_t rows = csv_rows(r->out);
    assert_true(rows > 0);
    for (size_t row = 0; row < rows; row += 1 + rows / 40)
        assert_near(csv_number(r->out, row, "u"),
                    exact(csv_number(r->out, row, "x"), csv_number(r->out, row, "y")), tolerance);
}

static double wall(double x, G_GNUC_UNUSED double y)
{
    return x < 1 ? 101 - x : 100 * (2 - x);
}

static void a_wall_is_the_same_by_names_tags_and_flux(G_GNUC_UNUSED void **state)
{
    static const char *const forms[] = {
        "conductivity = { steel = 50, foam = 0.5 }, boundary = { hot = 101, cold = 0 }",
        "conductivity = { [1] = 50, ['2'] = function() return 0.5 end }, boundary = { [11] = "
        "function(x) return 101 - x end, [12] = 0 }",
        "conductivity = { steel = 50, foam = 0.5 }, boundary = { cold = 0 }, flux = { hot = 50 }",
        "conductivity = { steel = 50, foam = 0.5 }, boundary = { hot = 101 }, flux = { cold = -50 "
        "}, order = 5",
    };
    for (size_t i = 0; i < SB_COUNT(forms); i++)
        assert_solution(
            solve(mesh_path("wall.msh"), text_of("source = 0, %s", forms[i]), "-P ordering=random"),
            wall, 1e-8);
}

static double heated_wall(double x, G_GNUC_UNUSED double y)
{
    return x < 1 ? 141.2 - x - x * x / 5 : 140 * (2 - x);
}

static void a_source_stops_exactly_where_its_material_does(G_GNUC_UNUSED void **state)
{
    need_backend("serial");
    assert_solution(shell("solvebench solve wall -P order=2 -P tolerance=1e-14 --backend serial"),
                    heated_wall, 1e-8);
    assert_solution(shell("solvebench solve wall -P order=2 --precision f32 --backend serial"),
                    heated_wall, 0.02);
}

static double saddle(double x, double y)
{
    return (2 - x) * y;
}

static void what_the_tables_leave_gets_the_plain_value(G_GNUC_UNUSED void **state)
{
    const char *mesh = mesh_path("wall.msh");
    assert_solution(solve(mesh,
                          "order = 2, source = 0, flux = { hot = function(x, y) return y end }, "
                          "boundary = function(x, y) return where(lt(x, 1e-9), where(lt(abs(y - "
                          "0.5), 0.49), 7, 2 * y), (2 - x) * y) end",
                          ""),
                    saddle, 1e-10);
    assert_solution(
        solve(mesh,
              "order = 2, source = 0, boundary = { cold = 0, hot = function(x, y) return 2 * y end "
              "}, flux = function(x, y) return (2 - x) * (2 * y - 1) end",
              ""),
        saddle, 1e-10);
}

static void mistakes_in_tables_are_named(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"conductivity = { Steel = 1 }",
         "no group 'Steel'; it has the curves 'hot' (tag 11), 'cold' (tag 12); the surfaces "
         "'steel' (tag 1), 'foam' (tag 2)"},
        {"conductivity = { steel = 1 }", "in the group 'foam' (tag 2): every cell needs one"},
        {"conductivity = { steel = 1, foam = -1 }", "p.lua:2: conductivity is -1"},
        {"source = { hot = 1 }", "'hot' is of curves, and must be of surfaces"},
        {"source = { steel = 1, [1] = 2 }", "are one group"},
        {"source = { steel = 'much' }", "source.steel"},
        {"boundary = { hot = 1 }, flux = { hot = 1 }", "only one condition"},
        {"flux = 1", "make one of them a table"},
        {"boundary = {}", "has nothing fixed"},
    };
    for (size_t i = 0; i < SB_COUNT(cases); i++) {
        const ran *r = solve(mesh_path("wall.msh"), cases[i][0], "");
        assert_exit(r, 2);
        assert_contains(r->err, cases[i][1]);
    }
    assert_contains(solve("square", "boundary = { left = 0 }", "")->err,
                    "a built-in mesh has none");
}

static double bar(double x, G_GNUC_UNUSED double y)
{
    return x < 1 ? x : 4 * x - 3;
}

static void mixed_shapes_conform_once_they_are_merged(G_GNUC_UNUSED void **state)
{
    need_backend("serial");
    const ran *apart = shell("solvebench solve bar --backend serial");
    assert_exit(apart, 2);
    assert_contains(apart->err,
                    "in the group 'iron' (tag 2), a part of the mesh has nothing fixed");
    const ran *r = shell("solvebench solve bar -P merge=1 -P order=2 --backend serial");
    assert_solution(r, bar, 1e-7);
    assert_contains(r->err, "split 2 prisms into tetrahedra");
    assert_null(strstr(r->err, "warning"));
    const char *grid = run_folder(0, "'%s' --backend serial --samples 1 --no-roofline",
                                  mesh_path("quad_grid.msh"));
    assert_near(folder_metric(grid, "fem/", "measure"), 400, 1e-10);
}

static double peak_at_the_joint(const char *table)
{
    double peak = 0;
    g_auto(GStrv) lines = g_strsplit(table, "\n", -1);
    for (char **line = lines + 1; *line && **line; line++) {
        g_auto(GStrv) cells = g_strsplit(*line, ",", -1);
        if (g_ascii_strtod(cells[1], NULL) == 10)
            peak = fmax(peak, g_ascii_strtod(cells[4], NULL));
    }
    return peak;
}

static void parts_that_only_touch_get_a_warning(G_GNUC_UNUSED void **state)
{
    const ran *apart = solve(mesh_path("two_boxes.msh"), "order = 2", "");
    assert_contains(apart->err, "-P merge=1 joins them");
    assert_near(peak_at_the_joint(apart->out), 0, 0);
    const ran *joined = solve(mesh_path("two_boxes.msh"), "order = 2", "-P merge=1");
    assert_null(strstr(joined->err, "warning"));
    /* The centre of a long bar of side a is at 0.07367 a^2. */
    assert_near(peak_at_the_joint(joined->out), 0.07367 * 2.5 * 2.5, 0.01);

    const char *unmatched =
        scratch_file("t.msh", "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n6\n1 0 0 0\n2 0 3 "
                              "0\n3 -1 1 0\n4 0 1 0\n5 0 2 0\n6 1 1 0\n"
                              "$EndNodes\n$Elements\n2\n1 2 0 1 2 3\n2 2 0 4 5 6\n$EndElements\n");
    assert_contains(solve(unmatched, "", "-P merge=1")->err, "do not match");
}

static void groups_are_the_same_in_every_format(G_GNUC_UNUSED void **state)
{
    static const char *const names[] = {"v22_binary", "order2_v41_binary", "partitioned_v41"};
    for (size_t i = 0; i < SB_COUNT(names); i++)
        assert_solution(solve(mesh_path(text_of("slab_%s.msh", names[i])),
                              "source = 0, conductivity = { steel = 50, foam = 0.5 }, "
                              "flux = { ['hot side'] = 50 }, boundary = { ['cold.side'] = 0 }",
                              "-P order=2"),
                        wall, 1e-8);
    const ran *r = solve(mesh_path("halves_repeated_v22.msh"), "source = { [1] = 1, [2] = 1 }", "");
    assert_contains(r->err, "share cells");
}

/* Under any ranking, the simplices fill the shape with one orientation. */
static void every_split_fills_its_shape(G_GNUC_UNUSED void **state)
{
    static const double points[3][8][3] = {
        {{0, 0, 0}, {1, 0, 0}, {1, 1, 0}, {0, 1, 0}, {0, 0, 1}, {1, 0, 1}, {1, 1, 1}, {0, 1, 1}},
        {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {0, 0, 2}, {1, 0, 2}, {0, 1, 2}},
        {{0, 0, 0}, {1, 0, 0}, {1, 1, 0}, {0, 1, 0}, {0.5, 0.5, 3}}};
    for (uint64_t trial = 0; trial < 600; trial++) {
        uint64_t ranks[SB_MOST_CORNERS];
        for (uint64_t c = 0; c < SB_MOST_CORNERS; c++)
            ranks[c] = sb_random_bits(1, trial, c);
        int simplices[SB_MOST_SIMPLICES][4];
        const int count = sb_shape_split((sb_shape)(SB_HEXAHEDRON + trial % 3), ranks, simplices);
        double total = 0;
        for (int s = 0; s < count; s++) {
            double e[3][3], volume = 0;
            for (int k = 0; k < 9; k++)
                e[k / 3][k % 3] = points[trial % 3][simplices[s][k / 3]][k % 3] -
                                  points[trial % 3][simplices[s][3]][k % 3];
            for (int k = 0; k < 3; k++)
                volume += e[0][k] *
                          (e[1][(k + 1) % 3] * e[2][(k + 2) % 3] -
                           e[1][(k + 2) % 3] * e[2][(k + 1) % 3]) /
                          6;
            assert_true(volume > 0);
            total += volume;
        }
        assert_near(total, 1, 1e-14);
    }
}

static void a_quadrangle_that_is_not_convex_keeps_its_area(G_GNUC_UNUSED void **state)
{
    need_backend("serial");
    const char *dart = scratch_file(
        "dart.msh",
        "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n4\n1 4 0 0\n2 1 1 0\n3 0 4 0\n4 0 0 0\n"
        "$EndNodes\n$Elements\n1\n1 3 0 1 2 3 4\n$EndElements\n");
    const char *folder = run_folder(0, "'%s' --backend serial --samples 1 --no-roofline", dart);
    assert_near(folder_metric(folder, "fem/", "measure"), 4, 1e-14);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wall_is_the_same_by_names_tags_and_flux),
        cmocka_unit_test(a_source_stops_exactly_where_its_material_does),
        cmocka_unit_test(what_the_tables_leave_gets_the_plain_value),
        cmocka_unit_test(mistakes_in_tables_are_named),
        cmocka_unit_test(mixed_shapes_conform_once_they_are_merged),
        cmocka_unit_test(parts_that_only_touch_get_a_warning),
        cmocka_unit_test(groups_are_the_same_in_every_format),
        cmocka_unit_test(every_split_fills_its_shape),
        cmocka_unit_test(a_quadrangle_that_is_not_convex_keeps_its_area),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
