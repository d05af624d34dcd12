slow_tests += ['packaging/cluster', 'packaging/install', 'packaging/manual']
sweep_tests += ['packaging/archives', 'packaging/backends']
