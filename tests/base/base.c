#include "base/random.h"
#include "base/shared.h"
#include "base/statistics.h"
#include "support/support.h"

/* The ranks are those of the published tables of the sign test. */
static void the_interval_has_the_tabulated_ranks(void **state)
{
    (void)state;
    static const double ranks[][2] = {{6, 1}, {8, 1}, {9, 2}, {12, 3}, {20, 6}, {100, 40}};
    double values[100];
    for (size_t i = 0; i < SB_COUNT(ranks); i++) {
        size_t count = (size_t)ranks[i][0];
        for (size_t j = 0; j < count; j++)
            values[j] = (double)(count - j);
        sb_summary summary = sb_summarise(values, count);
        assert_near(summary.median, (ranks[i][0] + 1) / 2, 0);
        assert_near(summary.lo, ranks[i][1], 0);
        assert_near(summary.hi, ranks[i][0] + 1 - ranks[i][1], 0);
    }
    assert_true(isnan(sb_summarise(values, SB_INTERVAL_SAMPLES - 1).lo));
}

static void the_interval_covers_the_median_of_skewed_times(void **state)
{
    (void)state;
    enum { TRIALS = 2000 };
    int covered = 0;
    for (uint64_t trial = 0; trial < TRIALS; trial++) {
        double values[40];
        size_t count = SB_INTERVAL_SAMPLES + trial % 35;
        for (size_t i = 0; i < count; i++)
            values[i] = exp(sb_random_normal(1, trial, i));
        sb_summary summary = sb_summarise(values, count);
        covered += summary.lo <= 1 && 1 <= summary.hi;
    }
    assert_in_range(covered, TRIALS * 95 / 100, TRIALS * 99 / 100);
}

static void splitmix_gives_its_reference_sequence(void **state)
{
    (void)state;
    uint64_t seed = 0;
    assert_true(sb_splitmix64(&seed) == UINT64_C(0xe220a8397b1dcdaf));
    assert_true(sb_splitmix64(&seed) == UINT64_C(0x6e789e6aa1b965f4));
}

static void any_changed_bit_changes_the_hash(void **state)
{
    (void)state;
    sb_error err;
    sb_shared_array *shared =
        sb_shared_new(&(sb_array){.type = SB_F32, .name = "a", .rows = 3, .cols = 7}, &err);
    sb_shared_poison(shared);
    uint64_t before = sb_shared_hash(shared, 0);
    unsigned char *bytes = shared->array.data;
    for (size_t bit = 0; bit < 8 * sb_array_bytes(&shared->array); bit++) {
        bytes[bit / 8] ^= 1U << bit % 8;
        assert_true(sb_shared_hash(shared, 0) != before);
        bytes[bit / 8] = 0xff;
    }
    assert_true(sb_shared_guards_intact(shared));
    bytes[-1] = 0;
    assert_false(sb_shared_guards_intact(shared));
    sb_shared_free(shared);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_interval_has_the_tabulated_ranks),
        cmocka_unit_test(the_interval_covers_the_median_of_skewed_times),
        cmocka_unit_test(splitmix_gives_its_reference_sequence),
        cmocka_unit_test(any_changed_bit_changes_the_hash),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
