if get_option('lapack').allowed()
  plugins += shared_module('lapack', 'lapack.c',
    c_args: strict, dependencies: [kit, dependency('openblas', include_type: 'system')],
    kwargs: peer_kwargs)
endif
