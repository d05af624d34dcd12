cli_sources = files(
  'check.c',
  'command.c',
  'emit.c',
  'flags.c',
  'list.c',
  'main.c',
  'report.c',
  'run.c',
  'solve.c',
  'worker.c',
)
