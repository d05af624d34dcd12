/* The error rates of `run --against`, on simulated timings of a suite of 140 cases. */
#include "base/judge.h"
#include "base/random.h"
#include "base/statistics.h"
#include "support/support.h"

enum { CASES = 140, ROUNDS = 10, MOST_PAIRS = 100 * ROUNDS, SUITES = 40, SLOWED = 400 };

/* Standard deviations are of the log of one side's time. */
typedef struct host {
    const char *name;
    double process;     /* Lasts as long as a process. Each case has from 0 to twice this. */
    double odd_process; /* The share of processes that are 30% slower throughout. */
    double sample;
    double spikes; /* The share of samples that take from 1 to 20 times as long. */
    double spell;  /* Slows both sides of a round alike. */
    double first;  /* What going first in a round adds. */
} host;

static const host hosts[] = {
    {"quiet", 0.005, 0, 0.01, 0.01, 0, 0.01},
    {"shared", 0.015, 0.01, 0.04, 0.1, 0.3, 0.03},
    {"busy", 0.025, 0.02, 0.08, 0.2, 0.5, 0.05},
};

static uint64_t draws;

static double unit(void)
{
    return sb_random_unit(1, 0, draws++);
}

static double normal(void)
{
    return sb_random_normal(1, 1, draws++);
}

static void visit(const host *on, double process, double *times_s[2], double factor)
{
    double own[2];
    for (size_t side = 0; side < 2; side++)
        own[side] = process * normal() + (unit() < on->odd_process ? log(1.3) : 0);
    for (size_t round = 0; round < ROUNDS; round++) {
        const double spell = on->spell * normal();
        for (size_t side = 0; side < 2; side++) {
            const double spike = unit() < on->spikes ? log(20) * unit() : 0;
            const double order = round % 2 == side ? on->first : 0;
            times_s[side][round] = (side == 1 ? factor : 1) *
                                   exp(own[side] + spell + on->sample * normal() + spike + order);
        }
    }
}

static sb_ruling gate(const host *on, double factor, size_t *visits)
{
    static double before_s[MOST_PAIRS], after_s[MOST_PAIRS];
    const double process = 2 * on->process * unit();
    for (size_t pairs = ROUNDS;; pairs += ROUNDS) {
        assert_true(pairs <= MOST_PAIRS);
        visit(on, process, (double *[]){before_s + pairs - ROUNDS, after_s + pairs - ROUNDS},
              factor);
        const sb_contrast contrast = sb_contrast_paired(before_s, after_s, pairs, ROUNDS);
        ++*visits;
        if (sb_contrast_settled(&contrast, pairs / ROUNDS, CASES))
            return sb_contrast_ruling(&contrast, SB_DEFAULT_THRESHOLD, CASES);
    }
}

static double share_slower(const host *on, double factor)
{
    size_t slower = 0;
    size_t visits = 0;
    for (size_t trial = 0; trial < SLOWED; trial++)
        slower += gate(on, factor, &visits) == SB_SLOWER;
    return (double)slower / SLOWED;
}

static void the_gate_meets_its_aims(void **state)
{
    (void)state;
    for (const host *on = hosts; on < hosts + SB_COUNT(hosts); on++) {
        size_t failed = 0;
        size_t undecided = 0;
        size_t visits = 0;
        for (size_t suite = 0; suite < SUITES; suite++) {
            size_t counts[SB_FASTER + 1] = {0};
            for (size_t i = 0; i < CASES; i++)
                counts[gate(on, 1, &visits)]++;
            failed += counts[SB_SLOWER] > 0;
            undecided += counts[SB_UNDECIDED];
        }
        const double caught = share_slower(on, 1.15);
        const double tolerable = share_slower(on, 1.05);
        print_message("%s: 15%% caught in %.3f, 5%% in %.3f; %zu of %d suites failed; %.4f "
                      "undecided; %.1f visits a case\n",
                      on->name, caught, tolerable, failed, SUITES,
                      (double)undecided / (SUITES * CASES), (double)visits / (SUITES * CASES));
        assert_true(caught >= 0.95);
        assert_true(tolerable <= 0.05);
        assert_true(20 * failed <= SUITES);
        assert_true(20 * undecided <= (size_t)SUITES * CASES);
    }
}

static void twice_the_time_is_slower_whatever_the_noise(void **state)
{
    (void)state;
    sb_contrast contrast = {
        .change = log(2.1), .error = 3, .freedom = 8, .host = 2, .busy_after = true};
    assert_int_equal(sb_contrast_ruling(&contrast, 0.1, CASES), SB_SLOWER);
    assert_int_equal(sb_contrast_ruling(&contrast, 1.5, CASES), SB_UNDECIDED);
    contrast.change = log(1.9);
    assert_int_equal(sb_contrast_ruling(&contrast, 0.1, CASES), SB_UNDECIDED);
    contrast.of_medians = log(2.1);
    assert_int_equal(sb_contrast_ruling(&contrast, 0.1, CASES), SB_SLOWER);
}

/* Against the usual tables. */
static void quantiles_of_t_are_right(void **state)
{
    (void)state;
    assert_near(sb_student_quantile(0.05, 8), 1.860, 0.002);
    assert_near(sb_student_quantile(0.0005, 8), 5.041, 0.04);
    assert_near(sb_student_quantile(0.0005, 30), 3.646, 0.002);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_gate_meets_its_aims),
        cmocka_unit_test(twice_the_time_is_slower_whatever_the_noise),
        cmocka_unit_test(quantiles_of_t_are_right),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
