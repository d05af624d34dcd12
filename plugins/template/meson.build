project('solvebench-template', 'c', default_options: ['c_std=c11', 'buildtype=release'])

shared_module('template', 'template.c',
  name_prefix: '',
  gnu_symbol_visibility: 'hidden',
  dependencies: [dependency('solvebench'), meson.get_compiler('c').find_library('m')])

kit = dependency('solvebench-kit')
foreach name : ['newton', 'runge-kutta']
  shared_module(name, name + '.c',
    name_prefix: '', gnu_symbol_visibility: 'hidden', dependencies: kit)
endforeach
