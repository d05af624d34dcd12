inlined = []
foreach name, needs : {'explicit': [], 'rosenbrock': ['../fixed-lu.hpp']}
  inlined += custom_target(input: needs + ['stretch.h', 'model.hpp', name + '.hpp'],
    output: name + '.inc', kwargs: embed_kwargs)
endforeach
plugins += shared_module('odeint', 'odeint.c', inlined,
  c_args: strict, dependencies: kit, kwargs: peer_kwargs)
plugins += fs.copyfile(on_request, 'odeint.on-request', kwargs: copy_kwargs)
