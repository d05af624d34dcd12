if get_option('mpfi').allowed()
  plugins += shared_module('mpfi', 'mpfi.c',
    c_args: strict, dependencies: [peer_support, mpfi_sets], kwargs: plugin_kwargs)
endif
