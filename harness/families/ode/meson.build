harness_sources += files('build.c', 'conserved.c', 'family.c', 'metrics.c', 'open.c',
                         'reference.c', 'schedule.c', 'verify.c')
