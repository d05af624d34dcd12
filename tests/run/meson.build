sound = static_library('sound', '../../plugins/template/template.c',
  c_args: strict + '-Dsolvebench_backend=sound_backend', dependencies: [abi, libm], pic: true)
plugins += shared_module('faulty', 'faulty.c', name_prefix: '', link_with: sound,
  dependencies: [abi, libdl])
plugins += shared_module('drag', 'drag.c', name_prefix: '', dependencies: [abi, glib, libdl])
plugins += shared_module('spoiled', 'spoiled.c', 'spoils.c', name_prefix: '',
  c_args: '-DOPENMP_PLUGIN="@0@"'.format(meson.project_build_root() / 'plugins/openmp/openmp.so'),
  include_directories: ['..', '../../harness'], dependencies: [abi, glib, libdl])

slow_tests += 'run/corners'
sweep_tests += ['run/corners-sweep', 'run/limits']
quick_tests += ['report/compare', 'run/against', 'run/check', 'run/faults',
  'run/plan', 'run/promises', 'run/store']
