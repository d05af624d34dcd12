openmp_device = dependency('', required: false)
if get_option('openmp').allowed()
  openmp_device = declare_dependency(sources: files('device.c'))
  plugins += shared_module('openmp', openmp_sources,
    dependencies: [peer_support, openmp_device, openmp_deps],
    kwargs: backend_kwargs)
endif
