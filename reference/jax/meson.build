if get_option('jax').allowed()
  plugins += fs.copyfile('backend.py', 'jax.py', kwargs: copy_kwargs)
  plugins += fs.copyfile(on_request, 'jax.on-request', kwargs: copy_kwargs)
endif
