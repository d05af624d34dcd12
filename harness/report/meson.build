harness_sources += files('results.c')
