usable = get_option('openmp').allowed()
foreach needed : openmp_deps
  usable = usable and needed.found()
endforeach

if usable
  plugins += shared_module('openmp', 'device.c', openmp_sources,
    c_args: strict, link_whole: backend_library, dependencies: [peer_support, openmp_deps],
    kwargs: plugin_kwargs)
endif
