# Builds a copy of reference/ as an outsider would: it sees an installed prefix, and nothing else of
# the source tree. tests/packaging/backends.c puts that copy and meson_options.txt beside this file.
project('peers', 'c', default_options: ['c_std=gnu11', 'cpp_std=c++14', 'buildtype=plain'])

cc = meson.get_compiler('c')
kit = dependency('solvebench-kit')
strict = ['-Werror=implicit-function-declaration']
plugin_kwargs = {'name_prefix': '', 'link_args': '-Wl,--no-undefined'}
plugin_dir = 'lib/solvebench'
plugins = []
cuda_lib_dirs = ['/usr/local/cuda/lib64']
cuda_includes = '-isystem/usr/local/cuda/include'

subdir('reference')
