kernel_files += files('kernels/peaks.h', 'kernels/settle.h', 'kernels/tape.h')
foreach name : ['common', 'cpu', 'cuda', 'derived', 'exp-avx512', 'lanes', 'lanes-avx512',
                'lanes-generic', 'moves', 'one-lane', 'opencl']
  kernel_files += files('kernels/prelude' / name + '.h')
endforeach
embedded = custom_target('embedded', input: kernel_files, output: 'embedded.c',
  command: [find_program('embed'), '@INPUT@'], capture: true)

backend_core = static_library('backend', embedded,
  'backend.c', 'job.c', 'nvml.c', 'peaks.c', 'session.c', 'settle.c', 'source.c', 'transfer.c',
  'tune.c',
  c_args: strict, dependencies: peer_support, gnu_symbol_visibility: 'hidden')

gpu_sources = files('gpu/compile.c', 'gpu/device.c')
nvidia_sources = files('gpu/nvidia.c')
