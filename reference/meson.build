subdir('minpack')
