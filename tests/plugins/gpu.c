/* The cuda or hip backend: the real compiler, and the host code on the simulator. */
#include "fixture.h"

#include "device/gpu/gpu.h"
#include "simulator/simulator.h"

enum { COUNT = 1000, MEMORY_MIB = 16 };

static size_t scratch_bytes;
static int64_t launched = COUNT;

static void write_source(sb_job *job)
{
    static const sb_node nodes[] = {{.op = SB_OP_INPUT}, {.op = SB_OP_POWN, .value = -3}};
    const sb_graph cube = {sizeof cube, 1, 2, 1, "cube", nodes, &(uint32_t){1}};
    job->strict = job->spec->precision == SB_F32;
    sb_job_graph_as(job, "compiled", &cube, false);
    sb_job_graph_as(job, "taped", &cube, true);
    g_string_append(job->source, file_text(source_path("tests/plugins/vocabulary.h")));
    g_string_append(job->source, "KERNEL(graphs, (TAPE tape, GLOBAL scalar *p)) {\n"
                                 "real x = *p, y; compiled(tape, &x, &y); taped(tape, &y, p); }\n"
                                 "#define CHAINS 12\n#define BLOCK_BYTES 16\n"
                                 "#define VECTOR_BYTES 0\n#define WITH_F64 1\n");
    sb_job_include(job, "peaks.h");
    g_string_append(job->source,
                    "KERNEL(halve, (i64 count, GLOBAL scalar *in, GLOBAL scalar *out))"
                    "{ if (work_item() < count) out[work_item()] = in[work_item()] / 2; }");
}

static void prepare(sb_job *job)
{
    sb_job_input(job, "in");
    sb_job_output(job, "out");
    sb_job_scratch(job, scratch_bytes);
}

static void run(sb_job *job)
{
    const sb_buffer *in = sb_job_input(job, "in");
    const sb_buffer *out = sb_job_output(job, "out");
    SB_LAUNCH(job, "halve", COUNT, 128, sb_arg_i64(launched), sb_arg_buffer(in),
              sb_arg_buffer(out));
    sb_job_copy(job, out, 8, in, 16, 8);
}

static sb_case *new_case(sb_type precision)
{
    sb_case *spec = case_new(precision, COUNT);
    set_element(case_input(spec, "in", precision, 1), 0, 2, 42);
    case_output(spec, "out", precision, 1);
    return spec;
}

static void the_whole_prelude_compiles(G_GNUC_UNUSED void **state)
{
    static const sb_type precisions[] = {SB_F64, SB_F32};
    for (size_t i = 0; i < SB_COUNT(precisions); i++) {
        sb_error err;
        assert_ok(
            backend->emit(&test_host, new_case(precisions[i]), sb_this_vendor.arch_example, &err),
            err);
        const char *report = take_printed();
        const char *line =
            text_of("^groups: [1-9][0-9]* registers, 0 bytes spilled, 0 bytes local, "
                    "%zu bytes shared",
                    33 * sb_type_bytes(precisions[i]));
        assert_true(g_regex_match_simple(line, report, G_REGEX_MULTILINE, 0));
        assert_contains(report, "\noperations: ");
        assert_contains(report, "\nmemory: ");
        assert_contains(report, "\ngraphs: ");
    }
}

static void an_unknown_architecture_is_bad_input(G_GNUC_UNUSED void **state)
{
    static const char *const names[] = {"sm_9", "gfx9999", "", "sm_90 --use_fast_math"};
    for (size_t i = 0; i < SB_COUNT(names); i++) {
        sb_error err;
        assert_int_equal(backend->emit(&test_host, new_case(SB_F64), names[i], &err), SB_ERR_INPUT);
        assert_contains(err.message, sb_this_vendor.arch_example);
    }
}

static void a_sample_moves_data_and_launches(G_GNUC_UNUSED void **state)
{
    assert_string_equal(fact_of("device"),
                        sb_this_vendor.nvidia ? "simulated sm_86 #0" : "simulated gfx90a #0");
    assert_string_equal(fact_of("gpu"), "1");
    assert_string_equal(fact_of("platform"), sb_this_vendor.name);
    assert_contains(fact_of("architecture"), sb_this_vendor.nvidia ? "sm_86" : "gfx90a");
    sb_case *spec = new_case(SB_F64);
    spec->settings = &(sb_setting){SB_SETTING_MEASURE_ENERGY, 1};
    spec->setting_count = 1;
    sb_job *job = start_job(spec);
    assert_int_equal(job->traits->resident, 10 * 1536);
    for (int sample = 0; sample < 4; sample++) {
        assert_true(sample_job(job, spec) > 0);
        assert_false(sim_busy());
        assert_near(element(spec->outputs[0], 0, 2), 21, 0);
        assert_near(element(spec->outputs[0], 0, 1), 42, 0);
    }
    assert_int_equal(sim.group, 128);
    assert_int_equal(sim.groups, 8);
    assert_true(isnan(metric_of("energy_j")));
    backend->release(job);

    if (!sb_this_vendor.nvidia)
        return;
    assert_string_equal(fact_of("driver_release"), "simulated");
    assert_near(metric_of("sm_clock_mhz"), 1200, 0);
    assert_near(metric_of("memory_clock_mhz"), 2600, 0);
    assert_near(metric_of("throttle_reasons"), 0x24, 0);
    assert_near(metric_of("energy_j"), SIM_MILLIJOULES_PER_LAUNCH * 1e-3, 1e-12);
    assert_true(metric_of("power_w") > 0);
}

static void too_large_a_buffer_is_a_lack_of_memory(G_GNUC_UNUSED void **state)
{
    sb_error err;
    void *job = NULL;
    scratch_bytes = (MEMORY_MIB << 20) + 1;
    assert_ok(backend->create(device, new_case(SB_F64), &job, &err), err);
    assert_int_equal(backend->prepare(job, &err), SB_ERR_MEMORY);
    backend->release(job);
    scratch_bytes = 0;
}

/* It must come last. */
static void a_kernels_fault_is_reported_and_stays(void **state)
{
    sb_error err;
    double seconds = 0;
    assert_ok(backend->open(&test_host, "", &device, &err), err);
    void *job = start_job(new_case(SB_F64));
    launched = COUNT + 1;
    assert_int_equal(backend->run(job, &seconds, &err), SB_ERR_FAILED);
    assert_contains(err.message, "error 700");
    backend->release(job);
    close_device(state);
    assert_int_equal(backend->open(&test_host, "", &device, &err), SB_ERR_UNAVAILABLE);
    assert_contains(err.message, "error 700");
}

static void devices_are_chosen_and_left_clean(void **state)
{
    sb_error err;
    close_device(state);
    assert_int_equal(sim.live, 0);
    assert_int_equal(backend->open(&test_host, "2", &device, &err), SB_ERR_UNAVAILABLE);
    assert_int_equal(backend->open(&test_host, "cpu", &device, &err), SB_ERR_UNAVAILABLE);
    assert_int_equal(backend->open(&test_host, "first", &device, &err), SB_ERR_INPUT);
    assert_ok(backend->open(&test_host, "1", &device, &err), err);
    assert_contains(fact_of("device"), " #1");
    close_device(state);
    assert_int_equal(sim.live, 0);
}

int main(void)
{
    static const char *const card[][2] = {
        {"SIMULATE_CUDA", "sm_86"}, {"SIMULATE_HIP", "gfx90a"},   {"SIMULATE_DEVICES", "2"},
        {"SIMULATE_UNITS", "10"},   {"SIMULATE_THREADS", "1536"}, {"SIMULATE_SENSORS", "1"},
    };
    for (size_t i = 0; i < SB_COUNT(card); i++)
        g_setenv(card[i][0], card[i][1], TRUE);
    g_setenv("SIMULATE_MEMORY_MIB", text_of("%d", MEMORY_MIB), TRUE);
    test_driver.source = write_source;
    test_driver.prepare = prepare;
    test_driver.run = run;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_whole_prelude_compiles),
        cmocka_unit_test(an_unknown_architecture_is_bad_input),
        cmocka_unit_test(a_sample_moves_data_and_launches),
        cmocka_unit_test(too_large_a_buffer_is_a_lack_of_memory),
        cmocka_unit_test(devices_are_chosen_and_left_clean),
        cmocka_unit_test(a_kernels_fault_is_reported_and_stays),
    };
    return cmocka_run_group_tests(tests, open_device, close_device);
}
