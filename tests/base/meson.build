quick_tests += 'base/base'
