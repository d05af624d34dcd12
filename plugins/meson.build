# What backends and peers share: code generation, the host's compiler and threads, and the cache.
plugin_includes = include_directories('.')
peer_support = declare_dependency(
  link_with: static_library('peer_support',
    'common/cache.c', 'common/codegen.c', 'common/host.c', 'common/host-compiler.c',
    'common/peer.c', 'common/settle.c', 'common/tape.c',
    c_args: strict, dependencies: [abi, glib, openmp], gnu_symbol_visibility: 'hidden'),
  dependencies: [abi, glib, libm, libdl, openmp],
  include_directories: plugin_includes,
  # OpenMP's threads outlive a dlclose, and so must the code that they run.
  link_args: '-Wl,-z,nodelete')

kernel_files = files(
  'kernels/prelude/common.h', 'kernels/prelude/cpu.h', 'kernels/prelude/cuda.h',
  'kernels/prelude/derived.h', 'kernels/prelude/lanes.h', 'kernels/prelude/lanes-avx512.h',
  'kernels/prelude/lanes-generic.h', 'kernels/prelude/one-lane.h', 'kernels/prelude/opencl.h',
  'kernels/peaks.h', 'kernels/tape.h')
driver_sources = files('common/drivers.c')

# What a family needs in one backend alone.
openmp_sources = []
openmp_deps = []
opencl_sources = []
opencl_deps = []
cuda_sources = []
cuda_deps = []
hip_sources = []
hip_deps = []

cuda_root = get_option('nvidia_toolkit')
if cuda_root == ''
  nvcc = find_program('nvcc', required: false)
  fs = import('fs')
  cuda_root = '/usr/local/cuda'
  if nvcc.found() and fs.exists(fs.parent(fs.parent(nvcc.full_path())) / 'include/nvrtc.h')
    cuda_root = fs.parent(fs.parent(nvcc.full_path()))
  endif
endif
cuda_lib_dirs = [cuda_root / 'lib64', cuda_root / 'lib']

# The families: each adds to the lists above.
subdir('common/nonlinear')
subdir('common/interval')
subdir('common/ode')
subdir('common/fem')
subdir('common/pinv')

embedded = custom_target('embedded', input: kernel_files, output: 'embedded.c',
  command: [find_program('common/embed'), '@INPUT@'], capture: true)

backend_core = static_library('backend', embedded,
  'common/backend.c', 'common/job.c', 'common/nvml.c', 'common/peaks.c', 'common/session.c',
  'common/source.c',
  c_args: strict, dependencies: peer_support, gnu_symbol_visibility: 'hidden')
drivers = static_library('drivers', driver_sources,
  c_args: strict, dependencies: peer_support, gnu_symbol_visibility: 'hidden')

gpu_sources = files('common/gpu/compile.c', 'common/gpu/device.c')
nvidia_sources = files('common/gpu/nvidia.c')

backend_kwargs = plugin_kwargs + {'c_args': strict, 'link_whole': [backend_core, drivers]}

# The tests link with each NAME_device too.
subdir('openmp')
subdir('opencl')
subdir('cuda')
subdir('hip')
