test_support = declare_dependency(
  link_with: static_library('support', 'support/support.c',
    c_args: ['-DSB_SOURCE_ROOT="@0@"'.format(meson.project_source_root()),
             '-DSB_BUILD_ROOT="@0@"'.format(meson.project_build_root())],
    dependencies: [harness, cmocka]),
  dependencies: [harness, cmocka],
  include_directories: '.')

test_env = environment()
test_env.set('UBSAN_OPTIONS', 'halt_on_error=1:print_stacktrace=1')
test_env.set('ASAN_OPTIONS', 'verify_asan_link_order=0:allocator_may_return_null=1:intercept_tls_get_addr=0')
test_env.set('LSAN_OPTIONS',
  'print_suppressions=0:suppressions=' + meson.current_source_dir() / 'support/leaks.supp')
test_kwargs = {'env': test_env, 'timeout': 600}

# Each folder adds the paths of its test programs, without ".c", to one of these. The slow ones
# spend their time in compilers and other programs, so the sanitized build leaves them out. Sweeps
# are slower still, and only .ci/run runs them.
quick_tests = []
slow_tests = []
sweep_tests = []

subdir('base')
subdir('formats')
subdir('model')
subdir('simulator')
subdir('plugins')
subdir('families')
subdir('run')
subdir('report')
subdir('packaging')

foreach suite, paths : {'sweep': sweep_tests, 'slow': slow_tests, 'quick': quick_tests}
  foreach path : paths
    test(path, executable(path.underscorify(), path + '.c', dependencies: test_support),
      suite: suite, depends: [solvebench, worker_library, plugins], kwargs: test_kwargs)
  endforeach
endforeach

# scripts/fuzz links these with libFuzzer. Here they are only kept compiling, and linted.
static_library('fuzz', 'fuzz/gmsh.c', 'fuzz/market.c', 'fuzz/matrix-csv.c', dependencies: harness)
