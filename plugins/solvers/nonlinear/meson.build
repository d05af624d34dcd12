driver_sources += files('driver.c', 'eliminate.c')
foreach name : ['batch', 'halley', 'levenberg-marquardt', 'lu', 'newton', 'search', 'secant',
                'trust-region']
  kernel_files += files('kernels' / name + '.h')
endforeach
