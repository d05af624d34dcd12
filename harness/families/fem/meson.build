harness_sources += files('element.c', 'family.c', 'inputs.c', 'mesh.c', 'output.c', 'solution.c',
  'space.c', 'verify.c')
