slow_tests += 'plugins/python'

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

test('plugins/cache', executable('cache', 'cache.c', dependencies: [test_support, peer_support]),
  suite: 'quick', kwargs: test_kwargs)

# The mocks have the real libraries' names, so that dlopen finds them already loaded.
if cuda_device.found()
  mock_cuda = shared_library('cuda', 'mock-gpu.c', soversion: '1',
    dependencies: [glib, cuda_device.partial_dependency(compile_args: true, includes: true)])
  mock_nvml = shared_library('nvidia-ml', 'mock-nvml.c', soversion: '1',
    dependencies: glib, link_with: mock_cuda)
  test('plugins/gpu-cuda',
    executable('gpu_cuda', 'gpu.c', dependencies: [fixture, cuda_device],
      link_args: '-Wl,--no-as-needed', link_with: [mock_cuda, mock_nvml]),
    suite: 'quick', kwargs: test_kwargs)
endif

if hip_device.found() and get_option('hip_platform') == 'amd'
  test('plugins/gpu-hip',
    executable('gpu_hip', 'gpu.c', 'mock-gpu.c', dependencies: [fixture, hip_device],
      export_dynamic: true),
    suite: 'slow', kwargs: test_kwargs)
endif
