mpfi_sources = files('arithmetic.c', 'mpfi.c')
mpfi_library = cc.find_library('mpfi', has_headers: 'mpfi.h', required: get_option('mpfi'))
if mpfi_library.found()
  plugins += shared_module('mpfi', mpfi_sources, c_args: strict,
    dependencies: [kit, mpfi_library, dependency('mpfr', include_type: 'system')],
    kwargs: peer_kwargs)
endif
