kernel_files += files(
  'kernels/control.h', 'kernels/explicit.h', 'kernels/integrate.h', 'kernels/lu.h',
  'kernels/rosenbrock.h', 'kernels/sort.h', 'kernels/tasks.h')
driver_sources += files(
  'driver.c', 'fit.c', 'metrics.c', 'order.c', 'passes.c', 'program.c', 'steppers.c')
