harness_sources += files('inputs.c', 'table.c', 'workload.c')
subdir('nonlinear')
subdir('ode')
subdir('pinv')
