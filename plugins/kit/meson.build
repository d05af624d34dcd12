# What backends and peers share: code generation, the host's compiler and threads, and the cache.
peer_support = declare_dependency(
  link_with: static_library('peer_support',
    'cache.c', 'codegen.c', 'host.c', 'host-compiler.c',
    'peer.c', 'settle.c', 'tape.c',
    c_args: strict, dependencies: [abi, glib, openmp], include_directories: plugin_includes,
    gnu_symbol_visibility: 'hidden'),
  dependencies: [abi, glib, libm, libdl, openmp],
  include_directories: plugin_includes,
  # OpenMP's threads outlive a dlclose, and so must the code that they run.
  link_args: '-Wl,-z,nodelete')
