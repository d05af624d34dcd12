project('solvebench', 'c',
  version: '1.0.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: ['c_std=c11', 'cpp_std=c++14', 'buildtype=release', 'warning_level=2',
                    'libdir=lib'])

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', language: 'c')

# For the product's own code. .ci/run turns them into errors.
strict = cc.get_supported_arguments(
  '-Wpedantic', '-Wconversion', '-Wshadow', '-Wformat=2', '-Wundef', '-Wvla', '-Wwrite-strings',
  '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wdouble-promotion', '-Wno-format-truncation',
  '-Wno-overlength-strings')

glib = dependency('glib-2.0', version: '>= 2.74', include_type: 'system')
libm = cc.find_library('m')
libdl = dependency('dl')
openmp = dependency('openmp')
abi = declare_dependency(include_directories: 'harness/include')

data_dir = get_option('datadir') / 'solvebench'
plugin_dir = get_option('libdir') / 'solvebench'

# Every plugin and peer is `shared_module(NAME, ..., kwargs: plugin_kwargs)`, added to `plugins`.
plugin_kwargs = {
  'name_prefix': '',
  'gnu_symbol_visibility': 'hidden',
  'install': true,
  'install_dir': plugin_dir,
}
plugins = []

subdir('harness')
subdir('plugins')
subdir('reference')

solvebench = executable('solvebench', cli_sources,
  c_args: strict, dependencies: harness, install: true)

alias_target('product', solvebench, kit_library, worker_library, plugins)

configure_file(input: 'harness/base/source-root.txt.in', output: 'source-root.txt',
  configuration: {'root': meson.project_source_root()})

subdir('packaging')

cmocka = dependency('cmocka', required: get_option('tests'))
if cmocka.found()
  subdir('tests')
endif
