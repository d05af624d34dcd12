opencl = dependency('OpenCL', required: get_option('opencl'), include_type: 'system')
opencl_device = dependency('', required: false)
if opencl.found()
  opencl_device = declare_dependency(sources: files('device.c', 'drivers.c', 'open.c'),
    dependencies: [opencl, dependency('threads')])
  plugins += shared_module('opencl', opencl_sources,
    dependencies: [peer_support, opencl_device, opencl_deps],
    kwargs: backend_kwargs)
endif
