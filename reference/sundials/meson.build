# The system's own is never looked for: Debian 12 builds it without optimisation, which makes it
# several times slower.
sundials_root = get_option('sundials_root')
if sundials_root != ''
  plugins += shared_module('sundials', 'cvode.c', 'kinsol.c', 'sundials.c',
    c_args: [strict, '-isystem' + sundials_root / 'include'],
    dependencies: [kit, cc.find_library('sundials_cvode', dirs: sundials_root / 'lib'),
                   cc.find_library('sundials_kinsol', dirs: sundials_root / 'lib')],
    install_rpath: '$ORIGIN/..:' + sundials_root / 'lib', kwargs: plugin_kwargs)
  plugins += fs.copyfile(on_request, 'sundials.on-request', kwargs: copy_kwargs)
endif
