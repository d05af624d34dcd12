harness_sources += files('family.c', 'verify.c')
