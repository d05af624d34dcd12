cudart = cc.find_library('cudart', dirs: cuda_lib_dirs, required: get_option('cusolver'))
if cudart.found() and cc.has_header('cusolverDn.h', args: cuda_includes,
                                    required: get_option('cusolver'))
  plugins += shared_module('cusolver', 'api.c', 'batch.c', 'cusolver.c',
    c_args: [strict, cuda_includes],
    dependencies: [kit, cudart, dependency('glib-2.0', include_type: 'system')],
    install_rpath: ':'.join(['$ORIGIN/..'] + cuda_lib_dirs), kwargs: plugin_kwargs)
endif
