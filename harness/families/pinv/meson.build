harness_sources += files(
  'algebra.c', 'family.c', 'generate.c', 'judge.c', 'print.c', 'vary.c', 'verify.c')
