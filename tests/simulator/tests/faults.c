/* Each fault seeded in a kernel aborts it, and is named. The same kernel without it runs. */
#include "plugins/fixture.h"

#include "simulator/simulator.h"

typedef struct seeded_fault {
    const char *kernel, *message; /* A regular expression for what follows the kernel's name. */
    bool only_cuda;
} seeded_fault;

#define SOMEWHERE "group \\d, thread \\d+: "

static const seeded_fault faults[] = {
    {"one_too_far", "group 1, thread 127: out of bounds: it writes 8 bytes at 2048 in a buffer",
     false},
    {"one_before_the_start", "group 0, thread 5: out of bounds: it reads 8 bytes at -8 in", false},
    {"past_a_shared_tile", "group 0, thread 127: out of bounds: it reads .* at 1024 in .*tile",
     false},
    {"past_a_private_array", "group 0, thread 127: out of bounds: it reads .*local", false},
    {"misaligned", "group 1, thread 72: misaligned", false},
    {"no_barrier_before_reading", SOMEWHERE "race: it reads .*tile, which thread \\d+ wrote",
     false},
    {"no_barrier_before_rewriting", SOMEWHERE "race: it (writes|reads) byte 0 of .*tile", false},
    {"plain_add_for_atomic", SOMEWHERE "race: it writes .* and others read", false},
    {"groups_overlap", SOMEWHERE "race: it writes byte 1016 .* of another group wrote", false},
    {"barrier_between_groups", "group \\d, thread 0: race: .* byte 1024 .* another group", false},
    {"bytes_overlap", SOMEWHERE "race: it writes", false},
    {"lane_skips_a_barrier", "group 1, thread 5: divergent barrier", false},
    {"warps_skip_a_barrier", "group 1, thread 64: divergent barrier", false},
    {"unknown_instruction", "group 0, thread 77: unknown instruction (pmevent|.*s_memtime)", false},
    {"lane_leaves_before_a_vote", "group 0, thread 41: incomplete vote", true},
    {"lane_skips_a_shuffle", "group 1, thread 42: incomplete vote or shuffle", true},
    {"warp_sync_between_warps", SOMEWHERE "race", true},
};

static const char *kernel;
static int32_t seeded;

static void write_source(sb_job *job)
{
    g_string_append(job->source, file_text(source_path("tests/simulator/tests/seeded.h")));
}

static void prepare(sb_job *job)
{
    sb_job_output(job, "data");
    *(sb_buffer **)job->state = sb_job_scratch(job, 8);
}

static void run(sb_job *job)
{
    SB_LAUNCH(job, kernel, 256, 128, sb_arg_i32(seeded), sb_arg_buffer(sb_job_output(job, "data")),
              sb_arg_buffer(*(sb_buffer **)job->state));
}

/* Returns the error, or "". */
static const char *run_kernel(void)
{
    sb_case *spec = case_new(SB_F64, 256);
    case_output(spec, "data", SB_F64, 1);
    sb_error err;
    void *job = NULL;
    assert_ok(backend->create(device, spec, &job, &err), err);
    /* Set-up may already run the kernel, to tune it. */
    sb_status status = backend->prepare(job, &err);
    double seconds = 0;
    if (status == SB_OK)
        status = backend->run(job, &seconds, &err);
    backend->release(job);
    sim.fault = SIM_OK; /* No program under the simulator can do this. */
    return status == SB_OK ? "" : text_of("%s", err.message);
}

/* Several times each, since the order of groups, warps and lanes changes. */
static void every_seeded_fault_is_named(G_GNUC_UNUSED void **state)
{
    for (const seeded_fault *fault = faults; fault < faults + SB_COUNT(faults); fault++) {
        if (fault->only_cuda && strcmp(backend->name, "cuda") != 0)
            continue;
        kernel = fault->kernel;
        for (int round = 0; round < 4; round++) {
            seeded = 0;
            assert_string_equal(run_kernel(), "");
            seeded = 1;
            const char *error = run_kernel();
            if (!g_regex_match_simple(text_of("kernel %s, %s", kernel, fault->message), error, 0,
                                      0))
                fail_msg("%s gave '%s'", kernel, error);
        }
    }
}

int main(void)
{
    test_driver.state_bytes = sizeof(sb_buffer *);
    test_driver.source = write_source;
    test_driver.prepare = prepare;
    test_driver.run = run;
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_seeded_fault_is_named)};
    return cmocka_run_group_tests(tests, open_device, close_device);
}
