harness_sources += files('chart.c', 'fields.c', 'figure.c', 'page.c', 'query.c', 'results.c', 'summary.c')
