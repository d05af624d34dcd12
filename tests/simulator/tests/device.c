/* The simulated device's limits, queue and counts, with PTX written by hand. */
#include "support/support.h"

#include "simulator/machine.h"

#include <sys/mman.h>

/* Thread t reads and then writes the double at p + t * stride. */
static const char ptx[] =
    ".target sm_80\n"
    ".entry touch(.param .u64 p, .param .u32 stride) .maxntid 512 {\n"
    ".reg .b32 %r<3>; .reg .b64 %rd<4>;\n"
    "ld.param.u64 %rd1, [p]; ld.param.u32 %r1, [stride]; mov.u32 %r2, %tid.x;\n"
    "mad.wide.u32 %rd2, %r1, %r2, %rd1;\n"
    "ld.global.f64 %rd3, [%rd2]; st.global.f64 [%rd2], 0d3FF0000000000000; }\n"
    ".entry wide() { .shared .b8 tile[49153]; st.shared.u8 [tile], 0; }\n"
    ".entry deep() { .local .b8 frame[524289]; st.local.u8 [frame], 0; }\n"
    ".entry large() { .local .b8 own[65536]; st.local.u8 [own], 0; }\n";

static sim_card card;
static sim_module *module;
static uint64_t buffer;

static int start(G_GNUC_UNUSED void **state)
{
    g_setenv("SIMULATE_TRAFFIC", "1", TRUE);
    card = sim_card_read(true);
    card.memory_bytes = 16 << 20;
    return sim_module_load(&card, ptx, &module) || sim_alloc(&card, 1 << 16, &buffer);
}

static int stop(G_GNUC_UNUSED void **state)
{
    sim_free(buffer);
    sim_module_free(module);
    sim.fault = SIM_OK;
    return sim.live;
}

static sim_status launch(const char *name, unsigned groups, unsigned group, uint32_t stride)
{
    void *arguments[] = {&buffer, &stride};
    return sim_launch(&card, sim_module_kernel(module, name), groups, group, 0, arguments);
}

static void launches_keep_within_the_limits(G_GNUC_UNUSED void **state)
{
    assert_int_equal(launch("touch", 1, 512, 8), SIM_OK);
    assert_int_equal(launch("touch", 1, 513, 8), SIM_INVALID_VALUE);
    assert_int_equal(launch("touch", 0, 32, 8), SIM_INVALID_VALUE);
    assert_int_equal(launch("large", 1, 1025, 0), SIM_INVALID_VALUE);
    assert_int_equal(launch("wide", 1, 1, 0), SIM_INVALID_VALUE);
    assert_contains(sim_status_text(SIM_INVALID_VALUE), "49153 bytes of shared memory");
    assert_int_equal(launch("deep", 1, 1, 0), SIM_INVALID_VALUE);
    assert_contains(sim_status_text(SIM_INVALID_VALUE), "private frame");
    assert_int_equal(launch("large", 1, 1, 0), SIM_OUT_OF_MEMORY);
    card.memory_bytes = 64 << 20;
    assert_int_equal(launch("large", 1, 1, 0), SIM_OK);
    uint64_t more = 0;
    assert_int_equal(sim_alloc(&card, card.memory_bytes, &more), SIM_OUT_OF_MEMORY);
    assert_int_equal(sim_fill(buffer + 1, 0, 1 << 16), SIM_INVALID_VALUE);
    assert_int_equal(sim_wait(), SIM_OK);
}

static void code_keeps_to_its_architecture(G_GNUC_UNUSED void **state)
{
    sim_module *other = NULL;
    const char *image = text_of(SIM_IMAGE_HEADING "sm_80\ntouch 255 0\n\n%s", ptx);
    assert_int_equal(sim_module_load(&card, image, &other), SIM_WRONG_ARCHITECTURE);
    card.capability = 75;
    assert_int_equal(sim_module_load(&card, ptx, &other), SIM_WRONG_ARCHITECTURE);
    assert_int_equal(sim_module_load(&card, "\177ELF", &other), SIM_INVALID_IMAGE);
    const sim_card amd = sim_card_read(false);
    image = text_of(SIM_IMAGE_HEADING "gfx908\n\n%s", ptx);
    assert_int_equal(sim_module_load(&amd, image, &other), SIM_WRONG_ARCHITECTURE);

    card.capability = 86;
    sim_module_free(module);
    image = text_of(SIM_IMAGE_HEADING "sm_80\ntouch 255 0\n\n%s", ptx);
    assert_int_equal(sim_module_load(&card, image, &module), SIM_OK);
    assert_int_equal(launch("touch", 1, 256, 8), SIM_OK);
    assert_int_equal(launch("touch", 1, 288, 8), SIM_OUT_OF_RESOURCES);
}

static void results_come_only_to_a_host_that_waits(G_GNUC_UNUSED void **state)
{
    double *pinned = NULL;
    sim_event *event = NULL;
    float milliseconds = 0;
    assert_int_equal(sim_alloc_pinned((void **)&pinned, 8), SIM_OK);
    assert_int_equal(sim_handle_new(&event), SIM_OK);
    *pinned = 0;
    launch("touch", 1, 1, 8);
    sim_record(event);
    sim_copy((uint64_t)pinned, buffer, 8, SIM_TO_HOST);
    assert_int_equal(sim_elapsed(event, event, &milliseconds), SIM_NOT_READY);
    sim_wait_for(event);
    assert_int_equal(sim_elapsed(event, event, &milliseconds), SIM_OK);
    assert_near(*pinned, 0, 0);
    sim_wait();
    assert_near(*pinned, 1, 0);
    sim_free_pinned(pinned);
    sim_handle_free(event);

    void *page = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_int_equal(sim_pin(page, 4096, false), SIM_INVALID_VALUE);
    assert_int_equal(sim_pin(page, 4096, true), SIM_OK);
    sim_unpin(page);
}

static void a_fault_stays(G_GNUC_UNUSED void **state)
{
    uint64_t more = 0;
    assert_int_equal(launch("touch", 1, 2, 1 << 16), SIM_OK);
    assert_int_equal(sim_wait(), SIM_ILLEGAL_ADDRESS);
    assert_int_equal(sim_wait(), SIM_ILLEGAL_ADDRESS);
    assert_int_equal(launch("touch", 1, 1, 8), SIM_ILLEGAL_ADDRESS);
    assert_int_equal(sim_alloc(&card, 8, &more), SIM_ILLEGAL_ADDRESS);
    assert_int_equal(sim_card_retain(&card), SIM_ILLEGAL_ADDRESS);
}

/* 40 threads are a whole warp and a quarter of one. */
static void transactions_follow_the_stride(G_GNUC_UNUSED void **state)
{
    static const struct {
        uint32_t stride;
        uint64_t transactions;
    } cases[] = {{8, 8 + 2}, {16, 16 + 4}, {256, 32 + 8}};
    sim_counts *counts = &sim_module_kernel(module, "touch")->counts;
    for (size_t i = 0; i < SB_COUNT(cases); i++) {
        *counts = (sim_counts){0};
        launch("touch", 1, 40, cases[i].stride);
        assert_int_equal(sim_wait(), SIM_OK);
        for (sim_access access = SIM_READ; access <= SIM_WRITE; access++) {
            assert_int_equal(counts->global[access].requests, 2);
            assert_int_equal(counts->global[access].transactions, cases[i].transactions);
            assert_int_equal(counts->global[access].useful_bytes, 40 * 8);
        }
        assert_int_equal(2 * counts->active_lanes, 40 * counts->instructions);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(launches_keep_within_the_limits, start, stop),
        cmocka_unit_test_setup_teardown(code_keeps_to_its_architecture, start, stop),
        cmocka_unit_test_setup_teardown(results_come_only_to_a_host_that_waits, start, stop),
        cmocka_unit_test_setup_teardown(a_fault_stays, start, stop),
        cmocka_unit_test_setup_teardown(transactions_follow_the_stride, start, stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
