quick_tests += ['formats/table']
quick_tests += ['formats/matrix']
