if get_option('lapack').allowed()
  plugins += shared_module('lapack', 'lapack.c',
    c_args: strict, dependencies: [peer_support, host_svd, pinv_screen], kwargs: plugin_kwargs)
endif
