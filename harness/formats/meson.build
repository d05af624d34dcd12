harness_sources += files(
  'table.c', 'table-labels.c', 'table-layout.c', 'table-numbers.c', 'table-split.c', 'table-write.c')
harness_sources += files('gmsh.c', 'gmsh-groups.c', 'gmsh-merge.c',
  'shapes.c', 'gmsh-mesh.c', 'vtu.c')
harness_sources += files('market.c', 'matrix.c')
