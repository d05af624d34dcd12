gsl = dependency('gsl', required: get_option('gsl'), include_type: 'system')
if gsl.found()
  plugins += shared_module('gsl', 'gsl.c',
    c_args: strict, dependencies: [kit, gsl], kwargs: peer_kwargs)
endif
