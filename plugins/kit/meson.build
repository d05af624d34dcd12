# Code generation, the host's compiler and threads, the cache, and the public kit on top of them.
kit_sources = files(
  'cache.c', 'codegen.c', 'host.c', 'host-compiler.c', 'interpret.c', 'job.c', 'nonlinear.c',
  'ode.c', 'pinv.c', 'settle.c', 'source.c', 'split.c', 'tape.c')

# The built-in backends link it all in, and may use the headers of this folder too.
peer_support = declare_dependency(
  link_with: static_library('peer_support', kit_sources,
    c_args: strict, dependencies: [abi, glib, openmp], include_directories: plugin_includes,
    gnu_symbol_visibility: 'hidden'),
  dependencies: [abi, glib, libm, libdl, openmp],
  include_directories: plugin_includes,
  # OpenMP's threads outlive a dlclose, and so must the code that they run.
  link_args: '-Wl,-z,nodelete')
