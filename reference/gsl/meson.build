gsl = dependency('gsl', required: get_option('gsl'), include_type: 'system')
if gsl.found()
  plugins += shared_module('gsl', 'gsl.c', ode_split_source,
    c_args: strict, dependencies: [peer_support, gsl], kwargs: plugin_kwargs)
endif
