subdir('minpack')
subdir('gsl')
