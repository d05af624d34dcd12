-- The Lorenz sweep of utkarsh530/GPUODEBenchmarks. Its tasks are already in order of cost, so it is
-- the control on which sorting can only lose. -P fixed_step=0.001 gives its fixed-step mode.
return ode {
  summary = "Lorenz's equations over a sweep of rho, in order of cost",
  parameters = { rho = sweep(0, 21) },
  nominal = { rho = 21 },
  start = { 1, 0, 0 },
  rhs = function(t, y, p)
    return { 10 * (y[2] - y[1]), p.rho * y[1] - y[2] - y[1] * y[3], y[1] * y[2] - 2.666 * y[3] }
  end,
  observe = { 1 },
  rtol = 1e-8, atol = 1e-8, first_step = 1e-3, error_limit = 100,
}
