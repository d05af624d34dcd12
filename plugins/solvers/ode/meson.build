kernel_files += files(
  'kernels/control.h', 'kernels/dopri5.h', 'kernels/integrate.h',
  'kernels/rodas3.h', 'kernels/sort.h', 'kernels/tasks.h')
driver_sources += files('driver.c', 'fit.c', 'metrics.c', 'order.c', 'passes.c')
