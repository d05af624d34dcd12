slow_tests += ['packaging/cluster', 'packaging/install', 'packaging/manual']
