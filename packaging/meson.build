# What is installed besides the program and its plugins.
install_subdir('../harness/include/solvebench', install_dir: get_option('includedir'))
foreach folder : ['problems', 'suites', 'plots', 'examples', 'plugins/template']
  install_subdir('..' / folder, install_dir: data_dir, exclude_directories: '__pycache__')
endforeach
install_subdir('../plugins/python', install_dir: data_dir / 'plugins',
  exclude_files: 'serve.c', exclude_directories: 'solvebench/__pycache__')
install_data('../scripts/record', '../scripts/slurm-array', install_dir: data_dir / 'scripts')
install_subdir('../docs', install_dir: get_option('datadir') / 'doc/solvebench')
install_data('../README.md', '../LICENSE', install_dir: get_option('datadir') / 'doc/solvebench')

install_man('solvebench.1')
install_data('solvebench.bash', rename: 'solvebench',
  install_dir: get_option('datadir') / 'bash-completion/completions')

# Relative to itself, like the program, so that the prefix can be moved.
up = '..'
foreach part : get_option('libdir').split('/')
  up = up / '..'
endforeach
foreach name : ['solvebench.pc', 'solvebench-kit.pc']
  configure_file(input: name + '.in', output: name,
    configuration: {'up': up, 'includedir': get_option('includedir'), 'plugindir': plugin_dir,
                    'datadir': data_dir, 'version': meson.project_version()},
    install_dir: get_option('libdir') / 'pkgconfig')
endforeach
