harness_sources += files(
  'agenda.c', 'build.c', 'conserved.c', 'extrapolation.c', 'family.c', 'first-step.c', 'graphs.c',
  'integrator.c', 'lanes-lu.c', 'metrics.c', 'open.c', 'reference.c', 'schedule.c', 'screen.c', 'subjects.c',
  'switches.c', 'verify.c')
