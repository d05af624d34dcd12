driver_sources += files('driver.c', 'eliminate.c')
foreach name : ['batch', 'equations', 'halley', 'jacobian',
                'levenberg-marquardt', 'lu', 'newton', 'restarted-newton', 'roots', 'search', 'secant', 'trust-region',
                'units']
  kernel_files += files('kernels' / name + '.h')
endforeach
