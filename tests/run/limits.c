/* A limit is checked before the work is done, and a run that is stopped leaves nothing behind. */
#include "base/memory.h"
#include "run/faulty.h"

static void lua_is_stopped_inside_its_library(void **state)
{
    (void)state;
    static const char *const files[] = {
        "local s = ('x'):rep(1e8)\nwhile true do local t = s .. 'y' end",
        "\nstring.find(('a'):rep(60), ('a*'):rep(12) .. 'b')",
    };
    for (size_t i = 0; i < SB_COUNT(files); i++) {
        const ran *stopped =
            shell("prlimit --cpu=10 solvebench solve %s", scratch_file("long.lua", files[i]));
        assert_exit(stopped, 2);
        assert_contains(stopped->err, "long.lua:2: still running at the time limit of 3 s");
    }
}

static void a_batch_too_large_for_the_process_is_refused(void **state)
{
    (void)state;
#ifdef __SANITIZE_ADDRESS__
    print_message("skipped: the sanitizer needs all of the address space\n");
    skip();
#endif
    const char *problem = scratch_file(
        "observed.lua", "return ode { start = { 1 }, parameters = { k = uniform(1, 2) },\n"
                        "  rhs = function(t, y) return { -y[1] } end,\n"
                        "  observe = function(p)\n"
                        "    local times = {}\n"
                        "    for i = 1, 100000 do times[i] = i * p.k end\n"
                        "    return times end }\n");
    const ran *refused = shell("prlimit --as=5632000000 --cpu=10 solvebench run %s --size 2000 "
                               "--backend openmp --out %s",
                               problem, scratch_path("run"));
    assert_exit(refused, 2);
    assert_contains(refused->err, "observed at size 2000 needs about");
}

static void the_tightest_control_group_counts(void **state)
{
    (void)state;
    const char *root = scratch_path("");
    assert_exit(shell("cd %s && mkdir -p slurm/job/step memory/job && echo max > memory.max && "
                      "echo max > slurm/job/step/memory.max && cd slurm/job && "
                      "echo 1000 > memory.max && echo 300 > memory.current && "
                      "printf 'anon 200\\nactive_file 40\\ninactive_file 60\\n' > memory.stat && "
                      "echo 500 > ../../memory/job/memory.limit_in_bytes",
                      root),
                0);
    assert_near(sb_cgroup_room(root, "0::/slurm/job/step\n"), 800, 0);
    assert_near(sb_cgroup_room(root, "5:cpu:/other\n4:memory:/job\n"), 500, 0);
    assert_true(isinf(sb_cgroup_room(root, "0::/\n")));
}

static void a_stopped_run_leaves_no_compiler_and_no_folder(void **state)
{
    (void)state;
    static const char *const signals[] = {"INT", "KILL"};
    for (size_t i = 0; i < SB_COUNT(signals); i++)
        assert_exit(
            shell("cd %s && mkdir tmp\n"
                  "TMPDIR=$PWD/tmp env --default-signal=INT solvebench run wood %s "
                  "--method long-compiler --out run & run=$!\n"
                  "until compiler=$(grep -hs . tmp/*/compiler); do kill -0 $run || exit; "
                  "sleep 0.02; done\n"
                  "kill -s %s $run\n"
                  "for try in $(seq 400); do\n"
                  "  grep -qs '^State:.[^Z]' /proc/$compiler/status || { rmdir tmp && exit; }\n"
                  "  sleep 0.05; done; exit 1",
                  scratch_path(""), faulty_backend(), signals[i]),
            0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lua_is_stopped_inside_its_library),
        cmocka_unit_test(a_batch_too_large_for_the_process_is_refused),
        cmocka_unit_test(the_tightest_control_group_counts),
        cmocka_unit_test(a_stopped_run_leaves_no_compiler_and_no_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
