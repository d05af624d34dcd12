quick_tests += ['report/history', 'report/ratios', 'report/results', 'report/verdicts']
slow_tests += ['report/figures', 'report/pages']
