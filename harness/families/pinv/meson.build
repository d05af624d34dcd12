harness_sources += files('algebra.c', 'family.c', 'generate.c', 'verify.c')
