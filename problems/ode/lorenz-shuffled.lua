-- The tasks of lorenz.lua in a random order.
return ode {
  summary = "Lorenz's equations over a sweep of rho, shuffled",
  parameters = { rho = sweep(0, 21, "shuffled") },
  nominal = { rho = 21 },
  start = { 1, 0, 0 },
  rhs = function(t, y, p)
    return { 10 * (y[2] - y[1]), p.rho * y[1] - y[2] - y[1] * y[3], y[1] * y[2] - 2.666 * y[3] }
  end,
  observe = { 1 },
  rtol = 1e-8, atol = 1e-8, first_step = 1e-3, error_limit = 100,
}
