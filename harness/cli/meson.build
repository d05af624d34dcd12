cli_sources = files(
  'check.c',
  'command.c',
  'emit.c',
  'flags.c',
  'list.c',
  'main.c',
  'run.c',
  'solve.c',
  'worker.c',
)
