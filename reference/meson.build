# A peer has only what an outside plugin has: `kit`, and the libraries that it finds for itself.
# tests/packaging/outside builds this folder against an installed prefix.
peer_kwargs = plugin_kwargs + {'install_rpath': '$ORIGIN/..'}

subdir('minpack')
subdir('gsl')
subdir('serial')
subdir('opencv')
subdir('lapack')
subdir('mpfi')
subdir('cusolver')

# The rivals, which `scripts/setup rivals` installs the libraries for. They are slow to compile or to
# run, so each has a file beside it that keeps it out of a run that does not name it.
on_request = files('on-request')
fs = import('fs')
copy_kwargs = {'install': true, 'install_dir': plugin_dir}
embed_kwargs = {'command': [find_program('./embed'), '@INPUT@'], 'capture': true}

# Meson's own checks would remember that a header was absent, even after it has been installed.
foreach name, header : {'odeint': 'boost/version.hpp',
                        'eigen': 'eigen3/signature_of_eigen3_matrix_library',
                        'cgal': 'CGAL/version.h', 'hypre': 'hypre/HYPRE_config.h'}
  probe = run_command(cc.cmd_array(), '-M', '-include', header, '-xc', '/dev/null', check: false)
  if get_option(name).require(probe.returncode() == 0, error_message: 'no ' + header).allowed()
    subdir(name)
  endif
endforeach
subdir('sundials')
subdir('jax')
subdir('heyoka')
