harness_sources += files(
  'chart.c', 'claims.c', 'fields.c', 'figure.c', 'page.c', 'query.c', 'summary.c')

harness_sources += files('compare.c', 'pairs.c', 'series.c')
