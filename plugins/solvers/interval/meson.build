driver_sources += files('driver.c', 'order.c', 'plan.c', 'specialise.c')
foreach name : ['batch.h', 'careful.h', 'circle.h', 'fast.h', 'point.h', 'rounding.h']
  kernel_files += files('kernels' / name)
endforeach
