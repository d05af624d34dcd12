harness_sources += files('chart.c', 'claims.c', 'fields.c', 'figure.c', 'page.c', 'query.c', 'results.c', 'summary.c')
harness_sources += files('compare.c', 'merge.c', 'pairs.c', 'series.c', 'store.c')
