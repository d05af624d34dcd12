mpfi = declare_dependency(dependencies: [
  cc.find_library('mpfi', has_headers: 'mpfi.h'), dependency('mpfr', include_type: 'system')])
harness_deps += mpfi
harness_sources += files(
  'boxes.c', 'enclosure.c', 'ends.c', 'estimate.c', 'family.c', 'jets.c', 'krawczyk.c', 'pairing.c',
  'products.c', 'screen.c', 'sets.c', 'simplify.c', 'verify.c')
