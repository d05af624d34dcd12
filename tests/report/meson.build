quick_tests += ['report/headline', 'report/history', 'report/judge', 'report/ratios', 'report/results', 'report/verdicts']
slow_tests += ['report/figures', 'report/pages']
