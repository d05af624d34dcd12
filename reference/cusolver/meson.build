cudart = cc.find_library('cudart', dirs: cuda_lib_dirs, required: get_option('cusolver'))
if cudart.found() and cc.has_header('cusolverDn.h', args: cuda_includes,
                                    required: get_option('cusolver'))
  plugins += shared_module('cusolver', 'api.c', 'cusolver.c',
    c_args: [strict, cuda_includes], dependencies: [peer_support, pinv_screen, cudart],
    install_rpath: ':'.join(cuda_lib_dirs), kwargs: plugin_kwargs)
endif
