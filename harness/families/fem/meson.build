harness_sources += files('element.c', 'exact.c', 'family.c', 'grid.c', 'inputs.c', 'mesh.c',
  'network.c', 'output.c', 'solution.c', 'space.c', 'vary.c', 'verify.c')
