eigen = dependency('eigen3', method: 'pkg-config')
plugins += shared_module('eigen', 'eigen.c', 'newton.c', 'pinv.c',
  custom_target(input: ['../fixed-lu.hpp', 'newton.hpp'], output: 'newton.inc',
    kwargs: embed_kwargs),
  custom_target(input: 'cod.hpp', output: 'cod.inc', kwargs: embed_kwargs),
  c_args: [strict, '-DEIGEN_RELEASE="@0@"'.format(eigen.version()),
           '-DEIGEN_FOLDER="@0@/include/eigen3"'.format(eigen.get_variable('prefix'))],
  dependencies: kit, kwargs: peer_kwargs)
plugins += fs.copyfile(on_request, 'eigen.on-request', kwargs: copy_kwargs)
