# The stand-ins have the real libraries' names, so that dlopen finds them.
python = find_program('/usr/bin/python3', 'python3', required: false)
simulated_cuda = []
simulated_hip = []
simulated_libraries = []
if not python.found()
  subdir_done()
endif

# The interpreter needs the host's vectors and fused multiply-add for its speed. It is never
# installed, so it runs where it was built.
simulator = shared_library('simulator',
  'arithmetic.c', 'card.c', 'engine.c', 'memory.c', 'module.c', 'queue.c', 'races.c', 'traffic.c',
  c_args: ['-DSIM_SOURCE="@0@"'.format(meson.current_source_dir()),
           '-DSIM_BUILD="@0@"'.format(meson.current_build_dir()),
           '-DSIM_PYTHON="@0@"'.format(python.full_path()),
           cc.get_supported_arguments('-march=native', '-mprefer-vector-width=512', '-fopenmp-simd',
             '-ffp-contract=off', '-fno-math-errno', '-fno-trapping-math', '-fno-strict-aliasing',
             '-fno-semantic-interposition', '-Wno-type-limits')],
  link_args: '-Wl,-Bsymbolic-functions', dependencies: [glib, libm])
stand_in = {'link_with': simulator, 'dependencies': [glib, libdl]}

if cuda_device.found()
  stand_in_cuda = stand_in + {'c_args': cuda_includes}
  simulated_cuda = [
    simulator,
    shared_library('cuda', 'driver.c', 'compiler.c', 'runtime.c', soversion: '1',
      kwargs: stand_in_cuda),
    shared_library('nvidia-ml', 'nvml.c', soversion: '1', kwargs: stand_in)]
  host_algebra = [dependency('openblas', include_type: 'system'),
                  dependency('lapacke', include_type: 'system', required: false)]
  foreach name, header : {'cublas': 'cublas_v2.h', 'cusolver': 'cusolverDn.h'}
    if host_algebra[1].found() and cc.has_header(header, args: cuda_includes)
      simulated_libraries += shared_library(name, name + '.c', c_args: cuda_includes,
        soversion: cc.get_define(name.to_upper() + '_VER_MAJOR', args: cuda_includes,
          prefix: '#include <@0@>'.format(header)),
        link_with: simulator, dependencies: [glib, host_algebra])
    endif
  endforeach
endif

# amdgpu.py knows the bitcode of Debian's ROCm 5, whose compiler is LLVM 15.
if (hip_device.found() and get_option('hip_platform') == 'amd' and
    find_program('llc-15', required: false).found() and
    cc.get_define('HIP_VERSION_MAJOR', args: hip_args, prefix: '#include <hip/hip_version.h>') == '5')
  simulated_hip = [
    simulator,
    shared_library('simulated-hip', 'driver.c', 'compiler.c', c_args: hip_args, kwargs: stand_in)]
endif

alias_target('simulator', simulator, simulated_cuda, simulated_hip, simulated_libraries)

subdir('tests')
