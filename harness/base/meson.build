harness_sources += files('base.c', 'metrics.c', 'options.c', 'paths.c', 'text.c')
