/* `run --against`, on copies of a plugin whose times are scripted. */
#include "run/faulty.h"

/* A copy of the faulty plugin at this path inside a new folder, which is returned. */
static const char *holding(const char *folder_name, const char *inside)
{
    const char *folder = scratch_path(folder_name);
    assert_exit(shell("install -D %s %s/%s", build_path("tests/run/faulty.so"), folder, inside), 0);
    return folder;
}

static const char *copy_in(const char *folder_name)
{
    return text_of("%s/faulty.so", holding(folder_name, "faulty.so"));
}

static const char *gate_line(const char *later, const char *old, const char *folder)
{
    return text_of("solvebench run %s --backend %s --against %s --method scripted --size 1,2 "
                   "--samples 4 --out %s",
                   circle_problem(), later, old, folder);
}

static const ran *gate(const char *later, const char *old)
{
    const char *folder = scratch_path("run");
    return shell("%s >&2; solvebench compare %s --all", gate_line(later, old, folder), folder);
}

static void assert_matches(const char *text, const char *pattern)
{
    if (!g_regex_match_simple(pattern, text, G_REGEX_MULTILINE, 0))
        fail_msg("'%s' is not in:\n%s", pattern, text);
}

static void one_slower_case_fails_the_gate(void **state)
{
    (void)state;
    const ran *slower = gate(copy_in("slower"), copy_in("old"));
    assert_exit(slower, 1);
    assert_contains(slower->out, "old median  new median  paired change");
    assert_matches(slower->out, "^slower +nonlinear/circle/scripted/faulty/f64/2/ .* \\+15%");
    assert_matches(slower->out, "^same +nonlinear/circle/scripted/faulty/f64/1/ .* \\+0%");
    /* After a warm-up of each, the two sides swap places from round to round. */
    assert_contains(slower->err, "<f><s><s><f><f><s><s><f>");

    const ran *faster = gate(copy_in("new"), copy_in("slower"));
    assert_exit(faster, 0);
    assert_matches(faster->out, " -13% ");
}

static void old_may_be_a_prefix_or_a_build(void **state)
{
    (void)state;
    static const char *const places[] = {
        "lib/solvebench/faulty.so", "lib/x86_64-linux-gnu/solvebench/faulty.so",
        "lib64/solvebench/faulty.so", "plugins/faulty/faulty.so", "reference/faulty/faulty.so"};
    for (size_t i = 0; i < SB_COUNT(places); i++) {
        const ran *same = gate(copy_in("new"), holding("old", places[i]));
        assert_exit(same, 0);
        assert_contains(same->out, "2 cases, 2 same");
    }
    assert_contains(gate(copy_in("new"), holding("old", "other.so"))->err, "none of the backends");
    assert_exit(gate(copy_in("new"), text_of("%s/twin.so", holding("old", "twin.so"))), 0);
}

static void only_the_new_side_must_be_right(void **state)
{
    (void)state;
    const ran *broken = gate(copy_in("broken"), copy_in("old"));
    assert_exit(broken, 1);
    assert_contains(broken->out, "2 stopped passing");
    const char *folder = scratch_path("run");
    assert_exit(shell("%s", gate_line(copy_in("new"), copy_in("broken"), folder)), 0);
    assert_contains(shell("solvebench compare %s", folder)->out, "2 fixed");
}

static void half_a_pair_is_measured_again_whole(void **state)
{
    (void)state;
    const char *folder = scratch_path("run");
    assert_exit(shell("%s", gate_line(copy_in("slower"), copy_in("old"), folder)), 0);
    assert_exit(shell("cd %s && sed -i /complete/d machine.csv && sed -i '$d' results.csv", folder),
                0);
    assert_contains(shell("solvebench compare %s", folder)->err, "did not finish");
    assert_exit(shell("solvebench run --resume %s", folder), 0);
    assert_int_equal(csv_rows(folder_text(folder, "results.csv")), 4);
    assert_contains(shell("solvebench compare %s", folder)->out, "1 slower, 1 same");
}

static void shards_of_a_gate_merge(void **state)
{
    (void)state;
    const char *line = gate_line(copy_in("slower"), copy_in("old"), "shard-$i");
    const ran *merged = shell("cd %s && for i in 1 2; do %s --shard $i/2; done && "
                              "solvebench merge shard-* --out whole && solvebench compare whole",
                              scratch_path(""), line);
    assert_exit(merged, 1);
    assert_contains(merged->out, "1 slower, 1 same");
}

static void the_sides_take_turns_on_an_exclusive_card(void **state)
{
    (void)state;
    g_setenv("FAULTY_CARD", scratch_file("card", ""), TRUE);
    const ran *slower = gate(copy_in("slower"), copy_in("old"));
    g_unsetenv("FAULTY_CARD");
    assert_contains(slower->out, "1 slower, 1 same");
}

static void a_plain_run_is_no_gate(void **state)
{
    (void)state;
    const ran *plain =
        shell("solvebench compare %s", run_folder(0, "wood %s --size 1", faulty_backend()));
    assert_exit(plain, 2);
    assert_contains(plain->err, "not made by 'run --against'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_slower_case_fails_the_gate),
        cmocka_unit_test(old_may_be_a_prefix_or_a_build),
        cmocka_unit_test(only_the_new_side_must_be_right),
        cmocka_unit_test(half_a_pair_is_measured_again_whole),
        cmocka_unit_test(shards_of_a_gate_merge),
        cmocka_unit_test(the_sides_take_turns_on_an_exclusive_card),
        cmocka_unit_test(a_plain_run_is_no_gate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
