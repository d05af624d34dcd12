opencl_deps += dependency('OpenCL', required: get_option('opencl'), include_type: 'system')
usable = true
foreach needed : opencl_deps
  usable = usable and needed.found()
endforeach

if usable
  plugins += shared_module('opencl', 'device.c', 'open.c', opencl_sources,
    c_args: strict, link_whole: backend_library,
    dependencies: [peer_support, opencl_deps, dependency('threads')], kwargs: plugin_kwargs)
endif
