quick_tests += ['formats/table']
