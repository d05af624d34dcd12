kernel_files += files(
  'kernels/batch.h', 'kernels/cholesky.h', 'kernels/columns.h', 'kernels/depths.h',
  'kernels/entries.h', 'kernels/form.h', 'kernels/gram-schmidt.h', 'kernels/jacobi.h',
  'kernels/packed.h', 'kernels/pivots.h', 'kernels/product.h', 'kernels/skinny.h', 'kernels/team.h',
  'kernels/thin.h')

# Every backend needs OpenBLAS, for the SVD that is the last resort.
openblas = dependency('openblas', include_type: 'system')
host_svd = declare_dependency(sources: files('svd.c'), dependencies: openblas)
driver_sources += files(
  'bands.c', 'batch.c', 'dense.c', 'driver.c', 'factor.c', 'paper.c', 'probe.c', 'product.c',
  'qr.c', 'robust.c', 'skinny.c', 'solver.c', 'survey.c', 'symmetric.c')

openmp_sources += files('no-blas.c')
openmp_deps += host_svd
clblast = dependency('clblast', required: false, include_type: 'system')
opencl_sources += files(clblast.found() ? 'clblast.c' : 'no-blas.c')
opencl_deps += [host_svd, clblast]
has_cublas = cc.has_header('cublas_v2.h', args: '-isystem' + cuda_root / 'include')
cuda_sources += files(has_cublas ? 'cublas.c' : 'no-blas.c')
cuda_deps += host_svd
hip_sources += files('no-blas.c')
hip_deps += host_svd
