/* The screen that lets the verifier cover a whole batch of boxes. */
#include "families/case-rig.h"

#include "base/random.h"
#include "families/interval/enclosure.h"
#include "families/interval/estimate.h"
#include "families/interval/screen.h"

#define METHOD "reverse-hessian"

static void build(rig *r, const char *file, const char *options, sb_request request)
{
    request.method = METHOD;
    rig_build_from(r, &sb_interval_family, file, options, request);
}

static void solve(rig *r)
{
    static rig_backend openmp;
    if (openmp.table == NULL)
        openmp = rig_open("plugins/openmp/openmp.so", "form", "tape");
    rig_expect(r, &openmp, METHOD, SB_PASS, SB_PASS);
}

static void assert_close(const rig *r, long double estimate, double exact, double gap)
{
    if (isnan(exact) ? !isnan(estimate)
                     : (double)estimate != exact && !(fabsl(estimate - exact) <= gap))
        fail_msg("%s: %.20Lg estimates %.17g", r->name, estimate, exact);
}

static void compare_with_256_bits(const rig *r, sb_type allowance, bool edges)
{
    const sb_graph *graph = r->spec.graphs[0];
    const sb_array *lo = sb_case_input(&r->spec, "box_lo"), *hi = sb_case_input(&r->spec, "box_hi");
    g_autoptr(sb_estimate) estimate = sb_estimate_new(graph, allowance);
    g_autoptr(sb_enclosure) enclosure = sb_enclosure_new(graph, 256);
    sb_enclosure_allow(enclosure, allowance);
    g_autofree double *from = g_new(double, lo->rows), *to = g_new(double, lo->rows);
    for (uint64_t item = 0; item < r->spec.size; item++) {
        sb_item_get(lo, item, from);
        sb_item_get(hi, item, to);
        sb_enclosure_run(enclosure, from, to);
        sb_estimate_run(estimate, lo, hi, &item, 1);
        for (uint32_t row = 0; row < graph->output_count; row++) {
            const sb_set *exact = sb_enclosure_output(enclosure, row);
            const sb_span span = sb_estimate_output(estimate, row, 0);
            double ends[2];
            sb_set_read(exact, SB_F64, &ends[0], &ends[1]);
            assert_close(r, span.lo, ends[0], 1e-15 * (1 + fabs(ends[0])));
            assert_close(r, span.hi, ends[1], 1e-15 * (1 + fabs(ends[1])));
            /* A product that underflows touches 0, and may then look rough. */
            assert_true(span.smooth == exact->smooth || (edges && exact->smooth));
        }
    }
}

static void estimates_agree_with_256_bits(G_GNUC_UNUSED void **state)
{
    for (int edges = 0; edges < 2; edges++) {
        g_auto(rig) r;
        rig_build_from(&r, &sb_interval_family, "problems/interval/extra/every-operation.lua", "",
                       (sb_request){SB_F64, 150, 1, .method = "forward-gradient",
                                    .twist = edges ? "edges" : NULL});
        compare_with_256_bits(&r, 0, edges);
        compare_with_256_bits(&r, SB_F32, edges);
    }
}

static size_t count_doubts(const rig *r)
{
    g_autofree bool *outside = g_new0(bool, r->spec.size);
    sb_screen_bounds(r->workload->state, &(sb_answer){.spec = &r->spec}, outside);
    size_t count = 0;
    for (size_t item = 0; item < r->spec.size; item++)
        count += outside[item];
    return count;
}

/* Each doubt costs a check at 256 bits. */
static void a_sound_answer_raises_hardly_a_doubt(G_GNUC_UNUSED void **state)
{
    for (int seed = 3; seed < 9; seed++) {
        g_auto(rig) r;
        build(&r, "tests/data/random-objective.lua", text_of("seed=%d", seed),
              (sb_request){.precision = seed % 2 ? SB_F32 : SB_F64, .size = 200});
        solve(&r);
        assert_in_range(count_doubts(&r), 0, 2);
    }
}

typedef enum fault { HALVED, HUGE_BOUNDS, COLLAPSED, FAULTS } fault;

static void spoil(const rig *r, uint64_t item, fault kind)
{
    double *lo = rig_output(r, "lo")->data, *hi = rig_output(r, "hi")->data;
    for (size_t at = item; at < rig_output(r, "lo")->rows * r->spec.size; at += r->spec.size) {
        const double cut = (hi[at] - lo[at]) * (kind == HALVED ? 0.25 : 0.5);
        lo[at] = kind == HUGE_BOUNDS ? -1e30 : lo[at] + cut;
        hi[at] = kind == HUGE_BOUNDS ? 1e30 : kind == HALVED ? hi[at] - cut : lo[at];
    }
}

/* Spoils the boxes, expects the verdict to name one of them, and mends them. */
static void assert_caught(rig *r, uint64_t first, uint64_t step, fault kind)
{
    const sb_array *lo = rig_output(r, "lo"), *hi = rig_output(r, "hi");
    g_autofree void *sound_lo = g_memdup2(lo->data, sb_array_bytes(lo));
    g_autofree void *sound_hi = g_memdup2(hi->data, sb_array_bytes(hi));
    for (uint64_t item = first; item < r->spec.size; item += step)
        spoil(r, item, kind);
    r->secret++;
    assert_int_equal(rig_judge(r), SB_WRONG);
    assert_contains(r->verdict.message, kind == HUGE_BOUNDS ? "too wide" : "containment miss");
    assert_int_equal((g_ascii_strtoull(r->verdict.message + 4, NULL, 10) - 1) % step, first);
    memcpy(lo->data, sound_lo, sb_array_bytes(lo));
    memcpy(hi->data, sound_hi, sb_array_bytes(hi));
}

static void a_small_batch_of_generated_is_checked_whole(G_GNUC_UNUSED void **state)
{
    g_auto(rig) r;
    build(&r, "problems/interval/generated.lua", "", (sb_request){.precision = SB_F64, .size = 48});
    solve(&r);
    assert_near(rig_value(&r, "checked_items"), 48, 0);
    assert_caught(&r, 1, 16, HALVED);
    assert_caught(&r, 1, 16, HUGE_BOUNDS);
    assert_caught(&r, 47, 48, HALVED);
    assert_caught(&r, 0, 48, COLLAPSED); /* A point box: all that it loses is its rounding. */
}

static void one_wrong_box_in_a_thousand_is_caught(G_GNUC_UNUSED void **state)
{
    g_auto(rig) r;
    build(&r, "problems/interval/generated.lua",
          "variables=5 operations=220 templates=4 boxes=thin",
          (sb_request){.precision = SB_F64, .size = 16384});
    solve(&r);
    assert_in_range(rig_value(&r, "checked_items"), 8192, 12000);
    for (fault kind = 0; kind < FAULTS; kind++)
        assert_caught(&r, sb_random_bits(1, 0, kind) % 1000, 1000, kind);
}

static void varied_boxes_need_a_new_answer(G_GNUC_UNUSED void **state)
{
    static const char *const options[] = {"n=2", "n=2 arithmetic=point"};
    for (size_t i = 0; i < SB_COUNT(options); i++) {
        g_auto(rig) r;
        build(&r, "problems/interval/rosenbrock.lua", options[i],
              (sb_request){.precision = SB_F64, .size = 1});
        solve(&r);
        rig_vary(&r, 1);
        assert_int_equal(rig_judge(&r), SB_WRONG);
        rig_vary(&r, 0);
        assert_int_equal(rig_judge(&r), SB_PASS);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(estimates_agree_with_256_bits),
        cmocka_unit_test(a_sound_answer_raises_hardly_a_doubt),
        cmocka_unit_test(a_small_batch_of_generated_is_checked_whole),
        cmocka_unit_test(one_wrong_box_in_a_thousand_is_caught),
        cmocka_unit_test(varied_boxes_need_a_new_answer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
