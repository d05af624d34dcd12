/* The prelude's words against the C library, on the backend that this is linked with. */
#include "fixture.h"

#include <fenv.h>
#include <float.h>

enum { FUNCTIONS = 10, PLAIN_ROWS = 28, ROWS = 36, COUNT = 1003, GROUP = 32 };

static const double specials[] = {0, -0.0, 1, -1, 2.5, -3, 1e-30, 1e30, INFINITY, -INFINITY, NAN};

static bool on_gpu(void)
{
    return sb_this_platform.kind == SB_KIND_GPU;
}

static bool strict = true;

static void write_source(sb_job *job)
{
    job->strict = strict;
    g_string_append(job->source, file_text(source_path("tests/plugins/vocabulary.h")));
}

static void prepare(sb_job *job)
{
    for (uint32_t i = 0; i < job->spec->input_count; i++)
        sb_job_input(job, job->spec->inputs[i]->name);
    for (uint32_t i = 0; i < job->spec->output_count; i++)
        sb_job_output(job, job->spec->outputs[i]->name);
}

static void run(sb_job *job)
{
    const uint64_t work_items = sb_job_work_items(job, COUNT);
    const sb_arg in = sb_arg_buffer(sb_job_input(job, "in"));
    sb_buffer *counters = sb_job_output(job, "counters");
    sb_buffer *total = sb_job_output(job, "total");
    sb_job_fill(job, counters, 0, 12, 0);
    sb_job_fill(job, total, 0, 8, 0);
    SB_LAUNCH(job, "operations", work_items, 0, sb_arg_i64(COUNT), in,
              sb_arg_buffer(sb_job_output(job, "out")));
    SB_LAUNCH(job, "memory", work_items, 0, sb_arg_i32(COUNT), sb_arg_scalar(job, 0.5),
              sb_arg_buffer(sb_job_input(job, "order")), in,
              sb_arg_buffer(sb_job_output(job, "moved")),
              sb_arg_buffer(sb_job_output(job, "numbers")), sb_arg_buffer(counters),
              sb_arg_buffer(total));
    if (on_gpu())
        SB_LAUNCH(job, "groups", 3 * GROUP, GROUP, sb_arg_buffer(sb_job_output(job, "grouped")));
}

static double narrow(sb_type precision, double x)
{
    return precision == SB_F32 ? (float)x : x;
}

static void check_same(double got, double want, int row, double x, double y)
{
    if (isnan(want) ? !isnan(got) : got != want)
        fail_msg("row %d of (%a, %a) is %a, not %a", row, x, y, got, want);
}

/* glibc states 4 ulp for libmvec. OpenCL allows up to 6, and 16 for pow. */
static void check_functions(const sb_array *out, uint64_t item, long double x, long double y)
{
    const long double exact[FUNCTIONS] = {expl(x), expm1l(x), logl(x),  sinl(x),    cosl(x),
                                          tanl(x), atanl(x),  tanhl(x), powl(x, y), atan2l(x, y)};
    for (int row = 0; row < FUNCTIONS; row++) {
        const double got = element(out, row, item);
        const double want = narrow(out->type, (double)exact[row]);
        const int digits = out->type == SB_F64 ? DBL_MANT_DIG : FLT_MANT_DIG;
        const int least = out->type == SB_F64 ? DBL_MIN_EXP : FLT_MIN_EXP;
        const double ulps = !on_gpu() ? 4 : row == 8 ? 16 : 6;
        if (!isfinite(want) ||
            !(fabsl(got - exact[row]) <= ldexpl(ulps, MAX(ilogb(want), least - 1) + 1 - digits)))
            check_same(got, want, row, (double)x, (double)y);
    }
}

/* One operation in f64, rounded again, is the correctly rounded f32 result. */
static void check_exact(const sb_array *out, uint64_t item, double x, double y)
{
    const sb_type type = out->type;
    const double product = narrow(type, x * y);
    const double want[PLAIN_ROWS - FUNCTIONS] = {sqrt(x),
                                                 x / y,
                                                 fabs(x),
                                                 floor(x),
                                                 x < y ? x : y,
                                                 x > y ? x : y,
                                                 fmin(x, y),
                                                 fmax(x, y),
                                                 copysign(x, y),
                                                 x == 0 ? 0 : product,
                                                 fma(x, y, -product),
                                                 product - y,
                                                 (x + x) * narrow(type, 0.1),
                                                 (x < y),
                                                 (x <= y),
                                                 (x == y),
                                                 (x != y),
                                                 isfinite(x) ? x > y : isnan(x) != 0};
    for (int row = FUNCTIONS; row < PLAIN_ROWS; row++)
        check_same(element(out, row, item), narrow(type, want[row - FUNCTIONS]), row, x, y);
}

static void check_directed(const sb_array *out, uint64_t item, double x, double y)
{
    for (int row = PLAIN_ROWS; row < ROWS; row++) {
        const int op = (row - PLAIN_ROWS) / 2;
        volatile double a = x;
        volatile double b = y;
        fesetround(row % 2 ? FE_UPWARD : FE_DOWNWARD);
        volatile double want = narrow(out->type, op == 0   ? a + b
                                                 : op == 1 ? a * b
                                                 : op == 2 ? a / b
                                                           : sqrt(a));
        fesetround(FE_TONEAREST);
        check_same(element(out, row, item), want, row, x, y);
    }
}

static void check_memory(const sb_case *spec, double lanes)
{
    const sb_array *order = sb_case_input(spec, "order");
    const sb_array *moved = sb_case_output(spec, "moved");
    const sb_array *numbers = sb_case_output(spec, "numbers");
    bool taken[COUNT / 2] = {false};
    for (uint64_t i = 0; i < COUNT; i++) {
        const uint64_t at = (uint64_t)element(order, 0, i);
        const bool low = at < COUNT / 2;
        const double gathered = low ? element(sb_case_input(spec, "in"), 0, at) : 0;
        check_same(element(moved, 0, i), narrow(spec->precision, gathered + 0.5), 0, 0, 0);
        check_same(element(moved, 1, at), low ? (double)i : NAN, 1, 0, 0);
        check_same(element(moved, 2, i), low ? 1 : NAN, 2, 0, 0);
        assert_near(element(numbers, 0, i), element(order, 0, at) + low, 0);
        assert_near(element(numbers, 1, at), (double)i, 0);
        assert_near(element(numbers, 3, i), 3 * low, 0);
        const int ticket = (int)element(numbers, 2, i);
        assert_true(low ? ticket >= 0 && ticket < COUNT / 2 && !taken[ticket] : ticket == -1);
        if (low)
            taken[ticket] = true;
    }
    assert_near(element(sb_case_output(spec, "counters"), 0, 1), COUNT, 0);
    assert_near(element(sb_case_output(spec, "counters"), 0, 2), floor(COUNT / lanes), 0);
    assert_near(element(sb_case_output(spec, "total"), 0, 0), COUNT * (COUNT - 1) / 2.0, 0);
    for (int i = 0; on_gpu() && i < 3 * GROUP; i++) {
        const int group = i / GROUP;
        assert_near(element(sb_case_output(spec, "grouped"), 0, i),
                    (i ^ (GROUP - 1)) + GROUP * (3 - group), 0);
    }
}

static void check_vocabulary(sb_type precision, const char *lanes)
{
    sb_case *spec = case_new(precision, COUNT);
    const sb_array *in = case_input(spec, "in", precision, 2);
    const sb_array *order = case_input(spec, "order", SB_I32, 1);
    const sb_array *out = case_output(spec, "out", precision, ROWS);
    case_output(spec, "moved", precision, 3);
    case_output(spec, "numbers", SB_I32, 4);
    case_output(spec, "counters", SB_I32, 1);
    case_output(spec, "total", precision, 1);
    case_output(spec, "grouped", precision, 1);
    if (lanes)
        case_option(spec, "lanes", lanes);

    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    const size_t n = SB_COUNT(specials);
    for (uint64_t i = 0; i < COUNT; i++) {
        const double reach = strict || i % 2 ? 1 : 64;
        set_element(in, 0, i,
                    i < n * n ? specials[i / n] : reach * g_rand_double_range(random, -12, 20));
        set_element(in, 1, i, i < n * n ? specials[i % n] : g_rand_double_range(random, -6, 6));
        set_element(order, 0, i, (double)(i * 389 % COUNT));
    }
    run_case(spec);

    const bool directed = !isnan(element(out, PLAIN_ROWS, 0));
    for (uint64_t i = 0; i < COUNT; i++) {
        check_functions(out, i, element(in, 0, i), element(in, 1, i));
        if (strict)
            check_exact(out, i, element(in, 0, i), element(in, 1, i));
        if (directed)
            check_directed(out, i, element(in, 0, i), element(in, 1, i));
    }
    check_memory(spec, on_gpu() ? 1 : metric_of("lanes"));
}

static void every_word_is_right_at_the_default_width(G_GNUC_UNUSED void **state)
{
    need_device();
    check_vocabulary(SB_F64, NULL);
    check_vocabulary(SB_F32, NULL);
}

/* exp is then the prelude's own on AVX-512. The arguments reach past overflow and underflow. */
static void functions_are_right_in_a_program_that_is_not_strict(G_GNUC_UNUSED void **state)
{
    need_device();
    strict = false;
    check_vocabulary(SB_F64, NULL);
    strict = true;
}

static void every_word_is_right_at_other_widths(G_GNUC_UNUSED void **state)
{
    need_device();
    static const char *const widths[] = {"1", "2", "4", "16"};
    for (size_t i = 0; i < SB_COUNT(widths); i++) {
        check_vocabulary(SB_F64, widths[i]);
        assert_near(metric_of("lanes"), g_ascii_strtod(widths[i], NULL), 0);
    }
    check_vocabulary(SB_F32, "1");
    check_vocabulary(SB_F32, "8");
}

static void every_word_is_right_under_clang(G_GNUC_UNUSED void **state)
{
    need_device();
    if (shell("command -v clang")->status != 0) {
        print_message("skipped: clang is not installed\n");
        skip();
    }
    g_setenv("SOLVEBENCH_CC", "clang", TRUE);
    check_vocabulary(SB_F64, NULL);
    g_unsetenv("SOLVEBENCH_CC");
}

int main(void)
{
    test_driver.source = write_source;
    test_driver.prepare = prepare;
    test_driver.run = run;
    const struct CMUnitTest everywhere[] = {
        cmocka_unit_test(every_word_is_right_at_the_default_width),
    };
    const struct CMUnitTest on_the_cpu[] = {
        cmocka_unit_test(every_word_is_right_at_the_default_width),
        cmocka_unit_test(every_word_is_right_at_other_widths),
        cmocka_unit_test(functions_are_right_in_a_program_that_is_not_strict),
        cmocka_unit_test(every_word_is_right_under_clang),
    };
    return on_gpu() ? cmocka_run_group_tests(everywhere, open_device, close_device)
                    : cmocka_run_group_tests(on_the_cpu, open_device, close_device);
}
