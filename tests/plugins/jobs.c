/* What a backend does for a driver: mirrors, shared programs, errors, options and peaks. */
#include "fixture.h"

#include "device/session.h"

static const char *program =
    "KERNEL(shift, (i64 n, GLOBAL const scalar *in, GLOBAL scalar *out))\n"
    "{ const mask valid = first_lanes(n - first_item());\n"
    "  store(out + first_item(), load(in + first_item(), valid) + 1, valid); }\n";
static const char *kernel = "shift";
static size_t overreach;

static void write_source(sb_job *job)
{
    g_string_append(job->source, program);
}

static void prepare(sb_job *job)
{
    sb_job_input(job, "in");
    sb_job_output(job, "out");
}

/* Row 0 of the output is the input plus 1, row 1 is a copy of that, and row 2 is left alone. */
static void run(sb_job *job)
{
    const sb_buffer *in = sb_job_input(job, "in");
    const sb_buffer *out = sb_job_output(job, "out");
    SB_LAUNCH(job, kernel, sb_job_work_items(job, job->spec->size), 0,
              sb_arg_i64((int64_t)job->spec->size), sb_arg_buffer(in), sb_arg_buffer(out));
    sb_job_copy(job, out, in->bytes + overreach, out, 0, in->bytes);
}

static sb_case *shift_case(uint64_t size)
{
    sb_case *spec = case_new(SB_F64, size);
    const sb_array *in = case_input(spec, "in", SB_F64, 1);
    case_output(spec, "out", SB_F64, 3);
    for (uint64_t i = 0; i < size; i++)
        set_element(in, 0, i, (double)i);
    return spec;
}

static void check_shifted(const sb_case *spec)
{
    for (uint64_t i = 0; i < spec->size; i++) {
        assert_near(element(spec->outputs[0], 0, i), (double)i + 1, 0);
        assert_near(element(spec->outputs[0], 1, i), (double)i + 1, 0);
        assert_true(isnan(element(spec->outputs[0], 2, i)));
    }
}

static void jobs_of_any_size_share_a_program(G_GNUC_UNUSED void **state)
{
    need_device();
    const sb_case *const specs[] = {shift_case(0), shift_case(1), shift_case(20011)};
    sb_job *jobs[SB_COUNT(specs)];
    for (size_t i = 0; i < SB_COUNT(specs); i++) {
        jobs[i] = start_job(specs[i]);
        assert_ptr_equal(jobs[i]->program, jobs[0]->program);
    }
    for (size_t i = 0; i < SB_COUNT(specs); i++) {
        sample_job(jobs[i], specs[i]);
        check_shifted(specs[i]);
        backend->release(jobs[i]);
    }
}

static void check_run_fails(const char *message)
{
    void *job = start_job(shift_case(5));
    sb_error err;
    double seconds = 0;
    assert_int_equal(backend->run(job, &seconds, &err), SB_ERR_FAILED);
    assert_contains(err.message, message);
    backend->release(job);
}

static void mistakes_of_a_driver_are_named(G_GNUC_UNUSED void **state)
{
    need_device();
    kernel = "absent";
    check_run_fails("no kernel absent");
    kernel = "shift";
    overreach = 41;
    check_run_fails("outside a buffer");
    overreach = 0;

    const char *good = program;
    program = "KERNEL(shift, (i64 n)) { undeclared_name = n; }";
    sb_error err;
    void *job = NULL;
    assert_int_equal(backend->create(device, shift_case(1), &job, &err), SB_ERR_FAILED);
    assert_contains(err.message, "undeclared_name");
    program = good;
}

/* A GPU's route, which a processor can take too. */
static void staged_copies_arrive_whole(G_GNUC_UNUSED void **state)
{
    need_device();
    static const size_t lengths[] = {1, SB_PIECE_BYTES, SB_PIECE_BYTES + 1, 5 * SB_PIECE_BYTES - 3};
    enum { OFFSET = 24, ROOM = 5 * SB_PIECE_BYTES + OFFSET };
    g_autofree uint8_t *sent = g_malloc(ROOM);
    g_autofree uint8_t *back = g_malloc(ROOM);
    g_autoptr(GRand) random = g_rand_new_with_seed(14);
    for (size_t i = 0; i < ROOM; i++)
        sent[i] = (uint8_t)g_rand_int(random);
    sb_session *session = device;
    const bool host_processor = session->traits.host_processor;
    g_autoptr(sb_job) job = sb_job_new(session, shift_case(1));
    const sb_buffer *buffer = sb_job_scratch(job, ROOM);
    for (size_t i = 0; i < 2 * SB_COUNT(lengths); i++) {
        const size_t bytes = lengths[i / 2];
        sb_job_fill(job, buffer, 0, ROOM, 0);
        memset(back, 0, ROOM);
        session->traits.host_processor = i % 2;
        sb_job_write(job, buffer, OFFSET, bytes, sent);
        session->traits.host_processor = !(i % 2);
        sb_job_read(job, buffer, OFFSET, bytes, back);
        session->traits.host_processor = host_processor;
        assert_true(sb_job_ok(job));
        assert_memory_equal(back, sent, bytes);
        assert_int_equal(back[bytes], 0);
    }
    assert_true(sb_this_platform.kind == SB_KIND_CPU || session->staging != NULL);
}

static void a_missing_device_is_refused(G_GNUC_UNUSED void **state)
{
    need_device();
    sb_error err;
    void *other = NULL;
    assert_int_equal(backend->open(&test_host, "99", &other, &err), SB_ERR_UNAVAILABLE);
    assert_contains(err.message, "no device '99'");
    assert_true(*fact_of("device") && *fact_of("compiler") && *fact_of("flags"));
}

static void only_the_cpu_has_threads_and_lanes(G_GNUC_UNUSED void **state)
{
    need_device();
    if (sb_this_platform.kind == SB_KIND_GPU) {
        assert_null(backend->methods[0].options);
        return;
    }
    assert_string_equal(backend->methods[0].options, "threads,lanes");
    static const sb_option bad[] = {{"threads", "0"}, {"threads", "-1"},    {"threads", "2.5"},
                                    {"threads", ""},  {"threads", "99999"}, {"lanes", "3"},
                                    {"lanes", "0"},   {"lanes", "64"}};
    for (size_t i = 0; i < SB_COUNT(bad); i++) {
        sb_case *spec = shift_case(1);
        case_option(spec, bad[i].key, bad[i].value);
        sb_error err;
        void *job = NULL;
        assert_int_equal(backend->create(device, spec, &job, &err), SB_ERR_INPUT);
        assert_contains(err.message, text_of("-P %s=%s", bad[i].key, bad[i].value));
    }
    sb_case *spec = shift_case(4099);
    case_option(spec, "threads", "5");
    run_case(spec);
    check_shifted(spec);
    assert_near(metric_of("threads"), 5, 0);
}

static void peaks_pass_their_own_checks(G_GNUC_UNUSED void **state)
{
    need_device();
    sb_peaks peaks = {.struct_size = sizeof peaks};
    sb_error err;
    assert_ok(backend->measure_peaks(device, &peaks, &err), err);
    print_message("%.1f GB/s, %.1f GFLOP/s in f64, %.1f in f32\n", peaks.copy_bytes_per_s * 1e-9,
                  peaks.f64_flops * 1e-9, peaks.f32_flops * 1e-9);
    assert_true(peaks.copy_bytes_per_s > 0 && isfinite(peaks.copy_bytes_per_s));
    assert_true(peaks.f32_flops > 0 && isfinite(peaks.f32_flops));
}

int main(void)
{
    test_driver.source = write_source;
    test_driver.prepare = prepare;
    test_driver.run = run;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(jobs_of_any_size_share_a_program),
        cmocka_unit_test(mistakes_of_a_driver_are_named),
        cmocka_unit_test(staged_copies_arrive_whole),
        cmocka_unit_test(a_missing_device_is_refused),
        cmocka_unit_test(only_the_cpu_has_threads_and_lanes),
        cmocka_unit_test(peaks_pass_their_own_checks),
    };
    return cmocka_run_group_tests(tests, open_device, close_device);
}
