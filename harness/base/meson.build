harness_sources += files(
  'base.c', 'judge.c', 'memory.c', 'metrics.c', 'options.c', 'paths.c', 'shared.c', 'statistics.c', 'text.c')
