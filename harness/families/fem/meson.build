harness_sources += files('contact.c', 'element.c', 'exact.c', 'family.c', 'fields.c', 'grid.c',
  'groups.c', 'heat.c', 'inputs.c', 'mesh.c', 'network.c', 'open.c', 'output.c', 'solution.c',
  'space.c', 'vary.c', 'verify.c')
