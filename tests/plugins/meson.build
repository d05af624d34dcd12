slow_tests += ['plugins/features', 'plugins/python']

# These link with a backend and give it a driver of their own, so each is built once a backend.
fixture = declare_dependency(
  link_with: static_library('fixture', 'fixture.c', dependencies: [test_support, peer_support]),
  link_whole: backend_core,
  dependencies: [test_support, peer_support])

foreach name, device : {'openmp': openmp_device, 'opencl': opencl_device}
  if device.found()
    device_library = static_library('test_' + name, dependencies: [peer_support, device])
    linked = [fixture, device.partial_dependency(link_args: true, links: true)]
    foreach topic, suite : {'jobs': 'quick', 'prelude': 'slow', 'graphs': 'quick'}
      test('plugins/@0@-@1@'.format(topic, name),
        executable(topic + '_' + name, topic + '.c', link_whole: device_library,
          dependencies: linked),
        suite: suite, kwargs: test_kwargs)
    endforeach
  endif
endforeach

foreach topic : ['cache', 'threads']
  test('plugins' / topic, executable(topic, topic + '.c', dependencies: [test_support, peer_support]),
    suite: 'quick', kwargs: test_kwargs)
endforeach

foreach name, parts : {'cuda': [cuda_device, simulated_cuda], 'hip': [hip_device, simulated_hip]}
  if parts[1].length() > 0
    device_library = static_library('test_' + name, dependencies: [peer_support, parts[0]])
    linked = [fixture, parts[0].partial_dependency(compile_args: true, includes: true,
                                                   link_args: true, links: true)]
    # The backend finds these by name when it runs, so the linker sees no need for them.
    keep_loaded = ['-Wl,--no-as-needed']
    foreach library : parts[1]
      keep_loaded += library.full_path()
    endforeach
    foreach path : ['plugins/gpu', 'plugins/fitting', 'plugins/prelude', 'simulator/tests/faults',
                    'simulator/tests/instructions']
      test('@0@-@1@'.format(path.replace('/tests', ''), name),
        executable(fs.name(path) + '_' + name, '..' / path + '.c', link_whole: device_library,
          dependencies: linked, link_with: parts[1], link_args: keep_loaded),
        suite: name == 'cuda' and path != 'plugins/prelude' ? 'quick' : 'slow', kwargs: test_kwargs)
    endforeach
  endif
endforeach
