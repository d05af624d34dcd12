
plugins += shared_module('interval-faulty', 'interval-faulty.c', name_prefix: '',
  dependencies: [harness, peer_support],
  link_with: static_library('sound_mpfi', mpfi_sources, pic: true,
    c_args: '-Dsolvebench_backend=sound_backend', dependencies: [peer_support, mpfi]))
quick_tests += 'families/interval-proofs'
quick_tests += ['families/pinv', 'families/pinv-batch', 'families/pinv-methods']
slow_tests += 'families/interval'
sweep_tests += 'families/interval-operations'
sweep_tests += 'families/pinv-gpu'
quick_tests += ['families/interval-simplify', 'families/interval-screen']
quick_tests += ['families/ode-bounds', 'families/ode-records', 'families/ode-verify']
slow_tests += ['families/ode-hazards', 'families/ode-solve', 'families/ode-steppers']
sweep_tests += 'families/ode-methods'
quick_tests += ['families/nonlinear-workloads', 'families/nonlinear-files',
  'families/nonlinear-verify']
slow_tests += ['families/nonlinear-fits', 'families/nonlinear-methods', 'families/nonlinear-units']
sweep_tests += ['families/nonlinear-nist', 'families/nonlinear-suite']

plugins += shared_module('fem-faulty', 'fem-faulty.c', name_prefix: '', dependencies: peer_support,
  link_with: static_library('sound_serial', '../../reference/serial/serial.c', pic: true,
    c_args: '-Dsolvebench_backend=sound_backend', dependencies: peer_support))
quick_tests += ['families/fem-groups', 'families/fem-verify']
slow_tests += ['families/fem', 'families/fem-solve']
slow_tests += 'families/opencl-drivers'
sweep_tests += 'families/gpu-compile'
