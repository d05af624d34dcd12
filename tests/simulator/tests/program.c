/* scripts/simulate as a user runs it, and what the program makes of a simulated device's times. */
#include "support/support.h"

static const char *simulate;

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_MULTILINE, 0);
}

static void one_call_sees_every_simulated_backend(G_GNUC_UNUSED void **state)
{
    const ran *r = shell("%s list backends", simulate);
    assert_true(matches("^cuda +usable +simulated sm_90", r->out));
    assert_true(matches("^cusolver +usable +simulated sm_90", r->out));
    if (g_file_test(build_path("tests/simulator/libsimulated-hip.so"), G_FILE_TEST_EXISTS))
        assert_true(matches("^hip +usable +simulated gfx90a", r->out));
    r = shell("SIMULATE_PROGRAM=echo %s two 'words here'", simulate);
    assert_string_equal(r->out, "two words here\n");
}

/* openmp runs beside it, to show that the same run does form speed-ups. */
static void a_simulated_time_forms_no_speed_up(G_GNUC_UNUSED void **state)
{
    const char *out = scratch_path("run");
    const ran *r =
        shell("%s run uniform --size 24 --samples 3 --backend cuda,openmp,lapack,cusolver --out %s",
              simulate, out);
    assert_exit(r, 0);
    const char *results = folder_text(out, "results.csv");
    for (size_t row = 0; row < csv_rows(results); row++) {
        assert_string_equal(csv_cell(results, row, "status"), "pass");
        assert_int_equal(g_str_has_prefix(csv_cell(results, row, "device"), "simulated"),
                         g_str_has_prefix(csv_cell(results, row, "backend"), "cu"));
    }
    assert_true(matches(" openmp .*[0-9]x lapack", r->out));
    assert_true(matches(" cuda .*\\(simulated\\)", r->out));
    assert_false(matches(" cuda .*[0-9]x |[0-9]x cusolver", r->out));

    assert_exit(shell("solvebench report %s", out), 0);
    const char *summary = folder_text(out, "report/summary.md");
    assert_true(matches("^\\|.* openmp, .* lapack, .*×", summary));
    assert_false(matches("(cuda|cusolver).*(×|roofline)", summary));
    assert_false(matches("/(cuda|cusolver)/", folder_text(out, "report/speedup-pinv.dat")));
}

/* Any ratio at all would bear these out, as the same results do under another device's name. */
static void a_simulated_time_settles_no_claim(G_GNUC_UNUSED void **state)
{
    g_autofree char *figure = g_path_get_dirname(scratch_file(
        "figure.ini",
        "[figure]\ntitle=T\nclaim=C\nsamples=3\n[chart time]\nx=size\ny=time_s\nseries={where}\n"
        "[check "
        "own]\nclaim=A\ncases=backend=cuda\nbaseline=backend=lapack\nvalue=speedup\nleast=0\n"
        "says=OWN\n"
        "[check peer]\nclaim=B\ncases=backend=openmp\nbaseline=backend=cusolver\nvalue=speedup\n"
        "least=0\nsays=PEER\n"));
    assert_exit(shell("cp %s %s && printf 'what,size\\nuniform,24\\n' > %s/cases.csv",
                      source_path("plots/pinv-speedup/plot.gp"), figure, figure),
                0);
    const char *out = scratch_path("figures");
    const ran *r = shell("%s reproduce %s --backend cuda,openmp,lapack,cusolver --out %s", simulate,
                         figure, out);
    assert_exit(r, 0);
    assert_contains(r->out, "not testable");
    assert_false(matches("OWN|PEER", r->out));
    r = shell("find %s/runs -name '*.csv' | xargs sed -i s/simulated/real/ && solvebench reproduce "
              "%s --from %s",
              out, figure, out);
    assert_contains(r->out, ": reproduced");
    assert_contains(r->out, "OWN");
    assert_contains(r->out, "PEER");
}

static void its_kernels_are_cached_apart(G_GNUC_UNUSED void **state)
{
    const char *cache = scratch_path("cache");
    for (int round = 0; round < 2; round++) {
        assert_exit(
            shell("SOLVEBENCH_CACHE=%s %s solve lorenz --size 2 --backend cuda", cache, simulate),
            0);
        assert_string_equal(shell("ls %s", cache)->out, "simulated-kernels\n");
    }
    assert_exit(shell("grep -qr 'simulated image' %s/simulated-kernels", cache), 0);
}

static void the_card_may_be_newer_or_older_than_the_toolkit(G_GNUC_UNUSED void **state)
{
    const char *out = scratch_path("run");
    assert_exit(
        shell("SIMULATE_CUDA=sm_990 %s run lorenz --size 8 --samples 1 --backend cuda --out %s",
              simulate, out),
        0);
    assert_contains(folder_text(out, "machine.csv"), "compute_");
    assert_true(matches("^cuda +unusable.*older toolkit",
                        shell("SIMULATE_CUDA=sm_20 %s list backends", simulate)->out));
}

static void an_exclusive_card_serves_one_process(G_GNUC_UNUSED void **state)
{
    const char *cache = scratch_path("simulated-kernels");
    const char *list =
        text_of("env SOLVEBENCH_CACHE=%s SIMULATE_EXCLUSIVE=1 %s list backends", cache, simulate);
    assert_true(matches("^cuda +usable", shell("%s", list)->out));
    assert_true(matches("^cuda +unusable.*exclusive-process",
                        shell("flock %s/exclusive.lock %s", cache, list)->out));
}

static void traffic_is_shown_on_request(G_GNUC_UNUSED void **state)
{
    const char *solve = text_of("%s solve lorenz --size 64 --backend cuda", simulate);
    assert_false(matches("transactions", shell("%s", solve)->err));
    assert_true(matches("^\\w+: \\d+ launches.*\n  loads: \\d+ requests, \\d+ transactions",
                        shell("SIMULATE_TRAFFIC=1 %s", solve)->err));
}

int main(void)
{
    g_setenv("SIMULATE_BUILD", build_path(""), TRUE);
    simulate = source_path("scripts/simulate");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_call_sees_every_simulated_backend),
        cmocka_unit_test(a_simulated_time_forms_no_speed_up),
        cmocka_unit_test(a_simulated_time_settles_no_claim),
        cmocka_unit_test(its_kernels_are_cached_apart),
        cmocka_unit_test(the_card_may_be_newer_or_older_than_the_toolkit),
        cmocka_unit_test(an_exclusive_card_serves_one_process),
        cmocka_unit_test(traffic_is_shown_on_request),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
