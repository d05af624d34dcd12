kernel_files += files(
  'kernels/control.h', 'kernels/dopri5.h', 'kernels/integrate.h',
  'kernels/rodas3.h', 'kernels/sort.h', 'kernels/tasks.h')
# The gsl peer takes the same right-hand side.
ode_split_source = files('split.c')
driver_sources += ode_split_source + files('driver.c', 'fit.c', 'metrics.c', 'order.c', 'passes.c')
