fs = import('fs')
hip_root = get_option('rocm_toolkit')
if hip_root == ''
  hip_root = '/opt/rocm'
endif
hip_args = fs.is_dir(hip_root / 'include') ? ['-isystem' + hip_root / 'include'] : []

if get_option('hip_platform') == 'amd'
  # Only the headers are needed. rocm.c finds the libraries of the node that it runs on.
  hip_args += ['-D__HIP_PLATFORM_AMD__', '-DSB_ROCM_ROOT="@0@"'.format(hip_root)]
  hip_vendor = files('amd.c', 'rocm.c')
  hip_libraries = [libdl]
  hip_rpath = ''
else
  # CUDA's runtime is linked statically, so it may be older than the node's toolkit. NVRTC is the
  # one that the cuda backend uses, which the node has.
  cudart_root = get_option('hip_nvidia_toolkit') == '' ? cuda_root : get_option('hip_nvidia_toolkit')
  hip_args += ['-D__HIP_PLATFORM_NVIDIA__', '-isystem' + cudart_root / 'include']
  hip_vendor = nvidia_sources
  hip_libraries = [
    cc.find_library('cudart_static', dirs: [cudart_root / 'lib64', cudart_root / 'lib'],
      required: get_option('hip')),
    cc.find_library('nvrtc', dirs: cuda_lib_dirs, required: get_option('hip')),
    cc.find_library('cuda', required: get_option('hip'),
      dirs: [cuda_root / 'lib64/stubs', cuda_root / 'lib/stubs']),
    cc.find_library('rt'), dependency('threads')]
  hip_rpath = ':'.join(cuda_lib_dirs)
endif

hip_device = dependency('', required: false)
if hip_libraries[0].found() and cc.has_header('hip/hiprtc.h', args: hip_args, required: get_option('hip'))
  hip_device = declare_dependency(
    sources: [files('api.c'), gpu_sources, hip_vendor],
    include_directories: '.', compile_args: hip_args, dependencies: hip_libraries)
  plugins += shared_module('hip', hip_sources,
    dependencies: [peer_support, hip_device, hip_deps],
    install_rpath: hip_rpath, kwargs: backend_kwargs)
endif
