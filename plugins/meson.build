plugin_includes = include_directories('.')
subdir('kit')

# The installed kit. It is built here since every NAME.so in a folder below is taken for a backend.
kit_library = shared_library('solvebench-kit', kit_sources,
  c_args: strict, dependencies: [abi, glib, libm, libdl, openmp],
  link_args: ['-Wl,-z,nodelete',
              '-Wl,--version-script=' + meson.current_source_dir() / 'kit/exports.map'],
  link_depends: 'kit/exports.map', soversion: '1', install: true)
kit = declare_dependency(link_with: kit_library, dependencies: [abi, libm])

# The harness's server, for the worker of a backend in Python.
worker_library = shared_library('solvebench-worker', 'python/serve.c',
  c_args: strict, dependencies: harness, link_args: '-Wl,--exclude-libs,ALL', install: true)

kernel_files = []
driver_sources = files('solvers/drivers.c')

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
subdir('solvers/nonlinear')
subdir('solvers/interval')
subdir('solvers/ode')
subdir('solvers/fem')
subdir('solvers/pinv')

subdir('device')
drivers = static_library('drivers', driver_sources,
  c_args: strict, dependencies: peer_support, gnu_symbol_visibility: 'hidden')

backend_kwargs = plugin_kwargs + {'c_args': strict, 'link_whole': [backend_core, drivers]}

# The tests link with each NAME_device too.
subdir('openmp')
subdir('opencl')
subdir('cuda')
subdir('hip')
