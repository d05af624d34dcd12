if add_languages('cpp', required: get_option('opencv'), native: false)
  cpp = meson.get_compiler('cpp')
  # Only the core is needed, and that alone comes with no pkg-config file.
  opencv_includes = ['-isystem/usr/local/include/opencv4', '-isystem/usr/include/opencv4']
  opencv = cpp.find_library('opencv_core', required: get_option('opencv'))
  if opencv.found() and cpp.check_header('opencv2/core/version.hpp', args: opencv_includes,
                                         required: get_option('opencv'))
    plugins += shared_module('opencv', 'opencv.c', 'shim.cpp',
      c_args: strict, cpp_args: opencv_includes,
      dependencies: [kit, dependency('openblas', include_type: 'system'), opencv], kwargs: peer_kwargs)
  endif
endif
