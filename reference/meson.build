subdir('minpack')
subdir('gsl')
subdir('opencv')
subdir('lapack')
