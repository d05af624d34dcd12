quick_tests += ['report/results', 'report/verdicts']
slow_tests += ['report/pages']
