harness_sources += files('columns.c', 'family.c', 'judge.c', 'lu.c', 'magnitude.c', 'minimum.c',
  'point.c', 'root.c', 'verify.c')
