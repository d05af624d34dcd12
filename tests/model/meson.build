quick_tests += ['model/graphs', 'model/scripts']
