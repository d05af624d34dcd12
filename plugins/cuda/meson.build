cuda_includes = '-isystem' + cuda_root / 'include'
nvrtc = cc.find_library('nvrtc', dirs: cuda_lib_dirs, required: get_option('cuda'))
cuda_device = dependency('', required: false)
if nvrtc.found() and cc.has_header('nvrtc.h', args: cuda_includes, required: get_option('cuda'))
  cuda_device = declare_dependency(
    sources: [files('api.c'), gpu_sources, nvidia_sources],
    include_directories: '.', compile_args: cuda_includes, dependencies: nvrtc)
  plugins += shared_module('cuda', cuda_sources,
    dependencies: [peer_support, cuda_device, cuda_deps],
    install_rpath: ':'.join(cuda_lib_dirs), kwargs: backend_kwargs)
endif
