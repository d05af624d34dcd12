/* The verifier of finite elements, against answers whose error is known. */
#include "support/support.h"

#include "base/random.h"
#include "families/fem/fem.h"
#include "families/fem/network.h"
#include "model/script.h"

extern const sb_family sb_fem_family;

typedef struct rig {
    sb_options *options;
    sb_script *script;
    sb_problem problem;
    sb_workload *workload;
    const sb_fem_system *system;
    sb_array arrays[5];
    const sb_array *outputs[5];
    sb_case spec;
} rig;

static void rig_clear(rig *r)
{
    for (uint32_t i = 0; i < r->spec.output_count; i++)
        g_free(r->arrays[i].data);
    sb_workload_free(r->workload);
    sb_fem_family.close(r->problem.state);
    sb_script_free(r->script);
    sb_options_free(r->options);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(rig, rig_clear)

static sb_verdict judge(rig *r, bool solved, double *solution_error)
{
    sb_error err;
    sb_verdict verdict = {.metrics = sb_metrics_new()};
    const sb_answer answer = {.spec = &r->spec, .followed_up = solved};
    assert_int_equal(sb_fem_family.verify(r->workload, &answer, &verdict, &err), SB_OK);
    if (solution_error)
        *solution_error = sb_metrics_get(verdict.metrics, "solution_error");
    assert_near(sb_metrics_get(verdict.metrics, "checked_items"), r->system->fem.cell_count, 0);
    g_array_unref(verdict.metrics);
    return verdict;
}

/* An unstructured mesh, with the reference's own K and F as the answer. */
static void open_rig(rig *r, const char *fields, sb_type precision, uint64_t size, uint64_t seed)
{
    sb_error err;
    const char *path = scratch_file("p.lua", text_of("return fem { %s }", fields));
    r->options = sb_options_new();
    sb_options_set(r->options, "mesh", "unstructured");
    assert_int_equal(sb_families_load(path, r->options, &r->script, &err), SB_OK);
    const sb_source source = {.path = path, .script = r->script, .options = r->options};
    assert_int_equal(sb_fem_family.open(&source, &r->problem, &err), SB_OK);
    const sb_request request = {precision, size, seed, .solving = true};
    r->workload = sb_workload_new(precision, size);
    assert_int_equal(sb_fem_family.build(&r->problem, &request, r->workload, &err), SB_OK);
    r->system = r->workload->state;
    r->spec = (sb_case){.output_count = r->workload->outputs->len, .outputs = r->outputs};
    for (uint32_t i = 0; i < r->spec.output_count; i++) {
        r->arrays[i] = *(sb_array *)r->workload->outputs->pdata[i];
        r->arrays[i].data = g_malloc0(sb_array_bytes(&r->arrays[i]));
        r->outputs[i] = &r->arrays[i];
    }
    assert_int_equal(judge(r, false, NULL).outcome, SB_WRONG);
    for (size_t i = 0; i < r->arrays[0].cols; i++)
        sb_array_set(&r->arrays[0], i, r->system->reference.stiffness[i]);
    for (size_t i = 0; i < r->arrays[1].cols; i++)
        sb_array_set(&r->arrays[1], i, r->system->reference.load[i]);
    assert_int_equal(judge(r, false, NULL).outcome, SB_PASS);
}

static void a_known_error_is_found_at_any_contrast_and_order(G_GNUC_UNUSED void **state)
{
    static const char *const meshes[] = {"'square'", "'square', order = 5", "'cube', order = 2"};
    for (uint64_t seed = 0; seed < 9; seed++) {
        g_auto(rig) r = {0};
        open_rig(&r,
                 text_of("mesh = %s, conductivity = function(x, y) return "
                         "where(lt(sin(17 * x) * sin(13 * y), 0.3), 1e-20, 1e%d) end",
                         meshes[seed % 3], 5 * (int)(seed / 3) - 20),
                 SB_F64, seed % 3 == 0 ? 8000 : 700, seed);
        const sb_fem *fem = &r.system->fem;
        const double *k = r.system->reference.stiffness;
        g_autofree double *x = g_new0(double, fem->node_count);
        g_autofree double *b = g_new0(double, fem->node_count);
        for (int32_t i = 0; i < fem->node_count; i++)
            x[i] = r.system->fixed[i] ? 0 : 1 + 1e-3 * sb_random_unit(seed, 0, (uint64_t)i);
        for (int32_t i = 0; i < fem->node_count; i++)
            for (int32_t at = fem->row_starts[i]; at < fem->row_starts[i + 1]; at++)
                b[i] += r.system->fixed[i] ? 0 : k[at] * (x[fem->columns[at]] - x[i]);
        sb_error err;
        g_autoptr(sb_network) network = sb_network_new(fem, k, r.system->fixed, &err);
        const double *found = sb_network_solve(network, b);
        assert_non_null(found);
        for (int32_t i = 0; i < fem->node_count; i++)
            assert_near(found[i], x[i], 0.05);
    }
}

/* The solution is 1 everywhere. The error is flat across a good conductor, where it costs nothing.
 */
static void an_error_that_leaves_no_residual_does_not_pass(G_GNUC_UNUSED void **state)
{
    g_auto(rig) r = {0};
    open_rig(&r,
             "mesh = 'square', source = 0, boundary = 1, conductivity = function(x, y) return "
             "where(lt(max(abs(x - 0.5), abs(y - 0.5)), 0.2), 1e14, 1) end",
             SB_F64, 2000, 1);
    const sb_array *solution = sb_case_output(&r.spec, "solution");
    for (int k = 0; k < 3; k++) {
        const double off = (const double[]){0, 1e-3, 0.5}[k];
        for (size_t i = 0; i < solution->cols; i++) {
            const double *x = r.system->points + 3 * i;
            sb_array_set(solution, i, 1 + off * (fmax(fabs(x[0] - 0.5), fabs(x[1] - 0.5)) < 0.3));
        }
        double error = 0;
        assert_int_equal(judge(&r, true, &error).outcome == SB_PASS, k == 0);
        assert_near(error, off, 0.05 * off);
    }
}

static void any_one_wrong_entry_is_caught(G_GNUC_UNUSED void **state)
{
    g_auto(rig) r = {0};
    open_rig(&r, "mesh = 'square', order = 2", SB_F32, 400, 1);
    for (uint64_t trial = 0; trial < 100; trial++) {
        const sb_array *array = &r.arrays[trial % 2];
        const size_t at = sb_random_bits(2, 0, trial) % array->cols;
        const double right = sb_array_get(array, at);
        sb_array_set(array, at, right + 1e-3);
        assert_int_equal(judge(&r, false, NULL).outcome, SB_WRONG);
        sb_array_set(array, at, right);
    }
}

static void varied_inputs_need_another_answer_until_they_are_restored(G_GNUC_UNUSED void **state)
{
    g_auto(rig) r = {0};
    open_rig(&r, "mesh = 'cube'", SB_F32, 400, 1);
    sb_error err;
    for (unsigned round = 3; round-- > 0;) {
        assert_int_equal(sb_fem_family.vary(r.workload, round, &err), SB_OK);
        assert_int_equal(judge(&r, false, NULL).outcome, round == 0 ? SB_PASS : SB_WRONG);
    }
}

/* An overlap would add to the measure, and a crack to the boundary. */
static void unstructured_meshes_fill_the_box_with_uneven_valence(G_GNUC_UNUSED void **state)
{
    for (uint64_t seed = 0; seed < 6; seed++) {
        g_auto(rig) r = {0};
        const int d = seed % 2 ? 3 : 2;
        open_rig(&r, d == 2 ? "mesh = 'square'" : "mesh = 'cube'", SB_F64, 3000, seed);
        assert_near(r.system->reference.measure, 1, 1e-13);
        int32_t fewest = INT32_MAX, most = 0;
        for (int32_t v = 0; v < r.system->fem.vertex_count; v++) {
            bool outside = false;
            for (int k = 0; k < d; k++)
                outside = outside || fabs(r.system->points[3 * v + k] - 0.5) == 0.5;
            assert_int_equal(r.system->fixed[v], outside);
            const int32_t valence = r.system->fem.row_starts[v + 1] - r.system->fem.row_starts[v];
            fewest = outside ? fewest : MIN(fewest, valence);
            most = MAX(most, valence);
        }
        assert_true(most >= fewest + 4);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_known_error_is_found_at_any_contrast_and_order),
        cmocka_unit_test(an_error_that_leaves_no_residual_does_not_pass),
        cmocka_unit_test(any_one_wrong_entry_is_caught),
        cmocka_unit_test(varied_inputs_need_another_answer_until_they_are_restored),
        cmocka_unit_test(unstructured_meshes_fill_the_box_with_uneven_valence),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
