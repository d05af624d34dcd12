project('solvebench-template', 'c', default_options: ['c_std=c11', 'buildtype=release'])

shared_module('template', 'template.c',
  name_prefix: '',
  gnu_symbol_visibility: 'hidden',
  dependencies: [dependency('solvebench'), meson.get_compiler('c').find_library('m')])
