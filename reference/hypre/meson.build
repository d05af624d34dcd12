# hypre has no pkg-config file. Debian's is built for MPI, and without threads.
mpi = dependency('mpi-c', include_type: 'system', required: get_option('hypre'))
if mpi.found()
  plugins += shared_module('hypre', 'hypre.c',
    c_args: [strict, '-isystem/usr/include/hypre'], dependencies: [kit, mpi, cc.find_library('HYPRE')],
    link_with: static_library('assembly', '../serial/serial.c', pic: true,
      c_args: ['-ffp-contract=fast', '-Dsolvebench_backend=serial_backend'], dependencies: kit),
    kwargs: peer_kwargs)
  plugins += fs.copyfile(on_request, 'hypre.on-request', kwargs: copy_kwargs)
endif
