harness_sources += files('family.c', 'judge.c', 'lu.c', 'magnitude.c', 'point.c', 'root.c',
  'verify.c')
