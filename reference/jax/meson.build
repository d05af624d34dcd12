if get_option('jax').allowed()
  configure_file(input: 'backend.py', output: 'jax.py', kwargs: copy_kwargs)
  configure_file(input: on_request, output: 'jax.on-request', kwargs: copy_kwargs)
endif
