if get_option('serial').allowed()
  plugins += shared_module('serial', 'serial.c',
    c_args: strict + ['-ffp-contract=fast'], dependencies: peer_support, kwargs: plugin_kwargs)
endif
