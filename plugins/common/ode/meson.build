kernel_files += files(
  '../../kernels/ode/control.h', '../../kernels/ode/dopri5.h', '../../kernels/ode/integrate.h',
  '../../kernels/ode/rodas3.h', '../../kernels/ode/sort.h', '../../kernels/ode/tasks.h')
# The gsl peer takes the same right-hand side.
ode_split_source = files('split.c')
driver_sources += ode_split_source + files('driver.c', 'fit.c', 'metrics.c', 'order.c', 'passes.c')
