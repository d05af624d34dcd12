cli_sources = files(
  'check.c',
  'command.c',
  'compare.c',
  'emit.c',
  'flags.c',
  'list.c',
  'main.c',
  'merge.c',
  'report.c',
  'run.c',
  'solve.c',
  'worker.c',
)
