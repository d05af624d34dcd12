harness_sources += files('merge.c', 'results.c', 'store.c')
