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
