driver_sources += files('by-element.c', 'by-nonzero.c', 'driver.c', 'fans.c', 'lists.c',
  'row-owner.c', 'solve.c', 'sweep.c', 'sweep-plan.c')
foreach name : ['by-element', 'by-nonzero', 'element', 'fans', 'fans-cpu', 'fans-gpu', 'rows',
  'solve', 'sweep']
  kernel_files += files('kernels' / name + '.h')
endforeach
