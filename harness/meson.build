# The installed program finds its files relative to itself, so a prefix can be moved.
up = '.'
foreach part : get_option('bindir').split('/')
  up = up / '..'
endforeach
config = configuration_data()
config.set_quoted('SB_VERSION', meson.project_version())
config.set_quoted('SB_BIN_TO_DATA', up / data_dir)
config.set_quoted('SB_BIN_TO_PLUGINS', up / plugin_dir)
config.set_quoted('SB_COMPILER', cc.get_id() + ' ' + cc.version())
config.set_quoted('SB_BUILD_TYPE', get_option('buildtype'))
configure_file(output: 'config.h', configuration: config)

harness_sources = []
harness_deps = [
  abi, glib, libm, libdl,
  dependency('lua5.4', 'lua-5.4', 'lua54', include_type: 'system'),
  cc.find_library('csv', has_headers: 'csv.h'),
]

subdir('base')
subdir('formats')
subdir('model')
subdir('families')
subdir('store')
subdir('run')
subdir('report')
subdir('cli')

harness_includes = include_directories('.')
harness = declare_dependency(
  link_with: static_library('harness', harness_sources,
    c_args: strict + '-fno-math-errno', dependencies: harness_deps, include_directories: harness_includes),
  dependencies: harness_deps,
  include_directories: harness_includes)
