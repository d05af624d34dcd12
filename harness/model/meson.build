harness_sources += files(
  'chain.c',
  'decimal.c',
  'derive.c',
  'eval.c',
  'graph.c',
  'lua_fields.c',
  'lua_parameters.c',
  'lua_sandbox.c',
  'lua_trace.c',
  'lua_values.c',
  'parameters.c',
  'script.c',
)
