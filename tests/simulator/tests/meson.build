test('simulator/device',
  executable('simulator_device', 'device.c', dependencies: test_support, link_with: simulator),
  suite: 'quick', kwargs: test_kwargs)

if simulated_cuda.length() > 0
  test('simulator/program', executable('simulator_program', 'program.c', dependencies: test_support),
    depends: [solvebench, plugins, simulated_cuda, simulated_hip, simulated_libraries],
    suite: 'slow', kwargs: test_kwargs)
endif
