harness_sources += files('table.c', 'workload.c')
