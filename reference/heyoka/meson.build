if get_option('heyoka').allowed()
  configure_file(input: 'backend.py', output: 'heyoka.py', kwargs: copy_kwargs)
  configure_file(input: on_request, output: 'heyoka.on-request', kwargs: copy_kwargs)
endif
