inlined = []
foreach name, parts : {'operations': ['program.h', 'operations.hpp'],
                       'tape': ['functions.hpp', 'tape.hpp', 'enclose.hpp'],
                       'inlined': ['inlined.hpp', 'enclose.hpp']}
  inlined += custom_target(input: parts, output: name + '.inc', kwargs: embed_kwargs)
endforeach
plugins += shared_module('cgal', 'cgal.c', '../mpfi/arithmetic.c', inlined, c_args: strict,
  dependencies: [kit, cc.find_library('mpfi'), dependency('mpfr', include_type: 'system')],
  kwargs: peer_kwargs)
plugins += fs.copyfile(on_request, 'cgal.on-request', kwargs: copy_kwargs)
