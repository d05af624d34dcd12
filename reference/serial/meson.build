if get_option('serial').allowed()
  plugins += shared_module('serial', 'serial.c',
    c_args: strict + ['-ffp-contract=fast'], dependencies: kit, kwargs: peer_kwargs)
endif
