harness_sources += files('table.c')
