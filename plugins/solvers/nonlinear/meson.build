driver_sources += files('driver.c', 'eliminate.c', 'fit.c', 'rows.c')
foreach name : ['batch', 'descent', 'equations', 'fit', 'halley', 'jacobian', 'levenberg-marquardt',
                'lu', 'newton', 'restarted-newton', 'roots', 'search', 'secant', 'sums',
                'trust-region', 'units']
  kernel_files += files('kernels' / name + '.h')
endforeach
