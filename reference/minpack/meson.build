cminpack = dependency('cminpack', include_type: 'system', required: get_option('minpack'))
if cminpack.found()
  plugins += shared_module('minpack', 'minpack.c',
    c_args: [strict, '-DCMINPACK_RELEASE="@0@"'.format(cminpack.version())],
    dependencies: [kit, cminpack], kwargs: peer_kwargs)
endif
