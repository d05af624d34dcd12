quick_tests += ['report/results', 'report/verdicts']
slow_tests += ['report/figures', 'report/pages']
