harness_sources += files(
  'changes.c', 'chart.c', 'claims.c', 'devices.c', 'duel.c', 'fields.c', 'figure.c', 'filter.c',
  'gallery.c', 'headline.c', 'history.c', 'machines.c', 'page.c', 'pattern.c', 'profile.c',
  'query.c', 'rows.c', 'sheet.c', 'speedups.c', 'summary.c', 'sweep.c')

harness_sources += files('compare.c', 'pairs.c')
