harness_sources += files('table.c')
harness_sources += files('market.c', 'matrix.c')
