driver_sources += files('code.c', 'driver.c', 'lives.c', 'order.c', 'park.c', 'plan.c', 'rounding.c',
  'rounds.c', 'runs.c', 'slots.c', 'specialise.c', 'tape.c', 'waves.c')
foreach name : ['batch.h', 'careful.h', 'circle.h', 'fast.h', 'point.h', 'rounding.h', 'runs.h',
  'steps.h', 'strips.h', 'teams.h', 'threads.h']
  kernel_files += files('kernels' / name)
endforeach
