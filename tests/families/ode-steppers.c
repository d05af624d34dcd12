/* The steppers' tables meet their order conditions, and the kernels reach those orders. */
#include "support/support.h"

#include "../../plugins/solvers/ode/steppers.c" /* NOLINT(bugprone-suspicious-include) */

enum { S = SB_ODE_MOST_STAGES, HIGHEST_ORDER = 10, TREES = 1205 };

/* A method in Butcher's form. A Rosenbrock method adds `gamma` to `alpha` at a vertex with one
 * child (Hairer and Wanner, Solving Ordinary Differential Equations II, IV.7). */
typedef struct tableau {
    double alpha[S][S], gamma[S][S];
    double b[2][S]; /* Of the result, and of the embedded solution. */
} tableau;

static tableau tableau_of(const sb_ode_stepper *stepper)
{
    const unsigned n = stepper->stages, last = n - 1;
    tableau t = {0};
    if (stepper->gamma == 0) {
        memcpy(t.alpha, stepper->a, sizeof t.alpha);
        for (unsigned j = 0; j < n; j++) {
            t.b[0][j] = stepper->a[last][j];
            t.b[1][j] = stepper->a[last][j] - stepper->error[j];
        }
        return t;
    }
    /* The matrix gamma is the inverse of I / gamma - c. */
    for (unsigned i = 0; i < n; i++) {
        t.gamma[i][i] = stepper->gamma;
        for (unsigned k = 0; k < i; k++) {
            for (unsigned j = 0; j <= k; j++) {
                t.gamma[i][j] += stepper->gamma * stepper->c[i][k] * t.gamma[k][j];
                t.alpha[i][j] += stepper->a[i][k] * t.gamma[k][j];
            }
        }
    }
    for (unsigned j = 0; j < n; j++) {
        t.b[0][j] = t.alpha[last][j] + t.gamma[last][j];
        t.b[1][j] = t.alpha[last][j];
    }
    return t;
}

typedef struct tree {
    unsigned order;
    size_t last_child;
    double density;
    double product[S]; /* Over its children, by alpha alone. */
    double weights[S];
} tree;

static double dot(const double *a, const double *b)
{
    double sum = 0;
    for (size_t i = 0; i < S; i++)
        sum += a[i] * b[i];
    return sum;
}

/* Each rooted tree is a smaller one with one more child, no earlier in the list than its others. */
static size_t grow_trees(const tableau *t, tree *trees)
{
    size_t count = 1;
    trees[0] = (tree){.order = 1, .density = 1};
    for (size_t i = 0; i < S; i++)
        trees[0].product[i] = trees[0].weights[i] = 1;
    for (unsigned order = 2; order <= HIGHEST_ORDER; order++) {
        const size_t smaller = count;
        for (const tree *stem = trees; stem < trees + smaller; stem++) {
            for (size_t child = stem->last_child; child < smaller; child++) {
                if (stem->order + trees[child].order != order)
                    continue;
                tree *made = &trees[count++];
                *made = (tree){order,
                               child,
                               stem->density / stem->order * trees[child].density * order,
                               {0},
                               {0}};
                for (size_t i = 0; i < S; i++) {
                    made->product[i] = stem->product[i] * dot(t->alpha[i], trees[child].weights);
                    made->weights[i] = made->product[i] +
                                       (stem == trees ? dot(t->gamma[i], trees[child].weights) : 0);
                }
            }
        }
    }
    return count;
}

static unsigned order_of(const double *b, const tree *trees)
{
    for (const tree *each = trees; each < trees + TREES; each++)
        if (fabs(dot(b, each->weights) - 1 / each->density) > 1e-13)
            return each->order - 1;
    return HIGHEST_ORDER;
}

static void the_tables_meet_their_order_conditions(G_GNUC_UNUSED void **state)
{
    g_autofree tree *trees = g_new(tree, TREES);
    for (const sb_ode_stepper *s = sb_ode_steppers; s < sb_ode_steppers + SB_ODE_STEPPERS; s++) {
        const tableau t = tableau_of(s);
        assert_int_equal(grow_trees(&t, trees), TREES);
        assert_int_equal(order_of(t.b[0], trees), s->order);
        assert_int_equal(order_of(t.b[1], trees), s->order - 1);
        for (unsigned i = 0; i < s->stages; i++) {
            assert_near(s->times[i], dot(t.alpha[i], trees[0].weights), 1e-13);
            assert_near(s->by_time[i], dot(t.gamma[i], trees[0].weights), 1e-13);
        }
    }
}

/* The slope depends on the time too, so wrong stage times or a wrong df/dt would give order 1. */
static void the_kernels_reach_those_orders(G_GNUC_UNUSED void **state)
{
    need_backend("openmp");
    const char *model =
        scratch_file("wave.lua", "return ode { start = { 1 }, observe = { 1, 2, 3, 4, 5, 6, 7, 8 "
                                 "}, rtol = 1e-3, atol = 1e-3,\n"
                                 "rhs = function(t, y) return { y[1]^2 * cos(t) / 2 } end }");
    for (const sb_ode_stepper *s = sb_ode_steppers; s < sb_ode_steppers + SB_ODE_STEPPERS; s++) {
        double errors[2] = {0};
        for (int k = 0; k < 2; k++) {
            const double step = (s->order > 5 ? 0.25 : 1.0 / 24) / (1 + k);
            const ran *result = shell("solvebench solve %s -P stepper=%s -P fixed_step=%.17g",
                                      model, s->name, step);
            assert_exit(result, 0);
            for (size_t row = 0; row < 8; row++)
                errors[k] = hypot(errors[k], csv_number(result->out, row, "y1") -
                                                 2 / (2 - sin((double)row + 1)));
        }
        /* A pair is tuned to a small leading error, so the next term still shows. */
        const double observed = log2(errors[0] / errors[1]);
        if (!(observed > s->order - 0.3 && observed < s->order + 1))
            fail_msg("%s has the order %.2f", s->name, observed);
    }
}

static void the_default_follows_the_tolerance_and_the_model(G_GNUC_UNUSED void **state)
{
    need_backend("openmp");
    const char *folder = run_folder(0, "vdp robertson --backend openmp --size 8 -P rtol=1e-4,1e-10 "
                                       "-P atol=follow --samples 1 --no-roofline");
    const char *results = folder_text(folder, "results.csv");
    assert_int_equal(csv_rows(results), 4);
    for (size_t row = 0; row < 4; row++) {
        const char *name = csv_cell(results, row, "case");
        const bool stiff = strstr(name, "robertson"), tight = strstr(name, "1e-10");
        const double each = stiff   ? 8
                            : tight ? 16
                                    : 6,
                     attempts = folder_metric(folder, name, "attempts");
        assert_string_equal(csv_cell(results, row, "status"), "pass");
        assert_near(folder_metric(folder, name, "order"), tight && !stiff ? 9 : 5, 0);
        assert_near(folder_metric(folder, name, "evaluations"), each * attempts + (stiff ? 0 : 8),
                    0);
    }
    assert_contains(shell("solvebench solve robertson -P stepper=vern9")->err, "stiff");
    assert_contains(shell("solvebench solve vdp -P stepper=rk4")->err, "tsit5");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tables_meet_their_order_conditions),
        cmocka_unit_test(the_kernels_reach_those_orders),
        cmocka_unit_test(the_default_follows_the_tolerance_and_the_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
