/* The nonlinear methods, on the backends that run here. */
#include "families/nonlinear-runs.h"

static const char *system_file(const char *start, const char *equations)
{
    return scratch_file(
        "system.lua",
        text_of("return nonlinear { start = { %s }, residual = function(x) return { %s } end }",
                start, equations));
}

/* Two iterations on x^2 - 2 from 1, worked out from each method's definition. */
static void methods_take_their_own_steps(void **state)
{
    (void)state;
    need_backend("openmp");
    const double v1 = 2.0 / 8, x1 = 1 + v1 - 2 * (2 * v1 * v1) / 8 / 2;
    const double j = 2 * x1, normal = j * j * (1 + 1.0 / 3), v2 = -j * (x1 * x1 - 2) / normal;
    const struct {
        const char *method;
        double x;
    } cases[] = {
        {"newton", 17.0 / 12},
        {"halley", 1393.0 / 985},
        {"broyden", 7.0 / 5},
        {"limited-broyden", 7.0 / 5},
        {"klement", 4.0 / 3},
        /* x = 2 is refused, and so is x = 0; the parabola then gives 1.2, and sigma is 1 / 2.2. */
        {"dfsane", 1.2 + 0.56 / 2.2},
        {"levenberg-marquardt", x1 + v2 - j * (2 * v2 * v2) / normal / 2},
    };
    const char *path = system_file("1", "x[1]^2 - 2");
    for (size_t i = 0; i < SB_COUNT(cases); i++) {
        const ran *r =
            shell("solvebench solve %s --method %s -P max_iterations=2", path, cases[i].method);
        assert_exit(r, 1);
        assert_string_equal(csv_cell(r->out, 0, "status"), "max-iterations");
        assert_near(csv_number(r->out, 0, "iterations"), 2, 0);
        assert_near(csv_number(r->out, 0, "x1"), cases[i].x, 1e-12);
    }
}

static void safeguards_hold_where_newton_diverges(void **state)
{
    (void)state;
    need_backend("openmp");
    const char *path = system_file("3, -2", "atan(x[1]), atan(x[2] + x[1] / 4)");
    assert_exit(shell("solvebench solve %s --method newton", path), 1);
    assert_exit(shell("solvebench solve %s --method newton-backtracking", path), 0);
    assert_exit(shell("solvebench solve %s --method trust-region", path), 0);

    /* The first radius is |x0|, and the Newton step is longer. */
    const ran *r = shell("solvebench solve %s --method trust-region -P max_iterations=1", path);
    assert_near(hypot(csv_number(r->out, 0, "x1") - 3, csv_number(r->out, 0, "x2") + 2), sqrt(13),
                1e-12);
}

static void levenberg_marquardt_may_turn_back(void **state)
{
    (void)state;
    need_backend("openmp");
    const char *folder = run_folder(
        0, "dennis-schnabel --backend openmp --method levenberg-marquardt --size 64 " QUICKLY);
    assert_int_equal(count_passes(folder_text(folder, "results.csv"), NULL), 1);
}

/* From the trackers of SciPy (17488, 14453), NonlinearSolve.jl (452, 284) and Optimistix (204). */
static void inputs_that_have_misled_solvers(void **state)
{
    const char *backend = *state;
    need_backend(backend);
    const char *solve = text_of("solvebench solve --backend %s", backend);
    const ran *r = shell("%s %s", solve, system_file("1", "x[1]^2 - 2 * x[1]"));
    if (r->status == 0)
        assert_near(fabs(csv_number(r->out, 0, "x1") - 1), 1, 1e-10);
    else
        assert_string_equal(csv_cell(r->out, 0, "status"), "stalled");

    r = shell("%s %s --inputs %s", solve, system_file("1", "100 * exp(-0.03 * x[1]) - 100"),
              scratch_file("starts.csv", "x1\n150\n75\n"));
    if (strcmp(backend, "minpack") == 0)
        assert_string_equal(csv_cell(r->out, 0, "status"), "stalled");
    else
        assert_near(csv_number(r->out, 0, "x1"), 0, 1e-10);
    assert_near(csv_number(r->out, 1, "x1"), 0, 1e-10);

    r = shell("%s %s", solve, system_file("0", "sin(x[1]) - 10"));
    assert_exit(r, 1);
    assert_string_not_equal(csv_cell(r->out, 0, "status"), "ok");
    assert_near(csv_number(r->out, 0, "residual"), 9.5, 0.5);

    r = shell("%s %s", solve, system_file("0, 0, 0", "x[1], x[2], x[3]"));
    assert_exit(r, 0);
    assert_near(csv_number(r->out, 0, "iterations"), 0, 0);

    r = shell("%s %s", solve, system_file("2, 2", "(x[1] - 1)^2, (x[2] - 2)^2"));
    assert_exit(r, 0);
    assert_near(csv_number(r->out, 0, "x1"), 1, 1e-5);
    assert_near(csv_number(r->out, 0, "x2"), 2, 1e-5);
}

/* A random sparse linear system with its rows shuffled. Half of its entries vary over the batch,
 * so that items need different pivots. Exact elimination solves it in one step. */
static const char *random_linear_system(GRand *random, int n, double density)
{
    g_autoptr(GString) rows = g_string_new(NULL);
    const int shift = g_rand_int_range(random, 0, n);
    for (int i = 0; i < n; i++) {
        g_string_append_printf(rows, "%d", g_rand_int_range(random, -5, 6));
        for (int k = 0; k < n; k++) {
            const bool dominant = k == (i + shift) % n;
            if (dominant || g_rand_double(random) < density)
                g_string_append_printf(rows, " + %d * %s * x[%d]",
                                       dominant ? 10 * n : g_rand_int_range(random, 1, 5),
                                       !dominant && g_rand_boolean(random) ? "p.a" : "1", k + 1);
        }
        g_string_append(rows, ",\n");
    }
    return scratch_file(
        "linear.lua",
        text_of("local start = {} for k = 1, %d do start[k] = 1 end\n"
                "return nonlinear { start = start, parameters = { a = choice { 0, 1e-13, -1, 2 } },"
                "residual = function(x, p) return { %s } end }",
                n, rows->str));
}

static void newton_solves_any_linear_system_in_a_step(void **state)
{
    (void)state;
    need_backend("openmp");
    g_autoptr(GRand) random = g_rand_new_with_seed(23);
    static const int sizes[] = {1, 2, 3, 4, 6, 9, 12, 40};
    for (size_t i = 0; i < SB_COUNT(sizes); i++) {
        const char *path = random_linear_system(random, sizes[i], i % 2 ? 0.8 : 0.25);
        const char *folder = run_folder(
            0, "%s --backend openmp --method newton --size 29 -P tolerance=1e-8 " QUICKLY, path);
        assert_int_equal(count_passes(folder_text(folder, "results.csv"), NULL), 1);
        assert_near(folder_metric(folder, "linear", "iterations_max"), 1, 0);
        assert_near(folder_metric(folder, "linear", "eliminated"), sizes[i] < 40, 0);
    }
}

/* The equations are out of order, and each depends on the unknown before. */
static void auto_sweeps_a_triangular_system(void **state)
{
    (void)state;
    need_backend("openmp");
    const char *path =
        system_file("9, 9, 9", "x[1] - x[3]^2, 2 * x[2] - 6, x[3] - exp(x[2] - 3) * x[2]");
    const char *out = shell("solvebench solve %s", path)->out;
    assert_string_equal(csv_cell(out, 0, "status"), "ok");
    assert_near(csv_number(out, 0, "x1"), 9, 1e-13);
    assert_near(csv_number(out, 0, "iterations"), 1, 1);
    out = shell("solvebench solve %s --method newton -P max_iterations=1", path)->out;
    assert_near(csv_number(out, 0, "x3"), -51 * exp(6), 1e-9);
}

static void a_structurally_singular_system_is_solved_if_it_can_be(void **state)
{
    (void)state;
    need_backend("openmp");
    assert_exit(shell("solvebench solve %s", system_file("3, 3", "x[1] - 1, x[1]^2 - 1")), 0);
    const ran *r =
        shell("solvebench solve %s --method newton", system_file("3, 3", "x[1] - 1, x[1] - 2"));
    assert_exit(r, 1);
    assert_string_equal(csv_cell(r->out, 0, "status"), "singular");
}

static void auto_passes_on_only_the_unsolved(void **state)
{
    const char *backend = *state;
    need_backend(backend);
    /* Where a is 0 the Jacobian is singular everywhere, which Levenberg-Marquardt does not mind. */
    const char *path = scratch_file(
        "mixed.lua",
        "return nonlinear { start = { 3, 3 }, parameters = { a = choice { 0, 1 } }, residual = "
        "function(x, p) return { x[1] + x[2] - 2, 2 * (x[1] + x[2] - 2) + p.a * (x[2] - 1) } end "
        "}");
    const char *folder = run_folder(0, "%s --backend %s --size 1031 " QUICKLY, path, backend);
    assert_int_equal(count_passes(folder_text(folder, "results.csv"), NULL), 1);
    assert_in_range((int)folder_metric(folder, "mixed", "stage_2_items"), 450, 580);
    assert_near(folder_metric(folder, "mixed", "stage_3_items"), 0, 0);
}

static void an_answer_does_not_depend_on_its_neighbours(void **state)
{
    (void)state;
    need_backend("openmp");
    g_autoptr(GString) rows = g_string_new("x1,x2\n");
    for (int i = 0; i < 210; i++)
        g_string_append_printf(rows, "%d,%d\n", i % 3 ? i % 21 - 9 : 1, i % 3 ? 7 - i % 20 : 0);
    const ran *alone = shell("solvebench solve boggs");
    const ran *mixed =
        shell("solvebench solve boggs --inputs %s", scratch_file("rows.csv", rows->str));
    for (size_t row = 0; row < 210; row += 3) {
        assert_string_equal(csv_cell(mixed->out, row, "x1"), csv_cell(alone->out, 0, "x1"));
        assert_string_equal(csv_cell(mixed->out, row, "iterations"),
                            csv_cell(alone->out, 0, "iterations"));
    }
}

static void minpack_gets_its_known_results(void **state)
{
    (void)state;
    need_backend("minpack");
    const char *results = folder_text(
        run_folder(0, "watson-sciml brown-almost-linear freudenstein-roth circle-and-line "
                      "--backend minpack --method hybrj,lmder --size 1 -P diag=ones " QUICKLY),
        "results.csv");
    assert_int_equal(csv_rows(results), 8);
    for (size_t row = 0; row < 8; row++) {
        const bool trapped = strcmp(csv_cell(results, row, "problem"), "freudenstein-roth") == 0;
        assert_string_equal(csv_cell(results, row, "status"), trapped ? "unsolved" : "pass");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(methods_take_their_own_steps),
        cmocka_unit_test(safeguards_hold_where_newton_diverges),
        cmocka_unit_test(levenberg_marquardt_may_turn_back),
        ON(inputs_that_have_misled_solvers, "openmp"),
        ON(inputs_that_have_misled_solvers, "minpack"),
        cmocka_unit_test(newton_solves_any_linear_system_in_a_step),
        cmocka_unit_test(auto_sweeps_a_triangular_system),
        cmocka_unit_test(a_structurally_singular_system_is_solved_if_it_can_be),
        ON(auto_passes_on_only_the_unsolved, "openmp"),
        ON(auto_passes_on_only_the_unsolved, "opencl"),
        cmocka_unit_test(an_answer_does_not_depend_on_its_neighbours),
        cmocka_unit_test(minpack_gets_its_known_results),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
