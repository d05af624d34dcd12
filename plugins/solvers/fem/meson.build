driver_sources += files('by-element.c', 'by-nonzero.c', 'driver.c', 'edges.c', 'fans.c',
  'lists.c', 'row-owner.c', 'solve.c')
foreach name : ['by-element', 'by-nonzero', 'edges', 'element', 'fans', 'pick', 'rows', 'solve',
  'sweep']
  kernel_files += files('kernels' / name + '.h')
endforeach
