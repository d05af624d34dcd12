/* The Krawczyk test, and the independent derivatives that the verifier relies on. */
#include "families/family.h"
#include "families/interval/jets.h"
#include "families/interval/krawczyk.h"
#include "model/script.h"
#include "support/support.h"

static sb_graph *trace(const char *path, const char *settings, const char *field, uint32_t n,
                       uint32_t results)
{
    g_autoptr(sb_options) options = sb_options_new();
    g_auto(GStrv) words = g_strsplit_set(settings, "= ", -1);
    for (char **word = words; *word; word += 2)
        sb_options_set(options, word[0], word[1]);
    g_autoptr(sb_script) script = NULL;
    sb_graph *graph = NULL;
    sb_error err;
    const sb_signature signature = {.arguments = {{"x", n}}, .results = results};
    if (sb_families_load(path, options, &script, &err) != SB_OK ||
        sb_script_trace(script, field, &signature, &graph, &err) != SB_OK)
        fail_msg("%s", err.message);
    return graph;
}

static double prove(const char *residual, uint32_t n, double x, double y)
{
    const char *lua =
        text_of("return nonlinear { residual = function(x) return { %s } end }", residual);
    g_autoptr(sb_graph) graph = trace(scratch_file("p.lua", lua), "", "residual", n, n);
    g_autoptr(sb_prover) prover = NULL;
    sb_error err;
    assert_int_equal(sb_prover_new(graph, &prover, &err), SB_OK);
    return sb_prove_root(prover, (double[]){x, y});
}

static void simple_roots_are_proved_with_a_sharp_radius(G_GNUC_UNUSED void **state)
{
    const double guesses[] = {0.70710678, 0.7, G_SQRT2 / 2};
    for (size_t i = 0; i < SB_COUNT(guesses); i++) {
        const double radius = prove("x[1]^2 + x[2]^2 - 1, x[1] - x[2]", 2, guesses[i], guesses[i]);
        const double distance = (double)fabsl(guesses[i] - sqrtl(0.5L));
        assert_true(radius >= distance && radius < 1.1 * distance + 3e-16);
    }
    assert_true(prove("x[1], x[2]^3 + x[2]", 2, 0, 0) < 1e-300);
    assert_true(prove("x[1] - pi", 1, G_PI, 0) >= 1.2246e-16);
    assert_true(prove("where(gt(x[1], 0), log(x[1]), x[1] + 2)", 1, -2, 0) < 1e-15);
}

static void nothing_else_is_proved(G_GNUC_UNUSED void **state)
{
    assert_true(isnan(prove("x[1]^2", 1, 1e-9, 0)));
    assert_true(isnan(prove("x[1]^2", 1, 0, 0)));
    assert_true(isnan(prove("x[1]^2 + 2^-80", 1, 1e-9, 0)));
    assert_true(isnan(prove("x[1] + 0 * log(x[1])", 1, 1e-20, 0)));
    assert_true(isnan(prove("x[1] + where(gt(x[1], 0), 1e-30, -1e-30)", 1, 1e-20, 0)));
    assert_true(isnan(prove("x[1] + x[2], 2 * x[1] + 2 * x[2]", 2, 1, -1)));
    assert_true(isnan(prove("x[1] - 1", 1, NAN, 0)));
}

/* The values were computed apart from this project, at x_i = i / 2n. */
static void problems_have_their_known_derivatives(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *name, *options;
        uint32_t n, other; /* The second derivative is by inputs 0 and `other`. */
        double value, first, second;
    } cases[] = {
        {"rosenbrock", "n=4", 4, 0, 29.892578125, -13.46875, -79.25},
        {"griewank", "n=4", 4, 0, 0.075840654254016473, 0.11620259401821264, 0.92477653324598353},
        {"rastrigin", "n=4", 4, 0, 50.46875, 44.678829381583662, 281.15456798555518},
        {"ackley", "n=4", 4, 0, 3.2629641471180194, 1.2060151645267029, 7.1050630072373416},
        {"styblinski-tang", "n=4", 4, 0, -0.581787109375, 0.50390625, -15.90625},
        {"generated", "seed=1 variables=4 operations=100 templates=5", 4, 1, 6.5978139455267654,
         1.4688248953228939, 0.057041234072304624},
        {"generated", "seed=1 variables=4 operations=100", 4, 1, 4.3349043658634293,
         1.5459015138821168, -0.010691552752258905},
        {"generated", "", 16, 1, 23.310276555960194, 1.402788264215468, -0.035674487261758286},
    };
    for (size_t c = 0; c < SB_COUNT(cases); c++) {
        g_autoptr(sb_graph) graph =
            trace(source_path(text_of("problems/interval/%s.lua", cases[c].name)), cases[c].options,
                  "value", cases[c].n, SB_SCALAR);
        g_autoptr(sb_jets) jets = sb_jets_new(graph);
        double x[16];
        for (uint32_t i = 0; i < cases[c].n; i++)
            x[i] = (i + 1.0) / (2 * cases[c].n);
        const sb_set *value = sb_jets_move(jets, x), *derivatives[3];
        sb_jets_derive(jets, 0, cases[c].other, derivatives);
        assert_near(mpfi_get_d(value->range) / cases[c].value, 1, 3e-16);
        assert_near(mpfi_get_d(derivatives[0]->range) / cases[c].first, 1, 3e-16);
        assert_near(mpfi_get_d(derivatives[2]->range) / cases[c].second, 1, 3e-16);
    }
    mpfr_free_cache();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(simple_roots_are_proved_with_a_sharp_radius),
        cmocka_unit_test(nothing_else_is_proved),
        cmocka_unit_test(problems_have_their_known_derivatives),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
