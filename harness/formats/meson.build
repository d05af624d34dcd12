harness_sources += files('table.c')
harness_sources += files('gmsh.c', 'shapes.c', 'gmsh-mesh.c', 'vtu.c')
harness_sources += files('market.c', 'matrix.c')
