hip_root = get_option('rocm_toolkit')
hip_args = hip_root == '' ? [] : ['-isystem' + hip_root / 'include']
hip_lib_dirs = hip_root == '' ? [] : [hip_root / 'lib']

if get_option('hip_platform') == 'amd'
  hip_args += '-D__HIP_PLATFORM_AMD__'
  hip_vendor = files('amd.c')
  hip_runtime = cc.find_library('amdhip64', dirs: hip_lib_dirs, required: get_option('hip'))
  # Before ROCm 5.3, hipRTC is within the runtime.
  hip_libraries = [hip_runtime, cc.find_library('hiprtc', dirs: hip_lib_dirs, required: false)]
else
  # The headers map each call to CUDA's runtime, its driver or NVRTC.
  cudart_root = get_option('hip_nvidia_toolkit') == '' ? cuda_root : get_option('hip_nvidia_toolkit')
  hip_args += ['-D__HIP_PLATFORM_NVIDIA__', '-isystem' + cudart_root / 'include']
  hip_lib_dirs = [cudart_root / 'lib64', cudart_root / 'lib']
  hip_vendor = nvidia_sources
  hip_runtime = cc.find_library('cudart_static', dirs: hip_lib_dirs, required: get_option('hip'))
  hip_libraries = [
    hip_runtime,
    cc.find_library('nvrtc', dirs: hip_lib_dirs, required: get_option('hip')),
    cc.find_library('cuda', required: get_option('hip'),
      dirs: [cudart_root / 'lib/stubs', cudart_root / 'lib64/stubs', cuda_root / 'lib64/stubs']),
    cc.find_library('rt'), dependency('threads')]
endif

hip_device = dependency('', required: false)
if hip_runtime.found() and cc.has_header('hip/hiprtc.h', args: hip_args, required: get_option('hip'))
  hip_device = declare_dependency(
    sources: [files('api.c'), gpu_sources, hip_vendor],
    include_directories: '.', compile_args: hip_args, dependencies: hip_libraries)
  plugins += shared_module('hip', hip_sources,
    dependencies: [peer_support, hip_device, hip_deps],
    install_rpath: ':'.join(hip_lib_dirs), kwargs: backend_kwargs)
endif
