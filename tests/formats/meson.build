quick_tests += ['formats/table']
quick_tests += ['formats/matrix']
quick_tests += 'formats/gmsh'
