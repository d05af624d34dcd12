driver_sources += files('by-element.c', 'by-nonzero.c', 'chain-cover.c', 'chain-plan.c', 'chains.c',
  'coarsen.c', 'driver.c', 'fans.c', 'lists.c', 'multigrid.c', 'row-owner.c', 'slices.c', 'solve.c',
  'sweep.c', 'sweep-plan.c')
foreach name : ['by-element', 'by-nonzero', 'chain-walk', 'chains', 'element', 'fans', 'fans-cpu',
  'fans-gpu', 'multigrid', 'parts', 'ranges', 'rows', 'solve', 'sparse', 'sweep']
  kernel_files += files('kernels' / name + '.h')
endforeach
