/* A job fits itself to the card that it finds: the size of its groups, and its private memory. */
#include "fixture.h"

#include "simulator/simulator.h"

/* The card holds 512 threads, so a quarter of its memory is 4 KiB for each. */
enum { UNITS = 2, THREADS = 256, MEMORY_MIB = 8, FILLING = 1000 };

static int private_values = 1;

static void write_source(sb_job *job)
{
    g_string_append_printf(job->source,
                           "#define PARAMETERS (i64 count, GLOBAL scalar *in, GLOBAL scalar *out)\n"
                           "#define EVERY const i64 i = work_item(); if (i >= count) return\n"
                           "KERNEL(wide, PARAMETERS) { EVERY; out[i] = in[i] + 1; }\n"
                           "KERNEL(narrow, PARAMETERS) { EVERY; out[i] *= 2; }\n"
                           "KERNEL(level, PARAMETERS) { EVERY; scalar own[%d];\n"
                           "    for (int k = 0; k < %d; k++) own[k] = out[i] + k;\n"
                           "    out[i] = own[(int)in[0]]; }\n",
                           private_values, private_values);
}

static void prepare(sb_job *job)
{
    sb_job_input(job, "in");
    sb_job_output(job, "out");
}

static void run(sb_job *job)
{
    static const char *const kernels[] = {"wide", "narrow", "level"};
    for (size_t i = 0; i < SB_COUNT(kernels); i++)
        SB_LAUNCH(job, kernels[i], job->spec->size, 0, sb_arg_i64((int64_t)job->spec->size),
                  sb_arg_buffer(sb_job_input(job, "in")), sb_arg_buffer(sb_job_output(job, "out")));
}

static sb_case *new_case(uint64_t size)
{
    sb_case *spec = case_new(SB_F64, size);
    set_element(case_input(spec, "in", SB_F64, 1), 0, size - 1, 20);
    case_output(spec, "out", SB_F64, 1);
    return spec;
}

/* `level` gains 1% in small groups, which noise could explain. */
static double each_has_its_own_best(const char *kernel, unsigned group)
{
    if (strcmp(kernel, "wide") == 0)
        return 256.0 / group;
    if (strcmp(kernel, "narrow") == 0)
        return group / 64.0;
    return group == 64 ? 0.99 : 1;
}

static double all_like_small_groups(G_GNUC_UNUSED const char *kernel, unsigned group)
{
    return group;
}

/* Returns the launches that set-up took. */
static uint64_t run_and_check(uint64_t size)
{
    const sb_case *spec = new_case(size);
    const uint64_t before = sim.launches;
    void *job = start_job(spec);
    const uint64_t trials = sim.launches - before;
    sample_job(job, spec);
    backend->release(job);
    assert_near(element(spec->outputs[0], 0, size - 1), 42, 0);
    return trials;
}

static void a_small_job_is_not_tuned(G_GNUC_UNUSED void **state)
{
    sim.launch_ms = all_like_small_groups;
    assert_int_equal(run_and_check(100), 0);
    assert_true(isnan(metric_of("group_wide")));
}

static void the_quickest_groups_are_chosen_and_remembered(G_GNUC_UNUSED void **state)
{
    sim.launch_ms = each_has_its_own_best;
    assert_true(run_and_check(FILLING) > 0);
    assert_true(metric_of("tuning_s") > 0);

    sim.launch_ms = all_like_small_groups;
    assert_int_equal(run_and_check(FILLING + 1), 0);
    assert_near(metric_of("group_wide"), 256, 0);
    assert_near(metric_of("group_narrow"), 64, 0);
    assert_near(metric_of("group_level"), 128, 0);
    assert_int_equal(sim.group, 128);

    assert_true(run_and_check(4 * (uint64_t)FILLING) > 0);
    assert_near(metric_of("group_wide"), 64, 0);
    assert_int_equal(sim.group, 64);
}

static void private_arrays_may_take_a_quarter_of_the_card(G_GNUC_UNUSED void **state)
{
    private_values = 400;
    run_and_check(100);

    private_values = 600;
    sb_error err;
    double seconds = 0;
    void *job = start_job(new_case(100));
    assert_int_equal(backend->run(job, &seconds, &err), SB_ERR_UNSUPPORTED);
    assert_contains(err.message, "private memory");
    assert_contains(err.message, "room for 4096");
    backend->release(job);
}

int main(void)
{
    g_setenv("SOLVEBENCH_CACHE", scratch_path("cache"), TRUE);
    g_setenv("SIMULATE_UNITS", text_of("%d", UNITS), TRUE);
    g_setenv("SIMULATE_THREADS", text_of("%d", THREADS), TRUE);
    g_setenv("SIMULATE_MEMORY_MIB", text_of("%d", MEMORY_MIB), TRUE);
    test_driver.source = write_source;
    test_driver.prepare = prepare;
    test_driver.run = run;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_small_job_is_not_tuned),
        cmocka_unit_test(the_quickest_groups_are_chosen_and_remembered),
        cmocka_unit_test(private_arrays_may_take_a_quarter_of_the_card),
    };
    return cmocka_run_group_tests(tests, open_device, close_device);
}
