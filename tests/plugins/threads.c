/* The kit's set-up on each thread. */
#include "support/support.h"

#include <solvebench/kit.h>

enum { THREADS = 3 };

typedef struct record {
    GThread *made_on, *destroyed_on;
    int calls;
} record;

typedef struct job {
    sb_kit_job kit;
    record *records;
    bool fails;
    int inside, overlaps;
} job;

static void note_destruction(void *own)
{
    ((record *)own)->destroyed_on = g_thread_self();
}

static sb_status set_up(void *handle, unsigned thread, sb_error *err)
{
    job *j = handle;
    j->overlaps += g_atomic_int_add(&j->inside, 1);
    j->records[thread].made_on = g_thread_self();
    j->records[thread].calls++;
    sb_kit_defer(&j->kit, note_destruction, &j->records[thread]);
    g_usleep(1000);
    (void)g_atomic_int_add(&j->inside, -1);
    return j->fails ? sb_fail(err, SB_ERR_FAILED, "no solver") : SB_OK;
}

static job *new_job(record *records, bool fails)
{
    job *j = g_new(job, 1);
    *j = (job){.kit.threads = THREADS, .records = records, .fails = fails};
    return j;
}

static void each_thread_makes_and_destroys_its_own(G_GNUC_UNUSED void **state)
{
    record records[THREADS] = {0};
    job *j = new_job(records, false);
    sb_error err;
    assert_int_equal(sb_kit_each_thread(&j->kit, set_up, &err), SB_OK);
    assert_int_equal(j->overlaps, 0);
    sb_kit_release(j);
    for (int thread = 0; thread < THREADS; thread++) {
        assert_int_equal(records[thread].calls, 1);
        assert_ptr_equal(records[thread].destroyed_on, records[thread].made_on);
        assert_ptr_not_equal(records[thread].made_on, records[(thread + 1) % THREADS].made_on);
    }
}

static void a_failure_stops_the_rest_and_leaks_nothing(G_GNUC_UNUSED void **state)
{
    record records[THREADS] = {0};
    job *j = new_job(records, true);
    sb_error err;
    assert_int_equal(sb_kit_each_thread(&j->kit, set_up, &err), SB_ERR_FAILED);
    assert_string_equal(err.message, "no solver");
    sb_kit_release(j);
    int calls = 0;
    for (int thread = 0; thread < THREADS; thread++) {
        calls += records[thread].calls;
        assert_ptr_equal(records[thread].destroyed_on, records[thread].made_on);
    }
    assert_int_equal(calls, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_thread_makes_and_destroys_its_own),
        cmocka_unit_test(a_failure_stops_the_rest_and_leaks_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
