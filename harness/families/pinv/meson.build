harness_sources += files('algebra.c', 'family.c', 'generate.c', 'vary.c', 'verify.c')
