if get_option('heyoka').allowed()
  plugins += fs.copyfile('backend.py', 'heyoka.py', kwargs: copy_kwargs)
  plugins += fs.copyfile(on_request, 'heyoka.on-request', kwargs: copy_kwargs)
endif
