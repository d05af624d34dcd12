harness_sources += files(
  'against.c', 'audit.c', 'disk.c', 'scratch.c', 'axes.c', 'clocks.c', 'probe.c', 'catalogue.c', 'channel.c', 'conformance.c', 'contest.c', 'display.c', 'entry.c',
  'facts.c', 'junit.c', 'loader.c',
  'measure.c', 'plan.c', 'plan-checks.c', 'plugin.c', 'python.c', 'remote.c', 'roster.c',
  'server.c', 'session.c',
  'suite.c', 'waiting.c', 'wire.c', 'worker.c')

harness_sources += vcs_tag(input: 'commit.h.in', output: 'commit.h', fallback: 'unknown',
  command: ['git', 'describe', '--always', '--dirty', '--abbrev=12'])
